from random import Random

import pytest

from hw_sim.campaign.daemon import VirtualDaemon
from hw_sim.campaign.shift import Shift
from hw_sim.plant import Plant
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import cell, fastest
from sortd.line.alarm_board import AlarmBoard
from sortd.model.windows import Window
from sortd.settings.line import Line
from sortd.tracking.monitors.slip_at_camera import SlipAtCamera
from tests.tracking.scripted_line import verdict


def fed_until_slip_stops_the_feeder(rate_per_s, seed):
    geometry = fastest(rate_per_s, longest_piece_mm=12)
    plant = Plant(geometry, seed)
    daemon = VirtualDaemon(plant, Line.model_validate(line_file(geometry)))
    world = plant.world
    world.advance(5)
    fed_before = world.fed
    plant.faults.inject("belt-slip", 10)
    while world.feeder.running and world.now_s < 15:
        world.advance(world.now_s + 0.005)
    assert daemon.alarms["belt-slip"]
    return world.fed - fed_before


@pytest.mark.parametrize("rate_per_s", [10, 50, 200])
def test_slip_stops_the_feeder_within_ten_pieces(rate_per_s):
    assert all(fed_until_slip_stops_the_feeder(rate_per_s, seed) <= 10 for seed in range(2))


@pytest.mark.parametrize("fault", ["belt-slip", "gate-stuck-open"])
def test_cells_sensors_stop_the_feeder_within_a_second_of_a_fault_that_misroutes(fault):
    shift = Shift(cell())
    plant = shift.plant()
    daemon = VirtualDaemon(plant, shift.line())
    plant.world.advance(5)
    plant.faults.inject(fault, 10)
    while plant.world.feeder.running and plant.world.now_s < 6:
        plant.world.advance(plant.world.now_s + 0.005)
    assert not plant.world.feeder.running
    plant.world.advance(8)
    assert daemon.alarms[fault]


def test_exit_fork_alone_sees_slip_that_makes_pieces_seem_too_long(monkeypatch):
    monkeypatch.setattr(SlipAtCamera, "add", lambda *_: None)
    assert fed_until_slip_stops_the_feeder(50, 8) <= 40


@pytest.mark.parametrize("error", [0.01, 0.04, 0.15])
def test_uneven_lengths_and_touching_pieces_are_not_taken_for_slip(error):
    alarms, random = AlarmBoard(), Random(1)
    stretch, seen = SlipAtCamera(alarms), verdict(Window(0, 0))
    for _ in range(50_000):
        touching_mm = random.uniform(3, 15) if random.random() < 0.02 else 0
        length_mm = 1.1 * seen.length_mm * random.gauss(1, error) + touching_mm
        stretch.add(length_mm, seen)
    assert not alarms.listed()
