"""The recipe in use, once it runs: samples, kept pictures' notes, and the measured mix."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.service_rig import piece, verdict, write_line
from benchmarks.waiting import until
from hw_sim.pictures.folders import write_photos
from sortd.ipc.pictures import Picture, Purpose
from sortd.model.alarms import Alarm
from sortd.photos.line_notes import read_note
from sortd.settings.files import load_recipe
from sortd.teaching.teach import teach
from sortd.vision.decide.lanes import Scored

PIXELS = np.full((24, 32, 3), 200, np.uint8)
GOLD, CHERRY = "clear-gold", "darkish-cherry"


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    recipes = tmp_path_factory.mktemp("recipes")
    write_photos(recipes / "photos/oak", "nugget", (GOLD, CHERRY), 16, 1, (320, 240))
    teach(recipes / "oak.yaml", recipes / "photos/oak", {"max_error": "10%"})
    return recipes


@pytest.fixture
def line_path(tmp_path, taught):
    shutil.copytree(taught, tmp_path / "recipes")
    return write_line(tmp_path)


def feed_sample(rig, pieces, strangeness):
    version = rig.recipe()["version"]
    rig.post("/api/gathering", recipe="oak", pieces=pieces, check=True)
    scored = Scored(np.array([1.0, 0.0]), strangeness, False, None)
    for number in range(pieces):
        judged = verdict(GOLD, version=version, timestamp_ns=number)
        rig.show(Picture(judged, PIXELS, [], Purpose.UNLABELLED, scored))
    until(lambda: not rig.get("/api/gathering")["active"])
    return [each["kept"] for each in rig.get("/api/recipe/sample")["pieces"]]


def is_held(rig):
    return Alarm.PICTURES_CHANGED in rig.alarms.active


def test_hold_outlasts_a_restart_and_a_failed_sample_and_ends_with_one_that_passes(rig, start):
    rig.alarms.set(Alarm.PICTURES_CHANGED, True)
    until(lambda: rig.get("/api/status")["alarms"])
    rig.close()
    rig = start()
    rig.alarm(Alarm.PICTURES_CHANGED)

    sample = feed_sample(rig, 29, strangeness=2.0)
    assert not rig.post("/api/recipe/sample", looked_at=29, wrong=sample[:1])["passed"]
    again = rig.http.post("/api/recipe/sample", json={"looked_at": 29, "wrong": []})
    assert again.status_code == 409 and is_held(rig)

    feed_sample(rig, 29, strangeness=2.0)
    assert rig.post("/api/recipe/sample", looked_at=29, wrong=[])["passed"]
    checked = load_recipe(rig.line.recipes / "oak.yaml").checked_strangeness
    assert not is_held(rig) and checked == pytest.approx(2, rel=0.2)

    feed_sample(rig, 29, strangeness=1.0)
    assert rig.post("/api/recipe/sample", looked_at=29, wrong=[])["passed"]
    assert "checked_strangeness" not in (rig.line.recipes / "oak.yaml").read_text()


def test_a_new_model_ends_the_hold_and_a_new_limit_does_not(rig):
    rig.alarms.set(Alarm.PICTURES_CHANGED, True)
    rig.http.patch("/api/recipes/oak", json={"max_error": "20%"}).raise_for_status()
    assert until(lambda: rig.recipe()["max_error"] == 0.2) and is_held(rig)
    next(rig.line.recipes.glob("photos/oak/*/*")).unlink()
    teach(rig.line.recipes / "oak.yaml")
    until(lambda: not is_held(rig))


def test_kept_picture_notes_its_verdict_and_the_lights_correction(rig):
    judged = verdict(GOLD, version=rig.recipe()["version"])
    rig.show(Picture(judged, PIXELS, [], Purpose.SAMPLE, gains=(1.1, 1.2, 1.3)))
    [kept] = until(lambda: list(rig.line.state.glob("pictures/sorted/oak/*/*.png")))
    note = read_note(kept)
    assert (note.lane, note.gains, len(note.taught_belt)) == ("lane_1", (1.1, 1.2, 1.3), 3)
    assert np.array_equal(cv2.imread(kept), PIXELS)


def test_forecast_follows_the_mix_that_the_line_is_fed(rig):
    gold = verdict(GOLD, version=rig.recipe()["version"])
    assert rig.get("/api/recipe/forecast") is None
    rig.send(*(piece(n, gold if n % 10 else replace(gold, best=CHERRY)) for n in range(200)))
    live = until(lambda: rig.get("/api/recipe/forecast"))
    assert live["mix"] == pytest.approx({GOLD: 0.9, CHERRY: 0.1}, abs=0.001)
    shares = [lane["share"] for lane in live["outlook"]["lanes"]]
    assert shares == pytest.approx([0.9, 0.1], abs=0.06)
    rig.http.patch("/api/recipes/oak", json={"mix": live["mix"]}).raise_for_status()
    assert load_recipe(rig.line.recipes / "oak.yaml").mix == pytest.approx(live["mix"])


def test_groups_can_be_uploaded_unless_teaching_would_refuse_them(rig):
    address, sheet = "/api/recipes/oak/groups.csv", rig.line.recipes / "photos/oak/groups.csv"
    refusal = rig.http.put(address, content=b"photo;group\nmisspelt.png;1\n")
    assert (refusal.status_code, refusal.json()["where"]) == (400, "groups.csv:2")
    assert not sheet.exists()
    rig.http.put(address, content=b"photo,group\n").raise_for_status()
    assert sheet.read_bytes() == b"photo,group\n"
