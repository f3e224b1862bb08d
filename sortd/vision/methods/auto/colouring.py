"""Which colours a surface has, and where on the piece they lie."""

import numpy as np

from sortd.vision.imaging.batch import Batch, Sheet, copy_box, member
from sortd.vision.imaging.compiled import Array, compiled, f32, u64
from sortd.vision.methods.auto.surface import LIGHTNESS, Surfaces

PERCENTILES = (1, 5, 15, 30, 50, 70, 85, 95, 99)
PALETTE_COLOURS = 4 * 4 * 3
_ZONE_EDGES = np.array([0.16, 0.36, 0.64], np.float32)  # of the greatest depth
_LIGHTNESS_EDGES = np.array([0, 2, 6, 7])  # among the percentiles
_CUT_DIRECTIONS = 8
_CUT_PLACES = 20
# The rows of each 1 × 8 × n that `gather` returns. The first three are the surface's own.
CHROMA, HUE, DEPTH, X, Y = range(3, 8)


def gather(surfaces: Surfaces, every: int = 1) -> Batch:
    """A column for every so many pixels, leaving out the outermost, which may be partly belt."""
    return _gather(*surfaces, surfaces.depths(), every)


def percentiles(colours: Batch) -> Array:
    """For each piece, `PERCENTILES` of each row before `DEPTH`."""
    table = _padded(colours)
    table.sort()
    return _ranked(table, colours.shapes)


@compiled
def deepest(colours: Batch) -> Array:
    return np.array([_largest(member(colours, n)[0, DEPTH]) for n in range(len(colours.shapes))])


@compiled
def by_zone(colours: Batch, depths: Array) -> tuple[Array, Array]:
    """The colour of each zone from rim to core, less that of the whole; and its spread."""
    return _by_bin(colours, DEPTH, np.outer(depths, _ZONE_EDGES))


def by_lightness(colours: Batch, lightness_percentiles: Array) -> Array:
    """The redness and yellowness of the darkest parts, the lightest and those between."""
    return _by_bin(colours, LIGHTNESS, lightness_percentiles.take(_LIGHTNESS_EDGES, 1))[0][..., 1:]


@compiled
def palette(colours: Batch) -> Array:
    """The root of the share of pixels near each colour of a grid in lightness, hue and chroma."""
    shares = np.zeros((len(colours.shapes), PALETTE_COLOURS))
    for n in range(len(shares)):
        _palette(member(colours, n)[0], shares[n])
    return np.sqrt(shares)


@compiled
def layout(colours: Batch) -> Array:
    """How each colour slopes and arches along and across each piece: 5 × 3, in levels."""
    features = np.zeros((len(colours.shapes), 5, 3))
    for n in range(len(features)):
        _layout(member(colours, n)[0], features[n])
    features[:, :2] = np.abs(features[:, :2])  # which end is which means nothing
    return features


@compiled
def widest_split(colours: Batch) -> Array:
    """The most that colour differs across a straight cut with a fifth or more on each side."""
    return np.array([_widest_split(member(colours, n)[0]) for n in range(len(colours.shapes))])


@compiled
def _widest_split(values: Array) -> float:
    n, widest = values.shape[1], 0.0
    overall = (_mean(values[0]), _mean(values[1]), _mean(values[2]))
    along = np.empty(n, np.float32)
    for direction in range(_CUT_DIRECTIONS):
        angle = np.pi * direction / _CUT_DIRECTIONS
        cosine, sine, low, high = np.cos(angle), np.sin(angle), np.inf, -np.inf
        for i in range(n):
            along[i] = values[X, i] * cosine + values[Y, i] * sine
            low, high = min(low, along[i]), max(high, along[i])
        strips = np.zeros((_CUT_PLACES, 4))
        for i in range(n):
            strip = int((along[i] - low) * (_CUT_PLACES / (high - low + 0.1)))
            strips[strip, 3] += 1
            for plane in range(3):
                strips[strip, plane] += values[plane, i] - overall[plane]
        light = red = yellow = count = 0.0
        for k in range(_CUT_PLACES):
            light, red, yellow = light + strips[k, 0], red + strips[k, 1], yellow + strips[k, 2]
            count += strips[k, 3]
            if 0.2 * n <= count <= 0.8 * n:
                excess = np.sqrt(light**2 + red**2 + yellow**2)
                widest = max(widest, excess / count + excess / (n - count))
    return widest


@compiled
def _gather(surfaces: Batch, margin: int, depths: Sheet, every: int) -> Batch:
    shapes = np.ones_like(surfaces.shapes)
    values, starts = np.empty(2 * len(surfaces.values), np.float32), np.zeros_like(surfaces.starts)
    for n in range(len(shapes)):
        planes = member(surfaces, n)
        depth = np.zeros(planes[0].shape, np.float32)
        size = depth.shape[0] - 2 * margin, depth.shape[1] - 2 * margin
        copy_box(depths.pixels, (1, depths.lefts[n] + 1), depth, (margin, margin), size)
        shapes[n, 1:] = 8, _gather_one(planes.reshape(4, -1), depth, every, values[starts[n] :])
        starts[n + 1] = starts[n] + 8 * shapes[n, 2]
    return Batch(values, shapes, starts)


