"""What `auto` measures of a nugget: colour, texture and shape, with the light divided out."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.imaging.optics import WORKING_AREA_PX
from sortd.vision.methods.auto import colouring, shape
from sortd.vision.methods.auto.surface import Surface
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


class PreparedNugget(NamedTuple):
    cutout: CutOut
    lightness: float  # against the belt, as a logarithm
    fine: Surface
    coarse: Surface
    colours: Array  # see `colouring.gather`
    percentiles: Array
    zone_colours: Array
    zone_spreads: Array


def prepare(cutout: CutOut) -> PreparedNugget:
    """The belt serves only as a measure of the light."""
    # The outermost pixels are part belt.
    mask = cv2.erode(cutout.mask, np.ones((3, 3), np.uint8), borderValue=(0,))
    level = max(1.0, _mean_level(cutout.pixels.ravel(), mask.ravel()))
    belt_colour = _lit_belt(cutout)
    belt = sum(belt_colour) / 3
    # On a dark belt the piece is its own reference. Either way exposure cancels.
    white = max(belt, level)
    casts = (min(max((colour - belt) / white, -_MOST_CAST), _MOST_CAST) for colour in belt_colour)
    gains = np.array([_WHITE / white / (1 + cast) for cast in casts])
    if cutout.optics.working_area_px < WORKING_AREA_PX:  # no finer detail was in the picture
        fine = coarse = Surface.of(cutout.pixels, mask, gains, margin=4)
        colours = colouring.gather(coarse, every=_SMALL_COLOUR_STEP)
    else:
        fine = Surface.of(cutout.pixels, mask, gains)
        coarse = fine.halved(margin=4)
        colours = colouring.gather(coarse)
    percentiles = colouring.percentiles(colours[: colouring.DEPTH])
    lightness = math.log(level / max(belt, _BLACK_BELT))
    zones = colouring.by_zone(colours)
    return PreparedNugget(cutout, lightness, fine, coarse, colours, percentiles, *zones)


def _shape(nugget: PreparedNugget) -> Array:
    thickness = 2 * float(nugget.colours[colouring.DEPTH].max())
    return np.concatenate(shape.size_and_form(nugget.cutout.mask, nugget.cutout.scale, thickness))


BLOCKS: tuple[FeatureBlock[PreparedNugget], ...] = (
    FeatureBlock("lightness", lambda nugget: np.array([nugget.lightness]), (0.05,)),
    FeatureBlock(
        "percentiles",
        lambda nugget: nugget.percentiles.ravel(),
        (6.0,) * 5 * len(colouring.PERCENTILES),
    ),
    FeatureBlock(
        "palette",
        lambda nugget: colouring.palette(nugget.colours),
        (0.08,) * colouring.PALETTE_COLOURS,
    ),
    FeatureBlock("colour-by-zone", lambda nugget: nugget.zone_colours.ravel(), (3.0,) * 12),
    FeatureBlock(
        "colour-by-lightness",
        lambda nugget: colouring.by_lightness(nugget.colours, nugget.percentiles[0]).ravel(),
        (3.0,) * 10,
    ),
    FeatureBlock(
        "colour-by-place", lambda nugget: colouring.layout(nugget.colours).ravel(), (3.0,) * 15
    ),
    FeatureBlock(
        "spread-by-zone", lambda nugget: np.log(nugget.zone_spreads + 0.3).ravel(), (0.4,) * 12
    ),
    FeatureBlock(
        "fine-texture",
        lambda nugget: lightness_texture(nugget.fine, (1,)).ravel(),
        (0.35,) * LIGHTNESS_FEATURES,
    ),
    FeatureBlock(
        "coarse-texture",
        lambda nugget: texture(nugget.coarse, (1, 2, 4)).ravel(),
        (0.35,) * 3 * SCALE_FEATURES,
    ),
    FeatureBlock(
        "fine-patterns", lambda nugget: patterns(nugget.fine, 1, 1.0), (0.05,) * PATTERN_FEATURES
    ),
    FeatureBlock(
        "patterns", lambda nugget: patterns(nugget.coarse, 1, 4.0), (0.05,) * PATTERN_FEATURES
    ),
    FeatureBlock(
        "broad-patterns", lambda nugget: patterns(nugget.coarse, 2, 2.0), (0.05,) * PATTERN_FEATURES
    ),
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


def _lit_belt(cutout: CutOut) -> list[float]:
    pairs = zip(cutout.belt_colour or (0, 0, 0), cutout.optics.gains or (1, 1, 1), strict=True)
    return [float(level * gain) for level, gain in pairs]


@compiled
def _mean_level(bgr: Array, mask: Array) -> float:
    total = count = 0
    for i in range(len(mask)):
        total += (bgr[3 * i] + bgr[3 * i + 1] + bgr[3 * i + 2]) * (mask[i] > 0)
        count += mask[i] > 0
    return total / (3 * max(1, count))
