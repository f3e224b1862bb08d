"""What teaching says of a recipe, and what it will not say."""

import shutil

import cv2
import numpy as np
import pytest

from hw_sim.pictures.folders import write_photos
from hw_sim.pictures.parquet import draw_slab
from sortd.recipes.models import model_path, read_model
from sortd.recipes.sorters import load_sorter, make_plan
from sortd.settings.files import load_recipe
from sortd.settings.yaml.editing import update_yaml
from sortd.teaching.feed_mix import measured_mix
from sortd.teaching.forecast import forecast_of
from sortd.teaching.repeats import repeated_pieces
from sortd.teaching.teach import teach
from sortd.vision.decide.lanes import ScoredPhotos
from sortd.vision.imaging.frame import Frame
from tests.teaching.drawn import NUGGETS, SMALL

GOLD, CHERRY, CREAM = NUGGETS


@pytest.fixture
def photos(drawn, tmp_path):
    return shutil.copytree(drawn / "nuggets", tmp_path / "photos")


def test_each_class_shows_how_much_is_caught_and_where_the_rest_goes(sortd, photos, tmp_path):
    for number, photo in enumerate(sorted((photos / CREAM).iterdir())[:6]):
        photo.rename(photos / GOLD / f"{number}.png")
    arguments = "teach", tmp_path / "r.yaml", "--photos", photos, "--max-error", "30%"
    [forecast] = sortd(*arguments, "--json").rows
    gold, cherry, _ = forecast["by_class"]
    assert (gold["pieces"], cherry["caught"]) == (30, pytest.approx(1, abs=0.05))
    assert gold["caught"] == pytest.approx(0.8, abs=0.1)
    assert list(gold["astray"]) == ["lane_3"]
    assert gold["caught"] + gold["rejected"] + gold["astray"]["lane_3"] == pytest.approx(1)
    assert f"{gold['astray']['lane_3']:.1%} lane_3" in sortd(*arguments).out


def test_nothing_is_claimed_while_a_lane_has_five_pieces(sortd, drawn, photos, tmp_path):
    for photo in sorted((photos / CREAM).iterdir())[5:]:
        photo.unlink()
    arguments = "teach", tmp_path / "r.yaml", "--photos", photos, "--max-error", "10%", "--json"
    [forecast] = sortd(*arguments).rows
    assert (forecast["proven"], forecast["by_class"][2]["caught"]) == (False, None)
    assert {(lane["purity"], lane["standing"]) for lane in forecast["lanes"]} == {
        (None, "unproven")
    }
    assert f"Nothing is claimed for {CREAM}" in " ".join(forecast["advice"])
    assert "is proven" not in " ".join(forecast["advice"])


def test_forecast_follows_the_real_mix(sortd, recipe):
    update_yaml(recipe, {("mix",): {GOLD: "90%"}})
    [forecast] = sortd("teach", recipe, "--json").rows
    shares = [lane["share"] for lane in forecast["lanes"]]
    assert shares == pytest.approx([0.9, 0.05, 0.05], abs=0.04)
    assert not forecast["proven"], "nine in ten pieces rest on two dozen photos"


def test_measured_mix_withdraws_a_proof_that_rested_on_the_taught_one(recipe):
    taught, model = load_recipe(recipe), read_model(model_path(recipe))
    assert forecast_of(taught, model).proven
    forecast = forecast_of(taught, model, mix={GOLD: 0.9, CHERRY: 0.05, CREAM: 0.05})
    assert [lane.share for lane in forecast.lanes] == pytest.approx([0.9, 0.05, 0.05], abs=0.04)
    assert not forecast.proven and "another mix" in forecast.advice[-1]


def test_measured_mix_allows_for_the_pieces_that_vision_mistakes(recipe):
    model = read_model(model_path(recipe))
    held_out = ScoredPhotos(**model.held_out)
    held_out.scores[np.flatnonzero(held_out.labels == 2)[:10]] = 1, 0, 0  # 10 of 25, with the prior
    plan = make_plan(load_recipe(recipe), model)
    mix = measured_mix(plan, held_out, {GOLD: 700, CREAM: 300})
    assert mix == pytest.approx({GOLD: 0.5, CHERRY: 0, CREAM: 0.5}, abs=0.01)


