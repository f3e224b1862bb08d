import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hw_sim.pictures.folders import write_photos
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import fastest
from sortd.cli.main import app
from sortd.commissioning.budget import budget_of
from sortd.commissioning.findings import Level
from sortd.commissioning.line_check import check_line, check_reject_gate
from sortd.commissioning.passes import propose_passes
from sortd.daemon.run import run_line
from sortd.devices.links.opening import open_link
from sortd.model.errors import InputError
from sortd.model.states import Mode
from sortd.settings.files import load_line, load_recipe, parse_recipe
from sortd.settings.fit import check_recipe_on_line
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe, gate_for
from sortd.settings.templates import new_recipe_text
from sortd.settings.yaml.editing import update_yaml
from sortd.tracking.dialects import dialect_of

LINKS = ["modbus-tcp", "modbus-rtu", "serial", "modbus-result"]


def sortd(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def line_path(tmp_path):
    sortd("init", tmp_path)
    return tmp_path / "line.yaml"


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_new_line_passes_its_check(product, link, tmp_path):
    assert sortd("init", tmp_path, "--product", product, "--link", link).exit_code == 0
    checked = sortd("check", tmp_path / "line.yaml", tmp_path / "recipes/first.yaml", "--json")
    levels = {each["topic"]: each["level"] for each in json.loads(checked.stdout)["findings"]}
    assert levels.pop("model") == "warning"
    if (product, link) == ("slab", "modbus-result"):
        assert levels.pop("sight") == levels.pop("camera") == "warning"
    assert checked.exit_code == 0 and set(levels.values()) == {"ok"}


def test_init_replaces_nothing(line_path):
    line_path.unlink()
    recipe = line_path.parent / "recipes/first.yaml"
    recipe.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        sortd("init", line_path.parent)
    assert recipe.read_text() == "mine" and not line_path.exists()


def test_figures_are_those_worked_out_by_hand(line_path):
    update_yaml(line_path, {("controller", "scan"): "0 ms", ("controller", "stamps"): "latched"})
    figures = json.loads(sortd("check", line_path, "--json").stdout)
    # 190 mm at 650 mm/s, less about half of the delays and the stroke.
    assert figures["available_s"] == pytest.approx(190 / 650 - 0.01, abs=0.001)
    assert figures["needed_s"] == pytest.approx(0.00005 + 0.0001 + 0.003 + 0.005 + 0.0012)
    assert figures["blur_mm"] == pytest.approx(0.065)
    # The valve is energised about 4.9 mm ahead of the piece's centre. The jet may blow for 17 ms
    # at the 626 mm/s that the drive can reach by then, and touches 3.55 mm more. Then comes half
    # of the next piece.
    assert figures["pitch_mm"] == pytest.approx(17 * 0.626 + 3.55 - 4.9 + 7.5, abs=0.3)
    assert figures["rate_per_s"] == pytest.approx(500 / figures["pitch_mm"])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({("gates", "lane_2", "distance"): "75 mm"}, "move lane_2"),
        ({("gates", "lane_2", "distance"): "62 mm"}, "lane_2 is too near"),
        ({("controller", "scan"): "10 ms"}, "the fork could miss pieces"),
        ({("controller", "scan"): "4 ms"}, "the fork could miss pieces"),
        ({("belt", "tolerance"): "150 mm"}, "even of a trickle"),
        ({("camera", "transfer_time"): "300 ms"}, "a verdict needs"),
        ({("camera", "exposure"): "10 ms"}, "add light"),
        ({("belt", "counts_per_mm"): 0.5}, "more than the tolerance"),
        ({("belt", "stall_time"): "0.3 ms"}, "would seem to stall"),
        ({("controller", "watchdog"): "10 ms"}, "trip the watchdog"),
        ({("controller", "timeout"): "3 ms"}, "two scans"),
        ({("gates", "lane_1", "opening_delay"): "15 ms"}, "released before it can act"),
        ({("camera", "flat_field"): "lost.png"}, "lost.png does not exist"),
    ],
)
def test_line_that_cannot_work_is_refused(changes, expected, line_path):
    update_yaml(line_path, changes)
    checked = sortd("check", line_path)
    assert checked.exit_code == 1 and expected in checked.stdout
    assert f"{line_path}:" in checked.stdout


