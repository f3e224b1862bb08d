"""The wide belt on real processes, with the simulator on the same cores and the page in use."""

import argparse
import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import check_output
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from rich import print
from rich.table import Table

from benchmarks.browser import browsing
from hw_sim.commands import SORTD
from hw_sim.demo.demo import Demo, open_demo
from hw_sim.demo.playback import TOO_SLOW, play
from hw_sim.scenario import Scenario

DATA = Path(__file__).parents[2] / "shared" / "data"
UNWANTED_SHARE = 0.1
LEAST_RATE_PER_S, MOST_LATE = 1500, 0.001
LEAST_REMOVED, MOST_GOOD_PER_BAD = 0.99, 0.35
LEAST_OF_SORTABLE = 0.85
MOST_MEGABYTES = 800
RATE_SPREAD = 0.01  # a random feed on a rippling belt comes this near to the rate that was set
SAMPLE_EVERY_S = 5.0
TOLD = ("fed", "reasons", "alarms", "counters", "verdicts_checked", "failures", "findings")

Result = dict[str, Any]
Row = tuple[str, str, str, bool]  # what, the figure, its bound, and whether that holds


@dataclass
class Load:
    cores: dict[str, float] = field(default_factory=dict)  # by process
    megabytes: float = 0.0  # the daemon's most, with shared pages counted once


@asynccontextmanager
async def measuring(demo: Demo) -> AsyncIterator[Load]:
    daemon, load = demo.daemon.processes(), Load()
    processes = daemon | {"simulator": psutil.Process()}

    def used_s() -> dict[str, float]:
        return {name: sum(each.cpu_times()[:2]) for name, each in processes.items()}

    def weigh() -> None:
        megabytes = sum(each.memory_full_info().pss for each in daemon.values()) / 1e6
        load.megabytes = max(load.megabytes, megabytes)

    async def keep_weighing() -> None:
        while True:
            await asyncio.sleep(SAMPLE_EVERY_S)
            await asyncio.to_thread(weigh)

    began_s, before, weighing = time.monotonic(), used_s(), asyncio.create_task(keep_weighing())
    try:
        yield load
    finally:
        weighing.cancel()
    taken_s = time.monotonic() - began_s
    load.cores = {name: (used - before[name]) / taken_s for name, used in used_s().items()}
    weigh()


async def run(scenario: Scenario, seconds: float) -> tuple[Result, Load]:
    with TemporaryDirectory() as folder:
        async with open_demo(scenario, Path(folder)) as demo:
            async with browsing(demo.sortd.url), measuring(demo) as load:
                if scenario.recording:
                    result = await play(demo, demo.line.supply.stock)
                else:
                    await demo.feed(round(seconds * demo.rate_per_s))
            if not scenario.recording:
                result = await demo.result()
        if scenario.recording:
            find = "find", "--strip", "--json", "--line", demo.folder.line, scenario.recording
            rows = await asyncio.to_thread(check_output, [*SORTD, *find])
            result["found"] = len(rows.splitlines())
    sys.stderr.writelines(f"{key}: {result[key]}\n" for key in TOLD if key in result)
    return result, load


def keeping_up(result: Result, load: Load) -> list[Row]:
    late = result["in_gaps"] + sum(result["reasons"].get(reason, 0) for reason in TOO_SLOW)
    rate_per_s, share = result["rate_per_s"], late / result["fed"]
    is_fast_enough = rate_per_s >= (1 - RATE_SPREAD) * LEAST_RATE_PER_S
    is_light_enough = load.megabytes <= MOST_MEGABYTES
    return [
        ("Pieces a second", f"{rate_per_s:,.0f}", f"{LEAST_RATE_PER_S:,}", is_fast_enough),
        ("Late, or in a gap", f"{share:.3%}", f"{MOST_LATE:.1%}", share < MOST_LATE),
        ("The daemon's memory, MB", f"{load.megabytes:.0f}", str(MOST_MEGABYTES), is_light_enough),
        *(
            (key, str(result[key]), "0", not result[key])
            for key in ("misrouted", "false_records", "unrecorded")
        ),
    ]


def ejecting(result: Result, load: Load) -> list[Row]:
    removed, lost = result["unwanted_removed"], result["good_per_bad"]
    return [
        ("unwanted_removed", f"{removed:.2%}", f"{LEAST_REMOVED:.0%}", removed >= LEAST_REMOVED),
        ("good_per_bad", f"{lost:.3f}", str(MOST_GOOD_PER_BAD), lost <= MOST_GOOD_PER_BAD),
        *keeping_up(result, load),
    ]


def sorting(result: Result, load: Load) -> list[Row]:
    right = result["right_bin"] / result["sortable"]
    bound = f"{LEAST_OF_SORTABLE:.0%}"
    return [
        ("Right bin, of sortable", f"{right:.1%}", bound, right >= LEAST_OF_SORTABLE),
        *keeping_up(result, load),
    ]


def playing(result: Result, load: Load) -> list[Row]:
    records, found = result["records"], result["found"]
    is_whole = abs(records - found) <= 0.005 * found
    return [
        ("Records, beside `sortd find --strip`", f"{records:,}", f"{found:,}", is_whole),
        ("Pieces a second", f"{result['rate_per_s']:,.0f}", "", True),
        ("Fired at", f"{result['fired']:,}", "", True),
        *((key, str(result[key]), "0", not result[key]) for key in ("late", "gaps")),
    ]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=("ejecting", "sorting", "recording"))
    parser.add_argument("--rate", type=float, default=LEAST_RATE_PER_S)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--sensor", choices=("line", "area"), default="line")
    parser.add_argument("--photos", type=Path, help="real pieces, in place of synthetic amber")
    parser.add_argument("--data", type=Path, default=DATA, help="holds peanut-belt")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    machine = {"machine": "wide-belt", "sensor": asked.sensor, "seed": asked.seed}
    feed = machine | {"rate_per_s": asked.rate, "photos": asked.photos}
    peanuts = {"recording": asked.data / "peanut-belt", "photos": asked.data / "peanuts-8-kinds"}
    runs = {
        "ejecting": (Scenario(**feed, eject=UNWANTED_SHARE), ejecting),
        "sorting": (Scenario(**feed), sorting),
        "recording": (Scenario(**machine, **peanuts), playing),
    }
    table = Table("Run", "What", "Measured", "Bound", "Holds", title="`wide-belt`, auto")
    all_hold = True
    for name in asked.only or runs:
        scenario, rows_of = runs[name]
        if scenario.recording and not scenario.recording.is_dir():
            table.add_row(name, f"skipped: there is no {scenario.recording}")
            continue
        result, load = asyncio.run(run(scenario, asked.seconds))
        failures = result["failures"]
        rows = [
            *rows_of(result, load),
            ("The run's failures", str(len(failures)), "0", not failures),
        ]
        for *cells, holds in rows:
            table.add_row(name, *cells, "yes" if holds else "NO")
            all_hold &= holds
        shares = ", ".join(f"{process} {share:.0%}" for process, share in load.cores.items())
        table.add_row(name, "Share of a core", shares)
        table.add_row(name, "Simulator late, ms", str(result["sim_late_ms"]), end_section=True)
    print(table)
    return all_hold


if __name__ == "__main__":
    sys.exit(not main())
