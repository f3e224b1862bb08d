"""Reads a scenario from YAML and the command line, and says where it is wrong."""

import difflib
import io
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, MappingNode, Node, SequenceNode
from ruamel.yaml.error import YAMLError

from hw_sim.errors import BadInput
from hw_sim.scenario import Scenario

MAX_BYTES = 100_000
MAX_VALUES = 20_000
MAX_DEPTH = 8
OPTIONS = {"rate_per_s": "rate", "scan_ms": "scan", "max_error": "max-error", "line_file": "line"}

Keys = tuple[str | int, ...]


def load_scenario(path: Path | None, **options: Any) -> Scenario:
    """Options that are not None replace what the file says."""
    lines: dict[Keys, int] = {}
    typed = _read(path, lines) if path else {}
    if "belt" in typed:
        raise BadInput(f"{path}: this is a line file, not a scenario", "Give it with --line.")
    options = {key: value for key, value in options.items() if value is not None}
    try:
        scenario = Scenario.model_validate(typed | options)
    except ValidationError as error:
        first = error.errors()[0]
        keys, cause = first["loc"], first["msg"].removeprefix("Value error, ")
        if keys == ("max_error",):
            cause = "write it as a percentage, such as 5%"
        if keys[0] in options:
            raise BadInput(f"--{OPTIONS.get(str(keys[0]), keys[0])}: {cause}") from None
        line = next((lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in lines), 1)
        where = f"{path}:{line}: {'.'.join(map(str, keys))}"
        if first["type"] == "extra_forbidden":
            raise BadInput(f"{where}: there is no such key", _suggestion(keys)) from None
        raise BadInput(f"{where}: {cause}") from None
    return _beside(path.parent, scenario, options) if path else scenario


def is_line_file(path: Path) -> bool:
    return "belt" in _read(path, {})


def _beside(folder: Path, scenario: Scenario, options: dict[str, Any]) -> Scenario:
    """A path in the file starts from the file's folder."""
    paths: dict[str, Any] = {
        key: folder / path
        for key in ("photos", "recording", "line_file")
        if (path := getattr(scenario, key)) and key not in options
    }
    if device := scenario.controller.device:
        paths["controller"] = scenario.controller.model_copy(
            update={"device": folder.absolute() / device}
        )
    return scenario.model_copy(update=paths)


def yaml_text(mapping: dict[str, Any]) -> str:
    text = io.StringIO()
    YAML().dump(mapping, text)
    return text.getvalue()


def _read(path: Path, lines: dict[Keys, int]) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise BadInput(f"{path}: the file is over {MAX_BYTES // 1000} kB")
        root = YAML(typ="base").compose(text)
    except OSError as error:
        raise BadInput(f"{path}: cannot read the scenario: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: the text is not UTF-8", "Save it as UTF-8.") from None
    except RecursionError:
        raise BadInput(f"{path}: it is nested over {MAX_DEPTH} deep") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise BadInput(
            f"{path}:{mark.line + 1 if mark else 1}: {getattr(error, 'problem', 'it is not YAML')}",
            "Indent with spaces, not tabs, and write `key: value`.",
        ) from None
    if root is not None and not isinstance(root, MappingNode):
        raise BadInput(f"{path}:1: a scenario is lines of `key: value`")
    return {} if root is None else dict(_plain(root, (), path, lines))


def _plain(node: Node, keys: Keys, path: Path, lines: dict[Keys, int]) -> Any:
    """Every value stays text, for the model to convert."""
    if len(keys) > MAX_DEPTH or len(lines) > MAX_VALUES:
        raise BadInput(f"{path}: it is nested over {MAX_DEPTH} deep, or has too many values")
    lines.setdefault(keys, node.start_mark.line + 1)
    if isinstance(node, SequenceNode):
        return [_plain(item, (*keys, index), path, lines) for index, item in enumerate(node.value)]
    if not isinstance(node, MappingNode):
        return None if node.value in ("", "null", "~") else node.value
    mapping = {}
    for key_node, value_node in node.value:
        key, line = str(key_node.value).lower(), key_node.start_mark.line + 1
        if key in mapping:
            raise BadInput(f'{path}:{line}: "{key}" is given twice', "Keep one of them.")
        lines[*keys, key] = line
        mapping[key] = _plain(value_node, (*keys, key), path, lines)
    return mapping


def _suggestion(keys: Keys) -> str:
    section: Any = Scenario()
    for key in keys[:-1]:
        section = getattr(section, str(key), None)
    if not isinstance(section, BaseModel):
        return "docs/simulator.md lists the keys."
    known = list(type(section).model_fields)
    guesses = difflib.get_close_matches(str(keys[-1]), known, n=1, cutoff=0.5)
    return f'Did you mean "{guesses[0]}"?' if guesses else f"The keys are {', '.join(known)}."
