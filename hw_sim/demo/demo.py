"""Sets a real sortd to work on the simulated line, feeds it, and scores it."""

import asyncio
import gc
import math
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from hw_sim import commands
from hw_sim.demo.daemon import Daemon
from hw_sim.demo.operator import Operator
from hw_sim.demo.sabotage import Saboteur
from hw_sim.effects import ROLLOVER_AFTER_S
from hw_sim.errors import SimulatorError
from hw_sim.faults import FAULTS
from hw_sim.live.folder import USUAL_MAX_ERROR, Folder
from hw_sim.live.line import LiveLine, open_line
from hw_sim.live.machine import with_a_machine
from hw_sim.live.scorer import Scorer, open_scorer
from hw_sim.live.state import bins
from hw_sim.live.web import serve_page
from hw_sim.scenario import Scenario

POLL_S = 0.02
START_PATIENCE_S = 240.0  # a first start compiles the vision kernels
STALL_PATIENCE_S = 90.0
LEAST_SORTED = 0.25
FIRST_FAULT_AT, LAST_FAULT_AT = 0.15, 0.6  # as shares of the pieces


class Demo:
    def __init__(self, line: LiveLine, folder: Folder, scorer: Scorer) -> None:
        self.line, self.folder, self.scorer, self.sortd = line, folder, scorer, scorer.sortd
        self.daemon = Daemon(folder)
        self.operator = Operator(line.plant, self.sortd)
        self.page_url: str | None = None
        self._saboteur = Saboteur(self.daemon)
        self.fed_until_stopped: int | None = None
        self._alarms_read = 0
        line.on_pc_fault = self._fault_changed
        work = self.daemon.keep_running(), self.operator.watch(), scorer.follow()
        self._tasks = [asyncio.create_task(each) for each in work]

    @property
    def rate_per_s(self) -> float:
        """The one that was asked for."""
        return self.line.world.geometry.rate_per_s

    async def close(self) -> None:
        self.line.on_pc_fault = None
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def until(self, condition: Callable[[], object], patience_s: float | None = None) -> None:
        """Waits for as long as pieces keep coming, and passes on a failure of the daemon."""
        world = self.line.world
        fed, since_s = world.fed, world.now_s
        while not condition():
            for task in self._tasks:
                if task.done():
                    task.result()
            if world.fed != fed:
                fed, since_s = world.fed, world.now_s
            if world.now_s - since_s > (patience_s or STALL_PATIENCE_S):
                status = self.operator.status or {"state": "not answering", "alarms": []}
                active = [alarm["name"] for alarm in status["alarms"] if alarm["active"]]
                raise SimulatorError(
                    f"the line stands: sortd is {status['state']} {active or ''}",
                    self.daemon.last_words,
                )
            await asyncio.sleep(POLL_S)

    async def feed(self, pieces: int, faults: Sequence[str] = ()) -> None:
        """Spreads the faults over the run, and returns once all is calm and the belt is empty."""
        world, injector = self.line.world, self.line.plant.faults
        if "encoder-rollover" in faults:
            # The restart that presets the count is got over first, so only the wrap meets pieces.
            injector.inject("encoder-rollover")
            wraps_s = world.now_s + ROLLOVER_AFTER_S
            await self.until(lambda: not world.disturbed and world.now_s > wraps_s - 0.7)
        faults = [name for name in faults if name != "encoder-rollover"]
        world.feeder.remaining = pieces
        for index, name in enumerate(faults):
            share = FIRST_FAULT_AT + (LAST_FAULT_AT - FIRST_FAULT_AT) * index / len(faults)
            left = pieces * (1 - share)
            await self.until(lambda left=left: world.feeder.remaining <= left)  # type: ignore[misc]
            await self.until(lambda name=name: name not in injector.active)  # type: ignore[misc]
            injector.inject(name)
        await self.until(lambda: world.feeder.remaining <= 0)
        injector.cancel_schedules()
        await self.until(
            lambda: not (world.belt.pieces or injector.active or self.operator.is_waiting)
        )

    async def result(self) -> dict[str, Any]:
        """Of all that has been fed. Its `failures` are the referee's."""
        line, world = self.line, self.line.world
        running = await self.how_it_ran()
        score = await self.scorer.score()
        feeding_s = world.last_fed_s - world.first_fed_s
        rate_per_s = (world.fed - 1) / feeding_s if world.fed > 1 else 0.0
        # The first pieces that meet such a fault are lost, whatever sortd does.
        excused = any(FAULTS[name].only_detected for name in line.plant.faults.injected)
        return (
            score.as_dict()
            | running
            | {
                "rate_per_s": round(rate_per_s, 1),
                "sorted_per_s": round(rate_per_s * score.right_bin / max(score.fed, 1), 1),
                "latency_ms": line.plant.controller.latency.summary_ms(),
                "reasons": dict(self.scorer.reasons.most_common()),
                "fed_until_feeder_stopped": self.fed_until_stopped,
                "bins": bins(world),
                "seed": line.scenario.seed,
                "failures": self._undetected() if excused else score.failures(),
                "findings": line.plant.referee.findings,
            }
        )

    async def how_it_ran(self) -> dict[str, Any]:
        """Call before scoring, which holds the simulator up."""
        late_s = self.line.late_s
        await self.hear_alarms()
        return {
            "machine": self.line.machine.name,
            "sim_late_ms": round(1e3 * late_s, 1),
            "alarms": sorted(self.operator.alarms),
            "counters": self.operator.counters,
            "faults": self.line.plant.faults.injected,
        }

    async def hear_alarms(self) -> None:
        """Brings the operator up to date, with the alarms that came and went between two looks."""
        await self.operator.look()
        while events := await self.sortd.get("/api/alarms/history", after=self._alarms_read):
            self._alarms_read = events[-1]["id"]
            self.operator.alarms |= {each["name"] for each in events if each["event"] == "raised"}

    def _undetected(self) -> list[str]:
        return [
            f"sortd did not detect {name}"
            for name in self.line.plant.faults.injected
            if FAULTS[name].only_detected and name not in self.operator.alarms
        ]

    def _fault_changed(self, name: str, active: bool) -> None:
        self._saboteur.act(name, active)
        self.operator.note_fault(name, active)
        if active and FAULTS[name].only_detected:
            self._await_feeder_stop(name, self.line.world.fed)

    def _await_feeder_stop(self, name: str, fed_before: int) -> None:
        world = self.line.world
        if not world.feeder.running:
            self.fed_until_stopped = world.fed - fed_before
        elif world.disturbed:
            world.timeline.after(POLL_S, self._await_feeder_stop, name, fed_before)


