"""Counts the wide belt that was fed but not judged, and holds the line if that goes on."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.settings.line import Line

# A camera that is recovering by itself loses frames for less long than this.
BLIND_RUN_S = 3.0
ALARMS = {Reason.OVERLOAD: Alarm.LATE_VERDICTS, Reason.NO_FRAME: Alarm.FRAMES_MISSING}


class BlindBelt:
    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._alarms = alarms
        self._counters = counters
        self._longest_run_mm = BLIND_RUN_S * line.belt.speed_mm_per_s
        self._run_mm = 0.0

    def on_judged(self) -> None:
        self._run_mm = 0.0

    def on_unjudged(self, length_mm: float, reason: Reason, state: LineState) -> None:
        self._counters["unjudged-mm"] += round(length_mm)
        if alarm := ALARMS.get(reason):
            self._alarms.flash(alarm)
        self._run_mm = self._run_mm + length_mm if state is LineState.RUNNING else 0.0
        if self._run_mm > self._longest_run_mm:
            detail = f"{self._run_mm / 1000:.0f} m of belt, the last as {reason}"
            self._alarms.set(Alarm.REJECTION_RUN, True, detail)
