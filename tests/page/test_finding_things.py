"""Long lists, long names and a wide belt, in Chromium against the real service."""

import time
from dataclasses import replace
from datetime import datetime

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.service_rig import OAK, WIDE_LINE, piece, verdict, write_recipe
from benchmarks.waiting import until
from sortd.ipc.messages import TestFire
from sortd.ipc.pictures import Picture, Purpose, ShownPiece
from sortd.model.records import Gap
from sortd.records.kept_pictures import encode_png
from tests.page.steps import answer, go_to, look, tap

pytestmark = pytest.mark.slow

BELT = np.full((300, 750, 3), 200, np.uint8)
NUGGET = cv2.circle(BELT[:64, :64].copy(), (32, 32), 20, (40, 140, 220), cv2.FILLED)
LONG = "Smoked European oak, brushed and twice oiled, "


def test_any_piece_is_found_by_its_time_and_opened_with_its_picture(page, open_line):
    rig, dialog = open_line(), page.get_by_role("dialog")
    version, hour_ago_s = rig.recipe()["version"], time.monotonic() - 3600
    foreign = replace(verdict(None, None, "foreign", version, 77), arrived_s=hour_ago_s)
    rig.show(Picture(foreign, NUGGET, [], Purpose.REJECTED))
    for number in range(100, 160):
        rig.show(
            Picture(verdict(None, None, "uncertain", version, number), NUGGET, [], Purpose.REJECTED)
        )
    rig.send(piece(1, foreign, seen_s=hour_ago_s), Gap(3, "triggers-lost"))
    rig.send(*(piece(n, verdict(version=version, timestamp_ns=n)) for n in range(100, 160)))
    until(lambda: len(rig.get("/api/rejected", limit=99)) == len(rig.get("/api/pieces")) == 61)
    page.locator(".pieces .tile").first.tap()
    expect(dialog).to_contain_text("Went tolane_1")
    answer(page, "Close")

    then = f"{datetime.fromtimestamp(time.time() - 1800):%Y-%m-%dT%H:%M}"
    go_to(page, "History")
    expect(page.get_by_text("No record of 3 pieces")).to_be_visible()
    tap(page, "Pieces")
    expect(page.get_by_role("button", name="Open")).to_have_count(50)
    page.get_by_label("Up to this time").fill(then)
    expect(page.get_by_role("button", name="Open")).to_have_count(1)
    page.get_by_role("button", name="Open").dblclick()
    expect(dialog).to_contain_text("Went toEnd of beltWhyForeign")
    expect(dialog.get_by_role("img")).to_have_js_property("naturalWidth", 64)
    look(page, "piece")
    answer(page, "Close")

    go_to(page, "Rejects")
    expect(page.locator(".photos button")).to_have_count(48)
    look(page, "rejects-paged")
    tap(page, "Older")
    expect(page.locator(".photos button")).to_have_count(13)
    page.get_by_label("Up to this time").fill(then)
    expect(page.locator(".photos button")).to_contain_text(["Foreign"])
    expect(page.locator(".photos button")).to_have_count(1)

    for number in range(32):
        rig.post("/api/batches", name=f"{LONG}lot {number}")
    go_to(page, "Batches")
    tap(page, "Older")
    expect(page.locator(".choice")).to_have_count(3)
    look(page, "batches-paged")
    page.get_by_label("Up to this time").fill("2001-01-01")
    expect(page.locator(".choice")).to_have_count(0)


def test_long_names_can_be_told_apart_and_a_corrected_recipe_is_not_blamed(page, open_line):
    rig = open_line()
    tones = [f"{LONG}{tone}" for tone in ("light", "dark")]
    text = OAK.replace("  light:", f"  {tones[0]}:").replace("  dark:", f"  {tones[1]}:")
    path = write_recipe(rig.line_path, text=text, classes=sorted(tones))
    for tone in tones:
        rig.http.put(f"/api/recipes/oak/photos/{tone}/IMG_0412.png", content=encode_png(NUGGET))
    for view in ("Recipes", "Teach"):
        go_to(page, view)
        expect(page.locator(".name", has_text=LONG)).to_have_count(2)
        look(page, f"{view.lower()}-long-names")
        assert page.evaluate("""() => [...document.querySelectorAll(".name")]
            .every((name) => name.scrollHeight <= name.clientHeight + 2)""")
    expect(page.locator(".photos button")).to_have_text("IMG_0412.png")
    rig.show(Picture(verdict(tones[1]), NUGGET, [], Purpose.PREVIEW))
    go_to(page, "Line")
    expect(page.locator(".tile figcaption")).to_have_text("Smoked Europ… twice oiled, dark90% sure")

    path.write_text(text.replace("product", "prodcut"))
    expect(page.locator("#banner")).to_contain_text("Correct the file")
    path.write_text(text)
    expect(page.locator("#banner")).to_contain_text("That is over.")
    expect(page.locator("#banner")).not_to_contain_text("Correct the file")


def test_wide_belt_shows_its_outlines_under_each_nozzles_use_and_tests_a_nozzle(page, open_line):
    rig = open_line(text=WIDE_LINE)
    square = [(0.1, 0.2), (0.12, 0.2), (0.12, 0.25), (0.1, 0.25)]
    pieces = ShownPiece(square, "dark", "lane_2", None), ShownPiece(square, None, None, "foreign")
    rig.show(Picture(None, BELT, [], Purpose.BELT, pieces=pieces, across_mm=600))
    rig.nozzle_strokes = {"lane_2": (*[0] * 57, 90, *[0] * 6)}  # numbered from the right
    belt = page.get_by_role("img", name="The belt")
    expect(belt).to_contain_text("up to 90 strokes")
    expect(belt.locator("polygon")).to_have_count(2)
    expect(belt.locator("polygon.rejected")).to_have_count(1)
    bar = belt.locator("rect", has_text="Nozzle 58: 90").bounding_box()
    outline = belt.locator("polygon").first.bounding_box()
    assert outline["x"] < bar["x"] + bar["width"] / 2 < outline["x"] + outline["width"]
    assert rig.get("/api/live") is None
    look(page, "line-wide")

    tap(page, "Test")
    page.get_by_label("Bank").select_option("lane_2")
    tap(page, "Raise nozzle")
    look(page, "test-nozzles")
    tap(page, "Fire nozzle 2")
    tap(page, "Fire each in turn")
    fired = [("lane_2", 1), ("lane_2", None)]
    until(lambda: [(order.gate, order.nozzle) for order in rig.sent(TestFire)] == fired)
