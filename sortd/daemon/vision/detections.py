"""Puts what vision saw in a frame into the terms that control knows: verdicts and millimetres."""

from dataclasses import replace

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
            verdict=_verdict(blank, judged),
            start_mm=from_centre_mm(place.start, along),
            end_mm=from_centre_mm(place.end, along),
            centre_mm=from_centre_mm(place.centre, along),
            left_mm=from_centre_mm(place.start, 1 - along),
            right_mm=from_centre_mm(place.end, 1 - along),
            open_start=place.open_start[along],
            open_end=place.open_end[along],
        )

    return JudgedFrame(blank, size_px[along] * mm_per_pixel, tuple(map(detection, judgements)))


def _verdict(blank: Verdict, judged: Judgement) -> Verdict:
    is_judged = judged.reason or judged.class_name
    return replace(
        blank,
        class_name=judged.class_name,
        best=judged.best,
        confidence=judged.confidence,
        lane=judged.lane,
        reason=judged.reason if is_judged else blank.reason,
        length_mm=judged.length_mm,
        centre_px=judged.piece.place.centre,
    )
