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
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SQUARE = np.ones((3, 3), np.uint8)


def piece_mask(belt: Background, overall: Array, colour: Array) -> Array:
    """The strongest piece in view, and all that rivals it. Its shadow is left out."""
    light = _light(belt)
    faintest = light * _FAINTEST + 2 * belt.noise
    split = cv2.threshold(overall, 0, 255, cv2.THRESH_OTSU)[0]
    mask = np.empty_like(overall)
    tints = max(light * _SHADOW_TINT, faintest), max(light * _PLAIN_COLOUR, faintest)
    _mark(overall.ravel(), colour.ravel(), int(max(split, faintest)), tints, mask.ravel())
    return mask


def faint_mask(belt: Background, overall: Array, colour: Array) -> Array:
    """All that is plainly not belt, whatever else is in view. Hard shadows are part of it."""
    light, noise = _light(belt), 2 * belt.noise
    unlike = cv2.threshold(overall, light * _SOFT_SHADOW + noise, 255, cv2.THRESH_BINARY)[1]
    tinted = cv2.threshold(colour, light * _SHADOW_TINT + noise, 255, cv2.THRESH_BINARY)[1]
    return cv2.bitwise_or(unlike, tinted)


def dark_mask(belt: Background, overall: Array) -> Array:
    """What no soft shadow could be. Beside a vivid piece, `piece_mask` misses black veins."""
    least = 2 * (_light(belt) * _SOFT_SHADOW + belt.noise)
    return cv2.threshold(overall, least, 255, cv2.THRESH_BINARY)[1]


def without_specks(mask: Array) -> Array:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, _CROSS)


def without_cracks(mask: Array) -> Array:
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _SQUARE)


def _light(belt: Background) -> float:
    """Thresholds follow the light, so that exposure moves no outline."""
    return max(0.5, sum(belt.colour) / 3 / _WHITE_BELT)


@compiled
def _mark(overall: Array, colour: Array, split: int, tints: tuple[float, ...], mask: Array) -> None:
    """Marks what is strong, or tinted: Otsu alone would part a piece's pale side from its dark."""
    strong = np.uint8(min(split, 255))
    count = total = 0
    for i in range(len(mask)):
        count += overall[i] > strong
        total += colour[i] * (overall[i] > strong)
    tint = np.uint8(min(max(0.5 * total / max(1, count), tints[0]), tints[1], 255.0))
    for i in range(len(mask)):
        mask[i] = 255 * ((overall[i] > strong) | (colour[i] > tint))
