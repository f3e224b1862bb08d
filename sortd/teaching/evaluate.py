"""`sortd evaluate`: how a recipe does on photos that it was not taught on."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from sortd.model.errors import InputError
from sortd.recipes.conditions import differences
from sortd.recipes.models import Model, model_path
from sortd.recipes.sorters import line_optics, load_model, load_sorter, make_plan, optics_as_taught
from sortd.settings.files import load_recipe
from sortd.settings.fit import check_recipe_on_classes
from sortd.settings.line import Line
from sortd.settings.mistakes import folded, suggest
from sortd.settings.recipe import Recipe
from sortd.teaching.duplicates import are_format_1, copies, fingerprint
from sortd.teaching.folders import NOT_FOR_TESTING, PhotoFolder, read_folder
from sortd.teaching.lesson import score_pieces, teach_model
from sortd.teaching.mismatches import PICTURES_CHANGED, mismatches, photos_changed
from sortd.teaching.moved import Moves, moves_among
from sortd.teaching.pieces import describe_photos
from sortd.teaching.scorecard import NEVER_TAUGHT, Scorecard, mark
from sortd.teaching.teach import photos_of
from sortd.vision.decide.lanes import ScoredPhotos
from sortd.vision.imaging.optics import Optics


@dataclass(frozen=True)
class Evaluation:
    recipe: Recipe
    classes: list[str]
    lanes: list[str | None]
    card: Scorecard
    cross_validated: bool
    root: Path | None  # of the photos, which a recipe from another line may lack
    optics: Optics  # under which they are cut out
    notes: list[str]
    pictures_changed: bool = False
    moves: Moves = field(default_factory=Moves)


def evaluate(
    recipe_path: Path, photos: Path | None, line: Line | None = None, pass_name: str | None = None
) -> Evaluation:
    recipe = load_recipe(recipe_path)
    recipe.lane_map_keys(pass_name)
    if photos is not None:
        return _on_new_photos(recipe, recipe_path, read_folder(photos), line, pass_name)
    with suppress(InputError):  # a model that cannot serve is taught again below, in memory
        model = load_model(recipe, model_path(recipe_path))
        stale = line and differences(model.header, recipe, line)
        if len(model.teaching["folds"]) and not (stale or photos_changed(model.header, recipe)):
            return _cross_validated(recipe, model, line, pass_name, recipe.photos, [])
    folder = photos_of(recipe)
    check_recipe_on_classes(recipe, folder.classes)
    model, notes = teach_model(recipe, folder, line)
    return _cross_validated(recipe, model, line, pass_name, folder.root, notes)


def _cross_validated(
    recipe: Recipe,
    model: Model,
    line: Line | None,
    pass_name: str | None,
    root: Path | None,
    notes: list[str],
) -> Evaluation:
    """Each fold is judged with thresholds from the other folds, so none is fitted to itself."""
    held_out, folds = ScoredPhotos(**model.held_out), model.teaching["folds"]
    if not len(folds):
        raise InputError(
            "no class has two separate pieces, so none can be held out",
            "give a folder of other photos to evaluate on",
            str(root),
        )
    if not held_out.is_fair.any():
        raise InputError(
            f"every photo is in a {NOT_FOR_TESTING} folder",
            "confirm pieces drawn at random, or give a folder of other photos to evaluate on",
            str(root),
        )
    marks = []
    for fold in np.unique(folds):
        others = replace(model, held_out=asdict(_padded_to(held_out[folds != fold], len(folds))))
        plan = make_plan(recipe, others, pass_name, line.camera.mm_per_pixel if line else None)
        marks += mark(plan, held_out[folds == fold].fair())
    if untested := sum(model.header.photo_counts) - len(folds):
        notes = [*notes, f"{untested} photos show the only piece of their class, and are untested"]
    if plan.needs_size and plan.mm_per_pixel is None:
        notes = [*notes, "sizes are ignored: give --line for the photos' scale"]
    card = Scorecard(marks, model.header.unusable_photos)
    optics = optics_as_taught(line_optics(line), model)
    return Evaluation(recipe, plan.classes, plan.lanes, card, True, root, optics, notes)


def _padded_to(photos: ScoredPhotos, count: int) -> ScoredPhotos:
    """Repeats some groups as new ones, up to the number of photos behind the recipe's threshold.

    A threshold from three folds' photos alone would be stricter than the one that the line uses.
    """
    groups = np.random.default_rng(0).permutation(np.unique(photos.groups))
    repeated = groups[: round(len(groups) * (count / max(1, len(photos)) - 1))]
    again = np.flatnonzero(np.isin(photos.groups, repeated))
    grown = photos[np.concatenate([np.arange(len(photos)), again])]
    return replace(grown, groups=np.concatenate([photos.groups, -1 - photos.groups[again]]))


def _on_new_photos(
    recipe: Recipe, path: Path, folder: PhotoFolder, line: Line | None, pass_name: str | None
) -> Evaluation:
    model, sorter = load_model(recipe, model_path(path)), load_sorter(path, line, pass_name)
    plan = sorter.plan
    labels, notes = _labels_in_model(folder, plan.classes)
    taught_prints, describe = model.teaching["fingerprints"], sorter.method.describe
    alike = partial(fingerprint, format_1=are_format_1(taught_prints))
    viewer, grader = sorter.slabs[:2] if sorter.slabs else (None, None)
    optics, belt = sorter.optics, sorter.taught_belt_colour
    pieces = describe_photos(folder, recipe.product, describe, optics, None, alike, viewer, belt)
    taught = copies(pieces.fingerprints, taught_prints)[:, 0]
    new = np.flatnonzero(~np.isin(pieces.groups, pieces.groups[taught]))
    if not len(new) and folder.digest() == model.header.photos_digest:
        note = "the model was taught on these photos, so they are cross-validated"
        return _cross_validated(recipe, model, line, pass_name, folder.root, [note])
    if not len(new):
        raise InputError(
            "the model was taught on every one of these pieces",
            "give other photos, or none for cross-validation",
            str(folder.root),
        )
    notes += pieces.notes + mismatches(path, line)
    if left_out := len(pieces.labels) - len(new):
        notes.append(f"{left_out} photos show pieces that were taught, and are left out")
    pieces = replace(pieces, labels=np.array(labels)[pieces.labels])
    every_class = np.arange(len(plan.classes))
    scored = score_pieces(sorter.classifier, pieces, new, every_class, len(every_class), grader)
    plan.mm_per_pixel = sorter.optics.mm_per_pixel  # these photos' scale, not the taught ones'
    card = Scorecard(mark(plan, scored), len(pieces.unusable))
    known = scored[scored.labels != NEVER_TAUGHT]
    if changed := plan.usual.has_changed(known.scores, known.strangeness):
        ratio = plan.usual.ratio(known.scores, known.strangeness)
        accept = f'Or, if these figures will do, put "checked_strangeness: {ratio:g}" in the recipe'
        notes.append(f"{PICTURES_CHANGED}. {accept}")
    moves = moves_among(sorter, folder.root, folder.photos)
    if moves.parts_of_slabs:
        notes.append(
            f"{moves.parts_of_slabs} pictures show part of a slab that the line judged whole, so "
            "they may get another verdict, and are not listed as moved"
        )
    return Evaluation(
        recipe, plan.classes, plan.lanes, card, False, folder.root, optics, notes, changed, moves
    )


def _labels_in_model(folder: PhotoFolder, classes: list[str]) -> tuple[list[int], list[str]]:
    """The model's label for each of the folder's classes, and a note on each that it lacks."""
    known = {folded(name): label for label, name in enumerate(classes)}
    notes = [
        f'"{name}" was never taught, so its photos count as foreign '
        f"({suggest(name, classes, 'the classes are')})"
        for name in folder.classes
        if folded(name) not in known
    ]
    return [known.get(folded(name), NEVER_TAUGHT) for name in folder.classes], notes
