"""The one client of a controller's register map, for the daemon and for commissioning. Pure."""

import math
from collections import Counter, deque
from itertools import islice, takewhile
from typing import NamedTuple

from sortd.model.states import LineState
from sortd.model.windows import Window
from sortd.protocol.blocks import (
    COMMAND_SLOTS,
    PULSE_SLOTS,
    REPLY,
    REQUEST,
    Command,
    Output,
    Pulse,
    PulseFlag,
    PulseMode,
    Reply,
    Request,
    Result,
)
from sortd.protocol.wrapping import MASK_16, ahead_16, ahead_32
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates import sweeps
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import Span

# A shadow is cut no shorter than this many of the longest piece, so a lone piece is never cut.
STRETCH_IN_PIECES = 1.3
# A request of the last client's may still be on its way, with the ids that come next.
IDS_SKIPPED = 0x1000
TEST_REPORT_WITHIN_S = 2.0
MOST_BITS_PER_BYTE = 12
RESULTS = {result.value: result for result in Result}


def stretch_mm(line: Line) -> float:
    """A shadow longer than this gets a pulse for each such length."""
    scan_mm = line.belt.max_speed_mm_per_s * sweeps.switching_delay_s(line)
    longest_mm = line.belt.longest_piece_mm
    return max(STRETCH_IN_PIECES * longest_mm, longest_mm + scan_mm) + line.fork.debounce_mm


def wire_time_s(line: Line) -> float:
    """The most that one exchange's bytes take on a serial wire; nothing on Ethernet."""
    controller = line.controller
    size_bits = 2 * (REQUEST.size + REPLY.size) * MOST_BITS_PER_BYTE
    return size_bits / controller.baud if controller.device else 0.0


class Pulsing(NamedTuple):
    """When the controller is to pulse the camera."""

    mode: PulseMode
    stretch_mm: float
    early_mm: float = 0.0  # before a stretch's centre is under the camera


def controller_settings(line: Line, pulsing: Pulsing | None = None) -> dict[str, int]:
    """The fields of a `Request` that stay the same from one to the next."""
    pulsing = pulsing or Pulsing(PulseMode.SHADOWS, stretch_mm(line))
    belt = line.belt
    longest_stroke_s = max(gate.longest_stroke_s for gate in line.gates.values())
    # A scan sees the piece half a scan late, and its pulse's count another half.
    late_s = sweeps.switching_delay_s(line) + sum(sweeps.output_delays_s(line)) / 2
    camera_mm = max(0.0, line.camera.distance_mm - pulsing.early_mm - belt.speed_mm_per_s * late_s)
    return {
        "pulse_mode": pulsing.mode,
        "pulse_counts": round(pulsing.stretch_mm * belt.counts_per_mm),
        "camera_counts": round(camera_mm * belt.counts_per_mm),
        "debounce_counts": min(MASK_16, round(line.fork.debounce_mm * belt.counts_per_mm)),
        "backlash_counts": min(MASK_16, math.ceil(belt.backlash_mm * belt.counts_per_mm)),
        "max_on_ms": math.ceil(longest_stroke_s * 1e3),
        "watchdog_ms": round(line.controller.watchdog_s * 1e3),
        "count_us": 0 if belt.encoder else round(belt.count_time_s * 1e6),
    }


class Issued(NamedTuple):
    command: Command
    epoch: int | None  # None for a test firing
    issued_s: float


class Report(NamedTuple):
    command: Command
    result: Result | None  # None if it will never be known


class News(NamedTuple):
    """What one reply said that had not been said before."""

    restarted: bool  # or first heard from
    new_epoch: bool
    shadows: list[Shadow]
    reports: list[Report]


