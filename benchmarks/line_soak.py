"""Half an hour on `fastest` at 200 a second: memory, descriptors and speed must stay flat."""

import argparse
import asyncio
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from rich import print
from rich.table import Table

from benchmarks.browser import browsing
from benchmarks.line_rate import median_vision_ms
from hw_sim.demo.demo import Demo, open_demo
from hw_sim.scenario import Scenario

SAMPLES = 10
ROLES = ("control", "vision", "service")
# Against the second sample: caches are still filling during the first.
MEMORY_GROWTH_ALLOWED = 1.05
DESCRIPTORS_IN_PASSING = 5


async def soak(demo: Demo, minutes: float) -> bool:
    table = Table(
        *("Minute", "Fed", "Missed", *(f"{name}, MB" for name in (*ROLES, "simulator"))),
        *("sortd in all, MB", "Descriptors", "Vision, ms"),
    )
    plant, samples = demo.line.plant, []
    demo.scorer.settles_as_it_goes = True
    plant.world.feeder.remaining = math.inf
    for sample in range(1, SAMPLES + 1):
        end_s = plant.world.now_s + 60 * minutes / SAMPLES
        await demo.until(lambda end_s=end_s: plant.world.now_s >= end_s)
        daemon = [demo.daemon.processes()[role] for role in ROLES]
        megabytes = [each.memory_info().rss / 1e6 for each in (*daemon, psutil.Process())]
        # Unlike the resident sizes, this counts a library that the processes share only once.
        in_all_mb = sum(each.memory_full_info().pss for each in daemon) / 1e6
        descriptors = sum(each.num_fds() for each in daemon)
        vision_ms = await median_vision_ms(demo)
        samples.append((sum(megabytes[:-1]), descriptors, vision_ms))
        row = (
            *(f"{minutes * sample / SAMPLES:g}", plant.world.fed, plant.referee.score.missed),
            *(f"{each:.0f}" for each in (*megabytes, in_all_mb)),
            *(descriptors, f"{vision_ms:.2f}"),
        )
        table.add_row(*map(str, row))
        sys.stderr.write(f"{row}\n")
    await demo.feed(0)
    result = await demo.result()
    print(table)
    print({key: result[key] for key in ("fed", "missed", "sim_late_ms", "alarms", "failures")})
    (early_mb, early_descriptors, early_ms), (mb, descriptors, ms) = samples[1], samples[-1]
    return (
        not result["failures"]
        and mb <= MEMORY_GROWTH_ALLOWED * early_mb
        and descriptors <= early_descriptors + DESCRIPTORS_IN_PASSING
        and ms <= 1.5 * early_ms
    )


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with TemporaryDirectory() as folder:
        line = open_demo(Scenario(machine="fastest", rate_per_s=200), Path(folder))
        async with line as demo, browsing(demo.sortd.url):
            return await soak(demo, minutes)


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
