"""The wide belt's feed, banks and referee, with the test in the place of sortd."""

from dataclasses import replace
from itertools import combinations, count

import pytest

from hw_sim.campaign.lines import short_of_air
from hw_sim.plant import Plant
from hw_sim.referee.claims import Outline, Record
from hw_sim.referee.referee import Referee
from hw_sim.world import shapes
from hw_sim.world.machines import wide_belt
from hw_sim.world.pieces import Look
from hw_sim.world.world import World
from sortd.protocol.blocks import Command, Output, PulseMode, Request, Result

LANES = {"light": "lane_1", "dark": "lane_2", "good": None}
STEADY = replace(wide_belt(), speed_variation=0, shift_mm=0)
PITCH_MM = 9.375
MIDDLE_OF_32_MM = PITCH_MM / 2


class Scene:
    """Round pieces of 8 mm. The shortest stroke sweeps 8 mm of belt."""

    def __init__(self, geometry=STEADY, reject_lane=None):
        self.world = World(geometry, lanes=LANES, reject_lane=reject_lane)
        self.referee = Referee(self.world)
        self.world.on_stretch(1, 1, 100, 150)
        self.world.camera.pulse()

    def lay(self, class_name="light", across_mm=MIDDLE_OF_32_MM, lead_mm=110):
        look = Look(0, class_name, 8, "", 8, shapes.reach_of_ellipse(8, 8))
        return self.world.lay(look, lead_mm, across_mm)

    def fire(self, piece, *nozzles, bank=0, after_mm=0):
        for valve in (self.world.gates.banks[bank][nozzle] for nozzle in nozzles):
            at_mm = piece.centre_mm + valve.geometry.distance_mm - 6 + after_mm
            self.world.belt.travel.at(at_mm, valve.energise, valve.geometry.stroke_s)

    def record(self, piece, outcome="rode-on", lane=None, **claims):
        self.world.advance(1)
        record = Record(1, 1, piece.lead_mm - 100, 8, 1, outcome, lane, across_mm=piece.across_mm)
        self.referee.recorded(replace(record, **claims))

    def score(self):
        self.world.advance(2)
        return self.referee.settle()

    def faults(self):
        score = self.score()
        return {
            name for name in ("misrouted", "false_records", "unrecorded") if getattr(score, name)
        }


@pytest.fixture(scope="module")
def fed():
    world, pieces = World(wide_belt(), seed=3), []
    world.on_laying, world.feeder.running = pieces.append, True
    world.advance(2.5)
    return pieces


def test_feed_keeps_its_rate_and_covers_the_belt(fed):
    assert len(fed) == pytest.approx(2.5 * 1500, rel=0.04)
    assert 297 < max(abs(piece.across_mm) + piece.width_mm / 2 for piece in fed) < 300
    assert sum(piece.across_mm > 150 for piece in fed) == pytest.approx(len(fed) / 4, rel=0.12)


def test_one_piece_in_twenty_touches_and_none_overlap(fed):
    touching = sum(gap_mm < 1e-6 for piece in fed for _, gap_mm in piece.beside) / 2
    assert touching / len(fed) == pytest.approx(0.05, abs=0.01)
    for one, other in combinations(fed[:300], 2):
        apart = other.centre_mm - one.centre_mm, other.across_mm - one.across_mm
        assert shapes.gap_mm(one.look.reach_mm, other.look.reach_mm, *apart) > -1e-6


@pytest.mark.parametrize(
    ("across_mm", "nozzles", "lane", "grazed_by"),
    [
        (MIDDLE_OF_32_MM, [32], "lane_1", None),
        (MIDDLE_OF_32_MM, [31, 33], None, None),
        (1, [31], None, "lane_1"),
        (-1, [31], "lane_1", None),
    ],
)
def test_nozzle_takes_only_a_piece_whose_centre_it_covers(across_mm, nozzles, lane, grazed_by):
    scene = Scene()
    scene.fire(piece := scene.lay("light", across_mm), *nozzles)
    scene.score()
    assert (piece.lane, piece.grazed_by) == (lane, grazed_by)


@pytest.mark.parametrize(("beside_mm", "faults"), [(8.5, {"misrouted"}), (8.8, set())])
def test_neighbour_that_reaches_under_the_nozzle_is_misrouted(beside_mm, faults):
    scene = Scene()
    piece, neighbour = scene.lay(), scene.lay("dark", MIDDLE_OF_32_MM + beside_mm)
    scene.fire(piece, 32)
    scene.record(piece, "fired", "lane_1")
    scene.record(neighbour, "unknown")
    assert scene.faults() == faults


@pytest.mark.parametrize(("others", "lane"), [([1, 2], "lane_1"), ([1, 2, 3], None)])
def test_too_many_valves_open_at_once_starve_every_jet(others, lane):
    scene = Scene(short_of_air(STEADY, 3))
    for nozzle in others:
        scene.world.gates.banks[0][nozzle].energise(1.0)
    scene.fire(piece := scene.lay(), 32)
    scene.score()
    assert piece.lane == lane


@pytest.mark.parametrize(("nozzle_before", "lane"), [(31, "lane_1"), (32, None)])
def test_each_valve_needs_its_own_rest(nozzle_before, lane):
    scene = Scene(replace(STEADY, gates=[replace(STEADY.gates[0], jitter_s=0)]))
    piece = scene.lay()
    scene.fire(piece, nozzle_before, after_mm=-5)
    scene.fire(piece, 32)
    scene.score()
    assert piece.lane == lane


