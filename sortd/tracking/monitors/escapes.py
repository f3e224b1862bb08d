"""Counts what may have passed the reject gate unchecked, and holds the line for it."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.tracking.piece import Piece


class Escapes:
    def __init__(self, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._alarms = alarms
        self._counters = counters
        self._pieces = 0  # since the alarm was last acknowledged
        self._unseen_belt = False

    def has_escaped(self, piece: Piece) -> bool:
        escaped = piece.shadow.is_guarded and not (piece.is_taken or piece.belongs_at_the_end)
        if escaped:
            self.add(piece.count)
        return escaped

    def add(self, pieces: int | None) -> None:
        """None stands for belt on which nobody counted them."""
        if Alarm.PASSED_UNCHECKED not in self._alarms.active:
            self._pieces, self._unseen_belt = 0, False
        self._pieces += pieces or 0
        self._unseen_belt |= pieces is None
        self._counters["passed-unchecked"] += pieces or 0
        what = f"{self._pieces} piece{'' if self._pieces == 1 else 's'}"
        if self._unseen_belt:
            what += ", and belt that nobody watched,"
        self._alarms.set(Alarm.PASSED_UNCHECKED, True, f"{what} into the default lane's bin")
