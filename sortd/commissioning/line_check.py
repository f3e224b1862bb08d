"""Can this line work, as its file describes it?"""

from collections.abc import Iterator

from sortd.commissioning.budget import Budget, exchange_s, pulse_mm
from sortd.commissioning.findings import Finding, fault, ms, ok, warning
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of

NOTICEABLE_BLUR_PX = 2
RUINOUS_BLUR = 0.1  # of the longest piece
SMALL_PIECE = 0.5  # of the longest
COMFORTABLE_MARGIN = 1.5


def check_line(line: Line, budget: Budget) -> Iterator[Finding]:
    yield from check_budget(line, budget)
    yield from _link(line)
    yield from _view(line)
    if dialect_of(line.controller).commands_gates:
        yield from _encoder(line)
        yield from _strokes(line)
    for keys, path in (
        (("camera", "producer"), line.camera.producer),
        (("camera", "flat_field"), line.camera.flat_field),
    ):
        if path and not path.exists():
            where = line.source.place(*keys)
            yield fault("files", f"{path} does not exist", "correct the path", where)


def check_budget(line: Line, budget: Budget) -> Iterator[Finding]:
    """The figures that a recipe can change."""
    yield _timing(line, budget)
    yield _blur(line, budget)
    yield ok(
        "spacing",
        f"at least {budget.gap_mm:.1f} mm between the longest pieces, "
        f"or {budget.pitch_mm:.1f} mm from centre to centre",
    )
    rates = ", ".join(f"{part} {_rate(rate)}" for part, rate in budget.rates_per_s.items())
    yield ok("rate", f"at most {_rate(budget.rate_per_s)} of them a second ({rates})")


def _rate(rate_per_s: float) -> str:
    return f"{rate_per_s:.{0 if rate_per_s >= 10 else 1}f}"


def _timing(line: Line, budget: Budget) -> Finding:
    steps = ", ".join(f"{step} {ms(time_s)}" for step, time_s in budget.steps_s.items() if time_s)
    text = (
        f"{ms(max(0, budget.available_s))} from camera to {budget.first_gate} at top speed; "
        f"a verdict needs {ms(budget.needed_s)} ({steps})"
    )
    short_s = COMFORTABLE_MARGIN * budget.needed_s - budget.available_s
    if short_s <= 0:
        return ok("timing", text)
    report = fault if budget.needed_s > budget.available_s else warning
    further_mm = short_s * line.belt.max_speed_mm_per_s
    remedy = f"move {budget.first_gate} {further_mm + 0.5:.0f} mm further on, or slow the belt"
    return report("timing", text, remedy, line.source.place("gates", budget.first_gate, "distance"))


def _blur(line: Line, budget: Budget) -> Finding:
    where = line.source.place("camera", "exposure")
    sharp_s = NOTICEABLE_BLUR_PX * line.camera.mm_per_pixel / line.belt.max_speed_mm_per_s
    if budget.blur_mm is None:
        text = "unknown, because the exposure is left to the camera"
        return warning("blur", text, f"set camera.exposure, to {ms(sharp_s)} or less", where)
    blur_px = budget.blur_mm / line.camera.mm_per_pixel
    text = f"{budget.blur_mm:.2f} mm, or {blur_px:.1f} pixels, at top speed"
    if blur_px <= NOTICEABLE_BLUR_PX:
        return ok("blur", text)
    report = fault if budget.blur_mm > RUINOUS_BLUR * line.belt.longest_piece_mm else warning
    return report("blur", text, f"add light, and expose for {ms(sharp_s)} or less", where)


def _link(line: Line) -> Iterator[Finding]:
    controller, place = line.controller, line.source.place
    cycle_s = exchange_s(controller) + controller.poll_s
    if controller.watchdog_s < 3 * cycle_s:
        yield fault(
            "link",
            f"an exchange takes {ms(cycle_s)}, so one lost reply would trip the watchdog",
            f"raise controller.watchdog to {ms(4 * cycle_s)}, or use a faster link",
            place("controller", "watchdog"),
        )
    if controller.timeout_s < 2 * controller.scan_s:
        yield fault(
            "link",
            "the timeout is shorter than two scans",
            f"raise controller.timeout to {ms(3 * controller.scan_s)}",
            place("controller", "timeout"),
        )


def _view(line: Line) -> Iterator[Finding]:
    camera, belt = line.camera, line.belt
    if (late_mm := pulse_mm(line) - camera.distance_mm) > 0:
        yield warning(
            "camera",
            f"the longest piece is {late_mm:.0f} mm past the view's centre when it clears the fork",
            f"move the camera {late_mm + 0.5:.0f} mm further from the fork",
            line.source.place("camera", "distance"),
        )
    moved_mm = camera.trigger_delay_s * belt.max_speed_mm_per_s
    if moved_mm > belt.longest_piece_mm / 2:
        yield warning(
            "camera",
            f"a piece may move {moved_mm:.0f} mm between its pulse and its picture",
            "wire a hardware trigger, or slow the belt",
            line.source.place("camera", "trigger"),
        )


def _encoder(line: Line) -> Iterator[Finding]:
    belt, place = line.belt, line.source.place
    count_mm = 1 / belt.counts_per_mm
    if count_mm > belt.tolerance_mm:
        yield fault(
            "encoder",
            f"one count is {count_mm:.2f} mm, which is more than the tolerance",
            "fit a finer encoder, or raise belt.tolerance",
            place("belt", "tolerance"),
        )
    count_s = count_mm / belt.speed_mm_per_s
    if belt.stall_time_s < 2 * count_s:
        yield fault(
            "encoder",
            f"counts come {ms(count_s)} apart, so the running belt would seem to stall",
            f"raise belt.stall_time to {ms(4 * count_s)}, or fit a finer encoder",
            place("belt", "stall_time"),
        )
    if not belt.encoder:
        last_mm = line.last_gate_mm
        yield warning(
            "encoder",
            "there is none, so the belt must hold its speed to within "
            f"{belt.tolerance_mm / last_mm:.2%}, or gates will meet the wrong pieces",
            "if it cannot, raise belt.tolerance or fit an encoder",
            place("belt", "encoder"),
        )


def _strokes(line: Line) -> Iterator[Finding]:
    belt = line.belt
    astray_mm = belt.max_speed_mm_per_s * line.controller.scan_s / 2 + belt.tolerance_mm
    for name, gate in line.gates.items():
        where = line.source.place("gates", name, "stroke")
        open_s = gate.stroke_s + gate.closing_delay_s - gate.opening_delay_s
        covered_mm = SMALL_PIECE * belt.longest_piece_mm + gate.width_mm
        short_s = (2 * astray_mm - covered_mm) / belt.speed_mm_per_s - open_s
        if open_s <= 0:
            remedy = f"make its stroke longer than its opening delay, {ms(gate.opening_delay_s)}"
            yield fault("gates", f"{name} is released before it can act", remedy, where)
        elif short_s > 0:
            text = f"{name} can be {astray_mm:.1f} mm off its aim, and so miss a small piece"
            remedy = f"lengthen its stroke to {ms(gate.stroke_s + short_s)}, or shorten the scan"
            yield warning("gates", text, remedy, where)
