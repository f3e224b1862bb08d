"""Decides which piece a frame shows, from bounded times alone. It never counts frames."""

import math
from collections import Counter, deque
from collections.abc import Iterator

from sortd.model.verdicts import Verdict
from sortd.model.windows import Window
from sortd.tracking.piece import Piece

KEEP_PULSES_S = 1.0  # longer than any frame that is believed can be old
MAX_WAITING_FRAMES = 1000


class Pairing:
    """A frame belongs to a pulse that it may coincide with, if every other is surely further off.

    Even a stray frame then has that pulse's piece nearest its centre.
    """

    def __init__(self, counters: Counter[str]) -> None:
        self._counters = counters
        self._pulses: deque[tuple[Window, Piece | None]] = deque()
        self._frames: deque[tuple[Window, Verdict]] = deque(maxlen=MAX_WAITING_FRAMES)
        self._reported_until_s = -math.inf
        self.window_s: float | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether a frame is held up until the controller says more."""
        return bool(self._frames)

    def add_pulse(self, pulsed: Window, piece: Piece) -> None:
        self._pulses.append((pulsed, piece))

    def add_unknown_pulses(self, until_s: float) -> None:
        """There may have been pulses that will never be reported, up to this time."""
        self._pulses.append((Window(min(self._reported_until_s, until_s), until_s), None))

    def set_reported_until(self, until_s: float) -> None:
        """Every pulse before this time has been added."""
        self._reported_until_s = max(self._reported_until_s, until_s)
        while len(self._pulses) > 1 and self._pulses[1][0].latest_s < until_s - KEEP_PULSES_S:
            self._pulses.popleft()

    def add_frame(self, verdict: Verdict) -> None:
        if verdict.taken is None:
            self._counters["frames-untimed"] += 1
        else:
            self._frames.append((verdict.taken, verdict))

    def pairs(self) -> Iterator[Piece]:
        """Gives each piece its verdict as soon as that is certain."""
        while self._frames:
            taken, verdict = self._frames[0]
            if self._reported_until_s <= taken.latest_s:
                return
            piece, doubt_s = self._owner(taken)
            if piece is not None and self._reported_until_s <= taken.latest_s + doubt_s:
                return
            self._frames.popleft()
            if piece is None:
                self._counters["frames-ambiguous" if doubt_s else "frames-extra"] += 1
            elif piece.verdict is not None or piece.recorded:
                self._counters["frames-extra"] += 1
            else:
                piece.verdict = verdict
                yield piece

    def _owner(self, taken: Window) -> tuple[Piece | None, float]:
        """The frame's piece if it is sure, and how far its pulse can be from the frame."""
        clear_after_s = clear_before_s = math.inf
        match: tuple[Window, Piece | None] | None = None
        for pulsed, piece in reversed(self._pulses):
            if match is not None:
                clear_before_s = taken.earliest_s - pulsed.latest_s
                break
            if pulsed.earliest_s > taken.latest_s:
                clear_after_s = min(clear_after_s, pulsed.earliest_s - taken.latest_s)
            elif pulsed.latest_s >= taken.earliest_s:
                match = pulsed, piece
            else:
                break
        if match is None:
            return None, 0.0
        pulsed, piece = match
        doubt_s = max(taken.latest_s - pulsed.earliest_s, pulsed.latest_s - taken.earliest_s)
        if piece is not None:
            self.window_s = taken.width_s + pulsed.width_s
        return (piece if doubt_s < min(clear_before_s, clear_after_s) else None), doubt_s
