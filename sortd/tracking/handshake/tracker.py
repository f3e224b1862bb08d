"""Answers a PLC that tracks the pieces and fires the gates itself."""

from collections import Counter, deque
from typing import NamedTuple

from sortd.model.alarms import AlarmSink
from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.model.verdicts import JudgedFrame, Verdict
from sortd.model.windows import Window
from sortd.protocol.handshake import Answer, AnswerReason, Question
from sortd.protocol.wrapping import MASK_16
from sortd.settings.line import Line
from sortd.tracking.belt_map import fewest_pieces, stand_in
from sortd.tracking.piece import Piece, Shadow, Stage
from sortd.tracking.placing import APART_MM, RIM_MM
from sortd.tracking.spans import Span, runs
from sortd.tracking.survey import central
from sortd.tracking.tracker import Tracker, why_no_frame

IDS = 0xFFFF  # from 1
# The PLC shows no pulse time, so after a long silence any frame at all would seem to fit.
LONGEST_PAUSE_S = 0.1
# The PLC takes no other picture while it waits for an answer.
VISION_PATIENCE_S = 0.06
OFF_CENTRE_SHARE = 0.05  # of the view: an outline that is further from its centre is a neighbour
NOT_READY = (LineState.STARTING, LineState.FAULTED)
NO_ANSWER = (0, 0, AnswerReason.NOT_SORTING)
ANSWER_REASONS: dict[Reason | None, AnswerReason] = {
    Reason.NO_FRAME: AnswerReason.NO_PICTURE,
    Reason.UNWATCHED: AnswerReason.NO_PICTURE,
    Reason.NOT_SORTING: AnswerReason.NOT_SORTING,
    Reason.REFUSED: AnswerReason.NOT_SORTING,
}


class Judged(NamedTuple):
    verdict: Verdict | None
    doubt: Reason | None = None
    pieces: int = 1


