"""Raises the alarms that the encoder and the fork give cause for, and counts their oddities."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.protocol.blocks import Input, Reply
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.piece import Shadow

OVERSPEED = 1.05  # beyond the error of the measurement
BLOCKED_FOR_PIECES = 5  # of the longest; a random feed all but never lays so many end to end
BLOCKED_BEYOND_MM = 100.0  # slabs are never laid end to end, and five would take long to pass


class BeltWatch:
    def __init__(
        self, line: Line, belt: BeltMotion, alarms: AlarmSink, counters: Counter[str]
    ) -> None:
        self._line = line
        self._belt = belt
        self._alarms = alarms
        self._counters = counters
        longest_mm = line.belt.longest_piece_mm
        self._blocked_mm = min(BLOCKED_FOR_PIECES * longest_mm, 2 * longest_mm + BLOCKED_BEYOND_MM)
        self._last: Shadow | None = None
        self._shaded_mm = 0.0  # of the shadow that is being reported in stretches

    def on_reply(self, reply: Reply, shadows: list[Shadow]) -> None:
        moving, reversing = reply.inputs & Input.MOVING, reply.inputs & Input.REVERSING
        for shadow in shadows:
            self._on_shadow(shadow, is_standing=not (moving or reversing))
        limits, belt = self._line.belt, self._belt
        is_blocked = bool(reply.inputs & Input.FORK_BLOCKED)
        too_long = self._shaded_mm > self._blocked_mm
        self._alarms.set(Alarm.BELT_STOPPED, not moving and not reversing)
        self._alarms.set(Alarm.BELT_REVERSED, bool(reversing))
        self._alarms.set(Alarm.FORK_BLOCKED, too_long and is_blocked)
        self._alarms.set(
            Alarm.OVERSPEED, belt.speed_mm_per_s > OVERSPEED * limits.max_speed_mm_per_s
        )
        if moving:
            self._alarms.set(Alarm.ENCODER_DEAD, False)
        # With no fork, this is the only sign. An emergency stop may have a brake of its own.
        if self._line.is_wide and belt.has_stopped_dead and not reply.inputs & Input.STOP_LATCHED:
            self._alarms.set(Alarm.ENCODER_DEAD, True)

    def _on_shadow(self, shadow: Shadow, is_standing: bool) -> None:
        span, before = shadow.span, self._last
        self._last = shadow
        self._shaded_mm = self._shaded_mm + span.length_mm if shadow.cut_at_trail else 0.0
        if is_standing and not span.length_mm:
            self._alarms.set(Alarm.ENCODER_DEAD, True)
        elif before and not shadow.cut_at_lead:
            gap_mm = span.start_mm - before.span.end_mm
            self._counters["close-pieces"] += 0 <= gap_mm < before.span.length_mm / 2
