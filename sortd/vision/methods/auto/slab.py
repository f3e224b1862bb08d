"""What `auto` measures of a slab: its tone, its grain, and how much its two sides differ."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.auto import colouring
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

TONE = slice(0, 3)  # the first block's place among the features
_LEVEL = 150.0  # every slab is brought to this, so that grain is measured apart from tone


class PreparedSlab(NamedTuple):
    tone: Array  # lightness, redness and yellowness, as logarithms
    fine: Surface
    coarse: Surface


def prepare(cutout: CutOut) -> PreparedSlab:
    blue, green, red = (math.log(level + 1) for level in cv2.mean(cutout.pixels, cutout.mask)[:3])
    lightness = (blue + green + red) / 3
    fine = Surface.of(cutout.pixels, cutout.mask, np.full(3, _LEVEL / math.exp(lightness)))
    tone = np.array([lightness, red - green, green - blue])
    return PreparedSlab(tone, fine, fine.halved(margin=8))


def _side_difference(slab: PreparedSlab) -> Array:
    colours = colouring.gather(slab.coarse.halved().halved())
    return np.array([colouring.widest_split(colours) / _LEVEL])


# Grain is given several times its real spread. A few slabs are then sorted by tone, and grain
# gains weight as more photos show what it does.
BLOCKS: tuple[FeatureBlock[PreparedSlab], ...] = (
    FeatureBlock("tone", lambda slab: slab.tone, (0.025, 0.01, 0.01)),
    FeatureBlock(
        "fine-grain",
        lambda slab: lightness_texture(slab.fine, (1, 2)).ravel(),
        (1.0,) * 2 * LIGHTNESS_FEATURES,
    ),
    FeatureBlock(
        "coarse-grain",
        # The first scale repeats the last of the fine grain.
        lambda slab: texture(slab.coarse, (1, 2, 4, 8))[1:].ravel(),
        # A small slab holds too few of the broadest streaks to measure them well.
        (1.0,) * SCALE_FEATURES + (1.6,) * SCALE_FEATURES + (3.0,) * SCALE_FEATURES,
    ),
    FeatureBlock("patterns", lambda slab: patterns(slab.coarse, 1, 4.0), (0.1,) * PATTERN_FEATURES),
    FeatureBlock(
        "broad-patterns", lambda slab: patterns(slab.coarse, 2, 2.0), (0.1,) * PATTERN_FEATURES
    ),
)
# Always the last feature. It finds two-toned slabs, and plays no part in choosing a class.
SIDE_DIFFERENCE = FeatureBlock("side-difference", _side_difference)
