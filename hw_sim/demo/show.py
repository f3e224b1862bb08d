"""`hw-sim demo` as a person sees it: progress, the bins, and how to go on."""

import asyncio
import json
import math
import shlex
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Table
from rich.text import Text

from hw_sim.demo.demo import Demo, open_demo
from hw_sim.demo.playback import play
from hw_sim.faults import fault_named
from hw_sim.live.folder import Folder
from hw_sim.scenario import Scenario
from hw_sim.supply.recording import Recording

FEWEST_PIECES = 20
USUAL_RUN_S = 8
USUAL_RUN_WITH_FAULTS_S = 12
RANDOM_FAULTS_EVERY_S = 4.0
CLASSES_SHOWN = 4


async def show_demo(
    scenario: Scenario, faults: Sequence[str], kept: Path | None, keep_running: bool, as_json: bool
) -> bool:
    """Returns whether sortd passed."""
    if "random" in faults and not scenario.random_faults_every_s:
        scenario = scenario.model_copy(update={"random_faults_every_s": RANDOM_FAULTS_EVERY_S})
    named = [fault_named(name).name for name in faults if name != "random"]
    last_fault_s = max((fault.at_s for fault in scenario.faults), default=0)
    run_s = last_fault_s + (USUAL_RUN_WITH_FAULTS_S if faults else USUAL_RUN_S)
    notes = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    async with AsyncExitStack() as stack:
        root = kept or Path(stack.enter_context(TemporaryDirectory(prefix="hw-sim-")))
        opening = open_demo(scenario, root, notes.print, keep_running, named)
        demo = await stack.enter_async_context(opening)
        usual_pieces = max(round(demo.rate_per_s * run_s), FEWEST_PIECES)
        pieces = usual_pieces if scenario.pieces is None else scenario.pieces
        if keep_running:
            notes.print(f"Operator's page:   {demo.sortd.url}\nTechnician's page: {demo.page_url}")
        notes.print(
            f"Feeding {demo.line.supply.description} to {demo.line.machine.name},"
            f" {demo.rate_per_s:.4g} a second"
            if not scenario.recording
            else f"Playing {demo.line.supply.description}"
        )
        if isinstance(recording := demo.line.supply.stock, Recording):
            result = await play(demo, recording)
        else:
            await _feed_with_progress(demo, pieces, named, notes)
            notes.print("Classifying the frames, to see what each piece earned")
            result = await demo.result()
        if keep_running:
            result |= {"operator_url": demo.sortd.url, "technician_url": demo.page_url}
        if as_json:
            print(json.dumps(result), flush=True)
        elif scenario.recording:
            print("\n".join(_played(result) + _how_it_ran(result)), flush=True)
        else:
            _print_result(result)
        if keep_running:
            notes.print("The line goes on, and the panel is yours. Ctrl-C stops it.")
            demo.operator.on_duty = False
            demo.scorer.settles_as_it_goes = True
            demo.line.world.feeder.remaining = 0 if scenario.recording else math.inf
            with suppress(asyncio.CancelledError):
                await demo.until(lambda: False, math.inf)
    if kept:
        notes.print(_how_to_go_on(demo.folder))
    return not result["failures"]


async def _feed_with_progress(demo: Demo, pieces: int, faults: list[str], notes: Console) -> None:
    world = demo.line.world
    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    # Refreshed from the event loop: a thread would take the interpreter from the simulated line.
    with Progress(*columns, console=notes, auto_refresh=False, transient=True) as progress:
        bar = progress.add_task("", total=pieces)
        feeding = asyncio.ensure_future(demo.feed(pieces, faults))
        try:
            while not (await asyncio.wait([feeding], timeout=0.25))[0]:
                landed = sum(each.total() for each in world.bins.values())
                state = (demo.operator.status or {}).get("state", "not answering")
                news = [
                    f"{world.bins[None].total()} rode on",
                    state,
                    *demo.line.plant.faults.active,
                ]
                progress.update(bar, completed=landed, description=", ".join(news), refresh=True)
            feeding.result()
        finally:
            feeding.cancel()


