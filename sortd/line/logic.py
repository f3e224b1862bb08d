"""The whole of the control process's thinking: events in, a block and messages out."""

from collections import Counter
from typing import Any

from sortd.ipc.messages import CameraReport, RecipeLoaded, SetMode, Status, TakePicture, UseRecipe
from sortd.line.alarm_board import AlarmBoard
from sortd.line.loss_alarms import LossAlarms
from sortd.line.recipe_change import RecipeChange
from sortd.line.states import STATES, Condition
from sortd.model.alarms import Alarm, Effect
from sortd.model.records import Gap, PieceRecord
from sortd.model.states import LineState, Mode
from sortd.model.verdicts import Verdict
from sortd.model.windows import Window
from sortd.protocol.blocks import Input, Output
from sortd.settings.line import Line
from sortd.tracking.gates.tracker import GateTracker
from sortd.tracking.handshake.tracker import ResultTracker
from sortd.tracking.tracker import Orders, Tracker

RESET_S = 1.0
IDLE_AFTER_S = 2.0
IDLE_POLL_S = 0.02
# Where sortd does not control the feeder, the belt never empties.
LONGEST_EMPTYING_PASSES = 4
STOP_INPUTS = Input.EMERGENCY_STOP | Input.STOP_LATCHED


class LineLogic:
    def __init__(self, line: Line) -> None:
        self._line = line
        self.alarms = AlarmBoard()
        self.counters: Counter[str] = Counter()
        answers_plc = line.controller.link == "modbus-result"
        self.tracker: Tracker[Any, Any] = (ResultTracker if answers_plc else GateTracker)(
            line, self.alarms, self.counters
        )
        self._losses = LossAlarms(line.rejection_run, self.alarms, self.counters)
        self._recipe = RecipeChange()
        self._mode = Mode.STOP
        self._stopping = self._is_shut_down = False
        self._resetting_until_s = 0.0
        self._last_reply_s: float | None = None
        self._fed_until_pass = self._last_piece_pass = -float("inf")
        self.children_ready = False
        self.round_trip_s: float | None = None
        self.camera: CameraReport | None = None
        self.to_vision: list[UseRecipe | TakePicture] = []
        self.to_service: list[PieceRecord | Gap] = []

    # The link

    def block(self, now_s: float) -> Any:
        self._settle(now_s)
        return self.tracker.block()

    def on_reply(self, reply: Any, made: Window, now_s: float) -> None:
        self.alarms.tick(now_s)
        self.alarms.set(Alarm.LINK_DOWN, False)
        self._last_reply_s = now_s
        pulses = self.tracker.pulses
        self.tracker.on_reply(reply, made, now_s)
        if self.tracker.pulses != pulses:
            self._last_piece_pass = self.tracker.belt_passes
            if self._line.camera.trigger == "software" and self.children_ready:
                self.to_vision.append(TakePicture(snapshot=False))
        self._watch_inputs(now_s)
        self._collect_records()

    def on_link_error(self, cause: str, now_s: float) -> None:
        self.alarms.tick(now_s)
        self.counters["link-errors"] += 1
        self.tracker.on_link_error()
        # Until the controller's watchdog runs out, the commands that it holds are still good.
        if (
            self._last_reply_s is None
            or now_s - self._last_reply_s > self._line.controller.watchdog_s
        ):
            self.alarms.set(Alarm.LINK_DOWN, True, cause)
        else:
            self.alarms.flash(Alarm.LINK_ERRORS, cause)

    def poll_s(self, now_s: float) -> float:
        """How long the next exchange can wait."""
        if self.tracker.is_urgent:
            return 0.0
        poll_s = self._line.controller.poll_s
        feeding = self.tracker.orders.outputs & Output.FEEDER
        if feeding or now_s - self.tracker.last_piece_s < IDLE_AFTER_S:
            return poll_s
        return max(poll_s, min(IDLE_POLL_S, self._line.controller.watchdog_s / 4))

    # Vision

    def on_verdict(self, verdict: Verdict, now_s: float) -> None:
        self.tracker.on_verdict(verdict, now_s)

    def on_recipe_loaded(self, loaded: RecipeLoaded) -> None:
        self._recipe.on_loaded(loaded)
        if self._recipe.current and isinstance(self.tracker, GateTracker):
            self.tracker.planner.strokes_s = self._recipe.current.strokes_s

    def on_vision_restart(self) -> None:
        self._recipe.start_again()
        self.to_vision.clear()

    # People

    def use_recipe(self, recipe: UseRecipe) -> None:
        self._recipe.wanted = recipe

    def set_mode(self, order: SetMode, now_s: float) -> None:
        if self._is_shut_down:
            return
        emptying = self._mode is Mode.SORT and order.mode is Mode.STOP
        self._stopping = emptying
        if not emptying:
            self._mode = order.mode
        if order.by_person and order.mode is not Mode.STOP:
            self._resetting_until_s = now_s + RESET_S
        self._watch_inputs(now_s)
        self._settle(now_s)

    def test_fire(self, lane: str) -> None:
        stopped = self.tracker.orders.state is LineState.STOPPED
        if stopped and lane in self._line.gates and isinstance(self.tracker, GateTracker):
            self.tracker.test_fire(lane)

    def shut_down(self) -> None:
        """Stops for good, with every gate closed. Pieces on the belt ride on."""
        self._is_shut_down = True
        self._halt()

    def write_off_pieces(self) -> None:
        """The link has been closed, and every piece still needs its record."""
        self.tracker.write_off_pieces()
        self._collect_records()

    def _halt(self) -> None:
        self._mode, self._stopping = Mode.STOP, False

    def status(self, now_s: float) -> Status:
        belt = self.tracker.belt if isinstance(self.tracker, GateTracker) else None
        return Status(
            at_s=now_s,
            state=self.tracker.orders.state,
            mode=Mode.STOP if self._stopping else self._mode,
            alarms=self.alarms.listed(),
            counters=dict(self.counters),
            recipe_version=self._recipe.in_use.version if self._recipe.in_use else None,
            requested_recipe=self.tracker.requested_recipe,
            link_up=self._last_reply_s is not None and Alarm.LINK_DOWN not in self.alarms.active,
            round_trip_s=self.round_trip_s,
            pairing_window_s=self.tracker.pairing_window_s,
            speed_mm_per_s=belt.speed_mm_per_s if belt else self._line.belt.speed_mm_per_s,
            encoder_count=belt.count if belt else 0,
            inputs=self.tracker.inputs,
            camera=self.camera,
        )

    # What follows from all that

    def _watch_inputs(self, now_s: float) -> None:
        inputs, fitted = self.tracker.inputs, self._line.inputs
        self.alarms.set(Alarm.LOW_AIR, fitted.air_pressure and bool(inputs & Input.LOW_AIR))
        self.alarms.set(Alarm.BIN_FULL, fitted.bin_full and bool(inputs & Input.BIN_FULL))
        self.alarms.set(Alarm.EMERGENCY_STOP, bool(inputs & STOP_INPUTS))
        # One start resets one stop: not a button that is still down, nor a later stop.
        if inputs & STOP_INPUTS != Input.STOP_LATCHED and self._last_reply_s is not None:
            self._resetting_until_s = 0.0
        if inputs & STOP_INPUTS and now_s >= self._resetting_until_s:
            self._halt()

    def _settle(self, now_s: float) -> None:
        if self.tracker.orders.outputs & Output.FEEDER:
            self._fed_until_pass = self.tracker.belt_passes
        if self._stopping and self._is_belt_clear():
            self._halt()
        if self._recipe.wanted and (recipe := self._recipe.release(self._is_belt_clear())):
            self.to_vision.append(recipe)
        needs_recipe = self._mode in (Mode.SORT, Mode.DRY_RUN) and not self._recipe.in_use
        self.alarms.set(
            Alarm.NO_RECIPE, needs_recipe and self.children_ready and self._recipe.is_idle
        )
        condition = self._condition(needs_recipe)
        if condition is not Condition.READY:
            self._losses.restart_run(now_s)
        state, outputs = STATES[self._mode, condition]
        if now_s < self._resetting_until_s and self.tracker.inputs & Input.STOP_LATCHED:
            outputs |= Output.RESET_STOP
        number = self._recipe.in_use.number if self._recipe.in_use else 0
        self.tracker.set_orders(Orders(state, outputs, number))

    def _condition(self, needs_recipe: bool) -> Condition:
        if self.alarms.effect is Effect.FAULT:
            return Condition.FAULT
        if self._stopping:
            return Condition.EMPTYING
        if self.alarms.effect is Effect.HOLD or self._recipe.holds_feeder:
            return Condition.HOLD
        if self._last_reply_s is None or not self.children_ready or needs_recipe:
            return Condition.STARTING
        return Condition.READY

    def _is_belt_clear(self) -> bool:
        if self.tracker.orders.outputs & Output.FEEDER:
            return False
        if self.alarms.effect is Effect.FAULT or Alarm.BELT_STOPPED in self.alarms.active:
            return True  # whatever is on the belt will ride on
        passes = self.tracker.belt_passes
        quiet = passes - max(self._fed_until_pass, self._last_piece_pass) >= 1
        overdue = passes - self._fed_until_pass >= LONGEST_EMPTYING_PASSES
        return (quiet and self.tracker.is_empty) or overdue

    def _collect_records(self) -> None:
        for record in self.tracker.records():
            self.to_service.append(record)
            if isinstance(record, PieceRecord):
                self._losses.on_record(record)
