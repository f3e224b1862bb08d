"""A wide belt, drawn once as a loop, and the compiled code that lays pieces on any part of it.

The belt runs up the picture. Pixels here are RGB, as the camera sends them.
"""

import math
from collections.abc import Sequence

import cv2
import numba
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.decals import Decal
from hw_sim.pictures.scene import SENSOR_NOISE, Colour, Image, clouds, tinted

LOOP_ROWS = 2003  # a prime, so that no two blocks of a long run are cut alike
GROOVE_MM, GROOVE_DEPTH = 9.0, 0.03
STREAK_DEPTH = 0.006
SPECKS_PER_M2, SPECK_MM = 900, (0.1, 0.4)  # radii
CRUMBS_PER_M2, CRUMB_MM = 40, (0.4, 0.9)
STAINS_PER_M2, STAIN_MM, STAIN_DEPTH = 25, (4.0, 12.0), 0.025
DIRT: Colour = (120, 150, 170)
FULL_LIGHT = 256


def light_across(columns: int) -> Image:
    """A bar lamp that is off centre: an eighth less at one side, and a quarter at the other."""
    x = np.linspace(-1, 1, columns, dtype=np.float32)
    return np.asarray(1.02 - 0.2 * x**4 - 0.06 * x**3)


def worn_belt(rng: Generator, size: tuple[int, int], mm_per_pixel: float, colour: Colour) -> Image:
    """Evenly lit, in BGR levels, with grooves and streaks along it and dirt that moves with it."""
    columns, rows = size
    phase = math.tau * np.arange(columns, dtype=np.float32) * mm_per_pixel / GROOVE_MM
    grooves = GROOVE_DEPTH * np.clip(2 * np.sin(phase + rng.uniform(0, math.tau)), -1, 1) / 2
    streaks = STREAK_DEPTH * clouds(rng, (columns, 1), across=columns / 12, down=0)
    area_m2 = rows * columns * mm_per_pixel**2 / 1e6

    def blot(picture: Image, per_m2: float, radii_mm: tuple[float, float], ink: Image) -> None:
        for _ in range(rng.poisson(per_m2 * area_m2)):
            axes = np.ceil(rng.uniform(*radii_mm, 2) / mm_per_pixel).astype(int).tolist()
            spot = int(rng.integers(columns)), int(rng.integers(rows))
            shade = (ink * rng.uniform(0.6, 1.1)).tolist()
            cv2.ellipse(picture, spot, axes, rng.uniform(0, 180), 0, 360, shade, -1)

    stains = np.zeros((rows, columns), np.float32)
    blot(stains, STAINS_PER_M2, STAIN_MM, np.array([STAIN_DEPTH]))
    bgr = tinted(1 + (grooves + streaks).astype(np.float32) - cv2.blur(stains, (15, 15)), colour)
    blot(bgr, SPECKS_PER_M2, SPECK_MM, np.array(DIRT))
    blot(bgr, CRUMBS_PER_M2, CRUMB_MM, np.array(DIRT))
    return bgr


def with_noise(levels: Image, rng: Generator) -> Image:
    noisy = levels + SENSOR_NOISE * rng.standard_normal(levels.shape, np.float32)
    return np.asarray(cv2.convertScaleAbs(np.maximum(noisy, 0)))


class BeltLoop:
    def __init__(self, rng: Generator, columns: int, mm_per_pixel: float, colour: Colour) -> None:
        light = light_across(columns)
        levels = worn_belt(rng, (columns, LOOP_ROWS), mm_per_pixel, colour) * light[:, None]
        self._rgb = cv2.cvtColor(with_noise(levels, rng), cv2.COLOR_BGR2RGB).reshape(LOOP_ROWS, -1)
        self._light = np.repeat(np.rint(FULL_LIGHT * light).astype(np.uint16), 3)
        self.stock([])

    def stock(self, decals: Sequence[Decal]) -> None:
        """Packs them end to end, for the compiled code."""
        shapes = np.array([each.colour.shape[:2] for each in decals], np.int64).reshape(-1, 2)
        sizes = 3 * shapes.prod(axis=1)
        nothing = np.empty(0, np.uint8)
        self._atlas = (
            np.column_stack([sizes.cumsum() - sizes, shapes]),
            np.concatenate([nothing, *(each.colour[..., ::-1].ravel() for each in decals)]),
            np.concatenate([nothing, *(each.through.ravel() for each in decals)]),
        )

    @property
    def stocked(self) -> int:
        return len(self._atlas[0])

    def paint(self, rows: Image, first_row: int, layout: Sequence[Sequence[int]]) -> None:
        """Fills `rows`, of bytes. The layout gives each decal's number, left and top."""
        placed = np.array(layout, np.int64).reshape(-1, 3)
        _paint(rows, self._rgb, first_row, self._light, placed, *self._atlas)


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _paint(
    rows: Image,
    belt: Image,
    first_row: int,
    light: Image,
    placed: Image,
    index: Image,
    colours: Image,
    throughs: Image,
) -> None:
    height, row_bytes = rows.shape
    for y in range(height):
        row, bare = rows[y], belt[(first_row + y) % len(belt)]
        for x in range(row_bytes):
            row[x] = bare[x]
    for picture, left, top in placed:
        start, tall, wide = index[picture]
        x0, x1 = max(3 * left, 0), min(3 * (left + wide), row_bytes)
        for y in range(max(top, 0), min(top + tall, height)):
            at = start + 3 * ((y - top) * wide - left) + x0
            under, lit = rows[y, x0:x1], light[x0:x1]
            colour, through = colours[at : at + x1 - x0], throughs[at : at + x1 - x0]
            for x in range(x1 - x0):
                shows = (np.uint32(under[x]) * through[x] * 257 + 32768) >> 16
                under[x] = min(shows + ((np.uint32(colour[x]) * lit[x] + 128) >> 8), 255)
