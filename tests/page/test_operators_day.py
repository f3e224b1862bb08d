"""Whole jobs, done by touch in Chromium, with the real daemon on the simulated line."""

import csv
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.waiting import until
from tests.page.rig import open_rig
from tests.page.steps import answer, expect_state, feed_class, go_to, look, new_recipe, tap

# Teaching runs at the lowest priority, so it crawls on a busy machine.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

OAK = "Ąžuolas & 'co' #1 100%"


def count_in_right_bins(rig):
    lanes, bins = rig.status()["recipe"]["lanes"], rig.world()["bins"]
    return sum(bins[lane].get(tone, 0) for tone, lane in lanes.items())


def test_operator_teaches_oak_sorts_it_changes_wood_clears_an_alarm_and_exports(page, tmp_path):
    slabs = {"product": "slab", "woods": ["oak", "walnut"], "frame": [640, 480], "gates": 4}
    with open_rig(tmp_path, **slabs) as rig:
        page.goto(str(rig.sortd.base_url))
        expect_state(page, "Stopped")
        expect(page.get_by_role("button", name="Start")).to_be_disabled()
        look(page, "first-start")
        teach_three_tones(page, rig)
        sort_a_batch(page, rig)
        shift_a_boundary(page, rig)
        shift_while_a_change_waits_for_the_bins(page, rig)
        change_to_walnut(page, rig)
        clear_an_alarm(page, rig)
        export_the_report(page, rig)
        assert rig.simulator.get("/api/score").json()["misrouted"] == 0

        rig.daemon.terminate()
        expect_state(page, "Offline")
        look(page, "offline")


def teach_three_tones(page, rig):
    go_to(page, "Teach")
    new_recipe(page, OAK, "slab")
    for tone in ("light", "medium", "dark"):
        rig.load_feeder(1, "oak", tone)
        feed_class(page, tone, pieces=1)
    tap(page, "Teach")
    expect(page.get_by_text("error limit is not proven")).to_be_visible()
    look(page, "teach-slabs")
    assert not any(gate["firings"] for gate in rig.world()["gates"])


def sort_a_batch(page, rig):
    go_to(page, "Batches")
    tap(page, "New batch")
    answer(page, "Begin", Batch_name="<b>41</b>")
    expect(page.get_by_role("banner")).to_contain_text("<b>41</b>")
    rig.load_feeder(40, "oak")
    rig.simulator.post("/api/bins/empty")
    go_to(page, "Teach")
    tap(page, "Sort")
    expect_state(page, "Running")
    expect(page.get_by_role("banner")).to_contain_text(OAK)
    rig.wait_until_all_are_in_bins()
    expect(page.locator(".figure b").first).to_have_text("40")
    expect(page.locator(".pieces.strips .tile")).to_have_count(4)
    look(page, "line-slabs")
    assert count_in_right_bins(rig) >= 30
    go_to(page, "Batches")
    tap(page, "End batch")


def shift_a_boundary(page, rig):
    go_to(page, "Tones")
    tap(page, "Nearest tone")
    expect(page.get_by_role("button", name="Nearest tone", pressed=True)).to_be_visible()
    light, dark = (page.locator(".share", has_text=n).locator("> b") for n in ("light", "dark"))
    darks = dark.inner_text()
    for _ in range(3):
        before = light.inner_text()
        tap(page, "More light")
        expect(light).not_to_have_text(before)
        assert int(light.inner_text()) > int(before)
    assert dark.inner_text() == darks
    look(page, "boundaries")
    recipe = rig.recipes / f"{OAK}.yaml"
    assert "favour" not in recipe.read_text()
    tap(page, "Save")
    expect(page.locator("#notice")).to_contain_text("Saved")
    saved = rig.sortd.get("/api/recipes").json()[0]
    assert saved["favour"]["light"] > saved["favour"]["medium"] == saved["favour"]["dark"]
    assert saved["borderline"] == "nearest"
    assert recipe.read_text().startswith("# A recipe.")


def shift_while_a_change_waits_for_the_bins(page, rig):
    saved = rig.sortd.get("/api/recipes").json()[0]
    until(lambda: rig.status()["loading"] is None)
    lanes, running = saved["lanes"], rig.status()["recipe"]["version"]
    swapped = lanes | {"light": lanes["dark"], "dark": lanes["light"]}
    rig.sortd.patch(f"/api/recipes/{quote(OAK)}", json={"lanes": swapped}).raise_for_status()
    expect(page.locator("#banner")).to_contain_text("Empty bins")
    tap(page, "Ride on")
    tap(page, "Save")
    answer(page, "Not now")
    expect(page.locator("#notice")).to_have_text("Saved, but it has not taken over yet.")
    assert rig.status()["recipe"]["version"] == running
    tap(page, "Keep the old")
    until(lambda: rig.status()["pending"] is None)


def change_to_walnut(page, rig):
    tap(page, "Stop")
    expect_state(page, "Stopped")
    tap(page, "Find a batch's tones")
    new_recipe(page, "walnut", "slab")
    rig.load_feeder(None, "walnut")
    tap(page, "Feed 30 slabs")
    expect(page.get_by_role("button", name="2 tones", pressed=True)).to_be_visible()
    look(page, "proposal")
    tap(page, "Take these references")
    answer(page, "Teach")
    rig.load_feeder(0)
    tap(page, "Sort")
    expect(page.get_by_role("dialog")).to_contain_text(f"{OAK}: dark")
    look(page, "empty-bins")
    tap(page, "Stop")  # within reach, whatever is being asked
    assert rig.status()["recipe"]["name"] == OAK
    rig.simulator.post("/api/bins/empty")
    answer(page, "They are empty")
    expect_state(page, "Running")
    rig.load_feeder(16, "walnut")
    rig.wait_until_all_are_in_bins()
    assert count_in_right_bins(rig) >= 12


