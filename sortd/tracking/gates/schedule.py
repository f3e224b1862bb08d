"""One gate's strokes along the belt: where another fits, between its neighbours and its rests."""

import math
from collections import deque
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from sortd.settings.line import Gate
from sortd.tracking.gates.banks import PLAIN_GATE, AirSupply, Nozzles
from sortd.tracking.gates.sweeps import Ballistics, Speeds
from sortd.tracking.piece import Piece, StrokeFate
from sortd.tracking.spans import ANYWHERE, Span

STROKES_KEPT = 64  # for each nozzle
STROKES_OUT_OF_ORDER = 8
ROUNDING_MM = 1e-6  # a stroke is often fitted exactly to its aim, or against a neighbour


class Stroke(NamedTuple):
    lane: str
    place_mm: float  # under the gate's centre when the valve is to be energised
    position_mm: float  # how far the belt has then run
    stroke_s: float
    order_s: float  # the stroke as it is commanded
    ballistics: Ballistics
    covers: Span
    sweep: Span
    shut_at_mm: float  # as a position
    ready_at_mm: float  # as a place
    on_from_mm: float  # the place of the first stroke that this one is joined to, or its own
    nozzles: Nozzles
    fate: StrokeFate

    def is_sure_of(self, piece: Piece) -> bool:
        return self.covers.holds(piece.aim) and self.nozzles.covers.holds(piece.aim_across)

    def may_touch(self, piece: Piece) -> bool:
        return self.sweep.meets(piece.extent) and self.nozzles.sweep.meets(piece.across)

    def suits(self, aim: Span, speeds: Speeds) -> bool:
        """Whether it does for that aim what it was planned to, if the belt had those speeds."""
        fit = self.ballistics.speeds_that_cover(aim.moved(-self.place_mm), self.stroke_s)
        return fit.lowest <= speeds.lowest and speeds.highest <= fit.highest


class Neighbours(NamedTuple):
    """Of a place, among the strokes of some nozzles."""

    before: Stroke | None  # the one whose rest ends last
    after: Stroke | None
    others_ready_mm: float  # where the nozzles that `before` leaves out have rested


