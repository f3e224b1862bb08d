"""A blob's pixels at full size, and the strongest outline among them, as a photo would have it.

Nearly every blob is one piece, and then this is all the work there is. So it is compiled whole.
"""

from typing import NamedTuple

import numpy as np

from sortd.vision.belt.bare import contrast_row
from sortd.vision.imaging.compiled import Array, compiled, i32, inlined
from sortd.vision.segment.masks import faintest_contrast, piece_levels

# A blob's planes: both contrasts, 0 on other blobs; the first with nothing set to 0; those blobs.
OVERALL, COLOUR, AROUND, OTHERS = range(4)
# On a dyed belt a shadow changes the hue too, by up to this share of the belt's own colour.
_DYE_IN_SHADOW = 0.3
_PLAINLY = 1.5  # times the faintest that counts
_STEPS = 16  # of a margin, to one of contrast
_RIGHT = (1, 1, 0, -1, -1, -1, 0, 1)  # the eight neighbours, anticlockwise
_DOWN = (0, -1, -1, -1, 0, 1, 1, 1)


class Ground(NamedTuple):
    """The bare belt under a blob."""

    level: float
    noise: float
    dye: float  # its contrast with a grey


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
    outline, inside = _largest(margin)
    flat, overall, within = margin.ravel(), planes[OVERALL].ravel(), inside.ravel()
    plain, count, total, holes, strong, faint = _plain_contrast(level, noise, dye), 0, 0, 0, 0, 0
    for i in range(len(flat)):
        count += within[i]
        total += overall[i] * within[i]
        holes += within[i] & (flat[i] < 0)
        strong += (within[i] == 0) & (flat[i] > 0)
        faint += (within[i] == 0) & (flat[i] < 0) & (overall[i] > plain)
        flat[i] = abs(flat[i]) if within[i] else -abs(flat[i])
    return outline, margin, _area_px(margin), total / max(1, count), holes, strong, faint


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
def _largest(margin: Array) -> tuple[Array, Array]:
    """The outline of the largest area above 0, as `cv2.findContours` gives it, and that area."""
    rows, columns = margin.shape
    left, unseen = np.zeros((rows + 2, columns + 2), np.uint8), 0
    for y in range(rows):
        for x in range(columns):
            left[y + 1, x + 1] = margin[y, x] > 0
            unseen += margin[y, x] > 0
    best, best_inside, most = np.empty((0, 1, 2), np.int32), np.zeros((rows, columns), np.uint8), 0
    for y in range(rows):
        for x in range(columns):
            if unseen <= most:
                return best, best_inside
            if left[y + 1, x + 1]:
                outline = _followed(left, x, y)
                inside, count = _filled(outline, rows, columns), 0
                for v in range(y, outline[:, 0, 1].max() + 1):
                    for u in range(columns):
                        count += left[v + 1, u + 1] & inside[v, u]
                        left[v + 1, u + 1] &= inside[v, u] ^ 1
                unseen -= count
                if count > most:
                    best, best_inside, most = outline, inside, count
    return best, best_inside


@compiled
def _followed(padded: Array, first_x: int, first_y: int) -> Array:
    """Moore's walk round an area, from its top left pixel."""
    points = np.empty((2 * padded.size, 1, 2), np.int32)  # none is passed more often
    x, y, way, first_way, count = first_x, first_y, 0, -1, 0
    while True:
        for turn in range(5, 13):
            if padded[y + 1 + _DOWN[(way + turn) & 7], x + 1 + _RIGHT[(way + turn) & 7]]:
                way = (way + turn) & 7
                break
        else:
            points[0, 0, 0], points[0, 0, 1] = x, y
            return points[:1].copy()
        if x == first_x and y == first_y and way == first_way:
            return points[:count].copy()
        first_way = way if first_way < 0 else first_way
        points[count, 0, 0], points[count, 0, 1] = x, y
        x, y, count = x + _RIGHT[way], y + _DOWN[way], count + 1


@compiled
def _filled(outline: Array, rows: int, columns: int) -> Array:
    """1 on and within the outline: where it has been crossed an odd number of times."""
    inside, xs, ys = np.zeros((rows, columns), np.uint8), outline[:, 0, 0], outline[:, 0, 1]
    for i in range(len(xs)):
        if ys[i] != ys[i - 1]:
            upper = i if ys[i] < ys[i - 1] else i - 1
            inside[ys[upper], xs[upper]] ^= 1
    for y in range(ys.min(), ys.max()):
        is_in = np.uint8(0)
        for x in range(columns):
            is_in ^= inside[y, x]
            inside[y, x] = is_in
    for i in range(len(xs)):
        inside[ys[i], xs[i]] = 1
    return inside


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
