import os
from pathlib import Path

import pytest

from sortd.model.errors import InputError
from sortd.settings.files import load_recipe, parse_recipe
from sortd.settings.saving import writing_atomically
from sortd.settings.templates import new_line_text, new_recipe_text
from sortd.settings.yaml.editing import edited, update_yaml

RECIPE = """\
# Oak, for the long boards.
product: slab
Max_Error: 5 %  # agreed with the buyer

lanes:
  # palest first
  01: lane_1
  # the usual tone
  no: lane_2   # check the bin
  # rare
  1.10: default

# Short offcuts ride on.
size:
  min: 100 mm
"""


def edit(changes, text=RECIPE):
    return edited(text, Path("oak.yaml"), changes)


@pytest.mark.parametrize(
    "text", [RECIPE, RECIPE.replace("\n", "\r\n"), new_line_text("slab", "serial", 2)]
)
def test_file_with_no_change_is_written_as_it_was(text):
    assert edit({}, text) == text


def test_changed_value_keeps_its_key_and_every_comment():
    assert edit({("max_error",): "2 %"}) == RECIPE.replace("5 %", "2 %")


def test_new_key_goes_before_the_next_sections_comment():
    expected = RECIPE.replace("default\n", "default\n  1.1: lane_3\n")
    assert edit({("lanes", "1.1"): "lane_3"}) == expected


@pytest.mark.parametrize("gone", ["01", "no", "1.10"])
def test_removing_a_key_keeps_the_comment_lines_around_it(gone):
    lines = RECIPE.splitlines(keepends=True)
    expected = "".join(line for line in lines if not line.startswith(f"  {gone}:"))
    assert edit({("lanes", gone): None}) == expected


def test_replacing_the_lanes_keeps_the_comments_of_those_that_stay():
    bands = [{"up_to": "8 mm", "lane": "lane_1"}, {"lane": "default"}]
    text = edit({("lanes",): {"no": "lane_3", "1.10": bands}})
    assert "no: lane_3   # check the bin\n" in text
    assert text.endswith("}\n\n# Short offcuts ride on.\nsize:\n  min: 100 mm\n")
    assert list(parse_recipe(text, Path("oak.yaml")).lanes) == ["no", "1.10"]


def test_lanes_can_be_emptied_and_filled_again():
    emptied = edit({("lanes",): {}})
    filled = edit({("lanes", "a"): "lane_1"}, emptied)
    assert list(parse_recipe(filled, Path("oak.yaml")).lanes) == ["a"]
    assert "# Short offcuts ride on.\nsize:" in filled


def test_file_typed_another_way_keeps_its_shape():
    text = "Product:    slab\nLANES: {a: lane_1}   # few\nsize:\n     min:  # none yet\n"
    changed = edit({("lanes", "b"): "lane_2", ("size", "min"): "5 mm"}, text)
    assert changed == (
        "Product:    slab\nLANES: {a: lane_1, b: lane_2} # few\nsize:\n     min: 5 mm # none yet\n"
    )


def test_names_that_differ_in_a_hyphen_are_different_classes():
    text = edit({("lanes", "a_b"): "lane_2"}, "product: slab\nlanes:\n  a-b: lane_1\n")
    assert list(parse_recipe(text, Path("oak.yaml")).lanes) == ["a-b", "a_b"]


def test_any_name_stays_text():
    names = ["null", "a: b", "#1", "[x]", "*", "- a", "it's", "<<", "=", "yes", "~", "%", "x" * 200]
    lanes = dict.fromkeys(names, "lane_1")
    for text in (new_recipe_text("slab", lanes), edit({("lanes",): lanes})):
        assert list(parse_recipe(text, Path("oak.yaml")).lanes) == names


def test_change_that_would_break_the_file_is_not_written(tmp_path):
    path = tmp_path / "oak.yaml"
    path.write_text(RECIPE)
    with pytest.raises(InputError, match="max_error"):
        update_yaml(path, {("max_error",): "lots"})
    assert path.read_text() == RECIPE


def test_edit_keeps_the_files_permissions_and_its_link(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "oak.yaml"
    real.write_text(RECIPE)
    real.chmod(0o660)
    link.symlink_to(real)
    update_yaml(link, {("max_error",): "1%"})
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o660
    assert load_recipe(real).max_error == 0.01


def test_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "oak.yaml"
    path.write_text(RECIPE)
    with pytest.raises(InputError, match="No space"), writing_atomically(path) as file:
        file.write(b"half")
        raise OSError(28, os.strerror(28))
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == RECIPE
