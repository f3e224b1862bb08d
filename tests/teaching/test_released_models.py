"""Recipes and models as each release wrote them. Never change those of a published release."""

import json
import zipfile

import numpy as np
import pytest

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.recipes.models import FORMAT, model_path
from sortd.recipes.sorters import load_sorter
from sortd.teaching.moved import Moves, moves_among
from sortd.vision.imaging.optics import SMALL_WORKING_AREA_PX
from sortd.vision.imaging.scenery import Backdrop, Palette
from sortd.vision.methods.auto import nugget, slab
from sortd.vision.methods.good_pieces import GoodOrDefect
from sortd.vision.methods.registry import FeatureBlock, method_named
from tests.teaching.release import RELEASED, figures

RECIPES = sorted(RELEASED.glob("*/*/*.yaml"))


def test_every_format_has_stored_models():
    headers = (zipfile.Path(model_path(recipe), "header.json").read_text() for recipe in RECIPES)
    assert {json.loads(header)["format"] for header in headers} == set(range(1, FORMAT + 1))


def stored(kind):
    return load_sorter(RELEASED / "format-3" / kind / "auto.yaml")


def test_stored_models_keep_their_scene_working_size_and_good_class():
    assert isinstance(stored("palette").optics.scenery, Palette)
    assert isinstance(stored("backdrop").optics.scenery, Backdrop)
    assert stored("small-good").optics.working_area_px == SMALL_WORKING_AREA_PX
    assert isinstance(stored("small-good").classifier, GoodOrDefect)


def test_stored_model_still_names_the_defects_that_were_marked():
    judged = stored("marked-slab").judge(read_photo(RELEASED / "format-3/marked-slab/medium.jpg"))
    assert [defect.kind for defect in judged.slab.defects] == ["sound-knot"]


def test_stored_picture_of_the_line_keeps_its_verdict_and_its_light():
    assert moves_among(stored("slab"), RELEASED / "format-3/slab", ["kept.png"]) == Moves(1)


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: str(path.relative_to(RELEASED)))
def test_released_recipe_still_sorts_its_synthetic_pieces(recipe):
    sorter = load_sorter(recipe)
    for number, name in enumerate(sorter.plan.classes, 1):
        judgement = sorter.judge(read_photo(recipe.with_name(f"{name}.jpg")))
        assert (judgement.class_name, judgement.lane) == (name, f"lane_{number}")


def assert_scores_as_released(recipe):
    """`scores.json` has each photo's strangeness and log scores, from the release itself."""
    sorter = load_sorter(recipe)
    released = json.loads(recipe.with_name("scores.json").read_text())[recipe.stem]
    for name in sorter.plan.classes:
        scored = sorter.judge(read_photo(recipe.with_name(f"{name}.jpg"))).scored
        assert figures(scored) == pytest.approx(released[name], rel=0.01, abs=0.01)


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: str(path.relative_to(RELEASED)))
def test_released_model_gives_the_same_scores(recipe):
    assert_scores_as_released(recipe)


@pytest.mark.parametrize("product", [nugget, slab], ids=["nugget", "slab"])
def test_stored_model_keeps_its_scores_when_its_method_gains_a_block(monkeypatch, product):
    name = product.__name__.rpartition(".")[2]
    gloss = FeatureBlock("gloss", lambda _: np.ones((1, 2)), (1.0, 1.0))
    monkeypatch.setattr(product, "BLOCKS", (product.BLOCKS[0], gloss, *product.BLOCKS[1:]))
    assert "gloss" in method_named("auto", name).block_names
    for recipe in RELEASED.glob(f"*/{name}/auto.yaml"):
        assert_scores_as_released(recipe)


def test_model_with_a_block_from_a_later_release_names_it(monkeypatch):
    monkeypatch.setattr(nugget, "BLOCKS", nugget.BLOCKS[:-1])
    with pytest.raises(InputError, match="features that this one lacks: 'shape'"):
        load_sorter(RELEASED / "0.1.0" / "nugget" / "auto.yaml")
