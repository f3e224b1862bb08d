"""How long the commands and the daemon take to start, and what an idle line uses."""

import asyncio
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print
from rich.table import Table

from hw_sim.demo.daemon import RESTART_PAUSE_S
from hw_sim.demo.demo import Demo, open_demo
from hw_sim.scenario import Scenario

SORTD = Path(sys.executable).with_name("sortd")
MACHINES = ("workshop", "cell", "parquet", "wide-belt")
FEEDING_S, IDLE_S = 2, 5


def command_s(*arguments: str | Path) -> float:
    def once() -> float:
        started_s = time.monotonic()
        subprocess.run([SORTD, *arguments], check=True, capture_output=True)
        return time.monotonic() - started_s

    return statistics.median(once() for _ in range(3))


async def restart_s(demo: Demo) -> float:
    """From the start of `sortd run` until it switches the feeder on."""
    feeder = demo.line.world.feeder
    demo.daemon.processes()["control"].kill()
    started_s = time.monotonic() + RESTART_PAUSE_S
    await demo.until(lambda: not feeder.running)
    await demo.until(lambda: feeder.running)
    return time.monotonic() - started_s


async def idle_use(demo: Demo) -> str:
    demo.operator.on_duty = False
    await demo.sortd.post("/api/stop")
    await asyncio.sleep(5)
    processes = demo.daemon.processes().values()
    before_s = sum(sum(each.cpu_times()[:2]) for each in processes)
    await asyncio.sleep(IDLE_S)
    used_s = sum(sum(each.cpu_times()[:2]) for each in processes) - before_s
    memory = [each.memory_full_info() for each in processes]
    resident_mb, own_mb = sum(m.rss for m in memory) / 1e6, sum(m.pss for m in memory) / 1e6
    return f"{used_s / IDLE_S:.1%} of a core; {resident_mb:.0f} MB RSS, {own_mb:.0f} MB PSS"


async def measure(machine: str, folder: Path) -> list[str]:
    began_s = time.monotonic()
    async with open_demo(Scenario(machine=machine), folder / "line") as demo:
        demo_s = time.monotonic() - began_s
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "empty")
        cold_s = await restart_s(demo)
        del os.environ["NUMBA_CACHE_DIR"]
        warm_s = await restart_s(demo)
        await demo.feed(math.ceil(FEEDING_S * demo.rate_per_s))
        idle = await idle_use(demo)
    waits_s = demo_s, command_s("check", demo.folder.line), warm_s, cold_s
    return [*(f"{wait_s:.1f}" for wait_s in waits_s), idle]


def main() -> None:
    table = Table(
        *("Machine", "The demo's set-up, s", "sortd check, s", "Start to feeding, s"),
        *("With nothing compiled, s", "Stopped, after sorting"),
        title="Starting and idling",
        caption=f"`sortd --help` takes {command_s('--help'):.2f} s.",
    )
    for machine in sys.argv[1:] or MACHINES:
        with TemporaryDirectory() as folder:
            table.add_row(machine, *asyncio.run(measure(machine, Path(folder))))
    print(table)


if __name__ == "__main__":
    main()
