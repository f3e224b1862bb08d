"""All that the control process decides. Events go in and outputs come out, with no I/O."""

from collections import Counter
from typing import assert_never

from sortd.ipc import messages
from sortd.ipc.pictures import KeepPictures
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line import events
from sortd.line.alarm_board import AlarmBoard
from sortd.line.events import ExchangeWithin, LineEvent, LineOutput, Role, ToService, ToVision
from sortd.line.health import Health
from sortd.line.loss_alarms import LossAlarms
from sortd.line.recipe_change import RecipeChange
from sortd.line.states import DUTY_TRANSITIONS, MODE_OF, STATES, Condition, Duty, Halt
from sortd.line.stop_latch import StopLatch
from sortd.model.alarms import Alarm, Effect
from sortd.model.errors import LinkError
from sortd.model.records import PieceRecord
from sortd.model.states import LineState, Mode
from sortd.model.strips import JudgedBelt, Picturing
from sortd.model.verdicts import JudgedFrame
from sortd.protocol.blocks import Input, Output
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of
from sortd.tracking.tracker import Orders

IDLE_AFTER_S = 2.0
IDLE_POLL_S = 0.02
RECONNECT_PAUSE_S = 0.02
# Longer than a camera stays locked after its last owner was killed.
ABSENT_DEVICE_PATIENCE_S = 5.0
# Where sortd does not control the feeder, the belt never empties.
LONGEST_EMPTYING_PASSES = 4
BACKLOG_THAT_HOLDS = 0.5
NOT_WIRED = "The line file says that none is wired. If so, bridge that input of the controller."
FIRST_RECIPE_PATIENCE_S = 30.0
# A wide belt is fed once it is seen. If it never is, the alarms of a running line say why.
FIRST_PICTURES_PATIENCE_S = 3.0
NEVER = -float("inf")