class ControllerClient:
    """Sends each command until it is taken, and hands on each report once."""

    def __init__(self, line: Line, counters: Counter[str]) -> None:
        self._line = line
        self._counters = counters
        self._frame_delay_s = sum(sweeps.frame_delays_s(line)) / 2
        self._late_s = sweeps.switching_delay_s(line)
        # A PLC may show a count that it acts on only in its next scan.
        self._unfired_counts = 2 * line.scan_mm * line.belt.counts_per_mm
        self._untaken: deque[Issued] = deque()
        self._unreported: dict[int, Issued] = {}
        self._heartbeat = self._last_id = self._pulse_ack = self._firing_ack = 0
        self._now_s = 0.0
        self.settings = controller_settings(line)
        self.belt = BeltMotion(line, counters)
        self.queue_size = self.gates = 0  # as the controller states them
        self.has_backlog = False  # of reports that did not fit in the last reply

    @property
    def room(self) -> int:
        """How many more commands the controller can hold."""
        return self.queue_size - len(self._untaken) - len(self._unreported)

    @property
    def has_commands(self) -> bool:
        return bool(self._untaken)

    def command(
        self, output: int, position_mm: float | None, stroke_s: float, nozzles: range = range(1)
    ) -> int:
        """Orders a stroke where the belt reaches a position, or at once for None. Gives its id."""
        self._last_id = (self._last_id + 1) & MASK_16
        position = self.belt.to_count(position_mm or 0)
        stroke_us = round(stroke_s * 1e6)
        command = Command(self._last_id, output, position, stroke_us, nozzles.start, len(nozzles))
        epoch = None if position_mm is None else self.belt.epoch
        self._untaken.append(Issued(command, epoch, self._now_s))
        return self._last_id

    def withdraw_test_firings(self) -> None:
        """One that a broken link has held up must not fire after the line has started."""
        self._untaken = deque(each for each in self._untaken if each.epoch is not None)

    def request(
        self, state: LineState = LineState.STOPPED, outputs: int = 0, recipe: int = 0
    ) -> Request:
        self._heartbeat = (self._heartbeat + 1) & MASK_16
        epoch = self._untaken[0].epoch if self._untaken else self.belt.epoch
        alike = takewhile(lambda each: each.epoch == epoch, islice(self._untaken, COMMAND_SLOTS))
        return Request(
            heartbeat=self._heartbeat,
            boot=self.belt.boot,
            epoch=self.belt.epoch if epoch is None else epoch,
            state=state,
            outputs=outputs | (Output.TEST_FIRING if epoch is None else 0),
            recipe=recipe,
            pulse_ack=self._pulse_ack,
            firing_ack=self._firing_ack,
            stall_us=math.ceil(1e6 * sweeps.stall_s(self._line, self.belt.speed_mm_per_s)),
            commands=tuple(each.command for each in alike),
            **self.settings,
        )

    def on_reply(self, reply: Reply, made: Window) -> News:
        belt, epoch = self.belt, self.belt.epoch
        restarted = not belt.follow(reply, made)
        self._now_s, self.queue_size, self.gates = made.latest_s, reply.queue_size, reply.gates
        reports = self._start_afresh(reply) if restarted else self._take_reports(reply)
        shadows = self._take_pulses(reply) if reply.pulses else []
        is_behind = self._pulse_ack != reply.newest_pulse
        self.has_backlog = is_behind or len(reply.firings) == COMMAND_SLOTS
        if not is_behind:
            # A scanned fork may already be shaded by a piece that the next scan will find.
            reported_to_mm = min(belt.to_mm(reply.reported_to), belt.position_mm)
            belt.reported_to_mm = reported_to_mm - self._scan_mm()
        return News(restarted, restarted or reply.epoch != epoch, shadows, reports)

    def _start_afresh(self, reply: Reply) -> list[Report]:
        """What the last controller had been told may or may not have been done."""
        reports = [
            Report(each.command, None) for each in (*self._unreported.values(), *self._untaken)
        ]
        self._untaken.clear()
        self._unreported.clear()
        self._last_id = (reply.newest_command + IDS_SKIPPED) & MASK_16
        self._firing_ack = reply.firings[-1].sequence if reply.firings else 0
        first = reply.pulses[0].sequence if reply.pulses else reply.newest_pulse + 1
        self._pulse_ack = (first - 1) & MASK_16
        return reports

    def _take_reports(self, reply: Reply) -> list[Report]:
        while self._untaken and ahead_16(self._untaken[0].command.id, reply.newest_command) <= 0:
            taken = self._untaken.popleft()
            self._unreported[taken.command.id] = taken
        if ahead_16(reply.newest_command, self._last_id) > 0:
            self._last_id = reply.newest_command
        reports = []
        for firing in reply.firings:
            self._firing_ack = firing.sequence
            if issued := self._unreported.pop(firing.command, None):
                reports.append(Report(issued.command, RESULTS.get(firing.result)))
        # A command whose moment has passed with no report: the controller's list overflowed.
        while self._unreported and len(reply.firings) < COMMAND_SLOTS:
            oldest = next(iter(self._unreported.values()))
            if not self._is_overdue(oldest, reply):
                break
            reports.append(Report(self._unreported.pop(oldest.command.id).command, None))
            self._counters["firings-unreported"] += 1
        return reports

    def _is_overdue(self, issued: Issued, reply: Reply) -> bool:
        if issued.epoch is None:
            return self._now_s > issued.issued_s + TEST_REPORT_WITHIN_S
        passed = ahead_32(reply.count, issued.command.position) > self._unfired_counts
        return passed or issued.epoch != reply.epoch

    def _take_pulses(self, reply: Reply) -> list[Shadow]:
        shadows = []
        for pulse in reply.pulses:
            # An outage can lose any number, so only the last few taken can be repeats.
            lost = (pulse.sequence - self._pulse_ack - 1) & MASK_16
            if lost <= MASK_16 - PULSE_SLOTS:
                self._pulse_ack = pulse.sequence
                shadows.append(self._shadow_of(pulse, lost))
        return shadows

    def _shadow_of(self, pulse: Pulse, lost_before: int) -> Shadow:
        belt = self.belt
        lead_mm, trail_mm = belt.to_mm(pulse.lead), belt.to_mm(pulse.trail)
        pulsed = belt.when(pulse.at_us)
        # A scan finds each edge up to one scan late.
        half_scan_mm = self._scan_mm() / 2
        late_mm = self._late_s * belt.speed_mm_per_s / 2 or half_scan_mm
        return Shadow(
            boot=belt.boot,
            sequence=pulse.sequence,
            seen_s=pulsed.latest_s,
            pulsed=pulsed if pulse.flags & PulseFlag.PULSED else None,
            epoch=pulse.epoch,
            lead_mm=lead_mm,
            span=Span(lead_mm, max(lead_mm, trail_mm)).moved(-late_mm),
            edge_doubt_mm=half_scan_mm,
            pulse_mm=belt.to_mm(pulse.count) + belt.speed_mm_per_s * self._frame_delay_s,
            cut_at_lead=bool(pulse.flags & PulseFlag.CUT_AT_LEAD),
            cut_at_trail=bool(pulse.flags & PulseFlag.CUT_AT_TRAIL),
            lost_before=lost_before,
        )

    def _scan_mm(self) -> float:
        return self._late_s and self._late_s * self.belt.likely_speeds.highest
