"""Tracks pieces by encoder count, and has the controller fire their gates."""

import math
from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.model.windows import Window
from sortd.protocol.blocks import SLOTS, Command, Input, Reply, Request, Trigger
from sortd.protocol.wrapping import MASK_16
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.clocks import MAX_FRAME_AGE_S
from sortd.tracking.gates.firings import Firings
from sortd.tracking.gates.planner import Planner
from sortd.tracking.monitors.exit_fork import ExitFork
from sortd.tracking.monitors.gate_feedback import GateFeedback
from sortd.tracking.monitors.slip_at_camera import SlipAtCamera
from sortd.tracking.piece import Piece
from sortd.tracking.tracker import Orders, Tracker

OVERSPEED = 1.05  # beyond the error of the measurement


def controller_settings(line: Line) -> dict[str, int]:
    """The fields of a `Request` that come from the line file."""
    belt = line.belt
    longest_stroke_s = max(gate.longest_stroke_s for gate in line.gates.values())
    return {
        "camera_counts": round(line.camera.distance_mm * belt.counts_per_mm),
        "debounce_counts": min(MASK_16, round(line.fork.debounce_mm * belt.counts_per_mm)),
        "stall_us": round(belt.stall_time_s * 1e6),
        "max_on_ms": math.ceil(longest_stroke_s * 1e3),
        "watchdog_ms": round(line.controller.watchdog_s * 1e3),
        "count_us": 0 if belt.encoder else round(belt.count_time_s * 1e6),
    }


