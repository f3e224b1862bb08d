from pathlib import Path

import pytest

from sortd.model.errors import InputError
from sortd.settings.files import parse_recipe

RECIPE = """\
product: slab
max_error: 5%
lanes:
  light: lane_1
  medium: lane_2
  dark: lane_3
borderline: reject
"""


@pytest.mark.parametrize(
    ("line", "typed"),
    [
        (1, "product slab"),
        (2, "max_error 5%"),
        (4, "  light lane_1"),
        (5, "  medium lane_2"),
        (1, " product: slab"),
        (2, " max_error: 5%"),
        (4, "   light: lane_1"),
        (4, " light: lane_1"),
        (5, "   medium: lane_2"),
        (5, " medium: lane_2"),
        (4, "  light: [lane_1"),
        (5, "  medium: {a: b"),
    ],
)
def test_a_missing_colon_a_wrong_indent_or_an_open_bracket_is_blamed_on_its_own_line(line, typed):
    lines = RECIPE.splitlines()
    lines[line - 1] = typed
    with pytest.raises(InputError) as raised:
        parse_recipe("\n".join(lines), Path("oak.yaml"))
    assert raised.value.where == f"oak.yaml:{line}"
