"""One gate's strokes along the belt: where another fits, between its neighbours and its rests."""

import math
from collections import deque
from typing import NamedTuple

from sortd.settings.line import Gate
from sortd.tracking.gates.sweeps import Ballistics, Speeds
from sortd.tracking.spans import Span

ANYWHERE = Span(-math.inf, math.inf)
STROKES_KEPT = 64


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

    def suits(self, aim: Span, speeds: Speeds) -> bool:
        """Whether it does for that aim what it was planned to, if the belt had those speeds."""
        fit = self.ballistics.speeds_that_cover(aim.moved(-self.place_mm), self.stroke_s)
        return fit.lowest <= speeds.lowest and speeds.highest <= fit.highest


class GateSchedule:
    def __init__(self, lane: str, gate: Gate) -> None:
        self.lane = lane
        self.gate = gate
        self.shortest_s = gate.stroke_s  # a recipe may set another
        self.strokes: deque[Stroke] = deque(maxlen=STROKES_KEPT)

    def fit(
        self, ballistics: Ballistics, aim: Span, clear: Span = ANYWHERE, after_mm: float = -math.inf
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
        before, after = self._around(best_mm)
        if after:
            latest_mm = min(latest_mm, after.place_mm - reach.busy_mm)
        rested_mm = max(earliest_mm, before.ready_at_mm) if before else earliest_mm
        if rested_mm <= latest_mm:
            return self._stroke(ballistics, min(max(best_mm, rested_mm), latest_mm), stroke_s)
        if before and earliest_mm <= latest_mm:
            joined = self._joined(ballistics, before, last_mm, aim.end_mm)
            in_time = joined and joined.place_mm >= after_mm
            if joined and in_time and clear.holds(joined.sweep):
                return None if after and joined.ready_at_mm > after.place_mm else joined
        return None

    def next_from(self, ballistics: Ballistics, place_mm: float, until_mm: float) -> Stroke:
        """The first stroke that the valve can make from a place on, to `until_mm` at most."""
        place_mm = max([place_mm, *(stroke.ready_at_mm for stroke in self.strokes)])
        covers_from_mm = place_mm + ballistics.reach(0).covers.start_mm
        stroke_s = ballistics.stroke_to_cover_s(until_mm - covers_from_mm)
        return self._stroke(ballistics, place_mm, self._within_limits_s(ballistics, stroke_s))

    def _within_limits_s(self, ballistics: Ballistics, stroke_s: float) -> float:
        longest_s = self.gate.longest_stroke_s
        stroke_s = max(self.shortest_s, min(stroke_s, longest_s))
        return ballistics.in_whole_scans_s(stroke_s, longest_s)

    def _around(self, place_mm: float) -> tuple[Stroke | None, Stroke | None]:
        """Commands are planned nearly in the order of their places, so the search is short."""
        before = after = None
        for count, stroke in enumerate(reversed(self.strokes)):
            if stroke.place_mm > place_mm:
                after = stroke if after is None or stroke.place_mm < after.place_mm else after
            elif before is None or stroke.ready_at_mm > before.ready_at_mm:
                before = stroke
            elif count > STROKES_KEPT // 8:
                break
        return before, after

    def _joined(
        self, ballistics: Ballistics, before: Stroke, latest_mm: float, until_mm: float
    ) -> Stroke | None:
        """A stroke that begins while the one before is still on, so that no rest is needed."""
        place_mm = min(latest_mm, before.place_mm + ballistics.joinable_mm(before.stroke_s))
        covers_from_mm = place_mm + ballistics.reach(0).covers.start_mm
        needed_s = ballistics.stroke_to_cover_s(until_mm - covers_from_mm)
        stroke_s = self._within_limits_s(ballistics, needed_s)
        on_s = (place_mm - before.on_from_mm) / ballistics.likely.lowest + stroke_s
        if place_mm <= before.place_mm or on_s > self.gate.longest_stroke_s:
            return None
        joined = self._stroke(ballistics, place_mm, stroke_s)
        ready_at_mm = max(joined.ready_at_mm, before.ready_at_mm)
        return joined._replace(on_from_mm=before.on_from_mm, ready_at_mm=ready_at_mm)

    def _stroke(self, ballistics: Ballistics, place_mm: float, stroke_s: float) -> Stroke:
        reach = ballistics.reach(stroke_s)
        position_mm = place_mm + self.gate.distance_mm
        return Stroke(
            lane=self.lane,
            place_mm=place_mm,
            position_mm=position_mm,
            stroke_s=stroke_s,
            order_s=ballistics.order_s(stroke_s),
            ballistics=ballistics,
            covers=reach.covers.moved(place_mm).widened(1e-6),
            sweep=reach.sweep.moved(place_mm),
            shut_at_mm=position_mm + reach.open_mm,
            ready_at_mm=place_mm + reach.busy_mm,
            on_from_mm=place_mm,
        )
