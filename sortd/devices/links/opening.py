"""Makes the link that the line file names. Nothing is opened until the first exchange."""

from typing import cast

from sortd.devices.links.link import Link
from sortd.devices.links.modbus_link import ModbusLink
from sortd.devices.links.serial_link import SerialLink
from sortd.devices.links.serial_wire import SerialWire
from sortd.devices.links.tcp_wire import TcpWire
from sortd.devices.links.wire import Wire
from sortd.model.errors import InputError
from sortd.settings.line import ControllerSettings
from sortd.tracking.dialects import Dialect, Read, Written


def open_link(settings: ControllerSettings, dialect: Dialect[Written, Read]) -> Link[Written, Read]:
    if settings.kind.framing == "modbus":
        return ModbusLink(_wire(settings), settings, dialect.writes, dialect.reads)
    # The table of links pairs this framing only with the dialect that the firmware speaks.
    return cast(Link[Written, Read], SerialLink(_wire(settings), settings.timeout_s))


def _wire(settings: ControllerSettings) -> Wire:
    if settings.kind.wire == "serial-port":
        return SerialWire(settings)
    if not settings.model_fields_set & {"host", "port"}:
        raise InputError(
            "the line file does not say where the PLC is",
            'Under "controller:", add "host:" with its address.',
        )
    return TcpWire(settings.host, settings.port, settings.timeout_s)
