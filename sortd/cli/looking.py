"""Commands that show what vision sees in photos."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sortd.cli.teaching import (
    AsJson,
    DrawInto,
    InPass,
    OnLine,
    RecipeFile,
    optional_line,
    print_notes,
)
from sortd.model.errors import InputError

if TYPE_CHECKING:
    from sortd.teaching.classify import SeenPhoto, SeenPiece

app = typer.Typer()

Photos = Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...")]
AsStrip = Annotated[
    bool, typer.Option("--strip", help="Take the photos, by name, as one belt running down them.")
]


@app.command()
def find(
    paths: Photos,
    recipe_file: Annotated[
        Path | None,
        typer.Option("--recipe", metavar="RECIPE", help="Look for its product. Else for nuggets."),
    ] = None,
    line_file: OnLine = None,
    as_strip: AsStrip = False,
    draw_into: DrawInto = None,
    as_json: AsJson = False,
) -> None:
    """Show every piece that sortd sees in photos. It needs no teaching."""
    from sortd.recipes.sorters import line_optics
    from sortd.settings.files import load_recipe
    from sortd.teaching import classify as looking
    from sortd.teaching.drawings import DrawingFolder
    from sortd.teaching.first_look import optics_to_find
    from sortd.teaching.strips import find_on_strip

    recipe, line = load_recipe(recipe_file) if recipe_file else None, optional_line(line_file)
    product, optics = recipe.product if recipe else "nugget", line_optics(line)
    if recipe and not line_file:
        optics = replace(optics, mm_per_pixel=recipe.mm_per_pixel)
    photos, notes = looking.photos_in(paths)
    drawings = DrawingFolder(draw_into, paths) if draw_into else None
    if product == "nugget" and not as_strip:
        optics, scene_notes = optics_to_find(paths, photos, recipe_file, optics)
        notes += scene_notes
    print_notes(notes)
    seen = (
        find_on_strip(photos, product, optics, drawings, line, print_notes)
        if as_strip
        else looking.find(photos, product, optics, drawings)
    )
    _print_each(seen, _print_found_json if as_json else _print_found)


@app.command()
def classify(
    recipe_file: RecipeFile,
    paths: Photos,
    line_file: OnLine = None,
    pass_name: InPass = None,
    every_piece: Annotated[
        bool, typer.Option("--every-piece", help="Judge all in view, not just the central piece.")
    ] = False,
    as_strip: AsStrip = False,
    draw_into: DrawInto = None,
    as_json: AsJson = False,
) -> None:
    """Judge photos exactly as the line would."""
    from sortd.recipes.sorters import load_sorter
    from sortd.teaching import classify as looking
    from sortd.teaching.drawings import DrawingFolder
    from sortd.teaching.mismatches import mismatches
    from sortd.teaching.strips import classify_on_strip

    line = optional_line(line_file)
    sorter = load_sorter(recipe_file, line, pass_name)
    photos, notes = looking.photos_in(paths)
    drawings = DrawingFolder(draw_into, paths) if draw_into else None
    print_notes(notes + mismatches(recipe_file, line))
    seen = (
        classify_on_strip(sorter, photos, drawings, line, print_notes)
        if as_strip
        else looking.classify(sorter, photos, every_piece, drawings)
    )
    seen = looking.noting_changes(sorter, seen, print_notes)
    _print_each(seen, _print_judged_json if as_json else _print_judged)


def _print_each(
    results: "Iterable[SeenPhoto | InputError]", show: "Callable[[SeenPhoto], None]"
) -> None:
    status = 0
    for result in results:
        if isinstance(result, InputError):
            print(result, file=sys.stderr)
            status = result.exit_status
        else:
            show(result)
    raise typer.Exit(status)


def _print_found(seen: "SeenPhoto") -> None:
    counts = Counter(piece.judgement.reason or "whole" for piece in seen.pieces)
    tally = ", ".join(f"{count} {kind}" for kind, count in counts.most_common())
    print(f"{seen.photo}: {tally or 'no piece'}")


def _print_found_json(seen: "SeenPhoto") -> None:
    for piece in seen.pieces:
        row = {
            "photo": str(seen.photo),
            "outline": piece.outline.tolist(),
            "area_px": round(piece.judgement.piece.place.area_px),
            "reason": piece.judgement.reason,
        }
        print(json.dumps(row))


def _print_judged(seen: "SeenPhoto") -> None:
    for piece in seen.pieces:
        judged = piece.judgement
        x, y = judged.piece.place.centre
        which = f"{seen.photo} at {x:.0f}, {y:.0f}" if len(seen.pieces) > 1 else seen.photo
        grade, rule = (judged.slab.grade, judged.slab.rule) if judged.slab else (None, None)
        why = f"\n  {rule}" if rule else ""
        if judged.reason:
            nearest = f"; nearest {judged.best}, {judged.confidence:.0%}" if judged.best else ""
            print(f"{which}: rejected ({judged.reason}{nearest}){why}")
        else:
            lane = judged.lane or "the default lane"
            name = f"{judged.class_name}, {grade}" if grade else judged.class_name
            print(f"{which}: {name} ({judged.confidence:.0%}), to {lane}{why}")
    if not seen.pieces:
        print(f"{seen.photo}: no piece")


def _print_judged_json(seen: "SeenPhoto") -> None:
    for piece in seen.pieces:
        print(json.dumps(_judged_row(seen, piece)))


def _judged_row(seen: "SeenPhoto", piece: "SeenPiece") -> dict[str, Any]:
    judged, is_outlined = piece.judgement, len(piece.outline) > 0
    return {
        "photo": str(seen.photo),
        "class": judged.class_name,
        "best": judged.best,
        "confidence": judged.confidence,
        "reason": judged.reason,
        "lane": judged.lane,
        "length_mm": judged.length_mm,
        "ms": round(seen.vision_s * 1e3, 3),
        "outline": piece.outline.tolist() if is_outlined else None,
        "centre": judged.piece.place.centre if is_outlined else None,
        "lab": piece.lab,
    } | _slab_keys(piece)


def _slab_keys(piece: "SeenPiece") -> dict[str, Any]:
    if (slab := piece.judgement.slab) is None:
        return {}
    defects = [
        {"kind": kind, "x": x, "y": y, "width": width, "height": height}
        for kind, (x, y, width, height) in piece.defects
    ]
    return {"defects": defects, "grade": slab.grade, "rule": slab.rule}
