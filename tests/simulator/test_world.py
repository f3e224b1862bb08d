from dataclasses import replace
from itertools import pairwise

import pytest

from hw_sim.errors import BadInput
from hw_sim.world.geometry import geometry_for
from hw_sim.world.line_file import line_file
from hw_sim.world.timeline import Timeline
from hw_sim.world.world import World
from sortd.settings.line import Line
from sortd.tracking.gates.sweeps import closest_pitch_mm

STEADY = replace(geometry_for(10, speed_variation=0), speed_mm_per_s=1000, pitch_mm=100)
GATE = STEADY.gates[0]


def lay(world, lead_mm, length_mm=10):
    return world.lay(world.feeder.catalogue.good[0], length_mm, lead_mm)


def fed_world(geometry, seed=0, seconds=10):
    world, landed = World(geometry, seed), []
    world.on_landing = landed.append
    world.feeder.running = True
    world.advance(seconds)
    return world, landed


def test_events_run_in_order_whatever_they_wait_for():
    timeline, seen = Timeline(), []
    axis = timeline.axis()
    axis.set_rate(10)
    axis.at(25, lambda: seen.append(("mark", timeline.now_s)))
    timeline.at(2, axis.set_rate, 5)
    timeline.at(2.9, lambda: seen.append(("timer", timeline.now_s)))
    timeline.advance(4)
    assert seen == [("timer", 2.9), ("mark", 3)]


@pytest.mark.parametrize(("margin_mm", "lane"), [(-0.05, "lane_1"), (0.05, None)])
@pytest.mark.parametrize("side", ["ahead", "behind"])
def test_piece_even_partly_inside_a_stroke_goes_into_that_lane(side, margin_mm, lane):
    world = World(STEADY)
    opens_mm = 1000 * (1 + GATE.opening_delay_s)
    closes_mm = 1000 * (1 + GATE.stroke_s + GATE.closing_delay_s)
    if side == "ahead":
        piece = lay(world, opens_mm - GATE.distance_mm - GATE.width_mm / 2 - 10 - margin_mm)
    else:
        piece = lay(world, closes_mm - GATE.distance_mm + GATE.width_mm / 2 + margin_mm)
    world.timeline.at(1, world.gates.each[0].energise, GATE.stroke_s)
    world.advance(3)
    assert (piece.landed_s is not None, piece.lane) == (True, lane)


def test_of_two_open_gates_the_first_takes_the_piece():
    world = World(STEADY)
    piece = lay(world, 5)
    for gate in (world.gates.each[1], world.gates.each[0]):
        gate.energise(5)
    world.advance(1)
    assert piece.lane == "lane_1"


def test_gate_closes_even_when_it_opens_more_slowly_than_its_stroke():
    world = World(replace(STEADY, gates=(replace(GATE, opening_delay_s=0.05),)))
    world.gates.each[0].energise(0.001)
    world.advance(1)
    assert not world.gates.each[0].is_open


def test_piece_that_rolls_back_breaks_the_beam_each_time_it_passes():
    world, changes = World(STEADY), []
    world.fork.on_change = lambda blocked: changes.append((blocked, round(world.belt.travel.value)))
    lay(world, 20)
    world.timeline.at(0.05, world.belt.set_speed, -1000)
    world.timeline.at(0.10, world.belt.set_speed, 1000)
    world.advance(0.2)
    assert changes == [(True, 20), (False, 30), (True, 30), (False, 20), (True, 20), (False, 30)]


def test_belt_speed_varies_by_a_fifth_either_way():
    world, speeds = World(geometry_for(100)), []
    for step in range(300):
        world.advance(step / 100)
        speeds.append(world.belt.travel.rate / world.geometry.speed_mm_per_s)
    assert (min(speeds), max(speeds)) == pytest.approx((0.8, 1.2), abs=0.01)


def test_a_seed_repeats_the_shift_however_time_is_cut_up():
    whole, landed = fed_world(geometry_for(100), seed=7)
    stepped, landed_in_steps = fed_world(geometry_for(100), seed=7, seconds=0)
    for step in range(1, 1001):
        stepped.advance(step / 100)
    other = fed_world(geometry_for(100), seed=8)[1]

    def story(pieces):
        return [(piece.look, piece.lead_mm, piece.landed_s) for piece in pieces]

    assert story(landed) == story(landed_in_steps) != story(other)
    assert whole.fed == pytest.approx(1000, rel=0.03)


@pytest.mark.parametrize(
    "geometry",
    [
        geometry_for(5, product="slab"),
        geometry_for(100),
        geometry_for(900),
        geometry_for(10, scan_s=0.01),
        geometry_for(20, scan_s=0.01, regular=True),
        geometry_for(10, encoder=False),
    ],
)
def test_spacing_is_never_under_what_sortd_needs(geometry):
    line = Line.model_validate(line_file(geometry))
    gate = line.gates["lane_1"]
    needed_mm = closest_pitch_mm(line, gate, gate.stroke_s, line.belt.longest_piece_mm)
    landed = fed_world(geometry, seconds=500 / geometry.rate_per_s)[1]
    assert min(b.centre_mm - a.centre_mm for a, b in pairwise(landed)) > needed_mm


def test_rate_that_no_belt_could_carry_is_refused():
    with pytest.raises(BadInput, match="past a 10 ms scan"):
        geometry_for(100, scan_s=0.01)


def test_busy_camera_ignores_a_trigger_and_does_not_count_it():
    world, frames = World(STEADY), []
    world.camera.on_frame = frames.append
    for at_s in (0.1, 0.1005, 0.2):
        world.timeline.at(at_s, world.camera.pulse)
    world.advance(1)
    assert [frame.frame_id for frame in frames] == [1, 2]
    assert frames[1].timestamp_ns - frames[0].timestamp_ns == pytest.approx(1e8, rel=1e-4)


def test_frame_shows_the_piece_in_view_or_the_empty_belt():
    world = World(STEADY)
    piece = lay(world, 95)
    assert world.camera.expose().look is world.feeder.catalogue.empty
    world.advance((102 + STEADY.camera_mm) / 1000)
    frame = world.camera.expose()
    assert piece.frames == [frame]
    assert frame.offset_mm == pytest.approx(2)
