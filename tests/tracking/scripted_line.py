"""The line's logic against replies written by hand: a belt at 1 mm a millisecond."""

from dataclasses import replace
from pathlib import Path

from sortd.ipc.messages import SetUpLoaded
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line import events
from sortd.line.logic import LineLogic
from sortd.model.errors import LinkError
from sortd.model.records import Gap, PieceRecord
from sortd.model.states import Mode
from sortd.model.verdicts import Verdict
from sortd.model.windows import Window
from sortd.protocol.blocks import Firing, Input, Reply, Result, Trigger
from sortd.protocol.wrapping import MASK_16
from sortd.settings.line import Line

CAMERA_MM = 50
LINE = {
    "belt": {
        "counts_per_mm": 10,
        "speed": "1000 mm/s",
        "max_speed": "1200 mm/s",
        "longest_piece": "30 mm",
    },
    "camera": {"distance": f"{CAMERA_MM} mm", "mm_per_pixel": 0.1},
    "gates": {
        "left": {"output": 1, "distance": "200 mm"},
        "right": {"output": 2, "distance": "300 mm"},
    },
    "rejection_run": 5,
}


def verdict(taken, lane="left", **changes):
    reason = None if lane else "uncertain"
    plain = Verdict(0, 0, taken, 0, 0, "v1", lane, lane, 1.0, lane, reason, 10.0)
    return replace(plain, **changes)


class ScriptedLine:
    def __init__(self, mode=Mode.SORT, triggers=0, firings=0, **changes):
        self.logic = LineLogic(Line.model_validate(LINE | changes), mode)
        self.records, self.to_vision, self.to_service, self.pause_s = [], [], [], None
        self.now_ms, self.epoch, self.boot, self.inputs = 0, 0, 1, Input.MOVING
        self.extras, self.fires_late_ms = {}, 0
        self.commands, self.request = [], None
        self._coming, self._queue = [], []
        self.triggers, self._firings = triggers, firings
        for role in events.Role:
            self.handle(events.ChildReady(role))
        self.load(SetUp(1, RecipeCopy("v1", Path(), number=7)))
        self.run(50)

    @property
    def status(self):
        return self.logic.status(self.now_ms / 1000)

    @property
    def alarms(self):
        return {alarm.name for alarm in self.status.alarms if alarm.active}

    def handle(self, event):
        for output in self.logic.handle(event, self.now_ms / 1000):
            match output:
                case events.Write(block):
                    self.request = block
                case events.ExchangeWithin(pause_s):
                    self.pause_s = pause_s
                case events.ToVision(message):
                    self.to_vision.append(message)
                case events.ToService(message):
                    self.to_service.append(message)
                case PieceRecord() | Gap():
                    self.records.append(output)

    def order(self, message):
        self.handle(events.FromService(message))

    def write(self):
        self.handle(events.ExchangeDue())
        return self.request

    def reply(self, block):
        now_s = self.now_ms / 1000
        self.handle(events.Replied(block, Window(now_s - 1e-4, now_s + 1e-4), 2e-4))

    def lose_reply(self):
        self.handle(events.LinkFailed(LinkError("no reply")))

    def load(self, recipe):
        self.order(recipe)
        self.run(1)
        self.answer_loads()

    def answer_loads(self):
        while self.to_vision:
            self.handle(events.FromVision(SetUpLoaded(self.to_vision.pop().id)))

    def feed(self, after_mm=5, lane="left", length_mm=10, frame=True, reported=True, **changes):
        """A piece whose lead reaches the fork this far from now."""
        lead = self.now_ms + after_mm
        self._coming.append((lead, length_mm, lane, frame, reported, changes))
        return lead + length_mm / 2

    def run(self, duration_ms):
        for _ in range(duration_ms):
            self.now_ms += 1
            self.write()
            self.commands += self.request.commands
            self._queue += self.request.commands
            triggers = tuple(self._pulse())
            reply = Reply(
                boot=self.boot,
                epoch=self.epoch,
                now_us=self.now_ms * 1000,
                count=self.now_ms * 10,
                reported_to=10 * min([self.now_ms, *(each[0] for each in self._coming)]),
                inputs=self.inputs,
                newest_trigger=self.triggers,
                triggers=triggers,
                firings=tuple(self._fire()),
            )
            self.reply(replace(reply, **self.extras))

    def _pulse(self):
        while (
            self._coming and self._coming[0][0] + self._coming[0][1] / 2 + CAMERA_MM <= self.now_ms
        ):
            lead, length, lane, frame, reported, changes = self._coming.pop(0)
            self.triggers = (self.triggers + 1) & MASK_16
            now_s = self.now_ms / 1000
            if frame:
                taken = Window(now_s - 1e-4, now_s + 1e-4)
                self.handle(events.FromVision(verdict(taken, lane, **changes)))
            if reported:
                edges = lead * 10, (lead + length) * 10
                yield Trigger(self.triggers, self.epoch, *edges, self.now_ms * 1000, 1)

    def _fire(self):
        for command in list(self._queue):
            reached = (self.now_ms - self.fires_late_ms) * 10
            if command.position > reached and command.epoch == self.epoch:
                continue
            self._queue.remove(command)
            self._firings = (self._firings + 1) & MASK_16
            result = Result.FIRED if command.epoch == self.epoch else Result.DROPPED
            yield Firing(self._firings, command.piece, result, command.position)
