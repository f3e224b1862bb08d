"""A broken sortd must fail the campaign, on a shift that the sound one passes."""

from dataclasses import replace
from functools import cache
from itertools import count

import pytest

from hw_sim.campaign.lines import LINES, TWO_BANKS, short_of_air
from hw_sim.campaign.shift import Shift, run_shift
from hw_sim.faults import Injection
from sortd.line import events
from sortd.line.logic import LineLogic
from sortd.model.records import Outcome, PieceRecord
from sortd.model.verdicts import JudgedFrame
from sortd.tracking import belt_map
from sortd.tracking.gates import planner, sweeps
from sortd.tracking.monitors.lost_lines import LostLines
from sortd.tracking.pairing import Match, Pairing

QUICK = Shift(LINES["cell"], seed=1, pieces=300)
WIDE = Shift(LINES["wide-belt"], seed=1, pieces=400, classes=TWO_BANKS)


@cache
def passes_unbroken(shift):
    return not run_shift(shift).failures


def caught(shift, sabotage, line=None):
    """The score of the broken run. `sabotage` is given a monkeypatch."""
    assert passes_unbroken(shift)
    with pytest.MonkeyPatch.context() as patch:
        sabotage(patch)
        report = run_shift(shift, line)
    assert report.failures
    return report.score


def misled(shift, belt=(), each_gate=lambda gate: {}):
    """The score of a sortd that works with other figures than the line's."""
    line = shift.line()
    gates = {name: gate.model_copy(update=each_gate(gate)) for name, gate in line.gates.items()}
    changes = {"gates": gates, "belt": line.belt.model_copy(update=dict(belt))}
    return caught(shift, lambda patch: None, line.model_copy(update=changes))


def tampering(frame=None, record=None, block=None):
    """Changes each frame on its way into the logic, and each record and block on its way out."""
    handle = LineLogic.handle

    def tampered(logic, event, now_s):
        if frame and isinstance(getattr(event, "message", None), JudgedFrame):
            event = events.FromVision(frame(event.message))
        for output in handle(logic, event, now_s):
            if record and isinstance(output, PieceRecord):
                yield from record(output)
            elif block and isinstance(output, events.Write):
                yield events.Write(block(output.block))
            else:
                yield output

    return lambda patch: patch.setattr(LineLogic, "handle", lambda *args: list(tampered(*args)))


def with_the_lane_before(every):
    """Every so many frames, the outlines get the lane of the frame before's middle one."""
    frames, lanes = count(1), [None]

    def stale(frame):
        lane = lanes.pop()
        lanes.append(min(frame.detections, key=lambda each: abs(each.centre_mm)).verdict.lane)
        if next(frames) % every:
            return frame
        stale = [replace(d, verdict=replace(d.verdict, lane=lane)) for d in frame.detections]
        return replace(frame, detections=tuple(stale))

    return tampering(frame=stale)


def test_lane_map_that_is_rotated():
    score = misled(QUICK, each_gate=lambda gate: {"output": gate.output % 6 + 1})
    assert score.misrouted > 0


def test_never_firing_and_keeping_no_record():
    idle = tampering(record=lambda _: [], block=lambda block: replace(block, commands=()))
    assert caught(QUICK, idle).unrecorded == QUICK.pieces


def test_never_firing_and_owning_up():
    assert not run_shift(QUICK).score.failures()
    with pytest.MonkeyPatch.context() as patch:
        tampering(frame=lambda frame: replace(frame, detections=()))(patch)
        failures = run_shift(QUICK).score.failures()
    assert any("sortable" in failure for failure in failures)


def test_obeying_and_recording_the_lane_of_the_piece_before():
    score = caught(QUICK, with_the_lane_before(every=1))
    assert min(score.misrouted, score.false_records) > QUICK.pieces / 2


def test_one_verdict_in_twenty_being_the_frame_befores():
    score = caught(QUICK, with_the_lane_before(every=20))
    assert min(score.misrouted, score.false_records) > 0


def test_every_record_saying_rode_on():
    lying = tampering(record=lambda record: [replace(record, outcome=Outcome.RODE_ON)])
    score = caught(QUICK, lying)
    assert score.false_records >= score.right_bin > 0


def test_one_record_in_fifty_being_doubled():
    records = count(1)
    doubling = tampering(record=lambda record: [record] * (1 + (next(records) % 50 == 0)))
    assert caught(QUICK, doubling).false_records == (next(records) - 1) // 50


@pytest.mark.parametrize("line", ["workshop", "cell"])
def test_aiming_3_mm_late(line):
    shift = replace(QUICK, geometry=LINES[line])
    score = misled(shift, each_gate=lambda gate: {"distance_mm": gate.distance_mm + 3})
    assert score.misrouted + score.false_records > 0


@pytest.mark.parametrize("line", ["workshop", "cell"])
def test_ignoring_the_valve_delays(line):
    shift = replace(QUICK, geometry=LINES[line])
    score = misled(shift, each_gate=lambda gate: {"opening_delay_s": 0, "closing_delay_s": 0})
    assert score.misrouted + score.false_records > 0


