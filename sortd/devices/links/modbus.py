"""Modbus requests, one at a time, encoded and decoded by pymodbus.

Its clients are not used. They retry, queue and reconnect unasked, do not keep the RTU gap, and
hide when the bytes left and arrived, which is what bounds the controller's clock.
"""

import asyncio
import logging
import struct
from time import monotonic
from typing import NamedTuple

from pymodbus import ExcCodes, ModbusException, ModbusPdu
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import PDUexception
from pymodbus.pdu.data_message import (
    PDUreadHoldingRegisters,
    PDUreadWriteMultipleRegisters,
    PDUwriteMultipleRegisters,
)

from sortd.devices.links import diagnosis
from sortd.devices.links.wire import LAST_BYTES_S, Wire
from sortd.model.errors import LinkError
from sortd.model.windows import Window

# It would log every byte of noise that it skips.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

GAP_BYTES = 3.5
SHORTEST_GAP_S = 0.00175
EXCEPTION_FLAG = 0x80


class MissingRegisters(LinkError):
    """The controller has no such addresses."""


class Response(NamedTuple):
    data: bytes
    served: Window


class ModbusClient:
    def __init__(self, wire: Wire, unit: int, timeout_s: float) -> None:
        self._wire = wire
        self._unit = unit
        self._timeout_s = timeout_s
        self._transaction = 0
        rtu = wire.byte_s > 0
        self._framer = FramerRTU(False, None) if rtu else FramerSocket(False, None)
        self._gap_s = max(GAP_BYTES * wire.byte_s, SHORTEST_GAP_S) if rtu else 0.0
        self._head_bytes, self._tail_bytes = (0, 2) if rtu else (6, 0)

    async def read(self, address: int, count: int) -> Response:
        request = PDUreadHoldingRegisters(True, self._unit, address=address, count=count)
        return await self._ask(request, count)

    async def write(self, address: int, data: bytes) -> Response:
        request = PDUwriteMultipleRegisters(
            True, self._unit, address=address, registers=_registers(data)
        )
        return await self._ask(request, 0)

    async def write_and_read(
        self, write_address: int, data: bytes, address: int, count: int
    ) -> Response:
        request = PDUreadWriteMultipleRegisters(
            True,
            self._unit,
            write_address=write_address,
            registers=_registers(data),
            address=address,
            count=count,
        )
        return await self._ask(request, count)

    async def _ask(self, request: ModbusPdu, count: int) -> Response:
        wire = self._wire
        self._transaction = self._framer.next_transaction_id(self._transaction)
        request.transaction_id = self._transaction
        sent = self._framer.buildFrame(request)
        expected_bytes = self._head_bytes + (3 + 2 * count if count else 6) + self._tail_bytes
        refusal = bytes([self._unit, request.function_code | EXCEPTION_FLAG])
        await self._keep_gap()
        wire.send(sent)
        deadline_s = wire.sent_s + (len(sent) + expected_bytes) * wire.byte_s + self._timeout_s
        give_up_s, received = deadline_s, b""
        while await wire.wait_for_more(give_up_s):
            received = wire.received.replace(sent, b"", 1)  # an RS-485 adapter's local echo
            if len(received) < expected_bytes and refusal not in received:
                continue
            response, damaged = self._find_response(received, request)
            if isinstance(response, PDUexception):
                raise self._refusal(request, response.exception_code)
            if response:
                data = struct.pack(f">{len(response.registers)}H", *response.registers)
                return Response(data, wire.between(len(sent), expected_bytes))
            hurry = damaged and len(received) >= expected_bytes and not sent.startswith(received)
            give_up_s = min(deadline_s, wire.arrived_s + LAST_BYTES_S) if hurry else deadline_s
        raise self._no_response(received)

    async def _keep_gap(self) -> None:
        give_up_s = monotonic() + self._timeout_s + 256 * self._wire.byte_s
        while (wait_s := self._wire.arrived_s + self._gap_s - monotonic()) > 0:
            if monotonic() > give_up_s:
                raise self._wire.error(
                    "the line is never silent", "Check that sortd is the only master on it."
                )
            await asyncio.sleep(wait_s)

    def _find_response(self, received: bytes, request: ModbusPdu) -> tuple[ModbusPdu | None, bool]:
        """Passes over late answers to other requests. Also says if it met damaged bytes."""
        while received := self._from_first_header(received, request):
            try:
                used, response = self._framer.handleFrame(received, self._unit, self._transaction)
            except (ModbusException, struct.error):
                return None, True
            if response is None:
                return None, used > 0
            if response.function_code & ~EXCEPTION_FLAG == request.function_code:
                return response, False
            received = received[used:]
        return None, False

    def _from_first_header(self, received: bytes, request: ModbusPdu) -> bytes:
        """An RS-485 driver can add a byte as it turns round, which pymodbus takes for a unit."""
        if not self._gap_s:
            return received
        codes = request.function_code, request.function_code | EXCEPTION_FLAG
        starts = (received.find(bytes([self._unit, code])) for code in codes)
        return received[min((at for at in starts if at >= 0), default=0) :]

    def _no_response(self, received: bytes) -> LinkError:
        is_rtu = self._gap_s > 0
        if received and not is_rtu:
            return self._wire.error(
                *diagnosis.wrong_header(received, self._transaction, self._unit)
            )
        settings = "`controller.unit`" + ", `baud`, `parity` and `stop_bits`" * is_rtu
        if received:
            return self._wire.error(
                "its answer was damaged", f"Check {settings}, and the cable and its shield."
            )
        return self._wire.error(
            f"no answer from unit {self._unit} in {self._timeout_s * 1000:g} ms",
            f"Check its power, the cable, and {settings}.",
        )

    def _refusal(self, request: ModbusPdu, code: int) -> LinkError:
        function = request.function_code
        if code == ExcCodes.ILLEGAL_FUNCTION and isinstance(request, PDUreadWriteMultipleRegisters):
            return self._wire.error(
                f"it does not offer Modbus function {function}",
                "Set `controller.read_write: false`, to use functions 16 and 3.",
            )
        if code == ExcCodes.ILLEGAL_ADDRESS:
            # The block to read has been found before anything is written.
            key = "write_address" if request.registers else "read_address"
            first = getattr(request, "write_address", request.address)
            last = first + (len(request.registers) or request.count) - 1
            return self._wire.error(
                f"it has no holding registers {first} to {last}",
                f"Check `controller.{key}`, which counts from 0, and the size of the PLC's array.",
                MissingRegisters,
            )
        names = {each.value: each.name.lower().replace("_", " ") for each in ExcCodes}
        return self._wire.error(
            f"it refused function {function} with exception {code} ({names.get(code, 'unknown')})",
            "Check `controller.unit`, and the PLC's diagnostics.",
        )


def _registers(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f">{len(data) // 2}H", data)
