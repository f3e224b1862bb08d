"""The belt, the light and the sensor: what every drawn picture has in common.

Travel is along x. Colours are BGR, and sizes are (width, height).
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Image = NDArray[Any]
Size = tuple[int, int]
Colour = tuple[float, float, float]

VGA: Size = (640, 480)
BELT_WHITE: Colour = (200, 202, 201)  # leaves room for a fifth more light before it clips
SENSOR_NOISE = 1.6  # standard deviation, in levels
SHADOW_DEPTH = 0.16
_SPARE_ROWS = 64


@dataclass(frozen=True)
class Drawing:
    bgr: Image
    mask: NDArray[np.bool_]  # the piece itself, without its shadow or any neighbour
    length_px: float  # along the belt, including any part that is out of view


@dataclass(frozen=True)
class Sprite:
    """A piece seen from above, centred in a margin that has room for its shadow."""

    colour: Image  # float32 BGR
    cover: Image  # float32: the share of each pixel that the piece covers
    length_px: float


def clouds(rng: Generator, size: Size, across: float, down: float | None = None) -> Image:
    """Smooth noise of about unit spread, with so many features across and down."""
    cells = (round(across if down is None else down) + 2, round(across) + 2)
    grid = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(grid, size, interpolation=cv2.INTER_CUBIC)


def blend(under: Image, over: Image, share: Image) -> Image:
    return cv2.blendLinear(over, under, share, 1 - share)


def tinted(brightness: Image, colour: Colour | Image) -> Image:
    return cv2.merge([brightness * np.float32(channel) for channel in colour])


def dusty_belt(rng: Generator, size: Size) -> Image:
    bgr = _clean_belt(size).copy()
    for _ in range(rng.poisson(7)):
        spot = (int(rng.integers(size[0])), int(rng.integers(size[1])))
        axes = (int(rng.integers(1, 4)), 1)
        dirt = np.multiply((120, 150, 170), rng.uniform(0.6, 1.1)).tolist()
        cv2.ellipse(bgr, spot, axes, rng.uniform(0, 180), 0, 360, dirt, -1, cv2.LINE_AA)
    return bgr


def lay(bgr: Image, sprite: Sprite, centre: tuple[float, float]) -> NDArray[np.bool_]:
    """Puts a piece and its shadow into the picture, and returns the pixels it covers."""
    height, width = sprite.cover.shape
    left, top = round(centre[0] - width / 2), round(centre[1] - height / 2)
    x0, x1 = np.clip((left, left + width), 0, bgr.shape[1])
    y0, y1 = np.clip((top, top + height), 0, bgr.shape[0])
    mask = np.zeros(bgr.shape[:2], np.bool_)
    if x0 == x1 or y0 == y1:
        return mask
    in_view = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    reach = max(1, round(0.03 * sprite.length_px))
    shadow = cv2.blur(np.roll(sprite.cover, (reach, reach), (0, 1)), (2 * reach + 1,) * 2)
    lit = 1 - SHADOW_DEPTH * shadow[in_view]
    belt = bgr[y0:y1, x0:x1].astype(np.float32) * cv2.merge([lit] * 3)
    bgr[y0:y1, x0:x1] = cv2.convertScaleAbs(
        blend(belt, sprite.colour[in_view], sprite.cover[in_view])
    )
    mask[y0:y1, x0:x1] = sprite.cover[in_view] >= 0.5
    return mask


def running(travel: str, picture: Image) -> Image:
    """A picture in which the belt runs up, turned so that it runs that way."""
    if travel == "right":
        return cv2.rotate(picture, cv2.ROTATE_90_CLOCKWISE)
    if travel == "left":
        return cv2.transpose(picture)
    return cv2.flip(picture, 0) if travel == "down" else picture


def photograph(sprite: Sprite, rng: Generator, size: Size) -> Drawing:
    """One piece under the camera, a little off its centre."""
    bgr = dusty_belt(rng, size)
    centre = (size[0] * rng.uniform(0.49, 0.51), size[1] * rng.uniform(0.44, 0.56))
    mask = lay(bgr, sprite, centre)
    return Drawing(expose(bgr, rng), mask, sprite.length_px)


def expose(bgr: Image, rng: Generator) -> Image:
    """Adds the sensor's noise, in place."""
    height, width = bgr.shape[:2]
    top = rng.integers(_SPARE_ROWS)
    noise = _noise((width, height))[top : top + height]
    return cv2.addWeighted(bgr, 1, noise, 1, -128, dst=bgr)


@lru_cache(maxsize=4)
def _clean_belt(size: Size) -> Image:
    x = np.linspace(-1, 1, size[0], dtype=np.float32)
    y = np.linspace(-1, 1, size[1], dtype=np.float32)[:, None]
    vignette = 1 - 0.015 * (x * x + y * y)
    wear = 0.004 * clouds(np.random.default_rng(0), size, across=2, down=60)
    return cv2.convertScaleAbs(tinted(vignette + wear, BELT_WHITE))


@lru_cache(maxsize=4)
def _noise(size: Size) -> Image:
    # Drawing fresh noise would cost more than all the rest of a picture.
    shape = (size[1] + _SPARE_ROWS, size[0], 3)
    tile = np.random.default_rng(0).normal(128, SENSOR_NOISE, 500_009).round().astype(np.uint8)
    return np.resize(tile, shape)
