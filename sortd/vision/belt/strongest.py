"""The strongest outline in a blob, as a photo would have it.

Nearly every blob is one piece, and then this is all the work there is. So it is compiled whole.
"""

from typing import Any, NamedTuple

import numpy as np

from sortd.vision.belt.blobs import COLOUR, OVERALL, Blob
from sortd.vision.belt.dents import is_dented
from sortd.vision.belt.ground import Ground
from sortd.vision.imaging.batch import copy_box
from sortd.vision.imaging.compiled import Array, compiled, f32, i32
from sortd.vision.segment.masks import piece_levels
from sortd.vision.segment.outlines import moments_of
from sortd.vision.segment.walking import largest_outline, within

BORDER_PX = 3  # around a piece, for its blurred rim
_STEPS = 16  # of a margin, to one of contrast


class Strongest(NamedTuple):
    """A blob's largest outline, in the pixels of a box around it."""

    outline: Array  # n×1×2, through the middles of its outermost pixels
    margin: Array  # above 0 within it
    left: int  # the box's place in the blob
    top: int
    rectangle: tuple[int, int, int, int]  # as `cv2.boundingRect`
    centre: tuple[float, float]
    area_px: float
    contrast: float  # the mean
    holes_px: int  # like belt, within it
    strong_px: int  # as strong, outside it
    faint_px: int  # fainter, outside it
    weak_px: int  # as faint as a streak, wherever they are
    is_dented: bool


def strongest_in(blob: Blob) -> Strongest:
    return Strongest._make(_strongest(blob.planes, blob.ground))


@compiled
def margins(planes: Array, ground: Ground, takes_faint: bool) -> Array:
    """How far each pixel is above what a piece exceeds. Resized, it gives a finer outline.

    One threshold suits only the strongest piece. With `takes_faint`, hard shadows are above too.
    """
    overall, colour = planes[OVERALL].ravel(), planes[COLOUR].ravel()
    levels = piece_levels(overall, colour, _otsu(overall), ground.level, ground.noise)
    strong, tint = i32(levels[0]), max(i32(levels[1]), i32(ground.shadow_tint))
    if takes_faint:
        strong = min(strong, i32(ground.plain))
    margin = np.empty(len(overall), np.int16)
    for i in range(len(margin)):
        above = max(i32(overall[i]) - strong, i32(colour[i]) - tint)
        margin[i] = _STEPS * above - _STEPS // 2
    return margin.reshape(planes[OVERALL].shape)


@compiled
def _strongest(planes: Array, ground: Ground) -> tuple[Any, ...]:
    """The fields of a `Strongest`. Numba is slow to make one."""
    margin = margins(planes, ground, False)
    outline = largest_outline(margin)
    inside = within(outline, margin.shape[0], margin.shape[1]).ravel()
    flat, overall = margin.ravel(), planes[OVERALL].ravel()
    plain, streak = i32(ground.plain), i32(ground.streak)
    count = total = holes = strong = faint = weak = i32(0)
    for i in range(len(flat)):
        is_in, is_above, size = inside[i] > 0, flat[i] > 0, abs(flat[i])
        count, total = i32(count + is_in), i32(total + overall[i] * is_in)
        holes, strong = i32(holes + (is_in > is_above)), i32(strong + (is_above > is_in))
        faint = i32(faint + ((overall[i] > plain) > (is_in | is_above)))
        weak = i32(weak + ((overall[i] > plain) & (overall[i] <= streak)))
        flat[i] = size if is_in else -size
    area, mean = count + _rim_px(margin), total / max(1, count)
    left, top, margin, box = _cropped(outline, margin)
    centre = moments_of(outline)[1:3] if len(outline) else (0.0, 0.0)
    dented = is_dented(outline, area)
    return outline, margin, left, top, box, centre, area, mean, holes, strong, faint, weak, dented


@compiled
def _cropped(outline: Array, margin: Array) -> tuple[int, int, Array, tuple[int, ...]]:
    """Moves the outline into the part of the margin that lies around it."""
    xs, ys = outline[:, 0, 0], outline[:, 0, 1]
    first_y, first_x, end_y, end_x = *margin.shape, 0, 0
    for i in range(len(xs)):
        first_x, end_x = min(first_x, xs[i]), max(end_x, xs[i] + 1)
        first_y, end_y = min(first_y, ys[i]), max(end_y, ys[i] + 1)
    left, top = max(0, first_x - BORDER_PX), max(0, first_y - BORDER_PX)
    right, bottom = min(margin.shape[1], end_x + BORDER_PX), min(len(margin), end_y + BORDER_PX)
    part = np.empty((max(0, bottom - top), max(0, right - left)), np.int16)
    copy_box(margin, (top, left), part, (0, 0), part.shape)
    for i in range(len(xs)):
        xs[i], ys[i] = xs[i] - left, ys[i] - top
    return left, top, part, (first_x - left, first_y - top, end_x - first_x, end_y - first_y)


@compiled
def _otsu(values: Array) -> float:
    """As OpenCV's, which compiled code cannot call."""
    counts = np.zeros((2, 256), np.int32)  # two, so that a run of one value does not stall
    for i in range(len(values)):
        counts[i & 1, values[i]] += 1
    both, total = counts[0] + counts[1], 0
    for level in range(256):
        total += level * both[level]
    below, sum_below, best, split = 0, 0, 0.0, 0.0
    for level in range(256):
        below, sum_below = below + both[level], sum_below + level * both[level]
        if both[level] > 0 and below < len(values):
            apart = float(total) * below - float(len(values)) * sum_below
            spread = apart * apart / (below * (len(values) - below))
            if spread > best:
                best, split = spread, float(level)
    return split


@compiled
def _rim_px(margin: Array) -> float:
    """The area past the outermost pixels' edges, out to where the margin falls to 0."""
    flat, area = margin.ravel(), f32(0)
    for nexts in (flat[1:], flat[margin.shape[1] :]):
        for i in range(len(nexts)):
            one, other = f32(flat[i]), f32(nexts[i])
            share = max(one, other) / (abs(one) + abs(other))  # a margin is never 0
            area += (share - f32(0.5)) * f32(one * other < 0)
    return area / 2
