"""Frames from a started camera, read where they lie in its buffers."""

import time
from dataclasses import dataclass
from typing import Any

from genicam import gentl
from harvesters.util.pfnc import dict_by_ints

from sortd.devices.camera.formats import format_named
from sortd.devices.camera.nodes import Nodes
from sortd.model.errors import CameraError
from sortd.vision.imaging.frame import Frame

POOL_BYTES = 64 << 20
FEWEST_BUFFERS = 6
GIGE_FRAME_IDS = 65_535  # after which they start again from 1


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    frame: Frame  # the buffer's own memory, so only good until the shot is released
    frame_id: int
    timestamp_ns: int | None  # None if the camera stamps nothing
    arrived_s: float
    first_line: int | None = None  # of a line-scan camera's block, from its run's first to arrive


class Stream:
    def __init__(self, acquirer: Any, nodes: Nodes, tick_hz: int, is_line_scan: bool) -> None:
        self._acquirer = acquirer
        self._nodes = nodes
        self._tick_hz = tick_hz
        self._is_line_scan = is_line_scan
        self._first_line = 0
        self._stream = acquirer.data_streams[0].module
        # harvesters' own `fetch` cannot poll, times out by the wall clock, and hides incomplete
        # frames. This is the GenTL event that it waits on, which cannot be registered twice.
        self._event = acquirer._new_buffer_event_monitor_dict[acquirer.data_streams[0]]
        self._lent: dict[Shot, Any] = {}
        self._last_id: int | None = None
        self.frames = self.lost_frames = self.buffers = self.pool_bytes = 0

    @property
    def free_buffers(self) -> int:
        return self.buffers - len(self._lent)

    def start(self, wanted_buffers: int) -> None:
        nodes, stream = self._nodes, self._stream
        # For producers whose buffers do not say.
        self._width, self._height = nodes.read("Width"), nodes.read("Height")
        self._format_name: str = nodes.read("PixelFormat")
        size = stream.payload_size if stream.defines_payload_size() else nodes.read("PayloadSize")
        fewest = max(FEWEST_BUFFERS, self._acquirer.min_num_buffers)
        self.buffers = self._acquirer.num_buffers = max(
            fewest, min(wanted_buffers, POOL_BYTES // size)
        )
        self.pool_bytes = self.buffers * size
        try:
            self._acquirer.start()
        except (gentl.ResourceExhaustedException, gentl.OutOfMemoryException):
            raise CameraError(
                f"the driver has no room for {self.pool_bytes >> 20} MiB of buffers",
                "For a USB camera, add usbcore.usbfs_memory_mb=1000 to the kernel's command line.",
                "camera",
            ) from None

    def stop(self) -> None:
        self._lent.clear()
        self._last_id, self._first_line = None, 0
        self._acquirer.stop()

    def fetch(self, timeout_ms: int) -> Shot | None:
        while True:
            try:
                self._event.update_event_data(timeout_ms)
            except gentl.TimeoutException:
                return None
            buffer = self._event.buffer
            if (shot := self._read(buffer, time.monotonic())) is not None:
                self.frames += 1
                self._lent[shot] = buffer
                return shot
            self.lost_frames += 1
            self._requeue(buffer)
            timeout_ms = 0

    def release(self, shot: Shot) -> None:
        if (buffer := self._lent.pop(shot, None)) is not None:  # else a stop has revoked it
            self._requeue(buffer)

    def _requeue(self, buffer: Any) -> None:
        self._stream.queue_buffer(buffer, False)  # by default it would first be zeroed

    def _read(self, buffer: Any, arrived_s: float) -> Shot | None:
        frame_id = _told(buffer, "frame_id", (self._last_id or 0) + 1)
        if self._last_id is not None:
            # GigE ids wrap at 65,535, so a step back is no loss.
            self.lost_frames += max(0, frame_id - self._last_id - 1)
            self._first_line += (frame_id - self._last_id) % GIGE_FRAME_IDS * self._height
        self._last_id = frame_id
        if not buffer.is_complete():
            return None
        code = _told(buffer, "pixel_format", None)
        name = self._format_name if code is None else dict_by_ints.get(code) or f"{code:#x}"
        try:
            frame = format_named(name).view(
                buffer.raw_buffer,
                _told(buffer, "width", self._width),
                _told(buffer, "height", self._height),
                _told(buffer, "padding_x", 0),
                _told(buffer, "image_offset", 0),
            )
        except (TypeError, ValueError):  # the picture that it describes does not fit in it
            return None
        if not frame.pixels.size:
            return None
        timestamp_ns = _told(buffer, "timestamp_ns", None)
        if timestamp_ns is None and (ticks := _told(buffer, "timestamp", None)) is not None:
            timestamp_ns = ticks * 10**9 // self._tick_hz
        first_line = self._first_line if self._is_line_scan else None
        return Shot(frame, frame_id, timestamp_ns, arrived_s, first_line)


def _told(buffer: Any, name: str, otherwise: Any) -> Any:
    """Nearly all that a buffer can say of itself is optional in GenTL."""
    try:
        return getattr(buffer, name)
    except gentl.GenericException:
        return otherwise
