"""Which machine the options give: a named one, `fastest`, or a user's own line."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from hw_sim.errors import BadInput
from hw_sim.live.line import open_line
from hw_sim.live.machine import NAMED, build_machine, with_a_machine
from hw_sim.live.run import run_line
from hw_sim.scenario import Scenario
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import cell, parquet, workshop
from sortd.settings.files import load_line
from sortd.settings.line import Line

CONFIG = Path(__file__).parents[2] / "config"
PLANT = """
controller: {host: plc.invalid, port: 502, word_order: low-first, watchdog: 2 s}
belt: {counts_per_mm: 4, speed: 30 m/min, max_speed: 0.51 m/s, longest_piece: 2 cm}
camera: {producer: /opt/vendor.cti, serial: "2233", distance: 4 in, mm_per_pixel: 0.25, travel: y}
gates:
  Far: {output: 1, distance: 0.6 m}
  near: {output: 7, distance: 400 mm, opening_delay: 4 ms}
state: /var/lib/plant
http: {host: 0.0.0.0, password_file: secret}
mqtt: {host: broker.invalid}
"""


@pytest.fixture
def plant(tmp_path):
    (tmp_path / "plant.yaml").write_text(PLANT)
    return tmp_path / "plant.yaml"


@pytest.mark.parametrize("name", NAMED)
def test_line_file_in_config_has_the_machines_own_figures(name):
    stated = load_line(CONFIG / name / "line.yaml").model_dump()
    geometry = NAMED[name]()
    true = Line.model_validate(line_file(geometry, {"device": "tty"})).model_dump()
    for key in ("belt", "fork", "gates", "inputs"):
        assert stated[key] == true[key]
    for key, addresses in (("controller", "device port"), ("camera", "producer serial")):
        assert {k for k in true[key] if stated[key][k] != true[key][k]} <= {*addresses.split()}


async def test_line_file_of_a_named_machine_builds_that_machine():
    built = (await build_machine(Scenario(line_file=CONFIG / "cell" / "line.yaml"))).geometry
    assert replace(built, readout_s=cell().readout_s, baud=None).fed_at(40) == cell()


@pytest.mark.parametrize(
    "keys",
    [{}, {"rate_per_s": 15}, {"link": "serial", "scan_ms": 0, "gates": 6}, {"eject": "10%"}],
)
async def test_default_machine_is_workshop(keys):
    scenario, note = with_a_machine(Scenario(**keys), ["link-drop"])
    assert note is None and (await build_machine(scenario)).geometry == workshop()


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"rate_per_s": 100}, "more than 15 pieces a second"),
        ({"product": "slab", "rate_per_s": 5}, "more than 0.61 pieces a second"),
        ({"link": "modbus-tcp"}, "link"),
        ({"scan_ms": 10}, "scan_ms"),
        ({"gates": 8}, "gates"),
        ({"regular": True}, "regular"),
        ({"frame": (320, 240)}, "frame"),
        ({"controller": {"port": 5020}}, "controller"),
        ({"geometry": {"mm_per_pixel": 0.2}}, "geometry"),
        ({"faults": [{"name": "belt-slip", "at_s": 1}]}, "belt-slip"),
    ],
)
async def test_what_workshop_cannot_honour_runs_on_fastest_and_says_so(keys, reason):
    scenario, note = with_a_machine(Scenario(**keys))
    assert f"cannot honour {reason}, so" in note and "`fastest`" in note
    assert (await build_machine(scenario)).name == "fastest"


@pytest.mark.parametrize(("sensor", "pixel_format"), [("area", "BayerRG8"), ("line", "BGR8")])
async def test_default_machine_for_slabs_is_parquet(sensor, pixel_format):
    scenario, note = with_a_machine(Scenario(product="slab", sensor=sensor), ["belt-slip"])
    machine = await build_machine(scenario)
    assert note is None and machine.geometry == parquet(sensor)
    assert machine.quirks.pixel_formats[0] == pixel_format


async def test_machine_that_was_changed_no_longer_bears_its_plain_name():
    machine = await build_machine(Scenario(machine="cell", scan_ms=2, stamps="scan", rate_per_s=20))
    assert machine.name == "cell with other scan_ms, stamps"
    assert machine.geometry == replace(cell(20), scan_s=0.002, stamps="scan")


@pytest.mark.parametrize(
    ("keys", "faults", "message"),
    [
        ({"rate_per_s": 100}, [], "room for 45.5 pieces a second at most"),
        ({"product": "slab"}, [], "takes only nuggets"),
        ({"sensor": "line"}, [], "has no line-scan camera"),
        ({"gates": 7}, [], "has only 6 gates"),
        ({"line_file": "line.yaml"}, [], "both a machine and a line file"),
        ({}, ["gate-stuck-open"], r"no gate feedback .*\s+Use `--machine cell`"),
    ],
)
async def test_named_machine_refuses_what_it_cannot_do(keys, faults, message):
    with pytest.raises(BadInput, match=message):
        await build_machine(Scenario(machine="workshop", **keys), faults)


async def test_own_line_keeps_its_figures_and_none_of_its_addresses(plant):
    async with open_line(Scenario(line_file=plant, eject=0.25)) as line:
        geometry, written, hopper = line.world.geometry, line.line_file(), line.world.feeder.hopper
    assert (geometry.speed_mm_per_s, geometry.camera_mm) == pytest.approx((500, 101.6))
    assert (geometry.speed_variation, geometry.frame_px) == (pytest.approx(0.02), (480, 640))
    assert [(gate.name, gate.opening_delay_s) for gate in geometry.gates] == [
        ("near", 0.004),
        ("far", 0.001),
    ]
    read = Line.model_validate(written)
    assert (read.controller.host, read.controller.word_order) == ("127.0.0.1", "low-first")
    assert (read.controller.watchdog_s, read.camera.travel, read.belt.ramp_time_s) == (2, "y", 0)
    for word in ("invalid", "vendor", "2233", "/var/lib", "secret", "0.0.0.0"):
        assert word not in json.dumps(written | {"controller": written["controller"]["host"]})
    assert [line.lanes[look.class_name] for look in hopper].count("near") == len(hopper) / 4
    assert line.reject_lane == "near"


async def test_mistake_in_an_own_line_is_named_with_its_line(plant):
    plant.write_text(PLANT.replace("2 cm", "2"))
    with pytest.raises(BadInput, match=r"plant.yaml:3: belt.longest_piece: 2 has no unit"):
        await build_machine(Scenario(line_file=plant))


async def test_run_does_not_pretend_to_be_a_plc_on_another_host(plant):
    with pytest.raises(BadInput, match=r"at plc.invalid, where .*\s+Add `--folder"):
        await run_line(plant, None, True)


async def test_line_file_of_the_wide_belt_builds_that_machine():
    built = (await build_machine(Scenario(line_file=CONFIG / "wide-belt" / "line.yaml"))).geometry
    assert line_file(built) == line_file(NAMED["wide-belt"]())
    assert built.rate_per_s == pytest.approx(1500, rel=0.001)


@pytest.mark.parametrize(
    ("keys", "faults", "message"),
    [
        ({"machine": "wide-belt"}, ["fork-blocked"], "needs a fork"),
        ({"machine": "cell"}, ["dead-nozzle"], "needs a bank of nozzles"),
        ({"machine": "wide-belt", "sensor": "area"}, ["dropped-lines"], "needs a line-scan"),
        ({"machine": "wide-belt", "rate_per_s": 5000}, [], "room for 4444"),
        ({"machine": "wide-belt", "regular": True}, [], "cannot have other regular"),
        ({"machine": "wide-belt", "recording": "strips"}, [], "Add --photos"),
        ({"machine": "cell", "recording": "strips"}, [], "cannot play a recording"),
    ],
)
async def test_what_needs_another_kind_of_belt_is_refused(keys, faults, message):
    with pytest.raises(BadInput, match=message):
        await build_machine(Scenario(**keys), faults)
