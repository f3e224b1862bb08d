"""What the named machines sort on real processes: into six bins, and with a reject gate."""

import argparse
import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich import print
from rich.table import Table

from hw_sim.demo.demo import open_demo
from hw_sim.scenario import Scenario

MACHINES = ("workshop", "cell")
LEAST_OF_FED, LEAST_OF_SORTABLE = 0.8, 0.9
UNWANTED_SHARE, LEAST_REMOVED = 0.1, 0.99
LINK_DROP_FEEDING_S = 5

Result = dict[str, Any]


async def run(scenario: Scenario, seconds: float) -> tuple[Result, Result]:
    """The result of a calm run. With a reject gate, also the result once the link has dropped."""
    with TemporaryDirectory() as folder:
        async with open_demo(scenario, Path(folder)) as demo:
            await demo.feed(round(seconds * demo.rate_per_s))
            calm = after = await demo.result()
            if scenario.eject:
                await demo.feed(round(LINK_DROP_FEEDING_S * demo.rate_per_s), ["link-drop"])
                after = await demo.result()
    for key in ("machine", "reasons", "alarms", "failures", "findings"):
        sys.stderr.write(f"{key}: {after[key]}\n")
    return calm, after


def sorting_row(result: Result) -> tuple[list[object], bool]:
    of_fed, of_sortable = (result["right_bin"] / result[key] for key in ("fed", "sortable"))
    row = [
        *(result["fed"], result["rate_per_s"], result["sorted_per_s"]),
        *(f"{of_fed:.1%}", f"{of_sortable:.1%}", result["wrong_bin"], result["merged"]),
        *(result["misrouted"], result["false_records"], result["sim_late_ms"]),
    ]
    is_enough = of_fed >= LEAST_OF_FED and of_sortable >= LEAST_OF_SORTABLE
    return row, is_enough and not result["failures"]


def ejecting_row(calm: Result, after: Result) -> tuple[list[object], bool]:
    escaped = after["escaped"] - calm["escaped"]
    said = after["counters"].get("passed-unchecked", 0) - calm["counters"].get(
        "passed-unchecked", 0
    )
    row = [
        *(calm["fed"], calm["unwanted"], f"{calm['unwanted_removed']:.1%}"),
        *(f"{calm['good_per_bad']:.2f}", escaped, said, after["sim_late_ms"]),
    ]
    owns_up = "passed-unchecked" in after["alarms"] and said >= max(escaped, 1)
    failures = calm["failures"] or after["failures"]
    return row, calm["unwanted_removed"] >= LEAST_REMOVED and owns_up and not failures


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", action="append", choices=MACHINES, help="only this machine")
    parser.add_argument("--only", choices=("sorting", "ejecting"))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    sorting = Table(
        *("Machine", "Fed", "A second", "Sorted a second", "Right, of fed", "Of sortable"),
        *("Wrong bin", "Merged", "Misrouted", "False records", "Simulator late, ms", "Holds"),
        title="Synthetic amber, auto, six equally likely lanes",
    )
    ejecting = Table(
        *("Machine", "Fed", "Earned ejection", "Removed", "Good for each"),
        *("Link drop: escaped", "Said to be unchecked", "Simulator late, ms", "Holds"),
        title=f"The same, with {UNWANTED_SHARE:.0%} unwanted and a reject gate",
    )
    rows = []
    for machine in asked.machine or MACHINES:
        if asked.only != "ejecting":
            result, _ = asyncio.run(run(Scenario(machine=machine, seed=asked.seed), asked.seconds))
            rows.append((sorting, machine, *sorting_row(result)))
        if asked.only != "sorting":
            scenario = Scenario(machine=machine, seed=asked.seed, eject=UNWANTED_SHARE)
            results = asyncio.run(run(scenario, asked.seconds))
            rows.append((ejecting, machine, *ejecting_row(*results)))
    for table, machine, row, holds in rows:
        table.add_row(machine, *map(str, row), "yes" if holds else "NO")
    print(*(table for table in (sorting, ejecting) if table.rows))
    return all(holds for *_, holds in rows)


if __name__ == "__main__":
    sys.exit(not main())
