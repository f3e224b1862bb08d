"""What the processes send each other. Times named `_s` are on the PC's monotonic clock."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sortd.model.alarms import Alarm, AlarmStatus
from sortd.model.states import LineState, Mode
from sortd.model.verdicts import Verdict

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
class RecipeLoaded:
    """Vision's answer to `UseRecipe`. After a failure the old recipe is still in use."""

    version: str
    error: str | None = None

    def __post_init__(self) -> None:
        _shorten(self, "error")


# Service to control


@dataclass(frozen=True, slots=True)
class SetMode:
    mode: Mode
    by_person: bool = True  # resuming after a crash does not reset an emergency stop
    order_id: int = 0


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


# Service to vision, by way of control


@dataclass(frozen=True, slots=True)
class UseRecipe:
    version: str
    number: int  # for the PLC; 0 if it has none
    # A kept copy that never changes, with its model beside it. None sets only the camera.
    path: Path | None
    pass_name: str | None = None
    # A change in either of these waits until the belt is clear.
    camera: dict[str, Any] = field(default_factory=dict)  # `CameraSettings` fields to override
    strokes_s: dict[str, float] = field(default_factory=dict)  # by gate name


@dataclass(frozen=True, slots=True)
class KeepPictures:
    """Which frames vision sends to the service, beside the few a second for the page."""

    every: bool = False
    rejected: bool = True
    sample_share: float = 0.0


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
    recipe_version: str | None  # in use in vision
    requested_recipe: int  # by the PLC; 0 for no wish
    link_up: bool
    round_trip_s: float | None
    pairing_window_s: float | None
    speed_mm_per_s: float
    encoder_count: int
    inputs: int
    camera: CameraReport | None
    last_order_id: int = 0  # of the newest order whose effect this shows


# Vision straight to the service, over `Configure.picture_socket`


@dataclass(frozen=True, slots=True)
class Picture:
    verdict: Verdict | None  # None for a snapshot
    pixels: Any  # 8-bit BGR with its background; reduced in size unless `keep`
    outline: list[tuple[float, float]]  # as shares of the picture's width and height
    keep: bool  # asked for by `KeepPictures` or `TakePicture`, not just for the page
    scored: Any = None  # a `vision.lanes.Scored`, to preview what another recipe would decide
    typical: bool = True  # chosen by the clock, so that such pictures are a fair sample
