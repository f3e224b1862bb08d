"""Knots and holes: spots that are darker than the wood on every side of them."""

import math

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, f32
from sortd.vision.slabs.face import LOG_LEVELS, Candidates, Face

_OCTAVES = 4
_BLURS = (1.0, 1.6)  # in each octave's own samples
_FAINTEST_BOWL = 0.026
_MOST_SPOTS = 400  # at one scale
_RAYS = 16
_STEPS = 14  # along a ray
_REACH = 3.9  # of a ray, in blurs
_CORE, _SURROUND = 3, 9  # the steps at which the core ends and the surround starts
_EDGE_SHARE = 0.38  # of a spot's depth
# A spot with this bowl and this drop has a strength of 1, unless the wood around is rough.
_KNOT_BOWL, _KNOT_DROP = 0.055, 0.17
_SMOOTH_WOOD = 0.02
_WEAKEST = 0.6
_SWIRL_MM, _STRONGEST_SWIRL = 7.0, 1.5  # grain bunches into faint spots this near to a knot
_WEAKEST_RIM, _RIM_SHARE = 0.7, 0.45  # a knot's body is fainter than its pith, but not by more

(
    SCALE, BOWL, TROUGH, NOISE, CORE, LEAST_DROP, LOW_DROP, USUAL_DROP, MOST_DROP, DROP_ALONG,
    DROP_ACROSS, WIDTH, LENGTH, RAGGED, SHARPNESS, ON_SLAB, DARKEST, REDDER, YELLOWER, ROUGH_CORE,
    SWIRL_CORE, SWIRL_AROUND, BRIGHTEST_AROUND, PROFILE,
) = range(24)  # fmt: skip
_MEASURES = PROFILE + _STEPS // 2
FEATURES = 2 * (_MEASURES + 1)  # of a knot's strongest spot, and of its widest


def find_knots(face: Face) -> Candidates:
    pitch_mm = 2 * face.pitch_mm
    found = [np.empty((0, 4 + _MEASURES), np.float32)]
    octaves = [face.darkness]
    for level in range(_OCTAVES):
        octave, sharper = octaves[level], octaves[max(0, level - 2)]
        if min(octave.shape) < 3:
            break
        for blur in _BLURS:
            smooth = cv2.GaussianBlur(octave, (0, 0), blur, borderType=cv2.BORDER_CONSTANT)
            spots = np.zeros((_MOST_SPOTS, 4 + _MEASURES), np.float32)
            spots = spots[: _find_bowls(smooth, blur, 2**level, spots)]
            _look_closely(spots, face.darkness, face.bgr, face.inside, LOG_LEVELS)
            _measure(spots, octave, 2**level, sharper, 2 ** max(0, level - 2), face.inside)
            found.append(spots)
        octaves.append(cv2.pyrDown(octave))
    spots = np.concatenate(found)
    boxes_mm, features = spots[:, :4] * pitch_mm, spots[:, 4:]
    features[:, [SCALE, WIDTH, LENGTH]] *= pitch_mm
    strength = np.sqrt(features[:, BOWL] * features[:, LOW_DROP].clip(0) / _KNOT_BOWL / _KNOT_DROP)
    strength /= np.maximum(1, features[:, NOISE] / _SMOOTH_WOOD)
    features = np.column_stack([features, strength])
    strongest, widest = _gather(boxes_mm, strength, np.argsort(-strength, kind="stable"))
    both = np.hstack([features[strongest], features[widest]])
    return Candidates(boxes_mm[widest], strength[strongest], both)


@compiled
def _gather(boxes: Array, strength: Array, order: Array) -> tuple[Array, Array]:
    """A knot shows at several scales. For each, its strongest spot and the widest around that."""
    free = strength > _WEAKEST
    pairs, count = np.empty((2, len(order)), np.intp), 0
    for seed in order:
        if not free[seed]:
            continue
        widest, least = seed, max(_WEAKEST_RIM, _RIM_SHARE * strength[seed])
        for other in range(len(boxes)):
            wider = max(boxes[other, 2], boxes[other, 3]) > max(boxes[widest, 2], boxes[widest, 3])
            if wider and strength[other] >= least and _holds(boxes[other], boxes[seed], 0.3, 0.0):
                widest = other
        for other in range(len(boxes)):
            is_faint = strength[other] < min(_RIM_SHARE * strength[seed], _STRONGEST_SWIRL)
            spare_mm = _SWIRL_MM if is_faint else 1.0
            free[other] &= not _holds(boxes[widest], boxes[other], 0.5, spare_mm)
        pairs[0, count], pairs[1, count] = seed, widest
        count += 1
    return pairs[0, :count], pairs[1, :count]


