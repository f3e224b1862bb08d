"""Kills the daemon at random moments: its database, the gates and the records must bear it."""

import argparse
import asyncio
import math
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psutil
from rich import print
from rich.table import Table

from hw_sim.demo.demo import Demo, open_demo
from hw_sim.scenario import Scenario
from hw_sim.world.pieces import Exposure

GATES_CLOSED_AFTER_S = 0.6  # the controller's watchdog, and a little
MOST_LOST_S = 1.0
RECORDS_READ_S = 1.0
DURING_START_SHARE = 0.2


def kill(demo: Demo, everything: bool) -> None:
    """The control process alone, as a crash would, or all three, as the kernel might."""
    processes = demo.daemon.processes()
    demo.line.catch_up()
    demo.line.plant.faults.inject("daemon-kill")
    for process in processes.values() if everything else ():
        with suppress(psutil.NoSuchProcess):
            process.kill()


def is_whole(demo: Demo) -> bool:
    (path,) = (demo.folder.root / "state").glob("*.sqlite")
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def run(demo: Demo, kills: int, random: Random) -> bool:
    world, records = demo.line.world, demo.scorer.records
    recorded_ns: set[int | None] = set()
    records.listeners.append(lambda record: recorded_ns.add(record.timestamp_ns))
    frames: list[Exposure] = []
    deliver = world.camera.on_frame
    world.camera.on_frame = lambda frame: (deliver(frame), frames.append(frame))[0]
    demo.scorer.settles_as_it_goes = True
    world.feeder.remaining = math.inf
    done = damaged = left_open = unshown = 0
    most_lost_s = 0.0
    while done < kills:
        gaps = records.gaps_shown
        frames.clear()
        await asyncio.sleep(random.uniform(0.5, 3))
        kill(demo, everything=random.random() < 0.5)
        killed_s, done = world.now_s, done + 1
        await asyncio.sleep(GATES_CLOSED_AFTER_S)
        left_open += world.feeder.running or any(gate.is_open for gate in world.gates.each)
        if done < kills and random.random() < DURING_START_SHARE:
            await asyncio.sleep(random.uniform(0.5, 1.5))
            kill(demo, everything=True)
            done += 1
        await demo.until(lambda: not demo.operator.is_waiting)
        await asyncio.sleep(RECORDS_READ_S)
        lost_s = [
            killed_s - frame.delivered_s
            for frame in frames
            if frame.delivered_s and frame.delivered_s < killed_s and frame.shown
            if frame.timestamp_ns not in recorded_ns
        ]
        most_lost_s = max([most_lost_s, *lost_s])
        unshown += records.gaps_shown == gaps
        damaged += not await asyncio.to_thread(is_whole, demo)
        sys.stderr.write(f"kill {done}: records lost for {max(lost_s, default=0):.2f} s\n")
    await demo.feed(0)
    result = await demo.result()
    table = Table(
        *("Kills", "Pieces", "Misrouted", "Databases damaged", "Gate or feeder left on"),
        *("Gaps not shown", "Oldest record lost, s"),
    )
    counts = done, result["fed"], result["misrouted"], damaged, left_open, unshown
    table.add_row(*map(str, counts), f"{most_lost_s:.2f}")
    print(table, *result["failures"], *result["findings"], sep="\n")
    return not (any(counts[2:]) or result["failures"]) and most_lost_s <= MOST_LOST_S


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    with TemporaryDirectory() as folder:
        async with open_demo(
            Scenario(machine="fastest", rate_per_s=100, seed=asked.seed), Path(folder)
        ) as demo:
            return await run(demo, asked.kills, Random(asked.seed))


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
