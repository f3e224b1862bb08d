"""Puts what vision saw in a frame into the terms that control knows: verdicts and millimetres."""

from sortd.devices.camera.shutter import TimedShot
from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, JudgedFrame, Verdict
from sortd.settings.line import Line
from sortd.vision.imaging.frame import Frame
from sortd.vision.sorter import Judgement


def judged_frame(
    line: Line, frame: Frame, blank: Verdict, judgements: list[Judgement]
) -> JudgedFrame:
    """It has a detection for each judgement, in the same order."""
    along = "xy".index(line.camera.axis)
    size_px, mm_per_pixel = (frame.width, frame.height), line.camera.mm_per_pixel

    def from_centre_mm(point_px: tuple[float, float], axis: int) -> float:
        return (point_px[axis] - size_px[axis] / 2) * mm_per_pixel

    def detection(judged: Judgement) -> Detection:
        place = judged.piece.place
        return Detection(
            verdict=verdict_on(judged, blank, place.centre),
            start_mm=from_centre_mm(place.start, along),
            end_mm=from_centre_mm(place.end, along),
            centre_mm=from_centre_mm(place.centre, along),
            left_mm=from_centre_mm(place.start, 1 - along),
            right_mm=from_centre_mm(place.end, 1 - along),
            open_start=place.open_start[along],
            open_end=place.open_end[along],
        )

    return JudgedFrame(blank, size_px[along] * mm_per_pixel, tuple(map(detection, judgements)))


def blank_verdict(
    reason: Reason, timed: TimedShot | None = None, recipe_version: str | None = None
) -> Verdict:
    return Verdict(
        frame_id=timed.shot.frame_id if timed else 0,
        timestamp_ns=(timed.shot.timestamp_ns or 0) if timed else 0,
        taken=timed.taken if timed else None,
        arrived_s=timed.shot.arrived_s if timed else 0.0,
        vision_s=0.0,
        recipe_version=recipe_version,
        class_name=None,
        best=None,
        confidence=0.0,
        lane=None,
        reason=reason,
        length_mm=None,
    )


def verdict_on(
    judged: Judgement, blank: Verdict, centre_px: tuple[float, float] | None = None
) -> Verdict:
    """A piece that was only outlined keeps the reason of `blank`."""
    place = judged.piece.place
    return Verdict(  # `replace` takes three times as long
        frame_id=blank.frame_id,
        timestamp_ns=blank.timestamp_ns,
        taken=blank.taken,
        arrived_s=blank.arrived_s,
        vision_s=blank.vision_s,
        recipe_version=blank.recipe_version,
        class_name=judged.class_name,
        best=judged.best,
        confidence=judged.confidence,
        lane=judged.lane,
        reason=judged.reason if judged.reason or judged.class_name else blank.reason,
        length_mm=judged.length_mm,
        centre_px=centre_px,
        slab=judged.slab,
        in_part=judged.slab is not None and not place.is_clear_of_edges,
        unlikeness=judged.unlikeness,
    )
