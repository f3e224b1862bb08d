"""The line's logic against replies written by hand: a belt at 1 mm a millisecond."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from sortd.ipc.messages import SetUpLoaded
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line import events
from sortd.line.logic import LineLogic
from sortd.model.errors import LinkError
from sortd.model.reasons import Reason
from sortd.model.records import Gap, PieceRecord
from sortd.model.states import Mode
from sortd.model.verdicts import Detection, JudgedFrame, Verdict
from sortd.model.windows import Window
from sortd.protocol.blocks import Firing, Input, Output, Pulse, PulseFlag, Reply, Result
from sortd.protocol.wrapping import MASK_16
from sortd.settings.line import Line

CAMERA_MM = 50
VIEW_MM = 64
LINE = {
    "belt": {
        "counts_per_mm": 10,
        "speed": "1000 mm/s",
        "max_speed": "1200 mm/s",
        "longest_piece": "30 mm",
    },
    "camera": {"distance": f"{CAMERA_MM} mm", "mm_per_pixel": 0.1, "travel": "right"},
    "gates": {
        "left": {"output": 1, "distance": "200 mm"},
        "right": {"output": 2, "distance": "300 mm"},
    },
    "rejection_run": 5,
}


def verdict(taken, lane="left", **changes):
    reason = None if lane else Reason.UNCERTAIN
    plain = Verdict(0, 0, taken, 0, 0, "v1", lane, lane, 1.0, lane, reason, 10.0)
    return replace(plain, **changes)


def judged_frame(taken, detections=(), **changes):
    blank = verdict(taken, None, reason=Reason.NO_PIECE, length_mm=None, **changes)
    return JudgedFrame(blank, VIEW_MM, tuple(detections))


class ScriptedLine:
    def __init__(self, mode=Mode.SORT, pulses=0, firings=0, rejects=None, sensed=(), **changes):
        self.logic = LineLogic(Line.model_validate(LINE | changes), mode)
        self.records, self.to_vision, self.to_service, self.pause_s = [], [], [], None
        self.now_ms, self.epoch, self.boot, self.inputs = 0, 0, 1, Input.MOVING
        self.extras, self.fires_late_ms, self.reads_late_s = {}, 0, 0.0
        self.commands, self.test_firings, self.request = [], [], None
        self.sign, self.camera_off_mm, self.slabs, self.most_queued = 1, 0, False, 0
        self.sensed_gates, self._open_until_ms = set(sensed), defaultdict(float)
        self._coming, self._lying, self._queue, self._newest_command = [], [], [], 0
        self.pulses, self._firings, self.results = pulses, firings, []
        for role in events.Role:
            self.handle(events.ChildReady(role))
        self.load(SetUp(1, RecipeCopy("v1", Path(), number=7, reject_gate=rejects)))
        self.run(50)

    @property
    def status(self):
        return self.logic.status(self.now_ms / 1000)

    @property
    def alarms(self):
        return {alarm.name for alarm in self.status.alarms if alarm.active}

    def handle(self, event):
        for output in self.logic.handle(event, self.now_ms / 1000 + self.reads_late_s):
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
        """A piece whose lead reaches the fork this far from now. Returns its centre's place."""
        lead = self.now_ms + after_mm
        self.shade(after_mm, length_mm, frame, reported)
        self.lay(after_mm, lane, length_mm, **changes)
        return lead + length_mm / 2

    def shade(self, after_mm, length_mm, frame=True, reported=True, flags=0):
        """What the fork sees, whatever the camera does."""
        self._coming.append((self.now_ms + after_mm, length_mm, frame, reported, flags))

    def lay(self, after_mm, lane="left", length_mm=10, across_mm=0, **changes):
        """What the camera sees, whatever the fork does."""
        self._lying.append((self.now_ms + after_mm, length_mm, across_mm, lane, changes))

    def take_away(self, number):
        """The camera no longer sees what was laid in that turn."""
        del self._lying[number]

    def show(self, centre_mm):
        """A frame taken now, of the belt around that place."""
        now_s, half_mm = self.now_ms / 1000, VIEW_MM / 2
        taken, detections = Window(now_s - 1e-4, now_s + 1e-4), []
        for lead, length, across, lane, changes in self._lying:
            start, end = sorted(self.sign * (centre_mm - at) for at in (lead, lead + length))
            if start < half_mm and end > -half_mm:
                open_ends = start < -half_mm, end > half_mm
                start, end = max(start, -half_mm), min(end, half_mm)
                seen = verdict(taken, lane, **{"length_mm": length} | changes)
                if any(open_ends) and not self.slabs:
                    seen = verdict(taken, None, reason=Reason.CUT_BY_FRAME, length_mm=None)
                places = start, end, (start + end) / 2, across - 3, across + 3
                detections.append(Detection(seen, *places, *open_ends))
        self.handle(events.FromVision(judged_frame(taken, detections)))

    def run(self, duration_ms):
        for _ in range(duration_ms):
            self.now_ms += 1
            for command in self.write().commands:
                self.commands.append(command)
                self._queue.append((command, self.request.epoch))
                self._newest_command = command.id
                if self.request.outputs & Output.TEST_FIRING:
                    self.test_firings.append(command)
            self.most_queued = max(self.most_queued, len(self._queue))
            pulses = tuple(self._pulse())
            reply = Reply(
                boot=self.boot,
                epoch=self.epoch,
                queue_size=32,
                gates=2,
                now_us=self.now_ms * 1000,
                count=self.now_ms * 10,
                reported_to=round(10 * min([self.now_ms, *(each[0] for each in self._coming)])),
                inputs=self.inputs,
                newest_pulse=self.pulses,
                newest_command=self._newest_command,
                pulses=pulses,
                firings=tuple(self._fire()),
                **self._feedback(),
            )
            self.reply(replace(reply, **self.extras))

    def _pulse(self):
        while (
            self._coming and self._coming[0][0] + self._coming[0][1] / 2 + CAMERA_MM <= self.now_ms
        ):
            lead, length, frame, reported, flags = self._coming.pop(0)
            self.pulses = (self.pulses + 1) & MASK_16
            if frame:
                self.show(self.now_ms - CAMERA_MM + self.camera_off_mm)
            if reported:
                counts = round(lead * 10), round((lead + length) * 10), self.now_ms * 10
                flags |= PulseFlag.PULSED
                yield Pulse(self.pulses, self.epoch, *counts, self.now_ms * 1000, flags)

    def _fire(self):
        for command, epoch in list(self._queue):
            reached = (self.now_ms - self.fires_late_ms) * 10
            if command.position > reached and epoch == self.epoch:
                continue
            self._queue.remove((command, epoch))
            self._firings = (self._firings + 1) & MASK_16
            result = Result.FIRED if epoch == self.epoch else Result.DROPPED
            result = self.results.pop(0) if self.results else result
            if result is Result.FIRED and command.gate in self.sensed_gates:
                self._open_until_ms[command.gate] = self.now_ms + command.stroke_us / 1000
            yield Firing(self._firings, command.id, result, command.position)

    def _feedback(self):
        shut = [gate for gate in self.sensed_gates if self._open_until_ms[gate] < self.now_ms]
        opened = self.sensed_gates - set(shut)
        return {
            "seen_open": sum(1 << (gate - 1) for gate in opened),
            "seen_closed": sum(1 << (gate - 1) for gate in shut),
        }
