"""The software's headroom: the highest rate that `fastest` holds on each link.

The simulator shares the machine, and a browser's requests keep the operator's page busy.
"""

import argparse
import asyncio
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich import print
from rich.table import Table

from benchmarks.browser import browsing
from hw_sim.demo.demo import Demo, open_demo
from hw_sim.scenario import Scenario

# Each line is tried at falling rates, until one is held.
LINES: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "modbus-tcp": ({}, (900, 750, 600, 525, 450, 375, 300, 200, 100)),
    "10-ms-scan": ({"scan_ms": 10, "regular": True}, (24, 20, 15, 10)),
    "modbus-rtu": ({"link": "modbus-rtu"}, (100, 75, 50, 30, 15)),
    "serial": ({"link": "serial"}, (125, 100, 75, 50, 20)),
    "modbus-result": ({"link": "modbus-result"}, (75, 50, 30, 20, 10)),
}
SIMULATOR_TOO_LATE_MS = 50
TOO_SLOW = ("late", "overload", "no-frame")
TOLD = ("fed", "missed", "sim_late_ms", "reasons", "failures", "findings")
TRIES = 3


@dataclass(frozen=True)
class Trial:
    result: dict[str, Any]
    vision_ms: float
    round_trip_ms: float

    @property
    def held(self) -> bool:
        return not (self.result["missed"] or self.result["failures"])


async def feed(demo: Demo, seconds: float) -> Trial:
    """Gives up as soon as sortd says that it was too slow for a piece."""
    feeder, reasons = demo.line.world.feeder, demo.scorer.reasons
    feeder.remaining = round(seconds * demo.rate_per_s)
    await demo.until(lambda: feeder.remaining <= 0 or any(reasons[each] for each in TOO_SLOW))
    round_trip_s = (demo.operator.status or {}).get("round_trip_s") or 0
    await demo.feed(0)
    return Trial(await demo.result(), await median_vision_ms(demo), 1e3 * round_trip_s)


async def median_vision_ms(demo: Demo) -> float:
    """Of the latest pieces."""
    records = await demo.sortd.get("/api/pieces", limit=1000)
    return statistics.median([row["vision_ms"] for row in records if row["vision_ms"]] or [0])


async def try_rate(line: dict[str, Any], rate_per_s: float, seconds: float) -> Trial:
    for _ in range(TRIES):
        with TemporaryDirectory() as folder:
            opening = open_demo(
                Scenario(machine="fastest", **line, rate_per_s=rate_per_s), Path(folder)
            )
            async with opening as demo, browsing(demo.sortd.url):
                trial = await feed(demo, seconds)
        told = {key: trial.result[key] for key in TOLD}
        sys.stderr.write(f"{line} at {rate_per_s:g} a second: {told}\n")
        if any(trial.result[key] for key in ("misrouted", "false_records", "unrecorded")):
            raise SystemExit(f"no rate excuses this: {trial.result['failures']}")
        if trial.held or trial.result["sim_late_ms"] <= SIMULATOR_TOO_LATE_MS:
            break
    return trial


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--line", action="append", choices=LINES, help="only this line")
    parser.add_argument("--rate", action="append", type=int, help="only this rate")
    parser.add_argument("--seconds", type=float, default=60)
    asked = parser.parse_args()
    table = Table(
        *("Line", "Held, a second", "Pieces", "Vision, ms", "Round trip, ms", "Simulator late, ms"),
        title=f"`fastest`, synthetic VGA nuggets, auto, {asked.seconds:g} s with none missed",
    )
    all_held = True
    for name in asked.line or LINES:
        line, rates = LINES[name]
        trials = (asyncio.run(try_rate(line, rate, asked.seconds)) for rate in asked.rate or rates)
        if not (best := next((trial for trial in trials if trial.held), None)):
            table.add_row(name, "none")
            all_held = False
            continue
        rate_per_s, fed, late_ms = (
            best.result[key] for key in ("rate_per_s", "fed", "sim_late_ms")
        )
        times_ms = best.vision_ms, best.round_trip_ms, late_ms
        table.add_row(name, f"{rate_per_s:.0f}", str(fed), *(f"{each:.2f}" for each in times_ms))
    print(table)
    return all_held


if __name__ == "__main__":
    sys.exit(not main())
