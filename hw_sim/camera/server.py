"""The simulated camera, served to the GenTL producer. The world decides when a frame exists."""

import asyncio
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from hw_sim.camera.device import Device, Settings
from hw_sim.camera.features import Quirks
from hw_sim.camera.memory import FrameMemory
from hw_sim.camera.sensor import PIXEL_FORMATS, Pixels, Readout
from hw_sim.camera.transport import (
    FRAME,
    REPLY,
    REQUEST,
    Operation,
    TransportStatus,
    socket_address,
)


class CameraServer:
    def __init__(
        self,
        serial: str,
        size: tuple[int, int],
        clock_ns: Callable[[], int],
        on_software_trigger: Callable[[], None],
        quirks: Quirks | None = None,
    ) -> None:
        self.serial = serial
        self.size = size
        self.quirks = quirks or Quirks()
        self.device = Device(serial, size, self.quirks, clock_ns, on_software_trigger)
        self._memory = FrameMemory()
        self._sockets: set[socket.socket] = set()
        self._user: socket.socket | None = None
        self._stream: socket.socket | None = None
        self._locked_until_s = 0.0

    @property
    def settings(self) -> Settings:
        return self.device.settings

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.plug()

    async def close(self) -> None:
        self.unplug()

    def plug(self) -> None:
        if not self._sockets:
            listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self._watch(listener, self._accept)
            listener.bind(socket_address(self.serial))
            listener.listen()

    def unplug(self) -> None:
        """Its power goes with its cable, so it forgets its settings."""
        for end in list(self._sockets):
            self._hang_up(end)
        self._locked_until_s = 0.0
        self.device.power_on()

    def deliver(
        self,
        bgr: Pixels,
        frame_id: int,
        timestamp_ns: int,
        brightness: float = 1.0,
        incomplete: bool = False,
    ) -> bool:
        """Returns False if nobody was there to take the frame."""
        exposed = self.settings.readout.expose(bgr, brightness)
        rows = self.settings.readout.encode(exposed)
        stamp = frame_id, timestamp_ns, incomplete
        return self._send(lambda out: np.copyto(out, rows), rows.shape, exposed.shape[1], *stamp)

    @property
    def sends_plain_rgb(self) -> bool:
        """Its bytes are those of the whole scene in RGB, as they are."""
        return self.settings.readout == Readout("RGB8", (0, 0, *self.size), (1, 1, 1), 0)

    def deliver_rgb(
        self, paint: Callable[[Pixels], None], frame_id: int, timestamp_ns: int
    ) -> bool:
        """While it `sends_plain_rgb`, a scene can be painted straight into its rows."""
        width, height = self.size
        return self._send(paint, (height, 3 * width), width, frame_id, timestamp_ns, False)

    def _send(
        self,
        fill: Callable[[Pixels], None],
        shape: tuple[int, ...],
        width: int,
        frame_id: int,
        timestamp_ns: int,
        incomplete: bool,
    ) -> bool:
        if not (self._stream and self.settings.acquiring):
            return False
        readout, (height, row_bytes) = self.settings.readout, shape
        header = FRAME.pack(
            *(frame_id, timestamp_ns // self.quirks.tick_ns, 0, height * row_bytes, width, height),
            *(readout.row_padding, PIXEL_FORMATS[readout.pixel_format], incomplete),
        )
        try:
            with self._memory.holding(shape, fill) as descriptor:
                socket.send_fds(self._stream, [header], [descriptor])
        except OSError:
            return False
        return True

    def _watch(self, end: socket.socket, on_readable: Callable[[socket.socket], None]) -> None:
        end.setblocking(False)
        self._sockets.add(end)
        self._loop.add_reader(end, on_readable, end)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError):
            self._watch(listener.accept()[0], self._serve)

    def _hang_up(self, end: socket.socket) -> None:
        if end is self._user:
            self._release()
            self._locked_until_s = time.monotonic() + self.quirks.lock_s
        self._loop.remove_reader(end)
        self._sockets.remove(end)
        end.close()

    def _release(self) -> None:
        if self._stream:
            self._stream.close()
        self._user = self._stream = None
        self.device.stop()

    def _serve(self, end: socket.socket) -> None:
        try:
            request = end.recv(4096)
            operation, address, size = REQUEST.unpack_from(request)
            if operation == Operation.OPEN:
                self._open(end)
            else:
                status, data = self._obey(operation, address, size, request[REQUEST.size :])
                end.send(REPLY.pack(status) + data)
        except (ConnectionError, struct.error):  # the empty packet of a closed socket is too short
            self._hang_up(end)

    def _open(self, end: socket.socket) -> None:
        if self._user or time.monotonic() < self._locked_until_s:
            end.send(REPLY.pack(TransportStatus.ACCESS_DENIED))
            return
        self._user = end
        self._stream, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._stream.setblocking(False)
        with theirs:
            socket.send_fds(end, [REPLY.pack(TransportStatus.OK)], [theirs.fileno()])

    def _obey(
        self, operation: int, address: int, size: int, data: bytes
    ) -> tuple[TransportStatus, bytes]:
        try:
            match operation:
                case Operation.READ:
                    return TransportStatus.OK, self.device.read(address, size)
                case Operation.WRITE:
                    self.device.write(address, data)
                case Operation.FREQUENCY:
                    return TransportStatus.OK, struct.pack("Q", 10**9 // self.quirks.tick_ns)
                case Operation.RESERVE if address > (self.quirks.buffer_limit_bytes or address):
                    return TransportStatus.RESOURCE_EXHAUSTED, b""
                case Operation.CLOSE:
                    self._release()
        except KeyError:
            return TransportStatus.INVALID_ADDRESS, b""
        return TransportStatus.OK, b""
