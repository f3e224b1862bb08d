"""Recipe changes on a running line, with browsers open and a teaching job at work.

Every change moves each class to the next gate, so a piece judged by one version and fired by
another would show. The referee holds each record against `sortd classify` under its version.
"""

import argparse
import asyncio
import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import async_playwright
from rich import print
from rich.table import Table

from benchmarks.browser import OFFLINE, PANEL
from hw_sim.demo.demo import Demo, open_demo
from hw_sim.live.folder import RECIPE
from hw_sim.scenario import Scenario

PAUSE_S = 0.2
PATIENCE_S = 60


class Changes:
    def __init__(self, demo: Demo) -> None:
        self._demo = demo
        self._gates = demo.operator.status["gates"]
        self._lanes = demo.operator.status["recipe"]["lanes"]
        self.times_s: list[float] = []

    async def make(self, count: int) -> None:
        for turn in range(1, count + 1):
            lanes = {name: self._moved(lane, turn) for name, lane in self._lanes.items()}
            began_s = time.monotonic()
            await ask(self._demo, "PATCH", f"/api/recipes/{RECIPE}", lanes=lanes, bins_emptied=True)
            self.times_s.append(time.monotonic() - began_s)
            running = (await ask(self._demo, "GET", "/api/status"))["recipe"]
            if running["lanes"] != lanes:
                raise SystemExit(f"change {turn} did not take over")
            await self._demo.scorer.recipes.look()
            await asyncio.sleep(PAUSE_S)

    def _moved(self, lane: str | None, turns: int) -> str | None:
        if lane not in self._gates:
            return lane
        return self._gates[(self._gates.index(lane) + turns) % len(self._gates)]


async def ask(demo: Demo, method: str, path: str, **body: object):
    answer = await demo.sortd.client.request(method, path, json=body or None, timeout=PATIENCE_S)
    return answer.raise_for_status().json()


async def keep_teaching(demo: Demo) -> None:
    recipes = demo.folder.recipe.parent
    shutil.copy(demo.folder.recipe, recipes / "other.yaml")
    while True:
        job = await ask(demo, "GET", "/api/teaching")
        if job and job["state"] == "failed":
            raise SystemExit(job["error"])
        if not job or job["state"] == "done":
            await ask(demo, "POST", "/api/recipes/other/teach")
        await asyncio.sleep(0.5)


async def run(folder: Path, changes: int, rate_per_s: float, browsers: int) -> dict[str, object]:
    scenario = Scenario(machine="fastest", rate_per_s=rate_per_s, pieces=0)
    async with async_playwright() as playwright, open_demo(scenario, folder) as demo:
        chromium = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE
        )
        for _ in range(browsers):
            await (await chromium.new_page(viewport=PANEL)).goto(demo.sortd.url)
        changing, teaching = Changes(demo), asyncio.create_task(keep_teaching(demo))
        demo.line.late_s = 0.0
        feeding = asyncio.create_task(demo.feed(10**9))
        await changing.make(changes)
        demo.line.world.feeder.remaining = 0
        await feeding
        if teaching.done():
            teaching.result()
        teaching.cancel()
        result = await demo.result()
        await chromium.close()
    shown = ("fed", "misrouted", "missed", "misrecorded", "rate_per_s", "sim_late_ms")
    return {name: result[name] for name in shown} | {
        "records that disagree with their version": result["verdicts_disputed"],
        "request to new recipe, median": f"{statistics.median(changing.times_s) * 1e3:.0f} ms",
        "request to new recipe, longest": f"{max(changing.times_s) * 1e3:.0f} ms",
        "alarms": ", ".join(result["alarms"]) or "none",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=100)
    parser.add_argument("--rate", type=float, default=200)
    parser.add_argument("--browsers", type=int, default=5)
    asked = parser.parse_args()
    with TemporaryDirectory() as folder:
        found = asyncio.run(run(Path(folder), asked.changes, asked.rate, asked.browsers))
    title = f"{asked.changes} recipe changes with {asked.browsers} browsers and a teaching job"
    table = Table("", "", title=title, show_header=False, min_width=len(title))
    for name, value in found.items():
        table.add_row(name, str(value))
    print(table)


if __name__ == "__main__":
    main()
