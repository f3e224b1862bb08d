"""sortd's real line logic against the simulated world, in virtual time."""

import pytest

from hw_sim.campaign.lines import (
    EJECTING,
    EJECTING_AND_ONE_BANK,
    EJECTING_AND_SORTING,
    LINES,
    MACHINES,
    ROTA,
    TWO_BANKS,
    shift_of,
)
from hw_sim.campaign.shift import VIRTUAL_FAULTS, Shift, run_shift
from hw_sim.campaign.tally import Tally
from hw_sim.faults import FAULTS, Injection


def passed(shift):
    report = run_shift(shift)
    assert not report.failures, "\n".join(report.findings)
    return report


@pytest.mark.parametrize("machine", MACHINES)
def test_machine_sorts_most_of_what_is_sortable_and_raises_no_fault(machine):
    report = passed(Shift(LINES[machine], pieces=800))
    assert report.score.right_bin >= max(0.8 * report.score.fed, 0.9 * report.score.sortable)
    assert set(report.alarms) <= {"crowding"}


@pytest.mark.parametrize("line", ["parquet", "parquet, line-scan"])
def test_parquet_sorts_every_slab_and_raises_no_alarm(line):
    report = passed(Shift(LINES[line], pieces=30))
    assert (report.score.right_bin, report.alarms) == (30, {})


@pytest.mark.parametrize("line", ["parquet", "parquet, line-scan"])
def test_slab_with_a_picture_missing_rides_on(line):
    report = passed(Shift(LINES[line], pieces=30, faults=("lost-frame",), fault_every_s=8))
    assert report.score.default_lane > 0
    assert report.score.untouched_right == report.score.untouched


def test_slab_whose_run_drops_lines_rides_on_and_the_next_is_sorted():
    planned = tuple(Injection("dropped-lines", at_s) for at_s in (8, 11, 14, 17))
    report = passed(Shift(LINES["parquet, line-scan"], seed=2, pieces=20, planned=planned))
    assert 16 <= report.score.right_bin < 20


def test_run_whose_lines_are_a_little_too_long_is_started_again_between_slabs():
    shift = Shift(LINES["parquet, line-scan"], pieces=40)
    line = shift.line()
    belt = line.belt.model_copy(update={"counts_per_mm": 1.002 * line.belt.counts_per_mm})
    report = run_shift(shift, line.model_copy(update={"belt": belt}))
    assert (report.score.right_bin, report.alarms) == (40, {})


def test_line_built_for_the_rate_misses_nothing():
    assert passed(Shift(LINES["fastest"], pieces=500)).score.right_bin == 500


@pytest.mark.parametrize("classes", [EJECTING, EJECTING_AND_SORTING])
@pytest.mark.parametrize("machine", MACHINES)
def test_reject_gate_lets_nothing_escape_with_no_fault(machine, classes):
    score = passed(Shift(LINES[machine], pieces=500, classes=classes)).score
    assert score.unwanted_ejected == score.unwanted > 30
    assert score.escaped == 0


@pytest.mark.parametrize("line", LINES)
def test_each_line_passes_under_random_faults(line):
    assert passed(shift_of(ROTA.index(line), pieces=800)).faults > 0


@pytest.mark.parametrize("line", ["wide-belt", "wide-belt, area camera"])
def test_wide_belt_sorts_most_of_what_is_sortable_and_raises_no_alarm(line):
    report = passed(Shift(LINES[line], pieces=1000, classes=TWO_BANKS))
    assert report.score.right_bin >= 0.85 * report.score.sortable
    assert not (report.alarms or report.score.in_gaps)


def test_reject_bank_takes_every_unwanted_piece_and_few_others():
    score = passed(Shift(LINES["wide-belt"], pieces=2000, classes=EJECTING)).score
    assert score.unwanted_ejected == score.unwanted > 150
    assert score.good_ejected < 0.35 * score.unwanted


def test_recorded_pieces_that_a_reversal_brings_back_are_left_alone():
    planned = (Injection("belt-reverse", 2.013, 0.1, 0.4), Injection("belt-reverse", 3.5))
    geometry = LINES["wide-belt"].fed_at(400)
    assert passed(Shift(geometry, 2, 2000, classes=EJECTING_AND_ONE_BANK, planned=planned)).faults


def test_dropped_lines_cost_a_gap_and_misroute_nothing():
    planned = tuple(Injection("dropped-lines", at_s) for at_s in (1.9, 2.113, 2.331))
    report = passed(Shift(LINES["wide-belt"], pieces=1500, classes=TWO_BANKS, planned=planned))
    assert report.score.in_gaps > 0