def test_sorting_slabs_with_the_lane_map_rotated():
    shift = Shift(LINES["parquet"], pieces=12)
    assert misled(shift, each_gate=lambda gate: {"output": gate.output % 4 + 1}).false_records > 0


def test_not_checking_the_sweep():
    def unchecked(patch):
        patch.setattr(planner, "_is_in_the_way", lambda piece, lane: False)

    assert caught(QUICK, unchecked).misrouted > 0


def test_pairing_frames_with_pulses_by_counting():
    def next_in_turn(pairing, taken, frame):
        waiting = [shadow for _, shadow in pairing._pulses if shadow and shadow.awaits_frame]
        return Match(frame, waiting[:1], 0.0, bool(waiting))

    shift = replace(QUICK, pieces=600, faults=("lost-frame", "missed-trigger"))
    score = caught(shift, lambda patch: patch.setattr(Pairing, "_match", next_in_turn))
    assert score.misrouted > 0


def test_starting_no_epoch_when_the_count_stalls():
    shift = replace(QUICK, pieces=600, faults=("encoder-dead",))
    never = tampering(block=lambda block: replace(block, stall_us=2**31))
    assert caught(shift, never).misrouted > 0


def test_sweep_with_no_tolerance():
    score = misled(replace(QUICK, pieces=800), belt={"tolerance_mm": 0})
    assert score.misrouted + score.false_records > 0


def test_sweep_with_no_margin_for_the_scan():
    shift = Shift(LINES["cell, 2 ms scan"], seed=1, pieces=600)
    ballistics = sweeps.Ballistics.__init__

    def as_if_latched(self, line, *rest):
        controller = line.controller.model_copy(update={"stamps": "latched"})
        ballistics(self, line.model_copy(update={"controller": controller}), *rest)

    score = caught(shift, lambda patch: patch.setattr(sweeps.Ballistics, "__init__", as_if_latched))
    assert score.misrouted + score.false_records > 0


def test_sweep_with_no_margin_behind_it_for_a_belt_that_slows():
    """With the cell's own valves it takes thousands of pieces to show, so these are slower."""
    cell = LINES["cell"]
    gates = tuple(replace(g, opening_delay_s=0.015, closing_delay_s=0.015) for g in cell.gates)
    shift = Shift(replace(cell, gates=gates), 1, 400, ("belt-stop",), 0.5)
    ballistics = sweeps.Ballistics.__init__

    def never_slower(self, line, gate, speed_mm_per_s, possible, *rest):
        possible = possible._replace(lowest=speed_mm_per_s)
        ballistics(self, line, gate, speed_mm_per_s, possible, *rest)

    score = caught(shift, lambda patch: patch.setattr(sweeps.Ballistics, "__init__", never_slower))
    assert score.misrouted + score.false_records > 0


@pytest.mark.parametrize(
    "mistake",
    [
        lambda bank: {
            "first_nozzle_mm": bank.last_nozzle_mm,
            "last_nozzle_mm": bank.first_nozzle_mm,
        },
        lambda bank: {"first_nozzle_mm": bank.first_nozzle_mm + 2},
        lambda bank: {"distance_mm": bank.distance_mm + 3},
        lambda bank: {"opening_delay_s": 0, "closing_delay_s": 0},
    ],
    ids=["mirrored", "2 mm aside", "3 mm late", "no delays"],
)
def test_bank_that_is_not_where_sortd_thinks(mistake):
    score = misled(WIDE, each_gate=mistake)
    assert score.misrouted + score.false_records > 0


def test_opening_more_valves_than_the_air_can_feed():
    shift = replace(WIDE, geometry=short_of_air(WIDE.geometry, 2))
    assert misled(shift, each_gate=lambda bank: {"max_open": 64}).false_records > 0


def test_opening_one_nozzle_too_many():
    def wider(block):
        commands = [
            replace(c, nozzles=min(c.nozzles + 1, 64 - c.first_nozzle)) for c in block.commands
        ]
        return replace(block, commands=tuple(commands))

    assert caught(WIDE, tampering(block=wider)).misrouted > 0


def test_recording_pieces_on_the_wrong_side_of_the_belt():
    mirrored = tampering(record=lambda record: [replace(record, across_mm=-record.across_mm)])
    score = caught(WIDE, mirrored)
    assert min(score.false_records, score.unrecorded) > WIDE.pieces / 2


def test_believing_the_line_numbers_after_dropped_lines():
    shift = replace(WIDE, pieces=1000, planned=(Injection("dropped-lines", 2.0),))
    score = caught(
        shift, lambda patch: patch.setattr(LostLines, "has_lost_its_place", lambda *_: False)
    )
    assert score.misrouted > 0


@pytest.mark.slow
def test_taking_any_outline_for_one_piece_however_long():
    shift = Shift(LINES["cell"], seed=1, pieces=4000)
    assert not run_shift(shift).score.failures()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(belt_map, "fewest_pieces", lambda length_mm, belt: 1)
        failures = run_shift(shift).score.failures()
    assert any("merged" in failure for failure in failures)
