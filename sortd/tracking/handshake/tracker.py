"""Answers a PLC that tracks the pieces and fires the gates itself."""

from collections import Counter

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.reasons import Reason
from sortd.model.records import Outcome
from sortd.model.states import LineState
from sortd.model.windows import Window
from sortd.protocol.handshake import Answer, AnswerReason, Question
from sortd.settings.line import Line
from sortd.tracking.piece import Piece
from sortd.tracking.tracker import Tracker

IDS = 0xFFFF  # from 1
# The PLC shows no pulse time, so after a long silence any frame at all would seem to fit.
LONGEST_SILENCE_S = 0.1
# The PLC takes no other picture while it waits for an answer.
VISION_PATIENCE_S = 0.06
NOT_READY = (LineState.STARTING, LineState.FAULTED)


class ResultTracker(Tracker[Answer, Question]):
    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        super().__init__(line, alarms, counters)
        self._asked: Piece | None = None
        self._last_id: int | None = None
        self._last_reply = Window(0.0, 0.0)
        self._answer = (0, 0, AnswerReason.NOT_SORTING)
        self._answer_is_new = False
        self._boot = 1
        camera = line.camera
        picture_s = camera.trigger_delay_s + (camera.exposure_s or 0) + camera.transfer_time_s
        self.frame_patience_s = picture_s + VISION_PATIENCE_S
        self._pass_s = line.last_gate_mm / line.belt.speed_mm_per_s

    @property
    def is_urgent(self) -> bool:
        return self._answer_is_new or self._pairing.is_waiting

    @property
    def belt_passes(self) -> float:
        return self._last_reply.latest_s / self._pass_s

    def block(self) -> Answer:
        self._answer_is_new = False
        piece, lane, reason = self._answer
        return Answer(
            heartbeat=self._beat(),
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

    def on_reply(self, reply: Question, made: Window, now_s: float) -> None:
        made = Window(made.earliest_s - self._line.controller.scan_s, made.latest_s)
        self.inputs, self.requested_recipe = reply.inputs, reply.recipe
        if self._last_id is None:
            self._pairing.add_unknown_pulses(made.latest_s)
        elif reply.piece != self._last_id:
            pulsed = Window(self._last_reply.earliest_s, made.latest_s)
            self._on_new_id(reply.piece, (reply.piece - self._last_id) % IDS, pulsed)
        self._last_id, self._last_reply = reply.piece, made
        self._pairing.set_reported_until(made.earliest_s)
        self._advance(now_s)

    def _on_new_id(self, number: int, step: int, pulsed: Window) -> None:
        self._asked = None
        self._answer = (0, 0, AnswerReason.NOT_SORTING)
        if number == 0 or step > IDS // 2:
            self._boot += 1
            self._alarms.flash(Alarm.CONTROLLER_RESTARTED)
            self._pairing.add_unknown_pulses(pulsed.latest_s)
            if number == 0:
                return
        elif step > 1:
            self._add_gap(step - 1, pulsed.latest_s)
        elif pulsed.width_s > LONGEST_SILENCE_S + self._line.controller.scan_s:
            self._pairing.add_unknown_pulses(pulsed.latest_s)
        self._asked = Piece(self._boot, number, pulsed.latest_s, self.orders.state)
        self._add(self._asked, pulsed)

    def _on_paired(self, piece: Piece, now_s: float) -> None:
        assert piece.verdict is not None
        lane = self._earned_lane(piece)
        if lane is None:
            rides_on = AnswerReason.REJECTED if piece.verdict.reason else AnswerReason.RIDES_ON
            self._say(piece, 0, AnswerReason.NOT_SORTING if piece.reason else rides_on)
        elif piece is not self._asked:
            piece.ride_on(Reason.LATE)
        else:
            # The PLC does not report its gates.
            piece.lane, piece.commanded_s, piece.outcome = lane, now_s, Outcome.UNKNOWN
            self._say(piece, self._line.gates[lane].output, AnswerReason.SORTED)

    def _on_no_frame(self, piece: Piece) -> None:
        super()._on_no_frame(piece)
        self._say(piece, 0, AnswerReason.NO_PICTURE)

    def _say(self, piece: Piece, output: int, reason: AnswerReason) -> None:
        if piece is self._asked:
            self._answer, self._answer_is_new = (piece.sequence, output, reason), True
