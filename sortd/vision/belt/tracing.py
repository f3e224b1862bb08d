"""The pieces in one blob. A clump is parted as in a photo, and each part is then traced alone."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.belt.blobs import AROUND, OTHERS, Blob
from sortd.vision.belt.clumps import parts_in
from sortd.vision.belt.faint import has_faint_body, wipe_streaks
from sortd.vision.belt.ground import SURELY_EDGED
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.belt.strongest import Strongest, margins, strongest_in
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import WORKING_AREA_PX
from sortd.vision.segment.edges import is_edged
from sortd.vision.segment.necks import looks_joined, necks_of
from sortd.vision.segment.parting import may_be_clump

_MOST_PARTINGS = 3  # a part's own threshold may show a neck that its clump's hid
_GAPS_SHARE = 0.07
_WEAK_RIM_PX = 2  # any piece may have so wide a rim that is as faint as a streak
_FAINT = 2  # times the faintest that counts
_STREAK = 3  # times as long as it is wide
_AROUND_PART_PX = 8
_POINTS_COMPARED = 8


class Trace(NamedTuple):
    blob: Blob
    seen: Strongest
    is_joined: bool


def trace(blob: Blob, sizes: PieceSizes, partings: int = _MOST_PARTINGS) -> list[Trace]:
    seen = strongest_in(blob)
    if not len(seen.outline):
        return []
    is_notched = seen.is_dented and may_be_clump(seen.outline, every=1)
    is_clump = is_notched or seen.holes_px > _GAPS_SHARE * seen.area_px
    may_be_several = is_clump or seen.strong_px > sizes.crumb_area_px / 2
    may_hide_more = seen.faint_px > sizes.crumb_area_px
    if partings and (may_be_several or may_hide_more):
        may_be_streaked = seen.weak_px > _WEAK_RIM_PX * len(seen.outline)
        if partings == _MOST_PARTINGS and may_be_streaked and wipe_streaks(blob, sizes):
            return trace(blob, sizes, partings - 1)
        # First with all that stands out: a strong piece hides a faint neighbour, or its dark veins.
        around_px = _AROUND_PART_PX
        if may_hide_more and (may_be_several or has_faint_body(blob, sizes)):
            if len(parts := parts_in(margins(blob.planes, blob.ground, True), sizes)) > 1:
                return _trace_parts(blob, parts, around_px, sizes, partings - 1)
            around_px = round(sizes.longest_px)  # a part may be only the strong end of its piece
        parts = parts_in(margins(blob.planes, blob.ground, False), sizes) if may_be_several else []
        if len(parts) > 1:
            return _trace_parts(blob, parts, around_px, sizes, partings - 1)
    if seen.contrast < SURELY_EDGED and not _is_piece(blob, seen, sizes):
        return []
    is_heap = seen.area_px > sizes.heap_area_px
    is_joined = is_heap or (is_clump and looks_joined(seen.outline, necks_of(seen.outline)))
    return [Trace(blob, seen, is_joined)]


def _is_piece(blob: Blob, seen: Strongest, sizes: PieceSizes) -> bool:
    """And no stain or shadow, nor the streak that a groove's edge gives when the belt wanders."""
    _, _, width, height = seen.rectangle
    if height > _STREAK * width and seen.contrast < _FAINT * blob.ground.faintest:
        return False
    scale = math.sqrt(min(max(1.0, seen.area_px), sizes.longest_px**2) / WORKING_AREA_PX)
    outline = seen.outline + np.array([seen.left, seen.top], np.int32)
    return is_edged(outline, blob.planes[AROUND], blob.planes[OTHERS], blob.on_frame, scale)


def _trace_parts(
    blob: Blob, parts: list[Array], around_px: int, sizes: PieceSizes, partings: int
) -> list[Trace]:
    traces = []
    for part in parts:
        alone = blob.part(part, [other for other in parts if other is not part], around_px)
        traces += [it for it in trace(alone, sizes, partings) if _is_of(it, part, parts, blob)]
    return traces


def _is_of(traced: Trace, part: Array, parts: list[Array], blob: Blob) -> bool:
    """What lies between two parts may be found from both. It counts for the nearer."""
    seen = traced.seen
    left, top = traced.blob.left + seen.left - blob.left, traced.blob.top + seen.top - blob.top
    if cv2.pointPolygonTest(part, (left + seen.centre[0], top + seen.centre[1]), False) >= 0:
        return True
    points = seen.outline[:: 1 + len(seen.outline) // _POINTS_COMPARED, 0].tolist()

    def nearness(outline: Array) -> float:
        return sum(cv2.pointPolygonTest(outline, (left + x, top + y), True) for x, y in points)

    return max(parts, key=nearness) is part
