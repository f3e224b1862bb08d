"""Counts per millimetre and the belt's speed, from a strip of known length."""

import time

from sortd.commissioning.bench import Bench
from sortd.commissioning.calibration.guide import Guide
from sortd.model.errors import InputError, SortdError
from sortd.protocol.blocks import Input
from sortd.protocol.wrapping import ahead_32
from sortd.settings.line import Line
from sortd.settings.units import SPEED
from sortd.settings.yaml.editing import Changes

SHORTEST_STRIP_MM = 100
TECHNICIAN_PATIENCE_S = 300.0
SPEED_BASE_S = 2.5  # long enough to even out a drive's ripple
SPEED_HEADROOM = 1.1


def calibrate_belt(line: Line, bench: Bench, guide: Guide) -> Changes:
    question = (
        "Cut a stiff strip, 300 mm long or more, that breaks the fork's beam. How long is it?"
    )
    strip_mm = check_length(guide.ask_length_mm(question))
    guide.wait("Run the empty belt at its usual speed.")
    # All lengths from the bench are on the file's scale, which is yet to be corrected.
    seeming_mm_per_s = running_speed_mm_per_s(line, bench)
    bench.passings.clear()
    guide.tell("Lay the strip lengthways on the belt, before the fork.")
    if not bench.run_until(lambda: bench.passings, TECHNICIAN_PATIENCE_S):
        raise no_piece_seen(line)
    strip = bench.passings[0]
    if strip.epoch != bench.belt.epoch or strip.length_mm <= 0:
        raise SortdError("the belt stopped during the measurement", "Begin again.")
    return belt_changes(line, guide, strip_mm / strip.length_mm, seeming_mm_per_s)


def check_length(length_mm: float) -> float:
    if length_mm < SHORTEST_STRIP_MM:
        raise InputError(
            f"{length_mm:g} mm is too short to measure with",
            f"Use at least {SHORTEST_STRIP_MM} mm.",
        )
    return length_mm


def belt_changes(line: Line, guide: Guide, scale: float, seeming_mm_per_s: float) -> Changes:
    """`scale` turns a length on the file's scale into a true one."""
    speed_mm_per_s = round(seeming_mm_per_s * scale, 1)
    changes: dict[tuple[str, ...], str] = {("belt", "speed"): SPEED.show(speed_mm_per_s)}
    if line.belt.encoder:
        changes["belt", "counts_per_mm"] = f"{line.belt.counts_per_mm / scale:.5g}"
    if speed_mm_per_s > line.belt.max_speed_mm_per_s:
        guide.tell("That is above belt.max_speed, which is raised. Set it to the drive's limit.")
        changes["belt", "max_speed"] = SPEED.show(round(speed_mm_per_s * SPEED_HEADROOM))
    return changes


def running_speed_mm_per_s(line: Line, bench: Bench, over_s: float = SPEED_BASE_S) -> float:
    first = bench.catch_up()
    until_s = time.monotonic() + over_s
    bench.run_until(lambda: time.monotonic() > until_s, 2 * over_s)
    last = bench.exchange().block
    counts = ahead_32(last.count, first.count)
    if counts < 0:
        raise SortdError("the encoder counts backwards", "Swap its A and B wires.")
    if not last.inputs & Input.MOVING or last.epoch != first.epoch:
        raise SortdError(
            "the encoder is not counting steadily",
            "Start the belt. If it runs, check the encoder's wheel and cable, and belt.stall_time.",
        )
    return counts / line.belt.counts_per_mm / (ahead_32(last.now_us, first.now_us) / 1e6)


def no_piece_seen(line: Line) -> SortdError:
    if line.is_wide:
        return SortdError(
            "the camera saw no piece",
            "Run `sortd doctor`. Use a piece that stands out from the belt, of the usual size.",
        )
    return SortdError(
        "the fork saw no piece",
        "Check that the piece breaks the beam, and that the fork's lamp changes when it does.",
    )
