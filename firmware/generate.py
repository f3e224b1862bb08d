"""Writes the register map into the firmware, the PLC program and the manual.

Run `python -m firmware.generate` after changing sortd/protocol.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

from sortd.model.states import LineState
from sortd.protocol import blocks
from sortd.protocol.blocks import REPLY, REQUEST, Input, Output, PulseFlag, PulseMode, Result
from sortd.protocol.handshake import ANSWER, HANDSHAKE_VERSION, QUESTION, AnswerReason
from sortd.protocol.layout import Fields, Layout

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Generated from sortd/protocol by `python -m firmware.generate`. Do not edit."
SECTION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PLC_CONSTANTS = re.compile(
    r"^(VAR CONSTANT \(\* generated \*\)\n).*?(^END_VAR$)(.*?^END_FUNCTION)", re.S | re.M
)
# Each uses only what those before it declare.
PLC_FILES = [
    ROOT / f"firmware/plc/{name}.st"
    for name in ("blocks", "belt", "guard", "fork", "gates", "controller", "result")
]
ENUMS = {
    "OUTPUT": Output,
    "PULSE_MODE": PulseMode,
    "PULSE_FLAG": PulseFlag,
    "INPUT": Input,
    "RESULT": Result,
}

Table = Layout[Any] | Fields


def tables(*layouts: Layout[Any]) -> Iterator[tuple[str, Table]]:
    """Each block by name, after the entries of its slots."""
    for layout in layouts:
        for group in layout.slots:
            yield group.entry.shape.__name__, group.entry
        yield layout.header.shape.__name__, layout


def size_of(table: Table) -> int:
    return sum(register.size for register in table.registers())


def enum_constants() -> Iterator[tuple[str, int]]:
    for prefix, kind in ENUMS.items():
        for member in kind:
            yield f"{prefix}_{member.name}", member.value


def c_header() -> str:
    lines = [f"// {NOTICE}", "#pragma once", "", '#include "big_endian.h"', ""]
    lines.append(f"constexpr uint32_t WORD_ORDER_MARK = {blocks.WORD_ORDER_MARK:#x};")
    sizes = ("MAP_VERSION", blocks.MAP_VERSION), ("COMMAND_SLOTS", blocks.COMMAND_SLOTS)
    lines += [f"constexpr uint16_t {name} = {value};" for name, value in sizes]
    lines += [f"constexpr uint8_t {name} = {value};" for name, value in enum_constants()]
    entries = {group.name: group for layout in (REQUEST, REPLY) for group in layout.slots}
    for name, table in tables(REQUEST, REPLY):
        lines += ["", f"struct {name} {{"]
        for register in table.registers():
            if group := entries.get(register.name):
                lines.append(f"  {group.entry.shape.__name__} {group.name}[{group.capacity}];")
            else:
                lines.append(f"  Register{16 * register.size} {register.name};")
        lines += ["};", f'static_assert(sizeof({name}) == {2 * size_of(table)}, "padded");']
    return "\n".join(lines) + "\n"


def plc_constants() -> Iterator[tuple[str, str, int | str]]:
    """Each constant's name, type and value."""
    yield "MAP_VERSION", "WORD", blocks.MAP_VERSION
    yield "HANDSHAKE_VERSION", "WORD", HANDSHAKE_VERSION
    yield "WORD_ORDER_MARK", "UDINT", f"16#{blocks.WORD_ORDER_MARK:X}"
    for name in ("MAX_GATES", "MAX_NOZZLES", "PULSE_SLOTS", "COMMAND_SLOTS"):
        yield name, "INT", getattr(blocks, name)
    for name, value in enum_constants():
        yield name, "WORD", value
    for name, table in tables(REQUEST, REPLY, ANSWER, QUESTION):
        yield f"{name.upper()}_SIZE", "INT", size_of(table)
        for register in table.registers():
            yield f"{name}_{register.name}".upper(), "INT", register.offset


def structured_text(text: str) -> str:
    """Gives each block the constants that it uses: not every compiler has global constants."""

    def fill(found: re.Match[str]) -> str:
        used = set(re.findall(r"\w+", found[3]))
        rows = [
            f"    {name} : {kind} := {value};\n"
            for name, kind, value in plc_constants()
            if name in used
        ]
        return found[1] + "".join(rows) + found[2] + found[3]

    return PLC_CONSTANTS.sub(fill, text)


def register_table(table: Table) -> str:
    rows = ["| Registers | Name | Meaning |\n|--:|---|---|\n"]
    for register in table.registers():
        last = f"–{register.offset + register.size - 1}" * (register.size > 1)
        rows.append(f"| {register.offset}{last} | `{register.name}` | {register.meaning} |\n")
    return "".join(rows)


def value_list(kind: type[IntEnum]) -> str:
    return ", ".join(f"{member.value} `{member.name}`" for member in kind) + ".\n"


def manual(text: str) -> str:
    sections = {
        name: register_table(table) for name, table in tables(REQUEST, REPLY, ANSWER, QUESTION)
    }
    for kind in (LineState, *ENUMS.values(), AnswerReason):
        sections[kind.__name__] = value_list(kind)
    text = SECTION.sub(lambda found: found[1] + sections.pop(found[2]) + found[3], text)
    if sections:
        raise ValueError(f"the manual has no place for {', '.join(sections)}")
    return text


def generated_files() -> dict[Path, str]:
    protocols = ROOT / "docs/protocols.md"
    return {
        ROOT / "firmware/sortd_arduino/register_map.h": c_header(),
        **{path: structured_text(path.read_text(encoding="utf-8")) for path in PLC_FILES},
        protocols: manual(protocols.read_text(encoding="utf-8")),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
