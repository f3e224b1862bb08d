"""The outlines in a blob's margin, with each clump parted at the size that parting suits."""

import math
from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.masks import without_specks
from sortd.vision.segment.outlines import area_of, blobs_in, diameter_of, filled, solidity_of
from sortd.vision.segment.parting import has_gaps, may_be_clump, parts_of

_PARTING_RADIUS_PX = 22  # what a clump's pieces are scaled to
_LEAST_PART = 2  # crumbs: a cut beside a crumb takes some of its piece along
_LARGEST_SLIVER = 6  # crumbs
_PLAINLY_ONE = 0.95  # solidity
_BORDER_PX = 2
_CUT = np.ones((3, 3), np.uint8)  # wider than the gap that parting leaves
_ZERO = np.zeros(1)


def parts_in(margin: Array, sizes: PieceSizes) -> list[Array]:
    mask, parts = cv2.compare(margin, _ZERO, cv2.CMP_GT), []
    for outline in blobs_in(mask, sizes.crumb_area_px / 2 / mask.size):
        is_clump = may_be_clump(outline, every=1) or has_gaps(outline, mask)
        can_part = 2 * _LEAST_PART * sizes.crumb_area_px < area_of(outline) <= sizes.heap_area_px
        parts += (_parted(outline, margin, sizes) if is_clump and can_part else []) or [outline]
    return parts


def _parted(outline: Array, margin: Array, sizes: PieceSizes) -> list[Array]:
    """Empty if the clump cannot be parted."""
    x, y, width, height = cv2.boundingRect(outline)
    corner = np.array([max(0, x - _BORDER_PX), max(0, y - _BORDER_PX)], np.int32)
    margin = margin[corner[1] : y + height + _BORDER_PX, corner[0] : x + width + _BORDER_PX]
    own = np.where(filled([outline - corner], margin.shape), margin, -abs(margin))
    inside = cv2.compare(own, _ZERO, cv2.CMP_GT)
    radius_px = 3 * cv2.mean(cv2.distanceTransform(inside, cv2.DIST_L2, 3), inside)[0]  # of discs
    zoom = _PARTING_RADIUS_PX / max(radius_px, sizes.shortest_px / 4)
    size = max(1, round(own.shape[1] * zoom)), max(1, round(own.shape[0] * zoom))
    mask = without_specks(cv2.compare(cv2.resize(own, size), _ZERO, cv2.CMP_GT))
    clumps = blobs_in(mask, sizes.crumb_area_px / 2 / own.size)
    crumb_px = sizes.crumb_area_px * zoom**2
    parts = [p for each in clumps for p in parts_of(each, mask)]
    parts = [part for part in parts if area_of(part) >= _LEAST_PART * crumb_px]
    parts = _with_slivers_rejoined(parts, crumb_px)
    if len(parts) < 2:
        return []
    back = np.divide(own.shape[::-1], size)
    return [np.rint((part + 0.5) * back - 0.5).astype(np.int32) + corner for part in parts]


def _with_slivers_rejoined(parts: list[Array], crumb_px: float) -> list[Array]:
    """Two crumbs or neighbours against a piece make notches, and a cut between them takes a tip."""
    boxes = [cv2.boundingRect(part) for part in parts]
    by_size = sorted(range(len(parts)), key=lambda n: area_of(parts[n]))
    for small, large in combinations(by_size, 2):
        if area_of(parts[small]) >= _LARGEST_SLIVER * crumb_px:
            break
        if _lie_close(boxes[small], boxes[large]):
            joined = _as_one_piece([parts[small], parts[large]], crumb_px)
            if joined is not None:
                others = [part for n, part in enumerate(parts) if n not in (small, large)]
                return _with_slivers_rejoined([*others, joined], crumb_px)
    return parts


def _lie_close(one: Sequence[int], other: Sequence[int]) -> bool:
    return all(
        one[axis] < other[axis] + other[axis + 2] + len(_CUT)
        and other[axis] < one[axis] + one[axis + 2] + len(_CUT)
        for axis in (0, 1)
    )


def _as_one_piece(parts: list[Array], crumb_px: float) -> Array | None:
    """Their joint outline, if that is one plain piece with only crumbs against it."""
    x, y, width, height = cv2.boundingRect(np.concatenate(parts))
    corner = np.array([x, y], np.int32) - _BORDER_PX
    shape = height + 2 * _BORDER_PX, width + 2 * _BORDER_PX
    mask = cv2.morphologyEx(filled([part - corner for part in parts], shape), cv2.MORPH_CLOSE, _CUT)
    if len(joined := blobs_in(mask)) > 1:
        return None
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (math.ceil(diameter_of(crumb_px)) | 1,) * 2)
    bodies = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc, borderValue=(0,))
    has_slim_piece = blobs_in(cv2.subtract(mask, bodies), crumb_px / mask.size)
    outlines = blobs_in(bodies)
    is_plain = len(outlines) == 1 and solidity_of(outlines[0]) > _PLAINLY_ONE
    return joined[0] + corner if is_plain and not has_slim_piece else None
