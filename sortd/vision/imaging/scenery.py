"""What a model knows of a view that is more than plain belt: how its background looks."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays, compiled, f32, i32

Span = tuple[float, float, float, float]  # left, top, width and height, as shares of the frame

COLOUR_CELLS = (32, 48, 48)  # of lightness, redness and yellowness
UNDECIDED = 128  # in a palette
_NOISE_LEVEL = 24  # tint is measured against the lightness plus this, so dark colours stay apart
_SMOOTHING = 0.015  # of a piece's diameter
_LONE = 1.5  # the most area of one piece, in squares of the usual diameter
_THINNEST = 0.2  # of a piece's diameter: lamps' reflections and the machine's edges are thinner
# By tint in 512ths. Cells are narrowest at grey.
_TINT_CELLS = np.rint(24 + 8 * np.arcsinh(np.arange(-1024, 1024) / 64)).clip(0, 47).astype(np.int32)


class Backdrop(NamedTuple):
    """A background that stays in place: the least and the most light seen at each spot."""

    darkest: Array  # small pictures of the whole view
    lightest: Array
    belt_colour: Array  # in the border, under the light that they were taken in

    @property
    def is_sound(self) -> bool:
        return all(each.dtype == np.uint8 and each.shape[2:] == (3,) for each in self[:2])

    def nearest_to(self, bgr: Array, span: Span, belt_colour: Array) -> Array:
        """The picture, with each pixel brought within what the bare background may be there."""
        gains = np.diag((belt_colour + 1) / (self.belt_colour + 1))
        darkest, lightest = (
            _part_of(cv2.transform(each, gains), span, bgr.shape) for each in self[:2]
        )
        return cv2.min(cv2.max(bgr, darkest), lightest)


class Palette(NamedTuple):
    """A background that moves, such as a pocket, and is known by its colours."""

    odds: Array  # by `colour_cells`: over `UNDECIDED` for a piece's colours, and for any never seen
    diameter: Array  # of a usual piece, as a share of the frame's width
    belt_colour: Array

    @property
    def is_sound(self) -> bool:
        is_table = self.odds.dtype == np.uint8 and self.odds.size == np.prod(COLOUR_CELLS)
        return bool(is_table and self.diameter > 0)

    def pieces_in(self, bgr: Array, span: Span, belt_colour: Array) -> Array:
        """A mask."""
        gains = np.diag((self.belt_colour + 1) / (belt_colour + 1))
        odds = self.odds.take(colour_cells(cv2.transform(bgr, gains)))
        return tidied(odds, float(self.diameter) * bgr.shape[1] / span[2])


Scenery = Backdrop | Palette
_KINDS: dict[str, type[Scenery]] = {"backdrop/": Backdrop, "palette/": Palette}


@compiled
def colour_cells(bgr: Array) -> Array:
    """Each pixel's place in a flattened table of `COLOUR_CELLS`."""
    levels, cells = bgr.ravel(), np.empty(bgr.size // 3, np.int32)
    for i in range(len(cells)):
        blue, green, red = f32(levels[3 * i]), f32(levels[3 * i + 1]), f32(levels[3 * i + 2])
        light = (blue + green + red) * f32(1 / 3)
        per_level = f32(512) / (light + f32(_NOISE_LEVEL))
        cell = i32(f32(2) * np.sqrt(light))
        for tint in (red - green, f32(0.5) * (red + green) - blue):
            place = min(max(tint * per_level + f32(1024), f32(0)), f32(2047))
            cell = cell * COLOUR_CELLS[1] + _TINT_CELLS[i32(place)]
        cells[i] = cell
    return cells.reshape(bgr.shape[:2])


def tidied(odds: Array, diameter_px: float) -> Array:
    """The mask of what is likelier piece than not, with its holes filled and nothing thin."""
    diameter_px = min(diameter_px, 4.0 * max(odds.shape))
    smooth = cv2.GaussianBlur(odds, (0, 0), max(0.5, _SMOOTHING * diameter_px))
    mask = cv2.threshold(smooth, UNDECIDED, 255, cv2.THRESH_BINARY)[1]
    radius_px = _THINNEST * diameter_px / 2
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    lone = [each for each in outlines if cv2.contourArea(each) < _LONE * diameter_px**2]
    cv2.fillPoly(mask, lone, (255,))  # a clump's holes are gaps between its pieces
    core = cv2.distanceTransform(mask, cv2.DIST_L2, 5) > radius_px
    reach = cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 5)
    return mask * (reach <= radius_px + 0.5)


def scenery_arrays(scenery: Scenery | None) -> Arrays:
    """For a model file."""
    return {
        prefix + name: array
        for prefix, kind in _KINDS.items()
        if isinstance(scenery, kind)
        for name, array in scenery._asdict().items()
    }


def stored_scenery(arrays: Arrays) -> Scenery | None:
    """Raises ValueError or KeyError if the arrays are damaged."""
    for prefix, kind in _KINDS.items():
        if prefix + "belt_colour" in arrays:
            scenery = kind(*(arrays[prefix + name] for name in kind._fields))
            if not scenery.is_sound or scenery.belt_colour.shape != (3,):
                raise ValueError("the scenery is damaged")
            return scenery
    return None


def _part_of(view: Array, span: Span, shape: tuple[int, ...]) -> Array:
    left, top, width, height = np.multiply(span, view.shape[1::-1] * 2)
    step_x, step_y = width / shape[1], height / shape[0]
    to_view = np.array([[step_x, 0, left + (step_x - 1) / 2], [0, step_y, top + (step_y - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(view, to_view, shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
