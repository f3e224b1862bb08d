"""Counts what may have passed the reject gate unchecked, and holds the line for it."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.tracking.piece import Piece, Shadow


class Escapes:
    def __init__(self, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._alarms = alarms
        self._counters = counters
        self._pieces = 0  # since the alarm was last acknowledged
        self._unseen_belt = False
        self._unjudged_mm = 0.0

    def has_escaped(self, piece: Piece) -> bool:
        escaped = piece.shadow.is_guarded and not (piece.is_taken or piece.belongs_at_the_end)
        if escaped:
            self.add(piece.count)
        return escaped

    def add_unjudged(self, shadow: Shadow) -> None:
        """Belt that the reject gate swept from side to side has let nothing by."""
        taken_mm = sum(piece.place.length_mm for piece in shadow.pieces if piece.is_taken)
        if shadow.is_guarded and not (shadow.pieces and taken_mm > shadow.span.length_mm - 1e-3):
            self.add(None, shadow.span.length_mm - taken_mm)

    def add(self, pieces: int | None, belt_mm: float = 0.0) -> None:
        """None stands for belt on which nobody counted them, whose length may be known."""
        if Alarm.PASSED_UNCHECKED not in self._alarms.active:
            self._pieces, self._unseen_belt, self._unjudged_mm = 0, False, 0.0
        self._unjudged_mm += belt_mm
        self._pieces += pieces or 0
        self._unseen_belt |= pieces is None
        self._counters["passed-unchecked"] += pieces or 0
        what = f"{self._pieces} piece{'' if self._pieces == 1 else 's'}"
        if self._unseen_belt:
            length = f"{self._unjudged_mm:.0f} mm of " if self._unjudged_mm else ""
            what += f", and {length}belt that nobody watched,"
        self._alarms.set(Alarm.PASSED_UNCHECKED, True, f"{what} into the default lane's bin")
