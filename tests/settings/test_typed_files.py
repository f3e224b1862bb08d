import pickle
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sortd.model.errors import InputError
from sortd.settings.files import load_line, load_recipe, parse_line, parse_recipe

LINE = """\
belt:
  counts_per_mm: 10
  speed: 500 mm/s
  max_speed: 650 mm/s
  longest_piece: 30 mm
camera:
  distance: 60 mm
  mm_per_pixel: 0.1
  exposure: 100 us
gates:
  lane_1:
    output: 1
    distance: 250 mm
  lane_2:
    output: 2
    distance: 300 mm
"""
RECIPE = """\
product: slab
max_error: 5%
lanes:
  light: lane_1
  dark: lane_2
"""


def line(text=LINE):
    return parse_line(text, Path("line.yaml"))


def recipe(text=RECIPE):
    return parse_recipe(text, Path("oak.yaml"))


def refusal(read, text):
    with pytest.raises(InputError) as raised:
        read(text)
    return str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + LINE).encode(),
        LINE.replace("\n", "\r\n").encode(),
        LINE.replace("\n", "\r").encode(),
        LINE.replace("\n", "   \n\n").encode(),
        LINE.rstrip().encode(),
        LINE.upper().encode(),
        f"---\n{LINE}...\n".encode(),
        LINE.replace("  ", "    ").encode(),
        LINE.replace("max_speed", "Max speed").replace("longest_piece", "longest-piece").encode(),
        LINE.replace("250 mm", "0.25m").replace("60 mm", "'6 cm'").encode(),
        LINE.replace("500 mm/s", "30 m/min").replace("650 mm/s", "0.65 m / s").encode(),
        LINE.replace("100 us", "100\u00a0µs").encode(),
        (LINE + "inputs:\nmqtt: ~\nhttp:\n  password_file: null\n").encode(),
    ],
)
def test_line_file_reads_the_same_however_it_was_saved(saved, tmp_path):
    path = tmp_path / "line.yaml"
    path.write_bytes(saved)
    assert load_line(path) == parse_line(LINE, path)


def test_quantities_are_in_the_unit_of_their_name():
    read = line()
    assert (read.camera.exposure_s, read.gates["lane_2"].distance_mm) == (100e-6, 300)
    assert recipe(RECIPE.replace("5%", "2.5 %")).max_error == 0.025


