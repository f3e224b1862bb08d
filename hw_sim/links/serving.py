"""Serves a controller on a socket or a pty, with wire time and faults."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hw_sim.links.dialects import Framing, ModbusDialect, SerialDialect
from hw_sim.links.options import Exchanging, LinkOptions
from hw_sim.links.pty import open_pty
from hw_sim.links.registers import Registers
from sortd.protocol.blocks import REPLY, REQUEST
from sortd.protocol.handshake import ANSWER, QUESTION

BITS_IN_A_BYTE = 10


class LinkServer:
    """`settings` is the `controller:` mapping of a line file that reaches this server."""

    def __init__(self, kind: str, controller: Exchanging, options: LinkOptions) -> None:
        self._kind = kind
        self._controller = controller
        self._options = options
        self._registers = (
            Registers(controller, ANSWER, QUESTION, options)
            if kind == "modbus-result"
            else Registers(controller, REQUEST, REPLY, options)
        )
        self._on_pty = kind in ("modbus-rtu", "serial")
        self._byte_s = BITS_IN_A_BYTE / options.baud if self._on_pty else 0.0
        self._dropping = self._corrupting = False
        self._delay_s = 0.0
        self._tasks: set[asyncio.Task[None]] = set()
        self._resources = AsyncExitStack()
        self.settings: dict[str, Any] = {"link": kind, "scan": f"{options.scan_s * 1000:g} ms"}
        if kind != "serial":
            self.settings |= {
                "unit": options.unit,
                "write_address": options.write_address,
                "read_address": options.read_address,
                "word_order": "low-first" if options.low_word_first else "high-first",
                "read_write": options.read_write,
            }

    def drop(self, dropping: bool) -> None:
        """Pulls the cable out, or puts it back."""
        self._dropping = dropping

    def delay(self, delay_s: float) -> None:
        """Lengthens each round trip, half on the way in and half on the way out."""
        self._delay_s = delay_s

    def corrupt(self, corrupting: bool) -> None:
        """Flips one bit of each answer."""
        self._corrupting = corrupting

    async def start(self) -> None:
        await (self._open_pty() if self._on_pty else self._listen())
        if self._kind != "serial":
            self._registers.start()
            self._resources.callback(self._registers.stop)

    async def close(self) -> None:
        await self._resources.aclose()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _open_pty(self) -> None:
        name = self._options.device
        if name is None:
            name = Path(self._resources.enter_context(TemporaryDirectory(prefix="hw-sim-"))) / "tty"
        self._run(self._converse(*await self._resources.enter_async_context(open_pty(name))))
        self.settings |= {"device": str(name), "baud": self._options.baud}

    async def _listen(self) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = self._run(self._converse(reader, writer.write))
            task.add_done_callback(lambda _: writer.close())

        server = await asyncio.start_server(accept, self._options.host, self._options.port)
        self._resources.callback(server.close)
        self.settings |= {"host": self._options.host, "port": server.sockets[0].getsockname()[1]}

    def _run(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _converse(self, reader: asyncio.StreamReader, write: Callable[[bytes], None]) -> None:
        dialect: Framing = (
            SerialDialect(self._controller, self._options.scan_s)
            if self._kind == "serial"
            else ModbusDialect(self._registers, self._options.unit, rtu=self._on_pty)
        )
        with suppress(ConnectionError):
            while data := await reader.read(4096):
                if self._options.local_echo:
                    write(data)
                if self._dropping:
                    continue
                await self._cross(data)
                for answer in await dialect.hear(data):
                    await self._cross(answer)
                    if not self._dropping:
                        write(_flip_bit(answer) if self._corrupting else answer)

    async def _cross(self, data: bytes) -> None:
        """A pty has no baud rate of its own."""
        if crossing_s := len(data) * self._byte_s + self._delay_s / 2:
            await asyncio.sleep(crossing_s)


async def serve(
    kind: str, controller: Exchanging, options: LinkOptions | None = None
) -> LinkServer:
    """Raises OSError if the port or the pty's name is taken."""
    server = LinkServer(kind, controller, options or LinkOptions())
    await server.start()
    return server


def _flip_bit(answer: bytes) -> bytes:
    return answer[:-3] + bytes([answer[-3] ^ 0x10]) + answer[-2:]
