"""Reading line files and recipes. Whatever is wrong becomes one InputError, with its line."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sortd.model.errors import InputError
from sortd.settings.line import Line
from sortd.settings.mistakes import Keys, Mistake, Source, folded_word
from sortd.settings.recipe import Recipe
from sortd.settings.section import SettingsFile
from sortd.settings.yaml.document import parse, read_text

File = TypeVar("File", bound=SettingsFile)

_A_SECTION = ("must be a section", 'put each "key: value" on its own line below it, indented')
_ONE_VALUE = ("must be a single value", "write it after the colon, in quotes if it has [ or {")
_WRONG_SHAPES = {
    "model_type": _A_SECTION,
    "dict_type": _A_SECTION,
    "string_type": _ONE_VALUE,
    "path_type": _ONE_VALUE,
    "tuple_type": ("must be a list, or a single value", "check the indent of the lines below it"),
    "bool_parsing": ("must be true or false", "write one of the two"),
    "bool_type": ("must be true or false", "write one of the two"),
}


def load_line(path: Path) -> Line:
    return parse_line(read_text(path), path)


def load_recipe(path: Path) -> Recipe:
    return parse_recipe(read_text(path), path)


def parse_line(text: str, path: Path) -> Line:
    return parse_as(Line, text, path)


def parse_recipe(text: str, path: Path) -> Recipe:
    """`path` names the file in messages, and relative paths start from its folder."""
    return parse_as(Recipe, text, path)


def kind_of(text: str, path: Path) -> type[Line] | type[Recipe]:
    data, _ = parse(text, path)
    return Line if {"belt", "gates"} & set(map(folded_word, data)) else Recipe


def parse_as(kind: type[File], text: str, path: Path) -> File:
    data, source = parse(text, path)
    try:
        return kind.model_validate(data, context=source)
    except ValidationError as error:
        mistakes = [_explain(details) for details in error.errors()]
    if not issubclass(kind_of(text, path), kind) and {"product", "gates"} & set(data):
        raise _wrong_kind(kind, source)
    first = min(mistakes, key=lambda mistake: source.line(mistake.at))
    raise source.error(first.at, first.cause, first.remedy)


def _explain(details: ErrorDetails) -> Mistake:
    keys: Keys = tuple(key for key in details["loc"] if key != "[key]")
    if isinstance(mistake := details.get("ctx", {}).get("error"), Mistake):
        return Mistake(mistake.cause, mistake.remedy, (*keys, *mistake.at))
    return Mistake(*_WRONG_SHAPES.get(details["type"], (details["msg"], "")), keys)


def _wrong_kind(wanted: type[SettingsFile], source: Source) -> InputError:
    found, needed = ("recipe", "line file") if wanted is Line else ("line file", "recipe")
    return source.error((), f"this looks like a {found}", f"give the {needed} here")