@compiled
def _holds(box: Array, other: Array, share: float, spare_mm: float) -> bool:
    across, along = abs(box[0] - other[0]), abs(box[1] - other[1])
    return bool(across <= share * box[2] + spare_mm and along <= share * box[3] + spare_mm)


@compiled
def _find_bowls(smooth: Array, blur: float, zoom: int, spots: Array) -> int:
    """The peaks of the lesser curvature. Grain is curved one way only, and a spot both ways."""
    rows, columns = smooth.shape
    bowls = np.zeros((rows, columns), np.float32)
    gain, energy = f32(blur * blur), f32(0)
    for y in range(1, rows - 1):
        above, line, below, bowl = smooth[y - 1], smooth[y], smooth[y + 1], bowls[y, 1:]
        for x in range(columns - 2):
            across = f32(2) * line[x + 1] - line[x] - line[x + 2]
            along = f32(2) * line[x + 1] - above[x + 1] - below[x + 1]
            twist = f32(0.5) * (above[x] + below[x + 2] - above[x + 2] - below[x])
            fold = np.sqrt((across - along) ** 2 + twist**2)
            bowl[x] = gain * f32(0.5) * (across + along - fold)
            energy += np.sqrt(abs(along))
    noise = gain * (energy / (rows * columns)) ** 2
    least = _FAINTEST_BOWL
    while True:
        count = _list_peaks(bowls, least, spots)
        if count < len(spots):
            break
        least *= 1.5  # a rough face has more than there is room for, and its deepest matter
    for spot in spots[:count]:
        x, y = int(spot[0]), int(spot[1])
        around = smooth[y, x - 1] + smooth[y, x + 1] + smooth[y - 1, x] + smooth[y + 1, x]
        features = spot[4:]
        features[SCALE], features[BOWL], features[NOISE] = blur * zoom, bowls[y, x], noise
        features[TROUGH] = gain * (4 * smooth[y, x] - around) / bowls[y, x] - 1
        spot[0] = zoom * (x + _summit(bowls[y, x - 1], bowls[y, x], bowls[y, x + 1]))
        spot[1] = zoom * (y + _summit(bowls[y - 1, x], bowls[y, x], bowls[y + 1, x]))
    return count


@compiled
def _list_peaks(bowls: Array, least: float, spots: Array) -> int:
    count = 0
    for y in range(1, len(bowls) - 1):
        for x in range(1, bowls.shape[1] - 1):
            if bowls[y, x] > least and bowls[y, x] >= bowls[y - 1 : y + 2, x - 1 : x + 2].max():
                spots[count, 0], spots[count, 1] = x, y
                count += 1
                if count == len(spots):
                    return count
    return count


