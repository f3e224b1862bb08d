"""Hasty taps, a second panel and a hung line, in Chromium against the real service."""

import time
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.service_rig import OAK, piece, verdict, write_recipe
from benchmarks.waiting import until
from sortd.ipc.pictures import Picture, Purpose
from sortd.model.alarms import Alarm
from sortd.model.records import Outcome
from sortd.model.slabs import Defect, SlabReport
from sortd.model.states import LineState, Mode
from sortd.records.kept_pictures import encode_png
from tests.page.rig import on_each_screen
from tests.page.steps import answer, expect_state, go_to, look, tap

pytestmark = pytest.mark.slow

SWAPPED = OAK.replace("light: lane_1", "light: lane_2").replace("dark: lane_2", "dark: lane_1")


def pixels(seed):
    return np.random.default_rng(seed).integers(0, 250, (48, 64, 3), np.uint8)


def test_bins_are_asked_about_only_once_the_belt_is_empty_and_only_for_that_stop(page, open_line):
    rig, dialog = open_line(), page.get_by_role("dialog")
    rig.post("/api/start")
    (rig.line.recipes / "oak.yaml").write_text(SWAPPED)
    go_to(page, "Recipes")
    expect(page.get_by_role("button", name="oak waits")).to_be_visible()
    tap(page, "Change")
    rig.state = LineState.STOPPING
    answer(page, "Stop the line")
    expect(dialog).to_contain_text("The last pieces are being sorted")
    expect(page.get_by_role("button", name="They are empty")).to_have_count(0)
    look(page, "emptying")
    page.evaluate("""() => new MutationObserver(() => {
        document.querySelector("dialog .primary")?.click()  // the second half of a double tap
    }).observe(document.body, {childList: true})""")
    rig.state = None
    expect(dialog.get_by_role("button", name="They are empty")).to_be_enabled()
    rig.post("/api/start")  # from another panel
    expect(dialog).to_have_count(0)
    assert rig.recipe()["lanes"]["light"] == "lane_1"

    tap(page, "Keep the old")
    expect(page.get_by_role("button", name="In use", exact=True)).to_be_visible()
    expect(page.get_by_label("Lane for light")).to_have_value("lane_1")

    rig.is_hung = True
    expect_state(page, "No answer")
    look(page, "no-answer")
    tap(page, "Stop")
    expect(dialog).to_contain_text("It stops as soon as it does")
    rig.is_hung = False
    expect_state(page, "Stopped")


def test_a_double_tap_acknowledges_one_alarm_and_not_the_one_that_takes_its_place(page, open_line):
    rig, banner = open_line(), page.locator("#banner")
    for alarm in (Alarm.GATE_STUCK_OPEN, Alarm.PASSED_UNCHECKED):
        rig.alarms.set(alarm, True)
    expect(banner).to_contain_text("+1")
    page.clock.install()
    page.clock.pause_at(time.time() + 1)  # however slow the machine, the taps are close together
    tap(banner, "Acknowledge")
    expect(banner).to_contain_text("Passed unchecked")
    tap(banner, "Acknowledge")
    page.clock.resume()
    tap(page, "Start")
    expect_state(page, "Running")
    assert rig.alarms.active == {Alarm.PASSED_UNCHECKED}


