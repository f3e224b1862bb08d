import pytest
from playwright.sync_api import expect

from benchmarks.waiting import until
from tests.page.rig import on_each_screen, open_rig

pytestmark = pytest.mark.slow


def test_technician_feeds_pieces_slows_the_belt_and_rehearses_a_fault(page, tmp_path):
    with open_rig(tmp_path, frame=[320, 240], rate_per_s=20) as rig:
        rig.sortd.post("/api/start", json={"mode": "teach"}).raise_for_status()
        page.goto(str(rig.simulator.base_url))
        page.get_by_label("Supply").select_option("darkish")
        page.get_by_label("Class").select_option("darkish-cherry")
        until(lambda: rig.world()["feeder"]["classes"] == ["darkish-cherry"])
        page.get_by_role("button", name="Feed 20").click()
        expect(page.locator("#bins")).to_contain_text("20 darkish-cherry")
        expect(page.locator("#read")).to_contain_text("epoch")

        page.get_by_label("Supply").select_option("all")
        page.get_by_role("button", name="Endless").click()
        for _ in on_each_screen(page, "technician"):
            assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")

        page.locator("#speed").fill("200")
        until(lambda: rig.world()["belt"]["set_speed_mm_per_s"] == 200)
        expect(page.locator("#faults button")).to_have_count(len(rig.world()["faults"]))
        page.get_by_role("button", name="low-air").click()
        until(lambda: "low-air" in [alarm["name"] for alarm in rig.status()["alarms"]])
