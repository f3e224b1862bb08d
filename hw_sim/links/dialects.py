"""What the controller makes of the bytes of one connection, and what it says back."""

import asyncio
import logging
import struct
from typing import Protocol

from pymodbus import ExcCodes, ModbusIOException, ModbusPdu
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import PDUexception

from hw_sim.links.options import Exchanging
from hw_sim.links.registers import Registers
from sortd.protocol.blocks import REPLY, REQUEST
from sortd.protocol.framing import Unframer, frame
from sortd.protocol.layout import BlockError

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Framing(Protocol):
    async def hear(self, data: bytes) -> list[bytes]:
        """Answers each request that `data` completes."""


class ModbusDialect:
    def __init__(self, registers: Registers, unit: int, rtu: bool) -> None:
        self._registers = registers
        self._unit = unit
        self._framer = FramerRTU(True, None) if rtu else FramerSocket(True, None)
        self._unread = b""

    async def hear(self, data: bytes) -> list[bytes]:
        self._unread = (self._unread + data)[-4 * self._framer.MAX_SIZE :]
        answers = []
        while request := self._next_request():
            unit, transaction = request.dev_id, request.transaction_id
            if unit == self._unit:
                response = await request.build_response(self._registers.get, self._registers.set)
                response.dev_id, response.transaction_id = unit, transaction
                answers.append(self._framer.buildFrame(response))
        return answers

    def _next_request(self) -> ModbusPdu | None:
        request: ModbusPdu | None
        try:
            used, request = self._framer.handleFrame(self._unread, 0, 0)
        except ModbusIOException as error:
            used = error.used_len or len(self._unread)
            request = PDUexception(error.dev_id, error.fcode or 0, ExcCodes.ILLEGAL_FUNCTION)
            request.transaction_id = error.transaction_id
        except struct.error:
            used, request = len(self._unread), None
        self._unread = self._unread[used:]
        return request


class SerialDialect:
    def __init__(self, controller: Exchanging, scan_s: float) -> None:
        self._controller = controller
        self._scan_s = scan_s
        self._unframer = Unframer()

    async def hear(self, data: bytes) -> list[bytes]:
        answers = []
        for contents in self._unframer.feed(data):
            try:
                request = REQUEST.decode(contents)
            except BlockError:
                continue
            if self._scan_s:
                await asyncio.sleep(-asyncio.get_running_loop().time() % self._scan_s)
            answers.append(frame(REPLY.encode(self._controller.exchange(request))))
        return answers
