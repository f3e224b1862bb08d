"""Commands that learn from photos and judge them."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from sortd.settings.line import Line

app = typer.Typer()

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe's YAML file.")]
OnLine = Annotated[
    Path | None, typer.Option("--line", metavar="LINE", help="Use this line file's calibration.")
]
InPass = Annotated[str | None, typer.Option("--pass", metavar="NAME", help="Which of its passes.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
DrawInto = Annotated[
    Path | None,
    typer.Option("--draw", metavar="FOLDER", help="Save each photo there, with its outlines."),
]
_PHOTOS = "A folder with a sub-folder of photos for each class."


@app.command()
def teach(
    recipe_file: RecipeFile,
    photos: Annotated[Path | None, typer.Option(metavar="FOLDER", help=_PHOTOS)] = None,
    product: Annotated[
        Literal["nugget", "slab"] | None, typer.Option(help="For a new recipe, nugget.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="auto, rings, or one such as rgb-mean.")
    ] = None,
    max_error: Annotated[
        str | None, typer.Option(metavar="5%", help="The share of sorted pieces that may be wrong.")
    ] = None,
    mm_per_pixel: Annotated[
        str | None, typer.Option(metavar="0.25", help="The photos' scale, if no line gives it.")
    ] = None,
    add_lanes: Annotated[
        bool, typer.Option("--add-lanes", help="Give new classes free gates, and drop those gone.")
    ] = False,
    line_file: OnLine = None,
    pass_name: InPass = None,
    draw_into: DrawInto = None,
    as_json: AsJson = False,
) -> None:
    """Learn from photos, write the recipe if it is new, and say how well it will sort."""
    from dataclasses import asdict

    from sortd.cli.teaching_tables import print_forecast
    from sortd.recipes.models import model_path
    from sortd.teaching import teach as teaching
    from sortd.teaching.forecast import forecast_of

    choices = {
        "product": product,
        "method": method,
        "max_error": max_error,
        "mm_per_pixel": mm_per_pixel,
    }
    line = optional_line(line_file)
    taught = teaching.teach(recipe_file, photos, choices, line, pass_name, add_lanes, draw_into)
    header, model_file = taught.model.header, model_path(recipe_file)
    if as_json:
        about = {
            "recipe": str(recipe_file),
            "model": str(model_file),
            "method": header.method,
            "classes": dict(zip(header.classes, header.photo_counts, strict=True)),
            "notes": taught.notes,
            "repeats_guessed": header.repeats_guessed,
        }
        print(json.dumps(about | asdict(forecast_of(taught.recipe, taught.model, pass_name))))
        return
    print_notes(taught.notes)
    classes = f"{len(header.classes)} classes" if header.classes[1:] else "one class"
    print(
        f"Taught {classes} from {sum(header.photo_counts):,} photos, "
        f"by the method {header.method}. The model is {model_file}."
    )
    every_pass = [None] * bool(taught.recipe.lanes) + [*taught.recipe.passes]
    for name in [pass_name] if pass_name else every_pass:
        print_forecast(forecast_of(taught.recipe, taught.model, name), bool(taught.recipe.mix))


@app.command()
def evaluate(
    recipe_file: RecipeFile,
    photos: Annotated[
        Path | None, typer.Argument(help=f"{_PHOTOS} Else its own are cross-validated.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report, with pictures.")
    ] = None,
    line_file: OnLine = None,
    pass_name: InPass = None,
    as_json: AsJson = False,
) -> None:
    """Score a recipe on photos that it was not taught on."""
    from sortd.cli.teaching_tables import print_evaluation
    from sortd.model.errors import InputError
    from sortd.settings.saving import write_atomically
    from sortd.teaching import evaluate as evaluating
    from sortd.teaching.report import report_html

    if report and not (report.suffix.lower() in (".html", ".htm") and report.parent.is_dir()):
        remedy = "name a file that ends in .html, in a folder that exists"
        raise InputError("the report cannot go here", remedy, str(report))
    evaluation = evaluating.evaluate(recipe_file, photos, optional_line(line_file), pass_name)
    print_notes(evaluation.notes)
    if report:
        write_atomically(report, report_html(recipe_file.stem, evaluation).encode(errors="replace"))
    if not as_json:
        print_evaluation(evaluation)
        return
    card = evaluation.card
    figures = {
        "accuracy": card.accuracy,
        "accepted": card.accepted,
        "accepted_error": card.accepted_error or 0.0,
        "accepted_in_hindsight": card.accepted_in_hindsight(evaluation.recipe.max_error),
        "photos": card.photos,
        "cross_validated": evaluation.cross_validated,
        "lanes": [card.of_lane(lane)._asdict() for lane in evaluation.lanes],
        "by_class": [{"name": name, **result._asdict()} for name, result in card.by_class()],
        "pictures_changed": evaluation.pictures_changed,
        "moved": [move._asdict() for move in evaluation.moves.moved],
    }
    print(json.dumps(figures))


@app.command()
def compare(
    photos: Annotated[Path, typer.Argument(help=_PHOTOS)],
    product: Annotated[
        Literal["nugget", "slab"],
        typer.Option(help="The amber paper's, or the parquet's."),
    ],
    line_file: OnLine = None,
    as_json: AsJson = False,
) -> None:
    """Run a paper's experiments on your photos, beside the default method."""
    from dataclasses import asdict

    from sortd.cli.teaching_tables import print_results
    from sortd.recipes.sorters import line_optics
    from sortd.teaching.experiments.amber import compare_nuggets
    from sortd.teaching.experiments.parquet import compare_slabs
    from sortd.teaching.folders import read_folder

    experiments = compare_nuggets if product == "nugget" else compare_slabs
    results, notes = experiments(read_folder(photos), line_optics(optional_line(line_file)))
    print_notes(notes)
    if as_json:
        print(*(json.dumps(asdict(result)) for result in results), sep="\n")
    else:
        print_results(results)


def optional_line(path: Path | None) -> "Line | None":
    from sortd.settings.files import load_line

    return load_line(path) if path else None


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"Note: {note}.", file=sys.stderr)
