"""Reads a wide belt band by band, and gives each piece once, when all of it has passed.

A band is first looked at on a coarse `grid`, against the `bare` belt. Each blob that ends in it is
then outlined at full size (`stretch`, `tracing`). The `pieces` carry what evens their `light`.
"""

import math
from collections import deque
from typing import Final, NamedTuple

from sortd.model.errors import InputError
from sortd.model.reasons import Reason
from sortd.model.strips import UnjudgedBelt
from sortd.vision.belt.grid import BeltGrid
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.belt.rows import BeltRows
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.belt.stretch import UnbrokenBelt
from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.cutout import mapped
from sortd.vision.strips.joiner import Missing, Rows
from sortd.vision.strips.reader import StripPiece

_MOST_GLIMPSES = 64


class Glimpse(NamedTuple):
    """A band of belt, reduced, to show to a person."""

    start_mm: float
    samples: Array


class BeltReader:
    """A `StripReader`. It learns the bare belt anew after each gap in the rows.

    So a recording of an unbroken stretch reads exactly as it did on the line, unless it opens too
    crowded to learn from. Of the rows that wait to be learned from, only the last `most_held_px`
    are judged: the rest would be late, and the time spent on them would cause the next gap.
    """

    def __init__(
        self,
        sizes: PieceSizes,
        mm_per_column: float,
        light: BeltLight,
        most_held_px: float = math.inf,
    ) -> None:
        self.light: Final = light  # its stretch shares it
        self.settled_to_mm = -math.inf  # every piece that begins before it has been given
        self._sizes = sizes
        self._mm_per_column = mm_per_column
        self._stale_px = sizes.opening_px - max(most_held_px, sizes.band_px)
        self._grid: BeltGrid | None = None
        self._proven_grid: BeltGrid | None = None  # from before a gap
        self._stretch: UnbrokenBelt | None = None
        self._unjudged: list[UnjudgedBelt] = []
        self._glimpses: deque[Glimpse] = deque(maxlen=_MOST_GLIMPSES)

    @property
    def is_learning(self) -> bool:
        return self._grid is None

    def read(self, rows: Rows) -> list[StripPiece[BeltPiece]]:
        if rows.frame.width < self._sizes.shortest_px:
            cause = f"a picture {rows.frame.width} pixels wide is narrower than the shortest piece"
            raise InputError(cause, "give pictures of the whole width of the belt")
        if self._stretch is None:
            self._stretch = UnbrokenBelt(BeltRows(rows), self._sizes, self.light)
            self.settled_to_mm = max(self.settled_to_mm, rows.start_mm)
        stretch, sizes = self._stretch, self._sizes
        stretch.rows.add(rows)
        if self.is_learning and stretch.rows.pixels.end < sizes.opening_px:
            return []
        return self._read_bands(stretch, sizes.band_px)

    def skip(self, missing: Missing) -> list[StripPiece[BeltPiece]]:
        start_mm = missing.start_mm
        if self._stretch and self.is_learning:  # too short to tell its pieces from its belt
            start_mm, self._stretch = self._stretch.rows.place_mm(0), None
        pieces = self.finish()
        self._unjudged.append(UnjudgedBelt(start_mm, missing.end_mm, Reason.NO_FRAME))
        self.settled_to_mm = missing.end_mm
        return pieces

    def finish(self) -> list[StripPiece[BeltPiece]]:
        stretch, self._stretch = self._stretch, None
        if stretch is None:
            return []
        rows, pieces = stretch.rows, self._read_bands(stretch, self._sizes.step)
        if self._grid:
            pieces += [self._placed(piece, rows) for piece in stretch.finish(self._grid)]
        self._forget_grid()
        self.settled_to_mm = rows.place_mm(rows.pixels.end)
        return pieces

    def start_again(self) -> None:
        """For rows whose places have nothing to do with those before. What waits is given up."""
        self._forget_grid()
        self._stretch, self._unjudged, self.settled_to_mm = None, [], -math.inf
        self._glimpses.clear()

    def take_glimpses(self) -> list[Glimpse]:
        return [self._glimpses.popleft() for _ in range(len(self._glimpses))]

    def take_unjudged(self) -> list[UnjudgedBelt]:
        """The belt that has been missing or unreadable since the last call."""
        unjudged, self._unjudged = self._unjudged, []
        return unjudged

    def _forget_grid(self) -> None:
        if self._grid and self._grid.is_proven:
            self._proven_grid = self._grid
        self._grid = None

    def _grid_for(self, opening: Array) -> BeltGrid:
        new, old = BeltGrid(opening, self._sizes.step), self._proven_grid
        return old if old and old.is_proven and old.knows_better_than(new, opening) else new

    def _read_bands(self, stretch: UnbrokenBelt, fewest_rows: int) -> list[StripPiece[BeltPiece]]:
        rows, sizes, pieces = stretch.rows, self._sizes, []
        while rows.pixels.end - (top := stretch.read_to_y) >= fewest_rows:
            grid = self._grid = self._grid or self._grid_for(rows.pixels[0 : sizes.opening_px])
            look = grid.look(rows.pixels[top : top + sizes.band_px])
            self._glimpses.append(Glimpse(rows.place_mm(top), look.samples))
            if look.is_covered:
                self.light.glance_at(look.samples)
            else:
                self.light.follow(grid.bare, look.gains.mean(axis=0), grid.is_proven)
            is_stale = top + sizes.band_px / 2 < self._stale_px
            pieces += [self._placed(piece, rows) for piece in stretch.add(look, grid, is_stale)]
            if look.is_covered or is_stale:
                ends_mm = rows.place_mm(top), rows.place_mm(stretch.read_to_y)
                reason = Reason.LIGHT_LOST if look.is_covered else Reason.NO_FRAME
                self._unjudged.append(UnjudgedBelt(*ends_mm, reason, was_read=True))
            self.settled_to_mm = max(self.settled_to_mm, rows.place_mm(stretch.settled_to_y))
            rows.forget_places_before(stretch.settled_to_y)
        return pieces

    def _placed(self, piece: BeltPiece, rows: BeltRows) -> StripPiece[BeltPiece]:
        (left, top), (right, bottom), _, area_px, open_start, open_end = piece.place
        across, along, start_mm = self._mm_per_column, rows.mm_per_row, rows.place_mm(top)
        corner_mm = (
            (piece.corner[0] + 0.5) * across,
            start_mm + (piece.corner[1] + 0.5 - top) * along,
        )
        return StripPiece(
            start_mm=start_mm,
            end_mm=start_mm + (bottom - top) * along,
            left_mm=left * across,
            right_mm=right * across,
            open_start=open_start[1],
            open_end=open_end[1],
            outline_mm=mapped(piece.outline, (across, along), corner_mm),
            area_mm2=area_px * across * along,
            judgement=piece,
        )
