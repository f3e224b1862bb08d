import shutil

import numpy as np
import pytest

from benchmarks.accuracy import studied
from benchmarks.teaching_good_pieces import AUTO, lost_and_caught
from hw_sim.pictures.folders import write_photos
from sortd.model.errors import InputError
from sortd.recipes.sorters import load_sorter
from sortd.settings.files import load_recipe
from sortd.settings.yaml.editing import update_yaml
from sortd.vision.decide.good_limit import GoodLimit
from tests.teaching.drawn import NUGGETS, SMALL

GOLD, CHERRY, CREAM = NUGGETS


@pytest.fixture
def photos(drawn, tmp_path):
    return shutil.copytree(drawn / "nuggets" / GOLD, tmp_path / "photos" / GOLD).parent


def by_class(sortd, recipe, folder):
    [figures] = sortd("evaluate", recipe, folder, "--json").rows
    return {each["name"]: each for each in figures["by_class"]}


@pytest.mark.parametrize("method", ["auto", "rings"])
def test_one_class_rejects_whatever_differs_and_promises_no_catch(sortd, drawn, photos, method):
    recipe = photos.with_name("r.yaml")
    [forecast] = sortd("teach", recipe, "--photos", photos, "--method", method, "--json").rows
    assert (forecast["proven"], forecast["accepted_error"]) == (False, None)
    assert forecast["lanes"][0]["purity"] is None
    assert "No defect was taught" in " ".join(forecast["advice"])
    found = by_class(sortd, recipe, drawn / "new-nuggets")
    assert found[GOLD]["caught"] >= 0.8 and found[None]["rejected"] == 1


def test_max_loss_needs_no_teaching(sortd, drawn, photos):
    recipe = photos.with_name("r.yaml")
    assert "Taught one class" in sortd("teach", recipe, "--photos", photos).out
    update_yaml(recipe, {("max_loss",): "60%"})
    assert by_class(sortd, recipe, drawn / "new-nuggets")[GOLD]["rejected"] > 0.3


@pytest.mark.parametrize(("product", "name"), [("nugget", GOLD), ("slab", "light")])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_photo_or_two_of_one_class_can_be_taught(sortd, tmp_path, product, name, count):
    [first, *_] = write_photos(tmp_path / "photos", product, [name], count, seed=1, size=SMALL)
    options = "--photos", tmp_path / "photos", "--product", product
    assert "too few photos to hold the cost" in sortd("teach", tmp_path / "r.yaml", *options).out
    assert sortd("classify", tmp_path / "r.yaml", first, "--json").rows[0]["class"] == name


def test_defects_taught_later_get_their_lane_and_others_stay_out(sortd, drawn, photos):
    recipe = photos.with_name("r.yaml")
    sortd("teach", recipe, "--photos", photos)
    shutil.copytree(drawn / "nuggets" / CHERRY, photos / CHERRY)
    assert f'differs from "{GOLD}"' in sortd("teach", recipe, "--add-lanes").out
    assert load_recipe(recipe).good == GOLD
    found = by_class(sortd, recipe, drawn / "new-nuggets")
    assert min(found[GOLD]["caught"], found[CHERRY]["caught"]) >= 0.8
    assert "lane_1" not in found[None]["astray"]


@pytest.mark.parametrize(("good", "message"), [(GOLD, "was not taught with"), ("x", "no class")])
def test_another_good_class_needs_teaching(recipe, good, message):
    update_yaml(recipe, {("good",): good})
    with pytest.raises(InputError, match=message):
        load_sorter(recipe)


@pytest.mark.parametrize("count", [10, 40, 400])
def test_limit_costs_max_loss_on_average_from_few_photos_or_many(count):
    rng, lost = np.random.default_rng(0), []
    for _ in range(300):
        taught = np.zeros(count, int), np.ones((count, 1)), rng.lognormal(0, 0.2, count)
        limit = GoodLimit(0, *taught, max_loss=0.05)
        lost += [not limit.admits(np.ones(1), each) for each in rng.lognormal(0, 0.2, 20)]
    assert np.mean(lost) == pytest.approx(0.05, abs=0.015)


@pytest.mark.slow
def test_bad_beans_are_caught_from_good_ones_alone_and_a_few_bad_ones_help(real_photos):
    beans = studied(real_photos / "beans-good-bad", AUTO)
    lost, caught = np.transpose([lost_and_caught(beans, defects) for defects in (0, 5)])
    assert lost.max() <= 0.07
    assert 0.85 <= caught[0] <= caught[1]
