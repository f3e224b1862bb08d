"""Notices a line-scan run whose line numbers no longer keep step with the encoder's count.

A camera that misses a line says nothing, and a wide belt's run never ends by itself.
"""

from collections import deque
from itertools import pairwise

from sortd.model.strips import JudgedBelt
from sortd.model.windows import Window
from sortd.settings.line import Line
from sortd.tracking.gates.sweeps import acceleration_mm_per_s2
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import ANYWHERE, Span

PULSES_KEPT = 16
QUICKEST_RAMP_S = 0.1  # if the line file gives none. A quicker one costs only a new run.


class LostLines:
    """Makers stamp a block at different moments, so it only asks that the difference stays put."""

    def __init__(self, line: Line) -> None:
        self._slack_mm = line.belt.tolerance_mm / 4
        self._acceleration_mm_per_s2 = min(
            acceleration_mm_per_s2(line), line.belt.max_speed_mm_per_s / QUICKEST_RAMP_S
        )
        self._pulses: deque[tuple[Window, float]] = deque(maxlen=PULSES_KEPT)
        self._difference = ANYWHERE  # of the position at a block's stamp, less its first line's

    def start_again(self) -> None:
        self._difference = ANYWHERE

    def start_epoch(self) -> None:
        self._pulses.clear()

    def add_pulse(self, stretch: Shadow) -> None:
        if stretch.pulsed:
            self._pulses.append((stretch.pulsed, stretch.pulse_mm))

    def has_lost_its_place(self, judged: JudgedBelt) -> bool:
        if judged.first_line_mm is not None and judged.blank.taken:
            difference = self._position_in(judged.blank.taken).moved(-judged.first_line_mm)
            self._difference = self._difference.shared(difference)
        return self._difference.length_mm < 0

    def _position_in(self, taken: Window) -> Span:
        """On the line through the two nearest pulses, give or take what the drive can do."""
        pairs = list(pairwise(self._pulses))
        if not pairs:
            return ANYWHERE
        around = (pair for pair in pairs if taken.latest_s <= pair[1][0].latest_s)
        (first, first_mm), (second, second_mm) = next(around, pairs[-1])
        since_first_s, since_second_s = (taken.middle_s - each.middle_s for each in (first, second))
        apart_s = since_first_s - since_second_s
        if apart_s <= first.width_s + second.width_s:
            return ANYWHERE
        speed_mm_per_s = (second_mm - first_mm) / apart_s
        leverage = (abs(since_first_s) + abs(since_second_s)) / apart_s
        doubt_s = (taken.width_s + leverage * max(first.width_s, second.width_s)) / 2
        bend_mm = self._acceleration_mm_per_s2 * abs(since_first_s * since_second_s) / 2
        position_mm = second_mm + speed_mm_per_s * since_second_s
        doubt_mm = speed_mm_per_s * doubt_s + bend_mm + self._slack_mm
        return Span(position_mm - doubt_mm, position_mm + doubt_mm)
