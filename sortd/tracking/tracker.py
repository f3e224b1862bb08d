"""What the two trackers share: pieces in the order they came, each ending in one record."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from sortd.model.alarms import AlarmSink
from sortd.model.reasons import Reason
from sortd.model.records import Gap, Outcome, PieceRecord
from sortd.model.states import LineState
from sortd.model.verdicts import Verdict
from sortd.model.windows import Window
from sortd.protocol.blocks import Output
from sortd.settings.line import Line
from sortd.tracking.pairing import Pairing
from sortd.tracking.piece import Piece

Written = TypeVar("Written")
Read = TypeVar("Read")


class Orders(NamedTuple):
    """What the line's state asks of the controller."""

    state: LineState = LineState.STARTING
    outputs: int = 0
    recipe_number: int = 0
    strokes_s: Mapping[str, float] = {}  # the recipe's, where they differ from the line's


class Tracker(ABC, Generic[Written, Read]):
    frame_patience_s: float

    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._line = line
        self._alarms = alarms
        self._counters = counters
        self._pairing = Pairing(counters)
        self._unrecorded: deque[Piece | Gap] = deque()
        self._awaiting_frame: deque[Piece] = deque()
        self._heartbeat = 0
        self.orders = Orders()
        self.inputs = 0
        self.requested_recipe = 0
        self.pulses = 0

    @abstractmethod
    def block(self) -> Written:
        """What to write next. Each call is followed by `on_reply` or `on_link_error`."""

    @abstractmethod
    def on_reply(self, reply: Read, made: Window, now_s: float) -> None: ...

    @abstractmethod
    def on_link_error(self) -> None: ...

    @abstractmethod
    def _on_paired(self, piece: Piece, now_s: float) -> None: ...

    @property
    @abstractmethod
    def is_urgent(self) -> bool:
        """Whether the next exchange should not wait for the poll."""

    @property
    @abstractmethod
    def belt_passes(self) -> float:
        """How many times the belt has run the length of the line. Only differences matter."""

    @property
    def is_armed(self) -> bool:
        return bool(self.orders.outputs & Output.ARMED)

    @property
    def is_empty(self) -> bool:
        return not self._unrecorded

    @property
    def pairing_window_s(self) -> float | None:
        return self._pairing.window_s

    @property
    def speed_mm_per_s(self) -> float:
        return self._line.belt.speed_mm_per_s

    @property
    def encoder_count(self) -> int:
        return 0

    def test_fire(self, lane: str) -> None:
        """Does nothing where the PLC owns the gates."""

    def set_orders(self, orders: Orders) -> None:
        self.orders = orders

    def on_verdict(self, verdict: Verdict, now_s: float) -> None:
        self._pairing.add_frame(verdict)
        self._advance(now_s)

    def records(self) -> Iterator[PieceRecord | Gap]:
        """What has become final, in the order that it passed the fork."""
        while self._unrecorded:
            first = self._unrecorded[0]
            if isinstance(first, Piece) and first.outcome is None:
                return
            self._unrecorded.popleft()
            yield first.record() if isinstance(first, Piece) else first

    def write_off_pieces(self) -> None:
        """Nothing more will be heard of them."""
        for piece in self._unrecorded:
            if isinstance(piece, Piece) and piece.outcome is None:
                if piece.lane:
                    piece.outcome = Outcome.UNKNOWN
                else:
                    piece.ride_on(Reason.NOT_SORTING)

    def _add(self, piece: Piece, pulsed: Window | None) -> None:
        self._unrecorded.append(piece)
        if pulsed is None:
            piece.ride_on(Reason.NEW_EPOCH)
            return
        controller = self._line.controller
        # A scan that stamps a pulse sets the output only as it ends.
        delay_s = self._line.camera.trigger_delay_s
        delay_s += controller.scan_s if controller.stamps == "scan" else 0
        self._pairing.add_pulse(Window(pulsed.earliest_s, pulsed.latest_s + delay_s), piece)
        self._awaiting_frame.append(piece)
        self.pulses += 1

    def _add_gap(self, pieces: int, until_s: float) -> None:
        self._unrecorded.append(Gap(pieces, "triggers-lost"))
        self._counters["triggers-lost"] += pieces
        self._pairing.add_unknown_pulses(until_s + self._line.camera.trigger_delay_s)

    def _advance(self, now_s: float) -> None:
        for piece in self._pairing.pairs():
            if piece.outcome is None:
                self._on_paired(piece, now_s)
        while self._awaiting_frame:
            piece = self._awaiting_frame[0]
            if piece.verdict is None:
                if now_s - piece.seen_s < self.frame_patience_s:
                    return
                self._on_no_frame(piece)
            self._awaiting_frame.popleft()

    def _on_no_frame(self, piece: Piece) -> None:
        # The controller kept the triggers of pieces that passed before sortd was ready.
        piece.ride_on(Reason.UNWATCHED if piece.state is LineState.STARTING else Reason.NO_FRAME)

    def _earned_lane(self, piece: Piece) -> str | None:
        """The lane to send a piece to, or None once it has been left to ride on."""
        assert piece.verdict is not None
        lane = piece.verdict.lane
        if lane is None:
            piece.ride_on()
        elif not self.is_armed:
            piece.ride_on(Reason.NOT_SORTING)
        elif lane not in self._line.gates:
            piece.ride_on(Reason.REFUSED)
        else:
            return lane
        return None

    def _beat(self) -> int:
        self._heartbeat = (self._heartbeat + 1) & 0xFFFF
        return self._heartbeat
