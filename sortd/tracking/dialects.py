"""What sortd and a controller say to each other, whatever the wire, and so who tracks pieces."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from sortd.model.alarms import AlarmSink
from sortd.protocol.blocks import PULSE_SLOTS, REPLY, REQUEST, Reply, Request
from sortd.protocol.handshake import ANSWER, QUESTION, Answer, Question
from sortd.protocol.layout import Layout
from sortd.settings.line import ControllerSettings, Line
from sortd.tracking.gates.tracker import GateTracker
from sortd.tracking.handshake.tracker import ResultTracker
from sortd.tracking.tracker import Tracker

WrittenBlock = Request | Answer
ReadBlock = Reply | Question
Written = TypeVar("Written", bound=WrittenBlock)
Read = TypeVar("Read", bound=ReadBlock)


@dataclass(frozen=True)
class Dialect(Generic[Written, Read]):
    writes: Layout[Written]
    reads: Layout[Read]
    new_tracker: Callable[[Line, AlarmSink, Counter[str]], Tracker[Written, Read]]
    commands_gates: bool  # else only the PLC can reach the encoder and the gates
    stamps_pulses: bool  # else a pulse is known only to lie between two replies
    pulses_per_reply: int


GATES = Dialect(
    REQUEST,
    REPLY,
    GateTracker,
    commands_gates=True,
    stamps_pulses=True,
    pulses_per_reply=PULSE_SLOTS,
)
HANDSHAKE = Dialect(
    ANSWER, QUESTION, ResultTracker, commands_gates=False, stamps_pulses=False, pulses_per_reply=1
)
_BY_NAME = {"gates": GATES, "handshake": HANDSHAKE}


def dialect_of(controller: ControllerSettings) -> Dialect[WrittenBlock, ReadBlock]:
    # The wider type is safe: a link and a tracker of one dialect pass each other only its blocks.
    return cast(Dialect[WrittenBlock, ReadBlock], _BY_NAME[controller.kind.dialect])
