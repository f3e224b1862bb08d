"""A frame whose time leaves its place in doubt."""

from collections import Counter

from sortd.model.verdicts import Detection, JudgedFrame
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.mounting import Direction
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import Span
from sortd.tracking.survey import Survey
from tests.tracking.scripted_line import CAMERA_MM, LINE, judged_frame, verdict


def test_outline_on_unwatched_belt_does_not_speak_against_the_right_place():
    """Laid 8 mm further on, the first two outlines would explain the pair's shadow as well."""
    line, counters = Line.model_validate(LINE), Counter()
    belt, belt_map = BeltMotion(line, counters), BeltMap(line.belt)
    belt.watched_from_mm, belt.reported_to_mm = -10, 100
    spans = [Span(-10, 10), Span(12, 32)]
    shadows = [Shadow(1, 1, 0, None, span=each, pulse_mm=CAMERA_MM) for each in spans]
    for shadow in shadows:
        belt_map.add_shadow(shadow)
    outlines = [(-17, -11.7), (-10, 0.7), (1, 10), (12, 19)]
    detections = [
        Detection(verdict(None), start, end, (start + end) / 2, -3, 3, open_end=end == 19)
        for start, end in outlines
    ]
    survey = Survey(line, belt, belt_map, counters, Direction(-1, is_proven=True))
    frame = JudgedFrame(judged_frame(None).blank, 38, tuple(detections))
    survey.add(Match(frame, [shadows[0]], doubt_s=0.01, is_sure=False))
    assert [(piece.place, piece.verdict) for piece in survey.pieces(0)] == [(spans[0], None)]
    assert counters["frames-ambiguous"] == 1
