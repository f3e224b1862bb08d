"""Recipes and models as each release wrote them. Never change those of a published release."""

import pytest

from sortd.photos.reading import read_photo
from sortd.recipes.sorters import load_sorter
from tests.teaching.release import RELEASED

RECIPES = sorted(RELEASED.glob("*/*/*.yaml"))


def test_there_are_released_recipes():
    assert len(RECIPES) >= 4


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: str(path.relative_to(RELEASED)))
def test_released_recipe_still_sorts_its_synthetic_pieces(recipe):
    sorter = load_sorter(recipe)
    for number, name in enumerate(sorter.plan.classes, 1):
        judgement = sorter.judge(read_photo(recipe.with_name(f"{name}.jpg")))
        assert (judgement.class_name, judgement.lane) == (name, f"lane_{number}")
