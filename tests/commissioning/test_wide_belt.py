"""What `init`, `check`, `doctor`, `calibrate` and `fire` do only for banks of nozzles."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from hw_sim.world.line_file import line_file
from hw_sim.world.machines import wide_belt
from sortd.cli.main import app
from sortd.commissioning.budget import budget_of
from sortd.commissioning.calibration.flat_field import calibrate_flat_field
from sortd.commissioning.doctor.controller import examine_capacity
from sortd.commissioning.line_check import check_line
from sortd.commissioning.starting import write_starting_files
from sortd.model.errors import InputError
from sortd.protocol.blocks import Reply
from sortd.settings.files import load_line
from sortd.settings.line import Line
from sortd.settings.yaml.editing import update_yaml


def new_line(folder, link="modbus-tcp"):
    return write_starting_files(folder, "nugget", link, gates=2, nozzles=64)[0]


@pytest.mark.parametrize("link", ["modbus-tcp", "serial"])
def test_new_wide_belt_passes_its_check(link, tmp_path):
    command = ["check", str(new_line(tmp_path, link)), "--rate", "100", "--json"]
    checked = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert {each["level"] for each in checked["findings"]} == {"ok"}
    assert checked["sorted_share"] > 0.8


@pytest.mark.parametrize(("product", "link"), [("slab", "serial"), ("nugget", "modbus-result")])
def test_banks_are_not_offered_where_they_cannot_work(product, link, tmp_path):
    with pytest.raises(InputError, match="banks of nozzles do not work"):
        write_starting_files(tmp_path, product, link, gates=2, nozzles=64)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({("camera", "region"): {"width": 2048, "height": 128}}, "205 mm each way"),
        ({("camera", "mm_per_pixel"): 0.23}, "a line is 2.30 counts"),
        ({("belt", "counts_per_mm"): 50}, "the board takes 30,000"),
        ({("gates", "lane_1", "distance"): "260 mm"}, "lane_1 is too near"),
    ],
)
def test_wide_belt_that_would_sort_badly_is_told_why(changes, expected, tmp_path):
    update_yaml(path := new_line(tmp_path, "serial"), changes)
    line = load_line(path)
    findings = check_line(line, budget_of(line))
    assert any(expected in each.text for each in findings if each.level != "ok")


@pytest.mark.parametrize(("nozzles", "level"), [(64, "ok"), (32, "fault"), (128, "warning")])
def test_doctor_holds_the_controllers_banks_against_the_line_file(nozzles, level):
    reply = replace(Reply(), gates=2, queue_size=512, nozzles=nozzles)
    bench = SimpleNamespace(client=reply, exchange=lambda: SimpleNamespace(block=reply))
    line = Line.model_validate(line_file(wide_belt()))
    assert next(examine_capacity(line, bench)).level == level


def test_wide_belt_is_given_no_flat_field_that_it_would_ignore(tmp_path):
    with pytest.raises(InputError, match="needs no flat field"):
        calibrate_flat_field(load_line(new_line(tmp_path)), camera=None, guide=None)