class LineLogic:
    """`handle` is the only way to change it."""

    def __init__(self, line: Line, mode: Mode = Mode.STOP, wait_for_devices: bool = True) -> None:
        self._line = line
        self._wait_for_devices = wait_for_devices
        self._alarms = AlarmBoard()
        self._counters: Counter[str] = Counter()
        self._tracker = dialect_of(line.controller).new_tracker(line, self._alarms, self._counters)
        self._losses = LossAlarms(line.rejection_run, self._alarms, self._counters)
        self._health = Health(line, self._alarms)
        self._latch = StopLatch()
        self._recipe = RecipeChange()
        self._duty = DUTY_TRANSITIONS[Duty.STOP, mode]
        # After a dry run or teaching, the end of the belt is no product until the line sorts again.
        self._makes_product = mode not in (Mode.DRY_RUN, Mode.TEACH)
        self._picturing = Picturing()
        self._orders = Orders()
        self._last_recipe: RecipeCopy | None = None
        self._outputs: list[LineOutput] = []
        self._first_status_s: float | None = None
        self._last_piece_s = self._last_piece_pass = self._fed_until_pass = NEVER
        self._pictures_due_s = NEVER
        self._last_order_id = self._sightings = 0
        self._round_trip_s: float | None = None
        self._camera: messages.CameraReport | None = None
        self._keep_pictures: KeepPictures | None = None

    def handle(self, event: LineEvent, now_s: float) -> list[LineOutput]:
        self._alarms.tick(now_s)
        match event:
            case events.ExchangeDue():
                self._settle(now_s)
                self._outputs.append(events.Write(self._tracker.block()))
            case events.Replied():
                self._on_reply(event, now_s)
            case events.FromVision():
                self._from_vision(event.message, now_s)
            case events.FromService():
                self._from_service(event.message, now_s)
            case events.LinkFailed():
                self._on_link_error(event.error, now_s)
            case events.ChildReady() | events.ChildExited():
                self._on_child(event, now_s)
            case events.StatusDue():
                self._alarms.set(Alarm.RECORDS_WAITING, event.backlog_share > BACKLOG_THAT_HOLDS)
                self._send_status(now_s)
                self._give_up_if_unstartable(now_s)
            case events.Stalled():
                self._alarms.flash(Alarm.CONTROL_STALLED, f"{event.lost_s:.1f} s")
            case events.ShutDownAsked():
                self._move(Halt.SHUT_DOWN)
                self._outputs.append(ExchangeWithin(0.0))
            case events.LinkClosed():
                self._tracker.write_off_pieces()
                self._collect_records()
            case _:
                assert_never(event)
        if self._tracker.to_vision:
            self._outputs += map(ToVision, self._tracker.to_vision)
            self._tracker.to_vision.clear()
        outputs, self._outputs = self._outputs, []
        outputs += self._alarms.take_changes()
        return outputs

    @property
    def state(self) -> LineState:
        return self._orders.state

    @property
    def is_empty(self) -> bool:
        """Whether every piece that has been seen has its record."""
        return self._tracker.is_empty

    def status(self, now_s: float) -> messages.Status:
        tracker = self._tracker
        return messages.Status(
            at_s=now_s,
            state=self.state,
            mode=MODE_OF[self._duty],
            alarms=self._alarms.listed(),
            counters=dict(self._counters),
            set_ups=self._recipe.reports(),
            requested_recipe=tracker.requested_recipe,
            link_up=self._health.is_link_up,
            round_trip_s=self._round_trip_s,
            pairing_window_s=tracker.pairing_window_s,
            speed_mm_per_s=tracker.speed_mm_per_s,
            encoder_count=tracker.encoder_count,
            inputs=tracker.inputs,
            camera=self._camera,
            joins_pictures=self._picturing.strip_view_mm is not None,
            last_order_id=self._last_order_id,
            nozzle_strokes=tracker.nozzle_strokes,
        )

    # The link

    def _on_reply(self, reply: events.Replied, now_s: float) -> None:
        tracker = self._tracker
        self._health.on_reply(now_s)
        self._round_trip_s = reply.round_trip_s
        tracker.on_reply(reply.block, reply.made, now_s)
        if tracker.sightings != self._sightings:
            self._sightings = tracker.sightings
            self._last_piece_s, self._last_piece_pass = now_s, tracker.belt_passes
            if self._line.camera.trigger == "software" and self._health.are_children_ready:
                self._outputs.append(ToVision(messages.TakePicture(snapshot=False)))
        self._watch_inputs(now_s)
        self._collect_records()
        self._outputs.append(ExchangeWithin(self._pause_s(now_s)))

    def _on_link_error(self, error: LinkError, now_s: float) -> None:
        self._counters["link-errors"] += 1
        self._tracker.on_link_error()
        self._health.on_link_error(error, now_s)
        self._outputs.append(ExchangeWithin(RECONNECT_PAUSE_S))

    def _watch_inputs(self, now_s: float) -> None:
        inputs, fitted = self._tracker.inputs, self._line.inputs
        self._latch.tick(now_s)
        self._latch.on_inputs(inputs)
        self._alarms.set(Alarm.LOW_AIR, fitted.air_pressure and bool(inputs & Input.LOW_AIR))
        self._alarms.set(Alarm.BIN_FULL, fitted.bin_full and bool(inputs & Input.BIN_FULL))
        # A stop is obeyed whatever the line file says.
        detail = "" if fitted.emergency_stop else NOT_WIRED
        self._alarms.set(Alarm.EMERGENCY_STOP, self._latch.is_tripped, detail)
        if self._latch.halts_line:
            self._move(Halt.EMERGENCY_STOP)

    def _collect_records(self) -> None:
        for record in self._tracker.records():
            self._outputs.append(record)
            if isinstance(record, PieceRecord):
                self._losses.on_record(record)

    def _pause_s(self, now_s: float) -> float:
        if self._tracker.is_urgent:
            return 0.0
        controller = self._line.controller
        if self._is_feeding or now_s - self._last_piece_s < IDLE_AFTER_S:
            return controller.poll_s
        return max(controller.poll_s, min(IDLE_POLL_S, controller.watchdog_s / 4))

    # Vision and the service

    def _from_vision(self, message: object, now_s: float) -> None:
        match message:
            case JudgedFrame():
                self._tracker.on_frame(message, now_s)
            case JudgedBelt():
                self._tracker.on_belt(message, now_s)
            case Picturing():
                self._picturing, self._pictures_due_s = message, now_s + FIRST_PICTURES_PATIENCE_S
            case messages.CameraReport():
                self._camera = message
            case messages.SetUpLoaded():
                self._recipe.on_loaded(message)
            case messages.AlarmChange() | messages.CannotStart():
                self._health.on_report(Role.VISION, message)
        if self._tracker.is_urgent:
            self._outputs.append(ExchangeWithin(0.0))

    def _from_service(self, message: object, now_s: float) -> None:
        match message:
            case messages.SetMode() | messages.Acknowledge() | messages.TestFire():
                self._obey(message, now_s)
                self._last_order_id = max(self._last_order_id, message.order_id)
                self._settle(now_s)
                self._send_status(now_s)
            case SetUp():
                self._recipe.want(message)
            case KeepPictures():
                self._keep_pictures = message
                self._outputs.append(ToVision(message))
            case messages.TakePicture():
                self._outputs.append(ToVision(message))
            case messages.AlarmChange() | messages.CannotStart():
                self._health.on_report(Role.SERVICE, message)
        self._outputs.append(ExchangeWithin(0.0))

    def _obey(
        self, order: messages.SetMode | messages.Acknowledge | messages.TestFire, now_s: float
    ) -> None:
        match order:
            case messages.SetMode() | messages.TestFire() if now_s > order.expires_s:
                pass
            case messages.SetMode(mode, by_person):
                self._move(mode)
                if by_person and MODE_OF[self._duty] is not Mode.STOP:
                    self._latch.on_start(now_s)
            case messages.Acknowledge(name):
                self._send_status(now_s)  # or an alarm raised since the last would leave no history
                self._alarms.acknowledge(name)
            case messages.TestFire(gate):
                if self.state is LineState.STOPPED and gate in self._line.gates:
                    self._tracker.test_fire(gate, order.nozzle)

    def _on_child(self, event: events.ChildReady | events.ChildExited, now_s: float) -> None:
        match event:
            case events.ChildReady(role):
                self._health.on_ready(role)
                if role is Role.SERVICE:
                    self._send_status(now_s)
                elif self._keep_pictures:
                    self._outputs.append(ToVision(self._keep_pictures))
            case events.ChildExited(role):
                self._health.on_exit(role)
                if role is Role.VISION:
                    self._recipe.on_vision_lost()

    def _send_status(self, now_s: float) -> None:
        if self._health.is_ready(Role.SERVICE):
            self._outputs.append(ToService(self.status(now_s)))

    def _give_up_if_unstartable(self, now_s: float) -> None:
        if self._first_status_s is None:
            self._first_status_s = now_s
        if now_s - self._first_status_s < ABSENT_DEVICE_PATIENCE_S:
            return
        if error := self._health.why_unstartable(self._wait_for_devices):
            self._outputs.append(events.GiveUp(error))

    # The line's state

    def _move(self, cause: Mode | Halt) -> None:
        self._duty = DUTY_TRANSITIONS.get((self._duty, cause), self._duty)
        if self._duty in (Duty.SORT, Duty.DRY_RUN, Duty.TEACH):
            self._makes_product = self._duty is Duty.SORT

    def _settle(self, now_s: float) -> None:
        """Makes every move that is due, and gives the tracker its orders."""
        self._latch.tick(now_s)
        if self._latch.halts_line:
            self._move(Halt.EMERGENCY_STOP)
        if self._is_feeding:
            self._fed_until_pass = self._tracker.belt_passes
        if self._duty is Duty.EMPTY and self._is_belt_clear():
            self._move(Halt.BELT_CLEAR)
        if not self._recipe.is_idle and self._health.is_ready(Role.VISION):
            self._release_recipe()
        if self._tracker.is_watching or now_s > self._pictures_due_s:
            self._pictures_due_s = NEVER
        condition = self._condition()
        if condition is not Condition.READY or self._duty is Duty.EMPTY:
            self._losses.restart_run(now_s)
        state, outputs = STATES[self._duty][condition]
        if self._latch.is_resetting and self._duty is not Duty.SHUT_DOWN:
            outputs |= Output.RESET_STOP
        # While vision restarts no recipe is in use, but the product must still be guarded.
        self._last_recipe = recipe = self._recipe.in_use or self._last_recipe
        self._orders = Orders(
            state=state,
            outputs=outputs,
            recipe_number=recipe.number if recipe and self._recipe.in_use else 0,
            strokes_s=recipe.strokes_s if recipe else {},
            reject_gate=recipe.reject_gate if recipe and self._makes_product else None,
            picturing=self._picturing,
            is_set_up=self._orders.is_set_up or self._has_had_first_recipe(now_s),
        )
        self._tracker.set_orders(self._orders)

    def _has_had_first_recipe(self, now_s: float) -> bool:
        """Also true when no recipe is coming, so that records do not wait for one."""
        has_none = self._health.are_children_ready and self._recipe.is_idle
        started_s = now_s if self._first_status_s is None else self._first_status_s
        is_overdue = now_s - started_s > FIRST_RECIPE_PATIENCE_S or self._duty is Duty.SHUT_DOWN
        return self._last_recipe is not None or has_none or is_overdue

    def _release_recipe(self) -> None:
        if released := self._recipe.release(self._is_belt_clear()):
            self._outputs.append(ToVision(released))

    def _condition(self) -> Condition:
        lacks_recipe = self._duty in (Duty.SORT, Duty.DRY_RUN) and not self._recipe.in_use
        children_ready = self._health.are_children_ready
        self._alarms.set(Alarm.NO_RECIPE, lacks_recipe and children_ready and self._recipe.is_idle)
        if self._alarms.effect is Effect.FAULT:
            return Condition.FAULT
        if self._is_held_by_alarm() or self._recipe.holds_feeder:
            return Condition.HOLD
        awaits_pictures = self._pictures_due_s != NEVER
        if lacks_recipe or awaits_pictures or not (children_ready and self._health.has_had_reply):
            return Condition.STARTING
        return Condition.READY

    def _is_held_by_alarm(self) -> bool:
        if self._duty is Duty.TEACH:  # which is the way out of `pictures-changed`
            others = self._alarms.active - {Alarm.PICTURES_CHANGED}
            return any(alarm.effect is Effect.HOLD for alarm in others)
        return self._alarms.effect is Effect.HOLD

    @property
    def _is_feeding(self) -> bool:
        return bool(self._orders.outputs & Output.FEEDER)

    def _is_belt_clear(self) -> bool:
        if self._is_feeding:
            return False
        if self._alarms.effect is Effect.FAULT or Alarm.BELT_STOPPED in self._alarms.active:
            return True  # whatever is on the belt will ride on
        passes = self._tracker.belt_passes
        quiet = passes - max(self._fed_until_pass, self._last_piece_pass) >= 1
        overdue = passes - self._fed_until_pass >= LONGEST_EMPTYING_PASSES
        return (quiet and self._tracker.is_empty) or overdue
