"""Commands that write and check the files."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from sortd.cli.findings import conclude, show
from sortd.protocol.blocks import MAX_GATES, MAX_NOZZLES
from sortd.settings.links import LinkName

app = typer.Typer()

LineFile = Annotated[Path, typer.Argument(metavar="LINE", help="The line file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path(),
    product: Annotated[Literal["nugget", "slab"], typer.Option(help="What it sorts.")] = "nugget",
    link: Annotated[LinkName, typer.Option(help="How the controller is reached.")] = "modbus-tcp",
    gates: Annotated[int, typer.Option(min=1, max=MAX_GATES, help="How many it has.")] = 3,
    nozzles: Annotated[
        int, typer.Option(min=1, max=MAX_NOZZLES, help="In each gate. Several make a wide belt.")
    ] = 1,
) -> None:
    """Write a commented line file and a first recipe."""
    from sortd.commissioning.starting import write_starting_files

    line, recipe = write_starting_files(folder, product, link, gates, nozzles)
    print(f"Wrote {line} and {recipe}.")
    print(f"Edit what is marked SET in the line file, then run `sortd doctor {line}`.")


@app.command()
def check(
    line_file: LineFile,
    recipe_files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RECIPE]...", help="Else the recipe that the line file names."),
    ] = None,
    write_passes: Annotated[
        bool, typer.Option("--write-passes", help="Where lanes outnumber gates, write passes.")
    ] = False,
    rate: Annotated[
        float | None,
        typer.Option(help="Forecast a feed of so many pieces a second. Else the best."),
    ] = None,
    settings: Annotated[
        bool, typer.Option("--settings", help="Only print the line file as it is read, in JSON.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether the files are valid, what the line can do, and whether the recipes suit it."""
    from dataclasses import asdict

    from sortd.commissioning import recipe_check
    from sortd.commissioning.budget import budget_of
    from sortd.commissioning.feed_check import FeedCheck
    from sortd.commissioning.line_check import check_budget, check_line, check_reject_gate
    from sortd.commissioning.records_check import check_records
    from sortd.settings.files import load_line, load_recipe

    line = load_line(line_file)
    if settings:
        print(json.dumps(line.model_dump(mode="json", by_alias=False)))
        return
    paths = recipe_files or ([line.recipes / f"{line.recipe}.yaml"] if line.recipe else [])
    for path in paths if write_passes else ():
        recipe_check.write_passes(line, load_recipe(path), path)
    recipes = {path: load_recipe(path) for path in paths}
    recipe_check.check_numbers(recipes)

    budget, feed = budget_of(line), FeedCheck(line, None, rate)
    reports = {line_file: [*check_line(line, budget), *feed.findings]}
    figures = {"needed_s": budget.needed_s, "rate_per_s": budget.rate_per_s, **feed.figures()}
    reports[line_file].append(check_records(line, figures["feed_per_s"]))
    figures["recipes"] = {}
    for path, recipe in recipes.items():
        reports[path] = list(recipe_check.check_recipe(line, recipe, path))
        its_budget, its_feed = budget_of(line, recipe), feed.with_recipe(recipe)
        with_recipe = [*check_budget(line, its_budget), *its_feed.findings]
        reports[path] += [each for each in with_recipe if each not in reports[line_file]]
        reports[path] += check_reject_gate(line, recipe, its_budget)
        figures["recipes"][str(path)] = its_feed.figures()

    findings = []
    for path, report in reports.items():
        if not as_json:
            print(path)
        findings += show(report, quietly=as_json)
    conclude(findings, as_json, **asdict(budget), **figures)
