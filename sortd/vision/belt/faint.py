"""What stands out only faintly: a groove's streak, a piece's shadow, or a pale piece."""

import cv2
import numpy as np

from sortd.vision.belt.blobs import OVERALL, RIM, Blob
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.belt.strongest import margins
from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.outlines import area_of, blobs_in, filled


def wipe_streaks(blob: Blob, sizes: PieceSizes) -> bool:
    """Takes away what is faint and narrow, and either too thin or too long for a piece.

    Streaks tie pieces together, and parting would chop them into pieces of their own.
    """
    marked = _above(margins(blob.planes, blob.ground, True), 0)
    strong = _above(blob.planes[OVERALL], blob.ground.streak)
    across = np.ones((1, int(sizes.shortest_px / 2) | 1), np.uint8)
    broad = cv2.morphologyEx(marked, cv2.MORPH_OPEN, across, borderValue=(0,))
    kept = cv2.dilate(broad | strong, RIM)
    narrow = cv2.subtract(marked, kept)
    if cv2.countNonZero(narrow) <= sizes.crumb_area_px / 2:
        return False
    streaks = []
    for outline in blobs_in(narrow, dust_share=0):
        height = cv2.boundingRect(outline)[3]
        if height > sizes.longest_px or area_of(outline) < height * sizes.body_px:
            streaks.append(outline)
    blob.blank(cv2.subtract(cv2.dilate(filled(streaks, kept.shape), RIM), kept))
    return bool(streaks)


def has_faint_body(blob: Blob, sizes: PieceSizes) -> bool:
    """A piece's shadow is only a rim."""
    faint, strong = (_above(margins(blob.planes, blob.ground, it), 0) for it in (True, False))
    body = np.ones((sizes.body_px, sizes.body_px), np.uint8)
    return cv2.hasNonZero(cv2.erode(cv2.subtract(faint, strong), body))


def _above(values: Array, level: float) -> Array:
    return cv2.compare(values, np.full(1, float(level)), cv2.CMP_GT)
