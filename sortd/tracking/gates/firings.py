"""Follows each stroke from being planned until the fate of its pieces is known."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sortd.model.reasons import Reason
from sortd.protocol.blocks import COMMAND_SLOTS, Input, Reply, Result
from sortd.settings.line import Line
from sortd.tracking.gates.client import ControllerClient, News, wire_time_s
from sortd.tracking.gates.schedule import Stroke
from sortd.tracking.gates.sweeps import Speeds
from sortd.tracking.monitors.gate_feedback import GateFeedback
from sortd.tracking.piece import Piece
from sortd.tracking.spans import Span

# Long enough for a sensor to answer, and for the speed during the stroke to have been measured.
AFTERMATH_S = 0.02
# In a longer silence the belt could have changed its speed, and changed it back.
LONGEST_SILENCE_S = 0.25
NO_SPEEDS = Speeds(math.inf, 0.0)


@dataclass(slots=True, eq=False)
class PendingFiring:
    stroke: Stroke
    pieces: list[Piece]
    if_late: Reason  # why it was left to the last moment
    is_disturbed: bool = False  # it may have been cut short, or have missed
    ends_s: float = 0.0  # by the controller's clock, since the PC may read a reply late
    speeds: Speeds = NO_SPEEDS  # that were measured from its report until it had ended
    was_open: bool = False  # the gate's sensor was on while it could have been for this stroke
    was_open_alone: bool = False  # and for no other
    is_reported: bool = False


class RefusedPiece(NamedTuple):
    piece: Piece
    reason: Reason
    near: list[PendingFiring]  # other strokes of its gate, which were planned with no care for it

    def note(self, firing: PendingFiring) -> None:
        if firing.stroke.lane == self.piece.lane and firing.stroke.may_touch(self.piece):
            self.near.append(firing)


class Firings:
    def __init__(self, line: Line, client: ControllerClient, feedback: GateFeedback) -> None:
        self._line = line
        self._client = client
        self._feedback = feedback
        self._disturbing = Input.EMERGENCY_STOP | Input.STOP_LATCHED
        self._disturbing |= Input.LOW_AIR if line.inputs.air_pressure else 0
        self._longest_silence_s = LONGEST_SILENCE_S + wire_time_s(line)
        self._queued: dict[int, PendingFiring] = {}  # by the command's id
        self._stroking: list[PendingFiring] = []
        self._refused: list[RefusedPiece] = []  # until every stroke near it has been reported
        self._last_position_mm = self._noted_speed_mm_per_s = 0.0
        self.nozzle_strokes = {
            name: [0] * gate.nozzles for name, gate in line.gates.items() if gate.is_bank
        }
        self._missed_a_reply = self._had_backlog = False

    def has_room(self, is_urgent: bool, commands: int = 1) -> bool:
        """Half of the controller's queue is kept for commands that cannot wait."""
        return self._client.room - commands >= (0 if is_urgent else self._client.queue_size // 2)

    def add(
        self,
        stroke: Stroke,
        pieces: list[Piece],
        now_s: float,
        if_late: Reason = Reason.LATE,
        may_miss: bool = False,
    ) -> None:
        output = self._line.gates[stroke.lane].output
        command_id = self._client.command(
            output, stroke.position_mm, stroke.order_s, stroke.nozzles.numbers
        )
        firing = self._queued[command_id] = PendingFiring(stroke, pieces, if_late, may_miss)
        for refused in self._refused:
            refused.note(firing)
        for piece in pieces:
            piece.command(stroke.lane, now_s)

    def share(self, stroke: Stroke, piece: Piece, now_s: float) -> bool:
        """Adds a piece to a stroke that covers it, unless that stroke's report has come."""
        for firing in self._queued.values():
            if firing.stroke is stroke:
                firing.pieces.append(piece)
                piece.command(stroke.lane, now_s)
                return True
        return False

    def disturb(self) -> None:
        """What the next reply reports as fired, or is under way, may have been cut short."""
        self._missed_a_reply = True

    def write_off(self) -> None:
        for firing in (*self._queued.values(), *self._stroking):
            for piece in firing.pieces:
                piece.lose_sight()
        for refused in self._refused:
            refused.piece.lose_sight()
        self._queued.clear()
        self._stroking.clear()
        self._refused.clear()

    def on_reply(self, reply: Reply, news: News) -> list[Piece]:
        """Returns the pieces whose command was refused."""
        reported = [(self._queued.pop(each.command.id, None), each) for each in news.reports]
        # Strokes that were fired come first, since they may have taken a refused one's piece.
        for firing, (command, result) in sorted(
            reported, key=lambda each: each[1].result is not Result.FIRED
        ):
            if result is Result.FIRED:
                self._feedback.on_firing(command, reply)
            if firing:
                self._on_result(firing, result)
        belt = self._client.belt
        is_disturbed = (
            self._missed_a_reply
            or news.new_epoch
            or belt.silence_s > self._longest_silence_s
            or (reply.inputs | reply.seen_inputs) & self._disturbing
        )
        if is_disturbed:
            # Reports that did not fit in this reply are from the same troubled time.
            unreported = self._queued.values() if self._client.has_backlog else ()
            for firing in (*self._stroking, *unreported):
                has_begun = news.new_epoch or firing.stroke.position_mm <= belt.position_mm
                firing.is_disturbed |= has_begun
        if self._stroking:
            if reply.seen_open:
                self._note_open_gates(reply, Span(self._last_position_mm, belt.position_mm))
            self._finish_strokes(math.inf if news.restarted else belt.clock_s)
        self._last_position_mm, self._missed_a_reply = belt.position_mm, False
        self._had_backlog = len(reply.firings) == COMMAND_SLOTS
        return self._leave_refused() if self._refused else []

    def _on_result(self, firing: PendingFiring, result: Result | None) -> None:
        stroke, firing.is_reported = firing.stroke, True
        if result is Result.FIRED:
            shutting_s = self._line.shutting_s(self._line.gates[stroke.lane])
            firing.ends_s = self._client.belt.clock_s + stroke.stroke_s + shutting_s + AFTERMATH_S
            # A report that had to wait comes after the replies that showed its gate open.
            firing.was_open = self._had_backlog
            self._stroking.append(firing)
            self._note_speed([firing])
            if strokes := self.nozzle_strokes.get(stroke.lane):
                for number in stroke.nozzles.numbers:
                    strokes[number] += 1
        elif result is None:
            for piece in firing.pieces:
                piece.lose_sight()
        else:
            stroke.fate.is_refused = True
            reasons = {Result.LATE: firing.if_late, Result.QUEUE_FULL: Reason.QUEUE_FULL}
            for piece in firing.pieces:
                self._refused.append(RefusedPiece(piece, reasons.get(result, Reason.REFUSED), []))
                for other in (*self._queued.values(), *self._stroking):
                    self._refused[-1].note(other)

    def _leave_refused(self) -> list[Piece]:
        """A late command's neighbours are often late too, and then nothing has touched it."""
        left, waiting, self._refused = [], self._refused, []
        for refused in waiting:
            piece, reason, near = refused
            if not all(each.is_reported for each in near):
                self._refused.append(refused)
                continue
            piece.leave(reason)
            for each in near:
                piece.graze(each.stroke.fate)
            left.append(piece)
        return left

    def _note_open_gates(self, reply: Reply, run: Span) -> None:
        """A sensor speaks for a stroke only if no other stroke could have had the gate open."""
        by_lane: dict[str, list[PendingFiring]] = {}
        for firing in self._stroking:
            stroke = firing.stroke
            if run.meets(Span(stroke.position_mm, stroke.shut_at_mm)):
                by_lane.setdefault(stroke.lane, []).append(firing)
        for lane, firings in by_lane.items():
            if self._feedback.shows_open(lane, reply):
                for firing in firings:
                    firing.was_open = True
                    firing.was_open_alone |= len(firings) == 1 and not self._client.has_backlog

    def _note_speed(self, firings: list[PendingFiring]) -> None:
        speed_mm_per_s = self._client.belt.speed_mm_per_s
        error = self._client.belt.speed_error_mm_per_s
        for firing in firings:
            # A measurement's own error is no sign that the belt changed its speed.
            firing.speeds = Speeds(
                min(firing.speeds.lowest, speed_mm_per_s + error),
                max(firing.speeds.highest, speed_mm_per_s - error),
            )

    def _finish_strokes(self, clock_s: float) -> None:
        if self._noted_speed_mm_per_s != self._client.belt.speed_mm_per_s:
            self._noted_speed_mm_per_s = self._client.belt.speed_mm_per_s
            self._note_speed(self._stroking)
        for firing in [each for each in self._stroking if each.ends_s <= clock_s]:
            self._stroking.remove(firing)
            stroke = firing.stroke
            worked = not firing.is_disturbed and self._feedback.judge(stroke.lane, firing.was_open)
            for piece in firing.pieces:
                if worked and stroke.suits(piece.aim, firing.speeds):
                    piece.fire(confirmed=firing.was_open_alone and stroke.is_sure_of(piece))
                else:
                    piece.lose_sight()
