"""Ways in which a model may be out of date, none of which stops it being used."""

from pathlib import Path

from sortd.model.errors import InputError
from sortd.recipes.conditions import differences
from sortd.recipes.models import TEACH_AGAIN, Header, model_path, read_header
from sortd.settings.files import load_recipe
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.teaching.folders import read_folder

PICTURES_CHANGED = (
    "these pictures are not like those taught, so max_error may not hold. If the lamp, camera, "
    "focus or product has changed, teach again from pictures like these"
)


def mismatches(recipe_path: Path, line: Line | None) -> list[str]:
    recipe, header = load_recipe(recipe_path), read_header(model_path(recipe_path))
    notes = differences(header, recipe, line) if line else []
    if photos_changed(header, recipe):
        notes.append(f"the photos in {recipe.photos} are not those taught; {TEACH_AGAIN}")
    return notes


def photos_changed(header: Header, recipe: Recipe) -> bool:
    """Absent photos are no change: a recipe travels to other lines without them."""
    if recipe.photos is None or not recipe.photos.is_dir():
        return False
    try:
        return read_folder(recipe.photos).digest() != header.photos_digest
    except InputError:
        return True
