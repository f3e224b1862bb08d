"""The controller under a technician's hand, one exchange at a time. The feeder is never run."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from sortd.devices.links.link import Exchange
from sortd.devices.links.opening import open_link
from sortd.model.errors import InputError, LinkError, SortdError
from sortd.protocol.blocks import Input, Output, PulseMode, Reply, Request, Result
from sortd.settings.line import Line
from sortd.tracking.dialects import GATES, dialect_of
from sortd.tracking.gates.client import ControllerClient
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import ANYWHERE, Span

LINK_PATIENCE_S = 3.0  # an Arduino restarts when its port is opened
REPORT_PATIENCE_S = 2.0
PAUSE_S = 0.002
PULSES_KEPT = 64


@dataclass(frozen=True, slots=True)
class Passing:
    """A piece that the fork saw, or a wide belt's camera, placed by how far the belt had run."""

    epoch: int
    lead_mm: float
    trail_mm: float
    across: Span = ANYWHERE

    @property
    def centre_mm(self) -> float:
        return (self.lead_mm + self.trail_mm) / 2

    @property
    def length_mm(self) -> float:
        return self.trail_mm - self.lead_mm


class Bench:
    def __init__(self, line: Line) -> None:
        if not dialect_of(line.controller).commands_gates:
            raise InputError(
                f"with {line.controller.link}, only the PLC can reach the encoder and the gates",
                "Measure and test them from the PLC, and type the figures into the line file.",
                line.source.place("controller", "link"),
            )
        self.client = ControllerClient(line, Counter())
        # A shadow is never cut, since a strip is measured by it and the file's lengths are guesses.
        self.client.settings["pulse_counts"] = 0
        self.belt = self.client.belt
        self.passings: deque[Passing] = deque()
        self.pulses: deque[Shadow] = deque(maxlen=PULSES_KEPT)  # the stretches that had one
        self.results: dict[int, Result | None] = {}  # by the id that `client.command` gave
        self.clock_contradictions = 0
        self._runner = asyncio.Runner()
        self._link = open_link(line.controller, GATES)
        self._outputs = 0
        self._pause: Callable[[], None] = partial(time.sleep, PAUSE_S)
        self._counts_per_mm = line.belt.counts_per_mm
        self._has_fork = self._follows_the_fork = not line.is_wide

    def __enter__(self) -> Self:
        try:
            self.catch_up()
        except BaseException:
            self._close()
            raise
        self.passings.clear()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._outputs:
                self.arm(False)
        except LinkError:
            pass  # its watchdog closes the gates
        finally:
            self._close()

    def _close(self) -> None:
        self._runner.run(self._link.close())
        self._runner.close()

    def arm(self, armed: bool) -> None:
        self._outputs = Output.ARMED | Output.AMBER if armed else 0
        self.exchange()

    @contextmanager
    def pulsing(self, every_mm: float) -> Iterator[None]:
        """Meanwhile the camera is pulsed along the belt, whatever lies on it."""
        usual = dict(self.client.settings)
        counts = max(1, round(every_mm * self._counts_per_mm))
        self._change({"pulse_mode": PulseMode.ALWAYS, "pulse_counts": counts, "camera_counts": 0})
        try:
            yield
        finally:
            self._change(usual)

    @contextmanager
    def doing(self, work: Callable[[], None]) -> Iterator[None]:
        """Meanwhile `run_until` does this between exchanges, in place of a pause."""
        pause, self._pause = self._pause, work
        try:
            yield
        finally:
            self._pause = pause

    def _change(self, settings: dict[str, int]) -> None:
        """The change cuts a stretch short, whose pulse and shadow are passed over."""
        self._follows_the_fork = False
        self.client.settings.update(settings)
        self.exchange()
        self.catch_up()
        self.pulses.clear()
        self._follows_the_fork = self._has_fork and settings["pulse_mode"] != PulseMode.ALWAYS

    def release_stop(self) -> None:
        """A person is about to fire a gate, which an emergency stop's latch would prevent."""
        if self.exchange().block.inputs & Input.EMERGENCY_STOP:
            raise SortdError("the emergency stop is pressed", "Make the line safe, and release it.")
        self.exchange(Output.RESET_STOP)

    def result(self, command_id: int, patience_s: float = REPORT_PATIENCE_S) -> Result | None:
        self.run_until(lambda: command_id in self.results, patience_s)
        return self.results.get(command_id)

    def run_until(self, done: Callable[[], object], patience_s: float) -> bool:
        deadline_s = time.monotonic() + patience_s
        while not done() and time.monotonic() < deadline_s:
            self._pause()
            self.exchange()
        return bool(done())

    def catch_up(self) -> Reply:
        """Collects whatever happened while nobody was asking."""
        deadline_s = time.monotonic() + REPORT_PATIENCE_S
        while (reply := self.exchange().block).pulses or reply.firings:
            if time.monotonic() > deadline_s:
                break
        return reply

    def exchange(self, extra_outputs: int = 0) -> Exchange[Reply]:
        exchange = self._retry(self.client.request(outputs=self._outputs | extra_outputs))
        boot = self.belt.boot
        if boot and exchange.block.boot != boot:
            raise LinkError("the controller restarted", "Check its power supply, and begin again.")
        news = self.client.on_reply(exchange.block, exchange.made)
        if boot and news.restarted:
            self.clock_contradictions += 1
        self.pulses += (shadow for shadow in news.shadows if shadow.pulsed)
        for shadow in news.shadows if self._follows_the_fork else ():
            trail_mm = shadow.lead_mm + shadow.span.length_mm
            self.passings.append(Passing(shadow.epoch, shadow.lead_mm, trail_mm))
        self.results |= {report.command.id: report.result for report in news.reports}
        return exchange

    def _retry(self, request: Request) -> Exchange[Reply]:
        deadline_s = time.monotonic() + LINK_PATIENCE_S
        while True:
            try:
                return self._runner.run(self._link.exchange(request))
            except LinkError:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.05)
