"""What `auto` measures of a slab: its tone, its grain, and how much its two sides differ."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.batch import batch_of, sheet_of
from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.auto import colouring
from sortd.vision.methods.auto.surface import Surfaces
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


class PreparedSlabs(NamedTuple):
    tones: Array  # lightness, redness and yellowness, as logarithms
    fine: Surfaces
    coarse: Surfaces


def prepare(cutouts: list[CutOut]) -> PreparedSlabs:
    means = np.array([cv2.mean(each.pixels, each.mask)[:3] for each in cutouts])
    blue, green, red = np.log(means + 1).T
    lightness = (blue + green + red) / 3
    pixels, masks = batch_of([c.pixels for c in cutouts]), batch_of([c.mask for c in cutouts])
    fine = Surfaces.of(pixels, sheet_of(masks), np.outer(_LEVEL / np.exp(lightness), (1, 1, 1)))
    tones = np.column_stack([lightness, red - green, green - blue])
    return PreparedSlabs(tones, fine, fine.halved(margin=8))


def _side_difference(slabs: PreparedSlabs) -> Array:
    return colouring.widest_split(colouring.gather(slabs.coarse.halved().halved())) / _LEVEL


# Grain is given several times its real spread. A few slabs are then sorted by tone, and grain
# gains weight as more photos show what it does.
BLOCKS: tuple[FeatureBlock[PreparedSlabs], ...] = (
    FeatureBlock("tone", lambda slabs: slabs.tones, (0.025, 0.01, 0.01)),
    FeatureBlock(
        "fine-grain",
        lambda slabs: lightness_texture(slabs.fine, (1, 2)),
        (1.0,) * 2 * LIGHTNESS_FEATURES,
    ),
    FeatureBlock(
        "coarse-grain",
        # The first scale repeats the last of the fine grain.
        lambda slabs: texture(slabs.coarse, (1, 2, 4, 8))[:, 1:],
        # A small slab holds too few of the broadest streaks to measure them well.
        (1.0,) * SCALE_FEATURES + (1.6,) * SCALE_FEATURES + (3.0,) * SCALE_FEATURES,
    ),
    FeatureBlock(
        "patterns", lambda slabs: patterns(slabs.coarse, 1, 4.0), (0.1,) * PATTERN_FEATURES
    ),
    FeatureBlock(
        "broad-patterns", lambda slabs: patterns(slabs.coarse, 2, 2.0), (0.1,) * PATTERN_FEATURES
    ),
)
# Always the last feature. It finds two-toned slabs, and plays no part in choosing a class.
SIDE_DIFFERENCE = FeatureBlock("side-difference", _side_difference)
