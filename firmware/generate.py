"""Writes the register map into the firmware, the PLC program and the manual.

Run `python -m firmware.generate` after changing sortd/protocol.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

from sortd.model.states import LineState
from sortd.protocol.blocks import (
    MAP_VERSION,
    MAX_GATES,
    REPLY,
    REQUEST,
    SLOTS,
    WORD_ORDER_MARK,
    Input,
    Output,
    Result,
)
from sortd.protocol.handshake import ANSWER, QUESTION, AnswerReason
from sortd.protocol.layout import Fields, Layout

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "Generated from sortd/protocol by `python -m firmware.generate`. Do not edit."
SECTION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

Table = Layout[Any] | Fields


def tables(*layouts: Layout[Any]) -> Iterator[tuple[str, Table]]:
    """Each block by name, after the entries of its slots."""
    for layout in layouts:
        for group in layout.slots:
            yield group.entry.shape.__name__, group.entry
        yield layout.header.shape.__name__, layout


def size_of(table: Table) -> int:
    return sum(register.size for register in table.registers())


def constants() -> Iterator[tuple[str, int]]:
    yield from (("MAP_VERSION", MAP_VERSION), ("MAX_GATES", MAX_GATES), ("SLOTS", SLOTS))
    for kind in (Output, Input, Result):
        for member in kind:
            yield f"{kind.__name__.upper()}_{member.name}", member.value


def c_header() -> str:
    lines = [f"// {NOTICE}", "#pragma once", "", '#include "big_endian.h"', ""]
    lines.append(f"constexpr uint32_t WORD_ORDER_MARK = {WORD_ORDER_MARK:#x};")
    lines += [f"constexpr uint16_t {name} = {value};" for name, value in constants()]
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


def structured_text() -> str:
    lines = [f"(* {NOTICE} *)", "VAR_GLOBAL CONSTANT"]
    lines.append(f"    WORD_ORDER_MARK : UDINT := 16#{WORD_ORDER_MARK:X};")
    for name, value in constants():
        kind = "WORD" if name.startswith(("INPUT", "OUTPUT")) else "INT"
        lines.append(f"    {name} : {kind} := {value};")
    for name, table in tables(REQUEST, REPLY):
        lines += ["", f"    {name.upper()}_SIZE : INT := {size_of(table)};"]
        for register in table.registers():
            lines.append(f"    {name.upper()}_{register.name.upper()} : INT := {register.offset};")
    return "\n".join([*lines, "END_VAR", ""])


def register_table(table: Table) -> str:
    rows = [
        f"| {register.offset} | {register.size} | `{register.name}` | {register.meaning} |\n"
        for register in table.registers()
    ]
    return "| Offset | Registers | Name | Meaning |\n|--:|--:|---|---|\n" + "".join(rows)


def value_list(kind: type[IntEnum]) -> str:
    return ", ".join(f"{member.value} `{member.name}`" for member in kind) + ".\n"


def manual(text: str) -> str:
    sections = {
        name: register_table(table) for name, table in tables(REQUEST, REPLY, ANSWER, QUESTION)
    }
    for kind in (LineState, Output, Input, Result, AnswerReason):
        sections[kind.__name__] = value_list(kind)
    text = SECTION.sub(lambda found: found[1] + sections.pop(found[2]) + found[3], text)
    if sections:
        raise ValueError(f"the manual has no place for {', '.join(sections)}")
    return text


def generated_files() -> dict[Path, str]:
    protocols = ROOT / "docs/protocols.md"
    return {
        ROOT / "firmware/sortd_uno/register_map.h": c_header(),
        ROOT / "firmware/plc/register_map.st": structured_text(),
        protocols: manual(protocols.read_text(encoding="utf-8")),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
