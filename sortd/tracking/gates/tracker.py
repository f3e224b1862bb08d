"""Tracks pieces by encoder count, and has the controller fire their gates."""

import math
from collections import Counter, deque
from collections.abc import Iterable

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.model.strips import JudgedBelt
from sortd.model.windows import Window
from sortd.protocol.blocks import Reply, Request
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.gates.aiming import Aiming
from sortd.tracking.gates.client import ControllerClient, controller_settings
from sortd.tracking.gates.ejector import Ejector, decide_within_mm
from sortd.tracking.gates.firings import Firings
from sortd.tracking.gates.planner import Planner
from sortd.tracking.lookouts.fork import ForkLookout
from sortd.tracking.lookouts.lookout import Lookout, Surroundings
from sortd.tracking.lookouts.wide import WideLookout
from sortd.tracking.monitors.belt_watch import BeltWatch
from sortd.tracking.monitors.exit_fork import ExitFork
from sortd.tracking.monitors.gate_feedback import GateFeedback
from sortd.tracking.piece import Piece, Shadow, Stage
from sortd.tracking.tracker import Orders, Tracker

TEST_FIRINGS_APART_S = 0.15  # so that a person can follow them along a bank


class GateTracker(Tracker[Request, Reply]):
    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        super().__init__(line, alarms, counters)
        self._client = ControllerClient(line, counters)
        self._belt = belt = self._client.belt
        self._map = BeltMap(line.belt)
        parts = line, belt, self._map, self._pairing, alarms, counters
        around = Surroundings(*parts, self._add, self.to_vision.append)
        self._lookout: Lookout = WideLookout(around) if line.is_wide else ForkLookout(around)
        self._feedback = GateFeedback(line, alarms)
        self._firings = Firings(line, self._client, self._feedback)
        self._aiming = Aiming(line, belt)
        self._planner = Planner(belt, self._map, self._aiming, self._firings)
        self._ejector: Ejector | None = None
        self._watch = BeltWatch(line, belt, alarms, counters)
        exit_mm = line.inputs.exit_fork_mm
        self._exit = ExitFork(line, exit_mm, belt, self._map, alarms) if exit_mm else None
        self._before_set_up: deque[Shadow] = deque()
        self._test_firings: deque[tuple[str, int]] = deque()
        self._next_test_firing_s = 0.0
        self._length_mm = line.last_gate_mm
        self._mapped_mm = 1.2 * (exit_mm or self._length_mm) + 2 * line.belt.longest_piece_mm
        self._highest_output = max(gate.output for gate in line.gates.values())
        self._most_nozzles = max(gate.nozzles for gate in line.gates.values())
        self._change_picturing(None)

    @property
    def is_urgent(self) -> bool:
        return self._client.has_commands or self._client.has_backlog or self._pairing.is_waiting

    @property
    def is_empty(self) -> bool:
        return super().is_empty and not self._before_set_up

    @property
    def belt_passes(self) -> float:
        return self._belt.travelled_mm / self._length_mm

    @property
    def speed_mm_per_s(self) -> float:
        return self._belt.speed_mm_per_s

    @property
    def encoder_count(self) -> int:
        return self._belt.count

    @property
    def sightings(self) -> int:
        return self._lookout.sightings

    @property
    def is_watching(self) -> bool:
        return self._lookout.is_watching

    @property
    def nozzle_strokes(self) -> dict[str, tuple[int, ...]]:
        return {lane: tuple(each) for lane, each in self._firings.nozzle_strokes.items()}

    def set_orders(self, orders: Orders) -> None:
        if orders == self.orders:
            return
        was_armed, before = self.is_armed, self.orders
        super().set_orders(orders)
        self._aiming.set_strokes(orders.strokes_s)
        if orders.picturing != before.picturing:
            self._change_picturing(orders.picturing.strip_view_mm)
        if orders.reject_gate != before.reject_gate:
            self._change_reject_gate(orders.reject_gate)
        if was_armed and not self.is_armed:
            self._leave(self._planner.give_up(Reason.NOT_SORTING))
            self._firings.disturb()
        if orders.state is not LineState.STOPPED:
            self._test_firings.clear()
            self._client.withdraw_test_firings()

    def test_fire(self, lane: str, nozzle: int | None) -> None:
        numbers = range(self._line.gates[lane].nozzles)
        self._test_firings = deque((lane, each) for each in numbers if nozzle in (None, each))
        self._fire_next_test()

    def block(self) -> Request:
        orders = self.orders
        return self._client.request(orders.state, orders.outputs, orders.recipe_number)

    def on_link_error(self) -> None:
        self._feedback.lose_track()
        self._firings.disturb()

    def on_reply(self, reply: Reply, made: Window, now_s: float) -> None:
        was_known, was_hurried = self._belt.boot != 0, self._client.has_commands
        news = self._client.on_reply(reply, made)
        self.inputs, self.requested_recipe = reply.inputs, reply.recipe
        self._aiming.on_reply(was_hurried)
        if news.restarted:
            self._lookout.lose_stretches()
            self._pairing.add_unknown_pulses(self._belt.when(reply.now_us).latest_s)
            if was_known:
                self._on_controller_restart()
        if news.new_epoch:
            self._counters["epochs"] += not news.restarted
            self._start_epoch(Reason.NEW_EPOCH)
        self._leave(self._firings.on_reply(reply, news))
        acknowledged = len(self._unrecorded)
        for stretch in news.shadows:
            stretch.state = self.orders.state
            self._before_set_up.append(stretch)
        # Only the recipe can say what the stretches that passed while sortd was down amount to.
        while self._before_set_up and self.orders.is_set_up:
            self._take_stretch(self._before_set_up.popleft())
        self._lookout.on_reply(self.orders)
        has_news = len(self._unrecorded) > acknowledged
        self._first_unacknowledged = self._unrecorded[acknowledged] if has_news else None
        if not self._client.has_backlog:
            self._pairing.set_reported_until(self._belt.when(reply.now_us).earliest_s)
            self._feedback.on_reply(reply)
            if self._exit:
                self._exit.on_reply(reply)
        self._watch.on_reply(reply, [] if self._line.is_wide else news.shadows)
        is_too_small = reply.gates < self._highest_output or reply.nozzles < self._most_nozzles
        self._alarms.set(Alarm.CONTROLLER_TOO_SMALL, is_too_small)
        if self._test_firings and self._belt.clock_s >= self._next_test_firing_s:
            self._fire_next_test()
        self._advance(now_s)

    def on_belt(self, judged: JudgedBelt, now_s: float) -> None:
        self._lookout.on_judged(judged)
        self._advance(now_s)

    def write_off_pieces(self) -> None:
        self._first_unacknowledged = None
        while self._before_set_up:
            self._take_stretch(self._before_set_up.popleft())
        self._lookout.lose_stretches()
        self._firings.write_off()
        self._start_epoch(Reason.NOT_SORTING)

    def _fire_next_test(self) -> None:
        if self._test_firings:
            lane, nozzle = self._test_firings.popleft()
            gate = self._line.gates[lane]
            self._client.command(gate.output, None, gate.stroke_s, range(nozzle, nozzle + 1))
            self._next_test_firing_s = self._belt.clock_s + TEST_FIRINGS_APART_S

    def _change_picturing(self, strip_view_mm: float | None) -> None:
        pulsing = self._lookout.change_picturing(strip_view_mm)
        self._client.settings = controller_settings(self._line, pulsing)

    def _change_reject_gate(self, lane: str | None) -> None:
        if self._ejector:
            self._ejector.release()
        self._ejector, self._planner.decide_within_mm = None, math.inf
        if lane is not None and lane in self._line.gates:
            within_mm = decide_within_mm(self._line, lane)
            parts = self._belt, self._map, self._aiming, self._firings
            self._ejector = Ejector(lane, within_mm, self._line.belt.longest_piece_mm, *parts)
            self._planner.decide_within_mm = within_mm

    def _start_epoch(self, reason: Reason) -> None:
        """No piece's place can be trusted any longer."""
        self._route(self._lookout.start_epoch(reason))
        self._leave(self._planner.give_up(reason))
        if self._ejector:
            self._ejector.start_epoch()
        self._map.clear()
        self._aiming.start_epoch()
        self._feedback.lose_track()
        if self._exit:
            self._exit.start_epoch()

    def _take_stretch(self, stretch: Shadow) -> None:
        if stretch.lost_before:
            self._lookout.lose_stretches(stretch)
            self._add_gap(stretch.lost_before, stretch.seen_s)
        self._add_pulse(stretch)
        if stretch.pulsed:
            self._pairing.set_reported_until(stretch.pulsed.earliest_s)
        self._lookout.take(stretch)

    def _advance(self, now_s: float) -> None:
        belt = self._belt
        self._route(self._lookout.pieces(belt.position_mm - self._planner.decide_within_mm, now_s))
        self._leave(self._planner.plan(now_s))
        if self._ejector:
            self._ejector.plan(self.is_armed, now_s)
        self._map.forget_before(min(belt.position_mm, belt.reported_to_mm) - self._mapped_mm)

    def _route(self, judged: Iterable[Piece]) -> None:
        """Hands each piece to the planner, or leaves it for the reject lane."""
        for piece in judged:
            if self._ejector:
                self._ejector.watch(piece)
            if piece.stage is Stage.WAITING:
                if piece.earned_lane == self.orders.reject_gate:
                    piece.leave(None if self.is_armed else Reason.NOT_SORTING)
                elif hindrance := self._hindrance(piece):
                    piece.leave(hindrance)
                else:
                    self._planner.request(piece)
                    continue
            self._leave([piece])

    def _hindrance(self, piece: Piece) -> Reason | None:
        if not self.is_armed:
            return Reason.NOT_SORTING
        if piece.earned_lane not in self._line.gates:
            return Reason.REFUSED
        return Reason.UNWATCHED if piece.extent.start_mm <= self._belt.watched_from_mm else None

    def _leave(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if self._ejector:
                self._ejector.take(piece)
            else:
                piece.ride_on()