def test_stroke_that_a_slow_scan_can_make_miss_is_warned_of_until_it_is_lengthened(line_path):
    changes = {("controller", "scan"): "10 ms", ("gates", "lane_1", "max_stroke"): None}
    update_yaml(line_path, changes | {("belt", "shortest_piece"): "14 mm"})
    stroke_ms = sortd("check", line_path).stdout.split("a max_stroke of ")[1].split()[0]
    update_yaml(line_path, {("gates", "lane_1", "max_stroke"): f"{stroke_ms} ms"})
    assert "Faults: 0. Warnings: 0." in sortd("check", line_path).stdout


def test_daemon_refuses_a_scan_that_would_miss_pieces(line_path):
    update_yaml(line_path, {("controller", "scan"): "10 ms"})
    with pytest.raises(InputError, match="the fork could miss pieces"):
        run_line(line_path, Mode.STOP, wait_for_devices=True)


@pytest.mark.parametrize("link", ["modbus-tcp", "modbus-result"])
def test_new_line_calls_no_plc_until_its_address_is_given(link, tmp_path):
    sortd("init", tmp_path, "--link", link)
    controller = load_line(tmp_path / "line.yaml").controller
    with pytest.raises(InputError, match="does not say where the PLC is"):
        open_link(controller, dialect_of(controller))


def test_forecast_is_for_the_rate_asked_for_and_names_a_better_one(line_path):
    checked = json.loads(sortd("check", line_path, "--rate", 45, "--json").stdout)
    assert checked["feed_per_s"] == 45 > checked["best_feed_per_s"]
    assert checked["sorted_per_hour"] == round(45 * 3600 * checked["sorted_share"])
    assert checked["sorted_per_hour"] < checked["best_sorted_per_hour"]
    assert checked["sorted_share"] + sum(checked["losses"].values()) == pytest.approx(1)
    assert checked["limit"] == "sweep"
    assert [each["topic"] for each in checked["findings"] if each["level"] != "ok"] == ["feed"]


@pytest.mark.parametrize("rate", ["0", "-1", "nan", "51"])
def test_rate_that_the_belt_cannot_carry_is_refused(rate, line_path):
    with pytest.raises(InputError, match="up to 50"):
        sortd("check", line_path, "--rate", rate)


def test_what_a_wide_tolerance_costs_is_said(line_path):
    update_yaml(line_path, {("belt", "tolerance"): "6 mm"})
    checked = sortd("check", line_path, "--rate", 10)
    wide, tight = re.search(r"6 mm it sorts (\d+)%.* would sort (\d+)%", checked.stdout).groups()
    assert checked.exit_code == 0 and int(wide) + 10 < int(tight)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"max_stroke": None}, ["covers two touching pieces"]),
        ({"recovery": "30 ms"}, ["each time that it rests"]),
        ({"distance": "86 mm"}, ["blown out unjudged"]),
    ],
)
def test_reject_gate_that_cannot_cover_doubt_is_warned_of(changes, expected, line_path):
    update_yaml(line_path, {("gates", "lane_1", key): value for key, value in changes.items()})
    line = load_line(line_path)
    recipe = Recipe.model_validate({"product": "nugget", "rejects": "lane_1"})
    found = [each.text for each in check_reject_gate(line, recipe, budget_of(line))]
    assert all(part in text for part, text in zip(expected, found, strict=True))


def test_moving_the_gate_as_advised_cures_the_fault(line_path):
    update_yaml(line_path, {("gates", "lane_1", "distance"): "75 mm"})
    further_mm = float(sortd("check", line_path).stdout.split("move lane_1 ")[1].split()[0])
    update_yaml(line_path, {("gates", "lane_1", "distance"): f"{75 + further_mm} mm"})
    assert "Faults: 0. Warnings: 0." in sortd("check", line_path).stdout


def test_recipe_whose_exposure_smears_the_piece_is_refused(line_path):
    recipe = line_path.parent / "recipes/first.yaml"
    update_yaml(recipe, {("camera", "exposure"): "10 ms"})
    assert sortd("check", line_path).exit_code == 0
    assert sortd("check", line_path, recipe).exit_code == 1


