"""The pieces in one blob. A clump is parted as in a photo, and each part is then traced alone."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.belt.blobs import AROUND, COLOUR, OTHERS, Ground, margins, strongest
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import WORKING_AREA_PX
from sortd.vision.segment.edges import is_edged
from sortd.vision.segment.masks import faintest_contrast, without_specks
from sortd.vision.segment.necks import looks_joined, necks_of
from sortd.vision.segment.outlines import area_of, blobs_in, filled
from sortd.vision.segment.parting import has_gaps, may_be_clump, parts_of

_PARTING_RADIUS_PX = 22  # what a clump's pieces are scaled to
_MOST_PARTED = 30  # longest pieces' squares: parting a larger heap would hold up the whole belt
_MOST_PARTINGS = 3  # a part's own threshold may show a neck that its clump's hid
_LEAST_PART = 2  # crumbs: a cut beside a crumb takes some of its piece along
_GAPS_SHARE = 0.07
_SURELY_EDGED = 120  # in mean contrast
_FAINT = 2  # times the faintest that counts
_STREAK = 3  # times as long as it is wide
_RIM = np.ones((5, 5), np.uint8)
_ZERO, _HALF = np.zeros(1), np.full(1, 127.0)


class Blob(NamedTuple):
    """A box of the belt around samples that stand out together."""

    planes: Array
    ground: Ground
    on_frame: tuple[bool, ...]  # whether its left, top, right and bottom are where the view ends


class Trace(NamedTuple):
    """One outline, in its blob's pixels."""

    outline: Array  # n×1×2, through the middles of its outermost pixels
    margin: Array  # above 0 within it
    area_px: float
    is_joined: bool


def trace(blob: Blob, sizes: PieceSizes, partings: int = _MOST_PARTINGS) -> list[Trace]:
    outline, margin, area_px, contrast, holes_px, strong_px, faint_px = strongest(
        blob.planes, *blob.ground
    )
    if not len(outline):
        return []
    if area_px > _MOST_PARTED * sizes.longest_px**2:
        whole = margins(blob.planes, *blob.ground, False)
        return [Trace(each, whole, area_of(each), True) for each in _areas(whole, sizes)]
    is_clump = may_be_clump(outline) or holes_px > _GAPS_SHARE * area_px
    # First with all that stands out: a strong piece hides a faint neighbour, or its dark veins.
    may_hide_more = faint_px > sizes.crumb_area_px
    may_be_several = is_clump or strong_px > sizes.crumb_area_px / 2
    for takes_faint, is_worth_trying in (True, may_hide_more), (False, may_be_several):
        if partings and is_worth_trying:
            parts = _parts(margins(blob.planes, *blob.ground, takes_faint), sizes)
            if len(parts) > 1:
                alone = (_alone(blob, part, parts) for part in parts)
                return [each for part in alone for each in trace(part, sizes, partings - 1)]
    if contrast < _SURELY_EDGED and not _is_piece(blob, outline, area_px, contrast, sizes):
        return []
    return [Trace(outline, margin, area_px, is_clump and looks_joined(outline, necks_of(outline)))]


def _is_piece(
    blob: Blob, outline: Array, area_px: float, contrast: float, sizes: PieceSizes
) -> bool:
    """And no stain or shadow, nor the streak that a groove's edge gives when the belt wanders."""
    _, _, width, height = cv2.boundingRect(outline)
    if height > _STREAK * width and contrast < _FAINT * faintest_contrast(*blob.ground[:2]):
        return False
    scale = math.sqrt(min(max(1.0, area_px), sizes.longest_px**2) / WORKING_AREA_PX)
    return is_edged(outline, blob.planes[AROUND], blob.planes[OTHERS], blob.on_frame, scale)


def _areas(margin: Array, sizes: PieceSizes) -> list[Array]:
    return blobs_in(cv2.compare(margin, _ZERO, cv2.CMP_GT), sizes.crumb_area_px / 2 / margin.size)


def _parts(margin: Array, sizes: PieceSizes) -> list[Array]:
    """A mask of each."""
    mask, parts = cv2.compare(margin, _ZERO, cv2.CMP_GT), []
    for outline in _areas(margin, sizes):
        whole = filled([outline], mask.shape)
        is_clump = may_be_clump(outline) or has_gaps(outline, mask)
        parts += (_parted(margin, whole, whole & mask, sizes) if is_clump else []) or [whole]
    return parts


def _parted(margin: Array, whole: Array, inside: Array, sizes: PieceSizes) -> list[Array]:
    """None if the clump cannot be parted."""
    radius_px = 3 * cv2.mean(cv2.distanceTransform(inside, cv2.DIST_L2, 3), inside)[0]  # of discs
    zoom = _PARTING_RADIUS_PX / max(radius_px, sizes.shortest_px / 4)
    size = max(1, round(whole.shape[1] * zoom)), max(1, round(whole.shape[0] * zoom))
    own = np.where(whole, margin, -abs(margin))
    mask = without_specks(cv2.compare(cv2.resize(own, size), _ZERO, cv2.CMP_GT))
    clumps = blobs_in(mask, sizes.crumb_area_px / 2 / whole.size)
    least_px = _LEAST_PART * sizes.crumb_area_px * zoom**2
    parts = [p for clump in clumps for p in parts_of(clump, mask) if area_of(p) >= least_px]
    masks = (cv2.resize(filled([part], mask.shape), whole.shape[::-1]) for part in parts)
    return [cv2.compare(each, _HALF, cv2.CMP_GT) for each in masks] if len(parts) > 1 else []


def _alone(blob: Blob, part: Array, parts: list[Array]) -> Blob:
    """With the others blanked, so that none sways its threshold."""
    others = np.bitwise_or.reduce([each for each in parts if each is not part])
    # A blurred rim lies outside its outline.
    hidden: Array = cv2.subtract(cv2.dilate(others, _RIM), part)
    planes = blob.planes.copy()
    planes[: COLOUR + 1] &= ~hidden
    planes[OTHERS] |= hidden
    return blob._replace(planes=planes)
