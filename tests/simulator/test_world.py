from dataclasses import replace
from itertools import pairwise
from statistics import fmean, stdev

import pytest

from hw_sim.errors import BadInput
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import cell, fastest, parquet, workshop
from hw_sim.world.pieces import Look
from hw_sim.world.timeline import Timeline
from hw_sim.world.world import World
from sortd.settings.line import Line

STEADY = replace(fastest(10, speed_variation=0), speed_mm_per_s=1000, pitch_mm=100)
GATE = STEADY.gates[0]


def lay(world, lead_mm, lane="lane_2"):
    return world.lay(Look(0, lane, 10), lead_mm)


def spells_open(gate, *strokes):
    """When the gate opened and closed, in ms, given strokes of (at_s, stroke_s[, max_on_s])."""
    world, spells = World(replace(STEADY, gates=(gate,))), []
    valve = world.gates.each[0]
    moved = world.gates.moved
    world.gates.moved = lambda valve: (moved(valve), spells.append(round(1e3 * world.now_s, 6)))
    for at_s, *stroke in strokes:
        world.timeline.at(at_s, valve.energise, *stroke)
    world.advance(strokes[-1][0] + 1)
    return spells


def sampled(world, quantity, seconds, every_s=0.001):
    start_s, values = world.now_s, []
    for step in range(round(seconds / every_s)):
        world.advance(start_s + step * every_s)
        values.append(quantity())
    return values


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
def test_piece_that_another_lanes_stroke_grazes_goes_into_that_lane(side, margin_mm, lane):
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


@pytest.mark.parametrize(("margin_mm", "lane"), [(-0.05, "lane_1"), (0.05, None)])
def test_piece_goes_into_its_own_lane_only_if_the_stroke_covers_its_centre(margin_mm, lane):
    world = World(STEADY)
    closes_mm = 1000 * (1 + GATE.stroke_s + GATE.closing_delay_s)
    piece = lay(world, closes_mm - GATE.distance_mm + GATE.width_mm / 2 - 5 + margin_mm, "lane_1")
    world.timeline.at(1, world.gates.each[0].energise, GATE.stroke_s)
    world.advance(3)
    assert (piece.lane, piece.grazed_by) == (lane, None if lane else "lane_1")


@pytest.mark.parametrize(
    ("strokes", "lane"),
    [
        ([(1, 0.002)], "lane_1"),
        ([(1, 0.0019)], None),
        ([(0.99, 0.009), (1, 0.002)], "lane_1"),
        ([(0.9, 0.002), (0.9025, 0.0995)], None),
    ],
)
def test_stroke_that_is_too_short_or_too_soon_only_grazes(strokes, lane):
    world = World(STEADY)
    piece = lay(world, 1003 - GATE.distance_mm - 5, "lane_1")
    for at_s, stroke_s in strokes:
        world.timeline.at(at_s, world.gates.each[0].energise, stroke_s)
    world.advance(3)
    assert piece.lane == lane


def test_strokes_that_overlap_join_up_to_the_longest_on_time():
    assert spells_open(GATE, (1, 0.01), (1.005, 0.002)) == [1001, 1011]
    assert spells_open(GATE, (1, 0.01), (1.005, 0.01)) == [1001, 1016]
    assert spells_open(GATE, (1, 0.01, 0.012), (1.005, 0.01, 0.012)) == [1001, 1013]


def test_each_of_the_workshops_valve_delays_is_5_ms_give_or_take_1():
    spells = spells_open(workshop().gates[0], *((n / 10, 0.01) for n in range(300)))
    for delays in ([ms % 100 for ms in spells[::2]], [ms % 100 - 10 for ms in spells[1::2]]):
        assert (min(delays), max(delays)) == pytest.approx((4, 6), abs=0.05)


def test_dead_gate_finishes_its_stroke_and_opens_no_more():
    world = World(STEADY)
    valve = world.gates.each[0]
    valve.energise(0.1)
    world.advance(0.05)
    valve.dead = True
    assert all(sampled(world, lambda: valve.is_open, 0.05))
    world.advance(0.2)
    valve.energise(0.1)
    assert not any(sampled(world, lambda: valve.is_open, 0.2))


@pytest.mark.parametrize(("machine", "rate_per_s"), [(workshop, 15), (cell, 40)])
def test_machine_feeds_uniform_sizes_at_exponential_gaps_and_one_in_twenty_touch(
    machine, rate_per_s
):
    world, pieces = fed_world(machine(), seconds=4000 / rate_per_s)
    pieces.sort(key=lambda piece: piece.number)
    gaps = [behind.lead_mm - ahead.trail_mm for ahead, behind in pairwise(pieces)]
    apart = [gap for gap in gaps if gap]
    assert world.fed == pytest.approx(4000, rel=0.03)
    assert min(gaps) == 0
    assert len(apart) / len(gaps) == pytest.approx(0.95, abs=0.01)
    assert stdev(apart) == pytest.approx(fmean(apart), rel=0.05)
    lengths, shifts = sorted(p.length_mm for p in pieces), sorted(p.shift_mm for p in pieces)
    assert (lengths[0], lengths[2000], lengths[-1]) == pytest.approx((5, 10, 15), abs=0.3)
    assert (shifts[0], shifts[-1]) == pytest.approx((-0.5, 0.5), abs=0.01)


