"""Where to fire a gate, and all the belt that the firing could touch.

A place on the belt is named by how far the belt had run when that place was in the fork.
"""

from dataclasses import dataclass

from sortd.settings.line import Gate, Line


@dataclass(frozen=True, slots=True)
class Aim:
    position_mm: float  # how far the belt must have run when the valve is energised
    sweep_start_mm: float
    sweep_end_mm: float


def aim(line: Line, gate: Gate, stroke_s: float, centre_mm: float, speed_mm_per_s: float) -> Aim:
    """Times the middle of the stroke for the piece's centre.

    The present speed only aims. The sweep holds for any speed up to the line's maximum.
    """
    belt, scan_s = line.belt, line.controller.scan_s
    to_middle_s = (scan_s + gate.opening_delay_s + stroke_s + gate.closing_delay_s) / 2
    at_gate_mm = centre_mm - speed_mm_per_s * to_middle_s
    reach_mm = gate.width_mm / 2 + belt.tolerance_mm
    # A reversal cuts the stroke short, but the gate still needs time to close.
    backwards_s = scan_s + gate.closing_delay_s
    # A scan can delay both ends of the stroke, and the encoder can miss one stall time unnoticed.
    forwards_s = 2 * scan_s + stroke_s + gate.closing_delay_s + belt.stall_time_s
    return Aim(
        position_mm=at_gate_mm + gate.distance_mm,
        sweep_start_mm=at_gate_mm - reach_mm - belt.max_speed_mm_per_s * backwards_s,
        sweep_end_mm=at_gate_mm + reach_mm + belt.max_speed_mm_per_s * forwards_s,
    )


def busy_mm(line: Line, gate: Gate, stroke_s: float) -> float:
    """How far the belt can run between one firing and the gate being ready for the next."""
    busy_s = line.controller.scan_s + stroke_s + gate.closing_delay_s + gate.recovery_s
    return line.belt.max_speed_mm_per_s * busy_s


def closest_pitch_mm(line: Line, gate: Gate, stroke_s: float, piece_mm: float) -> float:
    """The least distance from centre to centre at which this gate can take any piece."""
    slowest = aim(line, gate, stroke_s, 0, 0)
    fastest = aim(line, gate, stroke_s, 0, line.belt.max_speed_mm_per_s)
    clearance_mm = max(slowest.sweep_end_mm, -fastest.sweep_start_mm)
    return max(piece_mm, piece_mm / 2 + clearance_mm, busy_mm(line, gate, stroke_s))
