"""All that can happen to the line's logic, and all that it can ask for in return."""

from dataclasses import dataclass
from enum import StrEnum

from sortd.model.alarms import AlarmStatus
from sortd.model.errors import LinkError, SortdError
from sortd.model.records import Gap, PieceRecord
from sortd.model.windows import Window
from sortd.tracking.dialects import ReadBlock, WrittenBlock


class Role(StrEnum):
    """Control's two child processes."""

    VISION = "vision"
    SERVICE = "service"


# Events. These and the outputs are not frozen, since freezing triples the cost of making one.


@dataclass(slots=True)
class ExchangeDue:
    """Answered with one `Write`, which must be followed by `Replied` or `LinkFailed`."""


@dataclass(slots=True)
class Replied:
    block: ReadBlock
    made: Window  # when the controller can have made it
    round_trip_s: float


@dataclass(slots=True)
class LinkFailed:
    error: LinkError


@dataclass(slots=True)
class ChildReady:
    role: Role


@dataclass(slots=True)
class ChildExited:
    """It died, hung or could not start, and will be started again."""

    role: Role


@dataclass(slots=True)
class FromVision:
    message: object  # see ipc/messages.py


@dataclass(slots=True)
class FromService:
    """People's orders come this way."""

    message: object


@dataclass(slots=True)
class StatusDue:
    """Several times a second, whether or not the link is alive."""

    backlog_share: float = 0.0  # how full the store of records that wait for the service is


@dataclass(slots=True)
class Stalled:
    """Control itself was not given the processor."""

    lost_s: float


@dataclass(slots=True)
class ShutDownAsked:
    """Stop for good, with every gate closed. Pieces on the belt ride on."""


@dataclass(slots=True)
class LinkClosed:
    """Nothing more will be heard, and every piece still needs its record."""


LineEvent = (
    ExchangeDue
    | Replied
    | LinkFailed
    | ChildReady
    | ChildExited
    | FromVision
    | FromService
    | StatusDue
    | Stalled
    | ShutDownAsked
    | LinkClosed
)


# Outputs


@dataclass(slots=True)
class Write:
    block: WrittenBlock


@dataclass(slots=True)
class ExchangeWithin:
    """After an exchange, how long the next can wait. Between two, a pause of 0 ends that wait."""

    pause_s: float


@dataclass(slots=True)
class ToVision:
    message: object


@dataclass(slots=True)
class ToService:
    """Lost if the service is down. A record is not sent this way, because it must wait for it."""

    message: object


@dataclass(slots=True)
class GiveUp:
    """The line cannot start until a person has put this right."""

    error: SortdError


# An `AlarmStatus` says that the alarm was raised or cleared.
LineOutput = (
    Write | ExchangeWithin | ToVision | ToService | PieceRecord | Gap | AlarmStatus | GiveUp
)
