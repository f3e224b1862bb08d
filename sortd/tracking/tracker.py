"""What the two trackers share: shadows in the order they came, each ending in its records."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from sortd.model.alarms import Alarm, AlarmSink
from sortd.model.reasons import Reason
from sortd.model.records import Gap, PieceRecord
from sortd.model.states import LineState
from sortd.model.strips import FramePlaced, JudgedBelt, NewStrip, Picturing
from sortd.model.verdicts import JudgedFrame
from sortd.model.windows import Window
from sortd.protocol.blocks import Output
from sortd.settings.line import Line
from sortd.tracking.gates.sweeps import frame_delays_s
from sortd.tracking.monitors.escapes import Escapes
from sortd.tracking.pairing import Pairing
from sortd.tracking.piece import Shadow, Stage

Written = TypeVar("Written")
Read = TypeVar("Read")


class Orders(NamedTuple):
    """What the line's state asks of the controller."""

    state: LineState = LineState.STARTING
    outputs: int = 0
    recipe_number: int = 0
    strokes_s: Mapping[str, float] = {}  # the recipe's, where they differ from the line's
    reject_gate: str | None = None  # None if doubt rides on to the end of the belt
    picturing: Picturing = Picturing()
    is_set_up: bool = False  # the first recipe has been loaded, or none is coming


class Tracker(ABC, Generic[Written, Read]):
    def __init__(self, line: Line, alarms: AlarmSink, counters: Counter[str]) -> None:
        self._line = line
        self._alarms = alarms
        self._counters = counters
        self._pairing = Pairing(counters)
        self._escapes = Escapes(alarms, counters)
        self._unrecorded: deque[Shadow | Gap] = deque()
        # The controller would report this one and the rest again, to a sortd that had been killed.
        self._first_unacknowledged: Shadow | Gap | None = None
        self._last_gap_cause: Reason | None = None  # one gap stands for a run of unjudged belt
        self.orders = Orders()
        self.inputs = 0
        self.requested_recipe = 0
        self._pulses = 0
        self.to_vision: list[FramePlaced | NewStrip] = []  # for the caller to send and clear

    @abstractmethod
    def block(self) -> Written:
        """What to write next. Each call is followed by `on_reply` or `on_link_error`."""

    @abstractmethod
    def on_reply(self, reply: Read, made: Window, now_s: float) -> None: ...

    @abstractmethod
    def on_link_error(self) -> None: ...

    @abstractmethod
    def write_off_pieces(self) -> None:
        """Nothing more will be heard of them."""

    @abstractmethod
    def _advance(self, now_s: float) -> None:
        """Takes every piece as far as what is now known allows."""

    @property
    @abstractmethod
    def is_urgent(self) -> bool:
        """Whether the next exchange should not wait for the poll."""

    @property
    @abstractmethod
    def belt_passes(self) -> float:
        """How many times the belt has run the length of the line. Only differences matter."""

    @property
    def speed_mm_per_s(self) -> float:
        return self._line.belt.speed_mm_per_s

    @property
    def encoder_count(self) -> int:
        return 0

    @property
    def sightings(self) -> int:
        """Rises with each sign of a piece."""
        return self._pulses

    @property
    def is_watching(self) -> bool:
        """Whether a piece that was fed now would be noticed."""
        return True

    @property
    def nozzle_strokes(self) -> dict[str, tuple[int, ...]]:
        return {}

    @property
    def is_armed(self) -> bool:
        return bool(self.orders.outputs & Output.ARMED)

    @property
    def is_empty(self) -> bool:
        return not self._unrecorded

    @property
    def pairing_window_s(self) -> float | None:
        return self._pairing.window_s

    def test_fire(self, lane: str, nozzle: int | None) -> None:
        """Does nothing where the PLC owns the gates."""

    def set_orders(self, orders: Orders) -> None:
        self.orders = orders

    def on_frame(self, frame: JudgedFrame, now_s: float) -> None:
        self._pairing.add_frame(frame)
        self._advance(now_s)

    def on_belt(self, judged: JudgedBelt, now_s: float) -> None:
        """Does nothing where pictures cannot be placed, and so are never joined."""

    def records(self) -> Iterator[PieceRecord | Gap]:
        """What has become final, in the order that it passed the fork."""
        while self._unrecorded and self._unrecorded[0] is not self._first_unacknowledged:
            first = self._unrecorded[0]
            if isinstance(first, Gap):
                # A controller that restarts on a stopped line has let nothing by.
                is_idle = first.pieces is None and self.orders.state is LineState.STOPPED
                if self.orders.reject_gate and not is_idle:
                    self._escapes.add(first.pieces)
                yield first
            elif first.awaits_frame or any(p.stage is not Stage.SETTLED for p in first.pieces):
                return
            elif first.gap_cause:
                self._escapes.add_unjudged(first)
                if first.gap_cause is not self._last_gap_cause:
                    yield Gap(None, first.gap_cause)
                self._last_gap_cause, first.pieces = first.gap_cause, []
            else:
                self._last_gap_cause = None
                for piece in sorted(first.pieces, key=lambda each: each.place):
                    escaped = self._escapes.has_escaped(piece)
                    if not piece.is_part_of_a_gap:
                        yield piece.record(escaped)
                first.pieces = []  # a cycle would wait for the garbage collector
            self._unrecorded.popleft()

    def _add(self, shadow: Shadow) -> None:
        shadow.is_guarded = self.orders.reject_gate is not None
        self._unrecorded.append(shadow)

    def _add_pulse(self, shadow: Shadow) -> None:
        if pulsed := shadow.pulsed:
            soonest_s, latest_s = frame_delays_s(self._line)
            window = Window(pulsed.earliest_s + soonest_s, pulsed.latest_s + latest_s)
            self._pairing.add_pulse(window, shadow)
            self._pulses += 1

    def _on_controller_restart(self) -> None:
        """Pieces may have passed while it was off, and nothing counted them."""
        self._alarms.flash(Alarm.CONTROLLER_RESTARTED)
        self._unrecorded.append(Gap(None, "controller-restarted"))

    def _add_gap(self, pulses: int, until_s: float) -> None:
        """Where a piece has many pulses, their number says nothing of how many pieces passed."""
        is_strip = self.orders.picturing.strip_view_mm is not None
        if not self._line.is_wide:  # there, only belt that was not judged is a gap
            self._unrecorded.append(Gap(None if is_strip else pulses, "triggers-lost"))
        self._counters["triggers-lost"] += pulses
        self._pairing.add_unknown_pulses(until_s + self._line.camera.trigger_delay_s)


def why_no_frame(shadow: Shadow) -> Reason:
    """The controller keeps its reports of pieces that passed before sortd was ready."""
    return Reason.UNWATCHED if shadow.state is LineState.STARTING else Reason.NO_FRAME