@pytest.mark.parametrize(
    ("link", "rate_per_s", "options"),
    [
        *(("modbus-tcp", rate, {}) for rate in (5, 100, 600)),
        ("modbus-tcp", 5, {"product": "slab", "mm_per_pixel": 0.12, "frame_width_px": 2448}),
        ("modbus-tcp", 15, {"scan_s": 0.01}),
        ("modbus-rtu", 15, {}),
        ("serial", 20, {}),
        ("modbus-result", 10, {}),
    ],
)
def test_simulator_feeds_no_closer_than_check_allows(link, rate_per_s, options):
    geometry = fastest(rate_per_s, link=link, **options)
    line = Line.model_validate(line_file(geometry, {"device": "/dev/null"}))
    budget = budget_of(line)
    assert not [each for each in check_line(line, budget) if each.level is Level.FAULT]
    assert budget.pitch_mm <= geometry.pitch_mm * (1 - geometry.irregularity)


REGION = {("camera", "region", "width"): 2940, ("camera", "region", "height"): 2048}
NARROW = REGION | {("camera", "region", "width"): 800}


@pytest.mark.parametrize(
    ("changes", "level", "expected"),
    [
        ({}, "ok", "which `sortd doctor` measures"),
        (REGION, "ok", "a picture every 244 mm"),
        (REGION | {("camera", "transfer_time"): "300 ms"}, "warning", "some slabs would lack"),
        (REGION | {("camera", "transfer_time"): "400 ms"}, "fault", "every long slab would lack"),
        (NARROW | {("camera", "transfer_time"): "5 ms"}, "warning", "bare belt"),
        (REGION | {("camera", "trigger"): "software"}, "warning", "only a part of a slab is seen"),
        ({("controller", "link"): "modbus-result"}, "warning", "only a part of a slab is seen"),
        ({("camera", "sensor"): "line"}, "ok", "6,500 lines a second"),
        ({("camera", "sensor"): "line", ("camera", "exposure"): "200 us"}, "fault", "too many"),
        ({("camera", "sensor"): "line", ("camera", "trigger"): "software"}, "fault", "cannot work"),
    ],
)
def test_how_much_of_a_slab_is_seen_is_said(changes, level, expected, tmp_path):
    sortd("init", tmp_path, "--product", "slab")
    update_yaml(tmp_path / "line.yaml", changes)
    line = load_line(tmp_path / "line.yaml")
    (finding,) = (each for each in check_line(line, budget_of(line)) if each.topic == "sight")
    assert finding.level == level and expected in finding.text


@pytest.mark.parametrize("changes", [{}, REGION])
def test_grades_are_refused_where_only_a_part_of_a_slab_is_seen(changes, tmp_path):
    sortd("init", tmp_path, "--product", "slab", "--link", "modbus-result")
    path = tmp_path / "line.yaml"
    update_yaml(path, changes | {("name",): "planks"})
    recipe = Recipe.model_validate({"product": "slab", "grades": {"rustic": {}}})
    with pytest.raises(InputError, match="only a part"):
        check_recipe_on_line(recipe, load_line(path))
    for cure in (
        {("controller", "link"): "modbus-tcp"},
        REGION | {("controller", "link"): "modbus-result", ("camera", "mm_per_pixel"): 1},
    ):
        update_yaml(path, cure)
        check_recipe_on_line(recipe, load_line(path))


def test_gate_that_a_slabs_centre_passes_before_its_end_is_seen_is_too_near(tmp_path):
    sortd("init", tmp_path, "--product", "slab")
    update_yaml(tmp_path / "line.yaml", {("gates", "lane_1", "distance"): "1400 mm"})
    assert "lane_1 is too near" in sortd("check", tmp_path / "line.yaml").stdout