def test_photos_that_were_chosen_by_their_looks_prove_nothing(sortd, photos, tmp_path):
    for folder in photos.iterdir():
        chosen = sorted(folder.iterdir())[4:]
        (folder / "not-for-testing").mkdir()
        for photo in chosen:
            photo.rename(folder / "not-for-testing" / photo.name)
    [forecast] = sortd("teach", tmp_path / "r.yaml", "--photos", photos, "--json").rows
    assert (forecast["classes"][GOLD], forecast["tested"], forecast["proven"]) == (24, 12, False)
    assert "60 photos were named in groups" in " ".join(forecast["advice"])
    assert sortd("evaluate", tmp_path / "r.yaml", "--json").rows[0]["photos"] == 12


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({GOLD: "90%", CHERRY: "20%"}, "add up to 110%"),
        (dict.fromkeys(NUGGETS, "20%"), "add up to 60%"),
        ({"blue": "20%"}, 'no class "blue"'),
    ],
)
def test_mix_that_cannot_be_is_refused(sortd, recipe, mix, message):
    update_yaml(recipe, {("mix",): mix})
    ran = sortd("teach", recipe)
    assert ran.status == 2 and message in ran.err


@pytest.mark.parametrize("named_in_order", [True, False])
def test_several_photos_of_each_piece_are_found_out(named_in_order):
    rng, rows = np.random.default_rng(0), np.arange(240)
    order = rows if named_in_order else rng.permutation(240)
    pieces = rows[order] // 3
    separate = rng.normal(size=(240, 40))
    repeated = separate[pieces] + rng.normal(0, 0.4, separate.shape)
    assert len(repeated_pieces(separate, pieces % 2, rows)) == 0
    first, second = repeated_pieces(repeated, pieces % 2, rows).T
    assert len(first) == 240 and (pieces[first] == pieces[second]).all()


@pytest.mark.slow
def test_boards_without_their_groups_are_not_proven(sortd, real_photos, tmp_path):
    ignored = shutil.ignore_patterns("groups.csv")
    photos = shutil.copytree(real_photos / "boards-5-grades", tmp_path / "photos", ignore=ignored)
    options = "--photos", photos, "--product", "slab", "--json"
    [forecast] = sortd("teach", tmp_path / "r.yaml", *options).rows
    assert not forecast["proven"] and forecast["accuracy"] < 0.82
    assert "groups.csv" in " ".join(forecast["advice"])


def test_shifted_boundary_stays_in_place_through_a_new_teaching(drawn, tmp_path):
    photos, oak = shutil.copytree(drawn / "references", tmp_path / "photos"), tmp_path / "oak.yaml"
    rng = np.random.default_rng(0)
    lights, mediums = (
        [draw_slab(tone, rng, SMALL).bgr for _ in range(12)] for tone in ("light", "medium")
    )
    lighter = np.divide(*(np.mean(s, axis=0)[110:130].mean((0, 1)) for s in (lights, mediums)))
    ramp = [bgr * lighter**step for bgr in mediums for step in np.linspace(0, 1, 11)]

    def share_light(pictures):
        judge = load_sorter(oak).judge
        frames = (Frame(bgr.clip(0, 255).astype(np.uint8)) for bgr in pictures)
        return np.mean([judge(frame).best == "light" for frame in frames])

    teach(oak, photos, {"product": "slab"})
    unshifted = share_light(ramp)
    update_yaml(oak, {("favour",): {"light": 3.0}})
    shifted = share_light(ramp)
    assert shifted > unshifted + 0.1
    for photo in write_photos(tmp_path / "more", "slab", None, 1, seed=5, size=SMALL):
        cv2.imwrite(photos / photo.parent.name / "reject.png", cv2.imread(photo))
    taught = teach(oak)
    assert share_light(mediums) < 0.2
    assert share_light(ramp) == pytest.approx(shifted, abs=0.1)
    assert "favour" in " ".join(taught.notes)

    carried = oak.read_text()
    teach(oak)
    assert oak.read_text() == carried
    update_yaml(oak, {("favour",): {"light": 3.0}})
    assert share_light(mediums) > 0.5, "the same number means far more to the new model"
