"""Texture at several scales, measured so that turning or mirroring the piece changes nothing.

The loops run over flattened planes and shifted views of them, which lets them vectorise.
"""

import numpy as np

from sortd.vision.imaging.batch import Batch, member
from sortd.vision.imaging.compiled import Array, compiled, f32, inlined, u64
from sortd.vision.methods.auto.surface import COVER, LIGHTNESS, Surfaces

SCALE_FEATURES = 22
COLOUR_FEATURES = 5  # the first of each scale's; the rest are of lightness
LIGHTNESS_FEATURES = SCALE_FEATURES - COLOUR_FEATURES
PATTERN_FEATURES = 20
_FLOOR = 0.05  # in levels: keeps the logarithms of a flat surface finite
_PATTERNS = 10  # Ojala's uniform ones: one run of 0 to 8 neighbours; and last, anything else
_COUNTED_AT_ONCE = 2**15  # so that a count fits in 16 bits, and a vector holds more of them

Ring = tuple[int, int, int]  # in a flat plane: the first pixel, and the steps across and down


def texture(surfaces: Surfaces, reaches: tuple[int, ...]) -> Array:
    """For each piece, a row for each reach in pixels. Each works on what the last left smooth."""
    return _scales(*surfaces, np.array(reaches), 3)


def lightness_texture(surfaces: Surfaces, reaches: tuple[int, ...]) -> Array:
    """For the finest detail, whose colour tells more of the mosaic or of JPEG than of the piece."""
    return _scales(*surfaces, np.array(reaches), 1)[..., COLOUR_FEATURES:]


def patterns(surfaces: Surfaces, reach: int, step_levels: float) -> Array:
    """Local ternary patterns: which neighbours are lighter by a step, and which darker."""
    return _patterns(*surfaces, reach, step_levels)


@compiled
def _scales(surfaces: Batch, margin: int, reaches: Array, plane_count: int) -> Array:
    features = np.empty((len(surfaces.shapes), len(reaches), SCALE_FEATURES))
    for n in range(len(features)):
        flat, columns = member(surfaces, n).reshape(4, -1), surfaces.shapes[n, 2]
        planes, cover, start = flat[:plane_count], flat[COVER], margin * (columns + 1)
        whole = np.empty(len(cover), np.bool_)
        for row, reach in enumerate(reaches):
            smooth, ring = np.empty_like(planes), (start, reach, reach * columns)
            _smooth(planes, cover, ring, smooth, whole)
            _detail(planes, smooth, cover, start, features[n, row])
            _relief(planes[LIGHTNESS], whole, ring, features[n, row, 9:])
            planes = smooth
    return features


@inlined
def _around(plane: Array, ring: Ring) -> tuple[Array, ...]:
    """Views of a plane from the centre, and from eight neighbours clockwise from the east."""
    start, across, down = ring
    return (
        plane[start : len(plane) - start],
        plane[start + across :],
        plane[start + down + across :],
        plane[start + down :],
        plane[start + down - across :],
        plane[start - across :],
        plane[start - down - across :],
        plane[start - down :],
        plane[start - down + across :],
    )


@compiled
def _weighted(views: tuple[Array, ...], i: int) -> float:
    centre, e, se, s, sw, w, nw, n, ne = views
    sides, corners = e[i] + s[i] + w[i] + n[i], se[i] + sw[i] + nw[i] + ne[i]
    return f32(f32(4) * centre[i] + f32(2) * sides + corners)


@compiled
def _smooth(planes: Array, cover: Array, ring: Ring, smooth: Array, whole: Array) -> None:
    """A binomial mean of those neighbours that are on the piece; and where all of them are."""
    covers, start = _around(cover, ring), ring[0]
    share = np.empty(len(covers[0]), np.float32)
    for i in range(len(share)):
        weight = _weighted(covers, i)
        share[i], whole[i] = covers[0][i] / max(f32(1), weight), weight == f32(16)
    for plane in range(len(planes)):
        views, smoothed = _around(planes[plane], ring), smooth[plane, start:]
        smooth[plane, :start] = smooth[plane, -start:] = 0
        for i in range(len(share)):
            smoothed[i] = share[i] * _weighted(views, i)


