"""A PLC's holding registers, with the controller behind them."""

import asyncio
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pymodbus import ExcCodes

from hw_sim.links.options import Exchanging, LinkOptions
from sortd.protocol.layout import BlockError, Layout

READ, WRITE, READ_WRITE = 3, 16, 23


class Registers:
    """With a scan time, the controller sees and shows its blocks only once a scan.

    Scans that nobody is there to see are left out.
    """

    def __init__(
        self,
        controller: Exchanging,
        written: Layout[Any],
        shown: Layout[Any],
        options: LinkOptions,
    ) -> None:
        self._controller = controller
        self._written, self._shown = written, shown
        self._options = options
        self._functions = {READ, WRITE, READ_WRITE} if options.read_write else {READ, WRITE}
        size = max(options.write_address + written.size, options.read_address + shown.size)
        self._memory = bytearray(2 * size + 2)
        self._block = written.header.shape()
        self._next_scan: asyncio.TimerHandle | None = None

    def start(self) -> None:
        if self._options.scan_s:
            self._scan()

    def stop(self) -> None:
        if self._next_scan:
            self._next_scan.cancel()

    async def get(
        self, _unit: int, function: int, address: int, count: int
    ) -> list[int] | ExcCodes:
        if refusal := self._refusal(function, address, count):
            return refusal
        self._scan_soon()
        return list(struct.unpack_from(f">{count}H", self._memory, 2 * address))

    async def set(
        self, _unit: int, function: int, address: int, values: Sequence[int]
    ) -> ExcCodes | None:
        if refusal := self._refusal(function, address, len(values)):
            return refusal
        struct.pack_into(f">{len(values)}H", self._memory, 2 * address, *values)
        start = 2 * self._options.write_address
        with suppress(BlockError):
            data = bytes(self._memory[start : start + 2 * self._written.size])
            self._block = self._written.decode(data, self._options.low_word_first)
        if function == WRITE:
            self._scan_soon()
        return None

    def _refusal(self, function: int, address: int, count: int) -> ExcCodes | None:
        if function not in self._functions:
            return ExcCodes.ILLEGAL_FUNCTION
        return ExcCodes.ILLEGAL_ADDRESS if 2 * (address + count) > len(self._memory) else None

    def _scan_soon(self) -> None:
        if not self._options.scan_s:
            self._scan()
        elif self._next_scan is None:
            loop = asyncio.get_running_loop()
            self._next_scan = loop.call_later(-loop.time() % self._options.scan_s, self._scan)

    def _scan(self) -> None:
        self._next_scan = None
        shown = self._controller.exchange(self._block)
        data = self._shown.encode(shown, self._options.low_word_first)
        start = 2 * self._options.read_address
        self._memory[start : start + len(data)] = data
