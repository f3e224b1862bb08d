"""Turns a dataclass into 16-bit registers and back, so that each block is declared only once."""

import binascii
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Generic, TypeVar

Block = TypeVar("Block")


class BlockError(ValueError):
    """The bytes are not one whole block: damaged, half written, or of another map."""


def u16(meaning: str, default: int = 0) -> Any:
    return field(default=default, metadata={"code": "H", "meaning": meaning})


def u32(meaning: str, default: int = 0) -> Any:
    return field(default=default, metadata={"code": "I", "meaning": meaning})


def slots(entry: type, capacity: int, meaning: str) -> Any:
    """A count register followed by room for `capacity` entries. Slots end a block."""
    return field(default=(), metadata={"entry": entry, "capacity": capacity, "meaning": meaning})


def crc16(data: bytes) -> int:
    """CRC-16/CCITT-FALSE. It starts from 0xFFFF, so that cleared registers do not pass."""
    return binascii.crc_hqx(data, 0xFFFF)


@dataclass(frozen=True)
class Register:
    """One row of a register map. The rows of an entry have offsets from the start of its slot."""

    offset: int
    name: str
    size: int
    meaning: str


class Fields:
    """The plain numbers of a dataclass, in order."""

    def __init__(self, shape: type) -> None:
        self.shape = shape
        self._fields = [each for each in fields(shape) if "code" in each.metadata]
        codes = "".join(each.metadata["code"] for each in self._fields)
        self.values = attrgetter(*(each.name for each in self._fields))
        # Little-endian packing gives the low word first, once each register's bytes are swapped.
        self.structs = {False: struct.Struct(">" + codes), True: struct.Struct("<" + codes)}
        self.size_bytes = self.structs[False].size

    def registers(self) -> Iterator[Register]:
        offset = 0
        for each in self._fields:
            size = struct.calcsize(">" + each.metadata["code"]) // 2
            yield Register(offset, each.name, size, each.metadata["meaning"])
            offset += size


@dataclass(frozen=True)
class Slots:
    name: str
    meaning: str
    entry: Fields
    capacity: int
    offset: int  # of the count register


class Layout(Generic[Block]):
    """A block on the wire: its numbers, its slots, and a CRC of all the registers before it."""

    def __init__(self, shape: type[Block]) -> None:
        self._shape = shape
        self.header = Fields(shape)
        self.slots: list[Slots] = []
        offset = self.header.size_bytes // 2
        for each in fields(shape):  # type: ignore[arg-type]
            if "entry" in each.metadata:
                entry, capacity = Fields(each.metadata["entry"]), each.metadata["capacity"]
                self.slots.append(
                    Slots(each.name, each.metadata["meaning"], entry, capacity, offset)
                )
                offset += 1 + capacity * entry.size_bytes // 2
        self.size = offset + 1

    def registers(self) -> Iterator[Register]:
        yield from self.header.registers()
        for group in self.slots:
            size = group.capacity * group.entry.size_bytes // 2
            yield Register(group.offset, f"{group.name}_used", 1, "How many slots are filled.")
            yield Register(group.offset + 1, group.name, size, group.meaning)
        yield Register(self.size - 1, "crc", 1, "Of the registers before it.")

    def encode(self, block: Block, low_word_first: bool = False) -> bytes:
        """The block as registers, each with its high byte first, as Modbus sends them."""
        data = bytearray(2 * self.size - 2)
        self.header.structs[low_word_first].pack_into(data, 0, *self.header.values(block))
        for group in self.slots:
            entries = getattr(block, group.name)
            if len(entries) > group.capacity:
                raise BlockError(f"{len(entries)} {group.name} do not fit {group.capacity} slots")
            data[2 * group.offset + (not low_word_first)] = len(entries)
            for index, entry in enumerate(entries):
                at = 2 * group.offset + 2 + index * group.entry.size_bytes
                group.entry.structs[low_word_first].pack_into(data, at, *group.entry.values(entry))
        body = _swap_bytes(bytes(data)) if low_word_first else bytes(data)
        return body + crc16(body).to_bytes(2)

    def decode(self, data: bytes, low_word_first: bool = False) -> Block:
        if len(data) != 2 * self.size:
            raise BlockError(f"the block has {len(data)} bytes, not {2 * self.size}")
        if crc16(data) != 0:
            raise BlockError("the block's CRC is wrong")
        body = _swap_bytes(data) if low_word_first else data
        values = list(self.header.structs[low_word_first].unpack_from(body))
        for group in self.slots:
            start = 2 * group.offset + 2
            used = int.from_bytes(data[start - 2 : start])
            if used > group.capacity:
                raise BlockError(f"the block claims {used} {group.name} in {group.capacity} slots")
            filled = body[start : start + used * group.entry.size_bytes]
            rows = group.entry.structs[low_word_first].iter_unpack(filled)
            values.append(tuple(group.entry.shape(*row) for row in rows))
        return self._shape(*values)


def _swap_bytes(data: bytes) -> bytes:
    swapped = bytearray(len(data))
    swapped[0::2], swapped[1::2] = data[1::2], data[0::2]
    return bytes(swapped)
