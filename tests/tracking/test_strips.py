"""Slabs that outrun the view, with vision's joining acted by hand."""

import pytest

from sortd.line import events
from sortd.model.reasons import Reason
from sortd.model.records import Outcome
from sortd.model.strips import FramePlaced, JudgedBelt, NewStrip, Picturing
from sortd.model.verdicts import Detection
from sortd.protocol.blocks import PulseFlag, PulseMode
from tests.tracking.scripted_line import LINE, VIEW_MM, ScriptedLine, judged_frame, verdict
from tests.tracking.test_gates import fates

BELT = LINE["belt"] | {"longest_piece": "120 mm"}
STRETCH_MM = 34


def slab_line(**camera):
    line = ScriptedLine(belt=BELT, camera=LINE["camera"] | camera)
    line.handle(events.FromVision(Picturing(VIEW_MM)))
    line.run(1)
    return line


def feed_slab(line):
    """Three stretches, 100 mm in all. Returns its lead, once the last has been pictured."""
    lead_mm = line.now_ms + 25
    line.shade(25, STRETCH_MM, flags=PulseFlag.CUT_AT_TRAIL)
    line.shade(25 + STRETCH_MM, STRETCH_MM, flags=PulseFlag.CUT_AT_TRAIL | PulseFlag.CUT_AT_LEAD)
    line.shade(25 + 2 * STRETCH_MM, 32, flags=PulseFlag.CUT_AT_LEAD)
    line.run(165)
    return lead_mm


def judge(line, start_mm, end_mm, strip=1):
    seen = verdict(None, "right", length_mm=end_mm - start_mm)
    outline = Detection(seen, start_mm, end_mm, (start_mm + end_mm) / 2, -20, 20)
    judged = JudgedBelt(strip, line.now_ms - 30, judged_frame(None).blank, (outline,))
    line.handle(events.FromVision(judged))


def test_each_picture_is_placed_for_vision_and_the_slab_has_one_record():
    line = slab_line()
    assert (line.request.pulse_mode, line.request.pulse_counts) == (PulseMode.SHADOWS, 340)
    lead_mm = feed_slab(line)
    strip, *placed = line.to_vision
    assert strip == NewStrip(1) and all(isinstance(each, FramePlaced) for each in placed)
    assert [each.centre_mm - lead_mm for each in placed] == pytest.approx([17, 51, 84], abs=0.1)
    assert [each.shows_front for each in placed] == [True, False, False]
    judge(line, lead_mm, lead_mm + 100)
    assert fates(line) == [(Outcome.FIRED, None)]
    assert (line.records[0].sequence, line.records[0].length_mm) == (1, 100)
    assert line.commands[0].position / 10 == pytest.approx(lead_mm + 50 + 300 - 2, abs=0.3)


def test_slab_that_vision_saw_only_part_of_rides_on():
    line = slab_line()
    lead_mm = feed_slab(line)
    judge(line, lead_mm, lead_mm + 66)
    assert fates(line) == [(Outcome.RODE_ON, "too-long")]


def test_slab_with_a_picture_missing_has_one_record_however_many_parts_vision_saw():
    line = slab_line()
    lead_mm = feed_slab(line)
    broken = verdict(None, None, reason=Reason.NO_FRAME, length_mm=None)
    parts = [Detection(broken, lead_mm + at, lead_mm + at + 30, 0, -20, 20) for at in (0, 35, 70)]
    line.handle(events.FromVision(JudgedBelt(1, line.now_ms, broken, tuple(parts))))
    assert fates(line) == [(Outcome.RODE_ON, None)]
    assert line.records[0].verdict.reason == "no-frame"


def test_verdict_from_before_a_stop_of_the_belt_is_not_used():
    line = slab_line()
    line.epoch += 1
    line.run(1)
    lead_mm = feed_slab(line)
    judge(line, lead_mm, lead_mm + 100, strip=1)
    assert fates(line) == [(Outcome.RODE_ON, "no-frame")]


def test_line_scan_camera_is_pulsed_once_ahead_of_the_front():
    request = slab_line(sensor="line").request
    assert request.pulse_mode == PulseMode.FRONTS
    assert (request.pulse_counts / 2 + request.camera_counts) / 10 == 50 - 15
