"""What the processes send each other. Times named `_s` are on the PC's monotonic clock."""

import math
from dataclasses import dataclass, field

from sortd.ipc.set_ups import SetUpReport
from sortd.model.alarms import Alarm, AlarmStatus
from sortd.model.states import LineState, Mode

LONGEST_TEXT = 4000  # an error can quote a whole file, and must still fit in a message


def _shorten(message: object, *names: str) -> None:
    for name in names:
        if (text := getattr(message, name)) and len(text) > LONGEST_TEXT:
            object.__setattr__(message, name, text[: LONGEST_TEXT - 1] + "…")


# Control to either child


@dataclass(frozen=True, slots=True)
class Reload:
    """SIGHUP: the service reads the recipe again."""


@dataclass(frozen=True, slots=True)
class ShutDown:
    """The last message of a clean stop. A channel that just ends means a crash."""


# Either child to control


@dataclass(frozen=True, slots=True)
class Alive:
    """Sent from the child's main loop five times a second, once it is ready for work."""


@dataclass(frozen=True, slots=True)
class AlarmChange:
    name: Alarm
    active: bool
    detail: str = ""

    def __post_init__(self) -> None:
        _shorten(self, "detail")


@dataclass(frozen=True, slots=True)
class CannotStart:
    """A child's last word, when a person has something to put right."""

    cause: str
    remedy: str
    where: str = ""

    def __post_init__(self) -> None:
        _shorten(self, "cause", "remedy")


# Vision to control


@dataclass(frozen=True, slots=True)
class CameraReport:
    """Sent about once a second, and passed on in `Status`."""

    model: str
    serial: str
    frames: int
    lost_frames: int
    shed_frames: int  # skipped unjudged, because vision was behind
    clock_resets: int
    clock_window_s: float | None
    light: float | None  # the belt's brightness over what it was when taught


@dataclass(frozen=True, slots=True)
class SetUpLoaded:
    """Vision's answer to a `SetUp`. After a failure the old one is still in use."""

    id: int
    error: str | None = None

    def __post_init__(self) -> None:
        _shorten(self, "error")


# Service to control


@dataclass(frozen=True, slots=True)
class SetMode:
    mode: Mode
    by_person: bool = True  # resuming after a crash does not reset an emergency stop
    order_id: int = 0
    expires_s: float = math.inf  # an order that was held up must not move anything later


@dataclass(frozen=True, slots=True)
class Acknowledge:
    name: Alarm | None = None  # None for every alarm
    order_id: int = 0


@dataclass(frozen=True, slots=True)
class TestFire:
    """Obeyed only while the line is stopped."""

    __test__ = False
    gate: str
    order_id: int = 0
    expires_s: float = math.inf
    nozzle: int | None = None  # of a bank, from 0. None fires each in turn, along the bank.


# Service to vision, by way of control; so are `SetUp` and `KeepPictures`


@dataclass(frozen=True, slots=True)
class TakePicture:
    """Fire the camera by software. From the service it is a snapshot, which gets no verdict."""

    snapshot: bool = True


# Control to service


@dataclass(frozen=True, slots=True)
class Status:
    """Sent ten times a second, and at once after each order."""

    at_s: float
    state: LineState
    mode: Mode
    alarms: tuple[AlarmStatus, ...]
    counters: dict[str, int]
    set_ups: tuple[SetUpReport, ...]  # oldest first
    requested_recipe: int  # by the PLC; 0 for no wish
    link_up: bool
    round_trip_s: float | None
    pairing_window_s: float | None
    speed_mm_per_s: float
    encoder_count: int
    inputs: int
    camera: CameraReport | None
    joins_pictures: bool = False  # into strips, so that one piece takes many pulses
    last_order_id: int = 0  # of the newest order whose effect this shows
    # For each bank, how many strokes each of its nozzles has made since sortd started.
    nozzle_strokes: dict[str, tuple[int, ...]] = field(default_factory=dict)
