"""The real line logic, with its processes and its operator acted out in the world's own time."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from hw_sim.campaign.jitter import jittered_s
from hw_sim.campaign.link import VirtualLink
from hw_sim.campaign.strips import ModelledStripVision
from hw_sim.campaign.vision import RECIPE_VERSION, ModelledVision
from hw_sim.campaign.wide import ModelledBeltVision
from hw_sim.plant import Plant
from hw_sim.referee.claims import Record
from hw_sim.world.pieces import Exposure
from hw_sim.world.timeline import Action
from hw_sim.world.world import World
from sortd.ipc.messages import Acknowledge, SetMode, SetUpLoaded
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line import events
from sortd.line.events import Role
from sortd.line.logic import LineLogic
from sortd.model.alarms import AlarmStatus
from sortd.model.errors import LinkError
from sortd.model.records import Gap, PieceRecord
from sortd.model.states import LineState, Mode
from sortd.model.windows import Window
from sortd.protocol.blocks import Input
from sortd.settings.line import Line
from sortd.tracking.clocks import SETTLING_S, BoundedClock

CLOCK_READ_EVERY_S = 0.05
CLOCK_READ_S = 5e-5
OPERATOR_EVERY_S = 0.25
RESTART_S = 1.0
VISION_S = 8e-4  # for each frame
SHED_AFTER_S = 0.2


def _modelled_vision(world: World) -> ModelledVision | ModelledStripVision:
    if world.geometry.is_wide:
        return ModelledBeltVision(world)
    return ModelledStripVision(world) if world.geometry.joins_pictures else ModelledVision(world)


class VirtualDaemon:
    """It starts sorting at once, and like systemd starts the logic afresh after each kill."""

    def __init__(self, plant: Plant, line: Line) -> None:
        self._plant, self._line, self._world = plant, line, plant.world
        self._timeline, self._camera = plant.world.timeline, plant.world.camera
        self._faults, self._random = plant.faults.active, plant.world.random_for("daemon")
        self._vision = _modelled_vision(plant.world)
        self.alarms: Counter[str] = Counter()  # how often each has been raised
        self.reasons: Counter[str] = Counter()  # of the records
        self.exchanges = 0
        self._life = 0  # what was put off in an earlier one never happens
        self._pause: object | None = None  # between two exchanges
        self._clock: BoundedClock | None = None  # None while there is no vision process
        self._is_excused = False  # pieces count as touched until vision is back
        self._busy_until_s = 0.0
        self._frozen: list[tuple[int, Action, tuple[Any, ...]]] = []  # for a paused control
        self._backlog: list[tuple[BoundedClock, Action, tuple[Any, ...]]] = []  # of a hung vision
        plant.referee.outlines_in = self._vision.outlines_in
        plant.faults.on_change = self._on_fault
        self._camera.on_frame = self._on_frame
        self._start()

    def press_stop(self) -> None:
        """The operator starts the line again once it has stopped."""
        self._after(0.0, self._handle, events.FromService(SetMode(Mode.STOP)))

    def _start(self) -> None:
        life = self._life
        self._is_running = True
        self.logic = LineLogic(self._line, Mode.SORT)
        self._link = VirtualLink(
            self._plant,
            self._line.controller,
            self._random,
            lambda *reply: self._in_control(life, self._on_link, (events.Replied(*reply),)),
            lambda: self._in_control(life, self._on_link, (events.LinkFailed(LinkError("none")),)),
        )
        recipe = RecipeCopy(RECIPE_VERSION, Path(), number=1, reject_gate=self._world.reject_lane)
        self._handle(events.ChildReady(Role.SERVICE))
        self._handle(events.FromService(SetUp(1, recipe)))
        self._timeline.after(RESTART_S, self._open_camera, life)
        self._handle(events.ExchangeDue())
        self._operate()

    # The control process

    def _after(self, delay_s: float, action: Action, *arguments: Any) -> None:
        self._timeline.after(delay_s, self._in_control, self._life, action, arguments)

    def _in_control(self, life: int, action: Action, arguments: tuple[Any, ...]) -> None:
        if life != self._life or not self._is_running:
            return
        if "daemon-freeze" in self._faults:
            self._frozen.append((life, action, arguments))
        else:
            action(*arguments)

    def _handle(self, event: events.LineEvent) -> None:
        for output in self.logic.handle(event, self._timeline.now_s):
            if isinstance(output, events.Write):
                self.exchanges += 1
                self._link.send(output.block)
            elif isinstance(output, events.ExchangeWithin):
                if self._pause is not None:
                    self._after(output.pause_s, self._end_pause, self._pause)
            elif isinstance(output, PieceRecord):
                self._record(output)
            elif isinstance(output, Gap):
                self._plant.referee.gap_shown(output.pieces)
            elif isinstance(output, AlarmStatus):
                self.alarms[output.name] += output.active
            elif isinstance(output, events.ToVision):
                self._in_vision(self._clock, self._on_message, output.message)

    def _on_link(self, event: events.Replied | events.LinkFailed) -> None:
        self._pause = object()
        self._handle(event)

    def _end_pause(self, pause: object) -> None:
        if pause is self._pause:
            self._pause = None
            self._handle(events.ExchangeDue())

    def _record(self, record: PieceRecord) -> None:
        verdict = record.verdict
        reason = record.reason or (verdict.reason if verdict else None)
        self.reasons[reason or record.outcome] += record.pieces
        said = Record(
            record.boot, record.sequence, record.offset_mm, record.length_mm, record.pieces,
            record.outcome, record.lane, record.confirmed, record.escaped, reason,
            *((verdict.timestamp_ns, verdict.centre_px, verdict.lane) if verdict else ()),
        )  # fmt: skip
        self._plant.referee.recorded(replace(said, across_mm=record.across_mm))

    # The vision process

    def _open_camera(self, life: int) -> None:
        if life != self._life:
            return
        if not self._camera.plugged:
            self._timeline.after(RESTART_S, self._open_camera, life)
            return
        self._clock = BoundedClock()
        self._read_camera_clock(self._clock)
        self._after(SETTLING_S + 2 * CLOCK_READ_EVERY_S, self._on_vision_ready, self._clock)

    def _on_vision_ready(self, clock: BoundedClock) -> None:
        if clock is self._clock:
            self._handle(events.ChildReady(Role.VISION))
            self._excuse(False)

    def _lose_vision(self) -> None:
        if self._clock is not None:
            self._clock = None
            self._excuse(True)
            self._after(0.0, self._handle, events.ChildExited(Role.VISION))
            self._timeline.after(RESTART_S, self._open_camera, self._life)

    def _read_camera_clock(self, clock: BoundedClock) -> None:
        if clock is not self._clock:
            return
        if not self._camera.plugged:
            self._lose_vision()
            return
        if "vision-hang" not in self._faults:
            now_s = self._timeline.now_s
            before_s, after_s = (jittered_s(CLOCK_READ_S, self._random) for _ in range(2))
            clock.observe(self._camera.clock_ns() / 1e9, Window(now_s - before_s, now_s + after_s))
        self._timeline.after(CLOCK_READ_EVERY_S, self._read_camera_clock, clock)

    def _on_frame(self, frame: Exposure) -> None:
        self._in_vision(self._clock, self._judge, frame, self._clock)

    def _in_vision(self, clock: BoundedClock | None, action: Action, *arguments: Any) -> None:
        """Each vision process is known by its camera's clock."""
        if clock is None or clock is not self._clock:
            return
        if "vision-hang" in self._faults:
            self._backlog.append((clock, action, arguments))
        else:
            action(*arguments)

    def _work_off_backlog(self) -> None:
        backlog, self._backlog = self._backlog, []
        for clock, action, arguments in backlog:
            self._in_vision(clock, action, *arguments)

    def _judge(self, frame: Exposure, clock: BoundedClock) -> None:
        now_s = self._timeline.now_s
        taken = clock.frame_window(frame.timestamp_ns / 1e9, now_s)
        shed = now_s - (frame.delivered_s or now_s) > SHED_AFTER_S
        self._answer(self._vision.on_frame(frame, taken, now_s, shed))

    def _on_message(self, message: object) -> None:
        if isinstance(message, SetUp):
            self._answer([*self._vision.on_set_up(), SetUpLoaded(message.id)])
        else:
            self._answer(self._vision.on_message(message))

    def _answer(self, messages: list[object]) -> None:
        if messages:
            now_s = self._timeline.now_s
            self._busy_until_s = max(self._busy_until_s, now_s) + jittered_s(VISION_S, self._random)
            self._after(self._busy_until_s - now_s, self._hear, messages)

    def _hear(self, messages: list[object]) -> None:
        for message in messages:
            self._handle(events.FromVision(message))

    # The operator, and systemd

    def _operate(self) -> None:
        status = self.logic.status(self._timeline.now_s)
        if status.alarms:
            self._handle(events.FromService(Acknowledge()))
        has_stopped = status.state in (LineState.STOPPED, LineState.FAULTED)
        if has_stopped and status.mode is Mode.STOP and not status.inputs & Input.EMERGENCY_STOP:
            self._handle(events.FromService(SetMode(Mode.SORT)))
        self._after(OPERATOR_EVERY_S, self._operate)

    def _on_fault(self, name: str, active: bool) -> None:
        if active and name == "vision-kill":
            self._lose_vision()
        elif not active and name == "daemon-freeze":
            frozen, self._frozen = self._frozen, []
            for waiting in frozen:
                self._in_control(*waiting)
        elif not active and name == "vision-hang":
            self._work_off_backlog()
        elif active and name == "daemon-kill" and self._is_running:
            self._life += 1
            self._is_running, self._clock, self._pause = False, None, None
            self._excuse(True)
            self._timeline.after(RESTART_S, self._start_after_a_crash)

    def _start_after_a_crash(self) -> None:
        # The service process shows this gap, on finding that the last run did not end cleanly.
        self._plant.referee.gap_shown(None)
        self._start()

    def _excuse(self, excused: bool) -> None:
        if excused != self._is_excused:
            self._is_excused = excused
            (self._world.disturb if excused else self._world.calm)()
