"""Makes the link that the line file names. Nothing is opened until the first exchange."""

from sortd.devices.links.link import Link
from sortd.devices.links.modbus_link import ModbusLink
from sortd.devices.links.serial_link import SerialLink
from sortd.devices.links.serial_wire import SerialWire
from sortd.devices.links.tcp_wire import TcpWire
from sortd.devices.links.wire import Wire
from sortd.protocol.blocks import REPLY, REQUEST, Reply, Request
from sortd.protocol.handshake import ANSWER, QUESTION, Answer, Question
from sortd.settings.line import ControllerSettings


def open_link(settings: ControllerSettings) -> Link[Request, Reply]:
    if settings.link == "serial":
        return SerialLink(_wire(settings), settings.timeout_s)
    return ModbusLink(_wire(settings), settings, REQUEST, REPLY)


def open_result_link(settings: ControllerSettings) -> Link[Answer, Question]:
    return ModbusLink(_wire(settings), settings, ANSWER, QUESTION)


def _wire(settings: ControllerSettings) -> Wire:
    if settings.link in ("serial", "modbus-rtu"):
        return SerialWire(str(settings.device), settings.baud, settings.parity)
    return TcpWire(settings.host, settings.port, settings.timeout_s)
