"""Says why what was read is not the controller's block: (cause, remedy)."""

import struct

from sortd.protocol.blocks import MAP_VERSION, REPLY, REQUEST, WORD_ORDER_MARK

HIGH_WORD, LOW_WORD = divmod(WORD_ORDER_MARK, 0x1_0000)
MARKS = {
    False: struct.pack(">HH", HIGH_WORD, LOW_WORD),
    True: struct.pack(">HH", LOW_WORD, HIGH_WORD),
}
WORD_ORDERS = {False: "high-first", True: "low-first"}
MARK_AT_BYTE = 2
HEAD_REGISTERS = 3  # the version and the mark, with which every version of the map begins
TCP_HEADER = struct.Struct(">HHHB")  # transaction, protocol (always 0), length, unit

Problem = tuple[str, str]


def wrong_version(data: bytes, needed: int = MAP_VERSION) -> Problem | None:
    version = int.from_bytes(data[:2])
    if version == needed:
        return None
    return (
        f"it has version {version} of the register map, and this sortd needs version {needed}",
        "Load the firmware or the PLC program that came with this sortd, as docs/firmware.md"
        f" describes. On Modbus, its blocks take {REQUEST.size} and {REPLY.size} registers."
        if needed == MAP_VERSION
        else "Bring the PLC's program to the result handshake in docs/protocols.md.",
    )


def wrong_setup(data: bytes, address: int, low_word_first: bool) -> Problem | None:
    """What the word-order mark gives away. Reading again would not cure any of these."""
    for is_low_first, mark in MARKS.items():
        at = data.find(mark)
        if at == MARK_AT_BYTE and is_low_first == low_word_first:
            return wrong_version(data)
        if at == MARK_AT_BYTE:
            return (
                f"its word order is {WORD_ORDERS[is_low_first]}",
                f"Set `controller.word_order: {WORD_ORDERS[is_low_first]}`.",
            )
    for mark in MARKS.values():
        at = data.find(mark)
        if at >= 0 and at % 2 == 0:
            found = address + (at - MARK_AT_BYTE) // 2
            return (
                f"its block starts at address {found}, not {address}",
                f"Set `controller.read_address: {found}`, and move `write_address` by as much."
                " sortd counts addresses from 0, and some PLCs from 1.",
            )
        if data[MARK_AT_BYTE : MARK_AT_BYTE + 4] == mark[::-1]:
            return (
                "the two bytes of each of its registers are swapped",
                "Turn off byte swapping in the PLC's Modbus server or the gateway.",
            )
    return None


def no_block(data: bytes, address: int, version: int) -> Problem:
    """For registers whose CRC stayed wrong, however often they were read."""
    if not any(data):
        return (
            f"the registers at address {address} are all 0",
            "Check `controller.read_address`, and that the PLC's program is running.",
        )
    if wrong_version(data, version):
        return (
            f"the registers at address {address} do not hold the block that this link reads",
            "Check `controller.link` and `controller.read_address`, which counts from 0.",
        )
    return (
        "the CRC of its block is wrong every time",
        "Check `controller.link` and the cable, and that the PLC writes the whole block at once.",
    )


def wrong_header(answer: bytes, transaction: int, unit: int) -> Problem:
    """For bytes that TCP delivered and that were not the answer. No cable can damage those."""
    found, protocol, _, found_unit = TCP_HEADER.unpack_from(answer.ljust(TCP_HEADER.size, b"\xff"))
    if protocol:
        return (
            "what it answers is not Modbus TCP",
            "Check `controller.host` and `controller.port`. A serial gateway must be set to convert"
            " Modbus TCP to RTU, and not to pass the bytes through.",
        )
    if found != transaction:
        return (
            f"it answers transaction id {transaction} with id {found}",
            "The PLC or its gateway must repeat the id. Check the gateway's mode and firmware.",
        )
    if found_unit != unit:
        return (
            f"it answers a request for unit {unit} as unit {found_unit}",
            f"Set `controller.unit: {found_unit}`.",
        )
    return (
        "its answer does not fit the request",
        "Check the PLC's Modbus server, and any gateway on the way to it.",
    )


def no_echo(write_address: int) -> Problem:
    return (
        f"it does not echo the nonce written at address {write_address}",
        "Check `controller.write_address`, that the PLC is in RUN, and that no other sortd is"
        " writing to it.",
    )