def test_parquet_lays_skewed_strips_at_gaps_of_800_to_1500_mm():
    pieces = fed_world(parquet(), seconds=500)[1]
    gaps = [behind.lead_mm - ahead.trail_mm for ahead, behind in pairwise(pieces)]
    assert (min(gaps), max(gaps)) == pytest.approx((800, 1500), abs=15)
    assert max(abs(piece.skew_deg) for piece in pieces) == pytest.approx(0.5, abs=0.02)


def test_one_pulse_starts_a_line_scan_cameras_blocks_which_follow_the_belt_until_it_is_ended():
    world, blocks = World(parquet("line")), []
    world.camera.on_frame = blocks.append
    for at_s in (0.1, 0.15):
        world.timeline.at(at_s, world.camera.pulse)
    world.timeline.at(0.2, world.belt.set_speed, 500)
    world.timeline.at(1, world.camera.end_run)
    world.advance(2)
    assert [block.first_line for block in blocks] == [128 * n for n in range(len(blocks))]
    steps_mm = [b.travel_mm - a.travel_mm for a, b in pairwise(blocks)]
    assert steps_mm == pytest.approx([128 * 0.12] * len(steps_mm), rel=0.0011)
    assert 0.95 < blocks[-1].delivered_s < 1.01


def test_belt_takes_its_ramp_to_stop_rolls_back_trembles_and_takes_its_ramp_to_start():
    world = World(replace(workshop(), speed_variation=0))
    belt = world.belt
    belt.set_speed(0)
    travel = sampled(world, lambda: belt.travel.value, 0.5)
    assert travel.index(max(travel)) == pytest.approx(300, abs=5)
    assert (max(travel), travel[-1]) == pytest.approx((75, 74), abs=0.02)
    counts = sampled(world, lambda: belt.encoder.value, 3)
    assert max(counts) - min(counts) == pytest.approx(2)
    assert abs(fmean(counts) / 740 - 1) == pytest.approx(0.001, abs=0.0005)
    belt.set_speed(500)
    speeds = sampled(world, lambda: belt.travel.rate, 0.5)
    assert speeds.index(500) == pytest.approx(300, abs=5)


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
    world, speeds = World(fastest(100)), []
    for step in range(300):
        world.advance(step / 100)
        speeds.append(world.belt.travel.rate / world.geometry.speed_mm_per_s)
    assert (min(speeds), max(speeds)) == pytest.approx((0.8, 1.2), abs=0.01)


def test_a_seed_repeats_the_shift_however_time_is_cut_up():
    whole, landed = fed_world(fastest(100), seed=7)
    stepped, landed_in_steps = fed_world(fastest(100), seed=7, seconds=0)
    for step in range(1, 1001):
        stepped.advance(step / 100)
    other = fed_world(fastest(100), seed=8)[1]

    def story(pieces):
        return [(piece.look, piece.lead_mm, piece.landed_s) for piece in pieces]

    assert story(landed) == story(landed_in_steps) != story(other)
    assert whole.fed == pytest.approx(1000, rel=0.03)


@pytest.mark.parametrize(
    "geometry",
    [workshop(), cell(), parquet(), parquet("line"), fastest(900), fastest(5, product="slab")],
)
def test_sortd_accepts_each_machines_line_file(geometry):
    line = Line.model_validate(line_file(geometry, {"device": "unopened"}))
    assert line.belt.ramp_time_s == geometry.ramp_s
    assert line.gates["lane_1"].jitter_s == geometry.gates[0].jitter_s


def test_rate_that_no_belt_could_carry_is_refused():
    with pytest.raises(BadInput, match="past a 10 ms scan"):
        fastest(100, scan_s=0.01)


def test_busy_camera_ignores_a_trigger_and_does_not_count_it():
    world, frames = World(STEADY), []
    world.camera.on_frame = frames.append
    for at_s in (0.1, 0.1005, 0.2):
        world.timeline.at(at_s, world.camera.pulse)
    world.advance(1)
    assert [frame.frame_id for frame in frames] == [1, 2]
    assert frames[1].timestamp_ns - frames[0].timestamp_ns == pytest.approx(1e8, rel=1e-4)


def test_frame_shows_every_piece_that_is_even_partly_in_view_where_it_lies():
    world = World(STEADY)
    assert world.camera.expose().shown == ()
    pieces = [lay(world, lead_mm) for lead_mm in (70, 82, 95, 117, 130)]
    world.advance((102 + STEADY.camera_mm) / 1000)
    frame = world.camera.expose()
    assert [shown.piece for shown in frame.shown] == pieces[1:4]
    assert [shown.along_mm for shown in frame.shown] == pytest.approx([15, 2, -20])
    assert [len(piece.frames) for piece in pieces] == [0, 1, 1, 1, 0]


def test_valve_that_is_released_as_it_is_energised_ends_up_shut():
    world = World(cell())
    valve = world.gates.each[0]
    for _ in range(20):
        valve.energise(0.004)
        valve.release()
        world.advance(world.now_s + 0.1)
        assert not valve.is_open