@compiled
def _summit(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / (2 * peak - before - after + 1e-9)


@compiled
def _measure(
    spots: Array, octave: Array, zoom: int, sharper: Array, sharper_zoom: int, inside: Array
) -> None:
    """Darkness is read from the spot's own octave, and edges from one that has not blurred them."""
    rays, on_slab = np.empty((2, _RAYS, _STEPS), np.float32), np.empty(_RAYS, np.bool_)
    angles = np.arange(_RAYS) * (2 * math.pi / _RAYS)
    cosines, sines = np.cos(angles), np.sin(angles)
    for spot in spots:
        features = spot[4:]
        stride = _REACH * features[SCALE] / (_STEPS - 1)
        for ray in range(_RAYS):
            across, along = stride * cosines[ray], stride * sines[ray]
            for step in range(_STEPS):
                x, y = spot[0] + step * across, spot[1] + step * along
                rays[0, ray, step] = rays[1, ray, step] = _between(octave, x / zoom, y / zoom)
                if sharper_zoom < zoom:
                    rays[1, ray, step] = _between(sharper, x / sharper_zoom, y / sharper_zoom)
            x, y = spot[0] + _SURROUND * across, spot[1] + _SURROUND * along
            on_slab[ray] = _is_on(inside, int(x + 0.5), int(y + 0.5))
        _outline(spot, rays, on_slab, stride, cosines, sines)


@compiled
def _outline(
    spot: Array, rays: Array, on_slab: Array, stride: float, cosines: Array, sines: Array
) -> None:
    """How far the darkness drops along each ray, and where. It moves the box to fit."""
    features = spot[4:]
    core = rays[0, :, 1 : _CORE + 1].mean()
    sharp_core = rays[1, :, 1 : _CORE + 1].mean()
    drops, radii = np.empty(_RAYS), np.empty(_RAYS)
    sharpness = 0.0
    for ray in range(_RAYS):
        line, sharp = rays[0, ray], rays[1, ray]
        surround = line[_SURROUND:].mean()
        drops[ray] = core - surround
        level = max(surround, 0.0) * (1 - _EDGE_SHARE) + sharp_core * _EDGE_SHARE
        step = _CORE
        while step < _STEPS - 1 and sharp[step] > level:
            step += 1
        fall = sharp[step - 1] - sharp[step]
        radii[ray] = stride * (step - min(1.0, max(0.0, (level - sharp[step]) / max(fall, 1e-6))))
        sharpness += fall / _RAYS
        for step in range(_STEPS // 2 * 2):
            features[PROFILE + step // 2] += line[step] / (2 * _RAYS)
    # Off the slab there is no wood to compare with, so those rays have no say.
    ranked = np.sort(drops[on_slab]) if on_slab.sum() >= 4 else np.zeros(1)
    features[CORE], features[ON_SLAB] = core, on_slab.mean()
    features[LEAST_DROP], features[LOW_DROP] = ranked[0], ranked[len(ranked) // 5]
    features[USUAL_DROP], features[MOST_DROP] = ranked[len(ranked) // 2], ranked[-1]
    features[DROP_ALONG] = min(drops[_RAYS // 4], drops[3 * _RAYS // 4])
    features[DROP_ACROSS] = min(drops[0], drops[_RAYS // 2])
    features[SHARPNESS] = sharpness / max(core, 0.02)
    features[RAGGED] = radii.std() / radii.mean()
    for ray in range(_RAYS):  # one ray that runs off along a grain line must not stretch the box
        before, after = radii[ray - 1], radii[(ray + 1) % _RAYS]
        drops[ray] = min(radii[ray], 1.05 * max(before, after))
    left, right = (drops * cosines).min(), (drops * cosines).max()
    top, bottom = (drops * sines).min(), (drops * sines).max()
    spot[0] += (left + right) / 2 + 0.5
    spot[1] += (top + bottom) / 2 + 0.5
    spot[2] = features[WIDTH] = right - left
    spot[3] = features[LENGTH] = bottom - top


@compiled
def _look_closely(spots: Array, darkness: Array, bgr: Array, inside: Array, logs: Array) -> None:
    for spot in spots:
        _colour_and_grain(spot, darkness, bgr, inside, logs)


@compiled
def _colour_and_grain(spot: Array, darkness: Array, bgr: Array, inside: Array, logs: Array) -> None:
    """The core's colour against its surround's, and how the grain is turned aside in both."""
    features = spot[4:]
    sums = np.zeros((2, 5))  # core and surround: count, redness, yellowness, slope along, across
    darkest = brightest = 0.0
    stride = features[SCALE] / 2
    for down in range(-6, 7):
        for across in range(-6, 7):
            x, y = int(spot[0] + across * stride + 0.5), int(spot[1] + down * stride + 0.5)
            if not (_is_on(inside, x, y) and _is_on(inside, x + 1, y + 1)):
                continue
            part = int(down * down + across * across > 6)
            blue, green, red = logs[bgr[y, x, 0]], logs[bgr[y, x, 1]], logs[bgr[y, x, 2]]
            sums[part, 0] += 1
            sums[part, 1] += red - green
            sums[part, 2] += green - blue
            sums[part, 3] += abs(darkness[y + 1, x] - darkness[y, x])
            sums[part, 4] += abs(darkness[y, x + 1] - darkness[y, x])
            darkest = darkest if part else max(darkest, darkness[y, x])
            brightest = max(brightest, -darkness[y, x])
    core, surround = sums[0] / max(1.0, sums[0, 0]), sums[1] / max(1.0, sums[1, 0])
    features[DARKEST], features[BRIGHTEST_AROUND] = darkest, brightest
    features[REDDER], features[YELLOWER] = core[1] - surround[1], core[2] - surround[2]
    features[ROUGH_CORE] = core[3]
    features[SWIRL_CORE] = core[3] / (core[3] + core[4] + 1e-3)
    features[SWIRL_AROUND] = surround[3] / (surround[3] + surround[4] + 1e-3)


@compiled
def _is_on(inside: Array, x: int, y: int) -> bool:
    return bool(0 <= y < inside.shape[0] and 0 <= x < inside.shape[1] and inside[y, x] > 0)


@compiled
def _between(plane: Array, x: float, y: float) -> float:
    if not (0 <= x < plane.shape[1] - 1 and 0 <= y < plane.shape[0] - 1):
        return 0.0
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = plane[row, column] * (1 - right) + plane[row, column + 1] * right
    lower = plane[row + 1, column] * (1 - right) + plane[row + 1, column + 1] * right
    return float(upper * (1 - down) + lower * down)
