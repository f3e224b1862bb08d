"""Counts what may have passed the reject gate unchecked, and holds the line for it."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.states import LineState
from sortd.tracking.piece import Piece

# Here everything rides on because a person asked for that.
NOT_SORTING = (LineState.STOPPED, LineState.DRY_RUN, LineState.TEACHING)


class Escapes:
    def __init__(self, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._alarms = alarms
        self._counters = counters
        self._is_guarding = False
        self._pieces = 0  # since the alarm was last acknowledged
        self._unseen_belt = False
        self._before_recipe: int | None = 0  # None once the line has been ready

    def set_orders(self, state: LineState, has_reject_gate: bool) -> None:
        """Pieces that passed while sortd was down are heard of before its recipe is."""
        self._is_guarding = has_reject_gate
        if self._before_recipe is not None and (has_reject_gate or state is LineState.RUNNING):
            pieces, self._before_recipe = self._before_recipe, None
            self.add(pieces)

    def has_escaped(self, piece: Piece) -> bool:
        if piece.is_taken or piece.belongs_at_the_end or piece.shadow.state in NOT_SORTING:
            return False
        self.add(piece.count)
        return self._is_guarding

    def add(self, pieces: int, unseen_belt: bool = False) -> None:
        if self._before_recipe is not None:
            self._before_recipe += pieces
        if not self._is_guarding or not (pieces or unseen_belt):
            return
        if Alarm.PASSED_UNCHECKED not in self._alarms.active:
            self._pieces, self._unseen_belt = 0, False
        self._pieces += pieces
        self._unseen_belt |= unseen_belt
        self._counters["passed-unchecked"] += pieces
        what = f"{self._pieces} piece{'' if self._pieces == 1 else 's'}"
        if self._unseen_belt:
            what += ", and all that passed while the controller was off,"
        self._alarms.set(Alarm.PASSED_UNCHECKED, True, f"{what} into the default lane's bin")
