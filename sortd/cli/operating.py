"""Commands that talk to a running daemon."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from sortd.model.errors import InputError

if TYPE_CHECKING:
    from sortd.commissioning.daemon_client import Client

app = typer.Typer()

LineFile = Annotated[
    Path | None,
    typer.Option(
        "--line", envvar="SORTD_LINE", help="The line file, for the daemon's address and password."
    ),
]
Url = Annotated[str | None, typer.Option(help="The daemon's address, in place of --line.")]
PasswordFile = Annotated[Path | None, typer.Option(help="Holds the password, with --url.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the status as JSON.")]
BinsEmptied = Annotated[
    bool, typer.Option("--bins-emptied", help="The bins whose meaning changes are empty.")
]


@app.command()
def status(line: LineFile = None, url: Url = None, as_json: AsJson = False) -> None:
    """Show the line's state, recipe, totals and alarms."""
    _show(_client(line, url).status(), as_json)


@app.command()
def start(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Judge, but fire no gate.")] = False,
    teach: Annotated[bool, typer.Option("--teach", help="Keep every picture instead.")] = False,
    line: LineFile = None,
    url: Url = None,
    password_file: PasswordFile = None,
    as_json: AsJson = False,
) -> None:
    """Start the feeder and sort."""
    if dry_run and teach:
        raise InputError("--dry-run and --teach are two different modes", "Give one of them.")
    mode = "dry-run" if dry_run else "teach" if teach else "sort"
    _show(_client(line, url, password_file).post("/api/start", mode=mode), as_json)


@app.command()
def stop(
    line: LineFile = None,
    url: Url = None,
    password_file: PasswordFile = None,
    as_json: AsJson = False,
) -> None:
    """Stop the feeder. Pieces on the belt are still sorted."""
    _show(_client(line, url, password_file).post("/api/stop"), as_json)


@app.command()
def acknowledge(
    alarm: Annotated[str | None, typer.Argument(help="Its name. Else every alarm.")] = None,
    line: LineFile = None,
    url: Url = None,
    password_file: PasswordFile = None,
    as_json: AsJson = False,
) -> None:
    """Say that an alarm has been seen and dealt with."""
    _show(_client(line, url, password_file).post("/api/alarms/acknowledge", name=alarm), as_json)


@app.command()
def use(
    recipe: Annotated[
        str | None, typer.Argument(help="A recipe's name, its file, or a file from `sortd pack`.")
    ] = None,
    pass_name: Annotated[str | None, typer.Option("--pass", help="One of its passes.")] = None,
    back: Annotated[bool, typer.Option("--back", help="Use the version before this one.")] = False,
    bins_emptied: BinsEmptied = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="A file may replace the line's recipe of its name.")
    ] = False,
    line: LineFile = None,
    url: Url = None,
    password_file: PasswordFile = None,
    as_json: AsJson = False,
) -> None:
    """Change the recipe, without stopping the line."""
    if back == (recipe is not None):
        raise InputError("give either a recipe or --back")
    client = _client(line, url, password_file)
    if recipe is None:
        _show(client.post("/api/recipe/back", bins_emptied=bins_emptied), as_json)
        return
    is_file = "/" in recipe or Path(recipe).is_file()
    choice = {"recipe": _send(client, Path(recipe), replace) if is_file else recipe}
    choice |= {"pass": pass_name} if pass_name else {}
    _show(client.post("/api/recipe/use", bins_emptied=bins_emptied, **choice), as_json)


@app.command()
def batch(
    name: Annotated[str | None, typer.Argument(help="The new batch's name.")] = None,
    line: LineFile = None,
    url: Url = None,
    password_file: PasswordFile = None,
    as_json: AsJson = False,
) -> None:
    """End the batch, and begin the next."""
    _show(_client(line, url, password_file).post("/api/batches", name=name), as_json)


def _client(line: Path | None, url: str | None, password_file: Path | None = None) -> "Client":
    from sortd.commissioning.daemon_client import DEFAULT_URL, Client

    if line is None and url is None and Path("line.yaml").is_file():
        line = Path("line.yaml")
    if url or line is None:
        return Client(url or DEFAULT_URL, password_file)
    from sortd.settings.files import load_line

    settings = load_line(line)
    client = Client.for_line(settings, password_file)
    if (answering := client.status().get("line")) != settings.name:
        cause = f'the daemon at {client.url} runs "{answering}", not "{settings.name}"'
        remedy = "Give each line its own `http.port`. To reach that daemon all the same, use --url."
        raise InputError(cause, remedy, str(line))
    return client


def _send(client: "Client", path: Path, replace: bool) -> str:
    """Copies a recipe to the line's folder unless it is there, and returns its name."""
    from sortd.recipes.bundles import Bundle

    packed = path.suffix.lower() == ".zip"
    if not packed and path.parent.resolve() == Path(client.status()["recipes_folder"]).resolve():
        return path.stem
    bundle = Bundle.unpack(path, str(path)) if packed else Bundle.read(path)
    address = f"/api/recipes/{quote(bundle.name, safe='')}/bundle"
    client.request("PUT", address, params={"overwrite": replace}, content=bundle.pack())
    return bundle.name


def _show(status: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(status))
        return
    print(f"{status['line']}: {status['state']}")
    if status["silent"]:
        print("        That is old: the control process has stopped reporting.")
    for label, key in (("recipe", "recipe"), ("loading", "loading"), ("waiting", "pending")):
        if recipe := status[key]:
            print(f"{label:8}{recipe['name']} ({recipe['version']})")
    batch, totals = status["batch"], status["totals"]
    fates = ("sorted", "rejected", "crowded", "unsorted", "unknown", "teaching", "escaped")
    counts = "".join(f", {totals[fate]:,} {fate}" for fate in fates if totals[fate])
    print(f"batch   {batch['name'] or batch['id']}: {totals['pieces']:,} pieces{counts}")
    for lane, pieces in totals["lanes"].items():
        print(f"  {lane:20}{pieces:>12,}")
    if advice := status["feed"]["advice"]:
        print(f"feed    {advice}")
    for alarm in status["alarms"]:
        print(f"alarm   {alarm['name']}{'' if alarm['active'] else ' (over)'}: {alarm['cause']}")
        for said in (*alarm["detail"].splitlines(), alarm["remedy"]):
            print(f"        {said}")
