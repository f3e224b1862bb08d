import re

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
        page.locator("#rate").fill("2.6")  # 400 a second, where the belt holds about 20
        expect(page.locator("#hopper")).to_contain_text(re.compile(r"Feeding [1-3]?\d(\.\d+)? a"))
        bins = page.locator("#bins dd")
        assert bins.evaluate_all("all => all.every((bin) => bin.scrollWidth <= bin.clientWidth)")

        full = page.get_by_role("button", name="bin-full")
        full.click()
        began_s = until(lambda: rig.status()["state"] == "held" and rig.world()["time_s"])
        until(lambda: rig.world()["time_s"] > began_s + 2)  # twice its usual time
        expect(full).to_have_attribute("aria-pressed", "true")
        page.get_by_role("button", name="Empty bins").click()
        until(lambda: rig.status()["state"] == "teaching")
