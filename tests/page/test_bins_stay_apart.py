"""Two panels, a double tap and a power cut, with the real daemon and the simulator's bins."""

import pytest
from playwright.sync_api import expect

from benchmarks.waiting import until
from hw_sim.pictures.folders import write_photos
from tests.page.rig import open_rig
from tests.page.steps import answer, expect_state, go_to, tap

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

GOLD, CHERRY = "clear-gold", "darkish-cherry"
FRAME = (320, 240)


def sort_some(rig):
    """Gives the classes that are then in each gate's bin."""
    rig.load_feeder(20, None, GOLD, CHERRY)
    rig.wait_until_all_are_in_bins()
    bins = rig.world()["bins"]
    return {lane: {*held} for lane, held in bins.items() if held and lane != "default"}


def test_no_bin_is_mixed_by_a_double_tap_a_second_panel_or_a_restart(page, tmp_path):
    write_photos(tmp_path / "recipes/photos/amber", "nugget", (GOLD, CHERRY), 20, 1, FRAME)
    with open_rig(tmp_path, frame=FRAME, rate_per_s=10, line={"rejection_run": 500}) as rig:
        rig.sortd.post("/api/recipes/amber/teach", json={"product": "nugget"}).raise_for_status()
        until(lambda: rig.status()["teaching"]["state"] != "running")
        assert rig.status()["teaching"]["error"] is None
        other = page.context.new_page()
        for panel in (page, other):
            panel.goto(f"{rig.sortd.base_url}/#teach")
        tap(page, "Sort")
        expect_state(other, "Running")
        lanes = rig.status()["recipe"]["lanes"]
        before = {lane: {name} for name, lane in lanes.items()}
        assert sort_some(rig) == before

        go_to(page, "Recipes")
        page.get_by_label(f"Lane for {GOLD}").select_option(lanes[CHERRY])
        page.get_by_label(f"Lane for {CHERRY}").select_option(lanes[GOLD])
        tap(page, "Save")
        page.get_by_role("button", name="Stop the line").dblclick(delay=80)
        expect(page.get_by_role("button", name="They are empty")).to_be_enabled()
        tap(other, "Start")
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert sort_some(rig) == before

        rig.daemon.kill()
        expect_state(page, "Offline")
        rig.start()
        expect_state(page, "Running")
        assert sort_some(rig) == before

        tap(other, "Change")
        answer(other, "Stop the line")
        expect_state(other, "Stopped")
        rig.simulator.post("/api/bins/empty")
        answer(other, "They are empty")
        until(lambda: rig.status()["recipe"]["lanes"] != lanes)
        tap(page, "Start")
        assert sort_some(rig) == {lanes[GOLD]: {CHERRY}, lanes[CHERRY]: {GOLD}}
