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
        self._line = line
        self._gates = {name: gate for name, gate in line.gates.items() if gate.feedback}
        self._bits = sum(1 << (gate.output - 1) for gate in self._gates.values())
        self._rightly_open_until_us: dict[int, int] = {}  # by output
        self._last_us: int | None = None
        self._failures: Counter[str] = Counter()

    def on_firing(self, command: Command, reply: Reply) -> None:
        self._allow_open_until(command.gate, reply.now_us + command.stroke_us)

    def on_reply(self, reply: Reply) -> None:
        """Call after `on_firing`, and only once every firing up to this reply has been reported."""
        last_us, self._last_us = self._last_us, reply.now_us
        if reply.seen_closed & self._bits == self._bits:
            self._forget_past(reply.now_us)
            return
        for name, gate in self._gates.items():
            if reply.seen_closed & 1 << (gate.output - 1) or last_us is None:
                self._allow_open_until(gate.output, reply.now_us)
                continue
            until_us = self._rightly_open_until_us.setdefault(gate.output, last_us)
            shutting_s = self._line.shutting_s(gate)
            if ahead_32(reply.now_us, until_us) / 1e6 > shutting_s + STUCK_ALLOWANCE_S:
                self._alarms.set(Alarm.GATE_STUCK_OPEN, True, name)

    def lose_track(self) -> None:
        """A reply was lost, or the clock no longer compares with earlier ones."""
        self._rightly_open_until_us.clear()
        self._last_us = None
        self._failures.clear()

    def shows_open(self, lane: str, reply: Reply) -> bool:
        return lane in self._gates and bool(reply.seen_open & 1 << (self._gates[lane].output - 1))

    def judge(self, lane: str, was_open: bool) -> bool:
        """Whether the gate worked for a stroke that has now ended, as far as can be known."""
        if lane not in self._gates:
            return True
        self._failures[lane] = 0 if was_open else self._failures[lane] + 1
        if self._failures[lane] >= DEAD_AFTER_FIRINGS:
            self._failures[lane] = 0
            self._alarms.set(Alarm.GATE_DEAD, True, lane)
        return was_open

    def _allow_open_until(self, output: int, until_us: int) -> None:
        if ahead_32(until_us, self._rightly_open_until_us.get(output, until_us)) >= 0:
            self._rightly_open_until_us[output] = until_us

    def _forget_past(self, now_us: int) -> None:
        if allowed := self._rightly_open_until_us:
            self._rightly_open_until_us = {
                output: until_us
                for output, until_us in allowed.items()
                if ahead_32(until_us, now_us) > 0
            }
