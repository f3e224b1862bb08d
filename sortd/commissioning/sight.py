"""How much of a piece a line sees, as far as its files tell."""

from dataclasses import dataclass
from enum import StrEnum

from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.tracking.strips import bare_belt_mm


class Seen(StrEnum):
    IN_ONE_PICTURE = "in-one-picture"
    JOINED = "joined"
    IN_PART = "in-part"
    ALL_OVER = "all-over"  # a wide belt


@dataclass(frozen=True, slots=True)
class Sight:
    of_slabs: bool
    seen: Seen
    view_mm: float | None  # None if no file gives the camera's region


def sight_of(line: Line, recipe: Recipe | None, view_mm: float | None = None) -> Sight:
    """With no recipe, pushers mean slabs. `view_mm` is a measured view."""
    view_mm = view_mm or line.view_mm(recipe.camera if recipe else None)
    if line.is_wide:
        return Sight(False, Seen.ALL_OVER, view_mm)
    is_line_scan, longest_mm = line.camera.sensor == "line", line.belt.longest_piece_mm
    if recipe:
        of_slabs = recipe.product == "slab"
    else:
        of_slabs = is_line_scan or any(gate.kind == "pusher" for gate in line.gates.values())
    if not line.can_join_pictures:
        is_cut = of_slabs and (view_mm is None or longest_mm > view_mm)
        return Sight(of_slabs, Seen.IN_PART if is_cut else Seen.IN_ONE_PICTURE, view_mm)
    # With no view given, the most that it can be is twice the camera's distance from the fork.
    outruns = longest_mm + 2 * bare_belt_mm(line) > (view_mm or 2 * line.camera.distance_mm)
    is_joined = is_line_scan or (of_slabs and outruns)
    return Sight(of_slabs, Seen.JOINED if is_joined else Seen.IN_ONE_PICTURE, view_mm)
