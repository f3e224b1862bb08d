"""Commands that work on the stored data, with or without the daemon."""

import json
import os
import sys
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from sortd.cli.setup import LineFile
from sortd.model.errors import InputError

app = typer.Typer()

Force = Annotated[bool, typer.Option("--force", help="Overwrite the file if it exists.")]
Moment = Annotated[
    str | None,
    typer.Option(metavar="TIME", help='Local time, as 2027-03-01 or "2027-03-01 14:00".'),
]


@app.command()
def export(
    line: LineFile,
    output: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Else standard output.")
    ] = None,
    batch: Annotated[int | None, typer.Option(min=1, help="Only this batch, by number.")] = None,
    since: Moment = None,
    until: Moment = None,
    report: Annotated[
        bool, typer.Option("--report", help="The batch's totals instead: CSV, or FILE.html.")
    ] = False,
    force: Force = False,
) -> None:
    """Write the records as CSV for a spreadsheet."""
    from sortd.records.exports import pieces_csv, report_csv
    from sortd.records.history import History
    from sortd.settings.files import load_line

    settings = load_line(line)
    if not report:
        span = _wall_time(since, "--since", 0), _wall_time(until, "--until", float("inf"))
        if span[0] >= span[1]:
            raise InputError("--since is not before --until", "A date alone means its midnight.")
        cores = os.cpu_count() or 1
        _write(pieces_csv(settings.state, batch, *span, threads=cores), output, force)
        return
    if batch is None or since or until:
        raise InputError("a report covers one batch", "Give --batch; `sortd batches` lists them.")
    with History(settings.state) as history:
        totals = history.batch_report(batch) | {"line": settings.name}
    if output and output.suffix.lower() == ".html":
        from sortd.records.reports import report_html

        _write([report_html(totals).encode()], output, force)
    else:
        _write([report_csv(totals)], output, force)


@app.command()
def batches(
    line: LineFile,
    last: Annotated[int, typer.Option(min=1, max=10**9, help="How many to list.")] = 30,
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON a batch.")] = False,
) -> None:
    """List the latest batches."""
    from sortd.records.history import History
    from sortd.settings.files import load_line

    with History(load_line(line).state) as history:
        for batch in history.batches(limit=last):
            started = datetime.fromtimestamp(batch["started"])
            listed = f"{batch['id']:>6}  {started:%Y-%m-%d %H:%M}  {batch['pieces']:>12,} pieces"
            print(json.dumps(batch) if as_json else f"{listed}  {batch['name'] or ''}".rstrip())


@app.command()
def backup(
    line: LineFile,
    output: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Else one named by the date.")
    ] = None,
    pictures: Annotated[bool, typer.Option("--pictures", help="Add the kept pictures.")] = False,
    force: Force = False,
) -> None:
    """Pack the line file, recipes, photos and records into one zip file."""
    from sortd.backup.packing import back_up

    if output is None or output.is_dir():
        output = (output or Path()) / f"sortd-backup-{datetime.now():%Y%m%d-%H%M%S}.zip"
    _refuse_to_overwrite(output, force)
    left_out = back_up(line, output, pictures)
    print(f"Wrote {output} ({output.stat().st_size / 1e6:,.1f} MB).")
    for path in left_out:
        print(f"Not in it, so keep a copy of your own: {path}")


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A file from `sortd backup`.")],
    line: Annotated[Path, typer.Argument(metavar="LINE", help="Where to put the line file.")],
) -> None:
    """Unpack a backup on a replacement PC. It overwrites nothing."""
    from sortd.backup import restoring

    line = line / "line.yaml" if line.is_dir() or not line.suffix else line
    for note in restoring.restore(backup, line):
        print(note)
    print(f"Restored. Next: sortd doctor {line}")


@app.command()
def pack(
    recipe: Annotated[Path, typer.Argument(help="A recipe that has been taught.")],
    output: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Else NAME.recipe.zip.")
    ] = None,
    force: Force = False,
) -> None:
    """Put a recipe and its model in one file, for `sortd use` on another line."""
    from sortd.recipes.bundles import SUFFIX, Bundle
    from sortd.recipes.models import check_model_on_recipe, model_path, read_header
    from sortd.settings.files import load_recipe

    settings = load_recipe(recipe)
    check_model_on_recipe(read_header(model_path(recipe)), settings)
    output = output or Path(recipe.stem + SUFFIX)
    _write([Bundle.read(recipe).pack()], output, force)
    print(f"Wrote {output}.")


def _write(parts: Iterable[bytes], output: Path | None, force: bool) -> None:
    from sortd.settings.saving import writing_atomically

    if output is None:
        sys.stdout.buffer.writelines(parts)
        return
    _refuse_to_overwrite(output, force)
    with writing_atomically(output) as file:
        file.writelines(parts)


def _refuse_to_overwrite(output: Path, force: bool) -> None:
    if output.exists() and not (force and output.is_file()):
        raise InputError("this exists already", "Name another file, or add --force.", str(output))


def _wall_time(typed: str | None, option: str, default: float) -> float:
    try:
        return default if typed is None else datetime.fromisoformat(typed.strip()).timestamp()
    except (ValueError, OverflowError):
        remedy = 'Write the year first, as 2027-03-01 or "2027-03-01 14:00".'
        raise InputError(f"{typed!r} is not a date", remedy, option) from None
