"""Which pieces of the sample each gate can take."""

import math
from bisect import bisect_left
from functools import reduce

from sortd.commissioning.budget import Budget, ballistics_at_last_call, exchange_s, last_call_s
from sortd.commissioning.forecast.sample import Limit, Routing, SampledPiece
from sortd.settings.line import Gate, Line
from sortd.tracking.belt_map import could_be_two
from sortd.tracking.dialects import dialect_of
from sortd.tracking.gates.banks import PLAIN_GATE, Bank, Nozzles
from sortd.tracking.gates.firings import AFTERMATH_S
from sortd.tracking.gates.planner import LARGEST_GROUP
from sortd.tracking.gates.schedule import GateSchedule, Stroke
from sortd.tracking.gates.sweeps import (
    Ballistics,
    Speeds,
    likely_give_mm,
    output_delays_s,
    switching_delay_s,
)
from sortd.tracking.spans import ANYWHERE, Span

NEIGHBOURS = 8  # on each side: no stroke is planned past more
WIDE_NEIGHBOURS = 4  # the same on a wide belt, in lengths of the longest piece
# How far the belt map may misplace a piece. A scan adds to it unless its output delay is known.
PLACING_DOUBT_MM = 0.1
PLACING_DOUBT_IN_SCANS = 1 / 3


def fire_gates(line: Line, budget: Budget, routing: Routing, pieces: list[SampledPiece]) -> None:
    # To a PLC that guards its own gates, the reject gate is one like any other.
    ejector = routing.reject_gate if dialect_of(line.controller).commands_gates else None
    for lane in sorted(line.gates, key=lambda each: line.gates[each].distance_mm):
        if lane != ejector:
            is_in_time = budget.gates_available_s[lane] >= budget.needed_s
            _SampleGate(line, lane, routing, pieces).sort(is_in_time)
    if ejector:
        _SampleGate(line, ejector, routing, pieces).eject()
        return
    for piece in pieces:
        if piece.lane is None and piece.taken_by is None:
            piece.loss = None  # it belongs at the end of the belt, with or without a verdict


def _seen_to_go_within_mm(line: Line, gate: Gate) -> dict[str | None, float]:
    """By lane: how far behind a piece a neighbour can lie, and be known in time to be gone."""
    within_mm: dict[str | None, float] = {}
    for lane, earlier in line.gates.items():
        news_s = earlier.stroke_s + earlier.closing_delay_s + earlier.jitter_s + AFTERMATH_S
        news_s += 2 * line.controller.scan_s + last_call_s(line) + exchange_s(line.controller) / 2
        if earlier.feedback and earlier.distance_mm < gate.distance_mm:
            apart_mm = gate.distance_mm - earlier.distance_mm
            within_mm[lane] = apart_mm - line.belt.speed_mm_per_s * news_s
    return within_mm


