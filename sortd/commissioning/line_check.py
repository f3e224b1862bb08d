"""Can this line work, as its file describes it?"""

from collections.abc import Iterator

from sortd.commissioning.budget import Budget, ballistics_at_last_call, exchange_s
from sortd.commissioning.findings import Finding, fault, ms, ok, warning
from sortd.commissioning.sight_check import check_sight
from sortd.commissioning.wide_check import check_air
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.tracking.dialects import dialect_of
from sortd.tracking.gates.ejector import decide_within_mm
from sortd.tracking.gates.sweeps import switching_delay_s

NOTICEABLE_BLUR_PX = 2
RUINOUS_BLUR = 0.1  # of the longest piece
COMFORTABLE_MARGIN = 1.5
UNO_COUNTS_PER_S, MEGA_COUNTS_PER_S = 50_000, 30_000  # see docs/firmware.md


def check_line(line: Line, budget: Budget) -> Iterator[Finding]:
    yield from check_budget(line, budget)
    yield from _link(line)
    yield from check_scan(line)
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
    yield from check_sight(line, budget)
    if line.is_wide:
        text = f"carries at most {_rate(budget.rate_per_s)} commands a second, one for each stroke"
        yield ok("link", text)
        return
    yield ok(
        "spacing",
        f"at least {budget.gap_mm:.1f} mm between the longest pieces, "
        f"or {budget.pitch_mm:.1f} mm from centre to centre",
    )
    rates = ", ".join(f"{part} {_rate(rate)}" for part, rate in budget.rates_per_s.items())
    text = f"at most {_rate(budget.rate_per_s)} of them a second, if evenly spaced ({rates})"
    yield ok("rate", text)


def _rate(rate_per_s: float) -> str:
    return f"{rate_per_s:.{0 if rate_per_s >= 10 else 1}f}"


def _timing(line: Line, budget: Budget) -> Finding:
    steps = ", ".join(f"{step} {ms(time_s)}" for step, time_s in budget.steps_s.items() if time_s)
    if budget.available_s > 0:
        text = f"{ms(budget.available_s)} from camera to {budget.first_gate} at top speed"
    else:
        text = (
            f"{budget.first_gate} is too near: at top speed its valve must be energised "
            f"{ms(-budget.available_s)} before its piece has been seen"
        )
    text += f"; a verdict needs {ms(budget.needed_s)} ({steps})"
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


def _encoder(line: Line) -> Iterator[Finding]:
    belt, place = line.belt, line.source.place
    count_mm = 1 / belt.counts_per_mm
    if count_mm > belt.tolerance_mm:
        yield fault(
            "encoder",
            f"one count is {count_mm:.2f} mm, which is more than the tolerance",
            "fit a finer encoder",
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
    counts_per_s = belt.max_speed_mm_per_s * belt.counts_per_mm
    most_per_s = MEGA_COUNTS_PER_S if line.is_wide else UNO_COUNTS_PER_S
    if not line.controller.kind.is_plc and counts_per_s > most_per_s:
        yield warning(
            "encoder",
            f"it gives {counts_per_s:,.0f} counts a second, and the board takes {most_per_s:,}",
            "fit a coarser encoder, or slow the belt",
            place("belt", "counts_per_mm"),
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


def check_scan(line: Line) -> Iterator[Finding]:
    """A piece that the fork reads less than twice can go unrecorded, and land with a neighbour."""
    belt, scan_s = line.belt, switching_delay_s(line)
    scan_mm = belt.max_speed_mm_per_s * scan_s
    reads_a_fork = dialect_of(line.controller).commands_gates and not line.is_wide
    if scan_mm <= belt.shortest_piece_mm / 2 or not reads_a_fork:
        return
    text = (
        f"the belt can run {scan_mm:.1f} mm in one scan, "
        f"and belt.shortest_piece is {belt.shortest_piece_mm:.1f} mm"
    )
    remedy = (
        f"shorten the scan to under {ms(belt.shortest_piece_mm / 2 / belt.max_speed_mm_per_s)}, "
        f"limit the belt to {int(belt.shortest_piece_mm / 2 / scan_s)} mm/s, or latch the fork"
        + "; or give belt.shortest_piece"
        * ("shortest_piece_mm" not in belt.model_fields_set)
    )
    where = line.source.place("controller", "scan")
    yield fault("scan", f"{text}, so the fork could miss pieces", remedy, where)


def _strokes(line: Line) -> Iterator[Finding]:
    for name, gate in line.gates.items():
        where = line.source.place("gates", name, "stroke")
        sure_s = ballistics_at_last_call(line, gate).stroke_to_cover_s(0)
        if gate.stroke_s + gate.closing_delay_s <= gate.opening_delay_s:
            remedy = f"make its stroke longer than its opening delay, {ms(gate.opening_delay_s)}"
            yield fault("gates", f"{name} is released before it can act", remedy, where)
        elif sure_s > gate.longest_stroke_s:
            text = f"the scan, its jitter and the tolerance can make {name} miss a piece's centre"
            yield warning("gates", text, f"allow it a max_stroke of {ms(1.5 * sure_s)}", where)


def check_reject_gate(line: Line, recipe: Recipe, budget: Budget) -> Iterator[Finding]:
    """Whatever it cannot cover reaches the product."""
    name = recipe.reject_gate
    if name is None:
        return
    if not dialect_of(line.controller).commands_gates:
        text = "a piece that the PLC does not ask about, or will not fire at, reaches the product"
        remedy = f"have its program fire {name} at every piece that it has no answer for"
        yield warning("rejects", text, remedy, recipe.source.place("rejects"))
        return
    gate, belt, place = line.gates[name], line.belt, line.source.place
    yield from check_air(line, name)
    pair_s = ballistics_at_last_call(line, gate).stroke_to_cover_s(2 * belt.longest_piece_mm)
    if pair_s > gate.longest_stroke_s:
        text = f"no stroke of {name} covers two touching pieces, so one could reach the product"
        remedy = f"allow it a max_stroke of {ms(2 * pair_s)} or more"
        yield warning("rejects", text, remedy, place("gates", name, "max_stroke"))
    shut_s = gate.recovery_s + gate.opening_delay_s - gate.closing_delay_s + 2 * gate.jitter_s
    passing_mm = belt.speed_mm_per_s * (shut_s + switching_delay_s(line)) - gate.width_mm
    if passing_mm > 0:
        text = f"{passing_mm:.1f} mm of doubtful belt can pass {name} each time that it rests"
        remedy = "use a wider gate or a quicker valve, or slow the belt"
        yield warning("rejects", text, remedy, place("gates", name, "recovery"))
    # The last of the way to the gate is kept for blowing out what has no verdict by then.
    kept_s = (gate.distance_mm - decide_within_mm(line, name)) / belt.max_speed_mm_per_s
    if budget.gates_available_s[name] - kept_s < budget.needed_s:
        text = f"{name} is so near the camera that good pieces would be blown out unjudged"
        yield warning("rejects", text, "move it further on", place("gates", name, "distance"))
