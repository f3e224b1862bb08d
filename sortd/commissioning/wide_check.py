"""What only a wide belt can get wrong."""

from collections.abc import Iterator

from sortd.commissioning.budget import Budget
from sortd.commissioning.findings import Finding, fault, ok, warning
from sortd.settings.line import Gate, Line
from sortd.tracking.gates.banks import Bank
from sortd.tracking.lookouts.wide import wide_pulsing
from sortd.tracking.spans import Span


def check_wide_sight(line: Line, budget: Budget) -> Iterator[Finding]:
    camera, place = line.camera, line.source.place
    if camera.sensor == "line":
        counts = line.mm_per_line * line.belt.counts_per_mm
        if abs(counts - round(counts)) > 1e-6:
            text = f"a line is {counts:.2f} counts, so a run of them would drift from the encoder"
            remedy = "run `sortd calibrate belt`, then `sortd calibrate camera`"
            yield warning("sight", text, remedy, place("camera", "mm_per_pixel"))
    elif view_mm := budget.sight.view_mm:
        pitch_mm = wide_pulsing(line, view_mm).stretch_mm
        frame_mm = line.belt.max_speed_mm_per_s * budget.frame_s
        text = f"the belt is joined from a picture every {pitch_mm:.0f} mm"
        if frame_mm > pitch_mm:
            text += f", but a frame takes {frame_mm:.0f} mm at top speed"
            remedy = "lengthen the view, read frames faster, or slow the belt"
            yield fault("sight", text, remedy, place("camera", "transfer_time"))
        else:
            yield ok("sight", text)
    if region := camera.region:
        is_down = camera.sensor == "line" or camera.axis == "y"
        yield from check_reach(line, region.width if is_down else region.height)


def check_reach(line: Line, across_px: int) -> Iterator[Finding]:
    """A nozzle that blows on belt which the camera cannot see takes pieces unjudged."""
    half_mm = across_px * line.camera.mm_per_pixel / 2
    view = Span(-half_mm, half_mm)
    for name, gate in line.gates.items():
        bank, pitch_mm = bank_span(gate), abs(gate.pitch_mm)
        text = f"{name} reaches from {bank.start_mm:.0f} to {bank.end_mm:.0f} mm across"
        text += f", and the picture {half_mm:.0f} mm each way"
        if not view.widened(pitch_mm / 2).holds(bank):
            remedy = "run `sortd calibrate gates`; then widen the view, or keep pieces within it"
            yield warning("banks", text, remedy, line.source.place("gates", name, "first_nozzle"))
        else:
            yield ok("banks", text)


def bank_span(gate: Gate) -> Span:
    return Bank(gate, 0.0).numbered(range(gate.nozzles)).sweep


def check_air(line: Line, name: str) -> Iterator[Finding]:
    """For a reject bank."""
    gate = line.gates[name]
    if gate.max_open < gate.nozzles:
        text = f"{name} cannot open all its nozzles, so unjudged belt would reach the product"
        remedy = "give it air for all of them, and delete max_open"
        yield warning("rejects", text, remedy, line.source.place("gates", name, "max_open"))