@compiled
def _detail(planes: Array, smooth: Array, cover: Array, start: int, features: Array) -> None:
    """What smoothing removed: how much, how lopsided, how spotty, and of what colour."""
    area = light = red = yellow = light2 = red2 = yellow2 = f32(0)
    redness, yellowness = (1, 2) if len(planes) > 1 else (0, 0)  # with no colour, these go unused
    light3 = light4 = with_red = with_yellow = f32(0)
    for i in range(u64(start), u64(len(cover) - start)):
        v = planes[0, i] - smooth[0, i]
        a = planes[redness, i] - smooth[redness, i]
        b = planes[yellowness, i] - smooth[yellowness, i]
        area += cover[i]
        light, red, yellow = light + abs(v), red + abs(a), yellow + abs(b)
        light2, red2, yellow2 = light2 + v * v, red2 + a * a, yellow2 + b * b
        light3, light4 = light3 + v * v * v, light4 + v * v * v * v
        with_red, with_yellow = with_red + v * a, with_yellow + v * b
    n = max(1.0, area)
    usual, spread = light / n + _FLOOR, np.sqrt(light2 / n) + _FLOOR
    features[0] = np.log(red / n + _FLOOR)
    features[1] = np.log(yellow / n + _FLOOR)
    features[2] = 2 * with_red / n / spread / (np.sqrt(red2 / n) + _FLOOR)
    features[3] = 2 * with_yellow / n / spread / (np.sqrt(yellow2 / n) + _FLOOR)
    colour_spread = np.sqrt((red2 + yellow2) / n) + _FLOOR
    features[4] = 3 * np.log(colour_spread / ((red + yellow) / n + _FLOOR))
    features[5] = np.log(usual)
    features[6] = 3 * np.log(spread / usual)
    features[7] = 0.5 * np.arcsinh(light3 / n / spread**3)
    features[8] = 0.5 * np.log(1 + light4 / n / spread**4)


@compiled
def _relief(lightness: Array, whole: Array, ring: Ring, features: Array) -> None:
    """Slopes and how well they line up; then lines and spots, both dark and light."""
    centre, e, se, s, sw, w, nw, n, ne = _around(lightness, ring)
    area = slope1 = slope2 = slope4 = cosine = sine = unit_cosine = unit_sine = f32(0)
    crack = ridge = pit = peak = crack4 = ridge4 = pit4 = peak4 = f32(0)
    bend = bend_cos = bend_sin = f32(0)
    for i in range(len(centre)):
        on = f32(whole[i])
        # Scharr's weights, and a matching second difference, favour no direction.
        x = on * (f32(10 / 32) * (e[i] - w[i]) + f32(3 / 32) * (ne[i] + se[i] - nw[i] - sw[i]))
        y = on * (f32(10 / 32) * (s[i] - n[i]) + f32(3 / 32) * (se[i] + sw[i] - ne[i] - nw[i]))
        squared = x * x + y * y
        per_slope = f32(1) / (squared + f32(0.1))
        area += on
        slope1, slope2, slope4 = slope1 + np.sqrt(squared), slope2 + squared, slope4 + squared**2
        cosine, sine = cosine + (x * x - y * y), sine + f32(2) * x * y
        unit_cosine += (x * x - y * y) * per_slope
        unit_sine += f32(2) * x * y * per_slope

        sides, corners = e[i] + w[i] + n[i] + s[i], ne[i] + se[i] + nw[i] + sw[i]
        bowl = on * (f32(4) * sides + corners - f32(20) * centre[i]) * f32(1 / 12)
        fold_cos = on * f32(0.5) * (e[i] + w[i] - n[i] - s[i])
        fold_sin = on * f32(0.28) * (se[i] + nw[i] - ne[i] - sw[i])
        fold2 = fold_cos * fold_cos + fold_sin * fold_sin
        fold = np.sqrt(fold2)
        bend += fold2
        bend_cos += fold_cos * fold_cos - fold_sin * fold_sin
        bend_sin += f32(2) * fold_cos * fold_sin
        # The larger curvature makes a line. Both together make a spot.
        dark_line, light_line = _positive(bowl + fold), _positive(fold - bowl)
        dark_spot, light_spot = _positive(bowl - fold), _positive(-bowl - fold)
        crack, crack4 = crack + dark_line, crack4 + (dark_line * dark_line) ** 2
        ridge, ridge4 = ridge + light_line, ridge4 + (light_line * light_line) ** 2
        pit, pit4 = pit + dark_spot, pit4 + (dark_spot * dark_spot) ** 2
        peak, peak4 = peak + light_spot, peak4 + (light_spot * light_spot) ** 2
    count = max(1.0, area)
    usual, lines = slope1 / count + _FLOOR, (crack + ridge) / count + _FLOOR
    features[0] = np.log(usual)
    features[1] = 3 * np.log((np.sqrt(slope2 / count) + _FLOOR) / usual)
    features[2] = 2 * np.log(((slope4 / count) ** 0.25 + _FLOOR) / usual)
    features[3] = np.arctanh(0.995 * np.hypot(cosine, sine) / (slope2 + 1))
    features[4] = 2 * np.hypot(unit_cosine, unit_sine) / count
    features[5] = np.arctanh(0.995 * np.hypot(bend_cos, bend_sin) / (bend + 1))
    features[6] = 3 * np.log(lines / usual)
    features[7] = 20 * (pit + peak) / count / lines
    features[8] = 40 * (pit - peak) / count / lines
    for k, fourth_powers in enumerate((crack4, ridge4, pit4, peak4)):
        features[9 + k] = np.log((fourth_powers / count) ** 0.25 + _FLOOR)


