"""`sortd teach`: nothing is written until the recipe, the photos and the model are all good."""

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sortd.model.errors import InputError
from sortd.recipes.models import Model, model_path, read_model, write_model
from sortd.recipes.sorters import line_optics, optics_as_taught, usable
from sortd.settings.files import parse_recipe
from sortd.settings.fit import check_recipe_on_classes
from sortd.settings.line import Line
from sortd.settings.mistakes import folded
from sortd.settings.recipe import OTHERS, Recipe
from sortd.settings.saving import write_atomically
from sortd.settings.section import DEFAULT_LANE
from sortd.settings.templates import new_recipe_text
from sortd.settings.yaml.document import read_text
from sortd.settings.yaml.editing import edited
from sortd.teaching.classify import find
from sortd.teaching.drawings import DrawingFolder
from sortd.teaching.favours import carried_favours
from sortd.teaching.folders import PhotoFolder, read_folder
from sortd.teaching.lesson import teach_model


@dataclass(frozen=True)
class Taught:
    recipe: Recipe
    model: Model
    notes: list[str]


def teach(
    path: Path,
    photos: Path | None = None,
    choices: dict[str, str | None] | None = None,
    line: Line | None = None,
    pass_name: str | None = None,
    add_lanes: bool = False,
    draw_into: Path | None = None,
) -> Taught:
    """`choices` are recipe keys with values as typed. Those that are not None go into the file."""
    before = _text_if_any(path)
    if before is not None:
        text = before
    elif photos:
        text = new_recipe_text("nugget", {}, _as_seen_from(path, photos))
    else:
        raise InputError("there is no such recipe", "to write a new one, give --photos", str(path))
    text = _with_choices(text, path, photos, choices or {})
    recipe = parse_recipe(text, path)
    folder = read_folder(photos) if photos else photos_of(recipe)
    drawings = DrawingFolder(draw_into, [folder.root]) if draw_into else None
    notes: list[str] = []
    if add_lanes and (gone := _without_photos(recipe, folder.classes)):
        text = edited(text, path, dict.fromkeys(gone))
        recipe = parse_recipe(text, path)
        names = ", ".join(sorted(set(gone.values())))
        notes.append(f"these classes have no photos, and are taken out of the recipe: {names}")
    if add_lanes or not (recipe.lanes or recipe.passes):
        lanes = _free_lanes(recipe, folder.classes, line)
        text = edited(text, path, {("lanes", name): lane for name, lane in lanes.items()})
        recipe = parse_recipe(text, path)
        if unplaced := list(lanes.values()).count(DEFAULT_LANE):
            notes.append(f"{unplaced} classes ride on, since the line has no gate left for them")
    if len(folder.classes) == 1 and recipe.good is None:  # it stays so when defects are added
        text = edited(text, path, {("good",): folder.classes[0]})
        recipe = parse_recipe(text, path)
    if "checked_strangeness" in recipe.model_fields_set:  # it was measured against the old model
        text = edited(text, path, {("checked_strangeness",): None})
        recipe = parse_recipe(text, path)
    check_recipe_on_classes(recipe, folder.classes)
    recipe.lane_map_keys(pass_name)

    model, photo_notes = teach_model(recipe, folder, line)
    if drawings:
        _draw_outlines(folder, model, line, drawings)
    if favours := _moved_favours(recipe, path, model, folder, line):
        text = edited(text, path, {("favour",): favours})
        recipe = parse_recipe(text, path)
        notes.append("favour is rescaled to the new model, so that the boundaries stay in place")
    if text != before and _text_if_any(path) != before:
        cause = "the recipe was edited during teaching, so nothing was written"
        raise InputError(cause, "teach it again", str(path))
    with suppress(OSError):  # writing says what is wrong
        path.parent.mkdir(parents=True, exist_ok=True)
    write_model(model_path(path), model)
    if text != before:
        write_atomically(path, text.encode())
    return Taught(recipe, model, photo_notes + notes)


def photos_of(recipe: Recipe) -> PhotoFolder:
    remedy = "name the folder that has a sub-folder of photos for each class, or give --photos"
    if recipe.photos is None:
        raise recipe.source.error(("photos",), "the recipe names no photos", remedy)
    if not recipe.photos.is_dir():
        raise recipe.source.error(("photos",), f"there is no folder {recipe.photos}", remedy)
    return read_folder(recipe.photos)


def _draw_outlines(
    folder: PhotoFolder, model: Model, line: Line | None, drawings: DrawingFolder
) -> None:
    paths = folder.paths + [folder.root / photo for photo in folder.empty]
    optics = optics_as_taught(line_optics(line), model)
    for seen in find(paths, model.header.product, optics, drawings):
        if isinstance(seen, InputError):
            raise seen


def _moved_favours(
    recipe: Recipe, path: Path, model: Model, folder: PhotoFolder, line: Line | None
) -> dict[str, float]:
    """Empty if the recipe's favours mean what they did, or no earlier model gave them a meaning."""
    if not any(recipe.favour.values()):
        return {}
    try:
        old = usable(read_model(model_path(path)), model_path(path))
    except InputError:
        return {}
    if old.header.product != recipe.product:
        return {}
    favours = recipe.favours(model.header.classes)
    carried = carried_favours(recipe, old, model, folder, line_optics(line))
    return (
        carried
        if any(abs(by - favours.get(name, 0)) > 0.01 for name, by in carried.items())
        else {}
    )


def _text_if_any(path: Path) -> str | None:
    return read_text(path) if path.exists() else None


def _with_choices(
    text: str, path: Path, photos: Path | None, choices: dict[str, str | None]
) -> str:
    named = parse_recipe(text, path).photos
    if photos and not (named and named.resolve() == photos.resolve()):
        text = edited(text, path, {("photos",): _as_seen_from(path, photos)})
    changes = {key: value for key, value in choices.items() if value is not None}
    try:
        return edited(text, path, {(key,): changes[key] for key in changes}) if changes else text
    except InputError as error:
        key = error.where.rpartition(": ")[2]
        if key not in changes:
            raise
        # The fault is in an option, and a line number would mislead.
        raise InputError(error.cause, error.remedy, f"--{key.replace('_', '-')}") from None


def _as_seen_from(recipe_path: Path, photos: Path) -> str:
    """Relative if the two lie close, so that they can be moved together."""
    relative = os.path.relpath(photos.resolve(), recipe_path.absolute().parent.resolve())
    return str(photos.resolve()) if relative.startswith("../..") else relative


def _without_photos(recipe: Recipe, classes: list[str]) -> dict[tuple[str, ...], str]:
    """The keys that name a class which is gone, each with that name."""
    by_class = recipe.lane_maps() | {("favour",): recipe.favour, ("mix",): recipe.mix}
    named = {(*map(str, keys), name): name for keys, names in by_class.items() for name in names}
    if recipe.good:
        named["good",] = recipe.good
    known = {OTHERS, *map(folded, classes)}
    return {keys: name for keys, name in named.items() if folded(name) not in known}


def _free_lanes(recipe: Recipe, classes: list[str], line: Line | None) -> dict[str, str]:
    listed = set(map(folded, recipe.lanes))
    if OTHERS in listed and OTHERS not in map(folded, classes):
        return {}
    taken = {band.lane for route in recipe.lanes.values() for band in route}
    gates = line.gates if line else (f"lane_{number}" for number in count(1))
    free = (gate for gate in gates if gate not in taken)
    return {name: next(free, DEFAULT_LANE) for name in classes if folded(name) not in listed}
