"""YAML text to plain data, with the line of every key.

Every scalar but null stays text, so that `01`, `no` and `1.10` reach the models as they were typed.
"""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from sortd.model.errors import InputError
from sortd.settings.mistakes import Keys, Source

MAX_BYTES = 100_000
MAX_DEPTH = 10
NULLS = ("~", "null", "Null", "NULL")

# YAML's own messages seldom name these slips, and often point at the line after.
_SLIPS = (
    (r"[^#]*\t", "there is a tab on this line", "replace it with spaces"),
    (r"\s*```", "this line of backticks is not part of the settings", "delete it"),
    (r"(?: *|[^#:]*:)[^\S \t]", "there is a no-break space on this line", "retype its spaces"),
    (r"\s*[^\s#:]+:[^\s:][^:]*$", "there is no space after the colon", 'write "key: value"'),
    (r"\s*\w[^#:=]*=", "this line has = in place of a colon", 'write "key: value"'),
)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
        raise InputError(cause, "check the path and its permissions", str(path)) from None


def decode(content: bytes, path: Path) -> str:
    _refuse_if_large(len(content), path)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            "this is not UTF-8 text", "save the file with the encoding UTF-8", f"{path}:{line}"
        ) from None


def parse(text: str, path: Path) -> tuple[dict[str, Any], Source]:
    _refuse_if_large(len(text), path)
    reader = _Reader(text.removeprefix("\ufeff"), path)
    try:
        return reader.document(), Source(path, reader.lines)
    except MarkedYAMLError as error:
        raise reader.syntax_error(error) from None
    except ReaderError as error:
        raise InputError(
            f"there is a control character (U+{error.character:04X}) here",
            "delete it, and save the file as plain text with the encoding UTF-8",
            f"{path}:{text.count(chr(10), 0, error.position) + 1}",
        ) from None


def _refuse_if_large(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        cause = f"is larger than {MAX_BYTES // 1000} kB"
        raise InputError(cause, "check that this is the right file", str(path))


class _Reader:
    """Works from the parser's events, so that a limit stops it before the rest is read."""

    def __init__(self, text: str, path: Path) -> None:
        self._bracket: int | None = None  # the line of the one that is open
        self.lines: dict[Keys, int] = {}
        self._text_lines = re.split(r"\r\n|\r|\n", text)
        self._path = path
        self._events = YAML(typ="base", pure=True).parse(text)

    def document(self) -> dict[str, Any]:
        documents = []
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                if data := self._value(next(self._events), ()):
                    documents.append(data)
                if len(documents) > 1:
                    raise self._error(_line(event), "a second document starts here", "delete ---")
        if not documents:
            raise self._error(1, "the file is empty", "if it is being saved, wait and try again")
        if not isinstance(documents[0], dict):
            raise self._slip(range(1, len(self._text_lines) + 1)) or self._error(
                1, "this is not a settings file", 'it should hold lines of "key: value"'
            )
        return documents[0]

    def syntax_error(self, error: MarkedYAMLError) -> InputError:
        line = error.problem_mark.line + 1
        began = error.context_mark.line + 1 if error.context_mark else line
        if slip := self._slip(range(line, max(line - 2, 0), -1)) or self._slip(
            range(began, began + 1)
        ):
            return slip
        if "simple key" in (error.context or ""):
            return self._error(began, "this line has no colon", 'write "key: value"')
        if re.search("quoted|flow", error.context or ""):
            remedy = "close it; a Windows path needs single quotes or none"
            return self._error(began, f"a quote or bracket is broken: {error.problem}", remedy)
        earlier = self._slip(range(1, line)) or self._odd_indent_above(line)
        return earlier or self._error(
            line,
            f"this is not valid YAML: {error.problem}",
            "indent the keys of a section alike, and put quotes round text with : # % or @ in it",
        )

    def _value(self, event: Any, keys: Keys) -> Any:
        if len(keys) > MAX_DEPTH:
            cause = f"this is nested more than {MAX_DEPTH} deep"
            raise self._error(_line(event), cause, "check the indents and brackets")
        if event.anchor or getattr(event, "tag", None):
            remedy = "write the value out, in quotes if it starts with & * or !"
            raise self._error(_line(event), "anchors, aliases and tags are not supported", remedy)
        if isinstance(event, events.CollectionStartEvent):
            outer, self._bracket = self._bracket, _line(event) if event.flow_style else None
            is_mapping = isinstance(event, events.MappingStartEvent)
            collection = self._mapping(keys) if is_mapping else self._sequence(keys)
            self._bracket = outer
            return collection
        if not event.style and event.end_mark.line > event.start_mark.line:
            raise self._run_on(event)
        return None if not event.style and event.value in NULLS else event.value

    def _mapping(self, keys: Keys) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            line = _line(event)
            if not isinstance(event, events.ScalarEvent):
                raise self._error(line, "a key must be plain text", "put it in quotes")
            key = event.value
            if key[:1].isspace() and (slip := self._slip(range(line, line + 1))):
                raise slip
            if key in mapping:
                cause = f'"{key}" is given twice, here and on line {self.lines[*keys, key]}'
                raise self._error(line, cause, "delete one of the two")
            self.lines[*keys, key] = line
            mapping[key] = self._value(next(self._events), (*keys, key))
        return mapping

    def _sequence(self, keys: Keys) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), events.SequenceEndEvent):
            self.lines[*keys, len(items)] = _line(event)
            items.append(self._value(event, (*keys, len(items))))
        return items

    def _run_on(self, scalar: Any) -> InputError:
        """YAML reads two lines as one value. The mistake is often on the first."""
        first, last = _line(scalar), scalar.end_mark.line + 1
        if slip := self._slip(range(first, last + 1)):
            return slip
        if self._bracket:
            return self._error(self._bracket, "a bracket here is not closed", "close it")
        if scalar.start_mark.column == self._indent(first) and self._indent(last) == self._indent(
            first
        ):
            return self._error(first, "this line has no colon", 'write "key: value"')
        return self._odd_indent_above(last) or self._error(
            last,
            "this line runs on from the one above",
            'write each as "key: value", and indent the keys of a section alike',
        )

    def _odd_indent_above(self, line: int) -> InputError | None:
        """For a first key that is out of step: YAML follows it, and stumbles on the second."""
        filled = [at for at, text in enumerate(self._text_lines, 1) if text.strip()[:1] not in "#"]
        above = [at for at in filled if at < line][-2:]
        below = next((at for at in filled if at > line), None)
        if not above or below is None or self._indent(below) != self._indent(line):
            return None
        odd = above[-1]
        opens_section = self._text_lines[above[0] - 1].partition("#")[0].rstrip().endswith(":")
        is_first = len(above) == 1 or (
            opens_section and self._indent(above[0]) < self._indent(line)
        )
        if not is_first or self._indent(odd) == self._indent(line):
            return None
        return self._error(odd, "this line is indented unlike those below", "indent them alike")

    def _indent(self, line: int) -> int:
        text = "".join(self._text_lines[line - 1 : line])
        return len(text) - len(text.lstrip())

    def _slip(self, lines: range) -> InputError | None:
        for line in lines:
            for pattern, cause, remedy in _SLIPS:
                if re.match(pattern, "".join(self._text_lines[line - 1 : line])[:500]):
                    return self._error(line, cause, remedy)
        return None

    def _error(self, line: int, cause: str, remedy: str) -> InputError:
        return InputError(cause, remedy, f"{self._path}:{line}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
