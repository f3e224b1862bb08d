"""A blob's outline and what lies within it, for compiled code, which cannot call OpenCV."""

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, u64

_RIGHT = np.array([1, 1, 0, -1, -1, -1, 0, 1])  # the eight neighbours, anticlockwise
_DOWN = np.array([0, -1, -1, -1, 0, 1, 1, 1])
_PASSED = 2  # by a walk


@compiled
def largest_outline(values: Array) -> Array:
    """Of the areas above 0, as `cv2.findContours` gives it. It has no points if there is none."""
    rows, columns = values.shape
    width = columns + 2
    padded = np.zeros((rows + 2) * width, np.uint8)
    for y in range(rows):
        for x in range(columns):
            padded[u64((y + 1) * width + 1 + x)] = values[y, x] > 0
    points = np.empty((2 * len(padded), 1, 2), np.int32)  # no walk is longer
    best, most = points[:0].copy(), 0
    for top in _tops(padded, width):
        if padded[top + width + 1] != _PASSED:
            count, twice_area = _walk(padded, width, top % width, top // width, points)
            if twice_area + count > most:  # by Pick's theorem, this grows with its pixels
                best, most = points[:count].copy(), twice_area + count
    return best


@compiled
def _tops(padded: Array, width: int) -> Array:
    """Every outline passes a pixel that has nothing to its left or above it."""
    own, left, above, aslant = padded[width + 1 :], padded[width:], padded[1:], padded[2:]
    is_top = np.zeros((len(own) + 7) // 8 * 8, np.uint8)
    for i in range(len(own)):
        is_top[i] = own[i] & ~(left[i] | padded[i] | above[i] | aslant[i])
    eights, tops, count = is_top.view(np.uint64), np.empty(len(is_top), np.int32), 0
    for k in range(len(eights)):
        if eights[k]:  # there are few, so most bytes are skipped
            for i in range(8 * k, 8 * k + 8):
                tops[count] = i
                count += is_top[i]
    return tops[:count]


@compiled
def _walk(padded: Array, width: int, x: int, y: int, points: Array) -> tuple[int, int]:
    """Moore's walk. It gives the number of points, and twice the area: below 0 for a hole."""
    steps = _DOWN * width + _RIGHT
    at = first = (y + 1) * width + x + 1
    way, first_way, count, twice_area = 0, -1, 0, 0
    while True:
        for turn in range(5, 13):
            if padded[u64(at + steps[(way + turn) & 7])]:
                way = (way + turn) & 7
                break
        else:
            points[0, 0, 0], points[0, 0, 1] = x, y
            return 1, 0
        if at == first and way == first_way:
            return count, twice_area
        first_way = way if first_way < 0 else first_way
        points[count, 0, 0], points[count, 0, 1], padded[u64(at)] = x, y, _PASSED
        twice_area += y * _RIGHT[way] - x * _DOWN[way]
        x, y, at, count = x + _RIGHT[way], y + _DOWN[way], at + steps[way], count + 1


@compiled
def within(outline: Array, rows: int, columns: int) -> Array:
    """1 on the outline, and where a column has crossed it an odd number of times."""
    inside, xs, ys = np.zeros((rows, columns), np.uint8), outline[:, 0, 0], outline[:, 0, 1]
    for i in range(len(xs)):
        if xs[i] != xs[i - 1]:
            left = i if xs[i] < xs[i - 1] else i - 1
            inside[ys[left], xs[left]] ^= 1
    crossed = np.zeros(columns, np.uint8)
    for y in range(rows):
        for x in range(columns):
            inside[y, x] = crossed[x] = crossed[x] ^ inside[y, x]
    for i in range(len(xs)):
        inside[ys[i], xs[i]] = 1
    return inside
