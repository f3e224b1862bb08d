"""The camera settings and calibration that a model was taught under, and how a line differs."""

import hashlib
from pathlib import Path
from typing import Any

from sortd.model.errors import InputError
from sortd.recipes.models import Header
from sortd.settings.camera import CameraSettings
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.settings.section import key_of
from sortd.settings.units import GAIN, TIME

_SETTINGS = set(CameraSettings.model_fields)
_CALIBRATION = {"serial", "mm_per_pixel", "travel", "reference_patch", "colour_matrix"}
_CORRECTIONS = {"flat_field": "flat field", "colour_matrix": "colour calibration"}


def conditions(recipe: Recipe, line: Line | None) -> dict[str, Any]:
    """As JSON holds them. With no line, only what the recipe itself sets is known."""
    if line is None:
        known = recipe.camera.model_dump(mode="json", include=set(recipe.camera.overrides()))
        return known | dict.fromkeys([*_CORRECTIONS, "reference_patch"])
    camera = line.camera.model_copy(update=recipe.camera.overrides())
    known = camera.model_dump(mode="json", include=_SETTINGS | _CALIBRATION)
    # Which way along that axis pieces move makes no difference to how they look.
    return known | {
        "travel": camera.axis,
        "flat_field": camera.flat_field and _digest(camera.flat_field),
    }


def differences(header: Header, recipe: Recipe, line: Line) -> list[str]:
    """A sentence for each way in which this line would show pieces otherwise than when taught."""
    now = conditions(recipe, line)
    return [
        _difference(name, taught, now[name])
        for name, taught in header.taught_under.items()
        if now.get(name, taught) != taught
    ]


def _difference(name: str, taught: Any, now: Any) -> str:
    if name in _CORRECTIONS:
        had = "another" if taught and now else "a" if taught else "no"
        has = "" if taught and now else f", and this line has {'one' if now else 'none'}"
        return f"it was taught with {had} {_CORRECTIONS[name]}{has}"
    return (
        f"camera.{key_of(name)} was {_shown(name, taught)} when taught, and is {_shown(name, now)}"
    )


def _shown(name: str, value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, dict):
        return ", ".join(f"{key} {number:g}" for key, number in value.items())
    unit = {"exposure_s": TIME, "gain_db": GAIN}.get(name)
    return unit.show(value) if unit else str(value)


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        cause = f"cannot read the flat field: {error.strerror}"
        raise InputError(cause, "correct camera.flat_field in the line file", str(path)) from None
