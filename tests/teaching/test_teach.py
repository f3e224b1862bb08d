import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from hw_sim.pictures.oddities import draw_empty_belt, draw_foreign, draw_two_toned
from sortd.model.errors import InputError
from sortd.recipes import models
from sortd.recipes.conditions import differences
from sortd.recipes.models import model_path, read_header
from sortd.recipes.sorters import load_sorter
from sortd.settings.files import load_line, load_recipe
from sortd.settings.yaml.editing import update_yaml
from sortd.vision.imaging.frame import Frame
from tests.teaching.drawn import NUGGETS, SMALL


def share_right(rows):
    return np.mean([f"/{row['class']}/" in row["photo"] for row in rows])


def test_two_dozen_photos_a_class_sort_an_easy_product(sortd, drawn, recipe):
    rows = sortd("classify", recipe, drawn / "new-nuggets", "--json").rows
    assert len(rows) == 60
    assert share_right(rows) > 0.95
    assert {row["lane"] for row in rows} >= {"lane_1", "lane_2", "lane_3"}


@pytest.mark.parametrize("method", ["auto", "rgb-mean"])
def test_one_slab_a_tone_sorts_clear_slabs_and_promises_nothing(sortd, drawn, tmp_path, method):
    oak = tmp_path / "oak.yaml"
    options = "--product", "slab", "--method", method, "--json"
    [forecast] = sortd("teach", oak, "--photos", drawn / "references", *options).rows
    assert (forecast["standing"], forecast["accepted"], forecast["more_photos"]) == (
        "unproven",
        None,
        56,
    )
    assert share_right(sortd("classify", oak, drawn / "slabs", "--json").rows) > 0.95


def test_two_toned_slab_rides_on(sortd, drawn, tmp_path):
    sortd("teach", tmp_path / "oak.yaml", "--photos", drawn / "references", "--product", "slab")
    slab = draw_two_toned("light", "dark", np.random.default_rng(0), SMALL)
    judgement = load_sorter(tmp_path / "oak.yaml").judge(Frame(slab.bgr))
    assert (judgement.reason, judgement.lane) == ("two-toned", None)


def test_stones_screws_and_an_empty_belt_ride_on(recipe):
    sorter, rng = load_sorter(recipe), np.random.default_rng(0)
    assert {sorter.judge(Frame(draw_foreign(rng, SMALL).bgr)).lane for _ in range(20)} == {None}
    assert sorter.judge(Frame(draw_empty_belt(rng, SMALL).bgr)).reason == "no-piece"


def test_teaching_again_keeps_the_operators_edits(sortd, recipe):
    edited = recipe.read_text().replace("lane_2", "lane_1  # with the gold")
    recipe.write_text(edited)
    [forecast] = sortd("teach", recipe, "--max-error", "10%", "--json").rows
    assert recipe.read_text() == edited.replace("max_error: 5%", "max_error: 10%")
    assert forecast["proven"]
    assert forecast["lanes"][0]["classes"] == list(NUGGETS[:2])


def test_new_class_needs_a_lane_and_can_be_given_a_free_gate(sortd, recipe, line_file):
    update_yaml(recipe, {("lanes", NUGGETS[0]): None})
    refused = sortd("teach", recipe)
    assert refused.status == 2
    assert f'the class "{NUGGETS[0]}" has no lane' in refused.err
    assert sortd("teach", recipe, "--add-lanes", "--line", line_file).status == 0
    assert load_recipe(recipe).lanes[NUGGETS[0]][0].lane == "lane_1"


def test_renamed_class_leaves_the_recipe_only_when_asked(sortd, drawn, recipe, tmp_path):
    photos, old = shutil.copytree(drawn / "nuggets", tmp_path / "photos"), NUGGETS[1]
    (photos / old).rename(photos / "red")
    passes = {"first": {old: "lane_1", "others": "default"}}
    update_yaml(recipe, {("photos",): photos, ("mix",): {old: "5%"}, ("passes",): passes})
    assert f'no class "{old}"' in sortd("teach", recipe).err
    assert f"taken out of the recipe: {old}" in sortd("teach", recipe, "--add-lanes").err
    assert old not in recipe.read_text()
    assert load_recipe(recipe).lanes["red"][0].lane == "lane_2"


def test_unreadable_photo_stops_teaching_and_nothing_is_overwritten(sortd, drawn, recipe, tmp_path):
    photos = shutil.copytree(drawn / "nuggets", tmp_path / "photos")
    torn = next(photos.glob("*/*.png"))
    torn.write_bytes(torn.read_bytes()[:5000])
    before = recipe.read_bytes(), model_path(recipe).read_bytes()
    ran = sortd("teach", recipe, "--photos", photos)
    assert (ran.status, ran.out) == (2, "")
    assert f"{torn}: the photo is damaged" in ran.err
    assert (recipe.read_bytes(), model_path(recipe).read_bytes()) == before

    ran = sortd("classify", recipe, torn.parent)
    assert (ran.status, len(ran.out.splitlines())) == (2, 23)