class _SampleGate:
    def __init__(self, line: Line, lane: str, routing: Routing, pieces: list[SampledPiece]) -> None:
        gate = line.gates[lane]
        self._line, self._pieces = line, pieces
        self._takes_doubt = lane == routing.reject_gate
        self._plans = dialect_of(line.controller).commands_gates
        speed_mm_per_s = line.belt.speed_mm_per_s
        self._give_mm = 0.0 if routing.reject_gate else likely_give_mm(line, speed_mm_per_s)
        self._schedule = GateSchedule(lane, gate)
        self._bank = Bank(gate, line.belt.tolerance_mm)
        self._starts_mm = [piece.place.start_mm for piece in pieces]
        self._schedule.shortest_s = routing.strokes_s.get(lane, gate.stroke_s)
        if self._plans:
            # A last try is made at the first reply after the last call.
            overdue_s = [share * exchange_s(line.controller) for share in (1 / 6, 1 / 2, 5 / 6)]
            self._ballistics = [ballistics_at_last_call(line, gate, each) for each in overdue_s]
        else:
            any_speed = Speeds(0.0, line.belt.max_speed_mm_per_s)
            self._ballistics = [Ballistics(line, gate, line.belt.speed_mm_per_s, any_speed)]
        self._gone_within_mm = _seen_to_go_within_mm(line, gate) | {lane: math.inf}
        soonest_s, latest_s = output_delays_s(line)
        scan_mm = line.belt.speed_mm_per_s * (latest_s - soonest_s)
        self._doubt_mm = PLACING_DOUBT_MM + PLACING_DOUBT_IN_SCANS * scan_mm

    def sort(self, is_in_time: bool) -> None:
        lane = self._schedule.lane
        for index, piece in enumerate(self._pieces):
            if piece.lane == lane and not (piece.loss or piece.taken_by):
                if not is_in_time:
                    piece.loss = Limit.TIMING
                else:
                    piece.loss = self._plan(index) if self._plans else self._aim_centred(index)
            elif self._takes_doubt and piece.loss is Limit.TOUCHING:
                self._aim_centred(index)
                piece.loss = None if piece.taken_by == piece.lane == lane else piece.loss

    def eject(self) -> None:
        """The reject gate fires at all that is unwanted or in doubt, whatever lies beside it."""
        lane = self._schedule.lane
        unwanted = [each for each in self._pieces if each.lane == lane or each.loss]
        for piece in unwanted:
            piece.taken_by = lane
            if piece.lane == lane:
                piece.loss = None
        for index, piece in enumerate(self._pieces):
            if piece.taken_by != lane:
                continue
            aim, nozzles = self._aim(piece), self._bank.covering(self._aim_across([piece]))
            others = self._in_the_way(index, [piece], nozzles)
            self._schedule.clear()
            stroke = self._fit(index, aim, self._clear(aim, others)) or self._fit(index, aim)
            blown_across = nozzles.sweep.widened(-self._line.belt.tolerance_mm)
            for other in others:
                if (
                    stroke
                    and self._blown(stroke).meets(other.place)
                    and blown_across.meets(other.across)
                ):
                    other.loss = other.loss or Limit.SWEEP

    def _plan(self, index: int) -> Limit | None:
        """As the planner does: the piece alone, or else with neighbours of its lane."""
        group = [piece := self._pieces[index]]
        aim = self._aim(piece)
        while True:
            nozzles = self._bank.covering(across := self._aim_across(group))
            if not nozzles.covers.holds(across):
                return Limit.REACH if len(group) == 1 else Limit.SWEEP
            others = self._in_the_way(index, group, nozzles)
            stroke = self._fit(index, aim, self._clear(aim, others), nozzles)
            if stroke and (len(group) == 1 or stroke.covers.holds(aim)):
                return self._fire(stroke, group, aim)
            free = self._fit(index, aim, ANYWHERE, nozzles)
            if free is None or (len(group) > 1 and not free.covers.holds(aim)):
                return Limit.VALVE_REST
            touched = (each for each in others if each.place.meets(free.sweep))
            partner = next((p for p in touched if p.lane == piece.lane and not p.loss), None)
            if partner is None or len(group) == LARGEST_GROUP:
                return self._try_likely_stroke(index)
            group.append(partner)
            aim = aim.joined(self._aim(partner))

    def _try_likely_stroke(self, index: int) -> Limit | None:
        piece = self._pieces[index]
        aim = self._aim(piece).widened(-self._give_mm)
        nozzles = self._bank.covering(self._aim_across([piece]))
        clear = self._clear(aim, self._in_the_way(index, [piece], nozzles))
        if not (stroke := self._fit(index, aim, clear, nozzles)):
            return Limit.SWEEP
        self._schedule.add(stroke)  # not `taken_by`: nothing confirms it, so it stays in the way
        return None

    def _aim_centred(self, index: int) -> Limit | None:
        """As a PLC does, which knows no neighbour's lane."""
        piece = self._pieces[index]
        if (stroke := self._fit(index, self._aim(piece))) is None:
            return Limit.VALVE_REST
        guarded = stroke.sweep.joined(piece.place.widened(self._line.fork.debounce_mm))
        if any(each.place.meets(guarded) for each in self._near(index) if each is not piece):
            return Limit.SWEEP
        return self._fire(stroke, [piece], self._aim(piece))

    def _fire(self, stroke: Stroke, group: list[SampledPiece], aim: Span) -> Limit | None:
        self._schedule.add(stroke)
        for piece in group:
            piece.taken_by = stroke.lane
        return Limit.AIM if group[0].luck < self._chance_of_missing(stroke, aim) else None

    def _chance_of_missing(self, stroke: Stroke, aim: Span) -> float:
        """For a stroke too short to be sure. The error is taken as the sum of two equal parts."""
        short_mm = aim.length_mm - stroke.covers.length_mm
        if short_mm <= 0:
            return 0.0
        return (short_mm / (short_mm + max(0.0, self._blown(stroke).length_mm))) ** 2

    def _blown(self, stroke: Stroke) -> Span:
        """What it usually touches, which is less than it could."""
        gate, speed_mm_per_s = self._schedule.gate, self._line.belt.speed_mm_per_s
        late_s = switching_delay_s(self._line)
        opens_mm = speed_mm_per_s * (late_s + gate.opening_delay_s)
        shuts_mm = speed_mm_per_s * (late_s + stroke.stroke_s + gate.closing_delay_s)
        return Span(opens_mm, shuts_mm).widened(gate.width_mm / 2).moved(stroke.place_mm)

    def _aim(self, piece: SampledPiece) -> Span:
        centre_mm = piece.place.centre_mm
        return Span(centre_mm - self._doubt_mm, centre_mm + self._doubt_mm)

    def _aim_across(self, group: list[SampledPiece]) -> Span:
        if not self._line.is_wide:
            return ANYWHERE
        centres = (Span(each.across.centre_mm, each.across.centre_mm) for each in group)
        return reduce(Span.joined, centres).widened(PLACING_DOUBT_MM)

    def _fit(
        self, index: int, aim: Span, clear: Span = ANYWHERE, nozzles: Nozzles = PLAIN_GATE
    ) -> Stroke | None:
        ballistics = self._ballistics[index % len(self._ballistics)]
        return self._schedule.fit(ballistics, aim, clear, nozzles=nozzles)

    def _near(self, index: int) -> list[SampledPiece]:
        if not self._line.is_wide:
            return self._pieces[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]
        near = self._pieces[index].place.widened(WIDE_NEIGHBOURS * self._line.belt.longest_piece_mm)
        first, last = (bisect_left(self._starts_mm, end_mm) for end_mm in near)
        return self._pieces[first:last]

    def _in_the_way(
        self, index: int, group: list[SampledPiece], nozzles: Nozzles
    ) -> list[SampledPiece]:
        start_mm, within_mm = group[0].place.start_mm, self._gone_within_mm

        def is_gone(piece: SampledPiece) -> bool:
            may_leave_half = could_be_two(piece.place.length_mm, self._line.belt)
            if may_leave_half and piece.taken_by != self._schedule.lane:
                return False
            return piece.place.start_mm - start_mm <= within_mm.get(piece.taken_by, -math.inf)

        beside = (each for each in self._near(index) if nozzles.sweep.meets(each.across))
        return [each for each in beside if each not in group and not is_gone(each)]

    def _clear(self, aim: Span, others: list[SampledPiece]) -> Span:
        start_mm, end_mm, centre_mm = -math.inf, math.inf, aim.centre_mm
        for other in others:
            if other.place.start_mm > centre_mm:
                end_mm = other.place.start_mm
                break
            start_mm = max(start_mm, other.place.end_mm)
        return Span(start_mm + self._doubt_mm, end_mm - self._doubt_mm)
