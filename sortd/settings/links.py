"""Every way of reaching a controller. A new link is a new row here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

RESONATOR_ERROR = 0.01
FIRMWARE_BAUD = 500_000


@dataclass(frozen=True, slots=True)
class LinkKind:
    wire: Literal["ethernet", "serial-port"]
    framing: Literal["modbus", "cobs"]
    dialect: Literal["gates", "handshake"]  # see tracking/dialects.py
    is_plc: bool = True  # else a microcontroller, which has no scan and keeps time by a resonator


LINKS = {
    "modbus-tcp": LinkKind("ethernet", "modbus", "gates"),
    "modbus-rtu": LinkKind("serial-port", "modbus", "gates"),
    "serial": LinkKind("serial-port", "cobs", "gates", is_plc=False),
    "modbus-result": LinkKind("ethernet", "modbus", "handshake"),
}

if TYPE_CHECKING:
    LinkName = str
else:
    LinkName = Literal[*LINKS]  # pydantic and typer take their choices from it
