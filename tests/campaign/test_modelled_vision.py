"""The campaign's stand-in for vision, and its flaws."""

from dataclasses import replace

import pytest

from hw_sim.campaign.vision import ModelledVision
from hw_sim.world.machines import cell
from hw_sim.world.pieces import Look
from hw_sim.world.world import World


def seen(leads_mm, seed=0, travel="right"):
    """The outlines of pieces of 6 mm, in a frame whose centre is at 100 mm."""
    world = World(replace(cell(), travel=travel), seed)
    for lead_mm in leads_mm:
        world.lay(Look(0, "lane_1", 6), lead_mm)
    frames = []
    world.belt.travel.at(100 + world.geometry.camera_mm, world.camera.pulse)
    world.camera.on_frame = frames.append
    world.advance(0.2)
    return ModelledVision(world).on_frame(frames[0], None, 0.0)[0].detections


@pytest.mark.parametrize(("travel", "sign"), [("right", 1), ("left", -1), ("down", 1), ("up", -1)])
def test_every_outline_is_reported_to_a_pixel_and_a_cut_one_earns_no_lane(travel, sign):
    cut, whole = seen([79, 102], travel=travel)[::-sign]
    assert (cut.verdict.reason, cut.verdict.lane) == ("cut-by-frame", None)
    assert (cut.open_start, cut.open_end) == (sign < 0, sign > 0)
    assert whole.verdict.lane == "lane_1"
    assert whole.centre_mm == pytest.approx(-5 * sign, abs=0.12)
    assert 0 < abs(whole.verdict.length_mm - 6) < 0.12


def test_one_touching_pair_in_ten_is_taken_for_one_whole_piece():
    pairs = [seen([94, 100], seed) for seed in range(300)]
    unparted = [outlines[0].verdict for outlines in pairs if len(outlines) == 1]
    assert len(unparted) == pytest.approx(30, abs=12)
    assert all(verdict.lane == "lane_1" for verdict in unparted)