@compiled
def _positive(value: float) -> float:
    return f32(0.5) * (value + abs(value))


@compiled
def _patterns(surfaces: Batch, margin: int, reach: int, step_levels: float) -> Array:
    features = np.empty((len(surfaces.shapes), PATTERN_FEATURES))
    for n in range(len(features)):
        flat, columns = member(surfaces, n).reshape(4, -1), surfaces.shapes[n, 2]
        ring = margin * (columns + 1), reach, reach * columns
        _count_patterns(flat[LIGHTNESS], flat[COVER], ring, f32(step_levels), features[n])
    return features


@compiled
def _count_patterns(
    lightness: Array, cover: Array, ring: Ring, step: float, features: Array
) -> None:
    centre, e, se, s, sw, w, nw, n, ne = _around(lightness, ring)
    covers = _around(cover, ring)
    lighter, darker = np.empty(len(centre), np.uint8), np.empty(len(centre), np.uint8)
    whole = np.empty(len(centre), np.uint8)
    for i in range(len(centre)):
        corners = covers[2][i] * covers[4][i] * covers[6][i] * covers[8][i]
        whole[i] = corners * covers[1][i] * covers[3][i] * covers[5][i] * covers[7][i] > 0
    for i in range(len(centre)):
        above = below = 0
        for neighbour in (e[i], se[i], s[i], sw[i], w[i], nw[i], n[i], ne[i]):
            rise = neighbour - centre[i]
            above, below = 2 * above + (rise > step), 2 * below + (rise < -step)
        lighter[i], darker[i] = above, below
    _pattern_shares(lighter, whole, features[:_PATTERNS])
    _pattern_shares(darker, whole, features[_PATTERNS:])


@compiled
def _pattern_shares(codes: Array, whole: Array, shares: Array) -> None:
    """The root of each pattern's share. Ten passes in vectors are quicker than one histogram."""
    for i in range(len(codes)):
        code = codes[i]
        changes = _bits(np.uint8(code ^ (code >> 1 | code << 7)))
        kind = _bits(code) if changes <= 2 else np.uint8(_PATTERNS - 1)
        codes[i] = kind if whole[i] else np.uint8(_PATTERNS)
    shares[:] = 0
    for start in range(0, len(codes), _COUNTED_AT_ONCE):
        block = codes[start : start + _COUNTED_AT_ONCE]
        for pattern in range(_PATTERNS):
            count = np.uint16(0)
            for i in range(len(block)):
                count = np.uint16(count + (block[i] == np.uint8(pattern)))
            shares[pattern] += count
    total = max(1.0, shares.sum())
    for pattern in range(_PATTERNS):
        shares[pattern] = np.sqrt(shares[pattern] / total)


@compiled
def _bits(byte: np.uint8) -> np.uint8:
    pairs = np.uint8(byte - (byte >> 1 & 0x55))
    nibbles = np.uint8((pairs & 0x33) + (pairs >> 2 & 0x33))
    return np.uint8(nibbles + (nibbles >> 4) & 15)
