"""The command that is the daemon."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def run(
    line: Annotated[Path, typer.Argument(help="The line file.")],
    start: Annotated[
        bool, typer.Option("--start", help="Start sorting without waiting for `sortd start`.")
    ] = False,
) -> None:
    """Run the line until SIGTERM or Ctrl-C."""
    from sortd.daemon.run import run_line
    from sortd.model.states import Mode

    run_line(line, Mode.SORT if start else Mode.STOP)
