"""Lays pieces on the belt. It meters by belt travel, so the rate follows the belt's speed."""

from collections import deque
from collections.abc import Callable, Sequence
from enum import Enum, auto
from math import inf
from random import Random
from typing import Protocol

from hw_sim.world.belt import Belt
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue, Look, TruePiece

SMALLEST_GAP_MM = 0.01


class Mishap(Enum):
    """What goes wrong with the next piece."""

    BOUNCE = auto()
    TOUCHING = auto()
    CLOSE = auto()
    FOREIGN = auto()


class Lay(Protocol):
    def __call__(
        self, look: Look, length_mm: float, lead_mm: float, hole_mm: float
    ) -> TruePiece: ...


class Feeder:
    def __init__(
        self,
        belt: Belt,
        geometry: Geometry,
        catalogue: Catalogue,
        random: Random,
        lay: Lay,
        touch: Callable[[TruePiece], None],
    ) -> None:
        self._belt, self._geometry, self._random = belt, geometry, random
        self._lay, self._touch = lay, touch
        self.pick = random.choice
        self.catalogue = catalogue
        self.running = False  # the controller's output
        self.remaining: float = inf  # in the hopper
        self.hopper: Sequence[Look] = catalogue.good
        self.pitch_mm = geometry.pitch_mm
        self.surge = 1.0
        self.mishaps: deque[tuple[Mishap, float]] = deque()  # with its severity
        self._clear_from_mm = 0.0
        self._meter()

    def lay_by_hand(self, look: Look) -> TruePiece:
        """Lays it just before the fork, or behind a piece that is there."""
        gap_mm = self._geometry.longest_piece_mm / 2
        self._clear_from_mm = max(self._clear_from_mm, self._belt.travel.value)
        return self._place_behind(look, gap_mm)

    def _meter(self) -> None:
        spread = self._geometry.irregularity
        pitch_mm = self.pitch_mm / self.surge * self._random.uniform(1 - spread, 1 + spread)
        centre_mm = self._belt.travel.value - self._geometry.feeder_mm
        has_room = centre_mm - self._geometry.longest_piece_mm / 2 > self._clear_from_mm
        if has_room and self.running and self.remaining > 0:
            pitch_mm += self._feed(centre_mm).centre_mm - centre_mm
        self._belt.travel.at(self._belt.travel.value + pitch_mm, self._meter)

    def _feed(self, centre_mm: float) -> TruePiece:
        """Returns the last piece laid."""
        look = self.pick(self.hopper)
        if not self.mishaps or self.remaining < 2:
            self.remaining -= 1
            return self._place(look, centre_mm)
        mishap, severity = self.mishaps.popleft()
        self.remaining -= 1 if mishap in (Mishap.BOUNCE, Mishap.FOREIGN) else 2
        if mishap is Mishap.BOUNCE:
            hole_mm = (0.2 + 2.8 * severity) * self._geometry.debounce_mm
            piece = self._place(look, centre_mm, hole_mm=min(hole_mm, look.length_mm / 2))
        elif mishap is Mishap.FOREIGN:
            piece = self._place(self.pick(self.catalogue.foreign), centre_mm)
        elif mishap is Mishap.TOUCHING and self._shows_both():
            both = self.pick(self.catalogue.touching)
            first = self._place(both, centre_mm, share=0.5)
            piece = self._place_behind(both, SMALLEST_GAP_MM, share=0.5)
            piece.pictured_with = first
        else:
            self._place(look, centre_mm)
            close_mm = 2 * self._geometry.debounce_mm + (1 - severity) * look.length_mm / 2
            gap_mm = close_mm if mishap is Mishap.CLOSE else SMALLEST_GAP_MM
            piece = self._place_behind(self.pick(self.hopper), gap_mm)
        self._touch(piece)
        return piece

    def _shows_both(self) -> bool:
        """Half the time the picture shows one of the two, and only the fork's length gives it away.

        The handshake carries no length, so on that link the picture always shows both.
        """
        always = self._geometry.link == "modbus-result"
        return bool(self.catalogue.touching) and (always or self._random.random() < 0.5)

    def _place_behind(self, look: Look, gap_mm: float, share: float = 1.0) -> TruePiece:
        return self._place(look, self._clear_from_mm + gap_mm + share * look.length_mm / 2, share)

    def _place(
        self, look: Look, centre_mm: float, share: float = 1.0, hole_mm: float = 0.0
    ) -> TruePiece:
        length_mm = share * look.length_mm
        self._clear_from_mm = centre_mm + length_mm / 2
        return self._lay(look, length_mm, centre_mm - length_mm / 2, hole_mm)
