"""The belt as the picture's border shows it, and how far each pixel stands out from it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sortd.vision.imaging.compiled import Array, Colour, compiled, f32, i32, inlined
from sortd.vision.imaging.scenery import Palette, Scenery, Span

# A shadow changes lightness and little else, so lightness counts for less than colour.
_LIGHTNESS_WEIGHT = 0.3
CONTRAST_PER_LEVEL = 2.0  # contrast is kept in bytes, at half a level each
_NOT_BELT = round(12 * CONTRAST_PER_LEVEL)
_OTHER_VIEW = 0.5  # of the border
_FITTING_REACHES = (24, 16)  # in levels, for each round of a fit
_Shading = tuple[Colour, Colour, Colour]


class Background(NamedTuple):
    shading: Array  # 3×3: the colour at the centre, and its change over the width and the height
    noise: float  # the usual contrast of bare belt
    covered: float = 0.0  # the share of the border that is plainly something else
    scenery: Scenery | None = None

    @property
    def colour(self) -> Colour:
        shading = self.shading
        return shading.item(0), shading.item(1), shading.item(2)

    def contrast(self, bgr: Array, span: Span = (0.0, 0.0, 1.0, 1.0)) -> tuple[Array, Array]:
        """Each pixel's contrast with the belt: in all, and in colour alone."""
        planes = np.empty((2, *bgr.shape[:2]), np.uint8)
        if self.scenery is None:
            _contrast(bgr.ravel(), self.shading, span, planes)
        elif isinstance(self.scenery, Palette):
            planes[:] = self.scenery.pieces_in(bgr, span, self.shading[0])
        else:
            bare = self.scenery.nearest_to(bgr, span, self.shading[0])
            _contrast_between(bgr.ravel(), bare.ravel(), planes.reshape(2, -1))
        return planes[0], planes[1]


def belt_around(bgr: Array) -> Background:
    """Fits evenly sloping light to the border, ignoring whatever lies across part of it."""
    shading = np.zeros((3, 3), np.float32)
    return Background(shading, *_fit_border(bgr, border_of(*bgr.shape[:2]), shading))


def belt_in_scenery(bgr: Array, border: Background, scenery: Scenery) -> Background | None:
    """None if the picture is of some other view, which would be all piece."""
    belt = Background(border.shading, 0.0, scenery=scenery)
    contrast = belt.contrast(bgr)[0][tuple(border_of(*bgr.shape[:2]))]
    covered = np.count_nonzero(contrast >= _NOT_BELT) / len(contrast)
    if covered > max(_OTHER_VIEW, border.covered):
        return None
    return belt._replace(noise=float(np.median(contrast)), covered=covered)


def belt_like(bgr: Array, colour: Array) -> Background:
    """Fits evenly sloping light to the pixels that are near a colour, wherever they lie."""
    rows, columns = bgr.shape[:2]
    y, x = np.mgrid[:rows, :columns].reshape(2, -1)
    terms = np.column_stack([np.ones(len(x)), (x + 0.5) / columns - 0.5, (y + 0.5) / rows - 0.5])
    pixels, shading = bgr.reshape(-1, 3), plain_belt(colour).shading
    for reach in _FITTING_REACHES:
        off = np.abs(pixels - terms @ shading).max(axis=1)
        near = off <= max(reach, off.min())
        shading = np.linalg.lstsq(terms[near], pixels[near])[0].astype(np.float32, order="C")
    contrast = Background(shading, 0.0).contrast(bgr)[0].ravel()
    return Background(shading, float(np.median(contrast[near])))


def plain_belt(colour: Array) -> Background:
    shading = np.zeros((3, 3), np.float32)
    shading[0] = colour
    return Background(shading, 0.0)


@lru_cache(maxsize=16)
def border_of(rows: int, columns: int) -> Array:
    """The rows and the columns of a picture's outermost pixels."""
    border = np.ones((rows, columns), np.bool_)
    border[1:-1, 1:-1] = False
    return np.ascontiguousarray(np.argwhere(border).T)


@compiled
def _median(counts: Array) -> int:
    """Of a histogram."""
    below, level = counts.sum() / 2, 0
    while below > counts[level]:
        below -= counts[level]
        level += 1
    return level