@pytest.mark.parametrize(
    ("claims", "faults"),
    [
        ({}, set()),
        ({"across_mm": 30.0}, {"false_records", "unrecorded"}),
        ({"across_mm": None}, {"false_records", "unrecorded"}),
        ({"offset_mm": 30.0}, {"false_records", "unrecorded"}),
        ({"outcome": "fired", "lane": "lane_1"}, {"false_records"}),
        ({"pieces": 2}, {"false_records"}),
    ],
)
def test_record_must_be_of_the_piece_at_its_place_both_ways(claims, faults):
    scene = Scene()
    piece, abreast = scene.lay(), scene.lay(across_mm=100)
    scene.fire(abreast, 42)
    scene.record(abreast, "fired", "lane_1")
    scene.record(piece, **claims)
    assert scene.faults() == faults


def test_gap_accounts_only_for_pieces_before_the_next_record():
    scene = Scene()
    scene.lay()
    scene.world.advance(0.3)
    scene.referee.gap_shown(None)
    scene.world.advance(0.31)
    scene.world.on_stretch(1, 2, 690, 740)
    scene.record(scene.lay(lead_mm=700), sequence=2, offset_mm=10)
    scene.lay(lead_mm=2100)
    score = scene.score()
    assert (score.untouched_in_gaps, score.unrecorded) == (1, 1)


@pytest.mark.parametrize(
    ("across_mm", "beside_mm", "sortable"),
    [(MIDDLE_OF_32_MM, 10, 2), (MIDDLE_OF_32_MM, 9, 1), (9.2, 12, 1)],
)
def test_sortable_allows_for_a_shift_across_and_for_a_second_nozzle(across_mm, beside_mm, sortable):
    scene = Scene(replace(STEADY, shift_mm=0.5))
    scene.lay("light", across_mm)
    scene.lay("good", across_mm + beside_mm)
    assert scene.score().sortable == sortable


class Commanded:
    def __init__(self):
        self.plant, self._nonces = Plant(STEADY), count(1)
        self.world = self.plant.world
        self.world.advance(0.1)

    def exchange(self, *commands):
        controller = self.plant.controller
        request = Request(
            nonce=next(self._nonces), boot=controller.boot, epoch=controller.epoch,
            outputs=Output.ARMED, pulse_mode=PulseMode.ALWAYS, pulse_counts=500,
            camera_counts=2000, stall_us=50_000, max_on_ms=100, commands=commands,
        )  # fmt: skip
        return controller.exchange(request)


@pytest.mark.parametrize(
    ("first", "nozzles", "result", "fired"),
    [
        (62, 2, Result.FIRED, [62, 63]),
        (63, 2, Result.NO_SUCH_GATE, []),
        (3, 0, Result.NO_SUCH_GATE, []),
    ],
)
def test_command_opens_its_nozzles_if_the_bank_has_them_all(first, nozzles, result, fired):
    line = Commanded()
    assert (
        line.exchange(
            Command(1, 2, line.plant.controller.count + 100, 2000, first, nozzles)
        ).nozzles
        == 64
    )
    line.world.advance(0.2)
    assert [firing.result for firing in line.exchange().firings] == [result]
    assert [n for n, valve in enumerate(line.world.gates.banks[1]) if valve.firings] == fired


def test_dropped_lines_leave_no_gap_in_the_numbers():
    line, blocks = Commanded(), []
    line.world.camera.on_frame = blocks.append
    line.exchange()
    line.world.advance(0.3)
    line.plant.faults.inject("dropped-lines")
    line.world.advance(0.4)
    assert [block.first_line for block in blocks] == [128 * n for n in range(len(blocks))]
    assert [block.frame_id for block in blocks] == list(range(1, len(blocks) + 1))
    run_mm = blocks[-1].travel_mm - blocks[0].travel_mm
    assert run_mm == pytest.approx(25.6 * len(blocks), rel=0.002)


@pytest.mark.parametrize(("is_parted", "faults"), [(True, {"unrecorded"}), (False, set())])
def test_record_speaks_for_a_touching_neighbour_only_if_they_share_an_outline(is_parted, faults):
    scene = Scene()
    one, other = scene.lay("good"), scene.lay("good", MIDDLE_OF_32_MM + 8)
    one.beside, other.beside = ((other, 0.0),), ((one, 0.0),)
    held = [(one,), (other,)] if is_parted else [(one, other)]
    scene.referee.outlines_in = lambda frame: [Outline(each, None) for each in held]
    scene.record(one)
    assert scene.faults() == faults


@pytest.mark.parametrize(("times", "faults"), [(1, set()), (2, {"false_records"})])
def test_record_of_a_clump_is_not_taken_for_that_of_a_small_piece_at_its_middle(times, faults):
    scene = Scene()
    one, other = scene.lay("good", 0, 110), scene.lay("good", 0, 118)
    small = scene.world.lay(Look(0, "good", 3, "", 3, shapes.reach_of_ellipse(3, 3)), 116.5, 4)
    one.beside, other.beside = ((other, 0.0), (small, 0.3)), ((one, 0.0), (small, 0.3))
    small.beside = (one, 0.3), (other, 0.3)
    scene.referee.outlines_in = lambda frame: [Outline((one, other), None), Outline((small,), None)]
    scene.record(one, length_mm=16, pieces=2, across_mm=2)
    for number in range(times):
        scene.record(small, length_mm=3 + number / 10)
    assert scene.faults() == faults
