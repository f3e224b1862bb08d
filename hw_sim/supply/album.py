"""The pixels of every piece that can be fed, and where a frame shows them."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.errors import BadInput
from hw_sim.pictures.decals import Decal, Layout, Painter, decal_of, placed_at
from hw_sim.pictures.scene import BELT_WHITE, Colour, Image, Sprite, dusty_belt, expose
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Exposure, Look

LONGEST_STRETCHED_PX = 20_000


class Album:
    def __init__(self, geometry: Geometry, rng: Generator, belt: Colour = BELT_WHITE) -> None:
        self.geometry = geometry
        self.decals: list[Decal] = []
        self.swatches: list[str] = []
        self._belt_tint = np.diag(np.divide(belt, BELT_WHITE))
        self._belt = self._empty_belt(rng)
        self._stretched: dict[tuple[int, float], Look] = {}

    def decal_of(self, sprite: Sprite, rng: Generator, adds_noise: bool = True) -> Decal:
        """As it will lie on the belt. A photograph has the sensor's noise already."""
        return decal_of(sprite, rng if adds_noise else None)

    def add(self, decal: Decal, class_name: str | None, family: str = "") -> Look:
        """The piece's true size is that of its pixels."""
        self.decals.append(self._turned(decal))
        self.swatches.append(decal.swatch)
        scale = self.geometry.mm_per_pixel
        picture = len(self.decals) - 1
        return Look(picture, class_name, decal.length_px * scale, family, decal.width_px * scale)

    def stretched(self, look: Look, length_mm: float) -> Look:
        """The same piece at another length, such as a strip for measuring the encoder."""
        if (key := (look.picture, length_mm)) not in self._stretched:
            longest_mm = LONGEST_STRETCHED_PX * self.geometry.mm_per_pixel
            if length_mm > longest_mm:
                raise BadInput(f"this line's pieces can be {longest_mm:.0f} mm long at most")
            decal = self._turned(self.decals[look.picture]).stretched(length_mm / look.length_mm)
            added = self.add(decal, look.class_name, look.family)
            self._stretched[key] = replace(added, length_mm=length_mm)
        return self._stretched[key]

    def layout_of(self, frame: Exposure) -> Layout:
        """In the order of `frame.shown`."""
        return tuple(
            placed_at(picture, self.decals[picture], *self.geometry.pixel_of(along_mm, across_mm))
            for piece, along_mm, across_mm in frame.shown
            for picture in [piece.look.picture]
        )

    def painter(self) -> Painter:
        """Each thread needs its own."""
        return Painter(self._belt, self.decals)

    def photograph(self, sprite: Sprite, rng: Generator, adds_noise: bool) -> Image:
        """A teaching photo of a piece that is not in the album, on its own patch of belt."""
        decal = self._turned(self.decal_of(sprite, rng, adds_noise))
        across_mm = self.geometry.view_across_mm * rng.uniform(-0.05, 0.05)
        placed = placed_at(0, decal, *self.geometry.pixel_of(0, across_mm))
        return Painter(self._empty_belt(rng), [decal]).paint((placed,))

    def _empty_belt(self, rng: Generator) -> Image:
        return expose(cv2.transform(dusty_belt(rng, self.geometry.frame_px), self._belt_tint), rng)

    def _turned(self, decal: Decal) -> Decal:
        return decal if self.geometry.travel in ("right", "left") else decal.transposed()
