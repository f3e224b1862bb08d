"""Notices a line-scan run whose line numbers no longer keep step with the encoder's count.

A camera that misses a line says nothing, and a run never ends by itself.
"""

from bisect import bisect_left
from collections import deque
from itertools import pairwise
from operator import itemgetter

from sortd.model.strips import JudgedBelt
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.sweeps import acceleration_mm_per_s2
from sortd.tracking.spans import ANYWHERE, Span

READINGS_APART_S = 0.008
READINGS_KEPT = 128
QUICKEST_RAMP_S = 0.1  # if the line file gives none. A quicker one costs only a new run.
COUNT_ERROR = 1.5
STAMP_ERROR = 0.25  # of the time between two blocks


class LostLines:
    """Makers stamp a block at different moments, so it looks only at what changes between blocks.

    A jump shows from one to the next, by the camera's own clock. A drift shows over the whole run,
    once it outgrows the doubt between the two devices' clocks. While the link is silent or the
    clocks are not matched, a jump still shows as lines that slow down faster than the belt can.
    """

    def __init__(self, line: Line, belt: BeltMotion, most_drift_mm: float) -> None:
        self._line = line
        self._belt = belt
        self._most_drift_mm = most_drift_mm
        self._acceleration_mm_per_s2 = min(
            acceleration_mm_per_s2(line), line.belt.max_speed_mm_per_s / QUICKEST_RAMP_S
        )
        # The controller's clock, and the belt's position.
        self._readings: deque[tuple[float, float]] = deque(maxlen=READINGS_KEPT)
        self._last_block: tuple[int, float] | None = None  # its stamp, and its first line's place
        self._blocks: deque[tuple[int, float]] = deque(maxlen=3)  # the same, timed or not
        self._lead = ANYWHERE  # of the position at each block's stamp over its first line's place

    def start_again(self) -> None:
        self._last_block, self._lead = None, ANYWHERE
        self._blocks.clear()

    def start_epoch(self) -> None:
        self._readings.clear()

    def on_reply(self) -> None:
        belt, readings = self._belt, self._readings
        if not readings or belt.clock_s - readings[-1][0] > READINGS_APART_S:
            readings.append((belt.clock_s, belt.position_mm))

    def has_lost_its_place(self, judged: JudgedBelt) -> bool:
        taken, first_mm, read_at = judged.blank.taken, judged.first_line_mm, self._belt.read_at
        if first_mm is None:
            return False
        self._blocks.append((judged.blank.timestamp_ns, first_mm))
        if self._has_outbraked_the_belt():
            return True
        if len(self._readings) < 2:
            return False
        if taken is None:  # a block of an earlier run, by its line's number, lies on belt to come
            return first_mm > self._belt.position_mm
        clock_s = self._belt.clock_s + taken.middle_s - read_at.middle_s
        doubt_s = (taken.width_s + read_at.width_s) / 2
        position = self._position_at(clock_s)
        lead = position.widened(self._line.belt.max_speed_mm_per_s * doubt_s).moved(-first_mm)
        self._lead = self._lead.shared(lead)
        last, self._last_block = self._last_block, (judged.blank.timestamp_ns, first_mm)
        if last:
            apart_s = (judged.blank.timestamp_ns - last[0]) / 1e9
            by_lines = self._position_at(clock_s - apart_s).moved(first_mm - last[1])
            slack_mm = abs(apart_s) * self._acceleration_mm_per_s2 * doubt_s
            slack_mm += abs(first_mm - last[1]) * self._line.controller.clock_error
            if not by_lines.widened(slack_mm).meets(position):
                return True
        return -self._lead.length_mm > self._most_drift_mm

    def _has_outbraked_the_belt(self) -> bool:
        steps = [((b[0] - a[0]) / 1e9, b[1] - a[1]) for a, b in pairwise(self._blocks)]
        if len(steps) < 2 or min(steps)[0] <= 0:  # a camera's clock can be reset
            return False
        (before_s, before_mm), (last_s, last_mm) = steps
        slowest = before_mm / before_s - self._acceleration_mm_per_s2 * (before_s + last_s) / 2
        return last_mm / last_s < (1 - STAMP_ERROR) * slowest

    def _position_at(self, clock_s: float) -> Span:
        """On the line through the two nearest readings, give or take what the drive can do."""
        readings = self._readings
        after = min(bisect_left(readings, clock_s, 1, key=itemgetter(0)), len(readings) - 1)
        (first_s, first_mm), (second_s, second_mm) = readings[after - 1], readings[after]
        share = (clock_s - first_s) / (second_s - first_s)
        position_mm = first_mm + share * (second_mm - first_mm)
        doubt_mm = (
            self._acceleration_mm_per_s2 * abs((clock_s - first_s) * (clock_s - second_s)) / 2
        )
        doubt_mm += (abs(share) + abs(1 - share)) * COUNT_ERROR / self._line.belt.counts_per_mm
        return Span(position_mm - doubt_mm, position_mm + doubt_mm)
