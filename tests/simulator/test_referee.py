from dataclasses import replace

import pytest

from hw_sim.latency import Latency
from hw_sim.referee.claims import Outline, Record
from hw_sim.referee.referee import Referee
from hw_sim.referee.score import Score
from hw_sim.world.machines import cell, workshop
from hw_sim.world.pieces import Look
from hw_sim.world.world import World

LANES = {"light": "lane_1", "dark": "lane_2", "good": None}
EXACT = {"speed_variation": 0, "shift_mm": 0}


class Scene:
    """Pieces of 10 mm on `cell`, whose belt moves a millimetre each millisecond."""

    def __init__(self, reject_lane=None, machine=cell):
        self.world = World(replace(machine(), **EXACT), lanes=LANES, reject_lane=reject_lane)
        self.referee = Referee(self.world)

    def lay(self, class_name="light", lead_mm=100, pictured=True):
        world, geometry = self.world, self.world.geometry
        piece = world.lay(Look(0, class_name, 10), lead_mm)
        at_camera_mm = piece.centre_mm + geometry.camera_mm
        world.belt.travel.at(at_camera_mm, world.on_stretch, 1, piece.number, lead_mm, lead_mm + 10)
        if pictured:
            world.belt.travel.at(at_camera_mm, world.camera.pulse)
        return piece

    def fire(self, piece, lane, late_mm=0):
        valve = self.world.gates.each[int(lane[-1]) - 1]
        at_mm = piece.centre_mm + valve.geometry.distance_mm - 5 + late_mm
        self.world.belt.travel.at(at_mm, valve.energise, valve.geometry.stroke_s)

    def record(self, piece, outcome, lane=None, verdict_of=None, **claims):
        self.world.advance(3)
        if frames := (seen := verdict_of or piece).frames:
            along_mm = next(shown.along_mm for shown in frames[0].shown if shown.piece is seen)
            claims = {
                "timestamp_ns": frames[0].timestamp_ns,
                "centre_px": self.world.geometry.pixel_of(along_mm, 0),
                "earned_lane": LANES.get(seen.look.class_name),
            } | claims
        record = Record(1, piece.number, 0.0, 10.0, 1, outcome, lane)
        self.referee.recorded(replace(record, **claims))

    def score(self):
        self.world.advance(3)
        return self.referee.settle()

    def faults(self):
        score = self.score()
        names = "misrouted", "false_records", "unrecorded", "escaped", "merged"
        return {name for name in names if getattr(score, name)}


@pytest.mark.parametrize(
    ("fired", "late_mm", "outcome", "lane", "faults"),
    [
        ("lane_1", 0, "fired", "lane_1", set()),
        ("lane_1", 0, "unknown", "lane_1", set()),
        ("lane_1", 0, "rode-on", None, {"false_records"}),
        ("lane_2", 0, "fired", "lane_2", {"misrouted"}),
        ("lane_2", 0, "fired", "lane_1", {"misrouted", "false_records"}),
        ("lane_1", 6, "fired", "lane_1", {"false_records"}),
        ("lane_1", 6, "rode-on", None, {"false_records"}),
        ("lane_1", 6, "unknown", None, set()),
        (None, 0, "rode-on", None, set()),
        (None, 0, "fired", "lane_1", {"false_records"}),
        (None, 0, "unknown", None, {"false_records"}),
    ],
)
def test_record_is_held_against_the_valves_and_the_bins(fired, late_mm, outcome, lane, faults):
    scene = Scene()
    piece = scene.lay()
    if fired:
        scene.fire(piece, fired, late_mm)
    scene.record(piece, outcome, lane)
    assert scene.faults() == faults


@pytest.mark.parametrize(
    ("machine", "dead", "confirmed", "faults"),
    [
        (cell, False, True, set()),
        (cell, True, False, set()),
        (cell, True, True, {"false_records"}),
        (workshop, False, True, {"false_records"}),
    ],
)
def test_only_a_sensor_on_a_gate_that_opened_can_confirm(machine, dead, confirmed, faults):
    scene = Scene(machine=machine)
    scene.world.gates.each[0].dead = dead
    scene.fire(piece := scene.lay(), "lane_1")
    scene.record(piece, "fired", "lane_1", confirmed=confirmed)
    assert scene.faults() == faults


def test_gated_piece_with_no_picture_is_misrouted_even_in_the_right_bin():
    scene = Scene()
    scene.fire(piece := scene.lay(pictured=False), "lane_1")
    scene.record(piece, "fired", "lane_1")
    assert (scene.faults(), scene.score().right_bin) == ({"misrouted"}, 1)


