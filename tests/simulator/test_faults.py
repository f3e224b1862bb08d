import gc
import tracemalloc
from dataclasses import replace
from itertools import count, islice, pairwise

import pytest

from hw_sim.errors import BadInput
from hw_sim.faults import FAULTS, random_faults
from hw_sim.plant import Plant
from hw_sim.referee.claims import Record
from hw_sim.world.machines import cell, fastest, workshop
from sortd.protocol.blocks import Input, Output, Request
from sortd.protocol.handshake import Answer

GEOMETRY = fastest(50)
RESULT_LINES = [
    fastest(20, link="modbus-result"),
    replace(workshop(5), link="modbus-result"),
    replace(cell(10), link="modbus-result"),
]
FEEDING = Request(outputs=Output.FEEDER | Output.ARMED, camera_counts=334, stall_us=1200)


class Shift:
    """A plant whose feeder runs, and whose gates nobody commands."""

    def __init__(self, geometry=GEOMETRY):
        self.plant, self.landed, self.frames = Plant(geometry, seed=3), [], []
        self.world = self.plant.world
        self.world.on_landing = self.landed.append
        self.world.camera.on_frame = self.frames.append
        self._nonces = count(1)
        self.exchange()

    def exchange(self, **changes):
        return self.plant.controller.exchange(replace(FEEDING, nonce=next(self._nonces), **changes))

    def suffer(self, name, until_s=8):
        self.world.advance(1)
        self.plant.faults.inject(name)
        self.world.advance(until_s)
        return self


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if not fault.duration_s])
def test_fault_on_one_piece_touches_only_it_and_its_two_neighbours(name):
    touched = [piece.number for piece in Shift().suffer(name).landed if piece.touched]
    assert touched == list(range(touched[0], touched[0] + 3))


def test_lasting_fault_touches_the_belt_and_the_second_after_it():
    touched = [piece for piece in Shift().suffer("light-off").landed if piece.touched]
    assert 1 < touched[0].landed_s < 1.1
    transit_s = (GEOMETRY.end_mm - GEOMETRY.feeder_mm) / GEOMETRY.speed_mm_per_s
    assert touched[-1].landed_s == pytest.approx(1 + 1.5 + 1 + transit_s, abs=0.12)


@pytest.mark.parametrize(
    ("name", "steps"),
    [("lost-frame", {1, 2}), ("missed-trigger", {1}), ("late-frame", {1, 2, "backwards"})],
)
def test_frame_ids_show_a_lost_frame_but_not_a_missed_trigger(name, steps):
    ids = [frame.frame_id for frame in Shift().suffer(name).frames]
    assert {b - a if b > a else "backwards" for a, b in pairwise(ids)} >= steps
    assert (sorted(ids) == list(range(1, len(ids) + 1))) == (name != "lost-frame")


def test_small_piece_lies_against_another():
    ahead, behind, _ = [p for p in Shift().suffer("small-pieces").landed if p.touched]
    assert behind.lead_mm == ahead.trail_mm
    assert min(ahead.length_mm, behind.length_mm) <= 0.4 * GEOMETRY.longest_piece_mm


def test_pieces_abreast_share_a_stretch_of_belt_without_overlapping():
    pieces = sorted(Shift().suffer("pieces-abreast").landed, key=lambda piece: piece.number)
    ahead, behind, _ = [piece for piece in pieces if piece.touched]
    assert behind.lead_mm <= ahead.centre_mm
    apart_mm = abs(behind.across_mm - ahead.across_mm) - (ahead.width_mm + behind.width_mm) / 2
    assert -1e-9 <= apart_mm <= 2


def test_encoder_noise_moves_the_count_by_a_few_and_excuses_no_piece():
    shift, errors = Shift().suffer("encoder-noise", until_s=1), set()
    belt = shift.world.belt
    for step in range(8000):
        shift.world.advance(1 + step / 2000)
        errors.add(round(belt.encoder.value - GEOMETRY.counts_per_mm * belt.travel.value))
    assert 4 <= max(errors) - min(errors) <= 10
    assert not any(piece.touched for piece in shift.landed)


