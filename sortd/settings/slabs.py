"""A slab recipe's own keys: grades by defects, and tones that are stated as colours."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from sortd.settings.mistakes import Mistake, folded
from sortd.settings.section import GateName, Name, Section, distinct_names, setting
from sortd.settings.units import NUMBER, Length, Number, PositiveNumber, within

ANY_KIND = "any"


def kind_name(typed: str) -> str:
    """A defect's kind is the same in any letter case, and with spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", "-", folded(typed))


def covers(ruled: str, kind: str) -> bool:
    """A rule for `knot` holds for `dead-knot` too."""
    return kind_name(ruled) == ANY_KIND or f"-{kind_name(ruled)}-" in f"-{kind}-"


class DefectLimits(Section):
    largest_mm: Length | None = setting("The longer side of a knot, or a crack's length.", None)
    per_metre: Annotated[float, NUMBER, within(NUMBER, 0)] | None = setting(
        "How many there may be, for each metre of slab.", None
    )
    ignore_under_mm: Length = setting("Smaller ones count towards neither limit.", 5.0)

    @model_validator(mode="after")
    def _sees_what_it_limits(self) -> Self:
        if self.largest_mm:
            self._default("ignore_under_mm", min(self.ignore_under_mm, self.largest_mm))
        return self


class Grade(Section):
    allow: Annotated[dict[Name, DefectLimits], distinct_names(kind_name)] = setting(
        f'By kind of defect, or "{ANY_KIND}". A plain defect of another kind fails the grade.', {}
    )
    lanes: Annotated[dict[Name, GateName], distinct_names(folded)] = setting(
        "By class: its lane in this grade, where that is not its usual one.", {}
    )


def _three_numbers(typed: Any) -> Any:
    if not isinstance(typed, list | tuple) or len(typed) != 3:
        raise Mistake("this is not L, a and b", "write it like [68.5, 7, 25]")
    return typed


class StatedTone(Section):
    lab: Annotated[
        tuple[Annotated[float, NUMBER, within(NUMBER, 0, 100)], Number, Number],
        BeforeValidator(_three_numbers),
    ] = setting("Its colour, as [L, a, b].")
    delta_e: PositiveNumber = setting("How far a slab's clear wood may be from it (CIE 1976).")