def clear_an_alarm(page, rig):
    rig.simulator.post("/api/faults/low-air", json={"duration_s": 600}).raise_for_status()
    expect_state(page, "Faulted")
    alarm = page.get_by_role("alert").filter(has_text="Low air")
    expect(alarm).to_contain_text("Check the air supply.")
    look(page, "line-faulted")
    go_to(page, "Alarms")
    look(page, "alarms")
    rig.simulator.delete("/api/faults/low-air")
    expect_state(page, "Running")
    tap(alarm, "Acknowledge")
    expect(alarm).to_have_count(0)


def export_the_report(page, rig):
    go_to(page, "Batches")
    page.get_by_role("button", name="<b>41</b>").tap()
    expect(page.get_by_role("heading", name="<b>41</b>")).to_be_visible()
    look(page, "batches")
    exported = {}
    for name in ("Export report", "Export every piece"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).tap()
        exported[name] = Path(download.value.path()).read_text(encoding="utf-8-sig")
    assert "<b>41</b>" in exported["Export report"]
    assert len(list(csv.DictReader(exported["Export every piece"].splitlines()))) == 40
    with page.expect_popup() as printable:
        page.get_by_role("link", name="Print report").tap()
    expect(printable.value.locator("body")).to_contain_text("<b>41</b>")
    printable.value.close()


def test_operator_teaches_amber_labels_a_reject_and_edits_the_recipe(page, tmp_path):
    classes = ["clear-honey", "opaque-butter", "whitish-black-veined", "darkish-cherry"]
    with open_rig(tmp_path, rate_per_s=20, line={"rejection_run": 500}) as rig:
        page.goto(f"{rig.sortd.base_url}/#teach")
        new_recipe(page, "amber", "nugget")
        for name in classes:
            rig.load_feeder(None, None, name)
            feed_class(page, name, pieces=20)
        page.locator(".photos button").first.tap()
        tap(page, "Drop 1")
        answer(page, "Drop")
        expect(page.get_by_role("button", name=f"{classes[-1]} 19")).to_be_visible()
        tap(page, "Teach")
        expect(page.locator(".figure", has_text="expected")).to_contain_text("%")
        look(page, "teach-nuggets")

        rig.load_feeder(60, None, *classes, "crystallized-cognac")
        tap(page, "Sort")
        expect_state(page, "Running")
        rig.wait_until_all_are_in_bins()
        look(page, "line-nuggets")
        label_a_reject(page, rig)
        edit_the_recipe(page, rig, classes[0])
        choose_a_pass(page, rig, classes[0])

        go_to(page, "Camera")
        expect(page.get_by_role("img", name="What the camera sees")).to_be_visible()
        expect(page.locator(".figure", has_text="Clipping")).to_contain_text("0.0%")
        look(page, "camera")


def label_a_reject(page, rig):
    go_to(page, "Rejects")
    page.get_by_role("button", name="Foreign").first.tap()
    look(page, "rejects")
    tap(page, "A new class")
    answer(page, "Add", Class_name="a:b")
    expect(page.get_by_role("dialog")).to_contain_text("cannot be the name of a class")
    answer(page, "Close")
    page.get_by_role("button", name="Foreign").first.tap()
    tap(page, "A new class")
    answer(page, "Add", Class_name="1.10")
    until(lambda: list(rig.recipes.glob("photos/amber/1.10/*.png")))


def edit_the_recipe(page, rig, class_name):
    lanes = rig.status()["recipe"]["lanes"]
    other = next(lane for name, lane in lanes.items() if name != class_name)
    go_to(page, "Recipes")
    page.get_by_label(f"Lane for {class_name}").select_option(other)
    tap(page, "Lower error limit")
    look(page, "recipes")
    tap(page, "Save")
    answer(page, "Stop the line")
    answer(page, "They are empty")
    until(lambda: rig.status()["recipe"]["lanes"][class_name] == other)
    assert "max_error: 4%" in (rig.recipes / "amber.yaml").read_text()
    tap(page, "Go back one version")
    expect(page.get_by_role("dialog")).to_contain_text("The files of amber are put back")
    answer(page, "Go back")
    expect(page.get_by_label(f"Lane for {class_name}")).to_have_value(lanes[class_name])

    broken = {"name": "new.yaml", "mimeType": "text/plain", "buffer": b"prodcut: nugget"}
    page.get_by_label("Upload a recipe").set_input_files(broken)
    expect(page.get_by_role("dialog")).to_contain_text("prodcut")
    look(page, "refusal")
    answer(page, "Close")


def choose_a_pass(page, rig, class_name):
    with (rig.recipes / "amber.yaml").open("a") as recipe:
        recipe.write(f"passes:\n  again: {{{class_name.upper()}: lane_6, others: default}}\n")
    page.get_by_role("combobox", name="Pass").select_option("again")
    expect(page.get_by_label(f"Lane for {class_name}")).to_have_value("lane_6")
    tap(page, "Use this recipe")
    expect(page.get_by_role("banner")).to_contain_text("amber · again")
