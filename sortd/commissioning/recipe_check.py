"""Can this recipe run on this line, with the model that it has?"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sortd.commissioning.findings import Finding, ok, warning
from sortd.commissioning.passes import lanes_in, propose_passes
from sortd.model.errors import InputError
from sortd.recipes.conditions import differences
from sortd.recipes.models import check_model_on_recipe, model_path, read_header
from sortd.settings.fit import check_recipe_on_classes, check_recipe_on_line
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.settings.yaml.editing import as_yaml, update_yaml
from sortd.teaching.folders import read_folder
from sortd.teaching.mismatches import photos_changed


def check_recipe(line: Line, recipe: Recipe, path: Path) -> Iterator[Finding]:
    """Raises InputError for whatever would keep the daemon from loading it."""
    if passes := needed_passes(line, recipe):
        proposal = as_yaml({"passes": passes}).rstrip()
        raise recipe.source.error(
            ("lanes",),
            f"{len(lanes_in(recipe.lanes))} lanes do not fit this line's {len(line.gates)} gates",
            f"sort in {len(passes)} passes: `sortd check --write-passes` puts these in place of "
            f"the lanes\n\n{proposal}",
        )
    check_recipe_on_line(recipe, line)
    if not model_path(path).exists():
        yield from _check_photos(recipe)
        yield warning("model", "there is none yet", f"run `sortd teach {path}`")
        return
    header = read_header(model_path(path))
    check_model_on_recipe(header, recipe)
    classes, photos = len(header.classes), sum(header.photo_counts)
    yield ok("model", f"{classes} classes from {photos} photos, and each has a lane")
    for difference in differences(header, recipe, line):
        yield warning("model", difference, "teach it again from this line's pictures")
    if photos_changed(header, recipe):
        yield warning("photos", "they have changed since teaching", f"run `sortd teach {path}`")


def _check_photos(recipe: Recipe) -> Iterator[Finding]:
    """Until there is a model, the photos' folders say what the classes will be."""
    if recipe.photos is None or not (recipe.lanes or recipe.passes):
        return
    try:
        classes = read_folder(recipe.photos).classes
    except InputError as error:
        yield warning("photos", error.cause, error.remedy, error.where)
    else:
        check_recipe_on_classes(recipe, classes)


def needed_passes(line: Line, recipe: Recipe) -> dict[str, dict[str, Any]]:
    """Empty unless the lanes outnumber the gates, and nobody has planned passes yet."""
    if recipe.passes or len(lanes_in(recipe.lanes)) <= len(line.gates):
        return {}
    return propose_passes(recipe.lanes, list(line.gates))


def write_passes(line: Line, recipe: Recipe, path: Path) -> None:
    if passes := needed_passes(line, recipe):
        update_yaml(path, {("passes",): passes, ("lanes",): None})


def check_numbers(recipes: Mapping[Path, Recipe]) -> None:
    """The PLC must mean one recipe by each number."""
    owners: dict[int, Path] = {}
    for path, recipe in recipes.items():
        if recipe.number and not owners.setdefault(recipe.number, path).samefile(path):
            cause = f"{owners[recipe.number]} already has number {recipe.number}"
            raise recipe.source.error(("number",), cause, "give each recipe its own")
