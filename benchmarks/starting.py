"""How long the commands and the daemon take to start, and what an idle line uses."""

import asyncio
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
IDLE_S = 10


def command_s(*arguments: str | Path) -> float:
    def once() -> float:
        started_s = time.monotonic()
        subprocess.run([SORTD, *arguments], check=True, capture_output=True)
        return time.monotonic() - started_s

    return statistics.median(once() for _ in range(7))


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


async def main() -> None:
    table = Table("Measure", "Result", title="Starting and idling")
    for product in ("nugget", "slab"):
        with TemporaryDirectory() as folder:
            async with open_demo(
                Scenario(machine="fastest", product=product), Path(folder, "line")
            ) as demo:
                table.add_row(
                    f"{product}: start to feeding, warm", f"{await restart_s(demo):.1f} s"
                )
                os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "empty"))
                table.add_row(f"{product}: nothing compiled yet", f"{await restart_s(demo):.1f} s")
                del os.environ["NUMBA_CACHE_DIR"]
                await restart_s(demo)
                await demo.feed(round(5 * demo.rate_per_s))
                table.add_row(f"{product}: stopped after sorting", await idle_use(demo))
            if product == "nugget":
                table.add_row("sortd --help", f"{command_s('--help'):.2f} s")
                table.add_row("sortd check", f"{command_s('check', demo.folder.line):.2f} s")
    print(table)


if __name__ == "__main__":
    asyncio.run(main())