@compiled
def _fit_border(bgr: Array, border: Array, shading: Array) -> tuple[int, float]:
    """Fills in `shading`, and gives the rest of a `Background`."""
    rows, columns = bgr.shape[:2]
    ys, xs = border[0], border[1]
    counts = np.zeros((5, 256), np.int64)
    for i in range(len(ys)):
        for c in range(3):
            counts[c, bgr[ys[i], xs[i], c]] += 1
    usual = (_median(counts[0]), _median(counts[1]), _median(counts[2]))
    off = np.zeros(len(ys), np.int64)
    for i in range(len(ys)):
        for c in range(3):
            off[i] = max(off[i], abs(bgr[ys[i], xs[i], c] - usual[c]))
        counts[3, off[i]] += 1
    limit = 3 * _median(counts[3]) + 3

    # Strays count as the usual colour. The border stays symmetric, so each term is fitted alone.
    sums = np.zeros((3, 4))
    for i in range(len(ys)):
        terms = (1.0, (xs[i] + 0.5) / columns - 0.5, (ys[i] + 0.5) / rows - 0.5)
        for t in range(3):
            sums[t, 3] += terms[t] ** 2
            for c in range(3):
                sums[t, c] += terms[t] * (bgr[ys[i], xs[i], c] if off[i] <= limit else usual[c])
    for k in range(9):
        shading[k // 3, k % 3] = sums[k // 3, k % 3] / sums[k // 3, 3]

    fitted = _held(shading)
    for i in range(len(ys)):
        x, y = (xs[i] + 0.5) / columns - 0.5, (ys[i] + 0.5) / rows - 0.5
        b, g, r = bgr[ys[i], xs[i], 0], bgr[ys[i], xs[i], 1], bgr[ys[i], xs[i], 2]
        counts[4, _stand_out(b, g, r, fitted, f32(x), f32(y))[0]] += 1
    return _median(counts[4]), counts[4, _NOT_BELT:].sum() / len(ys)


@inlined
def _stand_out(b: int, g: int, r: int, shading: _Shading, x: float, y: float) -> tuple[int, int]:
    belt_b = shading[0][0] + shading[1][0] * x + shading[2][0] * y
    belt_g = shading[0][1] + shading[1][1] * x + shading[2][1] * y
    belt_r = shading[0][2] + shading[1][2] * x + shading[2][2] * y
    return stand_out(b, g, r, belt_b, belt_g, belt_r)


@inlined
def _held(shading: Array) -> _Shading:
    """As plain numbers, which a loop need not read again after each byte that it writes."""
    middle, across, down = shading[0], shading[1], shading[2]
    return (
        (middle[0], middle[1], middle[2]),
        (across[0], across[1], across[2]),
        (down[0], down[1], down[2]),
    )


@inlined
def stand_out(
    b: float, g: float, r: float, belt_b: float, belt_g: float, belt_r: float
) -> tuple[int, int]:
    """A pixel's contrast with the belt: in all, and in colour alone."""
    light, belt_light = f32(b) + f32(g) + f32(r), belt_b + belt_g + belt_r
    # Colour is measured against the belt as it would look in a shadow this deep.
    shade = min(f32(1), (light + f32(1)) / (abs(belt_light) + f32(1)))
    blue, green, red = f32(b) - shade * belt_b, f32(g) - shade * belt_g, f32(r) - shade * belt_r
    colour = f32(0.5) * (red - green) ** 2 + f32(2 / 3) * (f32(0.5) * (red + green) - blue) ** 2
    lightness = (f32(_LIGHTNESS_WEIGHT / 3) * (light - belt_light)) ** 2
    return (
        i32(min(f32(255), f32(CONTRAST_PER_LEVEL) * np.sqrt(colour + lightness))),
        i32(min(f32(255), f32(CONTRAST_PER_LEVEL) * np.sqrt(colour))),
    )


@compiled
def _contrast(bgr: Array, shading: Array, span: tuple[float, ...], planes: Array) -> None:
    rows, columns = planes.shape[1:]
    left, top, width, height = span
    step_x, step_y = f32(width / columns), f32(height / rows)
    first_x, first_y = f32(left - 0.5 + step_x / 2), f32(top - 0.5 + step_y / 2)
    overall, colour = planes[0].reshape(-1), planes[1].reshape(-1)
    held = _held(shading)
    # One long loop: row by row, the ends that fill no vector would take as long as the rest.
    for i in range(len(overall)):
        place = f32(np.int32(i))
        row = np.floor((place + f32(0.5)) * f32(1 / columns))
        x, y = first_x + (place - row * f32(columns)) * step_x, first_y + row * step_y
        overall[i], colour[i] = _stand_out(bgr[3 * i], bgr[3 * i + 1], bgr[3 * i + 2], held, x, y)


@compiled
def _contrast_between(bgr: Array, bare: Array, planes: Array) -> None:
    overall, colour = planes[0], planes[1]
    for i in range(len(overall)):
        b, g, r = f32(bare[3 * i]), f32(bare[3 * i + 1]), f32(bare[3 * i + 2])
        overall[i], colour[i] = stand_out(bgr[3 * i], bgr[3 * i + 1], bgr[3 * i + 2], b, g, r)
