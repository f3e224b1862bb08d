"""Valves, and where they put the pieces."""

from collections.abc import Callable
from itertools import count
from math import inf
from random import Random

from hw_sim.world.belt import Belt
from hw_sim.world.geometry import GateGeometry, Geometry
from hw_sim.world.pieces import TruePiece, TrueStroke
from hw_sim.world.timeline import Timeline

# Strokes cross the link in whole microseconds.
ROUNDING_S = 1e-6
# Beyond the line's tolerance and scan, a stroke this close to a piece has still come near it.
NEAR_MM = 3.0


class Valve:
    """A stroke that is too short, or comes before the valve has rested, is feeble: it grazes."""

    def __init__(
        self, gates: "Gates", timeline: Timeline, geometry: GateGeometry, random: Random
    ) -> None:
        self._gates, self._timeline, self.geometry, self._random = gates, timeline, geometry, random
        self.energised = self.is_open = self.is_feeble = False
        self.firings = 0
        self.dead = False  # it opens no more, but finishes a stroke that it has begun
        self.seen_open, self.seen_closed = False, True
        self.stroke = TrueStroke(geometry.name)  # the newest
        self._driven_open = self._jammed_open = self._had_rested = False
        self._energised_s = self._until_s = self._released_s = -inf
        self._changes = count()  # of the coil; two can fall at the same moment
        self._obeyed = -1

    def energise(self, stroke_s: float, max_on_s: float = inf) -> None:
        """If it is energised already, the two strokes join, and last until the later end."""
        now_s, geometry = self._timeline.now_s, self.geometry
        self.firings += 1
        if not self.energised:
            self.energised, self._energised_s, self._until_s = True, now_s, now_s
            self._had_rested = now_s + ROUNDING_S >= self._released_s + geometry.recovery_s
            self.stroke = TrueStroke(geometry.name)
            opening_s = self._jittered(geometry.opening_delay_s)
            self._timeline.after(opening_s, self._move, self.stroke, next(self._changes))
        self._until_s = min(max(self._until_s, now_s + stroke_s), self._energised_s + max_on_s)
        self._timeline.at(self._until_s, self._end_stroke, self.firings)
        is_short = self._until_s - self._energised_s + ROUNDING_S < geometry.stroke_s
        self._gates.sweep()
        self.is_feeble = is_short or not self._had_rested
        self._gates.note_stroke(self, self._until_s - now_s)

    def release(self) -> None:
        if self.energised:
            self.energised, self._released_s = False, self._timeline.now_s
            closing_s = self._jittered(self.geometry.closing_delay_s)
            self._timeline.after(closing_s, self._move, None, next(self._changes))

    def jam_open(self, jammed: bool) -> None:
        self._jammed_open = jammed
        self.update()

    def update(self) -> None:
        is_open = self._jammed_open or (self._driven_open and self._gates.has_air)
        self.stroke.opened |= is_open
        if is_open != self.is_open:
            self._gates.sweep()
            self.is_open = is_open
            self.seen_open |= is_open
            self.seen_closed |= not is_open
            self._gates.moved(self)

    def _jittered(self, delay_s: float) -> float:
        return max(0.0, delay_s + self.geometry.jitter_s * (2 * self._random.random() - 1))

    def _end_stroke(self, firing: int) -> None:
        if firing == self.firings:
            self.release()

    def _move(self, opening: TrueStroke | None, change: int) -> None:
        # With unequal delays, a later change of the coil can overtake an earlier one.
        if change > self._obeyed:
            if opening:
                opening.dead = self.dead
            self._driven_open, self._obeyed = bool(opening) and not self.dead, change
            self.update()


class Gates:
    """A gate surely takes a piece whose centre it covers. One that it grazes goes the worse way."""

    def __init__(
        self,
        timeline: Timeline,
        belt: Belt,
        geometry: Geometry,
        random: Random,
        lane_of: Callable[[TruePiece], str | None],
        land: Callable[[TruePiece, str], None],
    ) -> None:
        self._belt, self._lane_of, self._land = belt, lane_of, land
        self.each = [Valve(self, timeline, gate, random) for gate in geometry.gates]
        self.has_air = True
        self._shift_mm = geometry.shift_mm
        self._top_speed_mm_per_s = geometry.max_speed_mm_per_s
        self._near_mm = NEAR_MM + geometry.tolerance_mm + geometry.shift_mm + 3 * geometry.scan_mm
        self._open: list[Valve] = []
        self._swept_to_mm = 0.0
        belt.before_speed_change = self.sweep

    def set_air(self, has_air: bool) -> None:
        self.has_air = has_air
        for valve in self.each:
            valve.update()

    def moved(self, valve: Valve) -> None:
        if valve.is_open:
            self._open.append(valve)
            self._open.sort(key=lambda each: each.geometry.distance_mm)
        else:
            self._open.remove(valve)

    def note_stroke(self, valve: Valve, stroke_s: float) -> None:
        """Tells the pieces that a stroke is about to come near them, whether or not it opens."""
        gate = valve.geometry
        at_gate_mm = self._belt.travel.value - gate.distance_mm
        reach_mm = gate.width_mm / 2 + self._near_mm
        run_mm = self._top_speed_mm_per_s * (stroke_s + gate.closing_delay_s + gate.jitter_s)
        for piece in self._belt.pieces_over(at_gate_mm - reach_mm, at_gate_mm + run_mm + reach_mm):
            piece.strokes.append(valve.stroke)

    def sweep(self) -> None:
        """Deals with all that has met an open gate since the last call.

        The belt goes one way and the same gates are open between two calls, so this is exact.
        """
        from_mm, to_mm = self._swept_to_mm, self._belt.travel.value
        self._swept_to_mm = to_mm
        if to_mm < from_mm:
            from_mm, to_mm = to_mm, from_mm
        for valve in self._open:
            distance_mm, half_mm = valve.geometry.distance_mm, valve.geometry.width_mm / 2
            self._blow(valve, from_mm - distance_mm - half_mm, to_mm - distance_mm + half_mm)

    def _blow(self, valve: Valve, from_mm: float, to_mm: float) -> None:
        lane = valve.geometry.name
        for piece in self._belt.pieces_over(from_mm - self._shift_mm, to_mm + self._shift_mm):
            lead_mm = piece.lead_mm + piece.shift_mm
            if lead_mm >= to_mm or lead_mm + piece.length_mm <= from_mm:
                continue
            covered = not valve.is_feeble and from_mm <= lead_mm + piece.length_mm / 2 <= to_mm
            if covered or lane != self._lane_of(piece):
                self._land(piece, lane)
            else:
                piece.grazed_by = lane
