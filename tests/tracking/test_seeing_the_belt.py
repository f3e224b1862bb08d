"""Pictures placed on the belt, against a fork and a camera that are scripted apart."""

from itertools import permutations

import pytest

from sortd.model.reasons import Reason
from sortd.model.records import Outcome
from sortd.protocol.blocks import Input, PulseFlag
from sortd.settings.line import Line
from tests.tracking.scripted_line import LINE, ScriptedLine
from tests.tracking.test_gates import fates

FIRED = (Outcome.FIRED, None)
BELT = LINE["belt"] | {"ramp_time": "0.3 s"}
LONG_STROKES = {name: gate | {"max_stroke": "100 ms"} for name, gate in LINE["gates"].items()}


def lanes(line):
    line.run(1000)
    return [each.lane if each.outcome is Outcome.FIRED else None for each in line.records]


def touching_pair(line, after_mm=5):
    line.shade(after_mm, 28), line.lay(after_mm, "left", 14), line.lay(after_mm + 14, "right", 14)


@pytest.mark.parametrize(("travel", "sign"), [("right", 1), ("left", -1)])
def test_pieces_that_touch_each_go_to_their_own_lane(travel, sign):
    line = ScriptedLine(belt=BELT, camera=LINE["camera"] | {"travel": travel})
    line.sign = sign
    touching_pair(line)
    assert lanes(line) == ["left", "right"]
    assert [(each.sequence, each.offset_mm) for each in line.records] == [(1, 0), (1, 14)]


@pytest.mark.parametrize("sign", [1, -1])
def test_line_file_that_names_only_the_axis_learns_the_direction_before_it_trusts_a_pair(sign):
    line = ScriptedLine(belt=BELT, camera=LINE["camera"] | {"travel": "x"})
    line.sign = sign
    touching_pair(line)
    for number in range(8):
        line.feed(100 + 80 * number), line.feed(125 + 80 * number, "right")
    touching_pair(line, 800)
    line.run(500)
    assert lanes(line) == [None, *["left", "right"] * 9]
    assert (line.records[0].reason, line.records[0].pieces) == ("touching", 2)


@pytest.mark.parametrize("tolerance_mm", [1, 6, 12])
def test_no_tolerance_lets_a_second_piece_hide_in_a_shadow(tolerance_mm):
    line = ScriptedLine(belt=BELT | {"tolerance": f"{tolerance_mm} mm"}, gates=LONG_STROKES)
    line.shade(45, 14), line.lay(45, length_mm=10)
    assert fates(line) == [(Outcome.RODE_ON, "too-long")]


def test_pieces_abreast_ride_on_unless_they_share_a_lane():
    line = ScriptedLine(belt=BELT, gates=LONG_STROKES)
    line.feed(5, "left", across_mm=-4), line.lay(6, "right", 8, across_mm=4)
    line.feed(95, "left", across_mm=-4), line.lay(96, "left", 8, across_mm=4)
    assert fates(line) == [(Outcome.RODE_ON, "crowded")] * 2 + [FIRED] * 2
    assert len(line.commands) == 1


@pytest.mark.parametrize(("across_mm", "records"), [(4, 1), (8, 2)])
def test_foreign_outline_against_anothers_side_may_be_half_of_it(across_mm, records):
    line = ScriptedLine(belt=BELT)
    line.feed(5, "left"), line.lay(5, None, across_mm=across_mm, reason=Reason.FOREIGN)
    assert lanes(line) == [None] * records
    assert sum(each.pieces for each in line.records) == records


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_shreds_of_one_piece_give_one_record_in_whatever_order_they_come(order):
    """The third lies against the first two only once they have been joined."""
    line, shreds = ScriptedLine(belt=BELT), [(5, 4, -5), (5, 8, 0), (9, 5, -8)]
    line.shade(5, 9)
    for after_mm, length_mm, across_mm in (shreds[n] for n in order):
        line.lay(after_mm, None, length_mm, across_mm, reason=Reason.FOREIGN)
    assert lanes(line) == [None]


@pytest.mark.parametrize("order", [1, -1])
def test_foreign_stub_joins_a_longer_foreign_outline_whichever_comes_first(order):
    line = ScriptedLine(belt=BELT)
    line.shade(5, 18)
    for after_mm, length_mm in [(5, 14), (19, 4)][::order]:
        line.lay(after_mm, None, length_mm, reason=Reason.FOREIGN)
    assert lanes(line) == [None]


def test_foreign_stub_between_two_outlines_may_be_a_band_across_one_piece():
    line = ScriptedLine(belt=BELT)
    line.shade(5, 28), line.lay(5, "left", 12), line.lay(21, "right", 12)
    line.lay(17, None, 4, reason=Reason.FOREIGN)
    assert lanes(line) == [None]


