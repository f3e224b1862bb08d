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
    wait_for_devices: Annotated[
        bool,
        typer.Option(
            "--wait-for-devices",
            help="If the camera or the controller is absent at the start, raise an alarm and wait.",
        ),
    ] = False,
) -> None:
    """Run the line until SIGTERM or Ctrl-C."""
    from sortd.daemon.run import run_line
    from sortd.model.states import Mode

    run_line(line, Mode.SORT if start else Mode.STOP, wait_for_devices)
