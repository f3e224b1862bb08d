"""Does a recipe fit the line that is to run it, and the classes that were taught?"""

from collections.abc import Iterator, Sequence

from sortd.settings.line import Line
from sortd.settings.mistakes import Keys
from sortd.settings.recipe import Recipe
from sortd.settings.section import DEFAULT_LANE, key_of
from sortd.settings.units import GAIN, TIME, Quantity


def check_recipe_on_line(recipe: Recipe, line: Line) -> None:
    """Raises InputError for a gate that the line lacks, or a setting beyond the line's limits."""
    for keys, gate in _named_gates(recipe):
        if gate not in line.gates:
            raise recipe.source.error(
                keys,
                f'this line has no gate "{gate}"',
                f"its gates are {', '.join(line.gates)}{_see(line, 'gates')}",
            )

    _check_grades_are_seen(recipe, line)

    def limit(
        keys: Keys, kind: Quantity, asked: float | None, most: float | None, *at: str
    ) -> None:
        if asked is not None and most is not None and asked > most:
            raise recipe.source.error(
                keys,
                f"{kind.show(asked)} is more than this line allows",
                f"use {kind.show(most)} at most, or raise {'.'.join(at)}{_see(line, *at)}",
            )

    asked, limits = recipe.camera, line.camera.limits
    at = ("camera", "limits")
    for attribute in ("exposure_s", "gain_db", "white_balance"):
        # A camera keeps what it was last given, so the next recipe would inherit this one's.
        if getattr(asked, attribute) is not None and getattr(line.camera, attribute) is None:
            raise recipe.source.error(
                ("camera", key_of(attribute)),
                "the line file has no usual value for other recipes to go back to",
                f"add camera.{key_of(attribute)} to it{_see(line, 'camera')}",
            )
    limit(
        ("camera", "exposure"), TIME, asked.exposure_s, limits.max_exposure_s, *at, "max_exposure"
    )
    limit(("camera", "gain"), GAIN, asked.gain_db, limits.max_gain_db, *at, "max_gain")
    for gate, stroke_s in recipe.strokes_s.items():
        longest_s = line.gates[gate].longest_stroke_s
        limit(("strokes", gate), TIME, stroke_s, longest_s, "gates", gate, "max_stroke")


def check_recipe_on_classes(recipe: Recipe, classes: Sequence[str]) -> None:
    """Raises InputError unless, in every pass, each class has a lane and each name is a class."""
    for pass_name in (None, *recipe.passes):
        recipe.routes(classes, pass_name)
    recipe.favours(classes)
    recipe.shares(classes)
    recipe.stated_tones(classes)
    for grade in recipe.grades:
        recipe.in_grade(grade, classes)
    recipe.good_class(classes)


def _check_grades_are_seen(recipe: Recipe, line: Line) -> None:
    view_mm = line.view_mm(recipe.camera) or 0.0
    if recipe.grades and not line.can_join_pictures and line.belt.longest_piece_mm > view_mm:
        raise recipe.source.error(
            ("grades",),
            "this line sees only a part of a slab, so it cannot grade one",
            "use a hardware trigger and a link on which sortd tracks the pieces; or if one "
            f"picture holds a whole slab, give camera.region{_see(line, 'camera')}",
        )


def _named_gates(recipe: Recipe) -> Iterator[tuple[Keys, str]]:
    for keys, lanes in recipe.lane_maps().items():
        for name, route in lanes.items():
            yield from (((*keys, name), band.gate) for band in route if band.gate)
    if recipe.reject_gate:
        yield ("rejects",), recipe.reject_gate
    for grade, rules in recipe.grades.items():
        lanes_taken = ((name, lane) for name, lane in rules.lanes.items() if lane != DEFAULT_LANE)
        yield from ((("grades", grade, "lanes", name), lane) for name, lane in lanes_taken)
    yield from ((("lane_errors", gate), gate) for gate in recipe.lane_errors)
    yield from ((("strokes", gate), gate) for gate in recipe.strokes_s)


def _see(line: Line, *keys: str) -> str:
    place = line.source.place(*keys)
    return f" ({place})" if place else ""
