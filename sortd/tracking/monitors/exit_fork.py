"""Compares what reaches the optional exit fork with what was left to ride on."""

import math
from collections import deque

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.records import Outcome
from sortd.protocol.blocks import Reply
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.piece import Piece

MEMORY = 10
SURPRISES_FOR_ALARM = 3


class ExitFork:
    """Pieces out of place mean slip, fired ones a dead gate, and missing ones an open gate."""

    def __init__(self, line: Line, distance_mm: float, belt: BeltMotion, alarms: AlarmSink) -> None:
        self._distance_mm = distance_mm
        self._belt = belt
        self._alarms = alarms
        unnoticed_mm = line.belt.max_speed_mm_per_s * line.controller.scan_s
        self._tolerance_mm = 2 * line.belt.tolerance_mm + unnoticed_mm
        self._coming: deque[Piece] = deque()
        self._recent: deque[Alarm | None] = deque(maxlen=MEMORY)
        self._longest_mm = line.belt.longest_piece_mm
        self._hidden: deque[Piece] = deque()
        self._last_trail_mm = -math.inf
        self._exits: int | None = None

    def add(self, piece: Piece) -> None:
        # What follows so closely may be the same piece, after a flicker of the beam.
        piece.maybe_fragment = piece.lead_mm - self._last_trail_mm <= self._tolerance_mm
        self._last_trail_mm = piece.trail_mm
        if piece.length_mm > self._longest_mm:
            # A blocked fork hid the pieces that will arrive from this stretch.
            self._hidden.append(piece)
        else:
            self._coming.append(piece)

    def start_epoch(self) -> None:
        self._last_trail_mm = -math.inf
        self._hidden.clear()
        self._coming.clear()
        self._recent.clear()

    def on_reply(self, reply: Reply) -> None:
        # Only the last arrival has a position, so with several nothing can be called missing.
        arrivals = 0 if self._exits is None else (reply.exits - self._exits) & 0xFFFF
        self._exits = reply.exits
        if arrivals:
            place_mm = self._belt.to_mm(reply.exit_lead) - self._distance_mm
            self._pass(place_mm, all_seen=arrivals == 1)
            self._arrive(place_mm)
        self._pass(self._belt.position_mm - self._distance_mm, all_seen=True)

    def _pass(self, place_mm: float, all_seen: bool) -> None:
        while self._hidden and self._hidden[0].trail_mm < place_mm - self._tolerance_mm:
            self._hidden.popleft()
        while self._coming and self._coming[0].lead_mm < place_mm - self._tolerance_mm:
            piece = self._coming.popleft()
            watched = all_seen and piece.lead_mm > self._belt.watched_from_mm
            if watched and piece.lane is None and not piece.swept and not piece.maybe_fragment:
                self._note(Alarm.GATE_STUCK_OPEN)

    def _arrive(self, place_mm: float) -> None:
        known_from_mm = self._belt.watched_from_mm + self._tolerance_mm
        hidden = self._hidden and self._hidden[0].lead_mm <= place_mm + self._tolerance_mm
        if self._coming and self._coming[0].lead_mm <= place_mm + self._tolerance_mm:
            piece = self._coming.popleft()
            fired = piece.lane and piece.outcome in (Outcome.FIRED, None)
            self._note(Alarm.GATE_DEAD if fired else None)
        elif not hidden and known_from_mm < place_mm < self._belt.reported_to_mm:
            self._note(Alarm.BELT_SLIP)

    def _note(self, surprise: Alarm | None) -> None:
        self._recent.append(surprise)
        # A piece that has slipped is also missing from its place.
        if surprise == Alarm.GATE_STUCK_OPEN and Alarm.BELT_SLIP in self._recent:
            return
        if surprise and self._recent.count(surprise) >= SURPRISES_FOR_ALARM:
            self._alarms.set(surprise, True, "seen at the exit fork")
            self._recent.clear()
