"""Follows each command from being planned until its outcome is known."""

from collections import Counter, deque
from dataclasses import dataclass
from itertools import islice

from sortd.model.reasons import Reason
from sortd.model.records import Outcome
from sortd.protocol.blocks import SLOTS, Command, Input, Reply, Result
from sortd.protocol.wrapping import ahead_32
from sortd.settings.line import Line
from sortd.tracking.monitors.gate_feedback import GateFeedback
from sortd.tracking.piece import Piece

# A stroke that overlaps any of these may or may not have moved its piece.
DISTURBING_INPUTS = Input.EMERGENCY_STOP | Input.STOP_LATCHED
FEEDBACK_ALLOWANCE_S = 0.02


@dataclass(slots=True)
class PendingFiring:
    piece: Piece
    command: Command
    disturbed: bool = False
    stroke_ends_s: float = 0.0


class Firings:
    def __init__(self, line: Line, feedback: GateFeedback, counters: Counter[str]) -> None:
        self._line = line
        self._feedback = feedback
        self._counters = counters
        self._disturbing = DISTURBING_INPUTS | (Input.LOW_AIR if line.inputs.air_pressure else 0)
        # A PLC may show a count that it acts on only in its next scan.
        scan_mm = line.belt.max_speed_mm_per_s * line.controller.scan_s
        self._unfired_counts = 2 * scan_mm * line.belt.counts_per_mm
        self._unconfirmed: deque[PendingFiring] = (
            deque()
        )  # sent again until a reply shows they arrived
        self._sent = 0
        self._unreported: dict[int, PendingFiring] = {}
        self._stroking: list[PendingFiring] = []
        self.acknowledged = 0

    @property
    def has_commands(self) -> bool:
        return bool(self._unconfirmed)

    def add(self, piece: Piece, command: Command) -> None:
        self._unconfirmed.append(PendingFiring(piece, command))

    def to_send(self) -> tuple[Command, ...]:
        orders = list(islice(self._unconfirmed, SLOTS))
        for order in orders:
            self._unreported[order.command.piece] = order
        self._sent = len(orders)
        return tuple(order.command for order in orders)

    def forget(self) -> None:
        """The controller restarted: what it had been told may or may not have been done."""
        for order in self._unconfirmed:
            order.piece.ride_on(Reason.NEW_EPOCH)
        for order in (*self._unreported.values(), *self._stroking):
            order.piece.outcome = Outcome.UNKNOWN
        self._unconfirmed.clear()
        self._unreported.clear()
        self._stroking.clear()
        self._sent = self.acknowledged = 0

    def disturb(self) -> None:
        """Any stroke under way may have been cut short, or missed its piece."""
        for order in (*self._unreported.values(), *self._stroking):
            order.disturbed = True

    def on_reply(self, reply: Reply, now_s: float, new_epoch: bool) -> None:
        for _ in range(self._sent):
            self._unconfirmed.popleft()
        self._sent = 0
        if new_epoch or reply.inputs & self._disturbing:
            self.disturb()
        for firing in reply.firings:
            self.acknowledged = firing.sequence
            if order := self._unreported.pop(firing.piece, None):
                self._on_result(order, firing.result, now_s)
        if len(reply.firings) < SLOTS:
            self._write_off_unreported(reply)
        if self._stroking:
            self._finish_strokes(now_s)

    def _on_result(self, order: PendingFiring, result: int, now_s: float) -> None:
        assert order.piece.lane is not None
        if result == Result.FIRED:
            gate = self._line.gates[order.piece.lane]
            stroke_s = order.command.stroke_us / 1e6 + gate.closing_delay_s
            order.stroke_ends_s = now_s + stroke_s + FEEDBACK_ALLOWANCE_S
            self._stroking.append(order)
        elif result == Result.LATE:
            order.piece.ride_on(Reason.LATE)
        else:
            order.piece.ride_on(Reason.REFUSED)

    def _write_off_unreported(self, reply: Reply) -> None:
        """A command whose moment has passed with no report: the controller's list overflowed."""
        while self._unreported:
            order = next(iter(self._unreported.values()))
            passed = ahead_32(reply.count, order.command.position) > self._unfired_counts
            if not passed and order.command.epoch == reply.epoch:
                return
            del self._unreported[order.command.piece]
            order.piece.outcome = Outcome.UNKNOWN
            self._counters["firings-unreported"] += 1

    def _finish_strokes(self, now_s: float) -> None:
        ended = [order for order in self._stroking if order.stroke_ends_s <= now_s]
        for order in ended:
            assert order.piece.lane is not None
            self._stroking.remove(order)
            sure = not order.disturbed and self._feedback.confirms(order.piece.lane, order.command)
            order.piece.outcome = Outcome.FIRED if sure else Outcome.UNKNOWN
