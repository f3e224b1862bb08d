"""Where each row of a strip has slab, and where belt."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, Colour, compiled, f32

OPENING_MM = 24.0  # the first rows of a strip, from which the belt's colour is learned
_RIM_SHARE = 0.012  # of the width, at each side
_WOOD_WARMTH = 0.06  # bare wood has at least this much more red than blue
_GRAIN_LEVELS = 2.5
_PROBE_PITCH_MM = 3.0
_NARROWEST_SLAB_MM = 12.0
# In levels. A shadow darkens the belt and hardly tints it, so a tint counts for more.
_LEAST_TINT = 13
_LEAST_SHADE = 30
_DEEPEST_SHADOW = 0.25
_TOO_DARK_FOR_TINT = 42


class EdgeFinder:
    def __init__(
        self, opening: Array, pitch_mm: float, taught_belt: Colour | None, blind: slice
    ) -> None:
        """A picture's sides show belt, or rails, unless they look like wood."""
        self._pitch_mm = pitch_mm
        self._watched = np.ones(opening.shape[1], bool)
        self._watched[blind] = False
        rim = max(1, round(_RIM_SHARE * opening.shape[1]))
        sides = [_usual(opening[:, :rim]), _usual(opening[:, -rim:])]
        middle = opening[:, opening.shape[1] // 4 : -(opening.shape[1] // 4) or None]
        face = _usual(middle)
        belts = [side for side in sides if not _is_woody(side) or side.sum() < face.sum() / 3]
        alike = all(abs(side - face).max() < _LEAST_SHADE for side in sides)
        if taught_belt is None and alike and _has_grain(middle):
            belts = []  # a grey slab that fills the view
        self.belt_colour: Colour | None = None
        if belts:
            blue, green, red = np.mean(belts, axis=0).tolist()
            self.belt_colour = blue, green, red
        if taught_belt is not None:
            belts.append(np.array(taught_belt))
        self._belts = np.array([_measures(belt) for belt in belts], np.float32).reshape(-1, 4)
        self._only_wood = not belts and _is_woody(face)

    def spans(self, bgr: Array) -> Array:
        """For each row: the slab's first column, the one after its last, and how many are slab."""
        spans = np.zeros((len(bgr), 3), np.int32)
        stride = max(2, round(_PROBE_PITCH_MM / self._pitch_mm))
        bgr = np.ascontiguousarray(bgr)
        _find_spans(bgr, self._watched, self._belts, self._only_wood, stride, spans)
        spans[spans[:, 2] < min(_NARROWEST_SLAB_MM / self._pitch_mm, bgr.shape[1] / 4)] = 0
        return spans


def _usual(bgr: Array) -> Array:
    return np.asarray(np.median(bgr[::2].reshape(-1, 3), axis=0))


def _measures(belt: Array) -> tuple[float, float, float, float]:
    """Its total of levels, how far shade may change that, and its two tints as shares of it."""
    blue, green, red = belt.tolist()
    total = blue + green + red + 1
    shade = max(3 * _LEAST_SHADE, _DEEPEST_SHADOW * total)
    return total, shade, (red - blue) / total, (green - (blue + red) / 2) / total


def _is_woody(colour: Array) -> bool:
    blue, _, red = colour.tolist()
    return bool(red - blue > _WOOD_WARMTH * (red + blue + 20) and red > _TOO_DARK_FOR_TINT)


def _has_grain(bgr: Array) -> bool:
    grey = cv2.blur(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.float32), (3, 9))
    return bool(np.median(abs(grey - cv2.blur(grey, (31, 9)))) > _GRAIN_LEVELS)


@compiled
def _find_spans(
    bgr: Array, watched: Array, belts: Array, only_wood: bool, stride: int, spans: Array
) -> None:
    """Two probes side by side must be on slab. Its edge is traced outwards from the inner one."""
    columns = bgr.shape[1]
    for y in range(len(bgr)):
        line = bgr[y]
        first = last = count = 0
        was_slab = False
        for x in range(stride // 2, columns, stride):
            is_slab = watched[x] and _is_slab(line[x, 0], line[x, 1], line[x, 2], belts, only_wood)
            count += is_slab
            if is_slab and was_slab:
                first, last = first if last else x, x - stride + 1
            was_slab = is_slab
        if not last:
            continue
        first, last = min(first, last - 1), max(first + 1, last)
        for step in (-1, 1):
            x = last if step > 0 else first - 1
            while 0 <= x < columns and watched[x]:
                if not _is_slab(line[x, 0], line[x, 1], line[x, 2], belts, only_wood):
                    break
                first, last, x = min(first, x), max(last, x + 1), x + step
        spans[y, 0], spans[y, 1], spans[y, 2] = first, last, min(count * stride, last - first)


@compiled
def _is_slab(blue: float, green: float, red: float, belts: Array, only_wood: bool) -> bool:
    blue, green, red = f32(blue), f32(green), f32(red)
    total, warmth, greenness = blue + green + red, red - blue, green - f32(0.5) * (blue + red)
    shows_tint = max(blue, green, red) > _TOO_DARK_FOR_TINT
    is_slab = not only_wood or warmth > _WOOD_WARMTH / 2 * (red + blue + 20)
    for belt in range(len(belts)):
        its_total, its_shade = belts[belt, 0], belts[belt, 1]
        light = min(total, f32(1.3) * its_total)
        tint = abs(warmth - light * belts[belt, 2]) + abs(greenness - light * belts[belt, 3])
        is_slab &= (shows_tint & (tint > _LEAST_TINT)) | (abs(total - its_total) > its_shade)
    return is_slab