@pytest.mark.parametrize(("said", "faults"), [("lane_2", set()), ("lane_1", {"false_records"})])
def test_vision_being_wrong_is_no_misroute_but_a_record_must_say_what_it_said(said, faults):
    scene = Scene()
    scene.fire(piece := scene.lay(), "lane_2")
    scene.referee.outlines_in = lambda frame: [Outline((piece,), "lane_2")]
    scene.record(piece, "fired", "lane_2", earned_lane=said)
    assert (scene.faults(), scene.score().wrong_bin) == (faults, 1)


@pytest.mark.parametrize("behind_mm", [12, 100])
def test_verdict_of_a_neighbour_is_false_even_if_it_names_the_same_lane(behind_mm):
    scene = Scene()
    ahead, behind = scene.lay(), scene.lay(lead_mm=100 + behind_mm)
    scene.record(ahead, "rode-on")
    scene.record(behind, "rode-on", verdict_of=ahead)
    assert scene.faults() == {"false_records"}


@pytest.mark.parametrize("claims", [{}, {"offset_mm": 0.1}, {"offset_mm": 50}, {"sequence": 9}])
def test_second_record_of_a_piece_and_a_record_of_no_piece_are_false(claims):
    scene = Scene()
    scene.record(piece := scene.lay(pictured=False), "rode-on")
    scene.record(piece, "rode-on", **claims)
    assert scene.score().false_records == 1


@pytest.mark.parametrize(("gaps", "unrecorded"), [([], 2), ([1], 1), ([None], 2), ([2], 0)])
def test_piece_needs_a_record_or_a_gap_that_counts_it(gaps, unrecorded):
    scene = Scene()
    scene.lay()
    scene.lay(lead_mm=200)
    for pieces in gaps:
        scene.referee.gap_shown(pieces)
    assert scene.score().unrecorded == unrecorded


def test_two_pieces_taken_for_one_are_merged_and_not_misrouted():
    scene = Scene()
    pair = scene.lay(), scene.lay("dark", 110, pictured=False)
    scene.referee.outlines_in = lambda frame: [Outline(pair, "lane_1")]
    scene.fire(pair[0], "lane_1", late_mm=2)
    scene.record(pair[0], "fired", "lane_1", length_mm=20)
    assert (scene.faults(), scene.score().merged) == ({"merged"}, 2)


@pytest.mark.parametrize("owned_up", [True, False])
def test_unwanted_piece_in_the_product_has_escaped_and_its_record_must_say_so(owned_up):
    scene = Scene(reject_lane="lane_1")
    scene.record(scene.lay(), "rode-on", escaped=owned_up)
    assert scene.faults() == {"escaped"} | (set() if owned_up else {"false_records"})
    assert any("escaped" in failure for failure in scene.score().failures())


def test_good_piece_that_goes_with_an_unwanted_one_is_counted_and_not_misrouted():
    scene = Scene(reject_lane="lane_1")
    bad, good = scene.lay(), scene.lay("good", 110)
    scene.fire(bad, "lane_1", late_mm=2)
    scene.record(bad, "fired", "lane_1")
    scene.record(good, "fired", "lane_1")
    counts = scene.score().as_dict()
    assert (scene.faults(), counts["unwanted_removed"], counts["good_per_bad"]) == (set(), 1, 1)


@pytest.mark.parametrize(
    ("machine", "neighbours", "gap_mm", "sortable"),
    [
        (workshop, "good", 0.4, 2),  # a stroke may touch 11 mm
        (workshop, "good", 0.6, 3),
        (workshop, "dark", 0.0, 3),
        (workshop, "light", 0.0, 2),
        (cell, "good", 0.1, 3),
    ],
)
def test_piece_is_sortable_if_a_stroke_fits_between_its_neighbours(
    machine, neighbours, gap_mm, sortable
):
    scene = Scene(machine=machine)
    for number, class_name in enumerate((neighbours, "dark", neighbours)):
        scene.lay(class_name, 100 + number * (10 + gap_mm))
    assert scene.score().sortable == sortable


def test_run_fails_under_four_fifths_of_the_untouched_sortable_pieces():
    score = Score(untouched_sortable=100, untouched_right=79)
    assert score.failures()
    assert not score.failures(scores_yield=False)
    assert not replace(score, untouched_right=80).failures()


def test_piece_is_not_settled_before_its_record_can_have_come():
    scene = Scene()
    piece = scene.lay()
    scene.world.advance(3)
    assert scene.referee.settle(piece.landed_s - 0.1).fed == 0
    assert scene.referee.awaits_records()
    assert scene.referee.settle(piece.landed_s + 0.1).fed == 1


def test_latency_percentiles_are_within_a_hundredth():
    latency = Latency()
    assert latency.summary_ms() == {"p50": None, "p99": None, "max": None}
    for ms in range(1, 1001):
        latency.add(ms / 1e3)
    assert latency.summary_ms() == pytest.approx({"p50": 500, "p99": 990, "max": 1000}, rel=0.01)
