"""How large the pieces are, and all the lengths that follow from that."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sortd.settings.line import Line

_SAMPLES_ACROSS = 7  # the shortest piece, on the grid where pieces are first looked for
_BAND_SAMPLES = 32
_LONGEST_OUTLINE = 4  # in longest pieces
_OPENING = 8
_LARGEST_CLUMP = 30  # in squares of the longest piece
_BODY_SHARE = 0.2  # of the shortest piece


@dataclass(frozen=True)
class PieceSizes:
    shortest_px: float
    longest_px: float

    @classmethod
    def on(cls, line: Line) -> Self:
        belt, mm_per_pixel = line.belt, line.camera.mm_per_pixel
        return cls(belt.shortest_piece_mm / mm_per_pixel, belt.longest_piece_mm / mm_per_pixel)

    @cached_property
    def step(self) -> int:
        """Of that grid. It is even, as `Frame.sampled` needs."""
        return 2 * max(1, int(self.shortest_px / _SAMPLES_ACROSS / 2))

    @cached_property
    def band_px(self) -> int:
        """Rows are read this many at a time, so it cannot matter where pictures were cut."""
        return _BAND_SAMPLES * self.step

    @cached_property
    def opening_px(self) -> int:
        """So much belt shows its own colour in every column, even with pieces on it."""
        return self.band_px * max(2, math.ceil(_OPENING * self.longest_px / self.band_px))

    @cached_property
    def longest_outline_px(self) -> float:
        """A longer one is cut off, since all that lies beside it waits for it."""
        return _LONGEST_OUTLINE * self.longest_px

    @cached_property
    def crumb_area_px(self) -> float:
        return self.shortest_px**2 / 12

    @cached_property
    def heap_area_px(self) -> float:
        """Parting a larger clump would hold up the whole belt."""
        return _LARGEST_CLUMP * self.longest_px**2

    @cached_property
    def body_px(self) -> int:
        """Every piece is wider than this somewhere. It is odd, so that it has a middle."""
        return max(3, int(_BODY_SHARE * self.shortest_px) | 1)

    def is_crumb(self, area_px: float, length_px: float) -> bool:
        return area_px < self.crumb_area_px or length_px < self.shortest_px / 2
