import pytest

from sortd.ipc.messages import Acknowledge
from sortd.model.records import Gap, Outcome
from sortd.protocol.blocks import Pulse
from sortd.tracking.lookouts.second_pass import LONGEST_INFEED_MM
from tests.tracking.scripted_line import LINE, ScriptedLine


def fates(line):
    line.run(1000)
    return [(each.outcome, each.reason) for each in line.records if not isinstance(each, Gap)]


def test_middle_of_the_stroke_meets_the_middle_of_the_piece():
    line = ScriptedLine()
    centre_mm = line.feed(lane="right")
    assert fates(line) == [(Outcome.FIRED, None)]
    [command] = line.commands
    assert (command.gate, command.stroke_us) == (2, 2000)
    # 2 ms early. The belt may be 7% fast as the gate opens or slow as it shuts, which adds a count.
    assert command.position / 10 == pytest.approx(centre_mm + 300 - 1.9)


def test_piece_with_lost_frame_rides_on_and_its_neighbours_keep_their_own_lanes():
    line = ScriptedLine()
    line.feed(5, "left"), line.feed(45, "left", frame=False), line.feed(85, "right")
    assert [reason for _, reason in fates(line)] == [None, "no-frame", None]
    assert [each.gate for each in line.commands] == [1, 2]


def test_piece_with_lost_frame_that_its_neighbours_frame_shows_has_one_record():
    line = ScriptedLine()
    line.feed(5, length_mm=6), line.feed(13, length_mm=9, frame=False)
    assert fates(line) == [(Outcome.FIRED, None), (Outcome.RODE_ON, "no-frame")]


def test_no_gate_fires_into_a_sweep_that_holds_a_piece_for_another_lane():
    line = ScriptedLine()
    line.feed(5, "left", length_mm=4), line.feed(10, None)
    assert fates(line) == [(Outcome.RODE_ON, "crowded"), (Outcome.RODE_ON, None)]
    assert not line.commands


def test_close_pieces_for_one_lane_are_both_fired():
    line = ScriptedLine()
    line.feed(5), line.feed(17)
    assert fates(line) == [(Outcome.FIRED, None)] * 2
    assert line.status.counters["close-pieces"] == 1


def test_piece_whose_gate_is_still_resting_rides_on_and_no_stroke_comes_near_it():
    slow = {"left": {"output": 1, "distance": "200 mm", "recovery": "50 ms"}}
    line = ScriptedLine(gates=slow)
    line.feed(5), line.feed(17), line.feed(60)
    assert fates(line) == [
        (Outcome.FIRED, None),
        (Outcome.RODE_ON, "gate-busy"),
        (Outcome.RODE_ON, "gate-busy"),
    ]


def test_shadow_longer_than_the_piece_in_its_picture_rides_on():
    line = ScriptedLine()
    line.shade(5, 20), line.lay(10)
    assert fates(line) == [(Outcome.RODE_ON, "too-long")]


def test_lost_pulse_leaves_a_gap_and_belt_that_counts_as_occupied():
    line = ScriptedLine()
    line.feed(5, reported=False), line.feed(45), line.feed(85)
    assert fates(line) == [(Outcome.RODE_ON, "unwatched"), (Outcome.FIRED, None)]
    assert line.records[0] == Gap(1, "triggers-lost")
    assert len(line.commands) == 1


def test_command_that_a_new_epoch_dropped_is_recorded_as_riding_on():
    line = ScriptedLine()
    line.feed()
    line.run(100)
    line.epoch += 1
    assert fates(line) == [(Outcome.RODE_ON, "refused")]


def run_back_from(line, furthest_mm):
    """A piece had reached the fork at that place, and a reversal has brought the belt back."""
    line.pulses += 1
    count = furthest_mm * 10
    pulse = Pulse(line.pulses, line.epoch, count - 100, count, count, line.now_ms * 1000, 0)
    line.extras |= {"count": count, "pulses": (pulse,)}
    line.run(1)
    del line.extras["count"], line.extras["pulses"]
    line.epoch += 1
    line.run(2)
    line.records.clear()


@pytest.mark.parametrize(("back_mm", "watched_after_mm"), [(100, 100), (60_000, LONGEST_INFEED_MM)])
def test_belt_that_a_reversal_brought_back_is_not_sorted_again(back_mm, watched_after_mm):
    line = ScriptedLine()
    run_back_from(line, line.now_ms + back_mm)
    line.run(round(watched_after_mm) - 50)
    line.feed(5), line.feed(105)
    assert fates(line) == [(Outcome.RODE_ON, "new-epoch"), (Outcome.FIRED, None)]


def test_reject_gate_takes_only_the_unwanted_pieces_on_their_second_pass():
    line = ScriptedLine(rejects="left")
    run_back_from(line, line.now_ms + 2000)
    for number in range(10):
        line.feed(300 + 97 * number, "left" if number % 2 else None, reason=None)
    line.run(1000)
    assert [outcome for outcome, _ in fates(line)] == [Outcome.RODE_ON, Outcome.FIRED] * 5


def test_outcome_is_unknown_when_the_controller_restarts_under_a_command():
    line = ScriptedLine()
    line.feed()
    line.run(100)
    line.boot += 1
    line.run(1)
    assert [each.outcome for each in line.records[:1]] == [Outcome.UNKNOWN]
    assert line.records[1:] == [Gap(None, "controller-restarted")]
    assert "controller-restarted" in line.alarms


def test_piece_has_no_record_while_the_controller_would_report_it_to_the_next_sortd_too():
    line = ScriptedLine()
    line.pulses, line.extras = 1, {"pulses": (Pulse(1, 0, 100, 200, 200, line.now_ms * 1000, 0),)}
    line.run(1)
    assert not line.records
    line.run(1)
    assert (line.request.pulse_ack, len(line.records)) == (1, 1)


def test_command_is_sent_again_until_a_reply_shows_that_it_arrived():
    line = ScriptedLine()
    line.feed()
    while not (lost := line.write().commands):
        line.run(1)
    line.lose_reply()
    line.run(5)
    assert tuple(line.commands) == lost != ()


def test_firing_that_a_plc_makes_and_reports_a_scan_after_the_count_is_not_written_off():
    line = ScriptedLine(controller={"scan": "10 ms", "stamps": "scan"})
    line.fires_late_ms = 8
    line.feed(30)
    assert fates(line) == [(Outcome.FIRED, None)]


WITH_FEEDBACK = {"left": LINE["gates"]["left"] | {"feedback": True}}


def test_gate_whose_feedback_never_moves_stops_the_feeder():
    line = ScriptedLine(gates=WITH_FEEDBACK)
    line.extras = {"seen_closed": 1}
    line.run(1)
    line.order(Acknowledge())  # until now its sensor had never shown it closed
    for number in range(3):
        line.feed(5 + 40 * number)
    assert fates(line) == [(Outcome.UNKNOWN, None)] * 3
    assert line.alarms == {"gate-dead"}


def test_reply_that_the_pc_reads_late_does_not_make_a_sound_gate_dead():
    line = ScriptedLine(gates=WITH_FEEDBACK, sensed=[1])
    line.feed()
    line.extras = {"seen_open": 0}
    while not line.commands or line.commands[0].position > line.now_ms * 10:
        line.run(1)
    line.reads_late_s = 0.1
    line.run(1)
    line.extras = {}
    assert fates(line) == [(Outcome.FIRED, None)]


def test_gate_that_stays_open_faults_the_line():
    line = ScriptedLine(gates=WITH_FEEDBACK)
    assert line.alarms == {"gate-stuck-open"}
    assert line.request.state.name == "FAULTED"