class GateSchedule:
    def __init__(self, lane: str, gate: Gate) -> None:
        self.lane = lane
        self.gate = gate
        self.shortest_s = gate.stroke_s  # a recipe may set another
        self._by_nozzle: list[deque[Stroke]] = [
            deque(maxlen=STROKES_KEPT) for _ in range(gate.nozzles)
        ]
        self._air = AirSupply(gate.max_open) if gate.max_open < gate.nozzles else None

    def add(self, stroke: Stroke) -> None:
        for number in stroke.nozzles.numbers:
            self._by_nozzle[number].append(stroke)
        if self._air:
            self._air.add(self._open_over(stroke), stroke.nozzles.numbers)

    def clear(self) -> None:
        for strokes in self._by_nozzle:
            strokes.clear()
        if self._air:
            self._air.clear()

    def strokes_past(self, place_mm: float, nozzles: Nozzles) -> Iterator[Stroke]:
        """Those nozzles' strokes that can touch anything past that place, the newest first."""
        for number in nozzles.numbers:
            passed = 0
            for stroke in reversed(self._by_nozzle[number]):
                if stroke.sweep.end_mm >= place_mm:
                    yield stroke
                elif (passed := passed + 1) > STROKES_OUT_OF_ORDER:
                    break

    def has_air_for(self, *strokes: Stroke) -> bool:
        """Several must lie side by side, and are taken to be open together."""
        if self._air is None:
            return True
        numbers = range(strokes[0].nozzles.numbers.start, strokes[-1].nozzles.numbers.stop)
        return self._air.allows(reduce(Span.joined, map(self._open_over, strokes)), numbers)

    def fit(
        self,
        ballistics: Ballistics,
        aim: Span,
        clear: Span = ANYWHERE,
        after_mm: float = -math.inf,
        nozzles: Nozzles = PLAIN_GATE,
    ) -> Stroke | None:
        """The shortest stroke past `after_mm` that covers `aim` and sweeps only within `clear`.

        A valve whose longest stroke cannot be sure of so much is given that stroke, centred.
        """
        stroke_s = self._within_limits_s(ballistics, ballistics.stroke_to_cover_s(aim.length_mm))
        reach = ballistics.reach(stroke_s)
        first_mm, last_mm = aim.end_mm - reach.covers.end_mm, aim.start_mm - reach.covers.start_mm
        best_mm = (first_mm + last_mm) / 2
        earliest_mm = max(min(first_mm, best_mm), clear.start_mm - reach.sweep.start_mm, after_mm)
        latest_mm = min(max(last_mm, best_mm), clear.end_mm - reach.sweep.end_mm)
        before, after, others_ready_mm = self._around(best_mm, nozzles)
        if after:
            latest_mm = min(latest_mm, after.place_mm - reach.busy_mm)
        rested_mm = max(earliest_mm, before.ready_at_mm) if before else earliest_mm
        if rested_mm <= latest_mm:
            place_mm = min(max(best_mm, rested_mm), latest_mm)
            stroke = self._stroke(ballistics, place_mm, stroke_s, nozzles)
            return stroke if self.has_air_for(stroke) else None
        if before and earliest_mm <= latest_mm:
            joined = self._joined(ballistics, before, Span(last_mm, aim.end_mm), nozzles)
            in_time = joined and joined.place_mm >= max(after_mm, others_ready_mm)
            if joined and in_time and clear.holds(joined.sweep) and self.has_air_for(joined):
                return None if after and joined.ready_at_mm > after.place_mm else joined
        return None

    def next_from(
        self, ballistics: Ballistics, place_mm: float, until_mm: float, nozzles: Nozzles
    ) -> Stroke:
        """The first stroke that the valves can make from a place on, to `until_mm` at most."""
        if last := self._around(math.inf, nozzles).before:
            place_mm = max(place_mm, last.ready_at_mm)
        covers_from_mm = place_mm + ballistics.reach(0).covers.start_mm
        needed_s = ballistics.stroke_to_cover_s(until_mm - covers_from_mm)
        return self._stroke(
            ballistics, place_mm, self._within_limits_s(ballistics, needed_s), nozzles
        )

    def _within_limits_s(self, ballistics: Ballistics, stroke_s: float) -> float:
        longest_s = self.gate.longest_stroke_s
        stroke_s = max(self.shortest_s, min(stroke_s, longest_s))
        return ballistics.in_whole_scans_s(stroke_s, longest_s)

    def _open_over(self, stroke: Stroke) -> Span:
        return Span(stroke.position_mm, stroke.shut_at_mm)

    def _around(self, place_mm: float, nozzles: Nozzles) -> Neighbours:
        befores: list[Stroke] = []
        after = None
        for number in nozzles.numbers:
            before = None
            # Commands are planned nearly in the order of their places, so the search is short.
            for count, stroke in enumerate(reversed(self._by_nozzle[number])):
                if stroke.place_mm > place_mm:
                    after = stroke if after is None or stroke.place_mm < after.place_mm else after
                elif before is None or stroke.ready_at_mm > before.ready_at_mm:
                    before = stroke
                elif count > STROKES_OUT_OF_ORDER:
                    break
            if before:
                befores.append(before)
        if len(befores) < 2:
            return Neighbours(befores[0] if befores else None, after, -math.inf)
        last = max(befores, key=lambda each: each.ready_at_mm)
        others_mm = [each.ready_at_mm for each in befores if each is not last]
        return Neighbours(last, after, max(others_mm, default=-math.inf))

    def _joined(
        self, ballistics: Ballistics, before: Stroke, needed: Span, nozzles: Nozzles
    ) -> Stroke | None:
        """A stroke that begins while the one before is still on, so that no rest is needed.

        It begins by the start of `needed`, and covers the belt to its end.
        """
        place_mm = min(needed.start_mm, before.place_mm + ballistics.joinable_mm(before.stroke_s))
        covers_from_mm = place_mm + ballistics.reach(0).covers.start_mm
        needed_s = ballistics.stroke_to_cover_s(needed.end_mm - covers_from_mm)
        stroke_s = self._within_limits_s(ballistics, needed_s)
        on_s = (place_mm - before.on_from_mm) / ballistics.likely.lowest + stroke_s
        if place_mm <= before.place_mm or on_s > self.gate.longest_stroke_s:
            return None
        joined = self._stroke(ballistics, place_mm, stroke_s, nozzles)
        ready_at_mm = max(joined.ready_at_mm, before.ready_at_mm)
        return joined._replace(on_from_mm=before.on_from_mm, ready_at_mm=ready_at_mm)

    def _stroke(
        self, ballistics: Ballistics, place_mm: float, stroke_s: float, nozzles: Nozzles
    ) -> Stroke:
        reach = ballistics.reach(stroke_s)
        position_mm = place_mm + self.gate.distance_mm
        return Stroke(
            lane=self.lane,
            place_mm=place_mm,
            position_mm=position_mm,
            stroke_s=stroke_s,
            order_s=ballistics.order_s(stroke_s),
            ballistics=ballistics,
            covers=reach.covers.moved(place_mm).widened(ROUNDING_MM),
            sweep=reach.sweep.moved(place_mm).widened(-ROUNDING_MM),
            shut_at_mm=position_mm + reach.open_mm,
            ready_at_mm=place_mm + reach.busy_mm,
            on_from_mm=place_mm,
            nozzles=nozzles,
            fate=StrokeFate(),
        )
