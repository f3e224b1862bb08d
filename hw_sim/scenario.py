"""A scenario: what is fed, the line that it is fed into, and what goes wrong."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from hw_sim.camera.features import Quirks
from hw_sim.faults import FAULTS
from hw_sim.world.geometry import MAX_GATES, LinkName

MAX_RATE_PER_S = 5000
MAX_FRAME_PX = 8192
CAMERA_SERIAL = r"^[\w.-]{1,30}$"


def _is_a_fault(name: str) -> str:
    if name not in FAULTS:
        raise ValueError(f'there is no fault "{name}"; `hw-sim faults` lists them')
    return name


def _as_fraction(typed: Any) -> Any:
    text = str(typed).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0.0
    if not 0 < share < 1:
        raise ValueError("write a share between 0 and 1, such as 0.1 or 10%")
    return share


Positive = Annotated[float, Field(gt=0, le=1e6)]
NotNegative = Annotated[float, Field(ge=0, le=1e6)]
Port = Annotated[int, Field(ge=0, le=0xFFFF)]
Address = Annotated[int, Field(ge=0, le=0xFF00)]
Pixels = Annotated[int, Field(ge=64, le=MAX_FRAME_PX)]
FeedShare = Annotated[float, BeforeValidator(_as_fraction)]
Rate = Annotated[float, Field(ge=0.1, le=MAX_RATE_PER_S)]


class ScenarioSection(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ControllerSetup(ScenarioSection):
    port: Port = 0
    device: Path | None = None
    baud: Annotated[int, Field(ge=1200, le=4_000_000)] = 115_200
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    write_address: Address = 0
    read_address: Address = 100
    low_word_first: bool = False
    read_write: bool = True


class CameraSetup(ScenarioSection):
    serial: Annotated[str, Field(pattern=CAMERA_SERIAL)] | None = None
    trigger: Literal["hardware", "software"] = "hardware"
    quirks: Quirks = Quirks()


class TrueGate(ScenarioSection):
    distance_mm: Positive | None = None
    width_mm: Positive | None = None
    opening_delay_s: NotNegative | None = None
    closing_delay_s: NotNegative | None = None
    stroke_s: Positive | None = None
    recovery_s: NotNegative | None = None
    first_nozzle_mm: float | None = None
    last_nozzle_mm: float | None = None


class TrueGeometry(ScenarioSection):
    """Replaces the machine's own figures."""

    counts_per_mm: Positive | None = None
    speed_mm_per_s: Positive | None = None
    max_speed_mm_per_s: Positive | None = None
    camera_mm: Positive | None = None
    mm_per_pixel: Positive | None = None
    stall_s: Positive | None = None
    transfer_s: NotNegative | None = None
    stamp_delay_s: NotNegative | None = None
    gates: dict[str, TrueGate] = {}


class PlannedFault(ScenarioSection):
    name: Annotated[str, AfterValidator(_is_a_fault)]
    at_s: NotNegative
    duration_s: Positive | None = None


class Scenario(ScenarioSection):
    """The defaults of the line's own figures are those of `fastest`. Other machines have theirs."""

    machine: Literal["workshop", "cell", "parquet", "wide-belt", "fastest"] | None = None
    line_file: Path | None = None
    eject: FeedShare | None = None
    flawed: FeedShare | None = None
    product: Literal["nugget", "slab"] = "nugget"
    photos: Path | None = None
    recording: Path | None = None
    woods: Annotated[
        tuple[Literal["oak", "walnut", "iroko", "maple"], ...], Field(min_length=1)
    ] = ("oak",)
    sensor: Literal["area", "line"] | None = None
    frame: tuple[Pixels, Pixels] | None = None
    method: str = "auto"
    max_error: Annotated[str, Field(pattern=r"^[\d.]+ ?%$")] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    rate_per_s: Rate | None = None
    pieces: Annotated[int, Field(ge=0)] | None = None
    regular: bool = False
    speed_variation: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    link: LinkName = "modbus-tcp"
    scan_ms: Annotated[float, Field(ge=0, le=100)] = 0.0
    stamps: Literal["latched", "scan"] = "latched"
    encoder: bool = True
    sensors: bool = True
    gates: Annotated[int, Field(ge=1, le=MAX_GATES)] | None = None
    controller: ControllerSetup = ControllerSetup()
    camera: CameraSetup = CameraSetup()
    geometry: TrueGeometry = TrueGeometry()
    line: dict[str, Any] = {}
    faults: tuple[PlannedFault, ...] = ()
    random_faults_every_s: Annotated[float, Field(ge=0.1)] | None = None
    page_port: Port = 0
    sortd_port: Port = 0
