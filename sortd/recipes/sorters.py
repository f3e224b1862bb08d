"""Puts a recipe, its model and a line's calibration together."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.recipes.conditions import conditions
from sortd.recipes.models import (
    TEACH_AGAIN,
    Header,
    Model,
    check_model_on_recipe,
    model_path,
    read_model,
    reading,
)
from sortd.recipes.slabs import viewer_and_grader
from sortd.settings.files import load_recipe
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.vision.decide.lanes import LanePlan, ScoredPhotos
from sortd.vision.imaging.optics import WORKING_AREA_PX, Optics, flat_field_of
from sortd.vision.imaging.scenery import stored_scenery
from sortd.vision.methods.good_pieces import with_good_class
from sortd.vision.methods.registry import Method, method_named
from sortd.vision.segment.cutout import CutOut
from sortd.vision.sorter import SlabRules, Sorter

_TRIAL_PX = 64


def load_sorter(
    recipe_path: Path, line: Line | None = None, pass_name: str | None = None
) -> Sorter:
    """With no line, the calibration is the one that the model was taught under."""
    recipe = load_recipe(recipe_path)
    path = model_path(recipe_path)
    model = load_model(recipe, path)
    with reading(path):
        sorter = make_sorter(recipe, model, line, pass_name)
    if (sorter.plan.needs_size or recipe.grades) and sorter.optics.mm_per_pixel is None:
        raise InputError(
            "the recipe sorts by size, and the photos' scale is not known",
            "give the line file with --line, or the photos' mm_per_pixel in the recipe",
            str(recipe_path),
        )
    return sorter


def load_model(recipe: Recipe, path: Path) -> Model:
    """Raises InputError unless the model still matches the recipe and this release's method."""
    model = read_model(path)
    check_model_on_recipe(model.header, recipe)
    usable(model, path)
    if recipe.grades:
        with reading(path):
            viewer_and_grader(recipe, model)
    return model


def usable(model: Model, path: Path) -> Model:
    """Raises InputError unless this release can score pieces with it."""
    try:
        method = method_as_taught(model.header)
    except KeyError as block:
        release = model.header.sortd_version
        cause = f"sortd {release} taught it with features that this one lacks: {block}"
        raise InputError(cause, f"upgrade sortd, or {TEACH_AGAIN}", str(path)) from None
    with reading(path):
        _try_out(model, method)
    return model


def method_as_taught(header: Header) -> Method:
    method = method_named(header.method, header.product).with_blocks(header.blocks)
    return with_good_class(method, header.classes.index(header.good)) if header.good else method


def _try_out(model: Model, method: Method) -> None:
    """Arrays that do not fit the method must fail now, and not on the line's first piece."""
    mask = np.full((_TRIAL_PX, _TRIAL_PX), 255, np.uint8)
    piece = CutOut(np.dstack([mask // 2] * 3), mask, 1.0, np.empty((0, 2)), None, None, None)
    scores, _ = method.classifier(model.learned).score(method.describe(piece))
    stored_scenery(model.teaching)
    held_out, classes = ScoredPhotos(**model.held_out), len(model.header.classes)
    if (len(scores), *held_out.scores.shape) != (classes, len(model.teaching["folds"]), classes):
        raise ValueError("the arrays are for other classes or photos")


def make_sorter(
    recipe: Recipe, model: Model, line: Line | None = None, pass_name: str | None = None
) -> Sorter:
    header, method = model.header, method_as_taught(model.header)
    optics = optics_as_taught(_optics_for(model, line), model)
    if line is None and recipe.mm_per_pixel:
        optics = replace(optics, mm_per_pixel=recipe.mm_per_pixel)
    plan = make_plan(recipe, model, pass_name, optics.mm_per_pixel)
    sorter = Sorter(method, method.classifier(model.learned), plan, optics)
    sorter.reference_patch = line.camera.reference_patch if line else None
    # The belt's colour says nothing of a patch's, nor one patch's of another's.
    patch = conditions(recipe, line).get("reference_patch")
    if header.belt_colour and patch == header.taught_under.get("reference_patch"):
        blue, green, red = header.belt_colour
        sorter.taught_belt_colour = (blue, green, red)
    if header.product == "slab":
        belt_colour = None if patch else sorter.taught_belt_colour
        plans: dict[str | None, LanePlan] = {
            name: make_plan(
                recipe.in_grade(name, header.classes, pass_name), model, None, optics.mm_per_pixel
            )
            for name, grade in recipe.grades.items()
            if grade.lanes
        }
        sorter.slabs = SlabRules(*viewer_and_grader(recipe, model, belt_colour), plans)
    return sorter


def make_plan(
    recipe: Recipe, model: Model, pass_name: str | None = None, mm_per_pixel: float | None = None
) -> LanePlan:
    """`mm_per_pixel` is for a model that was taught with no line, and so knows no scale."""
    header, held_out = model.header, ScoredPhotos(**model.held_out)
    scale = header.taught_under.get("mm_per_pixel") or mm_per_pixel
    return LanePlan(recipe, header.classes, held_out, scale, pass_name, header.good)


def line_optics(line: Line | None) -> Optics:
    if line is None:
        return Optics()
    camera = line.camera
    flat_field = flat_field_of(read_photo(camera.flat_field)) if camera.flat_field else None
    matrix = np.array(camera.colour_matrix) if camera.colour_matrix else None
    patch = camera.reference_patch
    patch_px = (patch.x + patch.width / 2, patch.y + patch.height / 2) if patch else None
    return Optics(camera.mm_per_pixel, camera.axis, flat_field, matrix, patch_px=patch_px)


def optics_as_taught(optics: Optics, model: Model) -> Optics:
    """So that pieces are cut out as they were for the model."""
    area_px = model.header.working_area_px or WORKING_AREA_PX
    return replace(optics, working_area_px=area_px, scenery=stored_scenery(model.teaching))


def _optics_for(model: Model, line: Line | None) -> Optics:
    taught = model.header.taught_under
    matrix = np.array(taught["colour_matrix"]) if taught["colour_matrix"] else None
    if line is None:
        flat_field = model.teaching.get("flat_field")
        return Optics(taught.get("mm_per_pixel"), taught.get("travel", "x"), flat_field, matrix)
    optics = line_optics(line)
    # Calibrated Lab and Lab that assumes sRGB are different spaces. A model stays in its own.
    if matrix is not None and optics.colour_matrix is not None:
        matrix = optics.colour_matrix
    return replace(optics, colour_matrix=matrix)