def test_recipe_is_held_to_its_model_and_the_model_to_the_line(line_path):
    recipe = line_path.parent / "recipes/oak.yaml"
    write_photos(recipe.parent / "oak", "slab", ["light", "dark"], 1, 0, (320, 240))
    recipe.write_text(new_recipe_text("slab", {"light": "lane_1"}, "oak"))
    with pytest.raises(InputError, match='"dark" has no lane'):
        sortd("check", line_path, recipe)
    lanes = {"light": "lane_1", "dark": "lane_2"}
    recipe.write_text(new_recipe_text("slab", lanes, "oak", "rgb-mean"))
    assert sortd("teach", recipe, "--line", line_path).exit_code == 0
    assert "Warnings: 0" in sortd("check", line_path, recipe).stdout

    write_photos(recipe.parent / "oak", "slab", ["medium"], 1, 0, (320, 240))
    assert "changed since teaching" in sortd("check", line_path, recipe).stdout
    update_yaml(line_path, {("camera", "exposure"): "150 us"})
    assert "camera.exposure was 0.1 ms when taught" in sortd("check", line_path, recipe).stdout
    update_yaml(recipe, {("lanes", "dark"): None})
    with pytest.raises(InputError, match='"dark" has no lane'):
        sortd("check", line_path, recipe)
    update_yaml(recipe, {("method",): "lab-mean"})
    with pytest.raises(InputError, match='taught for "rgb-mean"'):
        sortd("check", line_path, recipe)


def test_two_recipes_cannot_share_a_number(line_path):
    paths = [line_path.with_name(name) for name in ("oak.yaml", "ash.yaml")]
    for path in paths:
        path.write_text("product: slab\nnumber: 7\n")
    with pytest.raises(InputError, match=r"ash.yaml:2: .*oak.yaml already has number 7"):
        sortd("check", line_path, *paths)


def test_passes_are_proposed_and_written_when_lanes_outnumber_gates(line_path):
    recipe = line_path.with_name("amber.yaml")
    recipe.write_text(new_recipe_text("nugget", {f"{n:02}": f"lane_{n + 1}" for n in range(8)}))
    with pytest.raises(InputError, match="8 lanes do not fit this line's 3 gates") as raised:
        sortd("check", line_path, recipe)
    proposed = parse_recipe("product: nugget\n" + raised.value.remedy.split("\n\n")[1], Path("a"))
    assert sortd("check", line_path, recipe, "--write-passes").exit_code == 0
    assert load_recipe(recipe).passes == proposed.passes
    assert list(proposed.passes) == [
        "groups",
        *(f"bin {gate}" for gate in load_line(line_path).gates),
    ]


@pytest.mark.parametrize(("lanes", "gates"), [(30, 6), (7, 6), (70, 3), (9, 2)])
def test_proposed_passes_end_with_each_lane_in_a_bin_of_its_own(lanes, gates):
    wanted = {f"class {n}": f"wanted {n}" for n in range(lanes - 3)}
    by_size = [{"up_to": "8 mm", "lane": "small"}, {"lane": "large"}]
    wanted |= {"sized": by_size, "scrap": "default", "others": "rest"}
    recipe = Recipe.model_validate({"product": "nugget", "lanes": wanted})
    passes = propose_passes(recipe.lanes, [f"g{n}" for n in range(gates)])
    in_passes = Recipe.model_validate({"product": "nugget", "passes": passes})
    classes = [*list(wanted)[:-1], "unlisted"]

    def journey(name, size_mm):
        bins, pass_name = [], "groups"
        while pass_name in passes and None not in bins:
            bins.append(gate_for(in_passes.routes(classes, pass_name)[name], size_mm))
            pass_name = f"bin {' '.join(map(str, bins))}"
        return tuple(bins)

    routes = recipe.routes(classes)
    ends = {(gate_for(routes[c], mm), journey(c, mm)) for c in classes for mm in (5, 10)}
    assert len(ends) == len({bins for _, bins in ends}) == lanes + 1
    assert [lane for lane, bins in ends if None in bins] == [None]
    assert (lanes, gates) != (30, 6) or len(passes) == 6


def test_one_gate_takes_one_lane_a_pass():
    recipe = Recipe.model_validate({"product": "slab", "lanes": {"oak": "a", "ash": "b"}})
    assert propose_passes(recipe.lanes, ["jet"]) == {
        "only a": {"oak": "jet", "others": "default"},
        "only b": {"ash": "jet", "others": "default"},
    }


def test_check_loads_no_heavy_library(line_path):
    command = [sys.executable, "-X", "importtime", "-m", "sortd", "check", line_path]
    command.append(line_path.parent / "recipes/first.yaml")
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "pydantic" in loaded and not loaded & {"numpy", "cv2", "numba", "httpx", "sklearn"}
