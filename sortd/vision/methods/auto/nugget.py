"""What `auto` measures of a nugget: colour, texture and shape, with the light divided out."""

from dataclasses import replace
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


class PreparedNuggets(NamedTuple):
    masks: Batch
    scales: Array
    lightness: Array  # against the belt, as a logarithm
    fine: Surfaces
    coarse: Surfaces
    colours: Batch  # see `colouring.gather`
    depths: Array
    percentiles: Array
    zone_colours: Array
    zone_spreads: Array


def prepare(cutouts: list[CutOut]) -> PreparedNuggets:
    pixels, masks = batch_of([c.pixels for c in cutouts]), batch_of([c.mask for c in cutouts])
    sheet = sheet_of(masks)
    # The outermost pixels are part belt.
    inner = Sheet(cv2.erode(sheet.pixels, _SQUARE, borderValue=(0,)), sheet.lefts)
    lightness, gains = _light(pixels, inner, np.array([_lit_belt(each) for each in cutouts]))
    if cutouts[0].optics.working_area_px < WORKING_AREA_PX:  # no finer detail was in the picture
        fine = coarse = Surfaces.of(pixels, inner, gains, margin=4)
        colours = colouring.gather(coarse, every=_SMALL_COLOUR_STEP)
    else:
        fine = Surfaces.of(pixels, inner, gains)
        coarse = fine.halved(margin=4)
        colours = colouring.gather(coarse)
    scales, depths = np.array([each.scale for each in cutouts]), colouring.deepest(colours)
    by_colour = colouring.percentiles(colours), *colouring.by_zone(colours, depths)
    return PreparedNuggets(masks, scales, lightness, fine, coarse, colours, depths, *by_colour)


BLOCKS: tuple[FeatureBlock[PreparedNuggets], ...] = (
    FeatureBlock("lightness", lambda it: it.lightness, (0.05,)),
    FeatureBlock("percentiles", lambda it: it.percentiles, (6.0,) * 5 * len(colouring.PERCENTILES)),
    FeatureBlock(
        "palette", lambda it: colouring.palette(it.colours), (0.08,) * colouring.PALETTE_COLOURS
    ),
    FeatureBlock("colour-by-zone", lambda it: it.zone_colours, (3.0,) * 12),
    FeatureBlock(
        "colour-by-lightness",
        lambda it: colouring.by_lightness(it.colours, it.percentiles[:, LIGHTNESS]),
        (3.0,) * 10,
    ),
    FeatureBlock("colour-by-place", lambda it: colouring.layout(it.colours), (3.0,) * 15),
    FeatureBlock("spread-by-zone", lambda it: np.log(it.zone_spreads + 0.3), (0.4,) * 12),
    FeatureBlock(
        "fine-texture", lambda it: lightness_texture(it.fine, (1,)), (0.35,) * LIGHTNESS_FEATURES
    ),
    FeatureBlock(
        "coarse-texture", lambda it: texture(it.coarse, (1, 2, 4)), (0.35,) * 3 * SCALE_FEATURES
    ),
    FeatureBlock("fine-patterns", lambda it: patterns(it.fine, 1, 1.0), (0.05,) * PATTERN_FEATURES),
    FeatureBlock("patterns", lambda it: patterns(it.coarse, 1, 4.0), (0.05,) * PATTERN_FEATURES),
    FeatureBlock(
        "broad-patterns", lambda it: patterns(it.coarse, 2, 2.0), (0.05,) * PATTERN_FEATURES
    ),
    FeatureBlock(
        "shape",
        lambda it: shape.size_and_form(it.masks, it.scales, 2 * it.depths),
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
