"""Pieces that lie at any angle on a wide belt, and pictures of any length of that belt."""

import math
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.belt_loop import BeltLoop, with_noise, worn_belt
from hw_sim.pictures.decals import Decal, Painter, at_any_angle, hull_of, placed_at
from hw_sim.pictures.scene import BELT_WHITE, Colour, Image, Sprite
from hw_sim.supply.album import Album
from hw_sim.supply.recording import Recording
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Exposure, Look, TruePiece
from hw_sim.world.shapes import reach_of_points

PHOTO_SIDE = 2.5  # in longest pieces


class Spread(Album):
    """Its rows are numbered along the belt, so a piece is the same in every frame that shows it."""

    def __init__(self, geometry: Geometry, rng: Generator, belt: Colour = BELT_WHITE) -> None:
        super().__init__(geometry, rng, belt)
        self._belt_colour, self._columns = belt, geometry.view_px[1]
        self._loop = BeltLoop(rng, self._columns, geometry.mm_per_pixel, belt)
        self._loop.paint(np.empty((0, 3 * self._columns), np.uint8), 0, [])  # compiles it

    def decal_of(self, sprite: Sprite, rng: Generator, adds_noise: bool = True) -> Decal:
        return super().decal_of(at_any_angle(sprite, rng), rng, adds_noise)

    def add(self, decal: Decal, class_name: str | None, family: str = "") -> Look:
        scale, (x, y) = self.geometry.mm_per_pixel, decal.middle
        pixels = hull_of(1 - decal.through[..., 0] / 255) + 0.5 - (x, y)
        return replace(
            super().add(decal, class_name, family),
            reach_mm=tuple(each + scale / 2 for each in reach_of_points((scale * pixels).tolist())),
            balance_mm=(scale * (decal.centre[0] + 0.5 - x), scale * (decal.centre[1] + 0.5 - y)),
        )

    def centre_of(self, piece: TruePiece, mm_per_row: float) -> tuple[float, float]:
        """The column and the belt's row of its centre of area."""
        left, top = self._placed(piece, mm_per_row)
        x, y = self.decals[piece.look.picture].centre
        return left + x, top + y

    def _placed(self, piece: TruePiece, mm_per_row: float) -> tuple[int, int]:
        """The column and the belt's row at which its decal begins."""
        x, y = self.decals[piece.look.picture].middle
        column = piece.across_mm / self.geometry.mm_per_pixel + self._columns / 2
        return math.floor(column - x + 0.5), math.floor(piece.centre_mm / mm_per_row - y + 0.5)

    def paint(self, frame: Exposure, rows: Image) -> None:
        """Fills rows of RGB bytes, with the belt running up them."""
        if self._loop.stocked != len(self.decals):
            self._loop.stock(self.decals)
        first_row, layout = frame.first_row, []
        for shown in frame.shown:
            left, top = self._placed(shown.piece, frame.mm_per_row)
            layout.append((shown.piece.look.picture, left, top - first_row))
        self._loop.paint(rows, first_row, layout)

    def photograph(self, sprite: Sprite, rng: Generator, adds_noise: bool) -> Image:
        """On its own patch of this belt, where the light is usual."""
        scale = self.geometry.mm_per_pixel
        side = 2 * round(PHOTO_SIDE * self.geometry.longest_piece_mm / scale / 2)
        belt = with_noise(worn_belt(rng, (side, side), scale, self._belt_colour), rng)
        decal = self._turned(self.decal_of(sprite, rng, adds_noise))
        return Painter(belt, [decal]).paint((placed_at(0, decal, side / 2, side / 2),))

    def _turned(self, decal: Decal) -> Decal:
        return decal.transposed()


def belt_picture(stock: Spread | Recording, frame: Exposure, geometry: Geometry) -> Image:
    """In BGR, with the belt running up it."""
    rgb = np.empty((*geometry.view_px, 3), np.uint8)
    stock.paint(frame, rgb.reshape(len(rgb), -1))
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)


def album_for(geometry: Geometry, rng: Generator, belt: Colour = BELT_WHITE) -> Album:
    return (Spread if geometry.is_wide else Album)(geometry, rng, belt)
