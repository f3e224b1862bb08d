"""Decides which pulses a frame can belong to, from bounded times alone. It never counts frames."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from sortd.model.verdicts import JudgedFrame
from sortd.model.windows import Window
from sortd.tracking.piece import Shadow

KEEP_PULSES_S = 1.0  # longer than any frame that is believed can be old
MAX_WAITING_FRAMES = 1000


class Match(NamedTuple):
    frame: JudgedFrame
    shadows: list[Shadow]  # whose pulses it may coincide with, oldest first
    doubt_s: float  # the most time that can lie between the frame and any of those pulses
    is_sure: bool  # there is one, and no other pulse can be as near to the frame


class Pairing:
    def __init__(self, counters: Counter[str]) -> None:
        self._counters = counters
        self._pulses: deque[tuple[Window, Shadow | None]] = deque()
        self._frames: deque[tuple[Window, JudgedFrame]] = deque(maxlen=MAX_WAITING_FRAMES)
        self._reported_until_s = -math.inf
        self.window_s: float | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether a frame is held up until the controller says more."""
        return bool(self._frames)

    def add_pulse(self, pulsed: Window, shadow: Shadow) -> None:
        self._pulses.append((pulsed, shadow))

    def add_unknown_pulses(self, until_s: float) -> None:
        """There may have been pulses that will never be reported, up to this time."""
        self._pulses.append((Window(min(self._reported_until_s, until_s), until_s), None))

    def set_reported_until(self, until_s: float) -> None:
        """Every pulse before this time has been added."""
        self._reported_until_s = max(self._reported_until_s, until_s)
        while len(self._pulses) > 1 and self._pulses[1][0].latest_s < until_s - KEEP_PULSES_S:
            self._pulses.popleft()

    def add_frame(self, frame: JudgedFrame) -> None:
        if frame.blank.taken is None:
            self._counters["frames-untimed"] += 1
        else:
            self._frames.append((frame.blank.taken, frame))

    def matches(self) -> Iterator[Match]:
        """Each frame, as soon as every pulse that could be near it has been reported."""
        while self._frames:
            taken, frame = self._frames[0]
            if self._reported_until_s <= taken.latest_s:
                return
            match = self._match(taken, frame)
            if match.is_sure and self._reported_until_s <= taken.latest_s + match.doubt_s:
                return
            self._frames.popleft()
            if any(shadow.awaits_frame for shadow in match.shadows):
                yield match
            else:
                self._counters["frames-extra"] += 1

    def _match(self, taken: Window, frame: JudgedFrame) -> Match:
        shadows: list[Shadow] = []
        doubt_s, nearest_other_s = 0.0, math.inf
        for pulsed, shadow in reversed(self._pulses):
            if pulsed.latest_s < taken.earliest_s:
                nearest_other_s = min(nearest_other_s, taken.earliest_s - pulsed.latest_s)
                break
            if shadow is None or pulsed.earliest_s > taken.latest_s:
                nearest_other_s = min(nearest_other_s, pulsed.earliest_s - taken.latest_s)
                continue
            shadows.insert(0, shadow)
            apart_s = max(taken.latest_s - pulsed.earliest_s, pulsed.latest_s - taken.earliest_s)
            doubt_s = max(doubt_s, apart_s)
            self.window_s = taken.width_s + pulsed.width_s
        return Match(frame, shadows, doubt_s, len(shadows) == 1 and doubt_s < nearest_other_s)
