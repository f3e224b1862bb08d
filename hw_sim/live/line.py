"""Keeps the plant in step with the wall clock, behind a real link and a real camera."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import cv2
import numpy as np

from hw_sim.camera.pictures import MemoryFile, Prepared
from hw_sim.camera.producer import producer_path
from hw_sim.camera.server import CameraServer
from hw_sim.errors import SimulatorError
from hw_sim.faults import FAULTS, Injection, random_faults
from hw_sim.links.serving import LinkServer, serve
from hw_sim.plant import Plant
from hw_sim.scenario import USUAL_GATES, Scenario
from hw_sim.supply.drawn import drawn_supply
from hw_sim.supply.photographs import photographed_supply
from hw_sim.supply.supply import Supply
from hw_sim.world.geometry import MAX_GATES
from hw_sim.world.line_file import line_file
from hw_sim.world.pieces import Exposure

LINK_DELAY_S = 0.3
FIRST_PIECE_POLL_S = 0.02


class LiveLine:
    def __init__(self, scenario: Scenario, supply: Supply) -> None:
        self.scenario, self.supply = scenario, supply
        wanted = min(len(supply.sorted_as), MAX_GATES) if scenario.photos else USUAL_GATES
        geometry = scenario.true_geometry(
            scenario.gates or wanted,
            supply.longest_piece_mm,
            supply.mm_per_pixel,
            supply.album.size[0],
        )
        self.lanes = supply.lanes([gate.name for gate in geometry.gates])
        self.plant = Plant(geometry, scenario.seed, supply.catalogue, self.lanes)
        self.world = self.plant.world
        self.world.camera.on_frame = self._deliver
        self.world.feeder.remaining = 0
        self.fill_hopper([], supply.family)
        self.camera = CameraServer(
            scenario.camera.serial or f"hw-sim-{os.getpid()}-{os.urandom(2).hex()}",
            supply.album.size,
            self._read_camera_clock,
            self._trigger_by_software,
            scenario.camera.quirks,
        )
        self.link: LinkServer
        self.late_s = 0.0  # the worst so far
        self.on_pc_fault: Callable[[str, bool], None] | None = None  # only a demo has processes
        self._loop = asyncio.get_running_loop()
        # The link's scans fall on multiples of the loop's clock, and the world's on its own.
        self._start_s = self._loop.time() - self._loop.time() % (geometry.scan_s or 1e-9)
        self._timer: asyncio.TimerHandle | None = None
        self._by_software: list[Exposure] = []
        self.plant.faults.on_change = self._fault_changed

    def line_file(self) -> dict[str, Any]:
        camera = {
            "producer": str(producer_path()),
            "serial": self.camera.serial,
            "trigger": self.scenario.camera.trigger,
        }
        mapping = line_file(self.world.geometry, self.link.settings, camera)
        if self.scenario.sortd_port:
            mapping["http"] = {"port": self.scenario.sortd_port}
        return _merged(mapping, self.scenario.line)

    def fill_hopper(self, classes: list[str], family: str | None) -> bool:
        """Returns False, and leaves the hopper alone, if the supply has no such piece."""
        looks = [
            look
            for look in self.world.feeder.catalogue.good
            if family in (None, look.family) and (not classes or look.class_name in classes)
        ]
        if looks:
            self.world.feeder.hopper, self.hopper = looks, (classes, family)
        return bool(looks)

    def start_faults(self) -> None:
        """The clock of the scenario's faults starts with the first piece."""
        if not self.world.fed:
            self.world.timeline.after(FIRST_PIECE_POLL_S, self.start_faults)
            return
        scenario, faults = self.scenario, self.plant.faults
        planned = sorted(scenario.faults, key=lambda fault: fault.at_s)
        faults.schedule(Injection(each.name, each.at_s, each.duration_s) for each in planned)
        if scenario.random_faults_every_s:
            names = [n for n, f in FAULTS.items() if self.can_inject(n) and not f.only_detected]
            faults.schedule(random_faults(scenario.seed, scenario.random_faults_every_s, names))

    def can_inject(self, name: str) -> bool:
        return FAULTS[name].group != "pc" or self.on_pc_fault is not None

    def catch_up(self) -> None:
        """Call before looking at the world, or changing it."""
        settings = self.camera.settings
        self.world.camera.obeys_pulses = settings.acquiring and settings.trigger == "hardware"
        self.world.advance(self._now_s())

    def exchange(self, block: Any, /) -> Any:
        self.catch_up()
        return self.plant.controller.exchange(block)

    def tick(self) -> None:
        if self._timer:
            self.late_s = max(self.late_s, self._loop.time() - self._timer.when())
        self.catch_up()
        self._wake_at(self.world.timeline.next_s)

    def halt(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _now_s(self) -> float:
        return time.monotonic() - self._start_s

    def _wake_at(self, time_s: float) -> None:
        self.halt()
        self._timer = self._loop.call_at(self._start_s + time_s, self.tick)

    def _read_camera_clock(self) -> int:
        self.catch_up()
        return self.world.camera.clock_ns()

    def _trigger_by_software(self) -> None:
        self.catch_up()
        if frame := self.world.camera.expose():
            self._by_software = [*self._by_software[-15:], frame]
            self._wake_at(self.world.timeline.next_s)

    def _deliver(self, frame: Exposure) -> None:
        picture = self.supply.album.pictures[frame.look.picture]
        if frame in self._by_software and frame.offset_mm:
            picture = self._shifted(picture, frame.offset_mm)
        sent = self.camera.deliver(picture, frame.frame_id, frame.timestamp_ns, frame.brightness)
        frame.delivered_s = self._now_s() if sent else None

    def _shifted(self, picture: Prepared, offset_mm: float) -> Prepared:
        empty = self.supply.album.pictures[self.supply.catalogue.empty.picture].bgr()
        size = picture.width, picture.height
        shift = np.array([[1, 0, round(offset_mm / self.supply.mm_per_pixel)], [0, 1, 0]], float)
        view = cv2.resize(empty, size)
        cv2.warpAffine(picture.bgr(), shift, size, view, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
        return MemoryFile().add(np.asarray(view, np.uint8), picture.width)

    def _fault_changed(self, name: str, active: bool) -> None:
        faults = self.plant.faults.active
        self.link.drop("link-drop" in faults or not self.plant.controller.powered)
        self.link.delay(LINK_DELAY_S * ("link-delay" in faults))
        self.link.corrupt("link-corrupt" in faults)
        if name == "camera-unplug":
            # The world may be catching up in the middle of one of the camera's own calls.
            self._loop.call_soon(self.camera.unplug if active else self.camera.plug)
        if self.on_pc_fault:
            self.on_pc_fault(name, active)


@asynccontextmanager
async def open_line(scenario: Scenario) -> AsyncIterator[LiveLine]:
    """The line runs until the block ends. Its hopper starts empty."""
    if scenario.photos:
        supply = await asyncio.to_thread(photographed_supply, scenario, scenario.photos)
    else:
        supply = await asyncio.to_thread(drawn_supply, scenario)
    line = LiveLine(scenario, supply)
    async with AsyncExitStack() as stack:
        try:
            line.link = await serve(scenario.link, line, scenario.link_options)
            stack.push_async_callback(line.link.close)
            stack.push_async_callback(line.camera.close)
            await line.camera.start()
        except OSError as error:
            raise SimulatorError(
                f"cannot serve the controller and the camera: {error.strerror}",
                "Stop the other hw-sim, or change controller.port and camera.serial.",
            ) from None
        stack.callback(line.halt)
        line.tick()
        yield line


def _merged(mapping: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return mapping | {
        key: _merged(mapping[key], change)
        if isinstance(change, dict) and isinstance(mapping.get(key), dict)
        else change
        for key, change in changes.items()
    }
