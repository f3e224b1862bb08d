"""A wide belt at 1 mm a millisecond, with vision acted by hand. Nozzles are 10 mm apart."""

import math
from dataclasses import replace

import pytest

from sortd.ipc.messages import TestFire
from sortd.line import events
from sortd.model.alarms import Alarm
from sortd.model.reasons import Reason
from sortd.model.records import Gap, LinesRead, Outcome, PieceRecord
from sortd.model.states import LineState, Mode
from sortd.model.strips import FramePlaced, JudgedBelt, NewStrip, Picturing, UnjudgedBelt
from sortd.model.verdicts import Detection
from sortd.model.windows import Window
from sortd.protocol.blocks import Input, Output, PulseMode, Result
from sortd.tracking.lookouts.second_pass import LONGEST_INFEED_MM
from tests.tracking.scripted_line import CAMERA_MM, LINE, ScriptedLine, judged_frame, verdict
from tests.tracking.test_gates import run_back_from

BANK = {
    "nozzles": 16,
    "first_nozzle": "-75 mm",
    "last_nozzle": "75 mm",
    "max_stroke": "100 ms",
}
BLOCK_MM = 10


class WideLine(ScriptedLine):
    def __init__(self, bank=(), is_judging=True, **changes):
        self.is_judging, self.unjudged, self.lost_mm, self.strip = is_judging, [], 0.0, 0
        self._outlines, self.from_mm = [], -math.inf
        gates = {name: gate | BANK | dict(bank) for name, gate in LINE["gates"].items()}
        belt = LINE["belt"] | {"longest_piece": "12 mm", "ramp_time": "1 s"}
        camera = LINE["camera"] | {"sensor": "line"}
        super().__init__(gates=gates, belt=belt, camera=camera, **changes)

    def answer_loads(self):
        self.handle(events.FromVision(Picturing(BLOCK_MM)))
        self._hear_of_strips()
        super().answer_loads()

    def put(self, after_mm, across_mm, lane="left", width_mm=8, **changes):
        """A piece 8 mm long, whose centre leaves the feeder this far from now."""
        centre_mm, seen = self.now_ms + after_mm, verdict(None, lane, length_mm=8, **changes)
        along = centre_mm - 4, centre_mm + 4, centre_mm
        across = across_mm - width_mm / 2, across_mm + width_mm / 2
        self._outlines.append(Detection(seen, *along, *across, centre_across_mm=across_mm))
        return centre_mm

    def cut_last_piece(self, seen_mm):
        """A gap hides all but so much of its tail."""
        whole = self._outlines.pop()
        start_mm, centre_mm = whole.end_mm - seen_mm, whole.end_mm - seen_mm / 2
        self._outlines.append(
            replace(whole, start_mm=start_mm, centre_mm=centre_mm, open_start=True)
        )

    def run(self, duration_ms):
        self.extras.setdefault("nozzles", 16)
        for _ in range(duration_ms):
            if self.now_ms % 50 == 0:
                self.shade(0, 50, frame=False)
            super().run(1)
            self._hear_of_strips()
            if self.is_judging and self.now_ms % BLOCK_MM == 5:
                self._judge(self.now_ms - CAMERA_MM)

    def _hear_of_strips(self):
        for message in [each for each in self.to_vision if isinstance(each, NewStrip)]:
            self.strip, self.lost_mm = message.strip, 0.0
            self.to_vision.remove(message)

    def _judge(self, seen_to_mm):
        whole = tuple(each for each in self._outlines if each.end_mm < seen_to_mm)
        self._outlines = [each for each in self._outlines if each not in whole]
        to_mm = min([seen_to_mm, *(each.start_mm for each in self._outlines)])
        taken = Window(self.now_ms / 1000 - 1e-4, self.now_ms / 1000)
        blank = judged_frame(taken, timestamp_ns=self.now_ms * 10**6).blank
        unjudged = tuple(each for each in self.unjudged if each.start_mm < seen_to_mm)
        self.unjudged = self.unjudged[len(unjudged) :]
        first_mm = seen_to_mm - BLOCK_MM - self.lost_mm
        judged = JudgedBelt(self.strip, to_mm, blank, whole, unjudged, self.from_mm, first_mm)
        self.handle(events.FromVision(judged))

    def opened(self):
        return [(each.gate, each.first_nozzle, each.nozzles) for each in self.commands]

    def fates(self):
        self.run(600)
        pieces = [each for each in self.records if isinstance(each, PieceRecord)]
        return [(each.outcome, each.reason) for each in pieces]


