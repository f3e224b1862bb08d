"""Synthetic parquet slabs: a few woods, each in two to four tones."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.scene import (
    SHADOW_DEPTH,
    Colour,
    Drawing,
    Image,
    Size,
    Sprite,
    clouds,
    dusty_belt,
    expose,
    tinted,
)

FIVE_MEGAPIXELS: Size = (2560, 1920)
# Grain changes slowly along a slab, so its face is worked out coarsely in that direction.
_FACE_COLUMNS = 320
_FACE_ROWS = 768


@dataclass(frozen=True)
class Wood:
    tones: dict[str, Colour]  # from the lightest to the darkest
    grain: float  # how much darker the late wood is
    rings: int  # across a slab


WOODS = {
    "oak": Wood(
        {"light": (122, 164, 194), "medium": (100, 142, 176), "dark": (80, 118, 154)}, 0.15, 20
    ),
    "walnut": Wood({"light": (74, 100, 134), "dark": (52, 70, 100)}, 0.24, 14),
    "iroko": Wood(
        {
            "yellow": (76, 148, 188),
            "golden": (62, 124, 170),
            "russet": (52, 98, 150),
            "brown": (46, 80, 118),
        },
        0.11,
        32,
    ),
    "maple": Wood({"white": (158, 188, 206), "cream": (134, 172, 200)}, 0.06, 16),
}


def draw_slab(
    tone: str,
    rng: Generator,
    size: Size = FIVE_MEGAPIXELS,
    wood: str = "oak",
    length_px: float | None = None,
    fills_frame: bool = False,
    skew_deg: float | None = None,
) -> Drawing:
    return lay_slab(face(tone, rng, wood), rng, size, length_px, fills_frame, skew_deg)


def slab(tone: str, rng: Generator, wood: str, length_px: int, breadth_px: int) -> Sprite:
    """One that lies square to the belt."""
    across = cv2.resize(
        face(tone, rng, wood), (_FACE_COLUMNS, breadth_px), None, 0, 0, cv2.INTER_AREA
    )
    colour = cv2.resize(across, (length_px, breadth_px))
    return Sprite(colour, np.ones((breadth_px, length_px), np.float32), length_px)


def face(tone: str, rng: Generator, wood: str) -> Image:
    """A slab's face, with the grain along x, to be stretched to the slab's shape."""
    kind = WOODS[wood]
    size = (_FACE_COLUMNS, _FACE_ROWS)
    x = np.linspace(-1, 1, _FACE_COLUMNS, dtype=np.float32)
    y = np.linspace(-1, 1, _FACE_ROWS, dtype=np.float32)[:, None]
    # The saw cuts the trunk's rings at a slant, which draws arches where it nears the pith.
    from_pith = np.hypot(y - rng.uniform(-1.6, 1.6), 0.45 + rng.uniform(-0.3, 0.3) * x)
    wander = 0.02 * clouds(rng, size, 3, 5) + 0.004 * clouds(rng, size, 20, 40)
    year = (from_pith + wander) * (kind.rings * rng.uniform(0.35, 0.65))
    season = year - np.floor(year)
    late_wood = np.minimum(season * season, 8 * (1 - season))
    pores = np.maximum(clouds(rng, size, 45, 380), 0)
    figure = late_wood * (0.8 + 0.5 * pores) + 0.22 * pores + 0.16 * clouds(rng, size, 2, 14)
    darkening = kind.grain * (figure - figure.mean())
    colour = np.multiply(kind.tones[tone], rng.normal(1, 0.022) + rng.normal(0, 0.006, 3))
    # Late wood is redder as well as darker.
    shade = 1 - tinted(darkening, (1.35, 1.15, 0.9))
    return cv2.convertScaleAbs(cv2.transform(shade, np.diag(colour)))


def lay_slab(
    slab_face: Image,
    rng: Generator,
    size: Size,
    length_px: float | None = None,
    fills_frame: bool = False,
    skew_deg: float | None = None,
) -> Drawing:
    """`length_px` is what the fork would see, so it includes what the skew adds."""
    skew = np.radians(rng.uniform(-4, 4) if skew_deg is None else skew_deg)
    along, across = np.array([np.cos(skew), np.sin(skew)]), np.array([-np.sin(skew), np.cos(skew)])
    if fills_frame:
        breadth = 1.1 * float(np.abs(across) @ size)
        length_px = max(length_px or 0, 1.2 * size[0] + breadth * abs(across[0]))
    else:
        length_px = length_px or 0.8 * size[0]
        breadth = min(0.36 * length_px, 0.6 * size[1])
    along *= (length_px - breadth * abs(across[0])) / along[0]
    across *= breadth
    centre = np.multiply(size, (0.5, rng.uniform(0.47, 0.53)))
    origin = centre - (along + across) / 2
    corners = np.array([origin, origin + along, origin + along + across, origin + across])

    rows, columns = slab_face.shape[:2]
    if breadth < rows:  # averaged first, or fine grain would alias
        rows = max(2, round(breadth))
        slab_face = cv2.resize(slab_face, (columns, rows), interpolation=cv2.INTER_AREA)
    placing = np.column_stack([along / columns, across / rows, origin])
    wood = cv2.warpAffine(slab_face, placing, size, borderMode=cv2.BORDER_REPLICATE)
    bgr = dusty_belt(rng, size)
    _cast_shadow(bgr, corners, reach_px=0.025 * breadth)
    mask = np.zeros((size[1], size[0]), np.uint8)
    cv2.fillConvexPoly(mask, np.round(corners).astype(np.int32), (1,))
    cv2.copyTo(wood, mask, bgr)
    return Drawing(expose(bgr, rng), mask.view(np.bool_), length_px)


def _cast_shadow(bgr: Image, corners: Image, reach_px: float) -> None:
    height, width = bgr.shape[:2]
    shrink = max(1.0, reach_px / 2)
    light = np.full((round(height / shrink), round(width / shrink), 3), 255, np.uint8)
    shaded = (255 * (1 - SHADOW_DEPTH),) * 3
    cv2.fillConvexPoly(light, ((corners + reach_px) / shrink).astype(np.int32), shaded)
    light_field = cv2.resize(cv2.blur(light, (4, 4)), (width, height))
    cv2.multiply(bgr, light_field, bgr, 1 / 255)
