"""What `auto` measures of a nugget: colour, texture and shape, with the light divided out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.batch import Batch, Sheet, batch_of, copy_box, member, sheet_of
from sortd.vision.imaging.compiled import Array, Colour, compiled, i32
from sortd.vision.imaging.optics import WORKING_AREA_PX
from sortd.vision.methods.auto import colouring, shape
from sortd.vision.methods.auto.surface import LIGHTNESS, Surfaces
from sortd.vision.methods.auto.texture import (
    LIGHTNESS_FEATURES,
    PATTERN_FEATURES,
    SCALE_FEATURES,
    lightness_texture,
    patterns,
    texture,
)
from sortd.vision.methods.registry import FeatureBlock
from sortd.vision.segment.cutout import CutOut

_WHITE = 200.0  # the level that a light belt is brought to
_BLACK_BELT = 24.0  # a belt darker than this says nothing about the light
_MOST_CAST = 0.1  # a belt more coloured than this is dyed, not lit so
_OVEREXPOSURE = 1.2
_SMALL_COLOUR_STEP = 2  # a small piece's pixels share their colour, after demosaicing
_SQUARE = np.ones((3, 3), np.uint8)


class PreparedNuggets:
    """Only what needs a call for each piece is done at once. The rest waits for the blocks.

    They may then run on another thread, and seldom need Python's lock.
    """

    def __init__(self, cutouts: list[CutOut]) -> None:
        self._pixels = batch_of([each.pixels for each in cutouts])
        self._masks = batch_of([each.mask for each in cutouts])
        self._belts = np.array([_lit_belt(each) for each in cutouts])
        self._is_small = cutouts[0].optics.working_area_px < WORKING_AREA_PX
        self.scales = np.array([each.scale for each in cutouts])
        self.outlines = shape.outlines_of(self._masks)

    @cached_property
    def looks(self) -> "_Looks":
        masks = sheet_of(self._masks)
        # The outermost pixels are part belt.
        masks = masks._replace(pixels=cv2.erode(masks.pixels, _SQUARE, borderValue=(0,)))
        lightness, gains = _light(self._pixels, masks, self._belts)
        if self._is_small:  # no finer detail was in the picture
            fine = coarse = Surfaces.of(self._pixels, masks, gains, margin=4)
            colours = colouring.gather(coarse, every=_SMALL_COLOUR_STEP)
        else:
            fine = Surfaces.of(self._pixels, masks, gains)
            coarse = fine.halved(margin=4)
            colours = colouring.gather(coarse)
        depths, percentiles = colouring.deepest(colours), colouring.percentiles(colours)
        zones = colouring.by_zone(colours, depths)
        return _Looks(lightness, fine, coarse, colours, depths, percentiles, *zones)


class _Looks(NamedTuple):
    lightness: Array  # against the belt, as a logarithm
    fine: Surfaces
    coarse: Surfaces
    colours: Batch  # see `colouring.gather`
    depths: Array
    percentiles: Array
    zone_colours: Array
    zone_spreads: Array


def _of_looks(
    name: str, measure: Callable[[_Looks], Array], spread: float, count: int
) -> FeatureBlock[PreparedNuggets]:
    return FeatureBlock(name, lambda nuggets: measure(nuggets.looks), (spread,) * count)


def _shape(nuggets: PreparedNuggets) -> Array:
    return shape.size_and_form(nuggets.outlines, nuggets.scales, 2 * nuggets.looks.depths)


BLOCKS: tuple[FeatureBlock[PreparedNuggets], ...] = (
    _of_looks("lightness", lambda it: it.lightness, 0.05, 1),
    _of_looks("percentiles", lambda it: it.percentiles, 6.0, 5 * len(colouring.PERCENTILES)),
    _of_looks("palette", lambda it: colouring.palette(it.colours), 0.08, colouring.PALETTE_COLOURS),
    _of_looks("colour-by-zone", lambda it: it.zone_colours, 3.0, 12),
    _of_looks(
        "colour-by-lightness",
        lambda it: colouring.by_lightness(it.colours, it.percentiles[:, LIGHTNESS]),
        3.0,
        10,
    ),
    _of_looks("colour-by-place", lambda it: colouring.layout(it.colours), 3.0, 15),
    _of_looks("spread-by-zone", lambda it: np.log(it.zone_spreads + 0.3), 0.4, 12),
    _of_looks(
        "fine-texture", lambda it: lightness_texture(it.fine, (1,)), 0.35, LIGHTNESS_FEATURES
    ),
    _of_looks("coarse-texture", lambda it: texture(it.coarse, (1, 2, 4)), 0.35, 3 * SCALE_FEATURES),
    _of_looks("fine-patterns", lambda it: patterns(it.fine, 1, 1.0), 0.05, PATTERN_FEATURES),
    _of_looks("patterns", lambda it: patterns(it.coarse, 1, 4.0), 0.05, PATTERN_FEATURES),
    _of_looks("broad-patterns", lambda it: patterns(it.coarse, 2, 2.0), 0.05, PATTERN_FEATURES),
    FeatureBlock(
        "shape",
        _shape,
        (0.16,) * shape.SIZE_FEATURES + (0.4,) * shape.FORM_FEATURES + (0.05,) * shape.HARMONICS,
    ),
)


def overexposed(cutout: CutOut) -> CutOut:
    """The same piece in more light. Only what clips is described any differently."""
    blue, green, red = (min(255.0, _OVEREXPOSURE * level) for level in _lit_belt(cutout))
    pixels = cv2.convertScaleAbs(cutout.pixels, alpha=_OVEREXPOSURE)
    optics = replace(cutout.optics, gains=None)
    return replace(cutout, pixels=pixels, belt_colour=(blue, green, red), optics=optics)


def _lit_belt(cutout: CutOut) -> Colour:
    blue, green, red = cutout.belt_colour or (0.0, 0.0, 0.0)
    gains = cutout.optics.gains or (1.0, 1.0, 1.0)
    return blue * gains[0], green * gains[1], red * gains[2]


@compiled
def _light(pixels: Batch, masks: Sheet, belts: Array) -> tuple[Array, Array]:
    """Each piece's lightness, and the gains that undo its light. The belt serves only for this."""
    lightness, gains = np.empty(len(belts)), np.empty_like(belts)
    for n in range(len(belts)):
        level = max(1.0, _mean_level(member(pixels, n), masks.pixels, masks.lefts[n]))
        belt = belts[n].mean()
        # On a dark belt the piece is its own reference. Either way exposure cancels.
        white = max(belt, level)
        for c in range(3):
            cast = min(max((belts[n, c] - belt) / white, -_MOST_CAST), _MOST_CAST)
            gains[n, c] = _WHITE / white / (1 + cast)
        lightness[n] = np.log(level / max(belt, _BLACK_BELT))
    return lightness, gains


@compiled
def _mean_level(pixels: Array, masks: Array, left: int) -> float:
    size = pixels.shape[0], pixels.shape[1]
    mask = np.empty(size, np.uint8)
    copy_box(masks, (0, left), mask, (0, 0), size)
    bgr, inside, total, count = pixels.ravel(), mask.ravel(), i32(0), i32(0)
    for i in range(len(inside)):
        total = i32(total + (bgr[3 * i] + bgr[3 * i + 1] + bgr[3 * i + 2]) * (inside[i] > 0))
        count = i32(count + (inside[i] > 0))
    return total / (3 * max(1, count))
