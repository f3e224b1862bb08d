"""Which pixels are nugget, by their contrast with the belt."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.segment.background import CONTRAST_PER_LEVEL, Background

_WHITE_BELT = 200  # the level that the contrasts below are given for
_FAINTEST = 5 * CONTRAST_PER_LEVEL
_SOFT_SHADOW = 12 * CONTRAST_PER_LEVEL  # takes a fifth of the light
# A shadow takes some colour from its piece: at least the first of these, never the second.
_SHADOW_TINT = 10 * CONTRAST_PER_LEVEL
_PLAIN_COLOUR = 18 * CONTRAST_PER_LEVEL
NO_SHADOW = 40 * CONTRAST_PER_LEVEL  # nothing but a piece stands out so far
_BLACK_REACH_PX = 4
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SQUARE = np.ones((3, 3), np.uint8)


def piece_mask(belt: Background, overall: Array, colour: Array) -> Array:
    """The strongest piece in view, and all that rivals it. Its shadow is left out."""
    split = cv2.threshold(overall, 0, 255, cv2.THRESH_OTSU)[0]
    mask, planes = np.empty_like(overall), (overall.ravel(), colour.ravel())
    levels = piece_levels(*planes, split, sum(belt.colour) / 3, float(belt.noise))
    _mark(*planes, *levels, mask.ravel())
    return mask


@compiled
def piece_levels(
    overall: Array, colour: Array, split: float, belt_level: float, noise: float
) -> tuple[int, int]:
    """The contrasts that a piece exceeds, in all or in colour. `split` is Otsu's for `overall`.

    Otsu alone would part a piece's pale side from its dark.
    """
    light, faintest = _light(belt_level), faintest_contrast(belt_level, noise)
    strong = np.uint8(min(max(split, faintest), 255.0))
    count = total = 0
    for i in range(len(overall)):
        count += overall[i] > strong
        total += colour[i] * (overall[i] > strong)
    tint = min(max(0.5 * total / max(1, count), light * _SHADOW_TINT), light * _PLAIN_COLOUR)
    return int(strong), int(min(max(tint, faintest), 255.0))


@compiled
def faintest_contrast(belt_level: float, noise: float) -> float:
    """Nothing that stands out less is taken for a piece."""
    return _light(belt_level) * _FAINTEST + 2 * noise


def faint_mask(belt: Background, overall: Array, colour: Array) -> Array:
    """All that is plainly not belt, whatever else is in view. Hard shadows are part of it."""
    light, noise = _light(sum(belt.colour) / 3), 2 * belt.noise
    unlike = cv2.threshold(overall, light * _SOFT_SHADOW + noise, 255, cv2.THRESH_BINARY)[1]
    tinted = cv2.threshold(colour, light * _SHADOW_TINT + noise, 255, cv2.THRESH_BINARY)[1]
    return cv2.bitwise_or(unlike, tinted)


def dark_mask(belt: Background, overall: Array) -> Array:
    """What no soft shadow could be. Beside a vivid piece, `piece_mask` misses black veins."""
    least = 2 * (_light(sum(belt.colour) / 3) * _SOFT_SHADOW + belt.noise)
    return cv2.threshold(overall, least, 255, cv2.THRESH_BINARY)[1]


def black_missed_by(mask: Array, overall: Array) -> Array | None:
    """A mask of the black that is left out, if any is. A vivid piece lifts a threshold above it."""
    sure = cv2.threshold(overall, NO_SHADOW, 255, cv2.THRESH_BINARY)[1]
    bodies = cv2.erode(cv2.subtract(sure, mask), _SQUARE)  # which takes away blurred rims
    if not cv2.hasNonZero(bodies):
        return None
    return cv2.bitwise_and(sure, cv2.dilate(bodies, _SQUARE, iterations=_BLACK_REACH_PX))


def without_specks(mask: Array) -> Array:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, _CROSS)


def without_cracks(mask: Array) -> Array:
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _SQUARE)


@compiled
def _light(belt_level: float) -> float:
    """Thresholds follow the light, so that exposure moves no outline."""
    return max(0.5, belt_level / _WHITE_BELT)


@compiled
def _mark(overall: Array, colour: Array, strong: int, tint: int, mask: Array) -> None:
    for i in range(len(mask)):
        mask[i] = 255 * ((overall[i] > np.uint8(strong)) | (colour[i] > np.uint8(tint)))
