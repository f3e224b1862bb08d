"""The real tracker against the simulated world, in virtual time."""

from collections import Counter
from dataclasses import replace

import pytest

from benchmarks import campaign
from benchmarks.campaign import LINES, geometry_of, run_shift
from hw_sim.world.machines import fastest
from sortd.tracking.gates import tracker as gate_tracker
from sortd.tracking.gates.planner import Planner
from sortd.tracking.pairing import Pairing

EVERY_LINE = range(2 * len(LINES))


def assert_sound(seed, score):
    # With no sensor on it, a dead gate is recorded as having fired.
    misrecorded = score["misrecorded"] if geometry_of(seed).sensors else 0
    faults = score["misrouted"], score["untouched_missed"], misrecorded
    assert faults == (0, 0, 0), f"repeat with benchmarks.campaign.run_shift({seed}, {score['fed']})"


@pytest.mark.parametrize("seed", EVERY_LINE)
def test_with_no_fault_every_piece_lands_in_its_lane(seed):
    score = run_shift(seed, 400, faults=())
    assert (score["right_bin"], score["misrecorded"]) == (400, 0)


@pytest.mark.parametrize("seed", EVERY_LINE)
def test_no_piece_is_misrouted_under_random_faults(seed):
    assert_sound(seed, run_shift(seed, 1500))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("line", [(50, 0.0, "modbus-result"), (15, 0.01, "modbus-tcp")])
def test_line_pushed_too_far_may_miss_pieces_but_misroutes_none(line, seed, monkeypatch):
    """Too fast for the PC's pauses, or with a stroke too short for the scan's jitter."""
    rate_per_s, scan_s, link = line
    usual = fastest(12 if scan_s else rate_per_s, scan_s=scan_s, link=link, sensors=False)
    gates = tuple(replace(gate, stroke_s=min(gate.stroke_s, 0.002)) for gate in usual.gates)
    pushed = replace(usual, gates=gates, pitch_mm=usual.speed_mm_per_s / rate_per_s)
    monkeypatch.setattr(campaign, "geometry_of", lambda _: pushed)
    score = run_shift(seed, 1000)
    assert score["misrouted"] == 0
    assert score["right_bin"] > score["fed"] / 2


@pytest.mark.slow
def test_longer_campaign_misroutes_nothing_and_leaves_most_pieces_untouched():
    total = Counter()
    for seed in range(1000, 1024):
        score = run_shift(seed)
        assert_sound(seed, score)
        total.update(score)
    assert total["untouched"] >= total["fed"] / 2


def misroutes_under_random_faults():
    return any(run_shift(seed)["misrouted"] for seed in EVERY_LINE)


def pair_by_counting(monkeypatch, offset):
    def next_in_turn(self, taken):
        pieces = [piece for _, piece in self._pulses if piece]
        self.turn = getattr(self, "turn", pieces[0].sequence + offset - 1 if pieces else 0) + 1
        return next((piece for piece in pieces if piece.sequence == self.turn), None), 0.0

    monkeypatch.setattr(Pairing, "_owner", next_in_turn)


def test_referee_catches_a_tracker_that_pairs_frames_one_piece_out(monkeypatch):
    pair_by_counting(monkeypatch, offset=-1)
    score = run_shift(0, 300, faults=())
    assert score["misrouted"] > score["fed"] / 2


@pytest.mark.slow
def test_campaign_fails_if_frames_are_counted_instead_of_timed(monkeypatch):
    pair_by_counting(monkeypatch, offset=0)
    assert run_shift(0, 300, faults=())["right_bin"] == 300
    assert misroutes_under_random_faults()


@pytest.mark.slow
def test_campaign_fails_if_sweeps_are_not_checked(monkeypatch):
    monkeypatch.setattr(Planner, "_others_in", lambda *_: [])
    monkeypatch.setattr(Planner, "_is_uncertain", lambda *_: False)
    assert misroutes_under_random_faults()


@pytest.mark.slow
def test_campaign_fails_if_a_stall_starts_no_epoch(monkeypatch):
    usual = gate_tracker.controller_settings
    never = {"stall_us": 2**31 - 1}
    monkeypatch.setattr(gate_tracker, "controller_settings", lambda line: usual(line) | never)
    assert misroutes_under_random_faults()
