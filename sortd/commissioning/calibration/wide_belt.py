"""The scales and places of a wide belt, from one piece that is inched along it.

There is no fork, so the camera says where the piece lies, and a tape where the nozzles do.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, median

from sortd.commissioning.bench import Bench, Passing
from sortd.commissioning.calibration.belt import (
    TECHNICIAN_PATIENCE_S,
    belt_changes,
    check_length,
    no_piece_seen,
    running_speed_mm_per_s,
)
from sortd.commissioning.calibration.distances import cross_the_view, shown_mm, standing_at_mm
from sortd.commissioning.calibration.guide import Guide
from sortd.commissioning.watching import BeltWatcher, pieces_in
from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import Shutter
from sortd.model.errors import InputError, SortdError
from sortd.settings.line import Line
from sortd.settings.yaml.editing import Changes
from sortd.tracking.lookouts.wide import STRETCH_MM
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame

LAY_AT_THE_FEEDER = "Stop the belt and clear it. Put one piece where the feeder drops them"
COUNTING_LINES_S = 1.5
WHOLE_WITHIN = 0.02
SQUARE_WITHIN = 0.05  # a pixel's width, against the belt's run from line to line
SHORTEST_BASE = 0.5  # between the two pieces, as a share of the bank


def calibrate_wide_belt(line: Line, bench: Bench, guide: Guide) -> Changes:
    start_mm = standing_at_mm(line, bench, guide, f"{LAY_AT_THE_FEEDER}, and mark the frame by it.")
    instruction = "Inch the belt on as far as it can carry the piece."
    seeming_mm = standing_at_mm(line, bench, guide, instruction) - start_mm
    true_mm = check_length(guide.ask_length_mm("How far is the piece now from your mark?"))
    guide.wait("Run the empty belt at its usual speed.")
    seeming_mm_per_s = running_speed_mm_per_s(line, bench)
    if seeming_mm <= 0:
        raise SortdError("the encoder did not count while the belt was inched", "Begin again.")
    return belt_changes(line, guide, true_mm / seeming_mm, seeming_mm_per_s)


def calibrate_wide_camera(line: Line, bench: Bench, camera: Camera, guide: Guide) -> Changes:
    if line.camera.sensor == "area":
        return _calibrate_area_camera(line, bench, camera, guide)
    mm_per_line = _counts_per_line(line, bench, camera, guide) / line.belt.counts_per_mm
    scaled = line.camera.model_copy(update={"mm_per_pixel": mm_per_line})
    watcher = BeltWatcher(line.model_copy(update={"camera": scaled}), bench, camera)
    feeder_mm, piece = _inch_past_the_camera(line, bench, watcher, guide, "")
    return {
        ("camera", "distance"): shown_mm(line.camera.distance_mm + piece.centre_mm - feeder_mm),
        ("camera", "mm_per_pixel"): f"{mm_per_line:.5g}",
    }


def _calibrate_area_camera(line: Line, bench: Bench, camera: Camera, guide: Guide) -> Changes:
    feeder_mm = standing_at_mm(line, bench, guide, f"{LAY_AT_THE_FEEDER}.")
    belt, bank = line.belt, next(iter(line.gates.values()))

    def offset_px(frame: Frame) -> tuple[float, float] | None:
        # The scale is not known yet, but the picture is about as wide as a bank.
        px_per_mm = max(frame.width, frame.height) / abs(bank.pitch_mm * bank.nozzles)
        sizes = PieceSizes(belt.shortest_piece_mm * px_per_mm, belt.longest_piece_mm * px_per_mm)
        if len(pieces := pieces_in(frame, sizes)) != 1:
            return None
        x, y = pieces[0].left_mm + pieces[0].right_mm, pieces[0].start_mm + pieces[0].end_mm
        return (x - frame.width) / 2, (y - frame.height) / 2

    def stop(instruction: str) -> float:
        return standing_at_mm(line, bench, guide, instruction) - feeder_mm

    return cross_the_view(stop, offset_px, camera, guide)


def _counts_per_line(line: Line, bench: Bench, camera: Camera, guide: Guide) -> int:
    guide.wait("Run the empty belt at its usual speed.")
    running_speed_mm_per_s(line, bench, over_s=0.2)
    with bench.pulsing(STRETCH_MM):
        camera.end_run()
        blocks = list(_lines_and_places(bench, Shutter(camera)))
    if len(blocks) < 3:
        raise SortdError(
            "the camera sent no run of lines",
            "Run `sortd doctor`, and check the encoder's wires to the camera.",
        )
    # The median slope, since a busy PC places some blocks badly.
    slopes = ((b[1] - a[1]) / (b[0] - a[0]) for a, b in combinations(blocks, 2) if a[0] != b[0])
    counts = median(slopes) * line.belt.counts_per_mm
    if round(counts) < 1 or abs(counts / round(counts) - 1) > WHOLE_WITHIN:
        raise InputError(
            f"the camera takes a line for each {counts:.2f} of the controller's counts",
            "Set its encoder divider under camera.nodes, so that this is a whole number.",
            line.source.place("camera", "nodes"),
        )
    return round(counts)


def _lines_and_places(bench: Bench, shutter: Shutter) -> Iterator[tuple[int, float]]:
    """Each block's first line, and how far the belt had run when it was stamped."""
    until_s, belt = time.monotonic() + COUNTING_LINES_S, bench.belt
    while time.monotonic() < until_s:
        shutter.poll(time.monotonic())
        if timed := shutter.fetch(0.002):
            shutter.camera.release(timed.shot)
        now_s = belt.when(bench.exchange().block.now_us).latest_s
        if timed and timed.taken and timed.shot.first_line is not None:
            since_mm = belt.speed_mm_per_s * (now_s - timed.taken.latest_s)
            yield timed.shot.first_line, belt.position_mm - since_mm


