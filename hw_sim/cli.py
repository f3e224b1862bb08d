"""The `hw-sim` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from hw_sim.errors import SimulatorError

app = typer.Typer(
    help="A simulated sorting line that sortd cannot tell from a plant.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
Folder = Annotated[
    Path | None,
    typer.Option(help="Keep the line file, recipe and photos here. No file is ever replaced."),
]


@app.command()
def demo(
    machine: Annotated[
        str | None, typer.Option(help="workshop, cell, parquet, wide-belt or fastest.")
    ] = None,
    line: Annotated[
        Path | None, typer.Option(help="Build the machine from your own line file instead.")
    ] = None,
    eject: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE", help="Blow out this share of the feed, such as 0.1, and keep the rest."
        ),
    ] = None,
    flawed: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="Give this share of parquet's strips a flaw."),
    ] = None,
    sensor: Annotated[
        str | None, typer.Option(help="The camera of parquet or wide-belt: area or line.")
    ] = None,
    product: Annotated[str | None, typer.Option(help="nugget (the default) or slab.")] = None,
    photos: Annotated[
        Path | None, typer.Option(help="Real photos, a sub-folder a class, instead of drawn ones.")
    ] = None,
    recording: Annotated[
        Path | None,
        typer.Option(help="Play these strips of a real wide belt, under a recipe from --photos."),
    ] = None,
    pieces: Annotated[int | None, typer.Option(min=1, help="How many to feed.")] = None,
    rate: Annotated[float | None, typer.Option(help="Pieces a second.")] = None,
    link: Annotated[
        str | None, typer.Option(help="modbus-tcp, modbus-rtu, serial or modbus-result.")
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(help="A name from `hw-sim faults`, or `random`. May be repeated."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Repeats the pieces and the faults.")] = None,
    method: Annotated[str | None, typer.Option(help="The recipe's method.")] = None,
    max_error: Annotated[
        str | None, typer.Option(help="The recipe's error limit. 5% unless that sorts too little.")
    ] = None,
    scan: Annotated[float | None, typer.Option(help="The PLC's scan time, in ms.")] = None,
    regular: Annotated[bool, typer.Option("--regular", help="Space the pieces evenly.")] = False,
    scenario: Annotated[Path | None, typer.Option(help="A scenario file to start from.")] = None,
    folder: Folder = None,
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Go on afterwards, with both pages served.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Teach a recipe, start a real sortd, feed it pieces, and count the bins."""
    from hw_sim.demo.show import show_demo
    from hw_sim.live.run import until_interrupted
    from hw_sim.scenario_file import load_scenario

    plan = load_scenario(
        scenario,
        machine=machine,
        line_file=line,
        eject=eject,
        flawed=flawed,
        sensor=sensor,
        product=product,
        photos=photos,
        recording=recording,
        pieces=pieces,
        rate_per_s=rate,
        link=link,
        seed=seed,
        method=method,
        max_error=max_error,
        scan_ms=scan,
        regular=regular or None,
    )
    passed = until_interrupted(lambda: show_demo(plan, fault or [], folder, keep_running, as_json))
    raise typer.Exit(0 if passed else 1)


@app.command()
def run(
    scenario: Annotated[Path | None, typer.Argument(help="A scenario or a line file.")] = None,
    folder: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Serve the simulated line until Ctrl-C, for any sortd to connect to."""
    from hw_sim.live.run import run_line, until_interrupted

    until_interrupted(lambda: run_line(scenario, folder, as_json))


@app.command()
def faults(as_json: AsJson = False) -> None:
    """List the faults that can be injected."""
    from hw_sim.faults import FAULTS

    for each in FAULTS.values():
        row = {"name": each.name, "group": each.group, "description": each.description}
        print(json.dumps(row) if as_json else f"{each.name:20}{each.group:9}{each.description}")


def main() -> None:
    try:
        app(prog_name="hw-sim")
    except SimulatorError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(f"{error.filename or 'hw-sim'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(1)