def test_old_figures_go_and_settings_that_sort_nothing_are_named(page, open_line):
    rig, rate = open_line(), page.locator(".figure", has_text="Per second").locator("b")
    rig.post("/api/start")
    rig.send(*(piece(n, verdict(), seen_s=time.monotonic() + n / 10) for n in range(11)))
    expect(rate).to_have_text("10.0")
    tap(page, "Stop")
    expect(rate).to_have_text("0.0", timeout=10_000)

    def with_lesson(route):
        route.fulfill(json=route.fetch().json() | {"teaching": job})

    outlook = {"standing": "out-of-reach", "max_error": 0.05, "lanes": [], "advice": []}
    job = {"recipe": "oak", "state": "done", "outlook": outlook}
    page.route("**/api/status", with_lesson)
    go_to(page, "Teach")
    expect(page.get_by_text("error limit is out of reach")).to_be_visible()
    expect(page.get_by_role("button", name="Sort", exact=True)).to_be_disabled()
    job["outdated"] = True
    expect(page.get_by_text("The photos have changed")).to_be_visible()

    slab = {"colour": "#aa8855", "class": None, "reason": "uncertain"}
    preview = {"tones": ["light", "dark"], "steps": [1], "lanes": {"default": 1}, "slabs": [slab]}
    page.route("**/api/recipe/preview*", lambda route: route.fulfill(json=preview))
    go_to(page, "Tones")
    expect(page.get_by_text("This would reject every one")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")


def test_people_look_freely_and_sign_in_and_out_under_their_own_names(page, open_line):
    rig = open_line("  password_file: secret\n")
    go_to(page, "Camera")
    expect(page.get_by_role("button", name="Sign in to take pictures")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    tap(page, "Start")
    answer(page, "Sign in", Your_name="Ona Žukauskaitė", password="guess")
    expect(page.get_by_text("The password is wrong.")).to_be_visible()
    look(page, "sign-in")
    answer(page, "Sign in", password="slaptažodis")
    expect_state(page, "Running")
    go_to(page, "History")
    look(page, "signed-in")
    page.get_by_role("button", name="Sign out").tap()
    tap(page, "Stop")
    answer(page, "Sign in", Your_name="Jonas", password="slaptažodis")
    until(lambda: rig.mode is Mode.STOP)
    expect(page.get_by_role("row").filter(has_text="Start the line")).to_contain_text("Ona Ž")
    expect(page.get_by_role("row").filter(has_text="Stop the line")).to_contain_text("Jonas")


def test_figures_add_up_and_every_piece_and_batch_can_be_found(page, open_line):
    rig = open_line()
    first = rig.post("/api/batches", name="first")["batch"]["id"]
    rig.send(
        piece(1, verdict(), "gate-busy"),
        replace(piece(2, verdict()), outcome=Outcome.UNKNOWN),
        replace(piece(3, verdict(lane=None)), state=LineState.TEACHING),
        *(piece(number, verdict("dark")) for number in range(4, 62)),
    )
    expect(page.locator(".figure b").first).to_have_text("60")
    lanes = page.get_by_role("region", name="Lanes").locator(".share")
    expect(lanes.locator("> b")).to_have_text(["58", "0", "1", "1"])
    expect(lanes.first).to_contain_text("dark")  # what it holds, though it is meant for light
    rig.alarms.set(Alarm.LINK_DOWN, True)
    rig.alarms.set(Alarm.LINK_DOWN, False)
    rig.alarms.set(Alarm.FRAMES_MISSING, True)
    expect(page.locator("#banner")).to_contain_text("Link down")
    rig.alarms.set(Alarm.OVERSPEED, True)
    expect(page.locator("#banner")).to_contain_text("faster than “belt.max_speed”")
    look(page, "line-figures")

    go_to(page, "History")
    tap(page, "Pieces")
    expect(page.get_by_role("cell", name="dark · 90%")).to_have_count(50)
    tap(page, "Older")
    expect(page.get_by_role("row").last).to_contain_text("End of beltGate still busy")
    look(page, "history-pieces")

    rig.post("/api/batches", name="second")
    go_to(page, "Batches")
    page.get_by_role("button", name="first").tap()
    expect(page.get_by_role("button", name="End batch")).to_be_disabled()
    expect(page.get_by_role("heading", name="first")).to_be_visible()
    look(page, "batches-figures")
    page.goto(f"{rig.url}/api/batches/{first}/report.html")
    expect(page.locator("body")).to_contain_text("60 pieces. 1 more were fed for teaching.")
    list(on_each_screen(page, "report"))


def test_photos_and_edits_go_where_they_were_meant_and_are_not_lost(page, open_line):
    rig, photos = open_line(), "/api/recipes/oak/photos"
    for seed in (1, 2):
        unsure = verdict(None, None, "uncertain", rig.recipe()["version"], timestamp_ns=seed)
        rig.show(Picture(unsure, pixels(seed), [], Purpose.REJECTED))
    until(lambda: len(rig.get("/api/rejected")) == 2)
    go_to(page, "Rejects")
    saves = []
    page.route("**/photos/dark", lambda route: saves.append(route))
    page.locator(".photos button").first.tap()
    tap(page, "dark")
    page.locator(".photos button").last.tap()  # while the first is being saved
    saves[0].continue_()
    expect(page.locator(".photos button")).to_have_count(1)
    tap(page, "light")
    expect(page.locator(".photos button")).to_have_count(0)
    assert [len(files) for files in rig.get(photos).values()] == [1, 1]

    go_to(page, "Recipes")
    page.get_by_label("Lane for dark").select_option("lane_3")
    go_to(page, "Teach")
    contents = {"a.png": b"damaged", "b.png": encode_png(pixels(3))}
    files = [{"name": n, "mimeType": "image/png", "buffer": c} for n, c in contents.items()]
    expect(page.get_by_role("heading", name="dark")).to_be_visible()
    page.get_by_label("Upload").set_input_files(files)
    expect(page.get_by_role("dialog")).to_contain_text("1 of 2 files could not be addeda.png")
    answer(page, "Close")
    tap(page, "Rename")
    answer(page, "Rename", Class_name="smoked")
    expect(page.get_by_role("button", name="smoked 2")).to_be_visible()
    tap(page, "Remove")
    answer(page, "Remove")
    expect(page.get_by_role("button", name="Bring back 2 of smoked")).to_be_visible()
    look(page, "teach-classes")
    tap(page, "Bring back 2 of smoked")
    expect(page.get_by_role("button", name="smoked 2")).to_be_visible()
    tap(page, "Add a class")
    answer(page, "Add", Class_name="unfed")
    go_to(page, "Recipes")
    expect(page.get_by_role("button", name="oak not saved")).to_be_visible()
    expect(page.get_by_label("Lane for dark")).to_have_value("lane_3")

    write_recipe(rig.line_path, "ash", OAK.replace("lane_2", "lane_9"))
    page.get_by_role("button", name="ash").tap()
    expect(page.get_by_label("Lane for dark").locator(":checked")).to_have_text("No lane_9")
    look(page, "recipes-unknown-gate")
    page.get_by_role("button", name="oak").tap()
    go_to(page, "Teach")
    expect(page.get_by_role("button", name="unfed 0")).to_be_visible()
    with page.expect_event("dialog") as question:
        page.evaluate("setTimeout(() => location.reload())")
    assert question.value.type == "beforeunload"
    question.value.dismiss()


def test_operator_gives_the_rejects_a_gate_and_sees_each_slab_whole(page, open_line):
    rig = open_line()
    go_to(page, "Recipes")
    page.get_by_label("Lane for the rejects").select_option("lane_3")
    look(page, "recipes-rejects")
    tap(page, "Save")
    until(lambda: rig.recipe()["rejects"] == "lane_3")

    face = np.full((900, 90, 3), (90, 150, 200), np.uint8)
    face[193:207, 14:26] = 40
    knot = Defect("knot", across_mm=20, along_mm=200, width_mm=12, length_mm=14)
    slab = SlabReport((60, 8, 25), 900, 90, (knot,), "rustic", "not select: a knot of 14 mm")
    for lightness in (60, 64):
        rig.post("/api/batches", name=f"L {lightness}")
        judged = verdict(version=rig.recipe()["version"])
        judged = replace(judged, slab=replace(slab, lab=(lightness, 8, 25)))
        rig.send(piece(1, judged))
        rig.show(Picture(judged, pixels(1), [], Purpose.PREVIEW, face=face))
        until(lambda: rig.get("/api/status")["totals"]["pieces"])
    go_to(page, "Line")
    tile = page.locator(".slab").first
    expect(tile).to_contain_text("light · rustic")
    expect(tile).to_contain_text("Not select: a knot of 14 mm")
    whole, box = (tile.locator(part).bounding_box() for part in ("image", "rect"))
    along = (box["x"] + box["width"] / 2 - whole["x"]) / whole["width"]
    assert along == pytest.approx(200 / 900, abs=0.01)
    expect(page.locator(".share", has_text="lane_3")).to_contain_text("rejects")
    look(page, "line-strips")
    expect(page.get_by_role("banner")).to_contain_text("L 64")  # Batches opens on the one shown
    go_to(page, "Batches")
    expect(page.get_by_text("ΔE 4.0 from L 60")).to_be_visible()
    look(page, "batches-tones")
    page.goto(f"{rig.url}/api/batches/3/report.html")
    list(on_each_screen(page, "report-tones"))


def test_operator_marks_a_knot_by_two_taps(page, open_line):
    rig = open_line()
    board = np.full((200, 1600, 3), (90, 150, 200), np.uint8)
    board[80:120, 150:200] = 40
    rig.http.put("/api/recipes/oak/photos/light/a.png", content=encode_png(board))
    go_to(page, "Teach")
    page.locator(".photos button").tap()
    tap(page, "Mark defects")
    tap(page, "Dead knot")
    layer = page.locator(".marking svg")
    scale = layer.bounding_box()["height"] / 200
    for x, y in [(300, 20), (330, 60), (310, 40), (200, 120), (150, 80)]:  # the first is taken away
        layer.tap(position={"x": x * scale, "y": y * scale})
    look(page, "marks")
    answer(page, "Save")
    (mark,) = until(lambda: rig.get("/api/recipes/oak/marks/light/a.png")["marks"])
    assert mark.pop("kind") == "dead-knot"
    assert mark == pytest.approx({"x": 150, "y": 80, "width": 50, "height": 40}, abs=2)
