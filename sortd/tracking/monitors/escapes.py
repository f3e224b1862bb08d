"""Counts what may have passed the reject gate unchecked, and holds the line for it."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.states import LineState
from sortd.tracking.piece import Piece

# Here everything rides on because a person asked for that.
NOT_SORTING = (LineState.DRY_RUN, LineState.TEACHING)


class Escapes:
    def __init__(self, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._alarms = alarms
        self._counters = counters
        self.is_guarding = False  # the recipe has a reject gate
        self._pieces = 0  # since the alarm was last acknowledged
        self._unseen_belt = False

    def has_escaped(self, piece: Piece) -> bool:
        if piece.is_taken or piece.belongs_at_the_end or piece.shadow.state in NOT_SORTING:
            return False
        self.add(piece.count)
        return self.is_guarding

    def add(self, pieces: int, unseen_belt: bool = False) -> None:
        if not self.is_guarding or not (pieces or unseen_belt):
            return
        if Alarm.PASSED_UNCHECKED not in self._alarms.active:
            self._pieces, self._unseen_belt = 0, False
        self._pieces += pieces
        self._unseen_belt |= unseen_belt
        self._counters["passed-unchecked"] += pieces
        what = f"{self._pieces} piece{'' if self._pieces == 1 else 's'}"
        if self._unseen_belt:
            what += ", and belt that nobody watched,"
        self._alarms.set(Alarm.PASSED_UNCHECKED, True, f"{what} into the default lane's bin")
