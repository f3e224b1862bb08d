"""Compares what reaches the optional exit fork with what was left to ride on."""

from collections import Counter, deque

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.records import Outcome
from sortd.protocol.blocks import Reply
from sortd.protocol.wrapping import MASK_16
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.piece import Piece
from sortd.tracking.spans import Span

MEMORY = 10
SURPRISES_FOR_ALARM = 3
SCATTERED_SURPRISES_FOR_ALARM = 5
# A sound line's pieces are nudged by passing jets, and its wheel wears. Slip is far more than both.
NUDGE_MM = 3.5
WHEEL_ERROR = 0.01

Surprise = tuple[Alarm, str]  # with the gate that it points to, if it points to one
OUT_OF_PLACE: Surprise = (Alarm.BELT_SLIP, "")
VANISHED: Surprise = (Alarm.GATE_STUCK_OPEN, "")


class ExitFork:
    """Pieces out of place mean slip, fired ones a dead gate, and missing ones an open gate."""

    def __init__(
        self, line: Line, distance_mm: float, belt: BeltMotion, belt_map: BeltMap, alarms: AlarmSink
    ) -> None:
        self._distance_mm = distance_mm
        self._belt = belt
        self._map = belt_map
        self._alarms = alarms
        self.slack_mm = (
            max(NUDGE_MM, line.belt.tolerance_mm) + WHEEL_ERROR * distance_mm + line.scan_mm
        )
        self._recent: deque[Surprise | None] = deque(maxlen=MEMORY)
        self._exits: int | None = None
        self._checked_to_mm = self._shaded_to_mm = 0.0

    def start_epoch(self) -> None:
        self._recent.clear()
        self._exits = None

    def on_reply(self, reply: Reply) -> None:
        at_fork_mm = self._belt.position_mm - self._distance_mm
        if self._exits is None:
            self._checked_to_mm = self._shaded_to_mm = at_fork_mm
        elif arrivals := (reply.exits - self._exits) & MASK_16:
            place_mm = self._belt.to_mm(reply.exit_lead) - self._distance_mm
            if arrivals == 1:  # only the last has a place, so with more none can be called missing
                self._look_for_missing(place_mm - self.slack_mm)
            self._arrive(place_mm)
        self._exits = reply.exits
        if at_fork_mm - self._checked_to_mm > 2 * self.slack_mm:
            self._look_for_missing(at_fork_mm - self.slack_mm)

    def _arrive(self, place_mm: float) -> None:
        here = Span(place_mm, place_mm).widened(self.slack_mm)
        self._shaded_to_mm = max(self._shaded_to_mm, here.end_mm)
        if not Span(self._belt.watched_from_mm, self._belt.reported_to_mm).holds(here):
            return
        near = self._map.pieces_on(here)
        if riders := [piece for piece in near if piece.outcome is not Outcome.FIRED]:
            self._shaded_to_mm = max(self._shaded_to_mm, *(each.extent.end_mm for each in riders))
            self._note(None)
            return
        fronts = {abs(piece.place.start_mm - place_mm): piece.lane or "" for piece in near}
        is_at_a_front = fronts and min(fronts) <= NUDGE_MM
        self._note((Alarm.GATE_DEAD, fronts[min(fronts)]) if is_at_a_front else OUT_OF_PLACE)

    def _look_for_missing(self, until_mm: float) -> None:
        since_mm, self._checked_to_mm = self._checked_to_mm, max(self._checked_to_mm, until_mm)
        for piece in self._map.pieces_on(Span(since_mm, until_mm)):
            if not since_mm < piece.place.start_mm <= until_mm or piece.outcome is Outcome.FIRED:
                continue
            # One that follows another closely shares its shadow, and makes no edge of its own.
            if piece.place.start_mm <= self._shaded_to_mm + self.slack_mm:
                self._shaded_to_mm = max(self._shaded_to_mm, piece.extent.end_mm)
            elif _must_arrive(piece):
                self._note(VANISHED)

    def _note(self, surprise: Surprise | None) -> None:
        if Alarm.BELT_SLIP in self._alarms.active:
            return  # every piece is out of place, so none points to a gate
        self._recent.append(surprise)
        counts = Counter(each for each in self._recent if each)
        arrivals = counts.total() - counts[VANISHED]
        # A piece that has slipped is also missing from its place, and may seem to be a fired one.
        if counts[OUT_OF_PLACE] >= SURPRISES_FOR_ALARM:
            surprise = OUT_OF_PLACE
        elif surprise is None or (surprise == VANISHED and arrivals):
            return
        elif counts[surprise] < SURPRISES_FOR_ALARM:
            if arrivals < SCATTERED_SURPRISES_FOR_ALARM:
                return
            surprise = OUT_OF_PLACE
        alarm, lane = surprise
        self._alarms.set(alarm, True, f"{lane}, seen at the exit fork".removeprefix(", "))
        self._recent.clear()


def _must_arrive(piece: Piece) -> bool:
    """Without an outline, the shadow may have been dirt in the fork."""
    return piece.outcome is Outcome.RODE_ON and piece.is_outlined
