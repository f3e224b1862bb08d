"""Strips that are longer than the view, and pictures of the belt that carries them."""

from dataclasses import replace

import cv2
from numpy.random import Generator, default_rng

from hw_sim.pictures.scene import Image, running
from hw_sim.pictures.strips import DrawnStrip, LaidStrip, picture_of
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Exposure, Look, TruePiece

BARE_BELT_MM = 20.0  # at each end of a picture of a whole strip


class Stack:
    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.swatches: list[str] = []
        self._strips: list[DrawnStrip] = []

    def add(self, strip: DrawnStrip, class_name: str | None, family: str = "") -> Look:
        self._strips.append(strip)
        self.swatches.append("#" + bytes(map(round, cv2.mean(strip.face)[2::-1])).hex())
        return Look(len(self._strips) - 1, class_name, strip.length_mm, family, strip.width_mm)

    def stretched(self, look: Look, length_mm: float) -> Look:
        strip = replace(self._strips[look.picture], length_mm=length_mm)
        return self.add(strip, look.class_name, look.family)

    def picture(self, frame: Exposure) -> Image:
        geometry = self.geometry
        start_mm = frame.travel_mm - geometry.camera_mm - geometry.view_mm / 2
        strips = [self._laid(shown.piece) for shown in frame.shown]
        return self._view(strips, start_mm, geometry.view_mm, default_rng(frame.frame_id))

    def whole(self, piece: TruePiece) -> Image:
        """All of it as it lay, in one long picture."""
        return self._whole(self._laid(piece), default_rng(piece.number))

    def photograph(self, strip: DrawnStrip, rng: Generator) -> Image:
        """A teaching photo of a strip that is not in the stack."""
        return self._whole(LaidStrip(strip, 0.0), rng)

    def _laid(self, piece: TruePiece) -> LaidStrip:
        lead_mm = piece.centre_mm - piece.look.length_mm / 2
        return LaidStrip(self._strips[piece.look.picture], lead_mm, piece.across_mm, piece.skew_deg)

    def _whole(self, laid: LaidStrip, rng: Generator) -> Image:
        length_mm = laid.strip.length_mm + 2 * BARE_BELT_MM
        return self._view([laid], laid.lead_mm - BARE_BELT_MM, length_mm, rng)

    def _view(
        self, strips: list[LaidStrip], start_mm: float, length_mm: float, rng: Generator
    ) -> Image:
        scale, travel = self.geometry.mm_per_pixel, self.geometry.travel
        size = round(self.geometry.view_across_mm / scale), round(length_mm / scale)
        return running(travel, picture_of(strips, start_mm, size, scale, rng))
