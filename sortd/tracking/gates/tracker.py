"""Tracks pieces by encoder count, and has the controller fire their gates."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.model.strips import JudgedBelt, NewStrip
from sortd.model.windows import Window
from sortd.protocol.blocks import Reply, Request
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap, stand_in
from sortd.tracking.clocks import MAX_FRAME_AGE_S
from sortd.tracking.gates.aiming import Aiming
from sortd.tracking.gates.client import ControllerClient, controller_settings
from sortd.tracking.gates.ejector import Ejector
from sortd.tracking.gates.firings import Firings
from sortd.tracking.gates.planner import Planner
from sortd.tracking.monitors.belt_watch import BeltWatch
from sortd.tracking.monitors.exit_fork import ExitFork
from sortd.tracking.monitors.gate_feedback import GateFeedback
from sortd.tracking.monitors.slip_at_camera import SlipAtCamera
from sortd.tracking.mounting import Direction
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Piece, Shadow, Stage
from sortd.tracking.strips import AS_THE_BELT, Strips, bare_belt_mm, pulsing_for
from sortd.tracking.survey import Survey, central
from sortd.tracking.tracker import Orders, Tracker, why_no_frame

FRAME_PATIENCE_S = MAX_FRAME_AGE_S + 0.1


class GateTracker(Tracker[Request, Reply]):
    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        super().__init__(line, alarms, counters)
        self._client = ControllerClient(line, counters)
        self._belt = belt = self._client.belt
        self._map = BeltMap(line.belt)
        self._strips: Strips | None = None
        self._strips_begun = 0
        self._survey = Survey(line, belt, self._map, counters, Direction(line.camera.direction))
        self._feedback = GateFeedback(line, alarms)
        self._firings = Firings(line, self._client, self._feedback)
        self._aiming = Aiming(line, belt)
        self._planner = Planner(belt, self._map, self._aiming, self._firings)
        self._ejector: Ejector | None = None
        self._watch = BeltWatch(line, belt, alarms, counters)
        exit_mm = line.inputs.exit_fork_mm
        self._exit = ExitFork(line, exit_mm, belt, self._map, alarms) if exit_mm else None
        # Only where slip is watched for, since this sign can also stop a line that is sound.
        self._slip = SlipAtCamera(alarms) if exit_mm else None
        self._before_set_up: deque[Shadow] = deque()
        self._unexplained: deque[Shadow] = deque()
        self._length_mm = line.last_gate_mm
        self._mapped_mm = 1.2 * (exit_mm or self._length_mm) + 2 * line.belt.longest_piece_mm
        self._highest_output = max(gate.output for gate in line.gates.values())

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
            self._client.withdraw_test_firings()

    def test_fire(self, lane: str) -> None:
        gate = self._line.gates[lane]
        self._client.command(gate.output, None, gate.stroke_s)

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
            self._end_growing_shadow()
            self._pairing.add_unknown_pulses(self._belt.when(reply.now_us).latest_s)
            if was_known:
                self._on_controller_restart()
        if news.new_epoch:
            self._counters["epochs"] += not news.restarted
            self._start_epoch(Reason.NEW_EPOCH)
        self._leave(self._firings.on_reply(reply, news))
        for stretch in news.shadows:
            stretch.state = self.orders.state
            self._before_set_up.append(stretch)
        # Only the recipe can say what the stretches that passed while sortd was down amount to.
        while self._before_set_up and self.orders.is_set_up:
            self._take_stretch(self._before_set_up.popleft())
        if self._strips:
            if self._strips.has_ended(self._belt.reported_to_mm):
                self._end_growing_shadow()
            self._belt.reported_to_mm = min(self._belt.reported_to_mm, self._strips.reported_to_mm)
        if not self._client.has_backlog:
            self._pairing.set_reported_until(self._belt.when(reply.now_us).earliest_s)
            self._feedback.on_reply(reply)
            if self._exit:
                self._exit.on_reply(reply)
        self._watch.on_reply(reply, news.shadows)
        self._alarms.set(Alarm.CONTROLLER_TOO_SMALL, reply.gates < self._highest_output)
        self._advance(now_s)

    def on_belt(self, judged: JudgedBelt, now_s: float) -> None:
        if self._strips:
            self._strips.on_judged(judged)
            self._advance(now_s)

    def write_off_pieces(self) -> None:
        while self._before_set_up:
            self._take_stretch(self._before_set_up.popleft())
        self._end_growing_shadow()
        self._firings.write_off()
        self._start_epoch(Reason.NOT_SORTING)

    def _change_picturing(self, strip_view_mm: float | None) -> None:
        self._end_growing_shadow()
        line, pulsing, self._strips = self._line, None, None
        direction = Direction(line.camera.direction)
        if strip_view_mm is not None:
            pulsing, self._strips = pulsing_for(line, strip_view_mm), Strips(line, self._belt)
            direction = Direction(AS_THE_BELT, is_proven=True)
            self._start_strip()
        self._client.settings = controller_settings(line, pulsing)
        self._survey = Survey(line, self._belt, self._map, self._counters, direction)

    def _start_strip(self) -> None:
        if self._strips:
            self._strips_begun += 1
            self._strips.start_again(self._strips_begun)
            self.to_vision.append(NewStrip(self._strips_begun))

    def _end_growing_shadow(self) -> None:
        for shadow in self._strips.end() if self._strips else ():
            self._take(shadow)

    def _change_reject_gate(self, lane: str | None) -> None:
        if self._ejector:
            self._ejector.release()
        self._ejector, self._planner.decide_within_mm = None, math.inf
        if lane is not None and lane in self._line.gates:
            # Vision and the planner have the first half of the way, and the link the second.
            within_mm = (self._line.camera.distance_mm + self._line.gates[lane].distance_mm) / 2
            parts = self._belt, self._map, self._aiming, self._firings
            self._ejector = Ejector(lane, within_mm, self._line.belt.longest_piece_mm, *parts)
            self._planner.decide_within_mm = within_mm

    def _start_epoch(self, reason: Reason) -> None:
        """No piece's place can be trusted any longer."""
        while self._unexplained:
            self._route(self._map.close(self._unexplained.popleft(), reason))
        self._leave(self._planner.give_up(reason))
        if self._ejector:
            self._ejector.start_epoch()
        self._map.clear()
        self._start_strip()
        self._aiming.start_epoch()
        self._feedback.lose_track()
        if self._exit:
            self._exit.start_epoch()

    def _take_stretch(self, stretch: Shadow) -> None:
        if stretch.lost_before:
            self._end_growing_shadow()
            self._add_gap(stretch.lost_before, stretch.seen_s)
            self._belt.watched_from_mm = max(self._belt.watched_from_mm, stretch.span.start_mm)
        self._add_pulse(stretch)
        if stretch.pulsed:
            self._pairing.set_reported_until(stretch.pulsed.earliest_s)
        for shadow in self._strips.join(stretch) if self._strips else (stretch,):
            self._take(shadow)

    def _take(self, shadow: Shadow) -> None:
        belt = self._belt
        self._add(shadow)
        if (shadow.boot, shadow.epoch) == (belt.boot, belt.epoch) and shadow.pulsed:
            self._map.add_shadow(shadow)
            self._unexplained.append(shadow)
            return
        # Its counts are of another epoch, or of a standing encoder that any number can pass.
        reach_mm = shadow.span.end_mm + shadow.edge_doubt_mm
        belt.watched_from_mm = max(belt.watched_from_mm, min(reach_mm, belt.position_mm))
        shadow.pieces.append(piece := stand_in(shadow))
        self._map.close(shadow, Reason.NEW_EPOCH)
        if self._ejector:
            piece.graze()  # it is blown out with the unwatched belt, if the gate can still reach it
        piece.ride_on()

    def _advance(self, now_s: float) -> None:
        belt = self._belt
        for match in self._matches():
            self._survey.add(match)
            if match.is_sure and match.shadows[0].is_whole and (seen := central(match.frame)):
                self._watch.on_outline(match.shadows[0], seen.verdict)
                if self._slip:
                    self._slip.add(match.shadows[0].span.length_mm, seen.verdict)
        decided_to_mm = belt.position_mm - self._planner.decide_within_mm
        self._route(self._survey.pieces(decided_to_mm))
        for shadow in self._map.missed_by_fork(belt.reported_to_mm, belt.watched_from_mm):
            self._unrecorded.append(shadow)
            self._route(shadow.pieces)
        self._give_up_on_frames(decided_to_mm, now_s)
        self._leave(self._planner.plan(now_s))
        if self._ejector:
            self._ejector.plan(self.is_armed, now_s)
        self._map.forget_before(min(belt.position_mm, belt.reported_to_mm) - self._mapped_mm)

    def _matches(self) -> Iterator[Match]:
        """Each frame that is ready to be surveyed. The pictures of a strip go to vision first."""
        if self._strips is None:
            yield from self._pairing.matches()
            return
        self.to_vision += filter(None, map(self._strips.place, self._pairing.matches()))
        yield from self._strips.matches()

    def _give_up_on_frames(self, decided_to_mm: float, now_s: float) -> None:
        while self._unexplained:
            shadow = self._unexplained[0]
            if shadow.awaits_frame or any(piece.stage is Stage.SEEN for piece in shadow.pieces):
                if self._may_yet_be_explained(shadow, decided_to_mm, now_s):
                    return
                doubt = why_no_frame(shadow) if shadow.awaits_frame else shadow.doubt
                self._route(self._map.close(shadow, doubt or Reason.CUT_BY_FRAME))
            self._unexplained.popleft()

    def _may_yet_be_explained(self, shadow: Shadow, decided_to_mm: float, now_s: float) -> bool:
        if self._strips is None:
            in_time = now_s - shadow.seen_s < FRAME_PATIENCE_S or self._survey.has_frame_for(shadow)
            return in_time and shadow.span.centre_mm > decided_to_mm
        # A strip's last picture is taken only once the shadow's end is past the camera.
        pictured_mm = shadow.span.end_mm + self._line.camera.distance_mm + bare_belt_mm(self._line)
        patience_mm = FRAME_PATIENCE_S * self._belt.likely_speeds.highest
        in_time = self._belt.position_mm < pictured_mm + patience_mm
        return in_time and shadow.span.end_mm > decided_to_mm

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
