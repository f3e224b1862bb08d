"""How large the pieces are, and all the lengths that follow from that."""

import math
from dataclasses import dataclass
from typing import Self

from sortd.settings.line import Line

_SAMPLES_ACROSS = 7  # the shortest piece, on the grid where pieces are first looked for
_BAND_SAMPLES = 32
_LONGEST_OUTLINE = 4  # in longest pieces
_OPENING = 8


@dataclass(frozen=True, slots=True)
class PieceSizes:
    shortest_px: float
    longest_px: float

    @classmethod
    def on(cls, line: Line) -> Self:
        belt, mm_per_pixel = line.belt, line.camera.mm_per_pixel
        return cls(belt.shortest_piece_mm / mm_per_pixel, belt.longest_piece_mm / mm_per_pixel)

    @property
    def step(self) -> int:
        """Of that grid. It is even, as `Frame.sampled` needs."""
        return 2 * max(1, int(self.shortest_px / _SAMPLES_ACROSS / 2))

    @property
    def band_px(self) -> int:
        """Rows are read this many at a time, so it cannot matter where pictures were cut."""
        return _BAND_SAMPLES * self.step

    @property
    def opening_px(self) -> int:
        """So much belt shows its own colour in every column, even with pieces on it."""
        return self.band_px * max(2, math.ceil(_OPENING * self.longest_px / self.band_px))

    @property
    def longest_outline_px(self) -> float:
        """A longer one is cut off, since all that lies beside it waits for it."""
        return _LONGEST_OUTLINE * self.longest_px

    @property
    def crumb_area_px(self) -> float:
        return self.shortest_px**2 / 12

    def is_crumb(self, area_px: float, length_px: float) -> bool:
        return area_px < self.crumb_area_px or length_px < self.shortest_px / 2
