"""One open camera. A single thread owns it: closing it during a fetch would crash the process."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar

from sortd.devices.camera import controls, triggers
from sortd.devices.camera.brightness import write_brightness
from sortd.devices.camera.discovery import GENICAM_ERRORS, opened
from sortd.devices.camera.formats import format_named
from sortd.devices.camera.nodes import Nodes
from sortd.devices.camera.producers import find_producers
from sortd.devices.camera.stream import Shot, Stream
from sortd.model.errors import CameraError
from sortd.model.windows import Window
from sortd.settings import line
from sortd.tracking.clocks import MAX_FRAME_AGE_S
from sortd.vision.imaging.frame import Frame

LOCK_WAIT_S = 5.0  # a GigE camera stays locked for about 3 s after its last user was killed
SNAPSHOT_WAIT_S = 3.0
SHORTEST_FRAME_S = 2e-3
# The command that latches the clock, and the node that then holds it.
_LATCHES = (
    ("TimestampLatch", "TimestampLatchValue"),
    ("GevTimestampControlLatch", "GevTimestampValue"),
    ("TimestampLatch", "Timestamp"),
)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _asks_camera(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(method)
    def asking(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return method(*args, **kwargs)
        except GENICAM_ERRORS as error:
            raise CameraError(
                f"the camera does not answer: {str(error).partition(' : ')[0]}",
                "Check its power and cable.",
                "camera",
            ) from None

    return asking


class Camera:
    """Opens the camera, gives it the line file's settings, and starts it."""

    @_asks_camera
    def __init__(self, settings: line.LineCamera, lock_wait_s: float = LOCK_WAIT_S) -> None:
        with ExitStack() as stack:
            producers = find_producers(settings.producer)
            found, acquirer = stack.enter_context(opened(producers, settings.serial, lock_wait_s))
            self.nodes = nodes = Nodes(acquirer.remote_device.node_map)
            self.serial, self.model, self.transport = found.serial, found.model, found.transport
            self.settings = controls.set_up(nodes, settings)
            self._tick_hz = _tick_hz(acquirer.device, nodes)  # turning PTP off can change it
            self.stream = Stream(acquirer, nodes, self._tick_hz, settings.sensor == "line")
            self._latch = find_latch(nodes)
            self.has_latch = self._latch is not None
            self.has_trigger = nodes.first("TriggerMode") is not None
            # What a recipe leaves alone goes back to this.
            self._usual = self._applied = self.read_back()
            self._start()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(*GENICAM_ERRORS):  # it may be unplugged
            self._closing.close()

    @property
    def pool_bytes(self) -> int:
        return self.stream.pool_bytes

    @property
    def exposure_s(self) -> float:
        return self._applied.exposure_s or 0.0

    @_asks_camera
    def read_back(self) -> line.CameraSettings:
        return controls.read_settings(self.nodes)

    @_asks_camera
    def apply(self, overrides: Mapping[str, Any]) -> None:
        """Takes a recipe's settings, or keeps the present ones if the camera refuses any.

        A new region or pixel format restarts the stream, which revokes every shot.
        """
        before, wanted = self._applied, self._usual.model_copy(update=overrides)
        try:
            self._change_to(wanted)
        except CameraError:
            self._change_to(before)
            raise

    def blank_frame(self, overrides: Mapping[str, Any]) -> Frame:
        """A black frame of the kind that these settings would give."""
        wanted = self._usual.model_copy(update=overrides)
        assert wanted.pixel_format and wanted.region
        return format_named(wanted.pixel_format).blank(wanted.region.width, wanted.region.height)

    @_asks_camera
    def fetch(self, timeout_s: float) -> Shot | None:
        """Waits without letting other threads run. With a time-out of 0 it only looks."""
        return self.stream.fetch(math.ceil(timeout_s * 1e3))

    @_asks_camera
    def release(self, shot: Shot) -> None:
        self.stream.release(shot)

    @_asks_camera
    def read_clock(self) -> tuple[float, Window] | None:
        """What its clock showed, and when. Raises if it has gone, which a fetch never does."""
        if self._latch is None:
            self.nodes.read("Width")
            return None
        command, value = self._latch
        latch = self.nodes[command]
        before_s = time.monotonic()
        latch.execute()
        window = Window(before_s, time.monotonic())
        return self.nodes.read(value) / self._tick_hz, window

    @_asks_camera
    def fire(self) -> None:
        self.nodes["TriggerSoftware"].execute()

    @_asks_camera
    def divert_trigger(self, to_software: bool) -> None:
        """While it is diverted, the camera ignores the controller's pulses."""
        if self.settings.trigger == "software":
            return
        source = "Software" if to_software else self.settings.trigger_line
        if triggers.can_divert_while_streaming(self.nodes, self.settings):
            self.nodes.write("TriggerSource", source, triggers.KEY)
        else:
            with self._stopped():
                triggers.divert_while_stopped(self.nodes, self.settings, source)

    @_asks_camera
    def end_run(self) -> None:
        """A line-scan camera then waits for the next pulse. This revokes every shot."""
        self.stream.stop()
        self._start()

    def snapshot(self) -> Frame:
        """A picture of what is in view now, in memory of its own."""
        if self.has_trigger:
            self.divert_trigger(to_software=True)
        for _ in range(self.stream.buffers):
            if stale := self.fetch(0):
                self.release(stale)
        if self.has_trigger:
            self.fire()
        shot = self.fetch(SNAPSHOT_WAIT_S + self.exposure_s)
        if shot is not None:
            frame = replace(shot.frame, pixels=shot.frame.pixels.copy())
            self.release(shot)
        if self.has_trigger:
            self.divert_trigger(to_software=False)
        if shot is None:
            raise CameraError(
                "the camera answers, but no whole picture came from it",
                "Check its cable. GigE needs a packet size within the MTU, and USB3 a USB3 port.",
                "camera",
            )
        return frame

    def _change_to(self, wanted: line.CameraSettings) -> None:
        # Noted first, so that a change that fails half-way is undone in full.
        before, self._applied = self._applied, wanted
        if (wanted.pixel_format, wanted.region) != (before.pixel_format, before.region):
            with self._stopped():
                controls.write_geometry(self.nodes, wanted)
        changed = {name: value for name, value in wanted if value != getattr(before, name)}
        write_brightness(self.nodes, line.CameraSettings().model_copy(update=changed))

    @contextmanager
    def _stopped(self) -> Iterator[None]:
        self.stream.stop()
        try:
            yield
        finally:
            self._start()

    def _start(self) -> None:
        # Enough for every frame that can arrive while the first is still of use.
        frame_s = max(SHORTEST_FRAME_S, self.settings.transfer_time_s)
        self.stream.start(math.ceil(MAX_FRAME_AGE_S / frame_s))


def find_latch(nodes: Nodes) -> tuple[str, str] | None:
    return next((names for names in _LATCHES if all(map(nodes.first, names))), None)


def _tick_hz(device: Any, nodes: Nodes) -> int:
    if name := nodes.first("GevTimestampTickFrequency"):
        return int(nodes.read(name))
    with suppress(*GENICAM_ERRORS):
        return int(device.timestamp_frequency) or 10**9
    return 10**9
