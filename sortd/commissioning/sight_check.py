"""Does the camera see every piece, and all of it?"""

from collections.abc import Iterator

from sortd.commissioning.budget import Budget, pulse_mm
from sortd.commissioning.findings import Finding, fault, ok, warning
from sortd.commissioning.sight import Seen, Sight
from sortd.commissioning.wide_check import check_wide_sight
from sortd.settings.line import Line
from sortd.tracking.strips import bare_belt_mm, pulsing_for


def check_sight(line: Line, budget: Budget) -> Iterator[Finding]:
    sight = budget.sight
    if line.camera.sensor == "line":
        yield _line_rate(line, budget)
    if line.is_wide:
        yield from check_wide_sight(line, budget)
    elif line.camera.sensor == "line":
        pulsing = pulsing_for(line, 0.0)
        yield from _camera_is_far_enough(line, pulsing.early_mm + pulsing.stretch_mm / 2)
    elif sight.seen is Seen.JOINED:
        yield from _joined(line, sight.view_mm, budget)
    else:
        yield from _one_picture(line, sight)


def _one_picture(line: Line, sight: Sight) -> Iterator[Finding]:
    camera, belt, place = line.camera, line.belt, line.source.place
    if sight.seen is Seen.IN_PART:
        is_soft = camera.trigger == "software"
        cause = "a software trigger" if is_soft else line.controller.link
        part = f"{sight.view_mm:.0f} mm" if sight.view_mm else "one picture's length"
        yield warning(
            "sight",
            f"with {cause}, only a part of a slab is seen: {part} of {belt.longest_piece_mm:g} mm",
            "to see all of it, use a hardware trigger and a link on which sortd tracks the pieces"
            + ("" if sight.view_mm else "; if one picture holds a slab, give camera.region"),
            place("camera", "trigger") if is_soft else place("controller", "link"),
        )
    elif sight.of_slabs and sight.view_mm is None:
        yield ok("sight", "one picture is taken to hold a slab, which `sortd doctor` measures")
    elif sight.view_mm and belt.longest_piece_mm > sight.view_mm:
        text = f"the longest piece does not fit in the view, {sight.view_mm:.0f} mm"
        yield warning("sight", text, "widen the view", place("camera", "region"))
    if (late_mm := pulse_mm(line, sight) - camera.distance_mm) > 0:
        yield warning(
            "camera",
            f"the longest piece is {late_mm:.0f} mm past the view's centre when it clears the fork",
            f"move the camera {late_mm + 0.5:.0f} mm further from the fork",
            place("camera", "distance"),
        )
    moved_mm = camera.trigger_delay_s * belt.max_speed_mm_per_s
    if moved_mm > belt.longest_piece_mm / 2:
        yield warning(
            "camera",
            f"a piece may move {moved_mm:.0f} mm between its pulse and its picture",
            "wire a hardware trigger, or slow the belt",
            place("camera", "trigger"),
        )


def _joined(line: Line, view_mm: float | None, budget: Budget) -> Iterator[Finding]:
    bare_mm, place = bare_belt_mm(line), line.source.place
    frame_mm = line.belt.max_speed_mm_per_s * budget.frame_s
    # A slab's last stretch can be a sliver, whose pulse follows the one before by half a pitch.
    wanted_mm = 2 * (frame_mm + bare_mm)
    if view_mm is None:
        text = f"slabs are seen whole if the view is {wanted_mm:.0f} mm or more along the belt"
        yield ok("sight", f"{text}, which `sortd doctor` measures")
        return
    pitch_mm = pulsing_for(line, view_mm).stretch_mm
    text = f"slabs are joined from a picture every {pitch_mm:.0f} mm"
    remedy = f"widen the view to {wanted_mm:.0f} mm, read frames faster, or slow the belt"
    if frame_mm > pitch_mm / 2:
        lost = "every long slab" if frame_mm > pitch_mm else "some slabs"
        text += f", but a frame takes {frame_mm:.0f} mm at top speed, so {lost} would lack one"
        report = fault if frame_mm > pitch_mm else warning
        yield report("sight", text, remedy, place("camera", "transfer_time"))
    elif view_mm - pitch_mm < 2 * bare_mm - 1e-6:
        text += f", with under {bare_mm:.0f} mm of bare belt at a slab's ends, which may be cut off"
        yield warning("sight", text, "widen the view, or shorten the scan", place("camera"))
    else:
        yield ok("sight", text)
    yield from _camera_is_far_enough(line, pitch_mm / 2)


def _line_rate(line: Line, budget: Budget) -> Finding:
    camera, place = line.camera, line.source.place
    line_s = camera.mm_per_pixel / line.belt.max_speed_mm_per_s
    joined = "the belt is" if line.is_wide else "slabs are"
    text = f"{joined} joined from up to {1 / line_s:,.0f} lines a second"
    if not (line.can_join_pictures and line.belt.encoder):
        remedy = "give it an encoder, a hardware trigger, and a link on which sortd tracks pieces"
        cause = "a line-scan camera cannot work here"
        return fault("sight", cause, remedy, place("camera", "sensor"))
    if budget.steps_s["exposure"] > line_s:
        remedy = f"add light, and expose for under {line_s * 1e6:.0f} us, or slow the belt"
        text += ", which is too many for the exposure"
        return fault("sight", text, remedy, place("camera", "exposure"))
    return ok("sight", text)


def _camera_is_far_enough(line: Line, least_mm: float) -> Iterator[Finding]:
    """A pulse can come only once the fork has seen the whole of its stretch."""
    if line.camera.distance_mm < least_mm:
        yield fault(
            "camera",
            "it is so near the fork that a slab's front has passed before it can be pulsed",
            f"move it to {2 * least_mm:.0f} mm from the fork",
            line.source.place("camera", "distance"),
        )