@dataclass(frozen=True, slots=True)
class _UnderBank:
    distance_mm: float
    taped_mm: float  # across, from the first nozzle
    pictured_mm: float  # across, from the picture's middle


def calibrate_banks(
    line: Line, bench: Bench, camera: Camera, guide: Guide, names: Sequence[str]
) -> Changes:
    watcher = BeltWatcher(line, bench, camera)
    names = sorted(names, key=lambda name: line.gates[name].distance_mm)
    stops: dict[str, list[_UnderBank]] = {name: [] for name in names}
    for end in ("first", "last"):
        where = f", a hand's breadth in from the {end} nozzle's side"
        _, piece = _inch_past_the_camera(line, bench, watcher, guide, where)
        for name in names:
            instruction = f"Inch the belt until the piece's centre is level with that of {name}."
            distance_mm = standing_at_mm(line, bench, guide, instruction) - piece.centre_mm
            question = f"How far is the piece's centre from that of nozzle 1 of {name}?"
            taped_mm = guide.ask_length_mm(question)
            stops[name].append(_UnderBank(distance_mm, taped_mm, piece.across.centre_mm))
    places = {name: _bank_places(line, guide, name, *pair) for name, pair in stops.items()}
    changes: dict[tuple[str, ...], str] = {}
    zoom = 1.0
    # The tape gives an area camera's scale over a longer base than its short view does.
    # A bank that is left out would keep its places in the old scale.
    if line.camera.sensor == "area" and len(names) == len(line.gates):
        zoom = fmean(abs(_pictured_per_taped(*pair)) for pair in stops.values())
        changes["camera", "mm_per_pixel"] = f"{line.camera.mm_per_pixel / zoom:.5g}"
    for name, (distance_mm, first_mm, last_mm) in places.items():
        changes["gates", name, "distance"] = shown_mm(distance_mm)
        changes["gates", name, "first_nozzle"] = shown_mm(first_mm / zoom)
        changes["gates", name, "last_nozzle"] = shown_mm(last_mm / zoom)
    return changes


def _pictured_per_taped(near: _UnderBank, far: _UnderBank) -> float:
    return (far.pictured_mm - near.pictured_mm) / (far.taped_mm - near.taped_mm)


def _bank_places(
    line: Line, guide: Guide, name: str, near: _UnderBank, far: _UnderBank
) -> tuple[float, float, float]:
    """Its distance, and its first and last nozzle in the picture, whichever way round they are."""
    question = f"How far is it from the centre of nozzle 1 of {name} to that of its last?"
    length_mm = guide.ask_length_mm(question)
    taped_mm = far.taped_mm - near.taped_mm
    if not 0 < SHORTEST_BASE * length_mm < abs(taped_mm) < length_mm:
        raise SortdError(
            f"the two pieces were {abs(taped_mm):g} mm apart, on a bank of {length_mm:g} mm",
            "Begin again, with a piece near each end, and measure both from nozzle 1.",
        )
    scale = _pictured_per_taped(near, far)
    if abs(abs(scale) - 1) > SQUARE_WITHIN:
        raise SortdError(
            f"the camera saw the pieces {abs(scale * taped_mm):.0f} mm apart, and the tape "
            f"{abs(taped_mm):.0f} mm",
            "Check your figures, and run `sortd calibrate camera`. Raise or lower a line-scan "
            "camera until its pixels are as wide as camera.mm_per_pixel.",
        )
    if (askew_mm := abs(far.distance_mm - near.distance_mm)) > line.belt.tolerance_mm:
        guide.tell(
            f"{name} seems {askew_mm:.1f} mm askew. Square it to the camera, and repeat this."
        )
    first_mm = near.pictured_mm - scale * near.taped_mm
    return fmean((near.distance_mm, far.distance_mm)), first_mm, first_mm + scale * length_mm


def _inch_past_the_camera(
    line: Line, bench: Bench, watcher: BeltWatcher, guide: Guide, where: str
) -> tuple[float, Passing]:
    """How far the belt had run when the piece was laid, and the piece as the camera saw it."""
    feeder_mm = standing_at_mm(line, bench, guide, f"{LAY_AT_THE_FEEDER}{where}.")
    bench.passings.clear()
    with watcher.watching():
        guide.tell("Inch the belt past the camera, until sortd has seen the piece.")
        if not bench.run_until(lambda: bench.passings, TECHNICIAN_PATIENCE_S):
            raise no_piece_seen(line)
    if len(bench.passings) > 1:
        raise SortdError(
            f"the camera saw {len(bench.passings)} pieces", "Clean the belt, and begin again."
        )
    guide.tell("It has been seen.")
    return feeder_mm, bench.passings[0]
