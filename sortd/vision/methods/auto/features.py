"""`auto`: what is measured of each product, and how much each measure usually varies."""

import math
from dataclasses import replace

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays, compiled
from sortd.vision.methods.auto import colouring, shape
from sortd.vision.methods.auto.kernel import KernelClassifier
from sortd.vision.methods.auto.surface import Surface
from sortd.vision.methods.auto.texture import (
    COLOUR_FEATURES,
    PATTERN_FEATURES,
    SCALE_FEATURES,
    lightness_texture,
    patterns,
    texture,
)
from sortd.vision.segment.cutout import CutOut

_WHITE = 200.0  # the level that a light belt is brought to
_BLACK_BELT = 24.0  # a belt darker than this says nothing about the light
_MOST_CAST = 0.1  # a belt more coloured than this is dyed, not lit so
_OVEREXPOSURE = 1.2
_SLAB_LEVEL = 150.0


def _spreads(*groups: tuple[int, float]) -> Array:
    return np.concatenate([np.full(count, spread) for count, spread in groups])


# How far pieces of one class are taken to differ, until the photos say otherwise.
NUGGET_SPREADS = _spreads(
    (1, 0.05),  # lightness against the belt
    (5 * len(colouring.PERCENTILES), 6.0),
    (colouring.PALETTE_COLOURS, 0.08),
    (12 + 10 + 15, 3.0),  # colour by zone, by lightness and by place
    (12, 0.4),  # spread of colour by zone
    (4 * SCALE_FEATURES - COLOUR_FEATURES, 0.35),
    (3 * PATTERN_FEATURES, 0.05),
    (shape.SIZE_FEATURES, 0.16),
    (shape.FORM_FEATURES, 0.4),
    (shape.HARMONICS, 0.05),
)
# Grain is given several times its real spread. A few slabs are then sorted by tone, and grain
# gains weight as more photos show what it does.
SLAB_SPREADS = _spreads(
    (1, 0.025),  # lightness
    (2, 0.01),  # redness and yellowness
    (3 * SCALE_FEATURES - 2 * COLOUR_FEATURES, 1.0),
    (SCALE_FEATURES, 1.6),
    (SCALE_FEATURES, 3.0),  # a small slab holds too few of the broadest streaks to measure them
    (2 * PATTERN_FEATURES, 0.1),
)
TONE = slice(0, 3)


def describe_nugget(cutout: CutOut) -> Array:
    """Colour, texture and shape. The belt serves only as a measure of the light."""
    # The outermost pixels are part belt.
    mask = cv2.erode(cutout.mask, np.ones((3, 3), np.uint8), borderValue=(0,))
    level = max(1.0, _mean_level(cutout.pixels.ravel(), mask.ravel()))
    belt_colour = _lit_belt(cutout)
    belt = sum(belt_colour) / 3
    # On a dark belt the piece is its own reference. Either way exposure cancels.
    white = max(belt, level)
    casts = (min(max((colour - belt) / white, -_MOST_CAST), _MOST_CAST) for colour in belt_colour)
    gains = np.array([_WHITE / white / (1 + cast) for cast in casts])
    fine = Surface.of(cutout.pixels, mask, gains)
    coarse = fine.halved(margin=4)
    values = colouring.gather(coarse)
    percentiles = colouring.percentiles(values[: colouring.DEPTH])
    zone_colours, zone_spreads = colouring.by_zone(values)
    thickness = 2 * float(values[colouring.DEPTH].max())
    return _joined(
        np.array([math.log(level / max(belt, _BLACK_BELT))]),
        percentiles,
        colouring.palette(values),
        zone_colours,
        colouring.by_lightness(values, percentiles[0]),
        colouring.layout(values),
        np.log(zone_spreads + 0.3),
        lightness_texture(fine, (1,)),
        texture(coarse, (1, 2, 4)),
        patterns(fine, 1, 1.0),
        patterns(coarse, 1, 4.0),
        patterns(coarse, 2, 2.0),
        *shape.size_and_form(cutout.mask, cutout.scale, thickness),
    )


def overexposed(cutout: CutOut) -> CutOut:
    """The same piece in more light. Only what clips is described any differently."""
    blue, green, red = (min(255.0, _OVEREXPOSURE * level) for level in _lit_belt(cutout))
    pixels = cv2.convertScaleAbs(cutout.pixels, alpha=_OVEREXPOSURE)
    optics = replace(cutout.optics, gains=None)
    return replace(cutout, pixels=pixels, belt_colour=(blue, green, red), optics=optics)


def describe_slab(cutout: CutOut) -> Array:
    """Tone and grain; and last, not to be classified on, how much its two sides differ."""
    blue, green, red = (math.log(level + 1) for level in cv2.mean(cutout.pixels, cutout.mask)[:3])
    lightness = (blue + green + red) / 3
    fine = Surface.of(cutout.pixels, cutout.mask, np.full(3, _SLAB_LEVEL / math.exp(lightness)))
    coarse = fine.halved(margin=8)
    split = colouring.widest_split(colouring.gather(coarse.halved().halved()))
    return _joined(
        np.array([lightness, red - green, green - blue]),
        lightness_texture(fine, (1, 2)),
        texture(coarse, (1, 2, 4, 8))[1:],  # its first repeats the last of the fine
        patterns(coarse, 1, 4.0),
        patterns(coarse, 2, 2.0),
        np.array([split / _SLAB_LEVEL]),
    )


class SlabClassifier(KernelClassifier):
    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._widest_split = float(arrays["widest_split"])

    def score(self, features: Array) -> tuple[Array, float]:
        return super().score(features[:-1])

    def is_two_toned(self, features: Array) -> bool:
        return bool(features[-1] > self._widest_split)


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


def _joined(*parts: Array) -> Array:
    return np.concatenate(parts, axis=None, dtype=np.float32)