def _print_result(result: dict[str, Any]) -> None:
    table = Table("Bin", "Pieces", "What is truly in it", box=None, pad_edge=False)
    table.columns[1].justify = "right"
    for lane, contents in result["bins"].items():
        shown = [f"{count} {name}" for name, count in contents.items()]
        rest = sum(list(contents.values())[CLASSES_SHOWN:])
        listing = ", ".join(shown[:CLASSES_SHOWN] + [f"{rest} more"] * bool(rest))
        table.add_row(lane, str(sum(contents.values())), Text(listing))
    console = Console(markup=False, highlight=False)
    console.print(Padding(table, (1, 0), expand=False))
    print("\n".join(_summary(result) + _how_it_ran(result)), flush=True)


def _summary(result: dict[str, Any]) -> list[str]:
    fed, right = result["fed"], result["right_bin"]
    lines = [
        f"Fed {fed} at {result['rate_per_s']:g} a second: {right} in the right bin"
        f" ({right / max(fed, 1):.1%}, or {result['sorted_per_s']:g} a second),"
        f" {result['wrong_bin']} in a wrong one, {result['default_lane']} rode on.",
        f"With perfect knowledge, this machine could have sorted {result['sortable']}.",
        f"Misrouted {result['misrouted']}, merged {result['merged']}, missed {result['missed']}"
        f" ({result['untouched_missed']} untouched by a fault).",
        f"Of {result['records']} records, {result['false_records']} are false."
        f" `sortd classify` disputes {result['verdicts_disputed']}"
        f" of {result['verdicts_checked']} verdicts.",
    ]
    if "unwanted_removed" in result:
        lines.append(
            f"Of {result['unwanted']} pieces that earned ejection,"
            f" {result['unwanted_removed']:.1%} were removed, with {result['good_per_bad']:.2f}"
            f" good pieces for each. {result['escaped']} escaped."
        )
    return lines


def _played(result: dict[str, Any]) -> list[str]:
    return [
        f"{result['records']} records at {result['rate_per_s']:g} a second, with {result['late']}"
        f" pieces late and {result['gaps']} gaps.",
        f"{result['fired']} pieces were fired at, with {result['firings']} strokes of a nozzle.",
    ]


def _how_it_ran(result: dict[str, Any]) -> list[str]:
    lines = []
    if reasons := [f"{count} {reason}" for reason, count in result["reasons"].items()]:
        lines.append(f"sortd's reasons for not sorting: {', '.join(reasons)}.")
    lines.append(f"The simulator ran at most {result['sim_late_ms']:g} ms late.")
    for key in ("faults", "alarms"):
        lines += [f"{key.capitalize()}: {', '.join(result[key])}."] * bool(result[key])
    if result["failures"]:
        lines += [f"FAILED: {failure}." for failure in result["failures"]]
        lines += [f"  {finding}" for finding in result["findings"]]
    return lines


def _how_to_go_on(folder: Folder) -> str:
    programs = Path(sys.executable).parent
    if programs.is_relative_to(Path.cwd()):
        programs = programs.relative_to(Path.cwd())
    sortd, hw_sim, line, scenario, mine = (
        shlex.quote(str(path))
        for path in (
            *(programs / "sortd", programs / "hw-sim", folder.line, folder.scenario),
            folder.recipe.with_stem("mine"),
        )
    )
    return (
        f"\nThe line file, recipe, photos and records are in {folder.root}. To go on:\n"
        f"  {hw_sim} demo --keep-running      # watch both pages in a browser\n"
        f"  {hw_sim} demo --photos PHOTOS     # your own photos, a sub-folder a class\n"
        f"  {sortd} teach {mine} --photos PHOTOS\n"
        f"  {hw_sim} run {scenario}   # and beside it: {sortd} run {line} --start"
    )