FIRED, RODE_ON = (Outcome.FIRED, None), (Outcome.RODE_ON, None)


def test_camera_is_pulsed_all_the_time_and_no_fork_is_missed():
    line = WideLine()
    line.run(500)
    assert (line.request.pulse_mode, line.request.pulse_counts) == (PulseMode.ALWAYS, 500)
    assert (line.alarms, line.records) == (set(), [])


@pytest.mark.parametrize(
    ("across_mm", "bank", "nozzles"),
    [
        (-45, {}, (3, 1)),
        (-40.5, {}, (3, 2)),
        (-45, {"first_nozzle": "75 mm", "last_nozzle": "-75 mm"}, (12, 1)),
    ],
)
def test_piece_gets_the_fewest_nozzles_that_are_sure_of_its_centre(across_mm, bank, nozzles):
    line = WideLine(bank)
    centre_mm = line.put(20, across_mm)
    assert line.fates() == [FIRED]
    assert line.opened() == [(1, *nozzles)]
    assert line.commands[0].position / 10 == pytest.approx(centre_mm + 200 - 2, abs=0.3)
    assert line.commands[0].stroke_us == 2000
    assert line.records[0].across_mm == across_mm
    assert sum(line.status.nozzle_strokes["left"]) == nozzles[1]


def test_pieces_abreast_go_to_their_own_lanes_if_no_nozzle_can_touch_both():
    line = WideLine()
    line.put(20, -45), line.put(20, -25, "right"), line.put(20, 5)
    assert line.fates() == [FIRED] * 3
    assert sorted(line.opened()) == [(1, 3, 1), (1, 8, 1), (2, 5, 1)]


def test_piece_that_reaches_under_its_neighbours_nozzle_keeps_it_shut():
    line = WideLine()
    line.put(20, -45), line.put(20, -36, None, reason=None)
    assert line.fates() == [(Outcome.RODE_ON, Reason.CROWDED), RODE_ON]
    assert not line.commands


def test_neighbours_that_go_the_same_way_share_a_stroke():
    line = WideLine()
    line.put(20, -45), line.put(23, -36)
    assert line.fates() == [FIRED] * 2
    assert line.opened() == [(1, 3, 2)]


@pytest.mark.parametrize(
    ("second", "outcome"), [(Result.LATE, Outcome.RODE_ON), (Result.FIRED, Outcome.UNKNOWN)]
)
def test_late_piece_is_in_doubt_only_if_its_neighbours_stroke_was_made(second, outcome):
    line = WideLine()
    line.results = [Result.LATE, second]
    line.put(10, 5, width_mm=12)
    line.put(13, 17, width_mm=6)
    line.run(1000)
    assert len(line.commands) == 2
    assert line.records[0].outcome is outcome


@pytest.mark.parametrize(
    ("result", "outcome"), [(Result.LATE, Outcome.RODE_ON), (Result.FIRED, Outcome.UNKNOWN)]
)
def test_good_piece_is_in_doubt_only_if_the_reject_stroke_beside_it_was_made(result, outcome):
    line = WideLine(rejects="left")
    line.run(300)
    line.commands.clear()
    line.results = [result]
    line.put(10, -45)
    line.put(11, -37, None, reason=None)
    assert line.fates()[1][0] is outcome
    assert len(line.commands) == 1


def test_no_more_valves_open_at_once_than_the_air_can_feed():
    line = WideLine({"max_open": 2})
    for across_mm in (-65, -35, -5):
        line.put(20, across_mm)
    line.put(40, 25)
    assert line.fates() == [FIRED, FIRED, (Outcome.RODE_ON, Reason.GATE_BUSY), FIRED]


def test_piece_beyond_the_last_nozzle_is_not_fired_at():
    line = WideLine()
    line.put(20, 84)
    assert line.fates() == [(Outcome.RODE_ON, Reason.OUT_OF_REACH)]