class ResultTracker(Tracker[Answer, Question]):
    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        super().__init__(line, alarms, counters)
        self._awaiting_frame: deque[Shadow] = deque()
        self._asked: Shadow | None = None
        self._last_id: int | None = None
        self._last_reply = Window(0.0, 0.0)
        self._answer = NO_ANSWER
        self._answer_is_new = False
        self._answered: Piece | None = None  # its lane has yet to reach the PLC
        self._boot = 1
        self._heartbeat = 0
        camera = line.camera
        picture_s = camera.trigger_delay_s + (camera.exposure_s or 0) + camera.transfer_time_s
        self._patience_s = picture_s + VISION_PATIENCE_S
        self._pass_s = line.last_gate_mm / line.belt.speed_mm_per_s
        self._late_mm = 2 * line.scan_mm + line.belt.max_speed_mm_per_s * camera.trigger_delay_s
        # The PLC sees no less a gap.
        self._one_shadow_mm = line.fork.debounce_mm + RIM_MM + line.scan_mm

    @property
    def is_urgent(self) -> bool:
        return self._answer_is_new or self._pairing.is_waiting

    @property
    def belt_passes(self) -> float:
        return self._last_reply.latest_s / self._pass_s

    def block(self) -> Answer:
        self._answer_is_new = False
        self._heartbeat = (self._heartbeat + 1) & MASK_16
        piece, lane, reason = self._answer
        return Answer(
            heartbeat=self._heartbeat,
            state=self.orders.state,
            outputs=self.orders.outputs,
            recipe=self.orders.recipe_number,
            ready=self.orders.state not in NOT_READY,
            fault=self.orders.state is LineState.FAULTED,
            piece=piece,
            lane=lane,
            reason=reason,
        )

    def on_link_error(self) -> None:
        self._answer_is_new = True
        self._settle_answered(has_arrived=False)

    def on_reply(self, reply: Question, made: Window, now_s: float) -> None:
        made = Window(made.earliest_s - self._line.controller.scan_s, made.latest_s)
        self.inputs, self.requested_recipe = reply.inputs, reply.recipe
        if self._answered and not self._answer_is_new:
            waited_s = now_s - self._answered.shadow.seen_s
            self._settle_answered(has_arrived=waited_s < self._patience_s + LONGEST_PAUSE_S)
        if self._last_id is None:
            self._pairing.add_unknown_pulses(made.latest_s)
        elif reply.piece != self._last_id:
            pulsed = Window(self._last_reply.earliest_s, made.latest_s)
            self._on_new_id(reply.piece, (reply.piece - self._last_id) % IDS, pulsed)
        self._last_id, self._last_reply = reply.piece, made
        self._pairing.set_reported_until(made.earliest_s)
        self._advance(now_s)

    def write_off_pieces(self) -> None:
        self._asked = None
        self._settle_answered(has_arrived=False)
        for shadow in self._awaiting_frame:
            if shadow.awaits_frame:
                self._decide(shadow, Judged(None, Reason.NOT_SORTING), 0.0)

    def _settle_answered(self, has_arrived: bool) -> None:
        """The PLC gives up on an answer that is late, and does not say so."""
        piece, self._answered = self._answered, None
        if piece and has_arrived:
            piece.hand_over()
        elif piece:
            piece.give_reason(Reason.LATE)
            piece.lose_sight()

    def _on_new_id(self, number: int, step: int, pulsed: Window) -> None:
        self._settle_answered(has_arrived=False)
        self._asked, self._answer = None, NO_ANSWER
        if number == 0 or step > IDS // 2:
            self._boot += 1
            self._on_controller_restart()
            self._pairing.add_unknown_pulses(pulsed.latest_s)
            if number == 0:
                return
        elif step > 1:
            self._add_gap(step - 1, pulsed.latest_s)
        elif pulsed.width_s > LONGEST_PAUSE_S + self._line.controller.scan_s:
            self._pairing.add_unknown_pulses(pulsed.latest_s)
        self._asked = Shadow(self._boot, number, pulsed.latest_s, pulsed, state=self.orders.state)
        self._awaiting_frame.append(self._asked)
        self._add(self._asked)
        self._add_pulse(self._asked)

    def _advance(self, now_s: float) -> None:
        for match in self._pairing.matches():
            if match.is_sure:
                self._decide(match.shadows[0], self._judge(match.frame), now_s)
            else:
                self._counters["frames-ambiguous"] += 1
        while self._awaiting_frame:
            shadow = self._awaiting_frame[0]
            if shadow.awaits_frame:
                if now_s - shadow.seen_s < self._patience_s:
                    return
                self._decide(shadow, Judged(None, why_no_frame(shadow)), now_s)
            self._awaiting_frame.popleft()

    def _judge(self, frame: JudgedFrame) -> Judged:
        """One answer moves all that made the PLC's shadow, so that must be one piece."""
        own = central(frame)
        off_centre_mm = self._late_mm + OFF_CENTRE_SHARE * frame.view_mm
        if own is None or own.off_centre_mm > off_centre_mm:
            return Judged(frame.blank)
        outlines = [Span(each.start_mm, each.end_mm) for each in frame.detections]
        own_span = Span(own.start_mm, own.end_mm)
        shadow = next(run for run in runs(outlines, self._one_shadow_mm) if run.holds(own_span))
        if sum(map(shadow.holds, outlines)) > 1:
            # The PLC asks again about those that lie apart, or beyond a flicker of its beam.
            touching = next(run for run in runs(outlines, APART_MM) if run.holds(own_span))
            is_its_shadow = abs(touching.centre_mm) <= RIM_MM + self._late_mm
            return Judged(
                None, Reason.TOUCHING, sum(map(touching.holds, outlines)) if is_its_shadow else 1
            )
        by_length = fewest_pieces(own.verdict.length_mm or 0, self._line.belt)
        pieces = max(by_length, 1 + (own.verdict.reason is Reason.TOUCHING))
        return Judged(own.verdict, Reason.TOO_LONG if by_length > 1 else None, pieces)

    def _decide(self, shadow: Shadow, judged: Judged, now_s: float) -> None:
        shadow.awaits_frame = False
        shadow.pieces.append(piece := stand_in(shadow))
        piece.judge(judged.verdict, judged.doubt, judged.pieces)
        lane, why = self._lane_for(piece)
        if shadow is self._asked:
            output = self._line.gates[lane].output if lane else 0
            self._answer, self._answer_is_new = (shadow.sequence, output, why), True
            if lane:
                piece.command(lane, now_s)
                self._answered = piece
                return
        if piece.stage is Stage.WAITING:
            piece.leave(Reason.LATE)
        piece.ride_on()

    def _lane_for(self, piece: Piece) -> tuple[str | None, AnswerReason]:
        if piece.stage is Stage.WAITING:
            if self.is_armed and piece.earned_lane in self._line.gates:
                return piece.earned_lane, AnswerReason.SORTED
            piece.leave(Reason.REFUSED if self.is_armed else Reason.NOT_SORTING)
        if piece.belongs_at_the_end:
            return None, AnswerReason.RIDES_ON
        lane = self.orders.reject_gate if self.is_armed else None
        return lane, ANSWER_REASONS.get(piece.reason, AnswerReason.REJECTED)
