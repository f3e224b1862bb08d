"""What `sortd classify --strip` makes of the wide belt that the camera delivered.

The belt is painted again, so no pixels are kept while the line runs. Vision learns the bare belt
as it goes, and anew after each gap. So each unbroken stretch of a line-scan run is read by itself,
from its first line, which repeats the line exactly.
"""

import asyncio
import shutil
import tempfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from hw_sim import commands
from hw_sim.camera.sensor import Readout
from hw_sim.live.recipes import SeenRecipe
from hw_sim.live.scratch import scratch_folder
from hw_sim.live.unbroken import NewRows, UnbrokenStretches
from hw_sim.plant import Plant
from hw_sim.referee.claims import Outline, Record
from hw_sim.supply.recording import Recording
from hw_sim.supply.spread import Spread, belt_picture
from hw_sim.supply.supply import save_photo
from hw_sim.world.pieces import Exposure, TruePiece

MOST_BATCH_BYTES = 8e9  # of files at a time: 90 s of the wide belt
OVERLAP_MM = 800.0  # a batch begins with so much of the last, to learn the belt from
UNFINISHED_MM = 80.0  # at a batch's end, where a clump may run on into the next
NOTICED_WITHIN_MM = 4000.0  # of belt: sortd's status lags a change of recipe
NO_PIECE = "no-piece"


class BeltOpinion:
    def __init__(
        self, stock: Spread | Recording, plant: Plant, line_file: Path, is_sortds_own: bool
    ) -> None:
        self._stock, self._line_file = stock, line_file
        self._geometry = geometry = plant.world.geometry
        self._rows, self._columns = geometry.view_px
        self.earned: defaultdict[tuple[SeenRecipe, str], Counter[str | None]] = defaultdict(Counter)
        self._stretches = UnbrokenStretches(self._rows, geometry.sensor == "line")
        self._lead_in: list[NewRows] = []
        self._recipe: SeenRecipe | None = None
        self._exact_to_mm = np.inf if is_sortds_own and geometry.sensor == "line" else -np.inf
        self._outlines: dict[TruePiece, list[Outline]] = {}
        self.outlines_in = lru_cache(64)(self._outlines_in)

    def delivered(
        self, frame: Exposure, readout: Readout, recipe: SeenRecipe | None, is_sure: bool
    ) -> None:
        if not is_sure:
            self._exact_to_mm = min(self._exact_to_mm, frame.travel_mm - NOTICED_WITHIN_MM)
        self._recipe = recipe or self._recipe  # none is shown while vision starts again
        self._stretches.delivered(frame, readout, self._recipe)

    def recorded(self, record: Record) -> None:
        self._stretches.recorded(record)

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
        room_bytes = min(MOST_BATCH_BYTES, shutil.disk_usage(tempfile.gettempdir()).free / 2)
        most = max(1, int(room_bytes / (3 * self._rows * self._columns)))
        for waiting in self._stretches.take():
            if waiting[0].follows_a_gap:
                self._lead_in = []
            while recipe := next((band.recipe for band in waiting if band.recipe), None):
                others = (n for n, band in enumerate(waiting) if band.recipe not in (None, recipe))
                count = min(most, next(others, len(waiting)))
                await self._judge(recipe, waiting[:count], niceness)
                del waiting[:count]
        self.outlines_in.cache_clear()

    async def _judge(self, recipe: SeenRecipe, new: list[NewRows], niceness: int) -> None:
        lead_in, bands = self._lead_in, self._lead_in + new
        last_mm, camera_mm = bands[-1].frame.travel_mm, self._geometry.camera_mm
        self._lead_in = [band for band in bands if band.frame.travel_mm > last_mm - OVERLAP_MM]
        # The batch before has judged what lay further from its end.
        from_mm = lead_in[-1].frame.travel_mm - camera_mm - UNFINISHED_MM if lead_in else -np.inf
        shown = {each.piece: None for band in bands for each in band.frame.shown}
        if not (pieces := [piece for piece in shown if piece.trail_mm >= from_mm]):
            return
        found: dict[TruePiece, list[Outline]] = {}
        if is_read := not new[0].follows_a_gap or self._is_at_stake(recipe, new, pieces):
            to_mm = max(band.frame.travel_mm for band in bands if band.frame.shown) + OVERLAP_MM
            needed = list(takewhile(lambda band: band.frame.travel_mm < to_mm, bands))
            found = await self._classify(recipe, needed, niceness)
        for piece in pieces:
            outlines = found.get(piece, [])
            is_exact = is_read and new[0].follows_a_gap and piece.trail_mm < self._exact_to_mm
            self._count(recipe, piece, outlines)
            # A piece may lie across a gap, or pass again after a reversal.
            seen = [] if lead_in else self._outlines.get(piece, [])
            outlines = outlines or [Outline((piece,), None, NO_PIECE)]
            seen = seen + (outlines if is_exact else _in_doubt(recipe, outlines, piece))
            real = [each for each in seen if each.reason != NO_PIECE]
            self._outlines[piece] = real or [max(seen, key=lambda each: each.exact)]

    def _is_at_stake(
        self, recipe: SeenRecipe, stretch: list[NewRows], pieces: list[TruePiece]
    ) -> bool:
        """With no record and no gate's bin to answer for, it is not worth a start of sortd."""
        harmless = {None, recipe.reject_lane}
        return any(band.is_recorded for band in stretch) or any(
            piece.landed_s is None or {piece.lane, piece.grazed_by} - harmless for piece in pieces
        )

    async def _classify(
        self, recipe: SeenRecipe, bands: list[NewRows], niceness: int
    ) -> dict[TruePiece, list[Outline]]:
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
        return found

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

    def _count(self, recipe: SeenRecipe, piece: TruePiece, found: list[Outline]) -> None:
        for outline in found:
            if len(outline.pieces) == 1 and outline.reason in (None, "foreign"):
                lane = recipe.reject_lane if outline.reason else outline.lane
                self.earned[recipe, piece.look.class_name or ""][lane] += 1


def _in_doubt(recipe: SeenRecipe, found: list[Outline], piece: TruePiece) -> list[Outline]:
    """A piece on the very edge of doubt may have fallen just the other side of it on the line."""
    nearest = [
        replace(each, lane=recipe.lanes[each.best.casefold()], reason=None)
        for each in found
        if each.best and each.reason and recipe.lanes.get(each.best.casefold(), "") == piece.lane
    ]
    return [replace(each, exact=False) for each in found + nearest]
