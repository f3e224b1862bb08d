"""Which pieces a frame is a picture of. Their neighbours in it get frames of their own."""

from sortd.model.verdicts import Detection, JudgedFrame
from sortd.settings.line import Line

_SAME_SHARE = 0.03  # of a piece's length: how far two outlines of it may differ


class Subjects:
    def __init__(self, line: Line) -> None:
        self._debounce_mm = line.fork.debounce_mm
        self._least_travel_mm = line.belt.shortest_piece_mm / 2
        self._last: list[Detection] = []

    def of(self, frame: JudgedFrame) -> list[int]:
        """Places among the frame's detections, the most central first. Call it for every frame."""
        detections = frame.detections
        by_distance = sorted(range(len(detections)), key=lambda n: detections[n].off_centre_mm)
        shadow = self._one_shadow(detections, by_distance)
        shown = [n for n in shadow if detections[n].off_centre_mm <= 0 or _is_closed(detections[n])]
        # A long run of touching pieces is pictured more than once.
        last, self._last = self._last, [detections[n] for n in shown]
        return [n for n in shown if not any(self._is_same(detections[n], old) for old in last)]

    def _one_shadow(self, detections: tuple[Detection, ...], by_distance: list[int]) -> list[int]:
        """The central outline and all that the fork saw as one with it: what the pulse was for."""
        shadow = by_distance[:1]
        for number in by_distance[1:]:
            gaps_mm = (_gap_mm(detections[number], detections[known]) for known in shadow)
            if min(gaps_mm) <= self._debounce_mm:
                shadow.append(number)
        return shadow

    def _is_same(self, new: Detection, old: Detection) -> bool:
        """Whether it has only moved along the belt. Its twin would come to the same place."""
        travel_mm = new.centre_mm - old.centre_mm
        errors_mm = (
            new.start_mm - old.start_mm - travel_mm,
            new.end_mm - old.end_mm - travel_mm,
            new.left_mm - old.left_mm,
            new.right_mm - old.right_mm,
        )
        has_moved = abs(travel_mm) > self._least_travel_mm
        return has_moved and max(map(abs, errors_mm)) < _SAME_SHARE * (new.end_mm - new.start_mm)


def _gap_mm(one: Detection, other: Detection) -> float:
    return max(one.start_mm - other.end_mm, other.start_mm - one.end_mm)


def _is_closed(detection: Detection) -> bool:
    return not (detection.open_start or detection.open_end)
