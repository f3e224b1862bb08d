"""The software's headroom: the highest rate that `fastest` holds on each link, and its latency.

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
from hw_sim.latency import Latency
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
PARTS = 6


@dataclass(frozen=True)
class Trial:
    result: dict[str, Any]
    medians_ms: list[float]  # of each part of the run
    vision_ms: float
    round_trip_ms: float

    @property
    def held(self) -> bool:
        result, medians_ms = self.result, self.medians_ms
        clean = not (result["missed"] or result["failures"])
        return clean and len(medians_ms) == PARTS and medians_ms[-1] <= 1.5 * medians_ms[0] + 1


async def feed(demo: Demo, seconds: float) -> Trial:
    """Gives up as soon as sortd says that it was too slow for a piece."""
    world, controller = demo.line.world, demo.line.plant.controller
    pieces = round(seconds * demo.rate_per_s)
    world.feeder.remaining = pieces
    whole, medians_ms, round_trips_ms = Latency(), [], []
    for part in range(1, PARTS + 1):
        left = pieces * (1 - part / PARTS)
        await demo.until(lambda left=left: world.feeder.remaining <= left)
        medians_ms.append(controller.latency.summary_ms()["p50"] or 0)
        whole.absorb(controller.latency)
        round_trips_ms.append(1e3 * ((demo.operator.status or {}).get("round_trip_s") or 0))
        if any(demo.scorer.reasons[reason] for reason in TOO_SLOW):
            break
    await demo.feed(0)
    controller.latency.absorb(whole)
    result = await demo.result()
    records = await demo.sortd.get("/api/pieces", limit=1000)
    vision_ms = statistics.median([row["vision_ms"] for row in records if row["vision_ms"]] or [0])
    return Trial(result, medians_ms, vision_ms, statistics.median(round_trips_ms))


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
        *("Line", "Held, a second", "At half: p50, ms", "p99, ms", "Vision, ms", "Round trip, ms"),
        "p99 over their sum",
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
        half = asyncio.run(try_rate(line, best.result["rate_per_s"] / 2, asked.seconds / 3))
        latency_ms = half.result["latency_ms"]
        times_ms = latency_ms["p50"], latency_ms["p99"], half.vision_ms, half.round_trip_ms
        table.add_row(
            *(name, f"{best.result['rate_per_s']:.0f}", *(f"{each:.2f}" for each in times_ms)),
            f"{latency_ms['p99'] / (half.vision_ms + half.round_trip_ms):.1f}×",
        )
    print(table)
    return all_held


if __name__ == "__main__":
    sys.exit(not main())
