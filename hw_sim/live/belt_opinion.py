"""What `sortd classify --strip` makes of the wide belt that the camera delivered.

The belt is painted again, so no pixels are kept while the line runs. Vision learns the bare belt
as it goes, so only a line-scan run that is read from its first line repeats the line exactly.
"""

import asyncio
import shutil
import tempfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from hw_sim import commands
from hw_sim.camera.sensor import Readout
from hw_sim.live.recipes import SeenRecipe
from hw_sim.live.scratch import scratch_folder
from hw_sim.plant import Plant
from hw_sim.referee.claims import Outline
from hw_sim.supply.recording import Recording
from hw_sim.supply.spread import Spread, belt_picture
from hw_sim.supply.supply import save_photo
from hw_sim.world.pieces import Exposure, TruePiece

MOST_BATCH_BYTES = 8e9  # of files at a time: 90 s of the wide belt
OVERLAP_MM = 800.0  # a batch begins with so much of the last, to learn the belt from
UNFINISHED_MM = 80.0  # at a batch's end, where a clump may run on into the next
NOTICED_WITHIN_MM = 4000.0  # of belt: a gap is shown only once its records are due


@dataclass(slots=True)
class NewRows:
    """The rows of a frame that the frame before did not show."""

    frame: Exposure
    readout: Readout
    recipe: SeenRecipe | None
    skipped: int
    top: int = 0  # in its batch's strip


