"""Outlines the pieces in one blob at full size, by the same thresholds as in a photo."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.belt.bare import contrast_row
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.compiled import Array, compiled, i32
from sortd.vision.segment.edges import is_edged
from sortd.vision.segment.masks import faintest_contrast, piece_levels, without_specks
from sortd.vision.segment.necks import looks_joined, necks_of
from sortd.vision.segment.outlines import area_of, filled, solidity_of
from sortd.vision.segment.parting import has_gaps, may_be_clump, parts_of

_PHOTO_AREA_PX = 11_200  # the size for which the reach of an edge is stated
_PARTING_RADIUS_PX = 24  # what a clump's pieces are scaled to
_MOST_PARTED = 30  # longest pieces' squares: parting a larger heap would hold up the whole belt
_LEAST_FAINT_SOLIDITY = 0.85  # a shadow is a crescent
_FAINT = 2  # times the faintest that counts
_STREAK = 3  # times as long as it is wide
# On a dyed belt a shadow changes the hue too, by up to this share of the belt's own colour.
_DYE_IN_SHADOW = 0.3
_MOSTLY = np.array([96]), np.array([255])
_RIM = np.ones((3, 3), np.uint8)


class Ground(NamedTuple):
    """The bare belt under a blob."""

    level: float
    noise: float
    dye: float  # its contrast with a grey


class Blob(NamedTuple):
    """A box of the belt around samples that stand out together."""

    overall: Array  # the contrasts of its pixels, and 0 on those of other blobs
    colour: Array
    around: Array  # `overall` with nothing set to 0
    others: Array  # a mask of what belongs to other pieces
    ground: Ground
    on_frame: tuple[
        bool, ...
    ]  # whether the box is at the left, top, right and bottom of all in view


class Trace(NamedTuple):
    """One outline, in its blob's pixels."""

    outline: Array  # as OpenCV gives them, through the middles of its outermost pixels
    # How far each pixel is above the threshold. Resized, it gives an outline finer than a pixel.
    margin: Array
    area_px: float  # within that finer outline
    is_joined: bool = False


