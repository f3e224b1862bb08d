"""Valves, and where they put the pieces."""

from collections.abc import Callable
from math import inf

from hw_sim.world.belt import Belt
from hw_sim.world.geometry import GateGeometry
from hw_sim.world.pieces import TruePiece
from hw_sim.world.timeline import Timeline


class Valve:
    """While it is open, whatever lies even partly within its width goes into its lane."""

    def __init__(self, bank: "Gates", timeline: Timeline, geometry: GateGeometry) -> None:
        self._bank, self._timeline, self.geometry = bank, timeline, geometry
        self.energised = self.is_open = False
        self.firings = 0
        self.jammed: bool | None = None  # open, shut, or free to move
        self.seen_open, self.seen_closed = False, True
        self._driven_open = False
        self._released_s = self._obeyed_s = -inf

    def energise(self, stroke_s: float) -> None:
        now_s = self._timeline.now_s
        self.firings += 1
        self.energised = True
        if now_s >= self._released_s + self.geometry.recovery_s:
            self._timeline.after(self.geometry.opening_delay_s, self._move, True, now_s)
        self._timeline.after(stroke_s, self._end_stroke, self.firings)

    def release(self) -> None:
        if self.energised:
            self.energised, self._released_s = False, self._timeline.now_s
            self._timeline.after(self.geometry.closing_delay_s, self._move, False, self._released_s)

    def update(self) -> None:
        is_open = self._driven_open and self._bank.has_air if self.jammed is None else self.jammed
        if is_open != self.is_open:
            self._bank.sweep()
            self.is_open = is_open
            self.seen_open |= is_open
            self.seen_closed |= not is_open
            self._bank.moved(self)

    def _end_stroke(self, firing: int) -> None:
        if firing == self.firings:
            self.release()

    def _move(self, to_open: bool, asked_s: float) -> None:
        # With unequal delays, a later change of the coil can overtake an earlier one.
        if asked_s >= self._obeyed_s:
            self._driven_open, self._obeyed_s = to_open, asked_s
            self.update()


class Gates:
    def __init__(
        self,
        timeline: Timeline,
        belt: Belt,
        geometries: tuple[GateGeometry, ...],
        land: Callable[[TruePiece, str], None],
    ) -> None:
        self._belt, self._land = belt, land
        self.each = [Valve(self, timeline, geometry) for geometry in geometries]
        self.has_air = True
        self._open: list[Valve] = []
        self._swept_to_mm = 0.0
        belt.before_speed_change = self.sweep

    def set_air(self, has_air: bool) -> None:
        self.has_air = has_air
        for gate in self.each:
            gate.update()

    def moved(self, gate: Valve) -> None:
        if gate.is_open:
            self._open.append(gate)
            self._open.sort(key=lambda each: each.geometry.distance_mm)
        else:
            self._open.remove(gate)

    def sweep(self) -> None:
        """Lands all that has met an open gate since the last call.

        The belt goes one way and the same gates are open between two calls, so this is exact.
        """
        from_mm, to_mm = self._swept_to_mm, self._belt.travel.value
        self._swept_to_mm = to_mm
        if to_mm < from_mm:
            from_mm, to_mm = to_mm, from_mm
        for gate in self._open:
            distance_mm, half_mm = gate.geometry.distance_mm, gate.geometry.width_mm / 2
            for piece in self._belt.pieces_over(
                from_mm - distance_mm - half_mm, to_mm - distance_mm + half_mm
            ):
                self._land(piece, gate.geometry.name)