class BeltOpinion:
    def __init__(
        self, stock: Spread | Recording, plant: Plant, line_file: Path, is_sortds_own: bool
    ) -> None:
        self._stock, self._plant, self._line_file = stock, plant, line_file
        self._geometry = geometry = plant.world.geometry
        self._rows, self._columns = geometry.view_px
        self.earned: defaultdict[tuple[SeenRecipe, str], Counter[str | None]] = defaultdict(Counter)
        self._waiting: list[NewRows] = []
        self._lead_in: list[NewRows] = []
        self._next_row: int | None = None
        self._exact_to_mm = np.inf if is_sortds_own and geometry.sensor == "line" else -np.inf
        self._outlines: dict[TruePiece, list[Outline]] = {}
        self.outlines_in = lru_cache(64)(self._outlines_in)

    def delivered(
        self, frame: Exposure, readout: Readout, recipe: SeenRecipe | None, is_sure: bool
    ) -> None:
        starts_a_run = self._geometry.sensor == "line" and not frame.first_line
        if starts_a_run and not self._plant.world.fed:
            self._waiting.clear()
        elif starts_a_run or not is_sure:
            self.doubt()
        overlap = 0 if self._next_row is None else self._next_row - frame.first_row
        self._waiting.append(NewRows(frame, readout, recipe, overlap * (0 < overlap < self._rows)))
        self._next_row = frame.first_row + self._rows

    def doubt(self) -> None:
        """The line may have missed rows just now, so later verdicts cannot be repeated exactly."""
        travel_mm = self._plant.world.belt.travel.value
        self._exact_to_mm = min(self._exact_to_mm, travel_mm - NOTICED_WITHIN_MM)

    def judged_under(self, timestamp_ns: int, recipe: SeenRecipe) -> None:
        """A piece is taken to be judged under the recipe that ran as it went by."""

    def _outlines_in(self, frame: Exposure) -> Sequence[Outline] | None:
        found = [self._outlines.get(shown.piece) for shown in frame.shown]
        return [each for own in found for each in own or ()] if any(found) else None

    def forget(self, delivered_before_s: float) -> None:
        self._outlines = {
            p: it for p, it in self._outlines.items() if p.fed_s >= delivered_before_s
        }

    async def catch_up(self, niceness: int = 0) -> None:
        waiting, self._waiting = self._waiting, []
        if not (self._lead_in or any(band.frame.shown for band in waiting)):
            return  # no piece has yet been fed, as on a recording
        if self._plant.faults.injected:
            self._exact_to_mm = -np.inf
        room_bytes = min(MOST_BATCH_BYTES, shutil.disk_usage(tempfile.gettempdir()).free / 2)
        most = max(1, int(room_bytes / (3 * self._rows * self._columns)))
        while recipe := next((band.recipe for band in waiting if band.recipe), None):
            others = (n for n, band in enumerate(waiting) if band.recipe not in (None, recipe))
            count = min(most, next(others, len(waiting)))
            await self._classify(recipe, self._lead_in + waiting[:count], niceness)
            del waiting[:count]
        self.outlines_in.cache_clear()

    async def _classify(self, recipe: SeenRecipe, bands: list[NewRows], niceness: int) -> None:
        top = 0
        for band in bands:
            band.top, top = top, top + self._rows - band.skipped
        tops, found = [band.top for band in bands], defaultdict(list)

        def note(row: commands.Row) -> None:
            held = self._pieces_held(np.array(row["outline"], np.float32), bands, tops)
            for piece in held:
                found[piece].append(Outline(held, row["lane"], row["reason"], row["best"]))

        async with scratch_folder() as scratch:
            for number, band in enumerate(bands):
                await asyncio.to_thread(self._save, band, scratch / f"{number}.bmp")
            await commands.classify_strip(
                recipe.path, recipe.pass_name, self._line_file, scratch, niceness, note
            )
        last = bands[-1].frame
        finished_mm = last.travel_mm - self._geometry.camera_mm - UNFINISHED_MM
        new_from_mm = -np.inf
        if self._lead_in:
            new_from_mm = self._lead_in[-1].frame.travel_mm - self._geometry.camera_mm
        for piece in {shown.piece: None for band in bands for shown in band.frame.shown}:
            is_whole = piece.trail_mm < finished_mm or piece not in self._outlines
            if is_whole and piece.trail_mm >= new_from_mm - UNFINISHED_MM:
                self._outlines[piece] = self._earned(recipe, piece, found[piece])
        self._lead_in = [b for b in bands if b.frame.travel_mm > last.travel_mm - OVERLAP_MM]
        self._exact_to_mm = -np.inf

    def _save(self, band: NewRows, path: Path) -> None:
        bgr = belt_picture(self._stock, band.frame, self._geometry)[band.skipped :]
        whole = replace(band.readout, region=(0, 0, self._columns, len(bgr)))
        save_photo(path, whole.expose(bgr, band.frame.brightness))

    def _pieces_held(
        self, outline: np.ndarray, bands: list[NewRows], tops: list[int]
    ) -> tuple[TruePiece, ...]:
        """Those whose true centres lie in it."""
        (left, top), (right, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
        scale, middle = self._geometry.mm_per_pixel, self._columns / 2
        left_mm, right_mm = (left - middle - 2) * scale, (right - middle + 2) * scale
        held: dict[TruePiece, None] = {}
        assert isinstance(self._stock, Spread)
        for band in bands[max(0, bisect_right(tops, top) - 1) : bisect_right(tops, bottom)]:
            frame = band.frame
            for piece, _, across_mm in frame.shown:
                if left_mm <= across_mm <= right_mm:
                    x, row = self._stock.centre_of(piece, frame.mm_per_row)
                    y = row - frame.first_row - band.skipped + band.top
                    if cv2.pointPolygonTest(outline, (x, y), False) >= 0:
                        held[piece] = None
        return tuple(held)

    def _earned(self, recipe: SeenRecipe, piece: TruePiece, found: list[Outline]) -> list[Outline]:
        for outline in found:
            if len(outline.pieces) == 1 and outline.reason in (None, "foreign"):
                lane = recipe.reject_lane if outline.reason else outline.lane
                self.earned[recipe, piece.look.class_name or ""][lane] += 1
        found = found or [Outline((piece,), None, "no-piece")]
        if piece.trail_mm < self._exact_to_mm:
            return found
        # A piece on the very edge of doubt may have fallen just the other side of it on the line.
        nearest = [
            replace(each, lane=recipe.lanes[each.best.casefold()], reason=None)
            for each in found
            if each.best
            and each.reason
            and recipe.lanes.get(each.best.casefold(), "") == piece.lane
        ]
        return [replace(each, exact=False) for each in found + nearest]
