"""What the controller's replies say of the belt, in millimetres and on the PC's clock."""

import math
from collections import Counter

from sortd.model.windows import Window
from sortd.protocol.blocks import Reply
from sortd.protocol.wrapping import MASK_32, unwrap_32, unwrap_past_32
from sortd.settings.line import Line
from sortd.tracking.clocks import BoundedClock
from sortd.tracking.gates import sweeps
from sortd.tracking.piece import Shadow

# Speed is measured over enough time and counts to be good to a few per cent.
SPEED_BASE_S = 0.02
SPEED_BASE_COUNTS = 50
SPEED_BASE_LIMIT_S = 0.5
COUNT_ERROR = 3  # in the difference of two counts: their rounding, and a tremble
SPEED_CHANGE = 0.2  # more than any ripple
HARDEST_BRAKING = 2.0  # times what the line file says of the drive
# A report may have waited in the controller for days, so its numbers are unwrapped into the past.
# They can be this far ahead of the reply's own: a pulse during the reply, or a belt that ran back.
MOST_AHEAD_US = 250_000
MOST_AHEAD_COUNTS = 1 << 24


class BeltMotion:
    def __init__(self, line: Line, counters: Counter[str]) -> None:
        self._line = line
        self._counters = counters
        self._counts_per_mm = line.belt.counts_per_mm
        self._clock = BoundedClock(line.controller.clock_error)
        self._now_us = 0
        self._read_s = 0.0
        self._speed_base = (0, 0)
        self._measured_us = 0  # the middle of the time over which the speed was measured
        self._steady_mm_per_s = 0.0
        self.boot = 0
        self.epoch = 0
        self.count = 0
        self.position_mm = 0.0
        self.speed_mm_per_s = 0.0
        self.speed_error_mm_per_s = 0.0
        self.silence_s = 0.0  # between the last two replies
        self.has_stopped_dead = False  # since the reply before, sooner than the drive could stop it
        self.travelled_mm = 0.0  # forwards only, across restarts
        # Every piece between these two places is known.
        self.watched_from_mm = math.inf
        self.reported_to_mm = -math.inf

    def follow(self, reply: Reply, made: Window) -> bool:
        """Returns False if this is not the controller that gave the last reply."""
        made = Window(made.earliest_s - self._line.controller.scan_s, made.latest_s)
        self.silence_s = made.latest_s - self._read_s
        expected_us = self._now_us + round(self.silence_s * 1e6)
        self._now_us, self._read_s = unwrap_32(reply.now_us, expected_us), made.latest_s
        if reply.boot != self.boot:
            self._clock.forget()
        same = self._clock.observe(self._now_us / 1e6, made) and reply.boot == self.boot
        turns = self.count >> 32
        self.count = unwrap_32(reply.count, self.count)
        position_mm = self.count / self._counts_per_mm
        self.has_stopped_dead = same and reply.epoch != self.epoch and self._must_be_moving()
        if same and reply.epoch == self.epoch:
            self.travelled_mm += position_mm - self.position_mm
            self._measure_speed()
            if self.count >> 32 != turns:
                self._counters["encoder-rollovers"] += 1
        else:
            self.watched_from_mm = self.reported_to_mm = position_mm
            self._speed_base = (self._now_us, self.count)
            self.speed_mm_per_s = 0.0
        self.boot, self.epoch, self.position_mm = reply.boot, reply.epoch, position_mm
        return same

    def _must_be_moving(self) -> bool:
        age_s = max(1, self._now_us - self._measured_us) / 1e6
        most_lost_mm_per_s = HARDEST_BRAKING * sweeps.acceleration_mm_per_s2(self._line) * age_s
        return self.speed_mm_per_s - self.speed_error_mm_per_s > most_lost_mm_per_s

    def _measure_speed(self) -> None:
        base_us, base_count = self._speed_base
        elapsed_s, counts = (self._now_us - base_us) / 1e6, self.count - base_count
        enough = elapsed_s >= SPEED_BASE_S and counts >= SPEED_BASE_COUNTS
        if enough or elapsed_s >= SPEED_BASE_LIMIT_S:
            self.speed_mm_per_s = max(0.0, counts / self._counts_per_mm / elapsed_s)
            self.speed_error_mm_per_s = COUNT_ERROR / self._counts_per_mm / elapsed_s
            self._measured_us = (base_us + self._now_us) // 2
            self._speed_base = (self._now_us, self.count)
            steady = self._steady_mm_per_s
            if abs(self.speed_mm_per_s - steady) > SPEED_CHANGE * steady:
                self._counters["speed-changes"] += steady > 0
                self._steady_mm_per_s = self.speed_mm_per_s

    @property
    def clock_s(self) -> float:
        """The controller's own, at its last reply."""
        return self._now_us / 1e6

    @property
    def read_at(self) -> Window:
        """When the belt was at `position_mm`."""
        return self.when(self._now_us & MASK_32)

    @property
    def likely_speeds(self) -> sweeps.Speeds:
        speed_mm_per_s = self.speed_mm_per_s or self._line.belt.max_speed_mm_per_s
        return sweeps.likely_speeds(self._line, speed_mm_per_s)

    def possible_speeds(self, within_mm: float) -> sweeps.Speeds:
        """Every speed that the belt can have before it has run that much further."""
        age_s = max(1, self._now_us - self._measured_us) / 1e6
        doubt = self.speed_error_mm_per_s
        doubt += sweeps.acceleration_mm_per_s2(self._line) * age_s
        now = sweeps.Speeds(max(0.0, self.speed_mm_per_s - doubt), self.speed_mm_per_s + doubt)
        return sweeps.possible_speeds(self._line, now, within_mm)

    def is_in_epoch_of(self, stretch: Shadow) -> bool:
        """Epochs are numbered anew at each boot."""
        return (stretch.boot, stretch.epoch) == (self.boot, self.epoch)

    def to_mm(self, count: int) -> float:
        return unwrap_past_32(count, self.count + MOST_AHEAD_COUNTS) / self._counts_per_mm

    def to_count(self, position_mm: float) -> int:
        return round(position_mm * self._counts_per_mm) & MASK_32

    def when(self, stamp_us: int) -> Window:
        """When the controller's clock showed this stamp."""
        stamp_s = unwrap_past_32(stamp_us, self._now_us + MOST_AHEAD_US) / 1e6
        earliest_s, latest_s = self._clock.window(stamp_s)
        return Window(earliest_s, latest_s + 1e-6)  # stamps are rounded down
