"""The gates as they stand now: where the belt is, how fast it may go, and how soon they can act."""

from collections.abc import Mapping

from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.banks import Bank
from sortd.tracking.gates.client import wire_time_s
from sortd.tracking.gates.schedule import GateSchedule
from sortd.tracking.gates.sweeps import Ballistics, Speeds, likely_give_mm
from sortd.tracking.spans import Span

# A command that must not be late is on its way this long before its count, beside the link's time.
SPARE_S = 0.02
EXCHANGES_TO_COMMAND = 3  # the poll that brings the news, one that is under way, and its own
SLOWEST_ANSWER_S = 0.05  # beside the wire's time; a longer silence is a fault, not the link's pace
SMOOTHING = 0.05


class Aiming:
    def __init__(self, line: Line, belt: BeltMotion) -> None:
        self._line = line
        self._belt = belt
        self._round_trip_s = self._between_replies_s = (
            line.controller.poll_s + line.controller.scan_s
        )
        self._slowest_exchange_s = SLOWEST_ANSWER_S + wire_time_s(line)
        self.schedules = {name: GateSchedule(name, gate) for name, gate in line.gates.items()}
        self.banks = {name: Bank(gate, line.belt.tolerance_mm) for name, gate in line.gates.items()}

    def set_strokes(self, strokes_s: Mapping[str, float]) -> None:
        for name, schedule in self.schedules.items():
            schedule.shortest_s = strokes_s.get(name, schedule.gate.stroke_s)

    def start_epoch(self) -> None:
        for schedule in self.schedules.values():
            schedule.clear()

    def on_reply(self, was_hurried: bool) -> None:
        """An exchange that did not wait for the poll shows how long the link itself takes."""
        silence_s = min(self._belt.silence_s, self._slowest_exchange_s)
        self._between_replies_s += SMOOTHING * (silence_s - self._between_replies_s)
        if was_hurried:
            self._round_trip_s += SMOOTHING * (silence_s - self._round_trip_s)

    @property
    def notice_mm(self) -> float:
        """A command sent this far ahead of its count is all but sure to be in time."""
        return self.last_call_mm + self._belt.speed_mm_per_s * SPARE_S

    @property
    def last_call_mm(self) -> float:
        """One sent any later is likely to be late."""
        ahead_s = self._between_replies_s + (EXCHANGES_TO_COMMAND - 1) * self._round_trip_s
        return self._belt.speed_mm_per_s * ahead_s

    @property
    def likely_give_mm(self) -> float:
        return likely_give_mm(self._line, self._belt.speed_mm_per_s)

    def earliest_place_mm(self, lane: str) -> float:
        """A stroke short of this place would be late."""
        in_flight_mm = self._belt.speed_mm_per_s * self._round_trip_s
        return self._belt.position_mm + in_flight_mm - self.schedules[lane].gate.distance_mm

    def to_firing_mm(self, lane: str, aim: Span) -> float:
        """About how far the belt has to run until a stroke at `aim` begins."""
        schedule = self.schedules[lane]
        early_s = schedule.gate.opening_delay_s + schedule.shortest_s / 2
        place_mm = aim.start_mm - self._belt.speed_mm_per_s * early_s
        return place_mm + schedule.gate.distance_mm - self._belt.position_mm

    def swept_to_mm(self, lane: str, aim: Span) -> float:
        """No stroke at this aim is still open once this place is under the gate."""
        schedule = self.schedules[lane]
        open_mm = self._belt.speed_mm_per_s * (schedule.shortest_s + schedule.gate.closing_delay_s)
        return aim.end_mm + schedule.gate.width_mm + self._line.belt.tolerance_mm + open_mm

    def ballistics(self, lane: str, aim: Span) -> Ballistics:
        gate, belt = self.schedules[lane].gate, self._belt
        until_mm = self.swept_to_mm(lane, aim) + gate.distance_mm
        # The belt's slowness matters only until the gate has opened.
        opened_mm = aim.start_mm + gate.distance_mm + gate.width_mm / 2 - belt.position_mm
        lowest = belt.possible_speeds(opened_mm).lowest
        possible = Speeds(lowest, belt.possible_speeds(until_mm - belt.position_mm).highest)
        lead_s = opened_mm / belt.speed_mm_per_s
        return Ballistics(self._line, gate, belt.speed_mm_per_s, possible, lead_s)