def test_dead_encoder_looks_like_a_stopped_belt_while_pieces_move():
    shift = Shift().suffer("encoder-dead", until_s=1.1)
    before, fed = shift.exchange(), shift.world.fed
    shift.world.advance(1.9)
    after = shift.exchange()
    assert (after.count, after.epoch) == (before.count, 2)
    assert not after.inputs & Input.MOVING
    assert after.newest_pulse > before.newest_pulse
    assert shift.world.fed > fed


def test_count_and_clock_wrap_among_untouched_pieces():
    shift = Shift().suffer("encoder-rollover", until_s=3.1)
    before = shift.exchange()
    assert not shift.world.disturbed
    shift.world.advance(5)
    after = shift.exchange()
    assert min(before.count, before.now_us) > 2**31 > max(after.count, after.now_us)


def test_after_an_emergency_stop_nothing_moves_until_a_reset():
    shift = Shift().suffer("e-stop")
    shift.exchange()
    assert (shift.world.belt.travel.rate, shift.world.feeder.running) == (0, False)
    shift.exchange(outputs=Output.FEEDER | Output.RESET_STOP)
    assert shift.world.belt.travel.rate > 0


def test_stuck_gate_takes_every_piece_until_it_is_freed():
    lanes = [piece.lane for piece in Shift().suffer("gate-stuck-open").landed]
    assert lanes.count("lane_1") == pytest.approx(100, abs=15)
    assert lanes[-1] is None


def test_misspelt_fault_gets_a_suggestion():
    with pytest.raises(BadInput, match='Did you mean "e-stop"'):
        Plant(GEOMETRY).faults.inject("estop")


def test_random_faults_repeat_with_their_seed_and_leave_out_the_unsurvivable():
    first, again, other = (list(islice(random_faults(s, 5), 500)) for s in (1, 1, 2))
    assert first == again != other
    assert set(FAULTS) - {each.name for each in first} == {"gate-stuck-open", "belt-slip"}


def answered_shift(seconds, lanes_out=0, faults=(), geometry=RESULT_LINES[0]):
    """Stands in for sortd on `modbus-result`: answers with the class of a piece that lies alone."""
    plant, frames = Plant(geometry, seed=5), []
    plant.world.camera.on_frame = frames.append
    if faults:
        plant.faults.schedule(random_faults(5, 2, faults))
    answer = Answer(outputs=Output.FEEDER, ready=1)
    for step in range(1, seconds * 200):
        plant.world.advance(step / 200)
        question = plant.controller.exchange(replace(answer, nonce=step, heartbeat=step))
        if question.piece != answer.piece:  # a PLC that restarts uses its ids again
            answer = replace(answer, piece=0, lane=0)
        if frames:
            near = [s.piece for s in frames.pop().shown if abs(s.along_mm) < 9]
            lane = near[0].look.class_name if len(near) == 1 else None
            outcome = "unknown" if lane else "rode-on"
            plant.referee.recorded(Record(1, question.piece, 0, None, 1, outcome, lane))
            output = int(lane[-1]) + lanes_out if lane else 0
            answer = replace(answer, piece=question.piece, lane=output)
    return plant.referee.settle()


def test_result_plc_fires_the_gate_that_it_is_told():
    right, wrong = answered_shift(10), answered_shift(10, lanes_out=1)
    assert right.right_bin == right.fed > 150
    assert wrong.misrouted > 100


@pytest.mark.parametrize("geometry", RESULT_LINES)
def test_result_plc_guards_its_own_gates(geometry):
    faults = [name for name, fault in FAULTS.items() if fault.group == "belt"]
    score = answered_shift(120, 0, [name for name in faults if name != "belt-slip"], geometry)
    assert score.misrouted == 0
    assert score.right_bin > score.fed / 2


def test_memory_does_not_grow_with_the_shift():
    shift = Shift(fastest(600))
    referee = shift.plant.referee
    shift.world.on_landing, shift.world.camera.on_frame = referee.unsettled.append, lambda _: None
    shift.world.on_stretch = lambda *_: None
    tracemalloc.start()
    try:
        shift.world.advance(4)
        referee.settle()
        gc.collect()
        early = tracemalloc.get_traced_memory()[0]
        shift.world.advance(12)
        referee.settle()
        gc.collect()
        late = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert late < 1.1 * early