@pytest.mark.parametrize("duration_s", [0.02, 1.0])
@pytest.mark.parametrize("line", ["wide-belt", "wide-belt, area camera"])
def test_dead_encoder_on_a_wide_belt_is_named_and_the_product_is_put_in_doubt(line, duration_s):
    planned = (Injection("encoder-dead", 2.0, duration_s),)
    report = passed(Shift(LINES[line].fed_at(200), pieces=500, classes=EJECTING, planned=planned))
    assert {"encoder-dead", "passed-unchecked"} <= set(report.alarms)


@pytest.mark.parametrize("fault", ["belt-stop", "belt-reverse", "e-stop", "plc-restart"])
def test_wide_belt_that_really_stops_is_not_blamed_on_its_encoder(fault):
    planned = (Injection(fault, 2.0),)
    report = passed(Shift(LINES["wide-belt"].fed_at(200), pieces=500, planned=planned))
    assert report.alarms and "encoder-dead" not in report.alarms


def test_first_pieces_after_a_dead_encoder_are_recorded_where_they_lie():
    planned = tuple(Injection("encoder-dead", at_s, 0.02) for at_s in (1.0, 1.61, 2.22))
    shift = Shift(LINES["wide-belt, area camera"], pieces=2500, classes=TWO_BANKS, planned=planned)
    assert passed(shift).score.in_gaps > 0


@pytest.mark.parametrize("silence", ["link-drop", "daemon-freeze"])
def test_lines_that_run_on_past_a_stall_in_a_silence_leave_no_false_record(silence):
    planned = Injection(silence, 2.0), Injection("encoder-dead", 2.18, 0.1)
    shift = Shift(LINES["wide-belt"].fed_at(400), pieces=800, classes=TWO_BANKS, planned=planned)
    assert passed(shift).score.in_gaps > 0


@pytest.mark.parametrize("blinding", ["camera-clock-reset", "link-drop"])
def test_lines_dropped_while_no_block_can_be_timed_against_the_count_are_noticed(blinding):
    lasting_s = 0.3 if blinding == "link-drop" else 0.001
    drop_s = 2.37 if blinding == "link-drop" else 2.2
    planned = Injection(blinding, 2.0, lasting_s), Injection("dropped-lines", drop_s, 0.05)
    shift = Shift(LINES["wide-belt"], pieces=4000, classes=TWO_BANKS, planned=planned)
    assert passed(shift).score.in_gaps > 0


def test_picture_of_a_pulse_from_before_the_controller_restarted_is_not_placed():
    geometry = LINES["wide-belt, area camera"].fed_at(400)
    planned = (Injection("encoder-rollover", 2.03),)  # while a picture is on its way
    assert passed(Shift(geometry, pieces=500, classes=TWO_BANKS, planned=planned)).faults


def test_seed_repeats_its_shift():
    assert run_shift(shift_of(1, pieces=200)) == run_shift(shift_of(1, pieces=200))


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [name for name in VIRTUAL_FAULTS if FAULTS[name].applies_to(LINES["wide-belt"])]
)
def test_each_fault_alone_is_survived_on_a_wide_belt(fault):
    geometry, planned = LINES["wide-belt"].fed_at(400), (Injection(fault, 2.0),)
    score = passed(Shift(geometry, 2, 1200, classes=EJECTING_AND_ONE_BANK, planned=planned)).score
    assert FAULTS[fault].harmless or score.untouched < score.fed
    assert score.untouched_right >= 0.8 * score.untouched_sortable > 0


def test_plc_that_is_fed_too_fast_to_ask_about_each_piece_misroutes_none():
    score = passed(Shift(LINES["modbus-result"].fed_at(40), pieces=500)).score
    assert score.right_bin > score.fed / 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [f for f in VIRTUAL_FAULTS if FAULTS[f].applies_to(LINES["cell"])]
)
def test_each_fault_alone_is_survived(fault):
    assert passed(Shift(LINES["cell"], seed=2, pieces=800, faults=(fault,))).faults > 0


@pytest.mark.slow
def test_longer_campaign_passes_the_referee():
    tally = Tally()
    for seed in range(1000, 1000 + len(ROTA)):
        tally.add(shift := shift_of(seed, pieces=2000), passed(shift))
    assert not tally.failures()
    assert tally.in_all.untouched >= tally.in_all.fed / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(25, id="an unparted pair beside a third piece"),
        pytest.param(66, id="a stray frame, a sliver and a dead encoder under a slow scan"),
        pytest.param(112, id="a block of an earlier run, and two rejects under one nozzle"),
        pytest.param(118, id="a flicker that joins two shadows"),
        pytest.param(134, id="more strokes in flight than a nozzle remembers"),
        pytest.param(31118, id="a reversal, and a kill before the second pass is recorded"),
        pytest.param(31163, id="a request to disarm that arrives after the link is back"),
        pytest.param(31449, id="a small piece that touches one at the edge of the view"),
    ],
)
def test_records_stay_true_in_a_shift_with(seed):
    passed(shift_of(seed))
