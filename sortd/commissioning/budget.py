"""What a line can do, worked out from its file: time to decide, blur, spacing and rate."""

import math
from dataclasses import dataclass

from sortd.commissioning.sight import Seen, Sight, sight_of
from sortd.protocol.blocks import COMMAND_SLOTS
from sortd.settings.camera import BLOCK_LINES
from sortd.settings.line import ControllerSettings, Gate, Line
from sortd.settings.recipe import Recipe
from sortd.tracking.belt_motion import COUNT_ERROR, SPEED_BASE_S
from sortd.tracking.dialects import dialect_of
from sortd.tracking.gates import sweeps
from sortd.tracking.gates.aiming import EXCHANGES_TO_COMMAND
from sortd.tracking.gates.schedule import GateSchedule, Stroke
from sortd.tracking.lookouts.wide import wide_pulsing
from sortd.tracking.spans import Span
from sortd.tracking.strips import bare_belt_mm

# Allowances for what no file states. `sortd doctor` measures the real figures.
VISION_S = 5e-3
JOINED_VISION_S = 40e-3  # a slab's last picture and its verdict, or a band of wide belt
ETHERNET_TURNAROUND_S = 0.4e-3
USB_SERIAL_TURNAROUND_S = 2e-3
# An Uno's USB chip holds the end of a reply until its next flush, whatever the driver is told.
UNO_USB_HOLD_S = 4.1e-3
CAMERA_CLOCK_S = 0.15e-3

# A verdict can find an exchange under way. The next reports the trigger, and a third commands.
EXCHANGES_PER_VERDICT = 3
_RTU_FRAMING_BYTES = 24  # addresses, counts, CRCs and the silences between frames
_COBS_FRAMING_BYTES = 6


@dataclass(frozen=True, slots=True)
class Budget:
    sight: Sight
    first_gate: str
    available_s: float  # from the camera pulse to energising that gate, at top speed
    gates_available_s: dict[str, float]  # the same for each gate
    steps_s: dict[str, float]
    blur_mm: float | None  # None if the exposure is left to the camera
    pairing_window_s: float
    pitch_mm: float  # the least from centre to centre, for the longest pieces
    gap_mm: float  # the least clear belt between two of them
    rates_per_s: dict[str, float]  # of evenly spaced pieces, that each part could keep up with

    @property
    def needed_s(self) -> float:
        return sum(self.steps_s.values())

    @property
    def frame_s(self) -> float:
        return self.steps_s["exposure"] + self.steps_s["transfer"]

    @property
    def bottleneck(self) -> str:
        return min(self.rates_per_s, key=self.rates_per_s.__getitem__)

    @property
    def rate_per_s(self) -> float:
        return self.rates_per_s[self.bottleneck]


def budget_of(line: Line, recipe: Recipe | None = None, view_mm: float | None = None) -> Budget:
    belt, camera, controller = line.belt, line.camera, line.controller
    exposure_s = (recipe and recipe.camera.exposure_s) or camera.exposure_s
    strokes_s = {name: gate.stroke_s for name, gate in line.gates.items()}
    strokes_s |= recipe.strokes_s if recipe else {}
    cycle_s = exchange_s(controller) + controller.poll_s
    sight = sight_of(line, recipe, view_mm)
    steps_s = {
        "trigger": camera.trigger_delay_s,
        "exposure": exposure_s or 0.0,
        "transfer": camera.transfer_time_s,
        "vision": JOINED_VISION_S if sight.seen in (Seen.JOINED, Seen.ALL_OVER) else VISION_S,
        "link": EXCHANGES_PER_VERDICT * exchange_s(controller),
        "scan": controller.scan_s,
    }
    window_s = _pairing_window_s(line)
    intervals_s = {
        "pairing": 2 * window_s,
        "camera": (exposure_s or 0.0) + camera.transfer_time_s,
        "link": cycle_s / dialect_of(controller).pulses_per_reply,
    }
    if not dialect_of(controller).commands_gates:  # the PLC asks about one piece at a time
        intervals_s["link"] = sum(steps_s.values())
    gates_mm = max(_closest_pitch_mm(line, name, strokes_s[name]) for name in line.gates)
    gates_mm = max(gates_mm, belt.longest_piece_mm + line.fork.debounce_mm)
    pitch_mm = max(gates_mm, belt.speed_mm_per_s * max(intervals_s.values()))
    intervals_s["gates"] = gates_mm / belt.speed_mm_per_s
    if line.is_wide:  # its pulses and pictures do not follow the feed
        intervals_s = {"link": 1 / commands_per_s(controller)}
    available_s = {name: _available_s(line, sight, name, strokes_s[name]) for name in line.gates}
    first_gate = min(available_s, key=available_s.__getitem__)
    return Budget(
        sight=sight,
        first_gate=first_gate,
        available_s=available_s[first_gate],
        gates_available_s=available_s,
        steps_s=steps_s,
        blur_mm=exposure_s and exposure_s * belt.max_speed_mm_per_s,
        pairing_window_s=window_s,
        pitch_mm=pitch_mm,
        gap_mm=pitch_mm - belt.longest_piece_mm,
        rates_per_s={part: 1 / time_s for part, time_s in intervals_s.items() if time_s},
    )


def block_sizes(controller: ControllerSettings) -> tuple[int, int]:
    """How many registers are written, and how many read."""
    dialect = dialect_of(controller)
    return dialect.writes.size, dialect.reads.size


