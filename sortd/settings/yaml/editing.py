"""Changing values in a line file or a recipe.

Only the text of what changed is replaced. A round trip through ruamel.yaml would indent the file
afresh, and move or lose the comments next to a key that comes or goes.
"""

import copy
import io
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.resolver import VersionedResolver

from sortd.settings.files import kind_of, parse_as
from sortd.settings.mistakes import folded, folded_word
from sortd.settings.saving import write_atomically
from sortd.settings.yaml.document import NULLS, parse, read_text

# Values are as a person would type them, such as "250 mm". None removes a key. A mapping replaces
# the section, whose remaining keys keep their comments.
Changes = Mapping[tuple[str, ...], Any]

# Their keys are names that people chose, in which a hyphen is not an underscore.
_NAMING_SECTIONS = {"lanes", "lane_errors", "passes", "favour", "strokes", "gates", "nodes"}


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


class _EverythingIsText(VersionedResolver):
    """So that `10` and `no` are written without quotes."""

    @property
    def versioned_resolver(self) -> Any:
        return {}


def update_yaml(path: Path, changes: Changes) -> None:
    """Leaves the file as it was unless the result is valid."""
    write_atomically(path, edited(read_text(path), path, changes).encode())


def edited(text: str, path: Path, changes: Changes) -> str:
    kind, newline = kind_of(text, path), "\r\n" if "\r\n" in text else "\n"
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).removesuffix("\n") + "\n"
    old, _ = parse(text, path)
    new = copy.deepcopy(old)
    for keys, value in changes.items():
        _change(new, (), keys, _as_text(value))
    root = YAML(typ="base", pure=True).compose(text)
    if root.flow_style:
        text = as_yaml(new)
    else:
        for start, end, insert in reversed(list(_splices(text, root, old, new))):
            text = text[:start] + insert + text[end:]
    parse_as(kind, text, path)
    return text.replace("\n", newline)


def as_yaml(values: Mapping[str, Any], flow: bool = False) -> str:
    """Names are quoted only where sortd would misread them."""
    yaml, output = YAML(typ="base", pure=True), io.StringIO()
    yaml.Resolver, yaml.width = _EverythingIsText, 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.serialize(_node(_as_text(values), flow, outermost=True), output)
    return output.getvalue()


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_text(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return list(map(_as_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def _node(value: Any, flow: bool, outermost: bool = False) -> Any:
    if isinstance(value, dict):
        pairs = [(_node(key, flow), _node(inner, flow)) for key, inner in value.items()]
        return MappingNode("tag:yaml.org,2002:map", pairs, flow_style=flow and not outermost)
    if isinstance(value, list):  # bands and matrix rows read best on a line each
        items = [_node(item, True) for item in value]
        return SequenceNode("tag:yaml.org,2002:seq", items, flow_style=flow)
    return ScalarNode("tag:yaml.org,2002:str", value, style="'" if value in NULLS else None)


def _change(
    section: dict[str, Any], at: tuple[str, ...], keys: tuple[str, ...], value: Any
) -> None:
    key, inner_at = _as_typed(section, at, keys[0]), (*at, keys[0])
    if not keys[1:] and not isinstance(value, dict):
        section[key] = value
        if value is None:
            del section[key]
        return
    if not isinstance(section.get(key), dict):
        if value is None:
            return
        section[key] = {}
    inner = section[key]
    if keys[1:]:
        _change(inner, inner_at, keys[1:], value)
        return
    for name in set(inner) - {_as_typed(inner, inner_at, name) for name in value}:
        del inner[name]
    for name, each in value.items():
        _change(inner, inner_at, (name,), each)


def _as_typed(section: dict[str, Any], at: tuple[str, ...], key: str) -> str:
    named = _NAMING_SECTIONS.intersection(at[-1:]) or at[:1] == ("passes",)
    same = folded if named else folded_word
    return next((typed for typed in section if same(typed) == same(key)), key)


def _splices(
    text: str, section: Any, old: dict[str, Any], new: dict[str, Any]
) -> Iterator[_Splice]:
    """What turns the text of a block mapping from the old values to the new, in order."""
    indent = " " * section.start_mark.column
    for key, value in section.value:
        name, start, end = key.value, key.start_mark.index, _end(text, key, value)
        line_start, line_end = text.rfind("\n", 0, start) + 1, text.index("\n", end)
        if name not in new:
            yield _Splice(line_start, line_end + 1, "")
        elif old[name] == new[name]:
            continue
        elif _is_block(value) and isinstance(old[name], dict) and isinstance(new[name], dict):
            yield from _splices(text, value, old[name], new[name])
        else:
            flow = not isinstance(value, ScalarNode) and not _is_block(value)
            entry = textwrap.indent(as_yaml({name: new[name]}, flow), indent)
            first, _, rest = entry.partition("\n")
            if comment := text[end:line_end].strip():
                column = text.index("#", end) - text.rfind("\n", 0, end) - 1
                first = f"{first + ' ':<{column}}{comment}"
            yield _Splice(line_start, line_end + 1, f"{first}\n{rest}")
    if added := {name: value for name, value in new.items() if name not in old}:
        yield _Splice(line_end + 1, line_end + 1, textwrap.indent(as_yaml(added), indent))


def _is_block(node: Any) -> bool:
    return not isinstance(node, ScalarNode) and not node.flow_style


def _end(text: str, key: Any, value: Any) -> int:
    """Where an entry's text ends. The parser's own marks run on over comments and blank lines."""
    if isinstance(value, ScalarNode) and not value.value and not value.style:
        return text.index(":", key.end_mark.index) + 1
    if not _is_block(value):
        return len(text[: value.end_mark.index].rstrip())
    last = value.value[-1]
    return _end(text, *last) if isinstance(value, MappingNode) else _end(text, key, last)