@pytest.mark.parametrize(
    "allocate",
    [lambda: np.empty(2**50), lambda: cv2.resize(np.ones((2, 2)), (2**24, 2**24))],
    ids=["numpy", "opencv"],
)
def test_running_out_of_memory_is_said_plainly(sortd, recipe, monkeypatch, allocate):
    monkeypatch.setattr("sortd.teaching.pieces.read_photo", lambda path: allocate())
    ran = sortd("teach", recipe)
    assert ran.status == 1
    assert "ran out of memory" in ran.err


def test_bad_option_is_named_and_no_recipe_is_written(sortd, drawn, tmp_path):
    ran = sortd("teach", tmp_path / "new.yaml", "--photos", drawn / "nuggets", "--max-error", "5")
    assert ran.status == 2
    assert ran.err.startswith("--max-error: 5 has no unit")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({("method",): "rings"}, r'amber.yaml:\d+: method: the model was taught for "auto"'),
        ({("product",): "slab"}, 'the model was taught for "nugget", not "slab"'),
        ({("lanes", "blue"): "lane_4"}, 'no class "blue" has been taught'),
        ({("size",): {"min": "5 mm"}}, "scale is not known"),
    ],
)
def test_model_that_no_longer_matches_its_recipe_is_refused(recipe, change, message):
    update_yaml(recipe, change)
    with pytest.raises(InputError, match=message):
        load_sorter(recipe)


def test_changed_photos_are_pointed_out(sortd, drawn, recipe):
    photo = next(drawn.glob("nuggets/*/*"))
    assert "Note" not in sortd("classify", recipe, photo).err
    update_yaml(recipe, {("photos",): drawn / "new-nuggets"})
    assert "are not those taught" in sortd("classify", recipe, photo).err


def test_damaged_pickled_missing_and_newer_models_are_refused(recipe, monkeypatch):
    path = model_path(recipe)
    model, whole = models.read_model(path), path.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + b"\xff" * 9 + whole[middle + 9 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load_sorter(recipe)
    np.savez(path, header=np.array([{}]))
    with pytest.raises(InputError, match="not a sortd model"):
        load_sorter(recipe)
    with monkeypatch.context() as later_release:
        later_release.setattr(models, "FORMAT", models.FORMAT + 1)
        models.write_model(path, model)
    with pytest.raises(InputError, match="upgrade sortd"):
        load_sorter(recipe)
    path.unlink()
    with pytest.raises(InputError, match="no model yet"):
        load_sorter(recipe)


def test_line_with_another_camera_or_calibration_says_so(sortd, recipe, line_file):
    sortd("teach", recipe, "--line", line_file)
    header = read_header(model_path(recipe))
    assert differences(header, load_recipe(recipe), load_line(line_file)) == []
    calibration = np.eye(3, 4).tolist()
    update_yaml(line_file, {("camera", "serial"): "B7", ("camera", "colour_matrix"): calibration})
    update_yaml(recipe, {("camera", "exposure"): "200 us"})
    exposure, serial, colour = differences(header, load_recipe(recipe), load_line(line_file))
    assert exposure == "camera.exposure was 0.1 ms when taught, and is 0.2 ms"
    assert "B7" in serial
    assert colour == "it was taught with no colour calibration, and this line has one"
    assert load_sorter(recipe, load_line(line_file)).optics.colour_matrix is None


def test_the_line_never_imports_scikit_learn(recipe):
    program = (
        "import pathlib, sys; from sortd.recipes.sorters import load_sorter;"
        "load_sorter(pathlib.Path(sys.argv[1])); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, recipe]) == b"False\n"


@pytest.mark.parametrize(
    "part, name", [("learned", "centre"), ("learned", "kernel_bias"), ("held_out", "scores")]
)
@pytest.mark.parametrize("fault", ["shorter", "missing"])
def test_model_whose_arrays_do_not_fit_must_be_taught_again(
    sortd, drawn, recipe, part, name, fault
):
    model = models.read_model(model_path(recipe))
    array = getattr(model, part).pop(name)
    if fault == "shorter":
        getattr(model, part)[name] = array[..., 1:]
    models.write_model(model_path(recipe), model)
    for command in ("classify", "evaluate"):
        ran = sortd(command, recipe, drawn / "new-nuggets")
        assert ran.status == 2
        assert models.TEACH_AGAIN in ran.err
    assert sortd("evaluate", recipe, "--json").rows[0]["accuracy"] > 0.9