class GateTracker(Tracker[Request, Reply]):
    frame_patience_s = MAX_FRAME_AGE_S + 0.1

    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        super().__init__(line, alarms, counters)
        self.belt = BeltMotion(line, counters)
        self.planner = Planner(line, self.belt)
        self._feedback = GateFeedback(line, alarms)
        self._firings = Firings(line, self._feedback, counters)
        exit_mm = line.inputs.exit_fork_mm
        self._exit = ExitFork(line, exit_mm, self.belt, alarms) if exit_mm else None
        # Only where slip is watched for, since this sign can also stop a line that is sound.
        self._stretch = SlipAtCamera(alarms) if exit_mm else None
        self._settings = controller_settings(line)
        self._length_mm = line.last_gate_mm
        self._last_trigger = 0
        self._last_piece: Piece | None = None
        self._has_backlog = False
        self._test_firings: list[Command] = []
        self._test_number = 0

    @property
    def is_urgent(self) -> bool:
        return self._firings.has_commands or self._has_backlog or self._pairing.is_waiting

    @property
    def belt_passes(self) -> float:
        return self.belt.travelled_mm / self._length_mm

    @property
    def speed_mm_per_s(self) -> float:
        return self.belt.speed_mm_per_s

    @property
    def encoder_count(self) -> int:
        return self.belt.count

    def set_orders(self, orders: Orders) -> None:
        was_armed = self.is_armed
        super().set_orders(orders)
        self.planner.strokes_s = dict(orders.strokes_s)
        if was_armed and not self.is_armed:
            self.planner.give_up(Reason.NOT_SORTING)
            self._firings.disturb()
        if orders.state is not LineState.STOPPED:
            self._test_firings.clear()

    def test_fire(self, lane: str) -> None:
        self._test_number = (self._test_number + 1) % 256
        gate = self._line.gates[lane]
        stroke_us = round(gate.stroke_s * 1e6)
        # Half the range away from any piece's number, so that its report is taken for none.
        number = (self._last_trigger + 0x8000 + self._test_number) & MASK_16
        self._test_firings.append(Command(0, number, gate.output, 0, stroke_us, at_once=1))

    def block(self) -> Request:
        commands = self._firings.to_send()
        if self._test_firings and not commands:
            commands = (self._test_firings.pop(0),)
        return Request(
            heartbeat=self._beat(),
            boot=self.belt.boot,
            state=self.orders.state,
            outputs=self.orders.outputs,
            recipe=self.orders.recipe_number,
            trigger_ack=self._last_trigger,
            firing_ack=self._firings.acknowledged,
            commands=commands,
            **self._settings,
        )

    def on_link_error(self) -> None:
        self._feedback.lose_track()
        self._firings.disturb()

    def on_reply(self, reply: Reply, made: Window, now_s: float) -> None:
        boot, epoch = self.belt.boot, self.belt.epoch
        same_controller = self.belt.follow(reply, made)
        if self.belt.speed_jumped:
            self._firings.disturb()  # they were aimed for the old speed
        new_epoch = not same_controller or reply.epoch != epoch
        if not same_controller:
            self._start_afresh(reply, restarted=boot != 0)
        elif new_epoch:
            self._counters["epochs"] += 1
        if new_epoch:
            self.planner.start_epoch()
            self._feedback.lose_track()
            if self._exit:
                self._exit.start_epoch()
        self.inputs, self.requested_recipe = reply.inputs, reply.recipe
        self._take_triggers(reply)
        self._feedback.on_reply(reply, self.planner.strokes_s)
        self._firings.on_reply(reply, now_s, new_epoch)
        if self._exit and not self._has_backlog:
            self._exit.on_reply(reply)
        self._watch_belt(reply)
        self._advance(now_s)

    def _start_afresh(self, reply: Reply, restarted: bool) -> None:
        if restarted:
            self._alarms.flash(Alarm.CONTROLLER_RESTARTED)
        self._firings.forget()
        for piece in self._awaiting_frame:
            if piece.outcome is None:
                piece.ride_on(Reason.NEW_EPOCH)
        self._pairing.add_unknown_pulses(self.belt.when(reply.now_us).latest_s)
        first = reply.triggers[0].sequence if reply.triggers else reply.newest_trigger + 1
        self._last_trigger = (first - 1) & MASK_16

    def _take_triggers(self, reply: Reply) -> None:
        for trigger in reply.triggers:
            # An outage can lose any number, so only the last few taken can be repeats.
            lost = (trigger.sequence - self._last_trigger - 1) & MASK_16
            if lost <= MASK_16 - SLOTS:
                self._take_trigger(trigger, lost)
        behind = self._last_trigger != reply.newest_trigger
        self._has_backlog = behind or len(reply.firings) == SLOTS
        if not behind:
            belt = self.belt
            belt.reported_to_mm = min(belt.to_mm(reply.reported_to), belt.position_mm)
            self._pairing.set_reported_until(belt.when(reply.now_us).earliest_s)

    def _take_trigger(self, trigger: Trigger, lost_before: int) -> None:
        belt = self.belt
        self._last_trigger = trigger.sequence
        pulsed = belt.when(trigger.pulse_us)
        piece = Piece(
            boot=belt.boot,
            sequence=trigger.sequence,
            seen_s=pulsed.latest_s,
            state=self.orders.state,
            epoch=trigger.epoch,
            lead_mm=belt.to_mm(trigger.lead),
            trail_mm=belt.to_mm(trigger.trail),
        )
        if lost_before:
            self._add_gap(lost_before, pulsed.latest_s)
            belt.watched_from_mm = max(belt.watched_from_mm, piece.lead_mm)
        # With a dead encoder, any number of pieces can pass at one count.
        uncounted = trigger.lead == trigger.trail and not trigger.pulsed
        if trigger.epoch == belt.epoch and not uncounted:
            before, self._last_piece = self._last_piece, piece
            if before and 0 <= piece.lead_mm - before.trail_mm < before.length_mm / 2:
                self._counters["close-pieces"] += 1
            self.planner.add(piece)
            if self._exit:
                self._exit.add(piece)
        else:
            belt.watched_from_mm = max(belt.watched_from_mm, piece.trail_mm)
        self._add(piece, pulsed if trigger.pulsed else None)
        self._pairing.set_reported_until(pulsed.earliest_s)
        standing = not self.inputs & (Input.MOVING | Input.REVERSING)
        if standing and trigger.lead == trigger.trail:
            self._alarms.set(Alarm.ENCODER_DEAD, True)

    def _watch_belt(self, reply: Reply) -> None:
        moving, reversing = reply.inputs & Input.MOVING, reply.inputs & Input.REVERSING
        limits = self._line.belt
        unreported_mm = self.belt.position_mm - self.belt.to_mm(reply.reported_to)
        too_long = unreported_mm > self._line.camera.distance_mm + 2 * limits.longest_piece_mm
        speed_mm_per_s = self.belt.speed_mm_per_s
        self._alarms.set(Alarm.BELT_STOPPED, not moving and not reversing)
        self._alarms.set(Alarm.BELT_REVERSED, bool(reversing))
        self._alarms.set(Alarm.FORK_BLOCKED, too_long and bool(reply.inputs & Input.FORK_BLOCKED))
        self._alarms.set(Alarm.OVERSPEED, speed_mm_per_s > OVERSPEED * limits.max_speed_mm_per_s)
        if moving:
            self._alarms.set(Alarm.ENCODER_DEAD, False)

    def _on_paired(self, piece: Piece, now_s: float) -> None:
        assert piece.verdict is not None
        # Of two parts, one is at most half of the piece that the picture shows.
        if piece.length_mm < (piece.verdict.length_mm or 0) / 2:
            self._counters["fork-bounces"] += 1
        if self._stretch:
            self._stretch.add(piece)
        if self._earned_lane(piece):
            self.planner.request(piece)

    def _advance(self, now_s: float) -> None:
        super()._advance(now_s)
        for piece, command in self.planner.commands(now_s):
            self._firings.add(piece, command)
