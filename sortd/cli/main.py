"""The `sortd` command."""

import sys
from typing import Annotated

import typer

from sortd.cli import commissioning, looking, operating, records, run, setup, teaching
from sortd.model.errors import SortdError

app = typer.Typer(
    help="Sort pieces on a belt: teach a recipe, commission the line, run it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (teaching, looking, setup, commissioning, run, operating, records):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sortd {version('sortd')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="sortd")
    except SortdError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError:
        remedy = "close other programs, or use fewer or smaller photos"
        print(SortdError("the computer ran out of memory", remedy), file=sys.stderr)
        sys.exit(SortdError.exit_status)
