"""A light beam across the belt."""

from collections.abc import Callable

from hw_sim.world.pieces import TruePiece
from hw_sim.world.timeline import Axis

# Keeps the beam broken between two pieces that touch.
OVERLAP_MM = 1e-6


class Fork:
    def __init__(self, travel: Axis, distance_mm: float) -> None:
        self._travel, self._distance_mm = travel, distance_mm
        self._in_beam: set[object] = set()
        self.on_change: Callable[[bool], None] = lambda blocked: None

    @property
    def blocked(self) -> bool:
        return bool(self._in_beam)

    def expect(self, piece: TruePiece, shift_mm: float = 0.0, hole_mm: float = 0.0) -> None:
        """A hole lets the light through part of the piece, as a glint or a crack does."""
        front_mm = piece.lead_mm + shift_mm + self._distance_mm
        edges_mm = [front_mm, front_mm + piece.length_mm + OVERLAP_MM]
        if hole_mm:
            start_mm = front_mm + (piece.length_mm - hole_mm) / 3
            edges_mm[1:1] = [start_mm, start_mm + hole_mm]
        for index, edge_mm in enumerate(edges_mm):
            self._travel.whenever_crossing(edge_mm, self._edge, piece, index % 2 == 0)

    def shade(self, thing: object, shading: bool) -> None:
        was_blocked = bool(self._in_beam)
        if shading:
            self._in_beam.add(thing)
        else:
            self._in_beam.discard(thing)
        if was_blocked != bool(self._in_beam):
            self.on_change(not was_blocked)

    def _edge(self, forwards: bool, piece: TruePiece, is_front: bool) -> None:
        self.shade(piece, forwards == is_front and piece.landed_s is None)
