"""Lays pieces on the belt. It meters by belt travel, so the rate follows the belt's speed."""

from collections import deque
from collections.abc import Callable, Sequence
from enum import Enum, auto
from math import inf
from random import Random
from statistics import fmean
from typing import Protocol

from hw_sim.world.belt import Belt
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue, Look, TruePiece

LEAST_MEAN_GAP_MM = 1.0  # however hard the feeder is driven
WANDER = 0.05  # of the view's width: how far a piece of a random feed may lie off the middle
WIDEST_ABREAST_GAP_MM = 2.0


class Mishap(Enum):
    """What goes wrong with the next piece."""

    BOUNCE = auto()
    TOUCHING = auto()
    CLOSE = auto()
    SMALL = auto()
    ABREAST = auto()
    FOREIGN = auto()


class Lay(Protocol):
    def __call__(
        self, look: Look, lead_mm: float, across_mm: float, hole_mm: float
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
        self.pick: Callable[[Sequence[Look]], Look] = random.choice
        self.catalogue = catalogue
        self.running = False  # the controller's output
        self.remaining: float = inf  # in the hopper
        self.hopper = catalogue.good
        self.pitch_mm = geometry.pitch_mm
        self.surge = 1.0
        self.mishaps: deque[tuple[Mishap, float]] = deque()  # with its severity
        self._feeder_mm = geometry.feeder_mm
        self._clear_from_mm = self._across_mm = 0.0
        self._meter(-self._feeder_mm)

    @property
    def hopper(self) -> Sequence[Look]:
        return self._hopper

    @hopper.setter
    def hopper(self, looks: Sequence[Look]) -> None:
        self._hopper, self._mean_length_mm = looks, fmean(look.length_mm for look in looks)

    def lay_by_hand(self, look: Look, across_mm: float = 0.0) -> TruePiece:
        """Lays it just before the fork, or behind a piece that is there."""
        clear_from_mm = max(self._clear_from_mm, self._belt.travel.value)
        self._across_mm = across_mm
        return self._place(look, clear_from_mm + self._geometry.longest_piece_mm / 2)

    def _meter(self, place_mm: float) -> None:
        """`place_mm` is the front of the next piece, or its centre if the pitch is even."""
        geometry, random = self._geometry, self._random
        pitch_mm = self.pitch_mm / self.surge
        feeds = self.running and self.remaining > 0
        if geometry.spacing == "even":
            if feeds and place_mm - geometry.longest_piece_mm / 2 > self._clear_from_mm:
                look = self.pick(self._hopper)
                place_mm = self._feed(look, place_mm - look.length_mm / 2).centre_mm
            place_mm += pitch_mm * (1 + geometry.irregularity * random.uniform(-1, 1))
        else:
            if feeds and place_mm >= self._clear_from_mm:
                if place_mm > self._clear_from_mm and geometry.spacing == "random":
                    self._across_mm = WANDER * geometry.view_across_mm * random.uniform(-1, 1)
                self._feed(self.pick(self._hopper), place_mm)
                place_mm = self._clear_from_mm
            else:
                place_mm += self._mean_length_mm
            place_mm += self._gap_mm(pitch_mm)
        self._belt.travel.at(place_mm + self._feeder_mm, self._meter, place_mm)

    def _gap_mm(self, pitch_mm: float) -> float:
        geometry, touching = self._geometry, self._geometry.touching_share
        if geometry.spacing == "gaps":
            usual_mm = self.pitch_mm - (geometry.shortest_piece_mm + geometry.longest_piece_mm) / 2
            spread = geometry.irregularity * self._random.uniform(-1, 1)
            return max(usual_mm / self.surge, LEAST_MEAN_GAP_MM) * (1 + spread)
        if self._random.random() < touching:
            return 0.0
        mean_mm = max(pitch_mm - self._mean_length_mm, LEAST_MEAN_GAP_MM)
        return self._random.expovariate((1 - touching) / mean_mm)

    def _feed(self, look: Look, lead_mm: float) -> TruePiece:
        """Returns the last piece laid."""
        if not self.mishaps or self.remaining < 2:
            self.remaining -= 1
            return self._place(look, lead_mm)
        mishap, severity = self.mishaps.popleft()
        self.remaining -= 1 if mishap in (Mishap.BOUNCE, Mishap.FOREIGN) else 2
        debounce_mm = self._geometry.debounce_mm
        match mishap:
            case Mishap.BOUNCE:
                hole_mm = min((0.2 + 2.8 * severity) * debounce_mm, look.length_mm / 2)
                piece = self._place(look, lead_mm, hole_mm)
            case Mishap.FOREIGN:
                piece = self._place(self.pick(self.catalogue.foreign), lead_mm)
            case Mishap.TOUCHING:
                piece = self._place_two(look, self.pick(self._hopper), lead_mm)
            case Mishap.CLOSE:
                gap_mm = 2 * debounce_mm + (1 - severity) * look.length_mm / 2
                piece = self._place_two(look, self.pick(self._hopper), lead_mm, gap_mm)
            case Mishap.SMALL:
                first, second = self._random.sample([look, self._small_look()], 2)
                piece = self._place_two(first, second, lead_mm)
            case Mishap.ABREAST:
                piece = self._place_abreast(look, self.pick(self._hopper), lead_mm)
        self._touch(piece)
        return piece

    def _small_look(self) -> Look:
        if self.catalogue.small:
            return self._random.choice(self.catalogue.small)
        return min(self._hopper, key=lambda look: look.length_mm)

    def _place_two(
        self, first: Look, second: Look, lead_mm: float, gap_mm: float = 0.0
    ) -> TruePiece:
        return self._place(second, self._place(first, lead_mm).trail_mm + gap_mm)

    def _place_abreast(self, first: Look, second: Look, lead_mm: float) -> TruePiece:
        random, side = self._random, self._random.choice((-1, 1))
        gap_mm = random.choice((0.0, random.uniform(0, WIDEST_ABREAST_GAP_MM)))
        self._across_mm = side * ((second.width_mm or second.length_mm) + gap_mm) / 2
        self._place(first, lead_mm)
        self._across_mm = -side * ((first.width_mm or first.length_mm) + gap_mm) / 2
        piece = self._place(second, lead_mm + random.uniform(0, first.length_mm / 2))
        self._across_mm = 0.0
        return piece

    def _place(self, look: Look, lead_mm: float, hole_mm: float = 0.0) -> TruePiece:
        piece = self._lay(look, lead_mm, self._across_mm, hole_mm)
        self._clear_from_mm = max(self._clear_from_mm, piece.trail_mm)
        return piece
