"""Features laid out as registers, and the GenICam XML that describes them."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from uuid import UUID
from xml.etree.ElementTree import Element, SubElement, tostring

FIRST_REGISTER = 0x1000
REGISTER_SPACING = 64
XML_ADDRESS = 0x10000


class Kind(Enum):
    INTEGER = "Integer"
    FLOAT = "Float"
    CHOICE = "Enumeration"
    FLAG = "Boolean"
    COMMAND = "Command"
    TEXT = "StringReg"


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    default: float | str = 0
    limits: tuple[float, float | str] | None = None  # a name stands for that feature's value
    step: int = 1
    choices: Mapping[str, int] = field(default_factory=dict)
    locked_by: str | None = None  # a feature that must be zero for this one to be written
    writable: bool = True
    selects: tuple[str, ...] = ()  # features that have a value for each of its choices

    def pack(self, value: float | str) -> bytes:
        if self.kind is Kind.TEXT:
            return struct.pack(f"{REGISTER_SPACING}s", str(value).encode())
        number = self.choices[value] if isinstance(value, str) else value
        return struct.pack("<d" if self.kind is Kind.FLOAT else "<q", number)

    def unpack(self, data: bytes) -> float | str:
        number: float = struct.unpack("<d" if self.kind is Kind.FLOAT else "<q", data)[0]
        return next((name for name, code in self.choices.items() if code == number), number)


def lay_out(features: list[Feature]) -> dict[int, Feature]:
    return {FIRST_REGISTER + REGISTER_SPACING * index: each for index, each in enumerate(features)}


def describe(registers: dict[int, Feature], vendor: str) -> bytes:
    root = Element(
        "RegisterDescription",
        xmlns="http://www.genicam.org/GenApi/Version_1_1",
        ModelName="Camera",
        VendorName=vendor,
        StandardNameSpace="None",
        SchemaMajorVersion="1",
        SchemaMinorVersion="1",
        SchemaSubMinorVersion="0",
        MajorVersion="1",
        MinorVersion="0",
        SubMinorVersion="0",
        ProductGuid=str(UUID(int=1)),
        VersionGuid=str(UUID(int=2)),
    )
    category = SubElement(root, "Category", Name="Root")
    for address, feature in registers.items():
        _add(category, pFeature=feature.name)
        _describe_feature(root, address, feature)
    SubElement(root, "Port", Name="Device")
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _describe_feature(root: Element, address: int, feature: Feature) -> None:
    node = SubElement(root, feature.kind.value, Name=feature.name)
    access = {"AccessMode": "RW" if feature.writable else "RO", "pPort": "Device"}
    if feature.kind is Kind.TEXT:
        _add(node, Address=address, Length=REGISTER_SPACING, **access)
        return

    is_float = feature.kind is Kind.FLOAT
    register = SubElement(root, "FloatReg" if is_float else "IntReg", Name=f"{feature.name}Reg")
    _add(register, Address=address, Length=8, **access, Cachable="NoCache")
    _add(register, Sign=None if is_float else "Signed", Endianess="LittleEndian")

    _add(node, pIsLocked=feature.locked_by and f"{feature.locked_by}Reg")
    for name, code in feature.choices.items():
        _add(SubElement(node, "EnumEntry", Name=name), Value=code)
    _add(node, pValue=f"{feature.name}Reg")
    for name in feature.selects:
        _add(node, pSelected=name)
    if feature.kind is Kind.COMMAND:
        _add(node, CommandValue=1)
    if feature.limits:
        lowest, highest = feature.limits
        _add(node, Min=lowest, **{"pMax" if isinstance(highest, str) else "Max": highest})
        _add(node, Inc=None if is_float else feature.step)


def _add(parent: Element, **children: object) -> None:
    for tag, text in children.items():
        if text is not None:
            SubElement(parent, tag).text = str(text)