async def _teach(line: LiveLine, folder: Folder, say: Callable[[str], None]) -> None:
    """A run in which hardly a gate fires would prove nothing, so the error limit may be raised."""
    outlook = await commands.teach(folder.recipe, folder.line)
    sorted_share, accuracy = outlook["accepted"], outlook["accuracy"]
    if sorted_share is not None and sorted_share < LEAST_SORTED and not line.scenario.max_error:
        limit = f"{min(95, 5 + 5 * math.ceil(20 * (1 - accuracy)))}%"
        say(
            f"These classes are hard to tell apart: within {USUAL_MAX_ERROR} error only"
            f" {sorted_share:.0%} would be sorted, so the recipe's max_error is {limit}."
        )
        folder.write_recipe(line, limit)


@asynccontextmanager
async def open_demo(
    scenario: Scenario,
    wanted: Path,
    say: Callable[[str], None] = lambda step: None,
    with_page: bool = False,
    faults: Sequence[str] = (),
) -> AsyncIterator[Demo]:
    """Yields once sortd is running, with nothing yet fed. The machine must suit the `faults`."""
    scenario, note = with_a_machine(scenario, faults)
    if note:
        say(note)
    folder = Folder.fresh(wanted)
    device = scenario.controller.device or folder.root.resolve() / "tty"
    controller = scenario.controller.model_copy(update={"device": device})
    async with AsyncExitStack() as stack:
        # The port is held until sortd starts, so that nothing else is given it meanwhile.
        reserved = stack.enter_context(socket.create_server(("127.0.0.1", scenario.sortd_port)))
        addresses = {"sortd_port": reserved.getsockname()[1], "controller": controller}
        say("Making the pictures ready")
        line = await stack.enter_async_context(
            open_line(scenario.model_copy(update=addresses), faults)
        )
        await asyncio.to_thread(folder.write, line)
        say("Teaching the recipe")
        await _teach(line, folder, say)
        scorer = await stack.enter_async_context(open_scorer(line, folder.line))
        say("Starting sortd")
        # Whatever holds up the event loop is done first: later, sortd would see a silent link.
        gc.collect()
        gc.freeze()
        stack.callback(gc.unfreeze)
        demo = Demo(line, folder, scorer)
        stack.push_async_callback(demo.close)
        if with_page:
            demo.page_url = await stack.enter_async_context(serve_page(line, scorer))
        reserved.close()
        await demo.until(
            lambda: demo.operator.is_running and scorer.recipes.running, START_PATIENCE_S
        )
        line.tick()
        line.late_s = 0.0
        line.start_faults()
        yield demo