def test_foreign_stub_against_anothers_end_may_be_part_of_it():
    line = ScriptedLine(belt=BELT)
    line.shade(5, 18), line.lay(5, "left", 14), line.lay(19, None, 4, reason=Reason.FOREIGN)
    assert lanes(line) == [None]


def test_piece_that_only_the_camera_saw_is_in_the_way_and_has_a_record():
    line = ScriptedLine()
    line.feed(25, length_mm=4), line.lay(30.5, "right", 5)
    assert fates(line) == [(Outcome.RODE_ON, "crowded"), (Outcome.RODE_ON, "missed-by-fork")]


def test_stroke_moves_off_centre_to_clear_a_neighbour():
    alone, crowded = ScriptedLine(belt=BELT), ScriptedLine(belt=BELT)
    alone.feed(25, length_mm=8)
    crowded.feed(25, length_mm=8), crowded.feed(33.7, None)
    assert (lanes(alone), lanes(crowded)) == (["left"], ["left", None])
    assert 0 < alone.commands[0].position - crowded.commands[0].position < 20


@pytest.mark.parametrize(
    ("sensed", "length_mm", "second"), [((), 18, None), ((1,), 18, "right"), ((1,), 22, None)]
)
def test_neighbour_is_gone_only_if_a_sensor_saw_it_taken_and_it_cannot_be_two(
    sensed, length_mm, second
):
    left = LINE["gates"]["left"] | {"feedback": bool(sensed)}
    line = ScriptedLine(belt=BELT, gates=LINE["gates"] | {"left": left}, sensed=sensed)
    line.feed(45 - length_mm, "left", length_mm), line.feed(46, "right", 3)
    assert lanes(line) == ["left", second]
    assert [each.confirmed for each in line.records] == [bool(sensed), False]


def test_chain_that_is_cut_into_two_pictures_gives_each_piece_one_record():
    line = ScriptedLine(belt=BELT)
    line.shade(5, 40, flags=PulseFlag.CUT_AT_TRAIL), line.shade(45, 14, flags=PulseFlag.CUT_AT_LEAD)
    line.lay(5, "left", 16), line.lay(21, "right", 20), line.lay(41, "left", 18)
    assert lanes(line) == ["left", "right", "left"]


def test_piece_that_ends_at_the_edge_of_the_view_is_judged_by_the_next_frame():
    """Which shows that a small piece, out of view before, is joined to it."""
    line = ScriptedLine(belt=BELT)
    line.shade(5, 40, flags=PulseFlag.CUT_AT_TRAIL), line.shade(45, 16, flags=PulseFlag.CUT_AT_LEAD)
    line.lay(5, "left", 25), line.lay(30, "right", 26.5)
    line.run(80)
    line.lay(-50, None, 31, reason=Reason.TOUCHING), line.take_away(1)
    assert lanes(line) == ["left", None]
    assert line.records[1].length_mm == pytest.approx(31)


def test_piece_abreast_of_one_that_no_frame_shows_whole_rides_on():
    line = ScriptedLine(belt=BELT)
    line.shade(5, 40, flags=PulseFlag.CUT_AT_TRAIL), line.shade(45, 14, flags=PulseFlag.CUT_AT_LEAD)
    line.lay(5, "left", 53, across_mm=-8), line.lay(45, "right", 14, across_mm=8)
    assert lanes(line) == [None, None]


def last_reach_mm(line):
    """The furthest place that the first gate's last stroke blows on."""
    gate, command = Line.model_validate(LINE).gates["left"], line.commands[-1]
    open_mm = 1000 * (command.stroke_us / 1e6 + gate.closing_delay_s)
    return command.position / 10 - gate.distance_mm + open_mm + gate.width_mm / 2


@pytest.mark.parametrize("next_frame", [True, False])
def test_front_of_a_piece_just_before_a_cut_is_not_taken_for_its_neighbours_rim(next_frame):
    line = ScriptedLine(belt=BELT)
    front_mm = line.now_ms + 40
    line.shade(5, 40, flags=PulseFlag.CUT_AT_TRAIL)
    line.shade(45, 20, frame=next_frame, flags=PulseFlag.CUT_AT_LEAD)
    line.lay(5, "left", 29), line.lay(34, "left", 6), line.lay(40, None, 25)
    line.run(1000)
    assert line.commands and last_reach_mm(line) < front_mm


@pytest.mark.parametrize("hidden_from_mm", [30, 37])
def test_piece_whose_frame_is_lost_is_not_hidden_by_one_abreast(hidden_from_mm):
    line = ScriptedLine(belt=BELT)
    line.shade(5, 40, frame=False, flags=PulseFlag.CUT_AT_TRAIL)
    line.shade(45, 10, flags=PulseFlag.CUT_AT_LEAD)
    line.lay(5, "left", 25), line.lay(35, "left", 20, across_mm=4)
    line.lay(hidden_from_mm, "right", 44 - hidden_from_mm, across_mm=-4)
    assert not any(lanes(line))


