"""A blob's pixels at full size, and the strongest outline among them, as a photo would have it.

Nearly every blob is one piece, and then this is all the work there is. So it is compiled whole.
"""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.belt.bare import contrast_row
from sortd.vision.belt.walking import largest_outline, within
from sortd.vision.imaging.compiled import Array, compiled, f32, i32, inlined
from sortd.vision.segment.masks import faintest_contrast, piece_levels

# A blob's planes: both contrasts, 0 on other blobs; the first with nothing set to 0; those blobs.
OVERALL, COLOUR, AROUND, OTHERS = range(4)
# On a dyed belt a shadow changes the hue too, by up to this share of the belt's own colour.
_DYE_IN_SHADOW = 0.3
_PLAINLY = 1.5  # times the faintest that counts
_STEPS = 16  # of a margin, to one of contrast


class Ground(NamedTuple):
    """The bare belt under a blob."""

    level: float
    noise: float
    dye: float  # its contrast with a grey


def labelled(marks: Array) -> tuple[Array, Array]:
    """As `cv2.connectedComponentsWithStats`, which spends most of its time on the bare belt."""
    count, labels = cv2.connectedComponents(marks)
    return labels, _boxes(labels, count)


@compiled
def _boxes(labels: Array, count: int) -> Array:
    """Each label's left, top, width, height and area."""
    boxes = np.zeros((count, 5), np.int32)
    lefts, tops, rights, bottoms, areas = boxes.T
    lefts[:], tops[:] = labels.shape[1], labels.shape[0]
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            n = labels[v, u]
            if n:
                lefts[n], rights[n] = min(lefts[n], u), max(rights[n], u)
                tops[n], bottoms[n], areas[n] = min(tops[n], v), v, areas[n] + 1
    boxes[:, 2:4] += 1 - boxes[:, :2]
    return boxes


@compiled
def contrasts(
    pixels: Array, colours: Array, gains: Array, labels: Array, label: int, left: int, step: int
) -> Array:
    """A blob's planes, in the columns from `left` that a box of the grid's `labels` covers."""
    rows, columns = len(pixels), min(labels.shape[1] * step, pixels.shape[1] - left)
    planes = np.zeros((4, rows, columns), np.uint8)
    overall, colour, others = planes[OVERALL], planes[COLOUR], planes[OTHERS]
    for y in range(rows):
        row = pixels[y].reshape(-1)[3 * left :]
        contrast_row(row, colours, left, gains[y // step], overall[y], colour[y])
    whole, own = planes[AROUND].ravel(), overall.ravel()
    for i in range(len(own)):
        whole[i] = own[i]
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            if not _is_own(labels, label, v, u):
                for y in range(v * step, min(rows, (v + 1) * step)):
                    for x in range(u * step, min(columns, (u + 1) * step)):
                        overall[y, x], colour[y, x], others[y, x] = 0, 0, labels[v, u] > 0
    return planes


@inlined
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
def margins(planes: Array, level: float, noise: float, dye: float, takes_faint: bool) -> Array:
    """How far each pixel is above what a piece exceeds. Resized, it gives a finer outline.

    One threshold suits only the strongest piece. With `takes_faint`, hard shadows are above too.
    """
    overall, colour = planes[OVERALL].ravel(), planes[COLOUR].ravel()
    levels = piece_levels(overall, colour, _otsu(overall), level, noise)
    strong, tint = i32(levels[0]), max(i32(levels[1]), i32(_DYE_IN_SHADOW * dye))
    if takes_faint:
        strong = min(strong, _plain_contrast(level, noise, dye))
    margin = np.empty(len(overall), np.int16)
    for i in range(len(margin)):
        above = max(i32(overall[i]) - strong, i32(colour[i]) - tint)
        margin[i] = _STEPS * above - _STEPS // 2
    return margin.reshape(planes[OVERALL].shape)


@compiled
def strongest(
    planes: Array, level: float, noise: float, dye: float
) -> tuple[Array, Array, float, float, int, int, int]:
    """The largest outline, its own margin, its area and its mean contrast.

    Then counts of pixels: like belt within it, as strong outside it, and fainter outside it.
    """
    margin = margins(planes, level, noise, dye, False)
    outline = largest_outline(margin)
    inside = within(outline, margin.shape[0], margin.shape[1]).ravel()
    flat, overall = margin.ravel(), planes[OVERALL].ravel()
    plain = _plain_contrast(level, noise, dye)
    count = total = holes = strong = faint = i32(0)
    for i in range(len(flat)):
        is_in, is_above, size = inside[i] > 0, flat[i] > 0, abs(flat[i])
        count, total = i32(count + is_in), i32(total + overall[i] * is_in)
        holes, strong = i32(holes + (is_in > is_above)), i32(strong + (is_above > is_in))
        faint = i32(faint + ((overall[i] > plain) > (is_in | is_above)))
        flat[i] = size if is_in else -size
    return outline, margin, count + _rim_px(margin), total / max(1, count), holes, strong, faint


@compiled
def _plain_contrast(level: float, noise: float, dye: float) -> int:
    return i32(max(_PLAINLY * faintest_contrast(level, noise), _DYE_IN_SHADOW * dye))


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
