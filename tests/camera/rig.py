"""A simulated camera in a process of its own, since harvesters holds the GIL while it waits."""

import asyncio
import multiprocessing
import time
import uuid

import numpy as np

from hw_sim.camera.features import Quirks
from hw_sim.camera.producer import producer_path
from hw_sim.camera.server import CameraServer

ORANGE = (30, 110, 200)


class Bench:
    """The far side of a rig."""

    def __init__(self, serial, size, quirks):
        self.server = CameraServer(serial, size, self.clock_ns, self.shoot, quirks)
        self.zero_ns = time.monotonic_ns() - 3600 * 10**9
        self.frame_id = 0
        self.brightness = 1.0
        self.show(np.full((size[1], size[0], 3), ORANGE, np.uint8))

    def clock_ns(self):
        return time.monotonic_ns() - self.zero_ns

    def reset_clock(self):
        self.zero_ns = time.monotonic_ns()

    def step_clock(self, by_s):
        self.zero_ns -= int(by_s * 1e9)

    def show(self, bgr):
        self.scene = bgr

    def light(self, brightness):
        self.brightness = brightness

    def shoot(self, lost=False, incomplete=False, age_s=0.0):
        """Returns when the frame was taken, by the PC's clock."""
        self.frame_id += 1
        stamp_ns = self.clock_ns() - int(age_s * 1e9)
        if not lost:
            self.server.deliver(self.scene, self.frame_id, stamp_ns, self.brightness, incomplete)
        return (stamp_ns + self.zero_ns) / 1e9

    def pulse(self, times=1, **options):
        """Returns when each frame was taken. A diverted camera takes none."""
        if self.server.settings.trigger != "hardware":
            return []
        return [self.shoot(**options) for _ in range(times)]

    def settings(self):
        return self.server.settings

    def value(self, name, selected=None):
        return self.server.device.value(name, selected)

    def unplug(self):
        self.server.unplug()

    def plug(self):
        self.server.plug()


async def _serve(pipe, *arguments):
    bench = Bench(*arguments)
    await bench.server.start()
    waiting = asyncio.Event()
    asyncio.get_running_loop().add_reader(pipe, waiting.set)
    while True:
        await waiting.wait()
        waiting.clear()
        if pipe.poll():
            name, args, kwargs = pipe.recv()
            pipe.send(getattr(bench, name)(*args, **kwargs))


def _main(*arguments):
    asyncio.run(_serve(*arguments))


class Rig:
    """Has the methods of `Bench`."""

    def __init__(self, size=(64, 48), **quirks):
        self.serial = f"test-{uuid.uuid4().hex[:8]}"
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        self._pipe, theirs = context.Pipe()
        arguments = (theirs, self.serial, size, Quirks(**quirks))
        self._process = context.Process(target=_main, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        self.settings()

    def __getattr__(self, name):
        def call(*args, **kwargs):
            self._pipe.send((name, args, kwargs))
            return self._pipe.recv()

        return call

    def section(self, **keys):
        """The line file's `camera`."""
        found = {"producer": str(producer_path()), "serial": self.serial}
        return {"distance": "60 mm", "mm_per_pixel": 0.1, **found, **keys}

    def end(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()