def test_unjudged_belt_counts_as_occupied_and_is_shown_as_a_gap():
    line = WideLine()
    beside_mm = line.put(20, -45)
    line.put(90, -45)
    line.unjudged = [UnjudgedBelt(beside_mm + 3, beside_mm + 40, Reason.OVERLOAD)]
    line.run(100)
    assert Alarm.LATE_VERDICTS in line.alarms
    assert line.fates() == [(Outcome.RODE_ON, Reason.CROWDED), FIRED]
    assert Gap(None, "overload") in line.records
    assert line.status.counters["unjudged-mm"] == 37


@pytest.mark.parametrize(
    ("reason", "was_read", "lines"),
    [
        (Reason.OVERLOAD, False, [LinesRead(-1950), LinesRead(-2450, 0), LinesRead(-400)]),
        (Reason.OVERLOAD, True, [LinesRead(-1950), LinesRead(-2450), LinesRead(-2950)]),
        (Reason.LIGHT_LOST, True, [LinesRead(-1950), LinesRead(-2450), LinesRead(-2950)]),
    ],
)
def test_record_says_from_which_line_vision_had_read_without_a_gap(reason, was_read, lines):
    line = WideLine()
    line.from_mm = 0.0
    for centre_mm in (200, 250, 300):
        line.put(centre_mm - line.now_ms, -45)
    line.unjudged = [UnjudgedBelt(245, 255, reason, was_read)]
    line.fates()
    assert [each.lines_read for each in line.records if isinstance(each, PieceRecord)] == lines


@pytest.mark.parametrize(("seen_mm", "fates"), [(1.4, []), (4, [FIRED])])
def test_what_may_be_a_crumb_at_the_edge_of_a_gap_is_ejected_and_not_recorded(seen_mm, fates):
    line = WideLine(rejects="left")
    end_mm = line.put(300, -45, None, reason=Reason.NO_FRAME) + 4
    line.cut_last_piece(seen_mm)
    line.unjudged = [UnjudgedBelt(end_mm - 40, end_mm - seen_mm, Reason.NO_FRAME)]
    assert line.fates() == fates
    assert Gap(None, "no-frame") in line.records
    assert Alarm.PASSED_UNCHECKED not in line.alarms


def test_reject_bank_sweeps_unjudged_belt_from_side_to_side_so_nothing_escapes():
    line = WideLine(rejects="left")
    unwanted_mm = line.put(300, -45)
    line.unjudged = [UnjudgedBelt(unwanted_mm + 2, unwanted_mm + 72, Reason.NO_FRAME)]
    line.run(200)
    line.commands.clear()
    assert line.fates() == [FIRED]
    covered_mm = sum(each.nozzles * each.stroke_us / 1000 for each in line.commands)
    assert covered_mm > 16 * 68
    assert Alarm.PASSED_UNCHECKED not in line.alarms


def test_unjudged_belt_that_the_air_cannot_sweep_is_said_to_have_passed_unchecked():
    line = WideLine({"max_open": 4}, rejects="left")
    line.unjudged = [UnjudgedBelt(line.now_ms + 300, line.now_ms + 330, Reason.NO_FRAME)]
    line.run(900)
    (alarm,) = [each for each in line.status.alarms if each.name is Alarm.PASSED_UNCHECKED]
    assert "30 mm of belt" in alarm.detail and not line.commands


def test_clump_is_ejected_across_its_width():
    line = WideLine(rejects="left")
    line.put(300, -40, None, width_mm=30, reason=Reason.TOUCHING)
    line.run(200)
    line.commands.clear()
    assert line.fates() == [FIRED]
    assert (line.opened(), line.records[0].pieces) == ([(1, 2, 4)], 2)


def test_outline_with_a_neck_that_one_piece_could_fill_is_ejected_whole_and_counted_once():
    line = WideLine(rejects="left")
    line.put(300, -40, None, width_mm=12, reason=Reason.TOUCHING)
    line.run(200)
    line.commands.clear()
    assert line.fates() == [FIRED]
    assert (line.opened(), line.records[0].pieces) == ([(1, 3, 2)], 1)
    assert line.commands[0].stroke_us > 4000


