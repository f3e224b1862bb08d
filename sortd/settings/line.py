"""The line file: devices, addresses, distances, gates and calibration."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import model_validator

from sortd.settings.camera import CameraSettings as CameraSettings
from sortd.settings.camera import LineCamera as LineCamera
from sortd.settings.camera import Region as Region
from sortd.settings.camera import WhiteBalance as WhiteBalance
from sortd.settings.gates import Gate as Gate
from sortd.settings.links import FIRMWARE_BAUD, LINKS, RESONATOR_ERROR, LinkKind, LinkName
from sortd.settings.mistakes import Mistake, folded
from sortd.settings.section import (
    DEFAULT_LANE,
    FilePath,
    GateName,
    Name,
    Section,
    SettingsFile,
    distinct_names,
    missing,
    setting,
)
from sortd.settings.units import (
    LENGTH,
    SHARE,
    SPEED,
    TIME,
    WHOLE_NUMBER,
    Count,
    DiskSpace,
    Length,
    PositiveCount,
    PositiveLength,
    PositiveNumber,
    PositiveTime,
    Share,
    Speed,
    Time,
    Word,
    within,
)

# These cross the link in 16-bit registers.
WatchdogTime = Annotated[float, TIME, within(TIME, 0.01, 60)]
CountTime = Annotated[float, TIME, within(TIME, 1e-6, 0.065)]


class ControllerSettings(Section):
    link: LinkName = setting("With modbus-result, the PLC tracks pieces itself.", "modbus-tcp")
    host: Name = setting(
        "The PLC's address. Nothing is called until it or the port is given.", "127.0.0.1"
    )
    port: Word = setting("Its TCP port.", 502)
    device: FilePath | None = setting("The serial port, best under /dev/serial/by-id/.", None)
    baud: PositiveCount = setting(f"Its speed. A serial link defaults to {FIRMWARE_BAUD}.", 115200)
    parity: Literal["none", "even", "odd"] = setting("Its parity.", "none")
    stop_bits: Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 1, 2)] = setting(
        "Many RTU devices want 2 with no parity.", 1
    )
    unit: Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 0, 255)] = setting(
        "The Modbus unit id.", 1
    )
    write_address: Word = setting("The first holding register written, from 0.", 0)
    read_address: Word = setting("The first one read.", 100)
    word_order: Literal["high-first", "low-first"] = setting(
        "Which half of a 32-bit value comes first.", "high-first"
    )
    read_write: bool = setting("Modbus function 23, or else 16 and 3.", True)
    timeout_s: PositiveTime = setting("How long to wait for a reply.", 0.2)
    poll_s: Time = setting("The longest pause between exchanges while pieces flow.", 0.002)
    scan_s: Time = setting("The PLC's longest scan; 0 for a microcontroller.", 0.0)
    stamps: Literal["latched", "scan"] = setting(
        "Whether hardware watches the fork and switches the outputs, or the scan does.", "latched"
    )
    output_delay_s: Time | None = setting(
        "With `stamps: scan`, from reading inputs to writing outputs. Else up to a scan.",
        None,
    )
    queue: PositiveCount = setting("How many commands it holds, for `sortd check`.", 32)
    clock_error: Share = setting(
        f"Its clock's drift. A serial link defaults to {SHARE.show(RESONATOR_ERROR)}.",
        0.0002,
    )
    watchdog_s: WatchdogTime = setting("If sortd is silent this long, the outputs go off.", 0.5)

    @property
    def kind(self) -> LinkKind:
        return LINKS[self.link]

    @property
    def bits_per_byte(self) -> int:
        """On a serial port: the start bit, 8 of data, any parity bit, and the stop bits."""
        return 9 + (self.parity != "none") + self.stop_bits

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if self.kind.wire == "serial-port" and self.device is None:
            raise missing("device", f"A {self.link} link needs its serial port.")
        if (self.kind.wire, self.kind.framing, self.unit) == ("serial-port", "modbus", 0):
            cause = "is 0, the broadcast address, which every device obeys and none answers"
            raise Mistake(cause, "give the PLC's own address, from 1 to 247", ("unit",))
        if self.stamps == "scan" and not self.scan_s:
            raise missing("scan", "Stamps made by the scan can be late by that much.")
        if not self.kind.is_plc:
            self._default("baud", FIRMWARE_BAUD)
            self._default("clock_error", RESONATOR_ERROR)
        return self


class BeltSettings(Section):
    encoder: bool = setting("If false, the controller counts time while the belt runs.", True)
    counts_per_mm: PositiveNumber = setting(
        "The encoder's. Required if there is one.", 0.0, validate_default=False
    )
    count_time_s: CountTime = setting("With no encoder, the time that makes one count.", 100e-6)
    speed_mm_per_s: Speed = setting("The usual speed.")
    max_speed_mm_per_s: Speed = setting("The fastest that the belt can ever run.")
    ramp_time_s: Time = setting("The drive's least time between rest and top speed.", 0.0)
    stall_time_s: PositiveTime = setting(
        "A belt with no count for this long has stopped. At speed, less will do.", 0.05
    )
    backlash_mm: Length = setting("How far a stopped belt may roll back.", 1.5)
    tolerance_mm: Length = setting("How far a piece may be from where the count says.", 1.0)
    longest_piece_mm: PositiveLength = setting("The longest piece, along the belt.")
    shortest_piece_mm: PositiveLength = setting(
        "By default a third of the longest.", 0.0, validate_default=False
    )

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._default("shortest_piece_mm", self.longest_piece_mm / 3)
        if self.shortest_piece_mm > self.longest_piece_mm:
            raise Mistake("is longer than the longest", "swap them", ("shortest_piece",))
        if not self.encoder:
            # The model is frozen, and this value follows from the others.
            self.__dict__["counts_per_mm"] = 1 / (self.speed_mm_per_s * self.count_time_s)
        elif "counts_per_mm" not in self.model_fields_set:
            raise missing("counts_per_mm", "Give a guess, and `sortd calibrate` will measure it.")
        if self.max_speed_mm_per_s < self.speed_mm_per_s:
            raise Mistake(
                f"is below the usual speed, {SPEED.show(self.speed_mm_per_s)}",
                "give the fastest that the belt can ever run",
                ("max_speed",),
            )
        return self


class ForkSettings(Section):
    debounce_mm: Length = setting("The beam must be clear this far for a piece to end.", 0.5)


class Inputs(Section):
    emergency_stop: bool = setting("Its contact is wired. A stop is obeyed regardless.", False)
    air_pressure: bool = setting("A pressure switch is wired.", False)
    bin_full: bool = setting("A bin-full sensor is wired.", False)
    exit_fork_mm: PositiveLength | None = setting(
        "From the fork to a second fork after the last gate.", None
    )


class RecordSettings(Section):
    disk_limit_bytes: DiskSpace = setting("The most that records and pictures may take.", 10**10)
    sample: Share = setting("The share of all pieces whose picture is kept.", 0.01)
    keep_rejected: bool = setting("Keep the pictures of rejected pieces.", True)


class Http(Section):
    host: Name = setting("The address to listen on.", "127.0.0.1")
    port: Word = setting("Each line on a PC needs its own.", 8750)
    password_file: FilePath | None = setting(
        "Holds the password that changes need, off loopback.", None
    )
    certificate_file: FilePath | None = setting(
        "Holds a certificate and its key, as PEM. Else, off loopback, sortd makes its own.", None
    )


class Mqtt(Section):
    host: Name = setting("The broker's address.")
    port: Word = setting("The broker's port. With TLS the default is 8883.", 1883)
    topic: Name | None = setting("What every topic begins with. Else sortd/<line name>.", None)
    tls: bool = setting(
        "Encrypt, and check the broker. A password or ca_file makes the default true.",
        False,
    )
    ca_file: FilePath | None = setting("The authority to trust. Else the system's.", None)
    username: Name | None = setting("The name to log in with.", None)
    password_file: FilePath | None = setting("Holds the password.", None)

    @model_validator(mode="after")
    def _is_usable_and_private(self) -> Self:
        self._default("tls", bool(self.password_file or self.ca_file))
        if self.ca_file and not self.tls:
            raise Mistake("is used only with TLS", 'write "tls: true"', ("ca_file",))
        if self.topic and (self.topic.startswith("$") or {"+", "#"} & set(self.topic)):
            raise Mistake("MQTT keeps + and #, and $ at the start", "leave them out", ("topic",))
        if self.password_file and not self.username:
            raise missing("username", "MQTT sends a password only with a name.")
        if self.tls:
            self._default("port", 8883)
        return self


class Line(SettingsFile):
    name: Name = setting("Names the line on the page, in metrics and in MQTT.", "line-1")
    controller: ControllerSettings = setting("The PLC or microcontroller.", {})
    belt: BeltSettings = setting("The belt and its encoder.")
    fork: ForkSettings = setting("The light barrier that sees each piece arrive.", {})
    camera: LineCamera = setting("The camera.")
    gates: Annotated[dict[GateName, Gate], distinct_names(folded)] = setting(
        "Each gate, under the name of its lane."
    )
    inputs: Inputs = setting("The optional sensors that are fitted.", {})
    rejection_run: Count = setting("This many rejections in a row stop the feeder.", 50)
    recipes: FilePath = setting("The folder of recipes, models and photos.", Path("recipes"))
    recipe: Name | None = setting("The recipe for the first start, without .yaml.", None)
    state: FilePath = setting("The folder for records, pictures and versions.", Path("state"))
    records: RecordSettings = setting("What is kept.", {})
    http: Http = setting("The operator's page and the API.", {})
    mqtt: Mqtt | None = setting("The plant's broker. Off unless given.", None)

    @property
    def last_gate_mm(self) -> float:
        return max(gate.distance_mm for gate in self.gates.values())

    @property
    def is_wide(self) -> bool:
        """Pieces lie all over the belt, with no fork: pictures alone show them."""
        return any(gate.is_bank for gate in self.gates.values())

    @property
    def mm_per_line(self) -> float:
        """Along the belt. An encoder divider is whole, and a wide belt's run never ends."""
        typed_mm, counts_per_mm = self.camera.mm_per_pixel, self.belt.counts_per_mm
        if not (self.is_wide and self.camera.sensor == "line"):
            return typed_mm
        divided_mm = round(typed_mm * counts_per_mm) / counts_per_mm
        return divided_mm if abs(divided_mm / typed_mm - 1) < 0.02 else typed_mm

    @property
    def scan_mm(self) -> float:
        """The furthest that the belt can run in one of the controller's scans."""
        return self.belt.max_speed_mm_per_s * self.controller.scan_s

    def shutting_s(self, gate: Gate) -> float:
        """The longest from the end of a stroke until the controller sees the gate shut."""
        return gate.closing_delay_s + gate.jitter_s + 2 * self.controller.scan_s

    @property
    def can_join_pictures(self) -> bool:
        """That takes pulses along a piece, each at a known count."""
        return self.controller.kind.dialect == "gates" and self.camera.trigger == "hardware"

    def view_mm(self, settings: CameraSettings | None = None) -> float | None:
        """A picture's length along the belt, under a recipe's settings. None if no file says."""
        region = (settings and settings.region) or self.camera.region
        return None if region is None else self.camera.along_mm(region.width, region.height)

    @model_validator(mode="after")
    def _gates_are_distinct_and_in_reach(self) -> Self:
        if not self.gates:
            raise Mistake("there is no gate", "add one, with its output and distance", ("gates",))
        outputs: dict[int, str] = {}
        for name, gate in self.gates.items():
            if name == DEFAULT_LANE:
                raise Mistake("is the end of the belt", "rename the gate", ("gates", name))
            if outputs.setdefault(gate.output, name) != name:
                raise Mistake(
                    f"{outputs[gate.output]} already has output {gate.output}",
                    "give each gate its own",
                    ("gates", name, "output"),
                )
            if gate.distance_mm <= self.camera.distance_mm:
                raise Mistake(
                    f"is not past the camera, at {LENGTH.show(self.camera.distance_mm)}",
                    "measure both from the fork",
                    ("gates", name, "distance"),
                )
            if self.inputs.exit_fork_mm and self.inputs.exit_fork_mm <= gate.distance_mm:
                raise Mistake(
                    f"is not past {name}", "measure it from the fork", ("inputs", "exit_fork")
                )
        return self

    @model_validator(mode="after")
    def _a_wide_belt_is_all_banks(self) -> Self:
        if not self.is_wide:
            return self
        for name, gate in self.gates.items():
            if not gate.is_bank:
                cause = "has one nozzle, but the other gates are banks across a wide belt"
                raise Mistake(cause, "give its `nozzles`", ("gates", name))
        if self.controller.kind.dialect != "gates":
            raise Mistake("cannot drive a bank", "use modbus-tcp or serial", ("controller", "link"))
        if self.camera.trigger != "hardware":
            cause = "a wide belt's pictures are placed by the controller's pulses"
            raise Mistake(cause, "use the hardware trigger", ("camera", "trigger"))
        if self.camera.sensor == "area" and self.camera.direction is None:
            cause = "with no fork, sortd cannot learn which way pieces move"
            raise Mistake(cause, "write right, left, down or up", ("camera", "travel"))
        if self.inputs.exit_fork_mm:
            raise Mistake("needs pieces in single file", "delete it", ("inputs", "exit_fork"))
        return self
