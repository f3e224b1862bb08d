"""What `sortd classify` makes of a strip that no single frame holds.

It is shown the strip as it lay, in one long picture. Those are not quite the pixels that the line
joined, so a strip also earns its true lane, and only those that land elsewhere need classifying.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from hw_sim import commands
from hw_sim.camera.sensor import Readout
from hw_sim.live.recipes import SeenRecipe
from hw_sim.live.scratch import scratch_folder
from hw_sim.plant import Plant
from hw_sim.referee.claims import Outline
from hw_sim.supply.stack import Stack
from hw_sim.supply.supply import save_photo
from hw_sim.world.pieces import Exposure, TruePiece

STRIPS_PER_BATCH = 6


class StripOpinion:
    def __init__(self, stack: Stack, plant: Plant, line_file: Path) -> None:
        self._stack, self._plant, self._line_file = stack, plant, line_file
        self.earned: defaultdict[tuple[SeenRecipe, str], Counter[str | None]] = defaultdict(Counter)
        self._recipes: dict[TruePiece, SeenRecipe] = {}  # of the strips not yet looked into
        self._outlines: dict[TruePiece, Outline] = {}

    def delivered(
        self, frame: Exposure, readout: Readout, recipe: SeenRecipe | None, is_sure: bool
    ) -> None:
        if recipe:
            self._recipes |= {shown.piece: recipe for shown in frame.shown}

    def judged_under(self, timestamp_ns: int, recipe: SeenRecipe) -> None:
        """A strip is taken to be judged under the recipe that ran as its end went by."""

    def outlines_in(self, frame: Exposure) -> Sequence[Outline] | None:
        pieces = (shown.piece for shown in frame.shown)
        return [self._outlines[piece] for piece in pieces if piece in self._outlines] or None

    def forget(self, delivered_before_s: float) -> None:
        unsettled = self._plant.referee.unsettled
        self._outlines = {piece: it for piece, it in self._outlines.items() if piece in unsettled}

    async def catch_up(self, niceness: int = 0) -> None:
        strays = defaultdict(list)
        for piece in [piece for piece in self._recipes if piece.landed_s is not None]:
            recipe = self._recipes.pop(piece)
            if piece.lane != self._plant.world.lane_of(piece):
                strays[recipe].append(piece)
        for recipe, pieces in strays.items():
            for first in range(0, len(pieces), STRIPS_PER_BATCH):
                await self._classify(recipe, pieces[first : first + STRIPS_PER_BATCH], niceness)

    async def _classify(self, recipe: SeenRecipe, pieces: list[TruePiece], niceness: int) -> None:
        async with scratch_folder() as scratch:
            for number, piece in enumerate(pieces):
                bgr = await asyncio.to_thread(self._stack.whole, piece)
                await asyncio.to_thread(save_photo, scratch / f"{number}.bmp", bgr)
            rows = await commands.classify(
                recipe.path, recipe.pass_name, self._line_file, scratch, niceness
            )
        for number, piece in enumerate(pieces):
            unseen = {"lane": None, "reason": "no-piece", "best": None}
            row = max(rows.get(number, []), key=lambda row: row["length_mm"] or 0, default=unseen)
            self._outlines[piece] = Outline(
                (piece,), row["lane"], row["reason"], row["best"], False
            )
            lane = recipe.reject_lane if row["reason"] else row["lane"]
            self.earned[recipe, piece.look.class_name or ""][lane] += 1
