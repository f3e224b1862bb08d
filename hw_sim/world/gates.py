"""Valves, and where they put the pieces."""

from collections.abc import Callable
from itertools import count, pairwise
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
        self,
        gates: "Gates",
        timeline: Timeline,
        geometry: GateGeometry,
        nozzle: int,
        random: Random,
    ) -> None:
        self._gates, self._timeline, self.geometry, self._random = gates, timeline, geometry, random
        self.left_mm, self.right_mm = geometry.across_mm(nozzle)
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
        if (is_feeble := is_short or not self._had_rested) != self.is_feeble:
            self._gates.before_change(self)
            self.is_feeble = is_feeble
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
            self._gates.before_change(self)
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
    """A valve surely takes a piece whose centre it covers. One that it grazes goes the worse way.

    It grazes whatever it reaches of the box that holds a piece.
    """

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
        self.banks = [
            [Valve(self, timeline, gate, nozzle, random) for nozzle in range(gate.nozzles)]
            for gate in geometry.gates
        ]
        self.each = [valve for bank in self.banks for valve in bank]
        self.has_air = True
        self._shift_mm = geometry.shift_mm
        self._top_speed_mm_per_s = geometry.max_speed_mm_per_s
        self._near_mm = NEAR_MM + geometry.tolerance_mm + geometry.shift_mm + 3 * geometry.scan_mm
        in_order = sorted(geometry.gates, key=lambda gate: gate.distance_mm)
        # Each gate's open valves, with the belt's travel when each was last dealt with.
        self._open: dict[str, dict[Valve, float]] = {gate.name: {} for gate in in_order}
        self._swept_to_mm = 0.0
        # Within this much travel, no piece can get from one gate to the next, or to an exit.
        stops_mm = [gate.distance_mm for gate in in_order]
        stops_mm.append(geometry.exit_fork_mm or geometry.end_mm)
        self._leeway_mm = min(after - before for before, after in pairwise(stops_mm)) - (
            max(gate.width_mm for gate in in_order) + geometry.longest_piece_mm + 2 * self._shift_mm
        )
        belt.before_speed_change = self.sweep

    def set_air(self, has_air: bool) -> None:
        self.has_air = has_air
        for valve in self.each:
            valve.update()

    def before_change(self, valve: Valve) -> None:
        """Deals with all that a change in this valve would alter."""
        gate = valve.geometry
        others = self._open[gate.name]
        if len(others) >= gate.max_open:
            self.sweep()
            return
        self.keep_up()
        if valve.is_open:
            self._blow(valve, others, self._belt.travel.value)

    def moved(self, valve: Valve) -> None:
        if valve.is_open:
            self._open[valve.geometry.name][valve] = self._belt.travel.value
        else:
            del self._open[valve.geometry.name][valve]

    def note_stroke(self, valve: Valve, stroke_s: float) -> None:
        """Tells the pieces that a stroke is about to come near them, whether or not it opens."""
        gate = valve.geometry
        at_gate_mm = self._belt.travel.value - gate.distance_mm
        reach_mm = gate.width_mm / 2 + self._near_mm
        run_mm = self._top_speed_mm_per_s * (stroke_s + gate.closing_delay_s + gate.jitter_s)
        left_mm, right_mm = valve.left_mm - self._near_mm, valve.right_mm + self._near_mm
        for piece in self._belt.pieces_over(at_gate_mm - reach_mm, at_gate_mm + run_mm + reach_mm):
            if left_mm - piece.width_mm / 2 < piece.across_mm < right_mm + piece.width_mm / 2:
                piece.strokes.append(valve.stroke)

    def keep_up(self) -> None:
        """Sweeps, if a piece can have met an open valve and then gone on to something else."""
        if abs(self._belt.travel.value - self._swept_to_mm) >= self._leeway_mm:
            self.sweep()

    def sweep(self) -> None:
        """Deals with all that has met an open valve.

        The belt goes one way and a valve stays as it is between two dealings, so this is exact.
        """
        self._swept_to_mm = travel_mm = self._belt.travel.value
        for valves in self._open.values():
            for valve in valves:
                self._blow(valve, valves, travel_mm)

    def _blow(self, valve: Valve, open_valves: dict[Valve, float], travel_mm: float) -> None:
        gate, before_mm = valve.geometry, open_valves[valve]
        open_valves[valve] = travel_mm
        from_mm = min(before_mm, travel_mm) - gate.distance_mm - gate.width_mm / 2
        to_mm = max(before_mm, travel_mm) - gate.distance_mm + gate.width_mm / 2
        is_strong = not valve.is_feeble and len(open_valves) <= gate.max_open
        left_mm, right_mm = valve.left_mm, valve.right_mm
        for piece in self._belt.pieces_over(from_mm - self._shift_mm, to_mm + self._shift_mm):
            across_mm = piece.across_mm + piece.shift_across_mm
            if not left_mm - piece.width_mm / 2 < across_mm < right_mm + piece.width_mm / 2:
                continue
            lead_mm = piece.lead_mm + piece.shift_mm
            if lead_mm >= to_mm or lead_mm + piece.length_mm <= from_mm:
                continue
            behind_mm, beside_mm = piece.look.balance_mm
            centre_mm, across_mm = lead_mm + piece.length_mm / 2 + behind_mm, across_mm + beside_mm
            covered = from_mm <= centre_mm <= to_mm and left_mm <= across_mm <= right_mm
            if (covered and is_strong) or gate.name != self._lane_of(piece):
                self._land(piece, gate.name)
            else:
                piece.grazed_by = gate.name
