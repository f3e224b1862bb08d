"""The part of a model that is for whole slabs, put together with a recipe's grades and tones."""

from sortd.recipes.models import Model
from sortd.settings.mistakes import suggest
from sortd.settings.recipe import Recipe
from sortd.settings.slabs import covers
from sortd.vision.imaging.compiled import Arrays, Colour
from sortd.vision.slabs.grading import Grader
from sortd.vision.slabs.references import References
from sortd.vision.slabs.viewer import SlabViewer

_PREFIX = "slabs/"  # among a model's `teaching` arrays. A model of format 1 has none.


def for_model(arrays: Arrays) -> Arrays:
    return {_PREFIX + name: array for name, array in arrays.items()}


def viewer_and_grader(
    recipe: Recipe, model: Model, belt_colour: Colour | None = None
) -> tuple[SlabViewer, Grader]:
    """Raises InputError if a grade has a rule that no defect could ever come under."""
    classes = model.header.classes
    arrays = {
        name.removeprefix(_PREFIX): array
        for name, array in model.teaching.items()
        if name.startswith(_PREFIX)
    }
    viewer = SlabViewer.stored(arrays, belt_colour)
    _check_kinds(recipe, viewer.finder.kinds)
    if arrays:
        references = References.stored(arrays, len(classes))
    else:
        references = References.assumed(len(classes), float(model.learned.get("widest_split", 0)))
    tones = {classes.index(name): tone for name, tone in recipe.stated_tones(classes).items()}
    return viewer, Grader(references, recipe.grades, tones)


def _check_kinds(recipe: Recipe, kinds: list[str]) -> None:
    for name, grade in recipe.grades.items():
        for ruled in grade.allow:
            if not any(covers(ruled, kind) for kind in kinds):
                raise recipe.source.error(
                    ("grades", name, "allow", ruled),
                    f'the model finds no defect of the kind "{ruled}"',
                    f"{suggest(ruled, kinds, 'its kinds are')} (a new kind needs marks)",
                )
