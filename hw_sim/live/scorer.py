"""Brings the referee what it needs on real processes: records, and a second opinion."""

import asyncio
import gc
import sys
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from hw_sim.camera.sensor import Readout
from hw_sim.errors import SimulatorError
from hw_sim.live.belt_opinion import BeltOpinion
from hw_sim.live.line import LiveLine
from hw_sim.live.recipes import RecipeWatch, SeenRecipe
from hw_sim.live.records import RecordReader, SortdApi
from hw_sim.live.second_opinion import SecondOpinion
from hw_sim.live.strip_opinion import StripOpinion
from hw_sim.referee.claims import Record
from hw_sim.referee.score import Score
from hw_sim.scenario_file import yaml_text
from hw_sim.supply.recording import Recording
from hw_sim.supply.spread import Spread
from hw_sim.supply.stack import Stack
from hw_sim.world.pieces import Exposure

READ_EVERY_S = 0.25
SETTLE_EVERY_S = 10.0
RECORD_PATIENCE_S = 5.0
HELD_UP_PATIENCE_S = 60.0  # a fault can hold records up, but memory must stay bounded
SILENT_AFTER_S = 1.0
LAST_RECORDS_S = 2.0
LONGEST_WAIT_S = 15.0
BACKGROUND_NICENESS = 10


def _opinion_of(
    line: LiveLine, line_file: Path, is_sortds_own: bool
) -> BeltOpinion | StripOpinion | SecondOpinion:
    stock = line.supply.stock
    if isinstance(stock, Spread | Recording):
        return BeltOpinion(stock, line.plant, line_file, is_sortds_own)
    if isinstance(stock, Stack):
        return StripOpinion(stock, line.plant, line_file)
    return SecondOpinion(stock, line_file, is_sortds_own)


