"""What is wrong with a setting, and on which line of its file."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sortd.model.errors import InputError

Keys = tuple[str | int, ...]


class Mistake(ValueError):
    """Raised by a validator. `at` leads from the value under validation to the one at fault."""

    def __init__(self, cause: str, remedy: str = "", at: Keys = ()) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.at = at


def folded(name: str) -> str:
    """Two names are the same if they differ only in letter case or in how accents are encoded."""
    return unicodedata.normalize("NFC", name.strip().lower())


def folded_word(word: str) -> str:
    """In sortd's own words, a space, a hyphen and an underscore are also the same."""
    return folded(word).replace("-", "_").replace(" ", "_")


def suggest(typed: str, known: Iterable[str], they_are: str = "the choices are") -> str:
    """A remedy for a name that is not known: the nearest that is, or else all of them."""
    names = {folded(name): name for name in known}
    if nearest := difflib.get_close_matches(folded(typed), names, n=1, cutoff=0.7):
        return f'did you mean "{names[nearest[0]]}"?'
    return f"{they_are} {', '.join(names.values())}"


@dataclass(frozen=True)
class Source:
    """The file that settings were read from. It takes no part in comparing them."""

    path: Path | None = field(default=None, compare=False)
    lines: dict[Keys, int] = field(default_factory=dict, compare=False, repr=False)

    def line(self, keys: Keys) -> int:
        """The line of a key; if it was left out, of the section that it belongs in."""
        if not keys:
            return 1
        exact = self.lines.get(keys)
        return exact or self._folded_lines.get(_folded_keys(keys)) or self.line(keys[:-1])

    @cached_property
    def _folded_lines(self) -> dict[Keys, int]:
        return {_folded_keys(keys): line for keys, line in reversed(self.lines.items())}

    def place(self, *keys: str | int) -> str:
        return f"{self.path}:{self.line(keys)}" if self.path else ""

    def error(self, keys: Keys, cause: str, remedy: str = "") -> InputError:
        name = ".".join(key if isinstance(key, str) else f"#{key + 1}" for key in keys)
        return InputError(cause, remedy, ": ".join(filter(None, (self.place(*keys), name))))


def _folded_keys(keys: Keys) -> Keys:
    return tuple(folded_word(key) if isinstance(key, str) else key for key in keys)