def exchange_s(controller: ControllerSettings) -> float:
    """One block written and one read. A PLC answers each request at the end of a scan."""
    is_cobs = controller.kind.framing == "cobs"
    requests = 1 if controller.read_write or is_cobs else 2
    waiting_s = requests * (_turnaround_s(controller) + controller.scan_s)
    if not _is_wired(controller):
        return waiting_s
    framing = _COBS_FRAMING_BYTES if is_cobs else requests * _RTU_FRAMING_BYTES
    size_bytes = 2 * sum(block_sizes(controller)) + framing
    return waiting_s + size_bytes * controller.bits_per_byte / controller.baud


def pulse_mm(line: Line, sight: Sight) -> float:
    """How far the longest piece's centre is past the fork when its last picture is taken."""
    if sight.seen is Seen.ALL_OVER:
        return wide_seen_mm(line, sight.view_mm)
    if sight.seen is Seen.JOINED:
        return line.camera.distance_mm + line.belt.longest_piece_mm / 2 + bare_belt_mm(line)
    return max(line.camera.distance_mm, line.belt.longest_piece_mm / 2 + line.fork.debounce_mm)


def wide_seen_mm(line: Line, view_mm: float | None = None) -> float:
    """How far a piece's front is from the feeder when the last picture that it waits for is taken.

    That shows its neighbours too. A line-scan block is used only once the next has agreed with it.
    """
    camera, longest_mm = line.camera, line.belt.longest_piece_mm
    view_mm = view_mm or line.view_mm()
    if camera.sensor == "line":
        waited_mm = 2 * (view_mm or BLOCK_LINES * line.mm_per_line)
    else:
        waited_mm = wide_pulsing(line, view_mm).stretch_mm - (view_mm or 0) / 2
    return camera.distance_mm + 2 * longest_mm + waited_mm


def commands_per_s(controller: ControllerSettings) -> float:
    """Each exchange carries a few, and as many reports."""
    return COMMAND_SLOTS / exchange_s(controller)


def last_call_s(line: Line) -> float:
    """How long before its count the planner stops putting a command off."""
    return EXCHANGES_TO_COMMAND * exchange_s(line.controller) + line.controller.poll_s


def ballistics_at_last_call(line: Line, gate: Gate, overdue_s: float = 0.0) -> sweeps.Ballistics:
    """At the usual speed. The drive then has the least room to change it, so sweeps are least."""
    speed = line.belt.speed_mm_per_s
    cycle_s = exchange_s(line.controller) + line.controller.poll_s
    measured_over_s = math.ceil(SPEED_BASE_S / cycle_s) * cycle_s
    doubt = COUNT_ERROR / line.belt.counts_per_mm / measured_over_s
    doubt += sweeps.acceleration_mm_per_s2(line) * (measured_over_s - cycle_s / 2)
    now = sweeps.Speeds(max(0.0, speed - doubt), speed + doubt)
    open_s = last_call_s(line) - overdue_s + gate.opening_delay_s + gate.stroke_s / 2
    shut_s = open_s + gate.stroke_s + gate.closing_delay_s
    lowest = sweeps.possible_speeds(line, now, speed * open_s + gate.width_mm / 2).lowest
    highest = sweeps.possible_speeds(line, now, speed * shut_s + gate.width_mm).highest
    return sweeps.Ballistics(line, gate, speed, sweeps.Speeds(lowest, highest), open_s)


def _centred_stroke(line: Line, name: str, stroke_s: float, at: sweeps.Ballistics) -> Stroke:
    """For a lone piece whose centre is at place 0."""
    schedule = GateSchedule(name, line.gates[name])
    schedule.shortest_s = stroke_s
    stroke = schedule.fit(at, Span(0.0, 0.0))
    assert stroke is not None
    return stroke


def _closest_pitch_mm(line: Line, name: str, stroke_s: float) -> float:
    """The least from centre to centre at which this gate can take any of the longest pieces."""
    stroke = _centred_stroke(line, name, stroke_s, ballistics_at_last_call(line, line.gates[name]))
    clearance_mm = max(stroke.sweep.end_mm, -stroke.sweep.start_mm)
    return max(line.belt.longest_piece_mm / 2 + clearance_mm, stroke.ready_at_mm - stroke.place_mm)


def _available_s(line: Line, sight: Sight, name: str, stroke_s: float) -> float:
    top = line.belt.max_speed_mm_per_s
    at_top_speed = sweeps.Ballistics(line, line.gates[name], top, sweeps.Speeds(0.0, top))
    stroke = _centred_stroke(line, name, stroke_s, at_top_speed)
    # No command is sent before the whole sweep has passed the fork.
    return (stroke.position_mm - max(pulse_mm(line, sight), stroke.sweep.end_mm)) / top


def _pairing_window_s(line: Line) -> float:
    controller = line.controller
    cycle_s = exchange_s(controller) + controller.poll_s
    if not dialect_of(controller).stamps_pulses:
        pulse_s = cycle_s + _turnaround_s(controller) + controller.scan_s
    else:
        drift_s = 2 * controller.clock_error * cycle_s
        pulse_s = _turnaround_s(controller) + controller.scan_s + drift_s
    stamp_s = controller.scan_s if controller.stamps == "scan" else 0
    camera = line.camera
    return pulse_s + stamp_s + camera.trigger_delay_s + (camera.exposure_s or 0) + CAMERA_CLOCK_S


def _is_wired(controller: ControllerSettings) -> bool:
    return controller.kind.wire == "serial-port"


def _turnaround_s(controller: ControllerSettings) -> float:
    if not controller.kind.is_plc:
        return USB_SERIAL_TURNAROUND_S + UNO_USB_HOLD_S
    return USB_SERIAL_TURNAROUND_S if _is_wired(controller) else ETHERNET_TURNAROUND_S