class Scorer:
    def __init__(
        self, line: LiveLine, sortd: SortdApi, scratch: Path, sortds_line: Path | None
    ) -> None:
        """`sortds_line` is given if the simulator wrote sortd's files, and started it afresh."""
        self._line, self._world, self._referee = line, line.world, line.plant.referee
        self.sortd = sortd
        self._owns_sortd = sortds_line is not None
        if sortds_line is None:
            (scratch / "line.yaml").write_text(yaml_text(line.line_file()), encoding="utf-8")
        # Classifying takes a core, so a measured run leaves it until the feeding is over.
        self.settles_as_it_goes = not self._owns_sortd
        self.records = RecordReader(sortd, self._referee, 0 if self._owns_sortd else time.time())
        self.recipes = RecipeWatch(sortd, scratch)
        self._opinion = _opinion_of(line, sortds_line or scratch / "line.yaml", self._owns_sortd)
        # Records come in order, so one can wait for a piece that rides the whole belt.
        self._ride_s = line.world.geometry.end_mm / line.world.geometry.speed_mm_per_s
        self._changes: deque[tuple[float, SeenRecipe]] = deque()  # not yet scored, with their times
        self._latest: SeenRecipe | None = None
        self._scored_under: SeenRecipe | None = None
        self.reasons: Counter[str] = Counter()  # that the records give
        self._settling = asyncio.Lock()
        self._answered_s = 0.0
        self.records.listeners.append(self._recorded)
        self._referee.outlines_in = self._opinion.outlines_in
        line.on_delivery = self._delivered

    async def follow(self) -> None:
        await asyncio.gather(self._keep_reading(), self._keep_settling())

    async def score(self) -> Score:
        """Of every piece that has landed."""
        asked_s = self._world.now_s + 1e-9
        await self.wait_for_records()
        await self.settle(asked_s)
        return self._referee.score

    async def wait_for_records(self, landed_after_s: float = -inf) -> bool:
        """Says whether every piece that has landed has one. It gives up once none are coming."""
        world = self._world
        asked_s = news_s = world.now_s
        quiet_s = LAST_RECORDS_S + self._ride_s
        while True:
            rows = await self._read()
            if not self._referee.awaits_records(asked_s, landed_after_s):
                return True
            news_s = world.now_s if rows else news_s
            is_absent = rows is None and not self._owns_sortd
            if is_absent or world.now_s > min(news_s, asked_s + LONGEST_WAIT_S) + quiet_s:
                return False
            await asyncio.sleep(READ_EVERY_S)

    async def _keep_reading(self) -> None:
        while True:
            await asyncio.sleep(READ_EVERY_S)
            # Serving and reading a wide belt's records would take a share of the cores as well.
            await self._read(only_gaps=self._world.geometry.is_wide and not self.settles_as_it_goes)
            if not self.settles_as_it_goes:
                gc.freeze()  # a full collection of the unsettled pieces would hold up the line

    async def _keep_settling(self) -> None:
        world = self._world
        while True:
            await asyncio.sleep(SETTLE_EVERY_S)
            if self.settles_as_it_goes:
                is_silent = self.sortd.is_known and world.now_s - self._answered_s > SILENT_AFTER_S
                patience_s = (
                    HELD_UP_PATIENCE_S if is_silent or world.disturbed else RECORD_PATIENCE_S
                )
                await self.settle(world.now_s - self._ride_s - patience_s, BACKGROUND_NICENESS)

    async def _read(self, only_gaps: bool = False) -> int | None:
        await self.recipes.look()
        if (recipe := self.recipes.running) and recipe is not self._latest:
            self._changes.append((self._world.now_s, recipe))
            self._latest = recipe
        if (rows := await self.records.read(only_gaps)) is not None:
            self._answered_s = self._world.now_s
        return rows

    def _delivered(self, frame: Exposure, readout: Readout) -> None:
        # sortd's status lags a change of recipe, so only a record can say which one judged a frame.
        is_sure = len(self.recipes.versions) < 2
        self._opinion.delivered(frame, readout, self.recipes.running, is_sure)

    def _recorded(self, record: Record) -> None:
        if record.reason:
            self.reasons[record.reason] += record.pieces
        if isinstance(self._opinion, BeltOpinion):
            self._opinion.recorded(record)
        if record.timestamp_ns and (
            recipe := self.recipes.versions.get(record.recipe_version or "")
        ):
            self._opinion.judged_under(record.timestamp_ns, recipe)

    async def settle(self, landed_before_s: float, niceness: int = 0) -> None:
        async with self._settling:
            try:
                await self._opinion.catch_up(niceness)
            except SimulatorError as error:
                if self._owns_sortd:
                    raise
                print(f"The score takes each piece to earn its true lane. {error}", file=sys.stderr)
            while self._changes and self._changes[0][0] < landed_before_s:
                changed_s, recipe = self._changes.popleft()
                self._settle_under_one_recipe(changed_s)
                self._scored_under = recipe
            self._settle_under_one_recipe(landed_before_s)
            on_their_way = (*self._referee.unsettled, *self._world.belt.pieces)
            self._opinion.forget(
                min((each.fed_s for each in on_their_way), default=landed_before_s)
            )

    def _settle_under_one_recipe(self, landed_before_s: float) -> None:
        recipe, first = self._scored_under, next(iter(self.recipes.versions.values()), None)
        if recipe is None or (self._owns_sortd and recipe is first):
            # The simulator wrote this recipe, and does not take sortd's word for its lanes.
            lanes, reject_lane = self._line.lanes, self._line.reject_lane
        else:
            lanes, reject_lane = self._lanes_of(recipe), recipe.reject_lane
        self._referee.lanes, self._referee.reject_lane = lanes, reject_lane
        self._referee.settle(landed_before_s)

    def _lanes_of(self, recipe: SeenRecipe) -> dict[str, str | None]:
        """A class that the recipe has no name for belongs where most of its pictures send it."""
        supply, lanes = self._line.supply, {}
        families = {look.class_name or "": look.family for look in supply.catalogue.good}
        for name, family in families.items():
            names = (each.casefold() for each in (name, supply.grades.get(name, name), family))
            if taught_as := next((each for each in names if each in recipe.lanes), None):
                lanes[name] = recipe.lanes[taught_as]
            elif earned := self._opinion.earned.get((recipe, name)):
                lanes[name] = earned.most_common(1)[0][0]
        return lanes


@asynccontextmanager
async def open_scorer(line: LiveLine, sortds_line: Path | None = None) -> AsyncIterator[Scorer]:
    sortd = SortdApi(line.scenario.sortd_port)
    with TemporaryDirectory(prefix="hw-sim-") as scratch:
        async with sortd.client:
            yield Scorer(line, sortd, Path(scratch), sortds_line)
