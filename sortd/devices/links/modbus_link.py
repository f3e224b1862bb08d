"""One exchange over Modbus: write the block, then read until its nonce comes back."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Generic, TypeVar

from sortd.devices.links import diagnosis
from sortd.devices.links.link import Exchange
from sortd.devices.links.modbus import MissingRegisters, ModbusClient, Response
from sortd.devices.links.nonces import fresh_nonces
from sortd.devices.links.wire import Wire
from sortd.model.windows import Window
from sortd.protocol.blocks import REPLY, Reply, Request
from sortd.protocol.handshake import Answer, Question
from sortd.protocol.layout import BlockError, Layout
from sortd.settings.line import ControllerSettings

Written = TypeVar("Written", bound=Request | Answer)
Read = TypeVar("Read", bound=Reply | Question)

READ_AGAIN_S = 0.0005


class ModbusLink(Generic[Written, Read]):
    def __init__(
        self, wire: Wire, settings: ControllerSettings, writes: Layout[Written], reads: Layout[Read]
    ) -> None:
        self._wire = wire
        self._settings = settings
        self._writes: Layout[Written] = writes
        self._reads: Layout[Read] = reads
        self._version: int = reads.header.shape().map_version
        self._client = ModbusClient(wire, settings.unit, settings.timeout_s)
        self._low_word_first = settings.word_order == "low-first"
        self._nonces = fresh_nonces()
        self._shown_nonce: int | None = None  # None until the controller's block has been seen

    async def exchange(self, block: Written) -> Exchange[Read]:
        shown_nonce, self._shown_nonce = self._shown_nonce, None
        try:
            if not self._wire.is_open:
                await self._wire.open()
                shown_nonce = None
            if shown_nonce is None:
                # Nothing is written to a device until it has shown that it is ours.
                shown, _ = await self._read_until(None, await self._read_first())
                shown_nonce = shown.nonce
            nonce = next(each for each in self._nonces if each != shown_nonce)
            exchange = await self._write_and_read(replace(block, nonce=nonce))
        except BaseException:
            self._wire.abandon()
            raise
        self._shown_nonce = nonce
        return exchange

    async def close(self) -> None:
        self._wire.close()

    async def _write_and_read(self, block: Written) -> Exchange[Read]:
        settings = self._settings
        data = self._writes.encode(block, self._low_word_first)
        if settings.read_write:
            written = response = await self._client.write_and_read(
                settings.write_address, data, settings.read_address, self._reads.size
            )
            started_s = self._wire.sent_s
        else:
            written = await self._client.write(settings.write_address, data)
            started_s = self._wire.sent_s
            response = await self._read()
        echo, made = await self._read_until(block.nonce, response)
        made = Window(max(made.earliest_s, written.served.earliest_s), made.latest_s)
        return Exchange(echo, made, self._wire.arrived_s - started_s)

    async def _read(self) -> Response:
        return await self._client.read(self._settings.read_address, self._reads.size)

    async def _read_first(self) -> Response:
        try:
            return await self._read()
        except MissingRegisters:
            # A program for another version of the map may have a shorter block.
            with suppress(MissingRegisters):
                head = await self._client.read(
                    self._settings.read_address, diagnosis.HEAD_REGISTERS
                )
                self._decode(head.data)
            raise

    async def _read_until(self, nonce: int | None, response: Response) -> tuple[Read, Window]:
        """A PLC echoes the nonce a scan later, and may be caught halfway through its block."""
        settings = self._settings
        deadline_s = monotonic() + settings.timeout_s + settings.scan_s
        earliest_s = 0.0
        while (block := self._decode(response.data)) is None or nonce not in (None, block.nonce):
            if self._wire.sent_s > deadline_s:
                raise self._wire.error(
                    *diagnosis.no_echo(settings.write_address)
                    if block
                    else diagnosis.no_block(response.data, settings.read_address, self._version)
                )
            if block and settings.scan_s:
                # The echo is yet to be shown, so its scan began at most one scan ago.
                earliest_s = response.served.earliest_s
            await asyncio.sleep(READ_AGAIN_S)
            response = await self._read()
        return block, Window(earliest_s, response.served.latest_s)

    def _decode(self, data: bytes) -> Read | None:
        block, problem = None, None
        with suppress(BlockError):
            block = self._reads.decode(data, self._low_word_first)
        if self._reads.size == REPLY.size:
            problem = diagnosis.wrong_setup(data, self._settings.read_address, self._low_word_first)
        elif block:
            problem = diagnosis.wrong_version(data, self._version)
        if problem:
            raise self._wire.error(*problem)
        # Other registers that keep changing have a right CRC once in 65,536 readings.
        return None if diagnosis.wrong_version(data, self._version) else block
