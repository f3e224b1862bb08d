"""`sortd calibrate colour`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from sortd.cli.setup import AsJson


def calibrate_colour(
    photo: Annotated[Path, typer.Argument(help="A picture of the chart, from `sortd capture`.")],
    line_file: Annotated[
        Path | None, typer.Argument(metavar="[LINE]", help="The line file to store it in.")
    ] = None,
    line_option: Annotated[Path | None, typer.Option("--line", help="The same as LINE.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit the map from the camera's RGB to Lab on a 24-patch colour chart."""
    from sortd.commissioning import colour
    from sortd.settings.files import load_line
    from sortd.settings.yaml.editing import update_yaml

    line_file = line_file or line_option
    fit = colour.calibrate_colour(photo, load_line(line_file) if line_file else None)
    if line_file:
        update_yaml(line_file, {("camera", "colour_matrix"): fit.matrix})

    worst = fit.delta_e[fit.worst_patch]
    if as_json:
        errors = {"delta_e_mean": fit.mean_delta_e, "delta_e_max": worst, "delta_e": fit.delta_e}
        typer.echo(json.dumps({"matrix": fit.matrix, **errors}))
        return
    typer.echo("   " + "".join(f"{column:>10}" for column in "RGB1"))
    for name, row in zip("Lab", fit.matrix, strict=True):
        typer.echo(f"{name:>3}" + "".join(f"{number:10.3f}" for number in row))
    typer.echo(
        f"ΔE on patches left out of the fit: mean {fit.mean_delta_e:.1f}, "
        f"worst {worst:.1f} ({fit.worst_patch})."
    )
    if line_file:
        typer.echo(f"Stored in {line_file}. Teach recipes again to make use of it.")
    else:
        typer.echo("Nothing was stored. To store it, name a line file after the photo.")
