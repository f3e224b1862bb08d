from pathlib import Path

import pytest

from sortd.model.errors import InputError
from sortd.settings.files import parse_line, parse_recipe
from sortd.settings.fit import check_recipe_on_classes, check_recipe_on_line
from sortd.settings.recipe import gate_for

LINE = parse_line(
    """\
belt: {counts_per_mm: 10, speed: 500 mm/s, max_speed: 650 mm/s, longest_piece: 30 mm}
camera: {distance: 60 mm, mm_per_pixel: 0.1, exposure: 0.1 ms, limits: {max_exposure: 0.2 ms}}
gates:
  lane_1: {output: 1, distance: 250 mm, max_stroke: 5 ms}
  lane_2: {output: 2, distance: 300 mm}
""",
    Path("line.yaml"),
)


def recipe(text):
    return parse_recipe("product: slab\n" + text, Path("oak.yaml"))


def test_lane_with_no_gate_points_into_both_files():
    with pytest.raises(InputError) as raised:
        check_recipe_on_line(recipe("lanes:\n  dark: lane_5\n"), LINE)
    assert str(raised.value) == (
        'oak.yaml:3: lanes.dark: this line has no gate "lane_5"\n'
        "  its gates are lane_1, lane_2 (line.yaml:3)"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("passes: {first: {dark: lane_9}}", "passes.first.dark"),
        ("lane_errors: {lane_9: 1%}", "lane_errors.lane_9"),
        ("strokes: {lane_9: 1 ms}", "strokes.lane_9"),
        ("strokes: {lane_1: 6 ms}", "use 5 ms at most"),
        ("strokes: {lane_2: 3 ms}", "use 2 ms at most"),
        ("camera: {exposure: 300 us}", "use 0.2 ms at most"),
        ("camera: {gain: 3 dB}", "add camera.gain"),
    ],
)
def test_recipe_beyond_the_lines_limits_is_refused(text, expected):
    with pytest.raises(InputError, match=expected):
        check_recipe_on_line(recipe(text), LINE)


def test_recipe_at_the_lines_limits_is_taken():
    at_limits = recipe("lanes: {a: LANE_1}\nstrokes: {Lane_1: 5 ms}\ncamera: {exposure: 200 us}")
    check_recipe_on_line(at_limits, LINE)
    assert at_limits.camera.overrides() == {"exposure_s": 200e-6}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lanes: {light: lane_1}", 'the class "dark" has no lane'),
        ("lanes: {light: lane_1, drak: lane_2}", 'did you mean "dark"'),
        (
            "lanes: {others: default}\npasses: {two: {dark: lane_1}}",
            'passes.two: the class "light"',
        ),
        ("lanes: {others: default}\nfavour: {medium: 1}", "favour.medium"),
    ],
)
def test_every_class_needs_a_lane_and_every_name_a_class(text, expected):
    with pytest.raises(InputError, match=expected):
        check_recipe_on_classes(recipe(text), ["light", "dark"])


def test_class_goes_to_its_lane_by_size_and_the_rest_follow_others():
    routes = recipe(
        "lanes:\n  ĄŽUOLAS: [{up_to: 8 mm, lane: lane_1}, {lane: default}]\n  Others: lane_2"
    ).routes(["Ąžuolas", "ash"])
    assert [gate_for(routes["Ąžuolas"], size_mm) for size_mm in (8, 8.1)] == ["lane_1", None]
    assert gate_for(routes["ash"], 3) == "lane_2"


def test_recipe_with_only_passes_starts_with_the_first():
    passes = recipe("passes: {one: {a: lane_1}, two: {a: lane_2}}")
    assert [gate_for(passes.routes(["a"], name)["a"], 1) for name in (None, "Two")] == [
        "lane_1",
        "lane_2",
    ]
    with pytest.raises(InputError, match="its passes are one, two"):
        passes.routes(["a"], "third")
