"""Counts why pieces were not sorted, and raises an alarm when it keeps happening."""

from collections import Counter, deque

from sortd.line.alarm_board import AlarmBoard
from sortd.line.change_watch import ChangeWatch
from sortd.model.alarms import Alarm
from sortd.model.reasons import CROWDING, Reason
from sortd.model.records import PieceRecord
from sortd.model.states import LineState
from sortd.tracking.monitors.blind_belt import BLIND_RUN_S

RECENT_PIECES = 50
# Alarm, the reasons that it stands for, and how many recent pieces it takes.
PATTERNS: tuple[tuple[Alarm, frozenset[Reason], int], ...] = (
    (Alarm.CROWDING, CROWDING, 18),  # a well fed line loses a tenth, and often two together
    (Alarm.LATE_VERDICTS, frozenset({Reason.LATE, Reason.OVERLOAD}), 3),
    (Alarm.QUEUE_FULL, frozenset({Reason.QUEUE_FULL}), 3),
    (Alarm.FRAMES_MISSING, frozenset({Reason.NO_FRAME}), 3),
)


class LossAlarms:
    def __init__(self, run_limit: int, alarms: AlarmBoard, counters: Counter[str]) -> None:
        self._run_limit = run_limit
        self._alarms = alarms
        self._counters = counters
        self._recent: deque[str | None] = deque(maxlen=RECENT_PIECES)
        self._run = 0
        self._run_began_s = 0.0
        self._count_from_s = 0.0
        self._pictures = ChangeWatch()

    def restart_run(self, now_s: float) -> None:
        """Pieces up to now are explained by something else."""
        self._run, self._count_from_s = 0, now_s

    def on_record(self, record: PieceRecord) -> None:
        self._counters["pieces"] += 1
        if record.reason:
            self._counters[record.reason] += 1
        reason = record.reason or (record.verdict.reason if record.verdict else None)
        self._recent.append(reason)
        for alarm, reasons, enough in PATTERNS if reason else ():
            if reason in reasons and sum(each in reasons for each in self._recent) >= enough:
                self._alarms.flash(alarm)
        if record.verdict and record.verdict.reason:
            self._counters[f"rejected-{record.verdict.reason}"] += 1
        if record.state is LineState.RUNNING and record.seen_s > self._count_from_s:
            self._follow_run(record)
            if record.verdict and self._pictures.sees_change(record.verdict):
                self._alarms.set(Alarm.PICTURES_CHANGED, True)

    def _follow_run(self, record: PieceRecord) -> None:
        if record.verdict and not record.verdict.reason:
            self._run = 0
            return
        if self._run == 0:
            self._run_began_s = record.seen_s
        self._run += 1
        lasting = record.verdict or record.seen_s - self._run_began_s > BLIND_RUN_S
        if 0 < self._run_limit <= self._run and lasting:
            last = record.verdict.reason if record.verdict else record.reason
            self._alarms.set(Alarm.REJECTION_RUN, True, f"{self._run} in a row, the last as {last}")
