"""The messages between `producer.c` and the simulated camera, one to a packet."""

import struct
from enum import IntEnum

REQUEST = struct.Struct("3Q")  # operation, address, size; then the bytes to write
REPLY = struct.Struct("i")  # status; then the bytes read
# id, ticks, offset, size, width, height, row padding, pixel format, incomplete. It comes with a
# descriptor, in which the pixels are at that offset.
FRAME = struct.Struct("9Q")


class Operation(IntEnum):
    OPEN = 0  # the reply comes with the socket on which frames arrive
    CLOSE = 1
    READ = 2
    WRITE = 3
    RESERVE = 4  # the address is the size of all the consumer's buffers
    FREQUENCY = 5


class TransportStatus(IntEnum):
    """GenTL's error codes, which the producer passes on."""

    OK = 0
    ACCESS_DENIED = -1005
    INVALID_ADDRESS = -1015
    RESOURCE_EXHAUSTED = -1020


def socket_address(serial: str) -> str:
    """An abstract socket, so that a service with a private /tmp can reach it."""
    return f"\0hw-sim-camera/{serial}"
