"""Joins pictures into rows of belt, each row once.

Places along the belt rise with its travel: what passes the camera first has the lowest.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame, PixelLayout

# Which way pieces move in the picture. A line-scan block has its first line on top, so it is "up".
Travel = Literal["right", "left", "down", "up"]

_MOSAICS: dict[str, tuple[str, str]] = {
    PixelLayout.BayerRG: ("RG", "GB"),
    PixelLayout.BayerGR: ("GR", "BG"),
    PixelLayout.BayerGB: ("GB", "RG"),
    PixelLayout.BayerBG: ("BG", "GR"),
}


class Rows(NamedTuple):
    """Belt that has not been seen before, running down the frame. It may be the camera's memory."""

    frame: Frame
    start_mm: float
    mm_per_pixel: float
    gains: Array | None = None  # the flat field: for each row, a few cells across

    @property
    def end_mm(self) -> float:
        return self.start_mm + self.frame.height * self.mm_per_pixel


class Missing(NamedTuple):
    """Belt between two pictures that neither shows."""

    start_mm: float
    end_mm: float


class Joiner:
    """`slack_mm` is how far a picture's place may be out. Pictures that near are taken to abut."""

    def __init__(
        self,
        mm_per_pixel: float,
        travel: Travel = "up",
        flat_field: Array | None = None,
        slack_mm: float = 2.5,
    ) -> None:
        self._mm_per_pixel = mm_per_pixel
        self._sideways = travel in ("right", "left")
        self._backwards = travel in ("right", "down")
        self._flat_field = None if flat_field is None else self._turned(flat_field)
        self._slack_mm = slack_mm
        self._seen_to_mm: float | None = None

    def join(self, picture: Frame, start_mm: float) -> list[Rows | Missing]:
        """`start_mm` is the place of the picture's downstream edge."""
        length_px = picture.width if self._sideways else picture.height
        seen_to_mm = start_mm if self._seen_to_mm is None else self._seen_to_mm
        news: list[Rows | Missing] = []
        seen_px = 0
        if start_mm - seen_to_mm > self._slack_mm:
            news.append(Missing(seen_to_mm, start_mm))
        elif seen_to_mm - start_mm > min(self._slack_mm, length_px * self._mm_per_pixel / 2):
            seen_px = round((seen_to_mm - start_mm) / self._mm_per_pixel)
        if picture.layout in _MOSAICS:  # whole cells, so that the pattern runs on over the seam
            seen_px, length_px = seen_px // 2 * 2, length_px // 2 * 2
        if seen_px < length_px:
            frame = self._upright(picture, seen_px, length_px)
            first_mm = start_mm + seen_px * self._mm_per_pixel
            rows = Rows(frame, first_mm, self._mm_per_pixel, self._gains(seen_px, length_px))
            self._seen_to_mm = rows.end_mm
            news.append(rows)
        return news

    def drop(self, start_mm: float, end_mm: float) -> list[Missing]:
        """For a picture that there is no time to read."""
        seen_to_mm = start_mm if self._seen_to_mm is None else self._seen_to_mm
        self._seen_to_mm = max(seen_to_mm, end_mm)
        return [Missing(seen_to_mm, end_mm)] if seen_to_mm < end_mm else []

    def _upright(self, picture: Frame, first: int, last: int) -> Frame:
        if self._backwards:
            length_px = picture.width if self._sideways else picture.height
            first, last = length_px - last, length_px - first
        pixels = picture.pixels[:, first:last] if self._sideways else picture.pixels[first:last]
        layout = picture.layout
        if layout in _MOSAICS:
            cell = np.array([[ord(colour) for colour in row] for row in _MOSAICS[layout]], np.uint8)
            cell = self._turned(np.roll(cell, first, axis=int(self._sideways)))
            layout = PixelLayout(f"Bayer{cell[0].tobytes().decode()}")
        return replace(picture, pixels=self._turned(pixels), layout=layout)

    def _turned(self, pixels: Array) -> Array:
        """With the downstream edge on top. Places across keep rising with the pixels' numbers."""
        if self._sideways and self._backwards:
            return cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE)
        if self._sideways:
            return cv2.transpose(pixels)
        return cv2.flip(pixels, 0) if self._backwards else pixels

    def _gains(self, first: int, length_px: int) -> Array | None:
        if self._flat_field is None:
            return None
        return cv2.resize(self._flat_field, (self._flat_field.shape[1], length_px))[first:]
