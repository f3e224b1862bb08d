"""Notices a dead or stuck gate from its optional position sensor."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.protocol.blocks import Command, Reply
from sortd.protocol.wrapping import ahead_32
from sortd.settings.line import Line

DEAD_AFTER_FIRINGS = 3
STUCK_ALLOWANCE_S = 0.02


class GateFeedback:
    def __init__(self, line: Line, alarms: AlarmSink) -> None:
        self._alarms = alarms
        self._scan_s = line.controller.scan_s
        self._gates = {name: gate for name, gate in line.gates.items() if gate.feedback}
        self._open_at_count: dict[str, int] = {}
        self._closed_at_us: dict[str, int] = {}
        self._failures: Counter[str] = Counter()

    def on_reply(self, reply: Reply, strokes_s: dict[str, float]) -> None:
        for name, gate in self._gates.items():
            bit = 1 << (gate.output - 1)
            if reply.seen_open & bit:
                self._open_at_count[name] = reply.count
            if reply.seen_closed & bit or name not in self._closed_at_us:
                self._closed_at_us[name] = reply.now_us
                continue
            open_s = ahead_32(reply.now_us, self._closed_at_us[name]) / 1e6
            stroke_s = max(gate.stroke_s, strokes_s.get(name, 0))
            if open_s > stroke_s + gate.closing_delay_s + 2 * self._scan_s + STUCK_ALLOWANCE_S:
                self._alarms.set(Alarm.GATE_STUCK_OPEN, True, name)

    def lose_track(self) -> None:
        """A reply was lost, or the counts no longer compare with earlier ones."""
        self._open_at_count.clear()
        self._closed_at_us.clear()
        self._failures.clear()

    def confirms(self, lane: str, command: Command) -> bool:
        """Whether the gate opened for a stroke that has now ended, as far as can be known."""
        if lane not in self._gates:
            return True
        seen = self._open_at_count.get(lane)
        opened = seen is not None and ahead_32(seen, command.position) >= 0
        self._failures[lane] = 0 if opened else self._failures[lane] + 1
        if self._failures[lane] >= DEAD_AFTER_FIRINGS:
            self._failures[lane] = 0
            self._alarms.set(Alarm.GATE_DEAD, True, lane)
        return opened
