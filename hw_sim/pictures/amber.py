"""Synthetic amber, in the 30 classes and 5 groups of Sinkevicius, Lipnickas and Rimkus.

The paper describes only the groups. The classes here are made up, and each piece strays from
its class far enough for neighbours within a group to be confused.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.pebbles import Pebble, pebble
from hw_sim.pictures.scene import (
    BELT_WHITE,
    VGA,
    Colour,
    Drawing,
    Image,
    Size,
    Sprite,
    blend,
    clouds,
    photograph,
    tinted,
)

_BLACK: Colour = (26, 30, 36)
_BROWN: Colour = (34, 68, 112)
_YELLOW: Colour = (62, 158, 200)

# From the palest amber, at a hue of 0, to black at 1.
_HUES = (0.0, 0.12, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)
_RESIN = np.array(
    [
        (140, 192, 200),
        (78, 178, 200),
        (34, 150, 198),
        (16, 110, 186),
        (12, 66, 158),
        (20, 26, 116),
        (16, 22, 58),
        (16, 17, 21),
    ]
)
_CLOUD = np.array(
    [
        (178, 204, 212),
        (134, 196, 212),
        (84, 178, 210),
        (48, 146, 204),
        (36, 104, 176),
        (34, 68, 124),
        (32, 46, 70),
        (28, 31, 36),
    ]
)


@dataclass(frozen=True)
class AmberLook:
    hue: float
    cloudiness: float  # the share that is opaque
    spangles: int = 0  # bright discs inside the resin
    stain: Colour | None = None
    stained: float = 0.0  # roughly the share that the stain covers


_LOOKS = {
    "clear-water": AmberLook(0.04, 0.0),
    "clear-lemon": AmberLook(0.14, 0.0),
    "clear-gold": AmberLook(0.25, 0.0),
    "clear-honey": AmberLook(0.37, 0.0),
    "clear-cognac": AmberLook(0.50, 0.0),
    "clear-misty-lemon": AmberLook(0.15, 0.3),
    "clear-misty-gold": AmberLook(0.27, 0.3),
    "clear-misty-honey": AmberLook(0.40, 0.3),
    "opaque-cream": AmberLook(0.13, 0.95),
    "opaque-butter": AmberLook(0.23, 0.95),
    "opaque-yolk": AmberLook(0.33, 0.95),
    "opaque-butterscotch": AmberLook(0.44, 0.95),
    "opaque-toffee": AmberLook(0.56, 0.95),
    "opaque-marbled-cream": AmberLook(0.15, 0.68),
    "opaque-marbled-butter": AmberLook(0.26, 0.68),
    "opaque-marbled-yolk": AmberLook(0.37, 0.68),
    "opaque-marbled-toffee": AmberLook(0.50, 0.68),
    "crystallized-lemon": AmberLook(0.20, 0.8, spangles=60),
    "crystallized-gold": AmberLook(0.31, 0.8, spangles=45),
    "crystallized-sugar": AmberLook(0.33, 0.8, spangles=130),
    "crystallized-honey": AmberLook(0.43, 0.8, spangles=60),
    "crystallized-cognac": AmberLook(0.55, 0.75, spangles=60),
    "whitish-ivory": AmberLook(0.04, 1.0, stain=_YELLOW, stained=0.1),
    "whitish-yellow-veined": AmberLook(0.04, 1.0, stain=_YELLOW, stained=0.36),
    "whitish-brown-veined": AmberLook(0.04, 1.0, stain=_BROWN, stained=0.22),
    "whitish-black-veined": AmberLook(0.03, 1.0, stain=_BLACK, stained=0.2),
    "darkish-cherry": AmberLook(0.70, 0.1),
    "darkish-earth": AmberLook(0.72, 0.8, stain=_BLACK, stained=0.3),
    "darkish-moss": AmberLook(0.82, 0.6, stain=(30, 78, 88), stained=0.3),
    "darkish-black": AmberLook(0.92, 0.6, stain=_BROWN, stained=0.08),
}

AMBER_CLASSES = {name: name.partition("-")[0] for name in _LOOKS}  # class -> group


def draw_nugget(
    class_name: str, rng: Generator, size: Size = VGA, length_px: float | None = None
) -> Drawing:
    return photograph(nugget(class_name, rng, length_px or usual_length_px(rng, size)), rng, size)


def usual_length_px(rng: Generator, size: Size) -> float:
    """120 to 200 pixels in a VGA picture."""
    return min(size) * rng.uniform(120, 200) / 480


def nugget(class_name: str, rng: Generator, length_px: float) -> Sprite:
    look = _LOOKS[class_name]
    lump = pebble(rng, length_px)
    hue = look.hue + rng.normal(0, 0.024)
    resin = _resin(lump, hue + 0.05 * (1 - look.cloudiness) * (lump.thickness.mean() - 0.4), rng)
    body = lump.shading * (1 + 0.025 * clouds(rng, lump.size, 9))
    cloudiness = look.cloudiness + rng.normal(0, 0.06)
    opacity = _patches(lump, cloudiness, rng, edge=0.45)
    colour = blend(resin, tinted(body, _along(_CLOUD, hue)), opacity)
    if look.stain:
        stain = _patches(lump, look.stained * rng.lognormal(0, 0.25), rng, edge=1.6)
        colour = blend(colour, tinted(body, look.stain), 0.9 * stain)
    spangles = _spangles(lump, rng.poisson(look.spangles * rng.lognormal(0, 0.25) + 2), rng)
    shine = np.maximum(0.6 * lump.glints, spangles)
    colour = blend(colour, tinted(np.ones_like(shine), (196, 224, 232)), shine)
    return Sprite(colour, lump.cover, length_px)


def _along(ramp: Image, hue: float) -> Image:
    return np.array([np.interp(hue, _HUES, channel) for channel in ramp.T], np.float32)


def _resin(lump: Pebble, hue: float, rng: Generator) -> Image:
    """The belt seen through clear resin, which absorbs more where it is thicker."""
    white = np.array(BELT_WHITE, np.float32)
    path = 0.62 + 0.42 * lump.thickness + 0.06 * clouds(rng, lump.size, 5)
    through = cv2.exp(tinted(path, np.log(_along(_RESIN, hue) / white)))
    # Refraction darkens the rim, and gathers light on the side away from the lamp.
    lensing = 0.74 + 0.42 * lump.thickness - 0.9 * (lump.shading - 0.86)
    return through * tinted(np.minimum(lensing, 1.04), BELT_WHITE)


def _patches(lump: Pebble, share: float, rng: Generator, edge: float) -> Image:
    """Flow marks that cover about a share of the piece, the sharper the higher `edge` is."""
    across, down = rng.permutation([3, 6])
    flow = clouds(rng, lump.size, across, down) + 0.35 * clouds(rng, lump.size, 16)
    flow -= flow[lump.cover > 0.5].mean()
    return np.clip(0.5 + edge * (flow + 3.6 * (float(share) - 0.5)), 0, 1)


def _spangles(lump: Pebble, count: int, rng: Generator) -> Image:
    spots = np.zeros(lump.cover.shape, np.uint8)
    centres = (rng.uniform(0.1, 0.9, (count, 2)) * lump.size * 16).astype(int).tolist()
    radii = (rng.uniform(0.003, 0.014, count) * lump.size[0] * 16).astype(int).tolist()
    for centre, radius, level in zip(centres, radii, rng.uniform(70, 200, count), strict=True):
        cv2.circle(spots, centre, radius, (level,), -1, cv2.LINE_AA, 4)
    return spots.astype(np.float32) / 255
