"""A sample of random feed, put through the planner's own margins on paper."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from itertools import pairwise
from random import Random

from sortd.commissioning.budget import Budget, ballistics_at_last_call, last_call_s
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of
from sortd.tracking.gates.client import stretch_mm
from sortd.tracking.gates.firings import AFTERMATH_S
from sortd.tracking.gates.planner import LARGEST_GROUP
from sortd.tracking.gates.schedule import GateSchedule, Stroke
from sortd.tracking.gates.sweeps import switching_delay_s
from sortd.tracking.placing import RIM_MM, RIM_SHARE
from sortd.tracking.spans import Span

PIECES = 1500
TOUCHING_SHARE = 0.05
UNPARTED_SHARE = 0.1  # of the touching pairs, which vision takes for one piece
NEIGHBOURS = 8  # on each side: no stroke is planned past more


class Limit(StrEnum):
    """What keeps pieces from their bins."""

    SWEEP = "sweep"
    VALVE_REST = "valve-rest"
    AIM = "aim"
    TOUCHING = "touching"
    CAMERA = "camera"
    PAIRING = "pairing"
    TIMING = "timing"
    LINK = "link"
    QUEUE = "queue"
    ONE_AT_A_TIME = "one-at-a-time"
    BELT = "belt"


@dataclass(frozen=True, slots=True)
class Routing:
    """What a recipe asks of the gates."""

    lanes: Sequence[str | None]  # equally likely; None is the end of the belt
    strokes_s: Mapping[str, float]
    reject_gate: str | None = None


@dataclass(slots=True, eq=False)
class SampledPiece:
    place: Span
    lane: str | None
    luck: float  # from 0 to 1: settles whatever is left to chance
    loss: Limit | None = None
    taken_by: str | None = None


def mean_length_mm(line: Line) -> float:
    return (line.belt.shortest_piece_mm + line.belt.longest_piece_mm) / 2


def losses_at(
    line: Line, budget: Budget, routing: Routing, feed_per_s: float
) -> list[Limit | None]:
    """For each piece of the sample, why it misses its bin, or None if it does not."""
    pieces = _lay(line, routing.lanes, feed_per_s)
    _picture(line, budget, pieces)
    gates = _Gates(line, routing, pieces)
    # To a PLC that guards its own gates, the reject gate is one like any other.
    ejector = routing.reject_gate if dialect_of(line.controller).commands_gates else None
    for name in sorted(line.gates, key=lambda each: line.gates[each].distance_mm):
        if name != ejector:
            gates.sort(name, is_in_time=budget.gates_available_s[name] >= budget.needed_s)
    if ejector:
        gates.eject(ejector)
    return [piece.loss if piece.lane or ejector else None for piece in pieces]


@cache
def _draws() -> list[tuple[float, ...]]:
    """Four numbers a piece, each spread evenly from 0 to 1. They serve every rate alike."""
    random, shares = Random(0), [(index + 0.5) / PIECES for index in range(PIECES)]
    return list(zip(*(random.sample(shares, PIECES) for _ in range(4)), strict=True))


def _lay(line: Line, lanes: Sequence[str | None], feed_per_s: float) -> list[SampledPiece]:
    belt, apart = line.belt, 1 - TOUCHING_SHARE
    mean_gap_mm = max(0.0, belt.speed_mm_per_s / feed_per_s - mean_length_mm(line))
    pieces, end_mm = [], 0.0
    for gap, size, lane, luck in _draws():
        start_mm = end_mm + max(0.0, -math.log(gap / apart)) * mean_gap_mm / apart
        end_mm = start_mm + size * belt.longest_piece_mm + (1 - size) * belt.shortest_piece_mm
        pieces.append(SampledPiece(Span(start_mm, end_mm), lanes[int(lane * len(lanes))], luck))
    return pieces


def _picture(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    """Marks the pieces that get no verdict of their own."""
    for ahead, behind in pairwise(pieces):
        if ahead.place.end_mm == behind.place.start_mm and behind.luck < UNPARTED_SHARE:
            ahead.loss = behind.loss = Limit.TOUCHING
    if dialect_of(line.controller).commands_gates:
        _pulse_each_stretch(line, budget, pieces)
    else:
        _ask_about_each_shadow(line, budget, pieces)


def _shadows(pieces: list[SampledPiece], unseen_gap_mm: float) -> list[list[SampledPiece]]:
    shadows = [[pieces[0]]]
    for ahead, behind in pairwise(pieces):
        if behind.place.start_mm - ahead.place.end_mm > unseen_gap_mm:
            shadows.append([])
        shadows[-1].append(behind)
    return shadows


def _pulse_each_stretch(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    speed_mm_per_s, longest_mm = line.belt.speed_mm_per_s, stretch_mm(line)
    scan_mm = speed_mm_per_s * switching_delay_s(line)
    frame_mm = speed_mm_per_s * (budget.steps_s["exposure"] + budget.steps_s["transfer"])
    window_mm = speed_mm_per_s * budget.pairing_window_s
    pictured, last_piece = Span(-math.inf, -math.inf), pieces[0]
    for shadow in _shadows(pieces, line.fork.debounce_mm + scan_mm / 2):
        start_mm, end_mm = shadow[0].place.start_mm, shadow[-1].place.end_mm
        unseen = set(shadow)
        while start_mm < end_mm:
            stretch = Span(start_mm, min(end_mm, start_mm + longest_mm))
            apart_mm = stretch.centre_mm - pictured.centre_mm
            if apart_mm >= frame_mm:
                unseen -= {piece for piece in shadow if piece.place.meets(stretch)}
                # Two pulses within one window are told apart by their pictures, unless alike.
                unlike_mm = RIM_MM + RIM_SHARE * stretch.length_mm
                if apart_mm < window_mm and abs(stretch.length_mm - pictured.length_mm) < unlike_mm:
                    last_piece.loss = last_piece.loss or Limit.PAIRING
                pictured = stretch
            start_mm = stretch.end_mm
        for piece in unseen:
            piece.loss = piece.loss or Limit.CAMERA
        last_piece = shadow[-1]


def _ask_about_each_shadow(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    speed_mm_per_s, free_from_mm = line.belt.speed_mm_per_s, -math.inf
    scan_mm = line.belt.max_speed_mm_per_s * line.controller.scan_s
    for shadow in _shadows(pieces, line.fork.debounce_mm + RIM_MM + scan_mm):
        centre_mm = (shadow[0].place.start_mm + shadow[-1].place.end_mm) / 2
        if centre_mm < free_from_mm:
            loss = Limit.ONE_AT_A_TIME
        else:
            loss = Limit.TOUCHING if len(shadow) > 1 else None
            free_from_mm = centre_mm + speed_mm_per_s * budget.needed_s
        for piece in shadow:
            piece.loss = loss


class _Gates:
    def __init__(self, line: Line, routing: Routing, pieces: list[SampledPiece]) -> None:
        self._line, self._routing, self._pieces = line, routing, pieces
        self._plans = dialect_of(line.controller).commands_gates
        # How far from its true place the belt map may put a piece.
        self._doubt_mm = 0.2 + line.belt.speed_mm_per_s * switching_delay_s(line) / 3

    def sort(self, lane: str, is_in_time: bool) -> None:
        self._begin(lane)
        for index, piece in enumerate(self._pieces):
            if piece.lane == lane and not (piece.loss or piece.taken_by):
                if not is_in_time:
                    piece.loss = Limit.TIMING
                else:
                    piece.loss = self._plan(index) if self._plans else self._aim_centred(index)

    def eject(self, lane: str) -> None:
        """The reject gate fires at all that is unwanted or in doubt, whatever lies beside it."""
        self._begin(lane)
        unwanted = [each for each in self._pieces if each.lane == lane or each.loss]
        for piece in unwanted:
            piece.taken_by = lane
            if piece.lane == lane:
                piece.loss = None
        for index, piece in enumerate(self._pieces):
            if piece.taken_by != lane:
                continue
            aim, others = self._aim(piece), self._in_the_way(index, [piece])
            self._schedule.strokes.clear()
            stroke = self._fit(aim, self._clear(aim, others)) or self._fit(aim)
            for other in others:
                if stroke and stroke.sweep.meets(other.place):
                    other.loss = other.loss or Limit.SWEEP

    def _begin(self, lane: str) -> None:
        line, gate = self._line, self._line.gates[lane]
        self._schedule = GateSchedule(lane, gate)
        self._schedule.shortest_s = self._routing.strokes_s.get(lane, gate.stroke_s)
        self._ballistics = ballistics_at_last_call(line, gate)
        # The lanes whose pieces a sensor has seen go by the time that this gate must be commanded.
        self._gone = {lane}
        for name, earlier in line.gates.items():
            news_s = earlier.stroke_s + earlier.closing_delay_s + AFTERMATH_S + last_call_s(line)
            apart_s = (gate.distance_mm - earlier.distance_mm) / line.belt.speed_mm_per_s
            if earlier.feedback and apart_s > news_s:
                self._gone.add(name)

    def _plan(self, index: int) -> Limit | None:
        """As the planner does: the piece alone, or else with neighbours of its lane."""
        group = [piece := self._pieces[index]]
        aim = self._aim(piece)
        while True:
            others = self._in_the_way(index, group)
            stroke = self._fit(aim, self._clear(aim, others))
            if stroke and (len(group) == 1 or stroke.covers.holds(aim)):
                return self._fire(stroke, group, aim)
            if (free := self._fit(aim)) is None:
                return Limit.VALVE_REST
            touched = (each for each in others if each.place.meets(free.sweep))
            partner = next((p for p in touched if p.lane == piece.lane and not p.loss), None)
            if partner is None or len(group) == LARGEST_GROUP:
                return Limit.SWEEP
            group.append(partner)
            aim = aim.joined(self._aim(partner))

    def _aim_centred(self, index: int) -> Limit | None:
        """As a PLC does, which knows no neighbour's lane."""
        piece = self._pieces[index]
        if (stroke := self._fit(self._aim(piece))) is None:
            return Limit.VALVE_REST
        if any(each.place.meets(stroke.sweep) for each in self._near(index) if each is not piece):
            return Limit.SWEEP
        return self._fire(stroke, [piece], self._aim(piece))

    def _fire(self, stroke: Stroke, group: list[SampledPiece], aim: Span) -> Limit | None:
        self._schedule.strokes.append(stroke)
        for piece in group:
            piece.taken_by = stroke.lane
        return Limit.AIM if group[0].luck < self._chance_of_missing(stroke, aim) else None

    def _chance_of_missing(self, stroke: Stroke, aim: Span) -> float:
        """For a stroke too short to be sure. The error is taken as the sum of two equal parts."""
        short_mm = aim.length_mm - stroke.covers.length_mm
        if short_mm <= 0:
            return 0.0
        gate = self._schedule.gate
        open_s = stroke.stroke_s + gate.closing_delay_s - gate.opening_delay_s
        blown_mm = max(0.0, gate.width_mm + self._line.belt.speed_mm_per_s * open_s)
        return (short_mm / (short_mm + blown_mm)) ** 2

    def _aim(self, piece: SampledPiece) -> Span:
        centre_mm = piece.place.centre_mm
        return Span(centre_mm - self._doubt_mm, centre_mm + self._doubt_mm)

    def _fit(self, aim: Span, *clear: Span) -> Stroke | None:
        return self._schedule.fit(self._ballistics, aim, *clear)

    def _near(self, index: int) -> list[SampledPiece]:
        return self._pieces[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]

    def _in_the_way(self, index: int, group: list[SampledPiece]) -> list[SampledPiece]:
        near = self._near(index)
        return [each for each in near if each.taken_by not in self._gone and each not in group]

    def _clear(self, aim: Span, others: list[SampledPiece]) -> Span:
        start_mm, end_mm, centre_mm = -math.inf, math.inf, aim.centre_mm
        for other in others:
            if other.place.start_mm > centre_mm:
                end_mm = other.place.start_mm
                break
            start_mm = other.place.end_mm
        return Span(start_mm + self._doubt_mm, end_mm - self._doubt_mm)
