"""Distances and the picture's scale, from one piece that is inched along the line.

Each distance is read from the encoder, so it is in the very counts that will fire the gates.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from sortd.commissioning.bench import Bench
from sortd.commissioning.calibration.belt import no_piece_seen
from sortd.commissioning.calibration.guide import Guide
from sortd.devices.camera.camera import Camera
from sortd.model.errors import InputError, SortdError
from sortd.protocol.blocks import Input
from sortd.settings.line import Line
from sortd.settings.units import LENGTH
from sortd.settings.yaml.editing import Changes
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import Rejection, cut_out

LEAST_SHIFT = 0.15  # of the picture: over less, one count or one pixel weighs too much
MOST_SKEW = 0.2  # across the picture for each pixel along it
ATTEMPTS = 5
TRAVELS = (("left", "right"), ("up", "down"))  # by axis: towards lower pixel numbers, and higher

# Has the technician bring the piece to a place, and gives its distance from the fork.
Stop = Callable[[str], float]
# Of the one whole piece in a picture, from its centre.
Offset = Callable[[Frame], tuple[float, float] | None]


@dataclass(frozen=True, slots=True)
class PieceInView:
    past_fork_mm: float
    from_centre_px: tuple[float, float]
    picture_px: tuple[int, int]


def calibrate_camera(line: Line, bench: Bench, camera: Camera, guide: Guide) -> Changes:
    if line.camera.sensor == "line":
        raise InputError(
            "a line-scan camera has no view for a standing piece to cross",
            "Measure camera.distance with a tape. camera.mm_per_pixel is its encoder divider, "
            "in the controller's counts, over belt.counts_per_mm.",
            line.source.place("camera", "sensor"),
        )
    return cross_the_view(_Marker(line, bench, guide).stop, _offset_px, camera, guide)


def cross_the_view(stop: Stop, offset_px: Offset, camera: Camera, guide: Guide) -> Changes:
    sight = partial(_sight, stop, offset_px, camera, guide)
    first = sight("Inch the belt until the piece is just wholly in view.")
    instruction = "Inch it on, as far as the piece stays wholly in view."
    for _ in range(ATTEMPTS):
        second = sight(instruction)
        shift_px = np.subtract(second.from_centre_px, first.from_centre_px)
        axis = int(np.argmax(np.abs(shift_px)))
        moved_mm = second.past_fork_mm - first.past_fork_mm
        if moved_mm and abs(shift_px[axis]) >= LEAST_SHIFT * first.picture_px[axis]:
            break
        guide.tell("The piece has not moved far enough across the picture.")
    else:
        raise SortdError("the piece did not cross the picture", "Use a smaller piece.")
    if abs(shift_px[1 - axis]) > MOST_SKEW * abs(shift_px[axis]):
        raise SortdError(
            "the piece crossed the picture at a slant",
            "Turn the camera so that an edge of the picture runs along the belt.",
        )
    centred_mm = first.past_fork_mm - first.from_centre_px[axis] * moved_mm / shift_px[axis]
    return {
        ("camera", "distance"): shown_mm(centred_mm),
        ("camera", "mm_per_pixel"): f"{abs(moved_mm) / np.hypot(*shift_px):.4g}",
        ("camera", "travel"): TRAVELS[axis][int(shift_px[axis] * moved_mm > 0)],
    }


def calibrate_gates(line: Line, bench: Bench, guide: Guide, names: Sequence[str]) -> Changes:
    marker = _Marker(line, bench, guide)
    changes: dict[tuple[str, ...], str] = {}
    for name in names:
        instruction = f"Inch the belt until the piece's centre is level with the centre of {name}."
        changes["gates", name, "distance"] = shown_mm(marker.stop(instruction))
    if line.inputs.exit_fork_mm and len(names) == len(line.gates):
        instruction = "Inch the belt until the piece's centre is in the exit fork's beam."
        changes["inputs", "exit_fork"] = shown_mm(marker.stop(instruction))
    return changes


def standing_at_mm(line: Line, bench: Bench, guide: Guide, instruction: str) -> float:
    """How far the belt has run, once the technician has done that and it stands."""
    _check_encoder(line)
    for _ in range(ATTEMPTS):
        guide.wait(instruction)
        if not bench.catch_up().inputs & (Input.MOVING | Input.REVERSING):
            return bench.belt.position_mm
        guide.tell("The belt is still moving.")
    raise SortdError("the encoder never stood still", "Check its cable's shield.")


def _check_encoder(line: Line) -> None:
    if not line.belt.encoder:
        raise InputError(
            "with no encoder, sortd cannot tell how far the belt was inched",
            "Measure the distances and the view's width with a tape, and type them in.",
            line.source.place("belt", "encoder"),
        )


class _Marker:
    """The piece, once it has been through the fork."""

    def __init__(self, line: Line, bench: Bench, guide: Guide) -> None:
        _check_encoder(line)
        self._line, self._bench, self._guide = line, bench, guide
        bench.client.settings["camera_counts"] = 0  # report the piece as it clears the fork
        guide.wait("Stop the belt and clear it. Put one small dark piece just before the fork.")
        bench.catch_up()
        bench.passings.clear()

    def stop(self, instruction: str) -> float:
        position_mm = standing_at_mm(self._line, self._bench, self._guide, instruction)
        passings = self._bench.passings
        if not passings:
            raise no_piece_seen(self._line)
        if len(passings) > 1:
            raise SortdError(
                f"the fork's beam was broken {len(passings)} times",
                "Begin again with one piece, and keep hands out of the beam.",
            )
        return position_mm - passings[0].centre_mm


def _sight(
    stop: Stop, offset_in: Offset, camera: Camera, guide: Guide, instruction: str
) -> PieceInView:
    for _ in range(ATTEMPTS):
        past_fork_mm = stop(instruction)
        frame = camera.snapshot()
        if (offset_px := offset_in(frame)) is not None:
            return PieceInView(past_fork_mm, offset_px, (frame.width, frame.height))
        guide.tell("The camera does not see one whole piece.")
    raise SortdError(
        "the camera did not find the piece",
        "Look at a picture from `sortd capture`. Use a piece that stands out from the belt.",
    )


def _offset_px(frame: Frame) -> tuple[float, float] | None:
    found = cut_out(frame, "nugget")
    if isinstance(found, Rejection):
        return None
    size = np.array([frame.width, frame.height])
    moments = cv2.moments(((found.outline - 0.5) * size).astype(np.float32))
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def shown_mm(length_mm: float) -> str:
    return LENGTH.show(round(length_mm, 1))
