"""A descriptor on the event loop that notes when its bytes leave and arrive."""

import asyncio
import os
from abc import ABC, abstractmethod
from time import monotonic

from sortd.model.errors import LinkError
from sortd.model.windows import Window

MOST_UNREAD_BYTES = 4096
# Longer than a USB adapter holds bytes back, so that a frame is not given up halfway.
LAST_BYTES_S = 0.02


class Wire(ABC):
    """`received` holds what has arrived since the last `send`."""

    def __init__(self, name: str, byte_s: float = 0.0) -> None:
        self.name = name
        self.byte_s = byte_s  # the time that one byte takes to cross, nominally
        self.received = b""
        self.sent_s = self.arrived_s = 0.0
        self._descriptor: int | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._lost = ""

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None

    async def open(self) -> None:
        self._descriptor = await self._connect()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._descriptor, self._read, self._descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            self._loop.remove_reader(self._descriptor)
            self._descriptor = None
            self._disconnect()

    def send(self, data: bytes) -> None:
        """Never queues: what cannot leave now would leave too late."""
        if self._descriptor is None:
            raise self._loss()
        self.received = b""
        self.sent_s = monotonic()
        try:
            if os.write(self._descriptor, data) < len(data):
                self._lose("it takes no more bytes")
        except OSError as error:
            self._lose(os.strerror(error.errno or 0))

    async def wait_for_more(self, deadline_s: float) -> bool:
        """Returns False if nothing more has arrived by the deadline."""
        arrived_s = self.arrived_s
        # A device that never stops talking must not keep the exchange alive.
        if self.is_open and arrived_s < deadline_s:
            self._waiter = self._loop.create_future()
            timer = self._loop.call_at(deadline_s, self._wake)
            try:
                await self._waiter
            finally:
                timer.cancel()
            if self.arrived_s == arrived_s:
                # If it was this process that stalled, the answer is waiting to be read.
                await asyncio.sleep(0)
        if self.arrived_s == arrived_s and not self.is_open:
            raise self._loss()
        return self.arrived_s != arrived_s

    def between(self, sent_bytes: int, received_bytes: int) -> Window:
        """When the other end can have made the answer that has just arrived."""
        return Window(self.sent_s, self.arrived_s)

    def error(self, cause: str, remedy: str, kind: type[LinkError] = LinkError) -> LinkError:
        return kind(cause, remedy, f"controller at {self.name}")

    @abstractmethod
    def abandon(self) -> None:
        """Keeps a request that was given up from reaching the controller later."""

    @abstractmethod
    async def _connect(self) -> int: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _read(self, descriptor: int) -> None:
        try:
            if data := os.read(descriptor, MOST_UNREAD_BYTES):
                self.arrived_s = monotonic()
                self.received = (self.received + data)[-MOST_UNREAD_BYTES:]
                self._wake()
            else:
                self._lose("closed at the other end")
        except BlockingIOError:
            pass
        except OSError as error:
            self._lose(os.strerror(error.errno or 0))

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _lose(self, why: str) -> None:
        self._lost = why
        self.close()
        self._wake()

    def _loss(self) -> LinkError:
        return self.error(
            f"the connection was lost ({self._lost})",
            "Check the controller's power and cable, and that no other program has taken it over.",
        )
