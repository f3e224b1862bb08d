"""Notices slip at the camera: it makes every shadow longer than its picture, by the same share."""

from collections import deque

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.verdicts import Verdict

REMEMBERED = 200
LEARN_EVERY = 20
IN_A_ROW = 4
LEAST_SLIP = 0.1
SPREADS = 4


class SlipAtCamera:
    """Compares with the line's own recent pieces, so it needs no true scale and suits any rim."""

    def __init__(self, alarms: AlarmSink) -> None:
        self._alarms = alarms
        self._forget(None)

    def _forget(self, recipe_version: str | None) -> None:
        self._recipe_version = recipe_version
        self._ratios: deque[float] = deque(maxlen=REMEMBERED)
        self._too_long: deque[float] = deque(maxlen=IN_A_ROW)
        self._pieces = 0
        self._usual, self._margin = 0.0, float("inf")

    def add(self, shadow_mm: float, verdict: Verdict) -> None:
        if verdict.reason or not verdict.length_mm:
            return
        if verdict.recipe_version != self._recipe_version:
            self._forget(verdict.recipe_version)
        ratio = shadow_mm / verdict.length_mm
        self._ratios.append(ratio)
        self._pieces += 1
        if ratio < self._usual + self._margin:
            self._too_long.clear()
        else:
            self._on_too_long(ratio)
        if self._pieces % LEARN_EVERY == 0 and self._ratios:
            self._learn()

    def _on_too_long(self, ratio: float) -> None:
        run = self._too_long
        run.append(ratio)
        # Pieces that touch are too long as well, but each by a share of its own.
        if len(run) == IN_A_ROW and max(run) - min(run) < self._margin / 2:
            detail = f"pieces are {ratio / self._usual - 1:.0%} longer at the fork than they were"
            self._alarms.set(Alarm.BELT_SLIP, True, detail)
            self._forget(self._recipe_version)

    def _learn(self) -> None:
        ordered = sorted(self._ratios)
        usual, high = ordered[len(ordered) // 2], ordered[len(ordered) * 4 // 5]
        if usual > 0:
            self._usual, self._margin = usual, max(LEAST_SLIP * usual, SPREADS * (high - usual))
