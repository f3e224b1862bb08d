"""Makes a frame into a photo of one piece, by painting belt over the others.

A crop would do that too, but the flat field and the reference patch belong to the whole frame.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.outlines import diameter_of, filled

_SHADOW_REACH = 0.12  # of a piece's diameter
_RIM_PX = 2
_BELT_CELLS = 40  # along the picture
_BELT_BLUR_CELLS = 3


def without_neighbours(bgr: Array, piece: Array, neighbours: Sequence[Array]) -> Array:
    """Outlines are in the picture's pixels. The piece's own pixels stay as they are."""
    if not neighbours:
        return bgr
    others = _with_shadows(neighbours, bgr.shape)
    belt = _bare_belt(bgr, others | _with_shadows([piece], bgr.shape))
    kept = cv2.subtract(_grown([piece], _RIM_PX, bgr.shape), _grown(neighbours, _RIM_PX, bgr.shape))
    return cv2.copyTo(belt, cv2.subtract(others, filled([piece], bgr.shape) | kept), bgr.copy())


def _grown(outlines: Sequence[Array], reach_px: float, shape: tuple[int, ...]) -> Array:
    return cv2.polylines(filled(outlines, shape), outlines, True, (255,), 1 + round(2 * reach_px))


def _with_shadows(outlines: Sequence[Array], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape[:2], np.uint8)
    for outline in outlines:
        reach_px = _SHADOW_REACH * max(diameter_of(cv2.contourArea(outline)), min(shape[:2]) / 4)
        mask |= _grown([outline], reach_px, shape)
    return mask


def _bare_belt(bgr: Array, covered: Array) -> Array:
    """Each place takes the colour of the nearest belt that is in view."""
    rows, columns = covered.shape
    cells = _BELT_CELLS, max(1, round(_BELT_CELLS * rows / columns))
    is_bare = cv2.resize(covered, cells, interpolation=cv2.INTER_AREA) == 0
    colours = cv2.resize(bgr, cells, interpolation=cv2.INTER_AREA)
    belt = cv2.inpaint(colours, np.uint8(1) * ~is_bare, _BELT_BLUR_CELLS, cv2.INPAINT_NS)
    return cv2.resize(belt, (columns, rows))
