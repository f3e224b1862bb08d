"""A scenario: what is fed, the line that it is fed into, and what goes wrong."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from hw_sim.camera.features import Quirks
from hw_sim.errors import BadInput
from hw_sim.faults import FAULTS
from hw_sim.links.options import LinkOptions
from hw_sim.world.geometry import MAX_GATES, Geometry
from hw_sim.world.machines import fastest

MAX_RATE_PER_S = 2000
USUAL_RATES_PER_S = {"modbus-tcp": 50.0, "modbus-rtu": 15.0, "serial": 20.0, "modbus-result": 10.0}
SLAB_RATE_PER_S = 5.0
USUAL_GATES = 6


def _is_a_fault(name: str) -> str:
    if name not in FAULTS:
        raise ValueError(f'there is no fault "{name}"; `hw-sim faults` lists them')
    return name


Positive = Annotated[float, Field(gt=0, le=1e6)]
NotNegative = Annotated[float, Field(ge=0, le=1e6)]
Port = Annotated[int, Field(ge=0, le=0xFFFF)]
Address = Annotated[int, Field(ge=0, le=0xFF00)]
Pixels = Annotated[int, Field(ge=64, le=8192)]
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
    serial: Annotated[str, Field(pattern=r"^[\w.-]{1,30}$")] | None = None
    trigger: Literal["hardware", "software"] = "hardware"
    quirks: Quirks = Quirks()


class TrueGate(ScenarioSection):
    distance_mm: Positive | None = None
    width_mm: Positive | None = None
    opening_delay_s: NotNegative | None = None
    closing_delay_s: NotNegative | None = None
    stroke_s: Positive | None = None
    recovery_s: NotNegative | None = None


class TrueGeometry(ScenarioSection):
    """Replaces what would be worked out from the rate."""

    counts_per_mm: Positive | None = None
    speed_mm_per_s: Positive | None = None
    max_speed_mm_per_s: Positive | None = None
    camera_mm: Positive | None = None
    mm_per_pixel: Positive | None = None
    stall_s: Positive | None = None
    transfer_s: NotNegative | None = None
    gates: dict[str, TrueGate] = {}


class PlannedFault(ScenarioSection):
    name: Annotated[str, AfterValidator(_is_a_fault)]
    at_s: NotNegative
    duration_s: Positive | None = None


class Scenario(ScenarioSection):
    product: Literal["nugget", "slab"] = "nugget"
    photos: Path | None = None
    woods: Annotated[
        tuple[Literal["oak", "walnut", "iroko", "maple"], ...], Field(min_length=1)
    ] = ("oak",)
    frame: tuple[Pixels, Pixels] | None = None
    method: str = "auto"
    max_error: Annotated[str, Field(pattern=r"^[\d.]+ ?%$")] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    rate_per_s: Rate | None = None
    pieces: Annotated[int, Field(ge=0)] | None = None
    regular: bool = False
    speed_variation: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    link: Literal["modbus-tcp", "modbus-rtu", "serial", "modbus-result"] = "modbus-tcp"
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

    @property
    def rate(self) -> float:
        """The rate asked for, or one that suits the product and the link."""
        usual = SLAB_RATE_PER_S if self.product == "slab" else USUAL_RATES_PER_S[self.link]
        return self.rate_per_s or min(usual, 100 / self.scan_ms if self.scan_ms else usual)

    @property
    def link_options(self) -> LinkOptions:
        return LinkOptions(**self.controller.model_dump(), scan_s=self.scan_ms / 1e3)

    def true_geometry(
        self, gates: int, longest_piece_mm: float, mm_per_pixel: float, frame_width_px: int
    ) -> Geometry:
        usual = fastest(
            self.rate,
            product=self.product,
            gates=gates,
            link=self.link,
            longest_piece_mm=longest_piece_mm,
            mm_per_pixel=mm_per_pixel,
            frame_width_px=frame_width_px,
            scan_s=self.scan_ms / 1e3,
            stamps=self.stamps,
            regular=self.regular,
            speed_variation=self.speed_variation,
            encoder=self.encoder,
            sensors=self.sensors,
        )
        changes = self.geometry.model_dump(exclude_none=True)
        by_gate = changes.pop("gates")
        changes["gates"] = tuple(replace(g, **by_gate.pop(g.name, {})) for g in usual.gates)
        if by_gate:
            raise BadInput(
                f'geometry.gates: this line has no gate "{next(iter(by_gate))}"',
                f"Its gates are lane_1 to lane_{gates}.",
            )
        if speed := changes.get("speed_mm_per_s"):
            scale = speed / usual.speed_mm_per_s
            changes["pitch_mm"] = usual.pitch_mm * scale
            changes.setdefault("max_speed_mm_per_s", usual.max_speed_mm_per_s * scale)
        return replace(usual, **changes)
