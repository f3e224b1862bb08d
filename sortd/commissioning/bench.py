"""The controller under a technician's hand, one exchange at a time. The feeder is never run."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from sortd.devices.links.link import Exchange
from sortd.devices.links.opening import open_link
from sortd.model.errors import InputError, LinkError, SortdError
from sortd.protocol.blocks import SLOTS, Command, Input, Output, Reply, Request, Result
from sortd.protocol.wrapping import MASK_16, ahead_16
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.dialects import GATES, dialect_of
from sortd.tracking.gates.tracker import controller_settings

LINK_PATIENCE_S = 3.0  # an Arduino restarts when its port is opened
REPORT_PATIENCE_S = 2.0
PAUSE_S = 0.002


@dataclass(frozen=True, slots=True)
class Passing:
    """A piece that went through the fork, placed by how far the belt had run."""

    epoch: int
    lead_mm: float
    trail_mm: float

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
        self.belt = BeltMotion(line, Counter())
        self.settings = controller_settings(line)
        self.passings: deque[Passing] = deque()
        self.results: dict[int, Result] = {}  # by the number that `send` returned
        self.clock_contradictions = 0
        self._runner = asyncio.Runner()
        self._link = open_link(line.controller, GATES)
        self._commands: dict[int, Command] = {}
        self._outputs = 0
        self._heartbeat = self._trigger_ack = self._firing_ack = self._number = 0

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
        self._commands.clear()
        self.exchange()

    def release_stop(self) -> None:
        """A person is about to fire a gate, which an emergency stop's latch would prevent."""
        if self.exchange().block.inputs & Input.EMERGENCY_STOP:
            raise SortdError("the emergency stop is pressed", "Make the line safe, and release it.")
        self.exchange(Output.RESET_STOP)

    def send(self, gate: int, position_mm: float | None, stroke_s: float) -> int:
        """Orders a stroke where the belt reaches a position, or at once for None."""
        self._number = (self._number + 1) & MASK_16
        self._commands[self._number] = Command(
            self.belt.epoch,
            self._number,
            gate,
            self.belt.to_count(position_mm or 0),
            round(stroke_s * 1e6),
            at_once=position_mm is None,
        )
        return self._number

    def result(self, number: int, patience_s: float = REPORT_PATIENCE_S) -> Result | None:
        self.run_until(lambda: number in self.results, patience_s)
        return self.results.get(number)

    def run_until(self, done: Callable[[], object], patience_s: float) -> bool:
        deadline_s = time.monotonic() + patience_s
        while not done() and time.monotonic() < deadline_s:
            time.sleep(PAUSE_S)
            self.exchange()
        return bool(done())

    def catch_up(self) -> Reply:
        """Collects whatever happened while nobody was asking."""
        deadline_s = time.monotonic() + REPORT_PATIENCE_S
        while (reply := self.exchange().block).triggers or reply.firings:
            if time.monotonic() > deadline_s:
                break
        return reply

    def exchange(self, extra_outputs: int = 0) -> Exchange[Reply]:
        self._heartbeat = (self._heartbeat + 1) & MASK_16
        request = Request(
            heartbeat=self._heartbeat,
            boot=self.belt.boot,
            outputs=self._outputs | extra_outputs,
            trigger_ack=self._trigger_ack,
            firing_ack=self._firing_ack,
            commands=tuple(self._commands.values())[:SLOTS],
            **self.settings,
        )
        exchange = self._retry(request)
        reply = exchange.block
        if self.belt.boot and reply.boot != self.belt.boot:
            raise LinkError("the controller restarted", "Check its power supply, and begin again.")
        if not self.belt.boot:
            # Clear of the numbers of a daemon's last commands, which it would take for repeats.
            self._number = reply.newest_trigger + 0x4000
            self._trigger_ack = reply.newest_trigger
        was_known = bool(self.belt.boot)
        if not self.belt.follow(reply, exchange.made) and was_known:
            self.clock_contradictions += 1
        self._take(reply)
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

    def _take(self, reply: Reply) -> None:
        for trigger in reply.triggers:
            if ahead_16(trigger.sequence, self._trigger_ack) > 0:
                self._trigger_ack = trigger.sequence
                lead_mm, trail_mm = self.belt.to_mm(trigger.lead), self.belt.to_mm(trigger.trail)
                self.passings.append(Passing(trigger.epoch, lead_mm, trail_mm))
        for firing in reply.firings:
            self._firing_ack = firing.sequence
            if self._commands.pop(firing.piece, None):
                self.results[firing.piece] = Result(firing.result)