def test_unwanted_outline_that_is_wider_than_any_piece_is_ejected_across_its_width():
    line = WideLine(rejects="left")
    line.put(300, -45, width_mm=17)
    line.run(200)
    line.commands.clear()
    assert line.fates() == [FIRED]
    assert line.opened() == [(1, 2, 3)]


def test_camera_that_goes_blind_holds_the_feeder_and_leaves_one_gap():
    line = WideLine()
    line.is_judging = False
    line.run(3500)
    assert line.status.state is LineState.HELD
    assert line.records == [Gap(None, "no-frame")]


@pytest.mark.parametrize(
    ("inputs", "is_blamed"), [(0, True), (Input.EMERGENCY_STOP | Input.STOP_LATCHED, False)]
)
def test_count_that_stops_dead_stops_the_feeder_and_is_blamed_on_the_encoder(inputs, is_blamed):
    line = WideLine(rejects="left")
    line.run(500)
    line.epoch, line.inputs, line.extras["count"] = 1, inputs, 10 * line.now_ms
    line.run(2)
    assert not line.request.outputs & Output.FEEDER
    line.run(3000)
    assert (Alarm.ENCODER_DEAD in line.alarms) == is_blamed
    assert Alarm.PASSED_UNCHECKED in line.alarms
    line.inputs = Input.MOVING
    line.run(2)
    assert Alarm.ENCODER_DEAD not in line.alarms


def test_belt_is_sorted_soon_after_the_count_has_run_back_a_long_way():
    line = WideLine()
    line.run(200)
    run_back_from(line, line.now_ms + 60_000)
    line.run(round(LONGEST_INFEED_MM))
    line.put(100, 5)
    assert line.fates() == [FIRED]


def test_feeder_waits_for_the_first_judged_belt_so_a_start_leaves_no_gap():
    line = WideLine(is_judging=False)
    line.run(1000)
    assert line.status.state is LineState.STARTING
    line.is_judging = True
    line.run(1000)
    assert line.status.state is LineState.RUNNING
    assert not line.records
    assert not line.alarms


def test_camera_that_is_blind_from_the_start_is_named_by_an_alarm():
    line = WideLine(is_judging=False)
    line.run(4000)
    assert Alarm.FRAMES_MISSING in line.alarms


def test_run_that_has_lost_lines_is_started_again():
    line = WideLine()
    line.run(200)
    strip, line.lost_mm = line.strip, 1.5
    line.run(60)
    assert line.strip == strip + 1
    line.run(200)
    assert line.status.counters["runs-misplaced"] == 1


def test_run_whose_first_block_cannot_be_placed_is_started_again_at_once():
    line = WideLine()
    line.shade(2, 20), line.shade(2, 20, frame=False)  # two pulses at one moment
    strip = line.strip
    line.run(100)
    assert line.strip == strip + 1


@pytest.mark.parametrize(("stalls_after_ms", "is_placed"), [(20, True), (89, False)])
def test_pulse_that_follows_a_stall_starts_a_run_though_its_stretch_is_older(
    stalls_after_ms, is_placed
):
    line = WideLine()
    line.shade(30, 20)  # pulsed 90 ms from now, and reported with epoch 0
    line.run(stalls_after_ms)
    line.extras["epoch"] = 1
    line.run(100)
    assert any(isinstance(each, FramePlaced) for each in line.to_vision) == is_placed


def test_piece_in_the_block_that_lost_its_lines_is_not_fired_at():
    line = WideLine()
    line.run(200)
    line.put(-CAMERA_MM, -45)
    line.run(6)
    line.lost_mm = 10
    assert line.fates() == []
    assert not line.commands


def test_controller_with_too_few_nozzles_is_refused():
    line = WideLine()
    line.extras["nozzles"] = 8
    line.run(2)
    assert Alarm.CONTROLLER_TOO_SMALL in line.alarms


@pytest.mark.parametrize(("nozzle", "fired"), [(None, list(range(16))), (5, [5]), (16, [])])
def test_test_firing_goes_along_the_bank(nozzle, fired):
    line = WideLine(mode=Mode.STOP)
    line.run(100)  # to the first pulse
    line.order(TestFire("right", nozzle=nozzle))
    line.run(2500)
    assert line.opened() == [(2, each, 1) for each in fired]
    assert line.test_firings == line.commands
