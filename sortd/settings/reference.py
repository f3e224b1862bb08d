"""The JSON Schemas and the reference tables, both generated from the models.

`python -m sortd.settings.reference` rewrites the copies in config/ and docs/.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.settings.section import Section, SettingsFile, key_of
from sortd.settings.templates import LINE_SCHEMA, RECIPE_SCHEMA
from sortd.settings.units import Quantity

MARK = "<!-- Generated from here on by `python -m sortd.settings.reference`. -->\n"
_PLAIN_KINDS = {bool: "true or false", Path: "path", str: "text"}
_SHOWN_BY_EXAMPLE = ("lanes", "passes")  # their bands are lists


class _AsTyped(GenerateJsonSchema):
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A default is a bare number in the code's unit, which an editor must not offer."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, str]:
    """The text of each schema, by its file name."""
    return {LINE_SCHEMA: _schema(Line), RECIPE_SCHEMA: _schema(Recipe)}


def _schema(kind: type[SettingsFile]) -> str:
    schema = {"$schema": _AsTyped.schema_dialect} | kind.model_json_schema(
        schema_generator=_AsTyped
    )
    return json.dumps(schema, indent=1) + "\n"


def tables(
    section: type[Section], prefix: str = "", shown: dict[type[Section], str] | None = None
) -> Iterator[str]:
    """The lines of a Markdown table for this section, and then of one for each inside it."""
    shown = {} if shown is None else shown
    yield f"\n### {f'`{prefix[:-1]}`' if prefix else 'Top level'}\n"
    yield "| Key | Default, or kind of value | Meaning |\n|---|---|---|"
    inner = []
    for attribute, field in section.model_fields.items():
        key, parts = key_of(attribute), [*field.metadata, *_parts(field.annotation)]
        is_named = get_origin(field.annotation) is dict
        kind = next((p for p in parts if isinstance(p, type) and issubclass(p, Section)), None)
        if kind in shown:
            value = f"as `{shown[kind]}`"
        elif kind or is_named:
            value = "names" if is_named else "section"
        else:
            value = _value(field, parts)
        if kind and kind not in shown and key not in _SHOWN_BY_EXAMPLE:
            shown[kind] = f"{prefix}{key}{'.NAME' if is_named else ''}"
            inner.append(kind)
        yield f"| `{key}` | {value}{', required' * field.is_required()} | {field.description} |"
    for kind in inner:
        yield from tables(kind, shown[kind] + ".", shown)


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) is Annotated:
        yield from annotation.__metadata__
        yield from _parts(annotation.__origin__)
    elif get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _parts(argument)


def _value(field: FieldInfo, parts: list[Any]) -> str:
    """A default shows what kind of value it is. Of choices, it comes first."""
    quantity = next((part for part in parts if isinstance(part, Quantity)), None)
    # One that is not validated only holds the place of a value that follows from others.
    has_default = not field.is_required() and field.validate_default is not False
    default = field.default if has_default else None
    if get_origin(literal := next(p for p in parts if p is not None)) is Literal:
        others = ", ".join(f"`{each}`" for each in get_args(literal) if each != default)
        return f"`{default}`, or {others}" if default else others
    if any(get_origin(part) is tuple for part in parts):
        return "list"
    if isinstance(default, bool):
        return f"`{str(default).lower()}`"
    if default is not None:
        return f"`{quantity.show(default) if quantity else default}`"
    if quantity:
        return quantity.name.removeprefix("a ")
    return next(name for kind, name in _PLAIN_KINDS.items() if kind in parts)


def generated(root: Path) -> dict[Path, str]:
    """What each generated file under the project's root should hold."""
    files = {root / "config" / name: text for name, text in schemas().items()}
    for page, kind in (("line-file.md", Line), ("recipes.md", Recipe)):
        path = root / "docs" / page
        prose, _, _ = path.read_text(encoding="utf-8").partition(MARK)
        files[path] = prose + MARK + "\n".join(tables(kind)) + "\n"
    return files


if __name__ == "__main__":
    for target, content in generated(Path()).items():
        target.write_text(content, encoding="utf-8")
