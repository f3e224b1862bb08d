"""The belt, its drive, its encoder, and the pieces that it carries."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable
from operator import attrgetter
from random import Random

from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import TruePiece
from hw_sim.world.timeline import Timeline

# The speed is constant over each step, which leaves the belt within 0.01 mm of a smooth one.
RIPPLE_STEP_S = 0.02
RAMP_STEP_S = 0.004
RIPPLE_PERIOD_S = 2.5
ROLLBACK_S = 0.05
TREMBLES_PER_S = 20.0
MISCOUNT_S = 20e-6
_lead_mm = attrgetter("lead_mm")


class Row(list[TruePiece]):
    """Pieces in their order on the belt, the furthest along first. Some may lie abreast."""

    longest_mm = 0.0

    def add(self, piece: TruePiece) -> None:
        if self and piece.lead_mm < self[-1].lead_mm:
            insort(self, piece, key=_lead_mm)
        else:
            self.append(piece)
        if piece.length_mm > self.longest_mm:
            self.longest_mm = piece.length_mm

    def take(self, piece: TruePiece) -> None:
        del self[self.index(piece, bisect_left(self, piece.lead_mm, key=_lead_mm))]

    def over(self, from_mm: float, to_mm: float) -> list[TruePiece]:
        """Those that lie even partly on a stretch of belt, given as `TruePiece.lead_mm` is."""
        first = bisect_left(self, from_mm - self.longest_mm, key=_lead_mm)
        last = bisect_left(self, to_mm, first, key=_lead_mm)
        return [each for each in self[first:last] if each.lead_mm + each.length_mm > from_mm]


class Belt:
    def __init__(self, timeline: Timeline, geometry: Geometry, random: Random) -> None:
        self._timeline, self._geometry, self._random = timeline, geometry, random
        self.travel = timeline.axis()  # mm
        self.encoder = timeline.axis()  # counts
        self.pieces = Row()
        self.pieces_over = self.pieces.over
        self.before_speed_change: Callable[[], None] = lambda: None
        self.after_speed_change: Callable[[], None] = lambda: None
        self.set_speed_mm_per_s = geometry.speed_mm_per_s
        self.drive_factors: dict[str, float] = {}  # by cause
        self.grip = 1.0  # the pieces' speed over the encoder wheel's
        self.encoder_alive = True
        self.count_time_s = 0.0  # with no encoder, the controller counts time instead
        self._phase = random.uniform(0, math.tau)
        wheel_error = random.choice((-1, 1)) * geometry.wheel_error
        self.counts_per_mm = geometry.counts_per_mm * (1 + wheel_error) * geometry.encoder
        self._drive_mm_per_s = self._wanted_mm_per_s = geometry.speed_mm_per_s
        self._drive_s = 0.0  # when the drive had that speed
        self._rolling_until_s = 0.0
        self._tremble_counts = self._miscounts = 0
        self._next_step_s = math.inf
        self._speed_mm_per_s = 0.0
        self._is_misleading, self._misled_to_mm = False, -math.inf
        self.update()

    @property
    def misled_to_mm(self) -> float:
        """The furthest travel at which the belt slipped, ran back, or ran past a dead encoder."""
        if self._is_misleading:
            return max(self._misled_to_mm, self.travel.value)
        return self._misled_to_mm

    def set_speed(self, speed_mm_per_s: float) -> None:
        self.set_speed_mm_per_s = speed_mm_per_s
        self.update()

    def jog(self, length_mm: float, speed_mm_per_s: float) -> None:
        """Pulls the belt that far by hand, so with no ramp, and leaves it standing."""
        self.travel.at(self.travel.value + length_mm, self._pull, 0.0)
        self._pull(speed_mm_per_s)

    def miscount(self, counts: int) -> None:
        """The encoder gains or loses counts that the belt did not make."""
        self._add_miscounts(counts)
        self._timeline.after(MISCOUNT_S, self._add_miscounts, -counts)

    def update(self) -> None:
        """Call after changing anything that bears on the speed or the count."""
        now_s, geometry = self._timeline.now_s, self._geometry
        was_forwards = self._drive_mm_per_s > 0
        self._drive_mm_per_s, self._drive_s = self._drive_after(now_s - self._drive_s), now_s
        self._wanted_mm_per_s = self.set_speed_mm_per_s * math.prod(self.drive_factors.values())
        self._drive_mm_per_s = self._drive_after(0.0)
        if self._drive_mm_per_s or self._wanted_mm_per_s:
            self._rolling_until_s = 0.0
            step_s = RIPPLE_STEP_S if self._drive_mm_per_s == self._wanted_mm_per_s else RAMP_STEP_S
            ripple = math.sin(self._phase + math.tau * now_s / RIPPLE_PERIOD_S)
            speed = self._drive_after(step_s / 2) * (1 + geometry.speed_variation * ripple)
            self._step_at(now_s + step_s)
        else:
            if was_forwards:
                self._rolling_until_s = now_s + ROLLBACK_S
            rolling = now_s < self._rolling_until_s
            speed = -geometry.rollback_mm / ROLLBACK_S if rolling else 0.0
            tremble_s = now_s + self._random.uniform(0.1, 1.9) / TREMBLES_PER_S
            self._step_at(self._rolling_until_s if rolling else tremble_s)
        self._speed_mm_per_s = speed
        self._set_rates()

    def nearest(self, distance_mm: float, within_mm: float) -> TruePiece | None:
        """The piece whose centre is nearest to a place on the line."""
        place_mm = self.travel.value - distance_mm
        near = self.pieces_over(place_mm - within_mm, place_mm + within_mm)
        return min(near, key=lambda piece: abs(piece.centre_mm - place_mm), default=None)

    def _drive_after(self, time_s: float) -> float:
        """The drive heads for the wanted speed at a constant acceleration."""
        if not self._geometry.ramp_s:
            return self._wanted_mm_per_s
        most = self._geometry.speed_mm_per_s * time_s / self._geometry.ramp_s
        speed = self._drive_mm_per_s
        return min(max(self._wanted_mm_per_s, speed - most), speed + most)

    def _set_rates(self) -> None:
        self.before_speed_change()
        is_misleading = self._speed_mm_per_s < 0 or self.grip != 1 or not self.encoder_alive
        if is_misleading or self._is_misleading:
            self._misled_to_mm = max(self._misled_to_mm, self.travel.value)
        self._is_misleading = is_misleading
        if self.count_time_s:
            counts_per_s = (self._speed_mm_per_s > 0) / self.count_time_s
        else:
            counts_per_s = self._speed_mm_per_s * self.counts_per_mm
            counts_per_s += self._miscounts / MISCOUNT_S * self._geometry.encoder
        self.travel.set_rate(self._speed_mm_per_s * self.grip)
        self.encoder.set_rate(counts_per_s * self.encoder_alive)
        self.after_speed_change()

    def _step_at(self, time_s: float) -> None:
        if time_s < self._next_step_s:
            self._next_step_s = time_s
            self._timeline.at(time_s, self._step, time_s)

    def _step(self, time_s: float) -> None:
        if time_s != self._next_step_s:
            return
        self._next_step_s = math.inf
        self.update()
        if not self._speed_mm_per_s and (most := self._geometry.tremble_counts):
            tremble_counts = 0 if self._tremble_counts else self._random.choice((-most, most))
            self.miscount(tremble_counts - self._tremble_counts)
            self._tremble_counts = tremble_counts

    def _add_miscounts(self, counts: int) -> None:
        self._miscounts += counts
        self._set_rates()

    def _pull(self, speed_mm_per_s: float) -> None:
        speed = speed_mm_per_s * math.prod(self.drive_factors.values())
        self._drive_mm_per_s = self._wanted_mm_per_s = speed
        self.set_speed(speed_mm_per_s)
