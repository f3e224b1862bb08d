"""The belt, its encoder, and the pieces that it carries."""

import math
from bisect import bisect_left
from collections.abc import Callable
from operator import attrgetter
from random import Random

from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import TruePiece
from hw_sim.world.timeline import Timeline

SPEED_STEP_S = 0.02
SWAY_PERIOD_S = 2.5
_lead_mm = attrgetter("lead_mm")


class Belt:
    def __init__(self, timeline: Timeline, geometry: Geometry, random: Random) -> None:
        self._timeline, self._geometry = timeline, geometry
        self.travel = timeline.axis()  # mm
        self.encoder = timeline.axis()  # counts
        self.pieces: list[TruePiece] = []  # the furthest along first
        self.before_speed_change: Callable[[], None] = lambda: None
        self.after_speed_change: Callable[[], None] = lambda: None
        self.set_speed_mm_per_s = geometry.speed_mm_per_s
        self.drive_factors: dict[str, float] = {}  # by cause
        self.grip = 1.0  # the pieces' speed over the encoder wheel's
        self.encoder_alive = True
        self.count_time_s = 0.0  # with no encoder, the controller counts time instead
        self._phase = random.uniform(0, math.tau)
        self._sway()

    def set_speed(self, speed_mm_per_s: float) -> None:
        self.set_speed_mm_per_s = speed_mm_per_s
        self.update()

    def jog(self, length_mm: float, speed_mm_per_s: float) -> None:
        """Runs the belt that far, and leaves it standing."""
        self.travel.at(self.travel.value + length_mm, self.set_speed, 0.0)
        self.set_speed(speed_mm_per_s)

    def update(self) -> None:
        """Call after changing anything that bears on the speed or the count."""
        self.before_speed_change()
        sway = math.sin(self._phase + math.tau * self._timeline.now_s / SWAY_PERIOD_S)
        speed = self.set_speed_mm_per_s * math.prod(self.drive_factors.values())
        speed *= 1 + self._geometry.speed_variation * sway
        if self.count_time_s:
            counts_per_s = (speed > 0) / self.count_time_s
        else:
            counts_per_s = speed * self._geometry.counts_per_mm * self._geometry.encoder
        self.travel.set_rate(speed * self.grip)
        self.encoder.set_rate(counts_per_s * self.encoder_alive)
        self.after_speed_change()

    def pieces_over(self, from_mm: float, to_mm: float) -> list[TruePiece]:
        """Those that lie even partly on a stretch of belt, given as `Piece.lead_mm` is."""
        first = max(0, bisect_left(self.pieces, from_mm, key=_lead_mm) - 1)
        last = bisect_left(self.pieces, to_mm, first, key=_lead_mm)
        return [each for each in self.pieces[first:last] if each.lead_mm + each.length_mm > from_mm]

    def nearest(self, distance_mm: float, within_mm: float) -> TruePiece | None:
        """The piece whose centre is nearest to a place on the line."""
        place_mm = self.travel.value - distance_mm
        near = self.pieces_over(place_mm - within_mm, place_mm + within_mm)
        return min(near, key=lambda piece: abs(piece.centre_mm - place_mm), default=None)

    def remove(self, piece: TruePiece) -> None:
        del self.pieces[bisect_left(self.pieces, piece.lead_mm, key=_lead_mm)]

    def _sway(self) -> None:
        self.update()
        self._timeline.after(SPEED_STEP_S, self._sway)
