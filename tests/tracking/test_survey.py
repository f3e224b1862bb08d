"""A frame whose time leaves its place in doubt."""

from collections import Counter

from sortd.model.verdicts import Detection, JudgedFrame
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.mounting import Direction
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Shadow
from sortd.tracking.placing import Placement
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


def test_piece_between_two_shadows_is_not_lost_under_a_neighbour_whose_place_is_in_doubt():
    """A beam that flickered within it gave its front to one shadow and its back to the next."""
    belt_map = BeltMap(Line.model_validate(LINE).belt)
    belt_map.add_shadow(shadow := Shadow(1, 1, 0, None, span=Span(19, 36), edge_doubt_mm=1))
    outlines = [
        Detection(verdict(None), start, end, (start + end) / 2, -3, 3)
        for start, end in [(13, 22), (22, 35)]
    ]
    frame = JudgedFrame(judged_frame(None).blank, 38, tuple(outlines))
    belt_map.add_frame(shadow, frame, -1, Placement(0, 2.5))
    (between,) = belt_map.missed_by_fork(100, -100)
    assert [piece.place for piece in between.pieces] == [Span(13, 22)]


def test_piece_that_two_frames_place_apart_is_not_also_missed_by_the_fork():
    belt_map = BeltMap(Line.model_validate(LINE).belt)
    shadows = [
        Shadow(1, 1, 0, None, span=each, edge_doubt_mm=1) for each in (Span(0, 2), Span(4, 16))
    ]
    outlines = [
        Detection(verdict(None), start, end, (start + end) / 2, -half, half)
        for start, end, half in [(0, 11, 4), (11, 16, 2)]
    ]
    frame = JudgedFrame(judged_frame(None).blank, 38, tuple(outlines))
    for shadow in shadows:
        belt_map.add_shadow(shadow)
    pieces = belt_map.add_frame(shadows[0], frame, -1, Placement(0, 0.2))
    pieces += belt_map.add_frame(shadows[1], frame, -1, Placement(2.8, 2.9))
    assert len(pieces) == 2 and not list(belt_map.missed_by_fork(100, -100))
