"""The real line logic, with its processes, link and operator acted out in the world's own time."""

from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from hw_sim.plant import Plant
from hw_sim.referee import Record
from hw_sim.world.pieces import Exposure
from sortd.ipc.messages import Acknowledge, SetMode, SetUpLoaded
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line import events
from sortd.line.events import Role
from sortd.line.logic import LineLogic
from sortd.model.errors import LinkError
from sortd.model.records import PieceRecord
from sortd.model.states import Mode
from sortd.model.verdicts import Verdict
from sortd.model.windows import Window
from sortd.protocol.blocks import Input
from sortd.settings.line import Line
from sortd.tracking.clocks import SETTLING_S, BoundedClock

LATCH_EVERY_S = 0.05
OPERATOR_EVERY_S = 0.25
RESTART_S = 1.0
DARK = 0.5


class VirtualDaemon:
    """Lives until it is killed, and then starts its own successor."""

    def __init__(self, plant: Plant, line: Line, random: Random) -> None:
        self._plant, self._line, self._random = plant, line, random
        self._timeline, self._camera = plant.world.timeline, plant.world.camera
        self._faults = plant.faults.active
        self._alive = True
        self._nonce = random.randrange(0xFFFF)
        self._pause: object | None = None
        self._clock: BoundedClock | None = None  # None while there is no vision process
        self._busy_until_s = 0.0
        self.logic = LineLogic(line, Mode.SORT)
        self._handle(events.ChildReady(Role.SERVICE))
        self._handle(events.FromService(SetUp(1, RecipeCopy("1", Path(), number=1))))
        plant.faults.on_change = self._on_fault
        self._camera.on_frame = self._on_frame
        self._start_vision()
        self._exchange()
        self._latch()
        self._operate()

    @property
    def _now_s(self) -> float:
        return self._timeline.now_s

    def _after(self, delay_s: float, action: Any, *arguments: Any) -> None:
        self._timeline.after(delay_s, self._in_control, action, arguments)

    def _in_control(self, action: Any, arguments: tuple[Any, ...]) -> None:
        if self._alive and "daemon-freeze" in self._faults:
            self._after(0.005, action, *arguments)
        elif self._alive:
            action(*arguments)

    def _jitter_s(self, usual_s: float) -> float:
        descheduled_s = self._random.uniform(0, 0.02) if self._random.random() < 0.001 else 0
        return usual_s * self._random.uniform(0.5, 1.5) + descheduled_s

    def _handle(self, event: events.LineEvent) -> None:
        for output in self.logic.handle(event, self._now_s):
            match output:
                case events.Write(block):
                    self._write(block)
                case events.ExchangeWithin(pause_s) if self._pause is not None:
                    self._after(pause_s, self._wake, self._pause)
                case PieceRecord(verdict=Verdict() as verdict):
                    said = Record(verdict.lane, output.outcome, output.lane)
                    self._plant.referee.recorded(verdict.timestamp_ns, said)
                case events.ToVision(SetUp(number)):
                    self._after(0, self._handle, events.FromVision(SetUpLoaded(number)))

    # The link

    def _exchange(self) -> None:
        self._pause = None
        self._handle(events.ExchangeDue())

    def _write(self, block: Any) -> None:
        self._nonce = self._nonce % 0xFFFF + 1
        block = replace(block, nonce=self._nonce)
        out_s, back_s = self._jitter_s(1e-4), self._jitter_s(1e-4)
        chance = self._random.random() if self._faults else 1.0
        troubled = (
            "link-drop" in self._faults
            or "link-delay" in self._faults
            or ("link-corrupt" in self._faults and chance < 0.5)
        )
        if troubled:
            # The request is lost, or arrives long after sortd gave up, or only its reply is lost.
            self._after(self._line.controller.timeout_s, self._on_error)
            if "link-drop" not in self._faults and self._random.random() < 0.7:
                late_s = 0.3 if "link-delay" in self._faults and chance < 0.5 else 0
                self._timeline.after(out_s + late_s, self._arrive, block, None, 0)
        else:
            self._timeline.after(out_s, self._arrive, block, self._now_s, back_s)

    def _arrive(self, block: Any, sent_s: float | None, back_s: float) -> None:
        at_s = self._plant.controller.next_scan_s(self._now_s)
        self._timeline.at(at_s, self._answer, block, sent_s, back_s)

    def _answer(self, block: Any, sent_s: float | None, back_s: float) -> None:
        reply = self._plant.controller.exchange(block) if self._plant.controller.powered else None
        if sent_s is not None and reply is not None:
            self._after(back_s, self._on_reply, reply, sent_s)
        elif sent_s is not None:
            self._after(self._line.controller.timeout_s, self._on_error)

    def _on_error(self) -> None:
        self._pause = object()
        self._handle(events.LinkFailed(LinkError("no reply")))

    def _on_reply(self, reply: Any, sent_s: float) -> None:
        self._pause = object()
        self._handle(events.Replied(reply, Window(sent_s, self._now_s), self._now_s - sent_s))

    def _wake(self, pause: object) -> None:
        if pause is self._pause:
            self._exchange()

    # Vision

    def _start_vision(self) -> None:
        self._plant.world.disturb()
        self._timeline.after(RESTART_S, self._open_camera)

    def _open_camera(self) -> None:
        if self._alive and not self._camera.plugged:
            self._timeline.after(RESTART_S, self._open_camera)
            return
        self._clock = BoundedClock()
        ready_s = SETTLING_S + 2 * LATCH_EVERY_S
        self._after(ready_s, self._on_vision_ready, self._clock)
        self._timeline.after(ready_s, self._plant.world.calm)

    def _on_vision_ready(self, clock: BoundedClock) -> None:
        if clock is self._clock:
            self._handle(events.ChildReady(Role.VISION))

    def _lose_vision(self) -> None:
        if self._clock is not None:
            self._clock = None
            self._handle(events.ChildExited(Role.VISION))
            self._start_vision()

    def _latch(self) -> None:
        if not self._alive:
            return
        if not self._camera.plugged:
            self._lose_vision()
        elif self._clock and "vision-hang" not in self._faults:
            read = Window(self._now_s - self._jitter_s(5e-5), self._now_s + self._jitter_s(5e-5))
            self._clock.observe(self._camera.clock_ns() / 1e9, read)
        self._timeline.after(LATCH_EVERY_S, self._latch)

    def _on_frame(self, frame: Exposure) -> None:
        if self._clock is None or not self._alive:
            return
        if "vision-hang" in self._faults:
            self._timeline.after(0.02, self._on_frame, frame)
            return
        lane = frame.look.class_name if frame.brightness > DARK else None
        verdict = Verdict(
            frame.frame_id, frame.timestamp_ns,
            self._clock.frame_window(frame.timestamp_ns / 1e9, self._now_s), self._now_s, 0.0,
            "1", lane, lane, 1.0, lane, None if lane else "foreign", frame.look.length_mm,
        )  # fmt: skip
        self._busy_until_s = max(self._busy_until_s, self._now_s) + self._jitter_s(6e-4)
        self._after(self._busy_until_s - self._now_s, self._handle, events.FromVision(verdict))

    # The operator, and systemd

    def _operate(self) -> None:
        status = self.logic.status(self._now_s)
        if status.alarms:
            self._handle(events.FromService(Acknowledge()))
        if status.mode is Mode.STOP and not status.inputs & Input.EMERGENCY_STOP:
            self._handle(events.FromService(SetMode(Mode.SORT)))
        self._after(OPERATOR_EVERY_S, self._operate)

    def _on_fault(self, name: str, active: bool) -> None:
        if active and self._alive and name == "vision-kill":
            self._lose_vision()
        elif active and self._alive and name == "daemon-kill":
            self._alive = False
            self._plant.world.disturb()
            self._timeline.after(RESTART_S, VirtualDaemon, self._plant, self._line, self._random)
            self._timeline.after(RESTART_S, self._plant.world.calm)