def test_end_of_a_chain_with_no_pictures_gets_no_record_of_its_own():
    line, cuts = ScriptedLine(belt=BELT), PulseFlag.CUT_AT_LEAD | PulseFlag.CUT_AT_TRAIL
    line.shade(5, 40, frame=False, flags=PulseFlag.CUT_AT_TRAIL)
    line.shade(45, 40, frame=False, flags=cuts)
    line.shade(85, 3, frame=False, flags=PulseFlag.CUT_AT_LEAD)
    assert fates(line) == [(Outcome.RODE_ON, "no-frame")]
    assert (line.records[0].length_mm, line.records[0].pieces) == (83, 3)


def test_beam_that_flickers_within_a_piece_still_gives_one_record():
    line = ScriptedLine(belt=BELT, gates=LONG_STROKES)
    line.shade(25, 4), line.shade(31, 10), line.lay(25, length_mm=16)
    assert lanes(line) == ["left"]


def test_flicker_at_the_front_of_a_clump_that_runs_out_of_view_adds_no_record():
    line = ScriptedLine(belt=BELT)
    line.shade(25, 5), line.shade(31, 33), line.lay(25, None, 39, reason=Reason.TOUCHING)
    assert lanes(line) == [None]
    assert line.records[0].pieces == 2


def test_outline_longer_than_any_piece_counts_as_two():
    line = ScriptedLine()
    line.feed(length_mm=36)
    assert fates(line) == [(Outcome.RODE_ON, "too-long")]
    assert line.records[0].pieces == 2


def test_slab_that_outruns_the_view_is_aimed_at_by_the_fork():
    line = ScriptedLine(belt=BELT | {"longest_piece": "100 mm"})
    line.slabs = True
    centre_mm = line.feed(length_mm=90)
    assert lanes(line) == ["left"]
    assert line.commands[0].position / 10 == pytest.approx(centre_mm + 200 - 2, abs=0.2)


@pytest.mark.parametrize("off_mm", [-9, 9])
def test_roughly_measured_camera_distance_costs_no_piece(off_mm):
    line = ScriptedLine(belt=BELT)
    line.camera_off_mm = off_mm
    line.feed(5, "left"), line.feed(31, "right", 14), line.feed(58, "left", 8)
    assert lanes(line) == ["left", "right", "left"]


def test_pulses_too_close_to_tell_apart_by_time_are_told_apart_by_their_pictures():
    line = ScriptedLine(belt=BELT, camera=LINE["camera"] | {"trigger_delay": "25 ms"})
    line.feed(5, "left", 12), line.feed(22, "right", 12), line.feed(42, "left", 12)
    assert lanes(line) == ["left", "right", "left"]


def test_no_more_is_sent_than_the_controller_holds_and_the_loss_is_named():
    line = ScriptedLine(belt=BELT)
    line.extras = {"queue_size": 1}
    for number in range(12):
        line.feed(5 + 16 * number, "right", 4)
    line.run(500)
    assert line.most_queued == 1
    assert {each.reason for each in line.records} == {None, Reason.QUEUE_FULL}
    assert "queue-full" in line.alarms


def test_output_that_the_controller_lacks_holds_the_line():
    line = ScriptedLine()
    line.extras = {"gates": 1}
    line.run(2)
    assert line.alarms == {"controller-too-small"}
    assert line.request.state.name == "HELD"


def test_air_that_failed_between_two_replies_leaves_the_outcome_unknown():
    line = ScriptedLine(inputs={"air_pressure": True})
    line.extras = {"seen_inputs": Input.LOW_AIR}
    line.feed()
    assert fates(line) == [(Outcome.UNKNOWN, None)]


@pytest.mark.parametrize(
    ("gap_mm", "rejects", "fate"),
    [
        (4, None, FIRED),
        (3.2, None, (Outcome.UNKNOWN, Reason.CROWDED)),
        (2, None, (Outcome.RODE_ON, Reason.CROWDED)),
        (3.2, "right", (Outcome.FIRED, Reason.CROWDED)),
    ],
)
def test_scanned_stroke_that_is_only_likely_to_take_its_piece_claims_nothing(gap_mm, rejects, fate):
    controller = {"scan": "2 ms", "stamps": "scan", "output_delay": "1 ms"}
    gates = LONG_STROKES | {"right": LONG_STROKES["right"] | {"distance": "400 mm"}}
    line = ScriptedLine(belt=BELT, controller=controller, gates=gates, rejects=rejects)
    line.feed(505, "left", 10), line.feed(515 + gap_mm, None, 10, reason=None)
    line.run(800)
    assert fates(line)[0] == fate
    assert line.records[0].lane == (None if fate[0] is Outcome.RODE_ON else rejects or "left")
