import re
from pathlib import Path

import numpy as np
import pytest

import hw_sim
import sortd
from benchmarks.service_rig import OAK, Rig, verdict, write_line, write_recipe
from benchmarks.waiting import until
from hw_sim.pictures.oddities import draw_empty_belt
from hw_sim.pictures.parquet import draw_slab
from sortd.ipc.pictures import Picture, Purpose
from sortd.ipc.set_ups import SetUp
from sortd.model.states import Mode
from sortd.photos.reading import read_photo

SIZE = (320, 240)
SLAB = draw_slab("dark", np.random.default_rng(0), SIZE).bgr
BELT = draw_empty_belt(np.random.default_rng(0), SIZE).bgr


@pytest.fixture
def rig(tmp_path):
    line_path = write_line(tmp_path)
    usual = "mm_per_pixel: 0.1"
    line_path.write_text(line_path.read_text().replace(usual, f"{usual}, exposure: 1 ms"))
    write_recipe(line_path)
    rig = Rig(line_path)
    rig.recipe()
    rig.post("/api/recipes", name="ash", product="slab")
    yield rig
    rig.close()


def gather(rig, pieces, class_name="dark"):
    order = {"recipe": "ash", "class": class_name, "pieces": pieces}
    return rig.http.post("/api/gathering", json=order)


def pass_camera(rig, *pictures):
    for pixels in pictures:
        rig.show(Picture(verdict(), pixels, [], Purpose.UNLABELLED))


def finished(rig):
    return until(lambda: not (state := rig.get("/api/gathering"))["active"] and state)


def test_whole_pieces_become_photos_and_then_the_feeder_stops(rig):
    gather(rig, 2).raise_for_status()
    assert rig.mode is Mode.TEACH
    pass_camera(rig, SLAB, BELT, SLAB, SLAB)
    assert finished(rig)["skipped"] == {"no-piece": 1}
    assert rig.mode is Mode.STOP
    photos = list(rig.line.recipes.glob("photos/ash/dark/*.png"))
    assert len(photos) == 2
    assert np.array_equal(read_photo(photos[0]).bgr(), SLAB)


def test_picture_from_before_the_order_is_not_given_its_class(rig):
    earlier = Picture(verdict(), BELT, [], Purpose.UNLABELLED)
    gather(rig, 1).raise_for_status()
    rig.show(earlier)
    pass_camera(rig, SLAB)
    assert finished(rig)["skipped"] == {}


def test_stop_ends_the_gathering_for_good(rig):
    gather(rig, 5).raise_for_status()
    rig.post("/api/stop")
    finished(rig)
    rig.post("/api/start", mode="teach")
    pass_camera(rig, SLAB, SLAB)
    until(lambda: len(list(rig.line.state.glob("pictures/unlabelled/*.png"))) == 2)
    assert rig.get("/api/recipes/ash/photos") == {}


def test_photos_are_taken_under_their_own_recipes_exposure(rig):
    with (rig.line.recipes / "ash.yaml").open("a") as recipe:
        recipe.write("camera: {exposure: 2 ms}\n")
    gather(rig, 1).raise_for_status()
    assert rig.sent(SetUp)[-1].camera == {"exposure_s": 0.002}


def test_sorting_line_is_not_taken_over_for_teaching(rig):
    rig.post("/api/start")
    assert gather(rig, 1).status_code == 409
    assert rig.mode is Mode.SORT


def test_class_that_cannot_be_a_folder_is_refused_before_anything_moves(rig):
    assert gather(rig, 1, "../dark").status_code == 400
    assert rig.mode is Mode.STOP


def test_new_recipe_never_replaces_one(rig):
    refusal = rig.http.post("/api/recipes", json={"name": "OAK", "product": "nugget"})
    assert refusal.status_code == 409
    assert (rig.line.recipes / "oak.yaml").read_text() == OAK


def test_preview_says_what_is_wrong_with_a_trial(rig):
    refusal = rig.http.get("/api/recipe/preview", params={"trial": '{"borderline": "maybe"}'})
    assert (refusal.status_code, refusal.json()["where"]) == (400, "borderline")


def test_pages_never_turn_text_into_markup():
    folders = (
        Path(sortd.__file__).parent / "daemon/service/http/page",
        Path(hw_sim.__file__).parent / "page",
    )
    scripts = [script for folder in folders for script in folder.rglob("*.js")]
    assert scripts
    assert [script.name for script in scripts if re.search(r"[a-z]HTML", script.read_text())] == []


def test_feeder_stops_if_no_picture_shows_a_piece(rig):
    gather(rig, 5).raise_for_status()
    pass_camera(rig, *[BELT] * 30)
    assert "no whole piece" in finished(rig)["error"]
    assert rig.mode is Mode.STOP


def test_feeder_stops_if_the_service_restarts_and_loses_its_count(rig):
    gather(rig, 5).raise_for_status()
    rig.stop_service(cleanly=False)
    rig.start_service()
    assert rig.mode is Mode.STOP


def test_references_are_taken_all_or_none_from_as_many_feeds_as_it_took(rig):
    def take(*names):
        tones = [{"name": name, "kept": slab} for name, slab in zip(names, slabs, strict=True)]
        return rig.http.post("/api/gathering/tones", json={"recipe": "ash", "tones": tones})

    light = draw_slab("light", np.random.default_rng(0), SIZE).bgr
    for feed in ([SLAB, light] * 6, [SLAB]):
        gather(rig, len(feed), None).raise_for_status()
        pass_camera(rig, *feed)
        finished(rig)
    tones = rig.get("/api/gathering/tones", count=2)["tones"]
    assert sum(len(tone["slabs"]) for tone in tones) == 13
    slabs = [tone["slabs"][0] for tone in tones]
    assert [take("pale", "Nat.").status_code, take("pale", "Pale").status_code] == [400, 400]
    assert rig.get("/api/recipes/ash/photos") == {}
    take("pale", "Nat").raise_for_status()
    assert rig.get("/api/recipes/ash/photos").keys() == {"pale", "Nat"}