def trace(blob: Blob, sizes: PieceSizes) -> list[Trace]:
    """One threshold suits the strongest piece. Where it leaves much out, a fainter one may lie."""
    traces, mask, left_out_px = _strongest(blob, sizes)
    if left_out_px > 2 * sizes.crumb_area_px and traces:
        hidden = cv2.dilate(mask, _RIM, iterations=max(1, sizes.step // 2))
        overall, colour = cv2.subtract(blob.overall, hidden), cv2.subtract(blob.colour, hidden)
        if _is_thick(overall, sizes):
            rest = blob._replace(overall=overall, colour=colour, others=blob.others | hidden)
            faint = _strongest(rest, sizes)[0]
            traces += [each for each in faint if _is_plainly_a_piece(each, sizes)]
    return traces


def _is_thick(overall: Array, sizes: PieceSizes) -> bool:
    split = cv2.threshold(overall, 0, 255, cv2.THRESH_OTSU)[1]
    return cv2.hasNonZero(cv2.erode(split, _RIM, iterations=round(sizes.shortest_px / 5)))


def _is_plainly_a_piece(faint: Trace, sizes: PieceSizes) -> bool:
    is_large = faint.area_px > 3 * sizes.crumb_area_px
    return is_large and solidity_of(faint.outline) > _LEAST_FAINT_SOLIDITY


def _strongest(blob: Blob, sizes: PieceSizes) -> tuple[list[Trace], Array, int]:
    overall = blob.overall
    split, mask = cv2.threshold(overall, 0, 255, cv2.THRESH_OTSU)
    margin = np.empty(overall.shape, np.int16)
    left_out_px, is_faint = _mark(overall, blob.colour, split, *blob.ground, margin, mask)
    traces = []
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) < sizes.shortest_px / 2 or (is_faint and _is_streak(outline)):
            continue
        area_px = area_of(outline)
        scale = math.sqrt(min(area_px, sizes.longest_px**2) / _PHOTO_AREA_PX)
        if not is_edged(outline, blob.around, blob.others, blob.on_frame, scale):
            continue
        whole = filled([outline], mask.shape)
        if may_be_clump(outline) or has_gaps(outline, mask):
            traces += _parted(outline, whole, margin, sizes)
        else:
            traces.append(_whole(outline, whole, margin))
    return traces, mask, left_out_px


def _is_streak(outline: Array) -> bool:
    """As a groove's edge gives, when the belt wanders sideways."""
    _, _, width, height = cv2.boundingRect(outline)
    return height > _STREAK * width


def _whole(outline: Array, inside: Array, margin: Array, is_joined: bool = False) -> Trace:
    own = _own_margin(margin, inside, True)
    return Trace(outline, own, _area_px(own), is_joined)


def _parted(outline: Array, whole: Array, margin: Array, sizes: PieceSizes) -> list[Trace]:
    alone = _whole(outline, whole, margin)
    if alone.area_px > _MOST_PARTED * sizes.longest_px**2:
        return [alone._replace(is_joined=True)]
    gapped = _own_margin(margin, whole, False)
    inside = cv2.compare(gapped, np.zeros(1), cv2.CMP_GT)
    radius_px = 3 * cv2.mean(cv2.distanceTransform(inside, cv2.DIST_L2, 3), inside)[0]  # of discs
    zoom = _PARTING_RADIUS_PX / max(radius_px, sizes.shortest_px / 4)
    size = max(1, round(whole.shape[1] * zoom)), max(1, round(whole.shape[0] * zoom))
    mask = without_specks(cv2.compare(cv2.resize(gapped, size), np.zeros(1), cv2.CMP_GT))
    clumps = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    least_area = sizes.crumb_area_px * zoom**2
    parts = [part for each in clumps if area_of(each) > least_area for part in parts_of(each, mask)]
    if len(parts) < 2:
        return [alone._replace(is_joined=any(looks_joined(p, necks_of(p)) for p in parts))]
    traces = []
    for part in parts:
        own = cv2.inRange(cv2.resize(filled([part], mask.shape), whole.shape[::-1]), *_MOSTLY)
        outlines = cv2.findContours(own & whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if outlines:
            outline = max(outlines, key=len)
            is_joined = may_be_clump(part) and looks_joined(part, necks_of(part))
            traces.append(_whole(outline, filled([outline], whole.shape), margin, is_joined))
    return traces


@compiled
def contrasts(
    pixels: Array, colours: Array, gains: Array, labels: Array, label: int, left: int, step: int
) -> tuple[Array, Array, Array, Array]:
    """A `Blob`'s planes, in the columns from `left` that a box of the grid's `labels` covers."""
    rows, columns = len(pixels), min(labels.shape[1] * step, pixels.shape[1] - left)
    around, colour = np.empty((rows, columns), np.uint8), np.empty((rows, columns), np.uint8)
    for y in range(rows):
        row = pixels[y].reshape(-1)[3 * left :]
        contrast_row(row, colours, left, gains[y // step], around[y], colour[y])
    overall, others = around.copy(), np.zeros_like(around)
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            if not _is_own(labels, label, v, u):
                for y in range(v * step, min(rows, (v + 1) * step)):
                    for x in range(u * step, min(columns, (u + 1) * step)):
                        overall[y, x], colour[y, x], others[y, x] = 0, 0, labels[v, u] > 0
    return overall, colour, around, others


@compiled
def _is_own(labels: Array, label: int, v: int, u: int) -> bool:
    """A piece's rim may reach into the squares beside its samples."""
    if labels[v, u]:
        return bool(labels[v, u] == label)
    for y in range(max(0, v - 1), min(labels.shape[0], v + 2)):
        for x in range(max(0, u - 1), min(labels.shape[1], u + 2)):
            if labels[y, x] == label:
                return True
    return False


@compiled
def _mark(
    overall: Array,
    colour: Array,
    split: float,
    belt_level: float,
    noise: float,
    dye: float,
    margin: Array,
    mask: Array,
) -> tuple[int, bool]:
    """Fills in `margin` and `mask`.

    Counts the pixels that stand out and are left out, and says whether the rest are only faint.
    """
    overall, colour, margin, mask = overall.ravel(), colour.ravel(), margin.ravel(), mask.ravel()
    strong, tint = piece_levels(overall, colour, split, belt_level, noise)
    tint = max(i32(tint), i32(_DYE_IN_SHADOW * dye))
    faintest = i32(faintest_contrast(belt_level, noise))
    left_out = marked = strength = 0
    for i in range(len(mask)):
        above = max(i32(overall[i]) - i32(strong), i32(colour[i]) - i32(tint))
        margin[i], mask[i] = 16 * above - 8, 255 * (above > 0)
        left_out += (above <= 0) & (overall[i] > faintest)
        marked += above > 0
        strength += overall[i] * (above > 0)
    return left_out, strength < _FAINT * faintest * marked


@compiled
def _own_margin(margin: Array, inside: Array, fills_holes: bool) -> Array:
    """The margin of one outline: nothing outside it is piece."""
    own = np.empty_like(margin)
    flat, margin, inside = own.ravel(), margin.ravel(), inside.ravel()
    for i in range(len(flat)):
        is_hole = fills_holes and margin[i] < 0
        flat[i] = (-margin[i] if is_hole else margin[i]) if inside[i] else -abs(margin[i])
    return own


@compiled
def _area_px(margin: Array) -> float:
    """The pixels above 0, and how far past each outermost one's edge the margin falls to 0."""
    flat, area = margin.ravel(), 0.0
    for i in range(len(flat)):
        area += flat[i] > 0
    for step in (1, margin.shape[1]):
        for i in range(len(flat) - step):
            if (flat[i] > 0) != (flat[i + step] > 0):
                area += (max(flat[i], flat[i + step]) / abs(flat[i] - flat[i + step]) - 0.5) / 2
    return area
