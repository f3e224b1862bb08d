"""Finds the nuggets in a rough copy of the frame, then traces each at working size."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, compress

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import WORKING_AREA_PX, Optics
from sortd.vision.segment.background import belt_around, belt_in_scenery
from sortd.vision.segment.edges import fades, has_edge
from sortd.vision.segment.masks import (
    black_missed_by,
    dark_mask,
    faint_mask,
    piece_mask,
    without_cracks,
    without_specks,
)
from sortd.vision.segment.necks import looks_joined, necks_of
from sortd.vision.segment.outlines import (
    CRUMB_SHARE,
    DUST_SHARE,
    area_of,
    blobs_in,
    diameter_of,
    filled,
    is_cut,
)
from sortd.vision.segment.overview import (
    FINE_SAMPLES,
    ROUGH_SAMPLES,
    fine_overview,
    rough_copy,
    rough_overview,
)
from sortd.vision.segment.parting import has_gaps, may_be_clump, parts_of
from sortd.vision.segment.patch import Patch
from sortd.vision.segment.rails import box_between_rails
from sortd.vision.segment.segment import Search, Segment

_RAIL_ON_BORDER = 0.08  # a rail leaves at least so much of the border unlike the rest
_ROUGH_MARGIN = 2  # samples around a blob, for what the rough copy missed
_MARGIN_SHARE = 0.1  # of a part's diameter
_MANY_BLOBS = 8
_SMALL_BLOB = 16  # samples
_DUSTY_SHARE = 0.01  # of the picture: small blobs that cover less are dust, however many
_PARTING_RADIUS_PX = 28  # what a clump's pieces are scaled to, if they would be much smaller
_SPECK_AREA = 30  # pixels at working size, where a crumb has hundreds
_MOST_PARTINGS = 4  # a part's own threshold may show a neck that its clump's hid
_FEWEST_PIXELS = 100  # of the frame's own, for a blob to be worth a closer look
_MOST_GROWTH = 1.5  # a blob that grows more on a closer look has spilt into its ground
_KEPT_SHARE = 0.9  # of a blob, on a closer look
_MAIN_SHARE = 0.85  # of a patch's blobs: so large a one is already at working size
_MISSED_SHARE = 0.2  # of a part: if a threshold misses more, it does not suit that part
_SOLID_SHARE = 0.7  # of a faint part, which must prove to be piece and not shadow
_CRUMB_LENGTH = 0.17  # of the largest piece's
_THICK = np.ones((2, 2), np.uint8)


def find_nuggets(frame: Frame, optics: Optics) -> Search:
    rough = rough_copy(frame, optics)
    border = belt_around(rough)
    if optics.scenery and (belt := belt_in_scenery(rough, border, optics.scenery)):
        return _nuggets_in(rough_overview(frame, optics, rough, belt))
    if border.covered < _RAIL_ON_BORDER or (box := box_between_rails(frame, rough)) is None:
        return _nuggets_in(rough_overview(frame, optics, rough, border))
    optics, frame = optics.within(box, frame), frame.within(box)
    rough = rough_copy(frame, optics)
    segments, colour = _nuggets_in(rough_overview(frame, optics, rough, belt_around(rough)))
    return [each._replace(box=each.box.moved(box.left, box.top)) for each in segments], colour


def _nuggets_in(overview: Patch) -> Search:
    mask, dust_share = _mask_of(overview), DUST_SHARE
    if _has_many_small_blobs(mask):
        overview = fine_overview(overview)
        mask, dust_share = _mask_of(overview), DUST_SHARE * (ROUGH_SAMPLES / FINE_SAMPLES) ** 2
    return _pieces_among(list(_search(overview, mask, dust_share))), overview.belt.colour


def _pieces_among(segments: list[Segment]) -> list[Segment]:
    """Without crumbs, and without shadows that stood out enough to be traced."""
    if len(segments) < 2:
        return segments
    edged = [each for each in segments if each.has_edge()] or segments
    whole = [each for each in edged if not each.flaw]
    if len(whole) < 2:
        return edged
    largest = max(whole, key=lambda each: each.area_px)
    least_area_px, least_px = CRUMB_SHARE * largest.area_px, _CRUMB_LENGTH * _length_px(largest)
    return [
        each
        for each in edged
        if each.flaw is Reason.CUT_BY_FRAME  # so it may be any size
        or (each.area_px >= least_area_px and _length_px(each) >= least_px)
    ]


def _length_px(segment: Segment) -> float:
    scale: float = segment.box.width / segment.pixels.shape[1]
    return 2 * cv2.minEnclosingCircle(segment.outline)[1] * scale


def _mask_of(patch: Patch) -> Array:
    return piece_mask(patch.belt, patch.overall, patch.colour)


def _has_many_small_blobs(mask: Array) -> bool:
    blobs = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if len(blobs) < _MANY_BLOBS:
        return False
    areas = np.array([area_of(blob) for blob in blobs])
    is_dust = cv2.countNonZero(mask) < _DUSTY_SHARE * mask.size
    return not is_dust and bool(areas[areas < _SMALL_BLOB].sum() > areas.sum() / 3)


def _search(overview: Patch, mask: Array, dust_share: float) -> Iterator[Segment]:
    """One threshold suits the strongest piece. Where it leaves much out, a fainter one may lie."""
    faint = faint_mask(overview.belt, overview.overall, overview.colour) | mask
    if not _leaves_out(mask, faint):
        blobs = blobs_in(mask, dust_share)
        for blob in blobs:
            yield from _traced(overview, blob, mask if len(blobs) > 1 else None, _ROUGH_MARGIN)
        return
    for area in blobs_in(faint, dust_share):
        inside = filled([area], mask.shape)
        own = mask & inside
        if _leaves_out(own, faint & inside):
            own = _own_mask(overview, faint, inside)
            if necks_of(area):
                patch = overview.closer(area, faint, _ROUGH_MARGIN)
                if parted := _faint_parts(patch, overview, area, _MOST_PARTINGS):
                    yield from parted
                    continue
        blobs = blobs_in(own, dust_share)
        for blob in blobs:
            others = mask & ~inside | filled([b for b in blobs if b is not blob], mask.shape)
            yield from _traced(overview, blob, others, _ROUGH_MARGIN)


def _leaves_out(mask: Array, faint: Array) -> bool:
    return cv2.hasNonZero(cv2.erode(cv2.subtract(faint, mask), _THICK))


def _own_mask(overview: Patch, faint: Array, inside: Array) -> Array:
    """The mask of one area, as it would be with nothing stronger in view."""
    strongest = cv2.minMaxLoc(overview.overall, inside)[1]
    kept = ~faint | inside if strongest < overview.overall.max() else np.uint8(255)
    return inside & piece_mask(overview.belt, overview.overall & kept, overview.colour & kept)


def _faint_parts(patch: Patch, parent: Patch, area: Array, partings: int) -> list[Segment]:
    """The pieces in an area, if a faint one touches a strong one. A shadow makes no neck."""
    mask = without_specks(faint_mask(patch.belt, patch.overall, patch.colour))
    blobs = _blobs_within(patch, without_cracks(mask), parent, area)
    parts = [part for blob in blobs for part in parts_of(blob, mask)]
    if len(parts) < 2:
        return []
    strong = without_cracks(_mask_of(patch))
    missed = [
        cv2.mean(~strong, filled([part], mask.shape))[0] > 255 * _MISSED_SHARE for part in parts
    ]
    if not any(missed):
        return []
    traced = _each_traced(patch, parts, partings)
    for part, segments in compress(zip(parts, traced, strict=True), missed):
        piece_px = sum(each.area_px for each in segments if each.has_edge())
        if piece_px > _SOLID_SHARE * area_of(part) * patch.scale**2:
            return list(chain(*traced))
    return []


def _traced(
    parent: Patch,
    blob: Array,
    pieces: Array | None,
    margin: float,
    partings: int = _MOST_PARTINGS,
    clump_share: float = 1.0,
) -> Iterator[Segment]:
    """The pieces that a blob proves to be, when it is seen at working size."""
    patch = parent.closer(blob, pieces, margin)
    gapped = without_specks(_mask_of(patch))
    mask = without_cracks(gapped)
    outlines = _blobs_within(patch, mask, parent, blob)
    if len(outlines) > 1 and (black := black_missed_by(gapped, patch.overall)) is not None:
        gapped |= black
        mask = without_cracks(gapped)
        outlines = _blobs_within(patch, mask, parent, blob)
    # A piece that only just passed the parent's threshold may fail this one, but for its stains.
    has_shrunk = cv2.countNonZero(mask) < _KEPT_SHARE * WORKING_AREA_PX
    if has_shrunk and partings and (parted := _faint_parts(patch, parent, blob, partings - 1)):
        yield from parted
        return
    others = mask if len(outlines) > 1 else None
    least_main = _MAIN_SHARE * sum(map(area_of, outlines)) if len(outlines) > 1 else 0
    for outline in outlines:
        is_minor = least_main and area_of(outline) < least_main
        is_clump = not is_minor and (may_be_clump(outline) or has_gaps(outline, gapped))
        # Grain and stains break into more blobs at every closer look, and that would never end.
        may_look_closer = (is_minor or is_clump) and partings and _is_solid(patch, outline)
        if may_look_closer and is_minor:
            yield from _traced(patch, outline, others, _margin(outline), partings - 1, clump_share)
        elif may_look_closer and (parted := _parted(patch, outline, gapped, others, partings - 1)):
            yield from parted
        elif not fades(patch, outline):
            is_joined = is_clump and looks_joined(outline, necks_of(outline))
            yield _segment(patch, outline, is_joined, clump_share)


def _is_solid(patch: Patch, outline: Array) -> bool:
    area = area_of(outline)
    is_resolved = area * patch.scale**2 >= _FEWEST_PIXELS
    return is_resolved and area < _MOST_GROWTH * WORKING_AREA_PX and has_edge(patch, outline)


def _blobs_within(patch: Patch, mask: Array, parent: Patch, blob: Array) -> list[Array]:
    """The blobs in a patch that made up one blob of its parent."""
    outlines = blobs_in(mask, _SPECK_AREA / mask.size)
    if len(outlines) < 2:
        return outlines
    expected = np.rint(parent.points_in(patch, blob)).astype(np.int32)
    covered, point = filled([expected], mask.shape), expected[0, 0].tolist()
    return [
        each
        for each in outlines
        if covered[each[:, 0, 1], each[:, 0, 0]].any()
        or cv2.pointPolygonTest(each, point, False) > 0
    ]


def _parted(
    patch: Patch, outline: Array, gapped: Array, others: Array | None, partings: int
) -> list[Segment]:
    """The pieces of a clump, or none if it cannot be parted."""
    inside: Array = gapped & filled([outline], gapped.shape)
    radius_px = 3 * cv2.mean(cv2.distanceTransform(inside, cv2.DIST_L2, 3), inside)[0]  # of discs
    scale = max(1.0, patch.scale * radius_px / _PARTING_RADIUS_PX)
    if scale < 0.7 * patch.scale:
        parent, patch = patch, patch.closer(outline, others, _ROUGH_MARGIN, scale)
        gapped, others = without_specks(_mask_of(patch)), None
        clumps = _blobs_within(patch, gapped, parent, outline)
    else:
        clumps, gapped = _with_dark_marks(patch, outline, inside, others)
    parts = [part for clump in clumps for part in parts_of(clump, gapped)]
    if len(parts) < 2:
        return []
    pieces = _pieces_among(list(chain(*_each_traced(patch, parts, partings, others))))
    return pieces if len(pieces) > 1 else []


def _with_dark_marks(
    patch: Patch, outline: Array, inside: Array, others: Array | None
) -> tuple[list[Array], Array]:
    """A clump's outlines and its mask, with the marks that would pass for gaps and notches."""
    marks: Array = dark_mask(patch.belt, patch.overall) & filled(
        [cv2.convexHull(outline)], patch.shape
    )
    if others is not None:
        marks &= ~others | filled([outline], patch.shape)
    mask = inside | without_specks(marks | inside)
    return _blobs_within(patch, without_cracks(mask), patch, outline), mask


def _each_traced(
    patch: Patch, parts: list[Array], partings: int, others: Array | None = None
) -> list[list[Segment]]:
    pieces, total = filled(parts, patch.shape), sum(map(area_of, parts))
    if others is not None:
        pieces |= others
    return [
        list(_traced(patch, part, pieces, _margin(part), partings, area_of(part) / total))
        for part in parts
    ]


def _margin(outline: Array) -> float:
    return max(_ROUGH_MARGIN, _MARGIN_SHARE * diameter_of(area_of(outline)))


def _segment(patch: Patch, outline: Array, is_joined: bool, clump_share: float) -> Segment:
    flaw = Reason.TOUCHING if is_joined else None
    contact = patch.frame_contact(outline)
    if not flaw and any(contact) and is_cut(contact, cv2.contourArea(outline)):
        flaw = Reason.CUT_BY_FRAME
    area_px = area_of(outline) * patch.scale**2
    mask = None if flaw else filled([outline], patch.shape)
    return Segment(
        patch.box,
        patch.pixels,
        outline,
        area_px,
        mask,
        flaw,
        clump_share,
        partial(has_edge, patch, outline),
    )
