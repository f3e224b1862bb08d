"""Seeing a photo's outline and adding an empty picture, in Chromium against the real service."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.waiting import until
from hw_sim.pictures.oddities import draw_empty_belt
from sortd.model.states import Mode
from sortd.records.kept_pictures import encode_png
from sortd.teaching.drawings import GREEN
from tests.page.steps import answer, go_to, look, tap

pytestmark = pytest.mark.slow
BELT = draw_empty_belt(np.random.default_rng(0), (320, 240)).bgr


@pytest.fixture
def rig(page, open_line):
    rig = open_line()
    rig.post("/api/recipes", name="amber", product="nugget")
    nugget = cv2.circle(BELT.copy(), (160, 120), 50, (30, 60, 200), -1)
    rig.http.put("/api/recipes/amber/photos/red/a.png", content=encode_png(nugget))
    go_to(page, "Teach")
    page.get_by_role("combobox", name="Recipe").select_option("amber")
    return rig


def test_operator_sees_the_outline_that_teaching_gives_a_photo(page, rig):
    page.locator(".photos button").tap()
    tap(page, "Outline")
    until(lambda: page.locator("img.enlarged").evaluate("image => image.naturalWidth"))
    look(page, "outline")
    jpeg = rig.http.get("/api/recipes/amber/outlined/red/a.png").content
    shown = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    ys, xs = np.nonzero(np.abs(shown - GREEN).sum(axis=2) < 170)
    assert len(xs) > 100
    assert np.hypot(xs - 160, ys - 120) == pytest.approx(50, abs=3)


def test_operator_adds_an_empty_picture_only_while_the_line_stands(page, rig):
    rig.scene = BELT
    tap(page, "Add an empty picture")
    answer(page, "Take it")
    (file,) = until(lambda: rig.get("/api/recipes/amber/photos").get("background"))
    saved = rig.http.get(f"/api/recipes/amber/photos/background/{file}").content
    assert (cv2.imdecode(np.frombuffer(saved, np.uint8), cv2.IMREAD_COLOR) == BELT).all()
    look(page, "empty-picture")
    rig.post("/api/start", mode=Mode.SORT)
    expect(page.get_by_role("button", name="Add an empty picture")).to_be_disabled()
