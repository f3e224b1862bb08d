"""Stands at the panel: starts the line, acknowledges alarms, and notes what sortd said."""

import asyncio
from collections import Counter
from typing import Any

from hw_sim.live.records import SortdApi
from hw_sim.plant import Plant

LOOK_EVERY_S = 0.2
# The status that sortd serves can be this old, and so may not yet show a fault.
STALE_S = 0.4
NEED_RESTARTING = (
    *("daemon-kill", "daemon-freeze", "vision-kill", "vision-hang", "camera-unplug"),
    *("records-damaged", "recipe-crashes-vision"),
)


class Operator:
    def __init__(self, plant: Plant, sortd: SortdApi) -> None:
        self._plant, self._sortd = plant, sortd
        self.on_duty = True  # otherwise a person has the panel
        self.status: dict[str, Any] | None = None
        self.alarms: set[str] = set()
        self._counters: dict[str, int] = {}
        self._earlier_counters: Counter[str] = Counter()
        self._down_since_s: float | None = None

    @property
    def counters(self) -> dict[str, int]:
        """Summed over the daemon's restarts."""
        return dict(sorted((self._earlier_counters + Counter(self._counters)).items()))

    @property
    def is_running(self) -> bool:
        return self.status is not None and self.status["state"] == "running"

    @property
    def is_waiting(self) -> bool:
        return self._down_since_s is not None

    def note_fault(self, name: str, active: bool) -> None:
        """Pieces count as touched until sortd is ready again, however long after the fault."""
        if name in NEED_RESTARTING:
            if self._down_since_s is None:
                self._plant.world.disturb()
            self._down_since_s = self._plant.world.now_s

    async def watch(self) -> None:
        while True:
            await self.look()
            await asyncio.sleep(LOOK_EVERY_S)

    async def look(self) -> None:
        world, faults = self._plant.world, self._plant.faults.active
        asked_s = world.now_s
        self.status = status = await self._sortd.get("/api/status")
        if status is None:
            return
        self.alarms |= {alarm["name"] for alarm in status["alarms"]}
        self._note_counters(status["counters"])
        recovered = self.is_running and not any(name in faults for name in NEED_RESTARTING)
        if recovered and self._down_since_s is not None and asked_s > self._down_since_s + STALE_S:
            self._down_since_s = None
            world.calm()
        if self.on_duty and not faults and not self.is_running:
            if any(not alarm["acknowledged"] for alarm in status["alarms"]):
                await self._sortd.post("/api/alarms/acknowledge", name=None)
            if status["mode"] == "stop":
                await self._sortd.post("/api/start", mode="sort")

    def _note_counters(self, counters: dict[str, int]) -> None:
        if any(counters.get(name, 0) < count for name, count in self._counters.items()):
            self._earlier_counters.update(self._counters)
        self._counters = counters
