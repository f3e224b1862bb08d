"""The register map of `modbus-result`, for a PLC that tracks pieces and fires its own valves."""

from dataclasses import dataclass
from enum import IntEnum

from sortd.protocol.layout import Layout, u16

HANDSHAKE_VERSION = 1


class AnswerReason(IntEnum):
    SORTED = 0
    RIDES_ON = 1  # a known class that this recipe sends to the default lane
    REJECTED = 2
    NO_PICTURE = 3
    NOT_SORTING = 4


@dataclass(frozen=True, slots=True)
class Answer:
    """What sortd writes."""

    nonce: int = u16("Differs in each exchange.")
    heartbeat: int = u16("Changes while sortd makes progress.")
    state: int = u16("The line's state.")
    outputs: int = u16("Output bits, for the feeder and stack light.")
    recipe: int = u16("The running recipe's number, or 0.")
    ready: int = u16("1 while sortd can take a trigger.")
    fault: int = u16("1 while an alarm keeps sortd from sorting.")
    piece: int = u16("The id of the piece answered; 0 before the first.")
    lane: int = u16("The output number of its gate; 0 for the default lane.")
    reason: int = u16("Why.")


@dataclass(frozen=True, slots=True)
class Question:
    """What the PLC shows."""

    map_version: int = u16(f"Always {HANDSHAKE_VERSION}.", HANDSHAKE_VERSION)
    nonce: int = u16("Of the last answer acted on.")
    piece: int = u16("Rises by 1 at each pulse, from 65535 to 1; 0 at boot.")
    inputs: int = u16("Input bits.")
    recipe: int = u16("The recipe number that the plant wants, or 0.")


ANSWER = Layout(Answer)
QUESTION = Layout(Question)
