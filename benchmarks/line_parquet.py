"""`parquet` on real processes, taught one strip a tone: clean strips, and then flawed ones."""

import argparse
import asyncio
import sys
from collections import Counter
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich import print
from rich.table import Table

from hw_sim.demo.demo import Demo, open_demo
from hw_sim.pictures.strips import FLAWS
from hw_sim.scenario import Scenario
from hw_sim.supply.supply import FLAWED

SENSORS = ("area", "line")
LEAST_RIGHT = LEAST_KEPT_OUT = 0.95


async def feed_each_once(demo: Demo, family: str | None, strips: int) -> dict[str, Any]:
    feeder = demo.line.world.feeder
    demo.line.fill_hopper([], family)
    in_turn = cycle(feeder.hopper)
    feeder.pick = lambda looks: next(in_turn)
    await demo.feed(strips)
    return await demo.result()


async def run(sensor: str, clean: int, flawed: int, seed: int, table: Table) -> bool:
    scenario = Scenario(machine="parquet", sensor=sensor, pieces=clean, seed=seed)
    with TemporaryDirectory() as folder:
        async with open_demo(scenario, Path(folder)) as demo:
            right = (await feed_each_once(demo, demo.line.supply.family, clean))["right_bin"]
            result = await feed_each_once(demo, FLAWED, flawed)
    for key in ("reasons", "alarms", "failures", "findings"):
        sys.stderr.write(f"{sensor}: {key}: {result[key]}\n")
    fed, kept_out = sum(map(Counter, result["bins"].values()), Counter()), result["bins"]["default"]
    holds = (
        right >= LEAST_RIGHT * clean
        and sum(kept_out.get(flaw, 0) for flaw in FLAWS) >= LEAST_KEPT_OUT * flawed
        and not result["failures"]
    )
    table.add_row(
        *(sensor, f"{right} of {clean}", *(f"{kept_out.get(f, 0)} of {fed[f]}" for f in FLAWS)),
        *(str(result[key]) for key in ("misrouted", "false_records", "sim_late_ms")),
        "yes" if holds else "NO",
    )
    return holds


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensor", action="append", choices=SENSORS, help="only this camera")
    parser.add_argument("--clean", type=int, default=200)
    parser.add_argument("--flawed", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    table = Table(
        *("Camera", "Clean, in the right bin", *(f"Kept out: {flaw}" for flaw in FLAWS)),
        *("Misrouted", "False records", "Simulator late, ms", "Holds"),
        title="Synthetic oak strips, auto",
    )
    held = [
        asyncio.run(run(sensor, asked.clean, asked.flawed, asked.seed, table))
        for sensor in asked.sensor or SENSORS
    ]
    print(table)
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())
