"""The line as it truly is, which a line file may get wrong. Distances are from the fork."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Literal, Self, get_args

LinkName = Literal["modbus-tcp", "modbus-rtu", "serial", "modbus-result"]
LINKS: tuple[LinkName, ...] = get_args(LinkName)
MAX_GATES = 16
MAX_NOZZLES = 128


@dataclass(frozen=True)
class GateGeometry:
    name: str
    kind: str
    distance_mm: float
    width_mm: float
    opening_delay_s: float
    closing_delay_s: float
    stroke_s: float  # the shortest that opens it fully
    recovery_s: float  # from releasing the valve until it can open fully again
    jitter_s: float = 0.0  # either way, on each delay
    max_stroke_s: float | None = None
    feedback: bool = False
    nozzles: int = 1  # more make it a bank, with a valve for each
    first_nozzle_mm: float = 0.0  # the centres of those two, across the belt
    last_nozzle_mm: float = 0.0
    max_open: int = MAX_NOZZLES  # with more open at once, the air starves them all

    def across_mm(self, nozzle: int) -> tuple[float, float]:
        """The sides of the belt that a nozzle covers. A plain gate covers all of it."""
        if self.nozzles == 1:
            return -inf, inf
        centre_mm = self.first_nozzle_mm + nozzle * self._pitch_mm
        return centre_mm - abs(self._pitch_mm) / 2, centre_mm + abs(self._pitch_mm) / 2

    def nozzle_at(self, across_mm: float) -> int:
        """The nearest."""
        if self.nozzles == 1:
            return 0
        nozzle = round((across_mm - self.first_nozzle_mm) / self._pitch_mm)
        return min(max(nozzle, 0), self.nozzles - 1)

    @cached_property
    def _pitch_mm(self) -> float:
        return (self.last_nozzle_mm - self.first_nozzle_mm) / (self.nozzles - 1)


@dataclass(frozen=True)
class Geometry:
    """The defaults are the flaws that every machine from a catalogue has."""

    link: str
    scan_s: float
    stamps: str  # "latched" by hardware, or made by the "scan"
    encoder: bool
    counts_per_mm: float  # as the line file has it
    speed_mm_per_s: float
    speed_variation: float  # either way, as a share of the speed
    max_speed_mm_per_s: float
    stall_s: float
    tolerance_mm: float
    debounce_mm: float
    longest_piece_mm: float
    shortest_piece_mm: float
    pitch_mm: float  # the mean, from one piece's centre to the next
    camera_mm: float
    mm_per_pixel: float
    view_mm: float  # along the belt
    exposure_s: float
    readout_s: float  # after its exposure, the camera ignores triggers this long
    transfer_s: float
    gates: tuple[GateGeometry, ...]  # in the order of their outputs
    stamp_delay_s: float = 10e-6  # from the start of an exposure to its timestamp
    view_across_mm: float = 28.5
    travel: str = "right"  # which way pieces move in the picture: right, left, down or up
    exit_fork_mm: float | None = None
    queue: int = 32  # how many commands the controller holds
    baud: int | None = None
    spacing: str = "random"  # exponential gaps, uniform "gaps", or an "even" pitch
    irregularity: float = 0.0  # of an even pitch or a uniform gap: either way, as a share of it
    touching_share: float = 0.05  # of a random feed: laid against the piece before
    shift_mm: float = 0.5  # either way, past the camera: along the belt, and across a wide one
    ramp_s: float = 0.3  # between rest and the usual speed
    rollback_mm: float = 1.0  # after each stop
    tremble_counts: int = 1  # either way, at rest
    wheel_error: float = 0.001  # as a share of `counts_per_mm`; the seed gives its sign
    backlash_mm: float = 1.5
    sensor: str = "area"  # or "line", and then a frame is one block of lines
    widths_mm: tuple[float, float] | None = None  # the least and the most; None for nuggets
    skew_deg: float = 0.0  # either way

    def fed_at(self, rate_per_s: float) -> Self:
        return replace(self, pitch_mm=self.speed_mm_per_s / rate_per_s)

    @property
    def rate_per_s(self) -> float:
        return self.speed_mm_per_s / self.pitch_mm

    @property
    def sensors(self) -> bool:
        return self.exit_fork_mm is not None or any(gate.feedback for gate in self.gates)

    @cached_property
    def is_wide(self) -> bool:
        """Pieces lie all over the belt. There is no fork, and distances are from the feeder."""
        return any(gate.nozzles > 1 for gate in self.gates)

    @property
    def joins_pictures(self) -> bool:
        """Whether a piece can outrun the view, on a line that knows where each picture lies."""
        outruns = self.longest_piece_mm > self.view_mm
        return self.is_wide or (outruns and self.link != "modbus-result")

    @property
    def scan_mm(self) -> float:
        """How far the belt can move before a program that does all in its scan looks again."""
        return self.max_speed_mm_per_s * self.scan_s if self.stamps == "scan" else 0.0

    @property
    def output_delay_s(self) -> float:
        """Such a program reads its inputs as the scan starts, and writes its outputs halfway."""
        return self.scan_s / 2 if self.stamps == "scan" else 0.0

    @property
    def feeder_mm(self) -> float:
        """A few pieces are still on their way to the fork when the feeder stops."""
        if self.is_wide:
            return 0.0
        return -self.longest_piece_mm - min(3 * self.pitch_mm, 0.15 * self.speed_mm_per_s)

    @property
    def past_gates_mm(self) -> float:
        return max(gate.distance_mm + gate.width_mm / 2 for gate in self.gates)

    @property
    def end_mm(self) -> float:
        return (self.exit_fork_mm or self.past_gates_mm) + 2 * self.longest_piece_mm

    @property
    def view_px(self) -> tuple[int, int]:
        """Along the belt, and across it."""
        scale = self.mm_per_pixel
        return round(self.view_mm / scale), round(self.view_across_mm / scale)

    @property
    def frame_px(self) -> tuple[int, int]:
        """The picture's width and height."""
        along, across = self.view_px
        return (along, across) if self.travel in ("right", "left") else (across, along)

    @property
    def direction(self) -> int:
        """1 if pieces move towards higher pixel numbers, else -1."""
        return 1 if self.travel in ("right", "down") else -1

    def pixel_of(self, along_mm: float, across_mm: float) -> tuple[float, float]:
        """Where the picture shows a point that lies this far downstream of its centre."""
        along = (self.view_mm / 2 + self.direction * along_mm) / self.mm_per_pixel
        across = (self.view_across_mm / 2 + across_mm) / self.mm_per_pixel
        return (along, across) if self.travel in ("right", "left") else (across, along)

    def place_of(self, x: float, y: float) -> tuple[float, float]:
        """The reverse of `pixel_of`."""
        along, across = (x, y) if self.travel in ("right", "left") else (y, x)
        return (
            self.direction * (along * self.mm_per_pixel - self.view_mm / 2),
            across * self.mm_per_pixel - self.view_across_mm / 2,
        )