@compiled
def _gather_one(planes: Array, depth: Array, every: int, room: Array) -> int:
    """Gives the number of columns."""
    depths, columns = depth.reshape(-1), depth.shape[1]
    deep = 0
    for i in range(len(depths)):
        deep += depths[i] > f32(2.5)
    rim = f32(1.2 if deep else 0)
    places, n = np.empty(len(depths), np.uint32), 0
    for i in range(0, len(depths), every):
        places[u64(n)] = i
        n += depths[u64(i)] > rim
    if n == 0:  # a piece as thin as a hair leaves no pixel
        room[:8] = 0
        return 1
    values = room[: 8 * n].reshape(8, n)
    for i in range(n):
        at = places[i]
        values[0, i], values[1, i], values[2, i] = planes[0, at], planes[1, at], planes[2, at]
        values[DEPTH, i] = depths[at]
    reds, yellows, chromas, hues = values[1], values[2], values[CHROMA], values[HUE]
    for i in range(n):
        chromas[i] = np.sqrt(reds[i] * reds[i] + yellows[i] * yellows[i])
        hues[i] = f32(60) * reds[i] / (chromas[i] + f32(5))  # has no seam
    xs, ys = values[X], values[Y]
    for i in range(n):
        ys[i] = np.floor(f32(places[i]) / f32(columns))
        xs[i] = f32(places[i]) - ys[i] * f32(columns)
    return n


@compiled
def _padded(colours: Batch) -> Array:
    """Numpy sorts several times as fast as numba, but only rows of one length."""
    table = np.empty((len(colours.shapes), DEPTH, colours.shapes[:, 2].max()), np.float32)
    for n in range(len(table)):
        values = member(colours, n)[0]
        copy_box(values, (0, 0), table[n], (0, 0), (DEPTH, values.shape[1]))
        table[n, :, values.shape[1] :] = np.inf
    return table


@compiled
def _ranked(table: Array, shapes: Array) -> Array:
    ranked = np.empty((len(table), DEPTH, len(PERCENTILES)), np.float32)
    for n, row, k in np.ndindex(ranked.shape):
        ranked[n, row, k] = table[n, row, (shapes[n, 2] - 1) * PERCENTILES[k] // 100]
    return ranked


@compiled
def _largest(row: Array) -> float:
    """Of values that are not negative, whose bits then rank as they do, and run in vectors."""
    bits, most = row.view(np.int32), np.zeros(1, np.int32)
    for i in range(len(bits)):
        most[0] = max(most[0], bits[i])
    return f32(most.view(np.float32)[0])


@compiled
def _mean(row: Array) -> float:
    total = f32(0)
    for i in range(len(row)):
        total += row[i]
    return total / f32(len(row))


@compiled
def _by_bin(colours: Batch, key: int, edges: Array) -> tuple[Array, Array]:
    """The means and the spreads, in bins of the row `key`."""
    means, spreads = np.empty((2, len(edges), edges.shape[1] + 1, 3))
    for n in range(len(edges)):
        values = member(colours, n)[0]
        _bin(values, values[key], edges[n], means[n], spreads[n])
    return means, spreads


@compiled
def _bin(values: Array, key: Array, edges: Array, means: Array, spreads: Array) -> None:
    for plane in range(3):
        row = values[plane]
        overall = _mean(row)
        for k in range(len(means)):
            low = edges[k - 1] if k else f32(-1e9)
            high = edges[k] if k < len(edges) else f32(1e9)
            count = first = second = f32(0)
            for i in range(len(row)):
                within = f32((key[i] > low) & (key[i] <= high))
                off = within * (row[i] - overall)
                count, first, second = count + within, first + off, second + off * off
            means[k, plane] = first / max(1.0, count)
            spreads[k, plane] = np.sqrt(abs(second / max(1.0, count) - means[k, plane] ** 2))


@compiled
def _nearness(row: Array, first: float, step: float, count: int) -> Array:
    """How each value is shared between the two grid lines beside it, so that no edge is sharp."""
    shares = np.empty((count, len(row)), np.float32)
    for line in range(count):
        for i in range(len(row)):
            place = min(max((row[i] - f32(first)) * f32(1 / step), f32(0)), f32(count - 1))
            shares[line, i] = max(f32(0), f32(1) - abs(place - f32(line)))
    return shares


@compiled
def _palette(values: Array, shares: Array) -> None:
    light = _nearness(values[0], 30.0, 50.0, 4)
    hue = _nearness(values[HUE], -5.0, 12.0, 4)
    chroma = _nearness(values[CHROMA], 12.0, 30.0, 3)
    for k in range(len(shares)):
        lights, hues, chromas = light[k // 12], hue[k // 3 % 4], chroma[k % 3]
        total = f32(0)
        for i in range(len(lights)):
            total += lights[i] * hues[i] * chromas[i]
        shares[k] = total / len(lights)


@compiled
def _layout(values: Array, features: Array) -> None:
    xs, ys, n = values[X], values[Y], values.shape[1]
    centre_x, centre_y = _mean(xs), _mean(ys)
    xx = yy = xy = f32(0)
    for i in range(n):
        x, y = xs[i] - centre_x, ys[i] - centre_y
        xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
    angle, stretch = np.arctan2(2 * xy, xx - yy) / 2, np.hypot(2 * xy, xx - yy)
    cosine, sine = f32(np.cos(angle)), f32(np.sin(angle))
    per_length = f32((2 * n / (xx + yy + stretch + 1)) ** 0.5)
    per_width = f32((2 * n / (abs(xx + yy - stretch) + 1)) ** 0.5)
    for plane in range(3):
        row = values[plane]
        overall = _mean(row)
        along = across = ends = sides = spine = f32(0)
        for i in range(n):
            x, y, off = xs[i] - centre_x, ys[i] - centre_y, row[i] - overall
            u, v = (x * cosine + y * sine) * per_length, (y * cosine - x * sine) * per_width
            along, across = along + u * off, across + v * off
            ends, sides = ends + u * u * off, sides + v * v * off
            spine += f32(4) * off * f32(abs(v) < f32(0.3))
        for k, total in enumerate((along, across, ends, sides, spine)):
            features[k, plane] = total / n
