"""Keeps the plant in step with the wall clock, behind a real link and a real camera."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from hw_sim.camera.producer import producer_path
from hw_sim.camera.sensor import Pixels, Readout
from hw_sim.camera.server import CameraServer
from hw_sim.errors import BadInput, SimulatorError
from hw_sim.faults import FAULTS, Injection, random_faults
from hw_sim.links.serving import LinkServer, serve
from hw_sim.live.machine import Machine, build_machine
from hw_sim.pictures.scene import running
from hw_sim.plant import Plant
from hw_sim.scenario import Scenario
from hw_sim.supply.album import Album
from hw_sim.supply.drawn import drawn_nuggets, drawn_slabs
from hw_sim.supply.photographs import photographed_supply, recorded_supply
from hw_sim.supply.recording import Recording
from hw_sim.supply.spread import Spread, belt_picture
from hw_sim.supply.stack import Stack
from hw_sim.supply.strips import drawn_strips
from hw_sim.supply.supply import FLAWED, Supply
from hw_sim.world.line_file import line_file
from hw_sim.world.pieces import Exposure, TruePiece

LINK_DELAY_S = 0.3
FIRST_PIECE_POLL_S = 0.02
MAX_FRAMES_TO_PAINT = 256
WIDE_TICK_S = 0.002  # its thousands of events a second are run in batches, each at its own time


class LiveLine:
    def __init__(self, scenario: Scenario, machine: Machine, supply: Supply) -> None:
        self.scenario, self.machine, self.supply = scenario, machine, supply
        geometry = machine.geometry
        gates = [gate.name for gate in geometry.gates]
        bins = [*gates, None] if geometry.is_wide else gates
        self.reject_lane = gates[0] if scenario.eject else None
        self.lanes = supply.lanes_for_ejecting(gates[0]) if scenario.eject else supply.lanes(bins)
        self.plant = Plant(geometry, scenario.seed, supply.catalogue, self.lanes, self.reject_lane)
        self.world = self.plant.world
        self._acquisitions_ended = 0
        self._strips_to_paint: asyncio.Queue[Exposure] = asyncio.Queue(MAX_FRAMES_TO_PAINT)
        if isinstance(supply.stock, Spread | Recording):
            self.world.camera.on_frame = partial(self._deliver_belt, supply.stock)
        elif isinstance(album := supply.stock, Album):
            paint = album.painter().paint
            self.world.camera.on_frame = lambda it: self._deliver(it, paint(album.layout_of(it)))
        else:
            self.world.camera.on_frame = self._paint_later
        self.knocked: Counter[str] = Counter()  # by gate: pieces that it grazed, and did not take
        self._tell_the_referee, self.world.on_landing = self.world.on_landing, self._landed
        self.world.feeder.remaining = 0
        self.fill_hopper([], supply.family)
        self.camera = CameraServer(
            scenario.camera.serial or f"hw-sim-{os.getpid()}-{os.urandom(2).hex()}",
            geometry.frame_px,
            self._read_camera_clock,
            self._trigger_by_software,
            replace(machine.quirks, line_scan=geometry.sensor == "line"),
        )
        self.camera.device.on_stop = self._acquisition_stopped
        self.link: LinkServer
        self.late_s = 0.0  # the worst so far
        self.on_pc_fault: Callable[[str, bool], None] | None = None  # only a demo has processes
        self.on_delivery: Callable[[Exposure, Readout], None] = lambda *_: None
        self._loop = asyncio.get_running_loop()
        # The link's scans fall on multiples of the loop's clock, and the world's on its own.
        self._start_s = self._loop.time() - self._loop.time() % (geometry.scan_s or 1e-9)
        self._least_tick_s = WIDE_TICK_S if geometry.is_wide else 0.0
        self._timer: asyncio.TimerHandle | None = None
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
        return _merged(_merged(mapping, self.machine.line_keys), self.scenario.line)

    def fill_hopper(self, classes: list[str], family: str | None) -> bool:
        """Returns False, and leaves the hopper alone, if the supply has no such piece."""
        looks = [
            look
            for look in self.world.feeder.catalogue.good
            if family in (None, look.family) and (not classes or look.class_name in classes)
        ]
        if looks:
            mixed = self.supply.mixed(looks, self.scenario.eject, self.scenario.flawed)
            self.world.feeder.hopper, self.hopper = mixed, (classes, family)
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
        can_reach = FAULTS[name].group != "pc" or self.on_pc_fault is not None
        return can_reach and FAULTS[name].applies_to(self.world.geometry)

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
        self._wake_at(max(self.world.timeline.next_s, self.world.now_s + self._least_tick_s))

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
        if self.world.camera.expose_by_software():
            self._wake_at(self.world.timeline.next_s)

    def _landed(self, piece: TruePiece) -> None:
        if piece.grazed_by and piece.grazed_by != piece.lane:
            self.knocked[piece.grazed_by] += 1
        self._tell_the_referee(piece)

    def _acquisition_stopped(self) -> None:
        """A camera that is stopped loses the frames that it still holds."""
        self.world.camera.end_run()
        self._acquisitions_ended += 1
        while not self._strips_to_paint.empty():
            self._strips_to_paint.get_nowait()

    def _paint_later(self, frame: Exposure) -> None:
        frame.delivered_s = None
        with suppress(asyncio.QueueFull):  # as a camera does when its own memory is full
            self._strips_to_paint.put_nowait(frame)

    async def paint_strips(self, stack: Stack) -> None:
        """A strip fills its frames, which take too long to paint between two exchanges."""
        while True:
            frame = await self._strips_to_paint.get()
            ended = self._acquisitions_ended
            bgr = await asyncio.to_thread(stack.picture, frame)
            if ended == self._acquisitions_ended:
                self._deliver(frame, bgr)

    def _deliver_belt(self, stock: Spread | Recording, frame: Exposure) -> None:
        geometry, camera = self.world.geometry, self.camera
        if camera.sends_plain_rgb and frame.brightness == 1 and geometry.travel == "up":
            paint = partial(stock.paint, frame)
            self._note_delivery(
                frame, camera.deliver_rgb(paint, frame.frame_id, frame.timestamp_ns)
            )
        else:
            self._deliver(frame, running(geometry.travel, belt_picture(stock, frame, geometry)))

    def _deliver(self, frame: Exposure, bgr: Pixels) -> None:
        sent = self.camera.deliver(bgr, frame.frame_id, frame.timestamp_ns, frame.brightness)
        self._note_delivery(frame, sent)

    def _note_delivery(self, frame: Exposure, sent: bool) -> None:
        frame.delivered_s = self._now_s() if sent else None
        if sent:
            self.on_delivery(frame, self.camera.settings.readout)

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
async def open_line(scenario: Scenario, faults: Collection[str] = ()) -> AsyncIterator[LiveLine]:
    """The line runs until the block ends. Its hopper starts empty. It must suit the `faults`."""
    machine = await build_machine(scenario, faults)
    if scenario.recording and scenario.photos:
        supply, geometry = await recorded_supply(
            scenario.recording, scenario.photos, machine.geometry
        )
        machine = replace(machine, geometry=geometry)
    else:
        supply = await _supply_for(scenario, machine)
    line = LiveLine(scenario, machine, supply)
    async with AsyncExitStack() as stack:
        try:
            line.link = await serve(machine.geometry.link, line, machine.link_options)
            stack.push_async_callback(line.link.close)
            stack.push_async_callback(line.camera.close)
            await line.camera.start()
        except OSError as error:
            raise SimulatorError(
                f"cannot serve the controller and the camera: {error.strerror}",
                "Stop the other hw-sim, or change controller.port and camera.serial.",
            ) from None
        stack.callback(line.halt)
        if isinstance(line.supply.stock, Stack):
            stack.callback(asyncio.create_task(line.paint_strips(line.supply.stock)).cancel)
        line.tick()
        yield line


async def _supply_for(scenario: Scenario, machine: Machine) -> Supply:
    geometry, seed = machine.geometry, scenario.seed
    if scenario.photos:
        supply = await photographed_supply(scenario.photos, machine.product, geometry, seed)
    elif machine.product == "slab" and geometry.longest_piece_mm > geometry.view_mm:
        pieces = scenario.pieces or 0
        supply = await asyncio.to_thread(drawn_strips, geometry, seed, scenario.woods, pieces)
    elif machine.product == "slab":
        supply = await asyncio.to_thread(drawn_slabs, geometry, seed, scenario.woods)
    else:
        supply = await asyncio.to_thread(drawn_nuggets, geometry, seed)
    if scenario.eject and len(supply.grades) < 2:
        raise BadInput("with one class, nothing is left to keep", "Add a class, or drop --eject.")
    if scenario.flawed and all(look.family != FLAWED for look in supply.catalogue.good):
        raise BadInput("only drawn strips have flaws", "Use `--machine parquet`, with no photos.")
    return supply


def _merged(mapping: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A change to None takes the key out."""
    merged = mapping | {
        key: _merged(mapping[key], change)
        if isinstance(change, dict) and isinstance(mapping.get(key), dict)
        else change
        for key, change in changes.items()
    }
    return {key: value for key, value in merged.items() if value is not None}