def test_class_names_stay_as_typed():
    names = ["01", "1", "no", "1.10", "1.1", "null", "Ąžuolas šviesus", "2024-01-02", "0x1F"]
    names += ["1\u00a0st", "a\u200cb"]
    text = "product: slab\nlanes:\n" + "".join(f"  {name}: lane_1\n" for name in names)
    assert list(recipe(text).lanes) == names


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("  speed:", "  sped:", ["line.yaml:3: belt.sped: unknown key", 'did you mean "speed"']),
        ("  speed:", "\tspeed:", ["line.yaml:3", "tab", "spaces"]),
        ("speed: 500", "speed:\t500", ["line.yaml:3", "tab"]),
        ("  speed:", "\u00a0\u00a0speed:", ["line.yaml:3", "no-break space"]),
        ("speed: 500", "speed:\u00a0500", ["line.yaml:3", "no-break space"]),
        ("belt:", "format:\u00a01\n\n# The belt.\nbelt:", ["line.yaml:1", "no-break space"]),
        ("belt:", "```yaml\nbelt:", ["line.yaml:1", "backticks"]),
        ("  speed: 500", "  speed:500", ["line.yaml:3", "no space after the colon"]),
        ("  speed: 500", "  speed = 500", ["line.yaml:3", "= in place of a colon"]),
        ("  speed: 500", "  speed 500", ["line.yaml:3", "no colon"]),
        ("  speed:", "   speed:", ["line.yaml:3", "indent"]),
        ("  speed: 500 mm/s\n", "", ["line.yaml:1: belt.speed: is missing"]),
        ("max_speed", "speed", ["line.yaml:4", "twice, here and on line 3"]),
        ("max_speed", "SPEED", ["line.yaml:4", "twice"]),
        ("lane_2", "Lane_1", ["line.yaml:14", "twice"]),
        ("250 mm", "250", ["line.yaml:13: gates.lane_1.distance", "write 250 mm"]),
        ("250 mm", "250 ms", ["line.yaml:13", '"ms" is not a unit of a length', "mm, cm"]),
        ("250 mm", "1,250 mm", ["line.yaml:13", "ambiguous: 1250 or 1.25"]),
        ("250 mm", "250,5 mm", ["line.yaml:13", "write 250.5 mm"]),
        ("250 mm", "1 250 mm", ["line.yaml:13", "thousands separator"]),
        ("250 mm", "-250 mm", ["line.yaml:13", "more than 0 mm"]),
        ("250 mm", "'250 mm", ["line.yaml:13", "quote"]),
        ("250 mm", "25 mm", ["line.yaml:13", "not past the camera"]),
        ("250 mm", "*far", ["line.yaml:13", "aliases"]),
        ("0.1", "nan", ["line.yaml:8", "not a number"]),
        ("0.1", "1e99", ["line.yaml:8", "too large"]),
        ("output: 2", "output: 1", ["line.yaml:15", "lane_1 already has output 1"]),
        ("output: 2", "output: 2.5", ["line.yaml:15", "whole number"]),
        ("output: 2", "output: 17", ["line.yaml:15", "at most 16"]),
        ("output: 2", "output: 2\n    kind: pusher", ["lane_2.width: is missing", "air jet"]),
        ("output: 2", "output: 2\n    kind: airjet", ["line.yaml:16", 'did you mean "air-jet"']),
        ("output: 2", "output: 2\n    feedback: maybe", ["line.yaml:16", "true or false"]),
        ("lane_2", "default", ["line.yaml:14", "end of the belt"]),
        ("650 mm/s", "400 mm/s", ["line.yaml:4", "below the usual speed"]),
        ("  counts_per_mm: 10\n", "", ["belt.counts_per_mm: is missing"]),
        ("belt:", "controller: {link: serial}\nbelt:", ["controller.device: is missing"]),
        ("belt:", "controller: {baud: 9.600}\nbelt:", ["ambiguous: 9600 or 9.6"]),
        ("belt:", "fork: 1 mm\nbelt:", ["line.yaml:1: fork: must be a section"]),
        ("belt:", "Format: 2\nlasers: 3\nbelt:", ["line.yaml:1", "upgrade sortd"]),
        ("belt:", "mqtt: {host: localhost, ca_file: a, tls: no}\nbelt:", ["tls: true"]),
        ("belt:", "mqtt: {host: localhost, topic: a/+}\nbelt:", ["mqtt.topic"]),
        ("camera:", "---\ncamera:", ["line.yaml:6", "second document"]),
        ("camera:", "\x00camera:", ["line.yaml:6", "control character"]),
    ],
)
def test_mistake_in_a_line_file_gets_its_line_and_a_remedy(old, new, expected):
    message = refusal(line, LINE.replace(old, new, 1))
    assert all(part in message for part in expected), message
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("5%", "0.05", ["oak.yaml:2", "write 5% or 0.05%"]),
        ("5%", "5", ["oak.yaml:2", "write 5%"]),
        ("5%", "2,5%", ["oak.yaml:2", "write 2.5%"]),
        ("5%", "150%", ["oak.yaml:2", "at most 100%"]),
        ("lanes:", "size:\n  min:\nlanes:", ["oak.yaml:4: size.min: has no value"]),
        ("5%", "", ["oak.yaml:2", "no value"]),
        ("slab", "slabs", ["oak.yaml:1", 'did you mean "slab"']),
        ("slab", "slab\nmethod: rgb-means", ["oak.yaml:2", 'did you mean "rgb-mean"']),
        ("slab", "nugget\nmethod: rgb-mean", ["oak.yaml:2", "auto, rings"]),
        ("dark: lane_2", "dark:", ["oak.yaml:5: lanes.dark: has no value"]),
        ("dark", "Light", ["oak.yaml:5", "twice"]),
        ("  dark", "dark", ["oak.yaml:5: dark: unknown key"]),
        ("lane_2", "[{up_to: 5 mm, lane: a}]", ["oak.yaml:5", "the last takes the rest"]),
        ("lane_2", "[{up_to: 5 mm, lane: a}, {up_to: 4 mm, lane: b}, {lane: c}]", ["not rise"]),
        ("lanes:", "size: {min: 9 mm, max: 3 mm}\nlanes:", ["oak.yaml:3", "min is not below max"]),
    ],
)
def test_mistake_in_a_recipe_gets_its_line_and_a_remedy(old, new, expected):
    message = refusal(recipe, RECIPE.replace(old, new, 1))
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "empty"),
        (RECIPE.encode("utf-16"), "UTF-8"),
        (RECIPE.replace("dark", "šviesus").encode("cp1257"), "oak.yaml:5: this is not UTF-8"),
        (b"#" * 100_001, "larger than 100 kB"),
        (b"a: " + b"[" * 90_000, "nested more than 10 deep"),
        (b"just some words", "not a settings file"),
        (LINE.encode(), "looks like a line file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_that_is_no_recipe_is_refused(content, expected, tmp_path):
    (tmp_path / "oak.yaml").write_bytes(content)
    assert expected in refusal(load_recipe, tmp_path / "oak.yaml")


def test_absent_file_is_named(tmp_path):
    assert "absent.yaml: cannot be read" in refusal(load_line, tmp_path / "absent.yaml")


@settings(max_examples=150, deadline=None)
@given(
    st.integers(0, len(LINE)),
    st.integers(0, 20),
    st.text(" \t\n:-#[]{},'\"&*!|>%@?\\.019a\u00a0\u2028\x85", max_size=4),
)
def test_no_slip_of_the_hand_gives_a_traceback(at, deleted, typed):
    try:
        assert line(LINE[:at] + typed + LINE[at + deleted :]).gates
    except InputError as error:
        assert error.where.startswith("line.yaml:") and error.remedy


def test_paths_start_from_the_files_folder(tmp_path):
    read = parse_line(LINE + "recipes: ../shared\n", tmp_path / "line.yaml")
    assert (read.recipes, read.state) == (tmp_path / "../shared", tmp_path / "state")
    assert parse_line(LINE + "state: a\\b\n", tmp_path / "line.yaml").state == tmp_path / "a/b"


def test_defaults_follow_the_keys_they_depend_on():
    read = line(
        LINE.replace("counts_per_mm: 10", "encoder: no").replace(
            "exposure: 100 us", "trigger: software"
        )
        + "controller: {link: serial, device: /dev/null}\n"
        + "mqtt: {host: localhost, username: a, password_file: b}"
    )
    assert read.belt.counts_per_mm == pytest.approx(20)
    assert (read.camera.trigger_delay_s, read.controller.clock_error) == (0.02, 0.01)
    assert (read.mqtt.tls, read.mqtt.port) == (True, 8883)


def test_line_reaches_a_child_process_with_its_line_numbers():
    copy = pickle.loads(pickle.dumps(line()))
    assert copy == line()
    assert copy.source.place("gates", "lane_2") == "line.yaml:14"
