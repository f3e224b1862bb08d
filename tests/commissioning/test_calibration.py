"""Calibration against the simulator's world and controller, in virtual time."""

import re
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hw_sim.plant import Plant
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import fastest, parquet, wide_belt
from sortd.commissioning import bench as bench_module
from sortd.commissioning import firing
from sortd.commissioning.bench import Bench
from sortd.commissioning.calibration import belt
from sortd.commissioning.calibration.delays import calibrate_delays
from sortd.commissioning.calibration.distances import calibrate_camera, calibrate_gates
from sortd.commissioning.capture import capture
from sortd.commissioning.doctor.controller import (
    examine_capacity,
    examine_clock,
    examine_refusal,
    exchanges_with,
)
from sortd.commissioning.findings import Level
from sortd.devices.links.link import Exchange
from sortd.model.errors import SortdError
from sortd.model.windows import Window
from sortd.protocol.blocks import Result
from sortd.settings.line import Line
from sortd.settings.units import LENGTH, SPEED, TIME
from sortd.vision.imaging.frame import Frame


class Rig:
    """Is the link, the clock and the technician."""

    def __init__(self, geometry):
        self.plant = Plant(geometry)
        self.world = self.plant.world
        self.tamper = lambda reply: reply
        self.gaps = []  # for the first rounds, as shares of the gap asked for
        self.on_wait = lambda instruction: None
        self.in_round = []
        self._nonce = 0

    def monotonic(self):
        return self.world.now_s

    def sleep(self, time_s):
        self.world.advance(self.world.now_s + time_s)

    async def exchange(self, block):
        self._nonce += 1
        sent_s = self.monotonic()
        self.sleep(0.005)
        reply = self.plant.controller.exchange(replace(block, nonce=self._nonce & 0xFFFF))
        return Exchange(self.tamper(reply), Window(sent_s, self.monotonic() + 1e-4), 0.005)

    async def close(self):
        pass

    def lay(self, length_mm=None):
        look = self.world.feeder.catalogue.good[0]
        look = replace(look, length_mm=length_mm or look.length_mm)
        self.in_round.append(self.world.feeder.lay_by_hand(look))
        return self.in_round[-1]

    def tell(self, text):
        if "Lay the strip" in text:
            self.lay(400)
        elif feed := re.match(r"Feed (\d+) pieces, at least (\d+)", text):
            gap_mm = int(feed[2]) * (self.gaps.pop(0) if self.gaps else 1.1)
            geometry = self.world.geometry
            pitch_s = (gap_mm + geometry.longest_piece_mm) / geometry.speed_mm_per_s
            for index in range(int(feed[1])):
                self.world.timeline.after(index * pitch_s, self.lay)

    def wait(self, instruction):
        self.on_wait(instruction)
        self.sleep(10)
        self.in_round.clear()

    def ask_count(self, question, most):
        return sum("lane_1" in (each.lane, each.grazed_by) for each in self.in_round)

    def ask_length_mm(self, question):
        return 400


@pytest.fixture
def rig_for(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # where no daemon holds the line's lock

    def rig_for(true_gate=None, geometry=None, **options):
        geometry = geometry or fastest(
            **{"rate_per_s": 10, "speed_variation": 0, "gates": 1} | options
        )
        rig = Rig(replace(geometry, gates=(replace(geometry.gates[0], **true_gate or {}),)))
        rig.line = Line.model_validate(line_file(geometry))
        monkeypatch.setattr(bench_module, "open_link", lambda *_: rig)
        for module in (bench_module, belt, firing):
            monkeypatch.setattr(module, "time", rig)
        return rig

    return rig_for


def delays_s(rig):
    with Bench(rig.line) as bench:
        return [
            TIME.read(each) for each in calibrate_delays(rig.line, bench, rig, "lane_1").values()
        ]


def test_slow_pusher_has_its_delays_found(rig_for):
    true = {"opening_delay_s": 0.083, "closing_delay_s": 0.141}
    rig = rig_for(true, product="slab", rate_per_s=1, longest_piece_mm=60)
    opening_s, closing_s = delays_s(rig)
    precision_s = rig.line.belt.tolerance_mm / 2 / rig.line.belt.speed_mm_per_s
    assert opening_s == pytest.approx(0.083, abs=precision_s)
    assert 0.141 <= closing_s + 1e-3 <= 0.142 + precision_s


def test_delays_found_through_a_scanning_plc_are_the_valves_own(rig_for):
    true = {"opening_delay_s": 0.006, "closing_delay_s": 0.008}
    rig = rig_for(true, scan_s=0.002, stamps="scan")
    assert delays_s(rig) == pytest.approx([0.006, 0.009], abs=0.002)


def test_round_fed_too_closely_is_taken_again(rig_for):
    rig = rig_for({"opening_delay_s": 0.006, "closing_delay_s": 0.004})
    rig.gaps = [0.3]
    assert delays_s(rig) == pytest.approx([0.006, 0.004], abs=0.002)


@pytest.mark.parametrize("jammed_open", [False, True])
def test_jammed_gate_gets_no_delays(jammed_open, rig_for):
    rig = rig_for()
    rig.world.gates.each[0].dead = True
    rig.world.gates.each[0].jam_open(jammed_open)
    rig.world.gates.each[0].update()
    with pytest.raises(SortdError, match="nothing was saved"):
        delays_s(rig)


def test_line_with_no_encoder_has_its_speed_found(rig_for):
    rig = rig_for(encoder=False)
    true_mm_per_s = rig.world.geometry.speed_mm_per_s
    told = line_file(rig.world.geometry)
    told["belt"] |= {"speed": "100 mm/s", "max_speed": "110 mm/s"}
    line = Line.model_validate(told)
    with Bench(line) as bench:
        changes = belt.calibrate_belt(line, bench, rig)
    assert SPEED.read(changes["belt", "speed"]) == pytest.approx(true_mm_per_s, rel=0.002)
    assert SPEED.read(changes["belt", "max_speed"]) > true_mm_per_s


@pytest.mark.parametrize(("speed_mm_per_s", "expected"), [(-200, "backwards"), (0, "not counting")])
def test_belt_that_does_not_run_forwards_is_not_measured(speed_mm_per_s, expected, rig_for):
    rig = rig_for()
    rig.world.belt.set_speed(speed_mm_per_s)
    with pytest.raises(SortdError, match=expected), Bench(rig.line) as bench:
        belt.calibrate_belt(rig.line, bench, rig)


def inch_to_the_gate(rig, pieces):
    def obey(instruction):
        if "Stop the belt" in instruction:
            rig.world.belt.set_speed(0)
            rig.laid = [rig.lay() for _ in range(pieces)]
            return
        geometry = rig.world.geometry
        to_mm = geometry.exit_fork_mm if "exit" in instruction else geometry.gates[0].distance_mm
        at_mm = rig.world.belt.travel.value - (rig.laid[0].centre_mm if pieces else 0)
        rig.world.belt.jog(max(1, to_mm - at_mm), 200)

    rig.on_wait = obey
    with Bench(rig.line) as bench:
        return calibrate_gates(rig.line, bench, rig, ["lane_1"])


def test_gate_and_exit_fork_are_measured_by_one_piece(rig_for):
    rig = rig_for({"distance_mm": 91.0})
    found_mm = [LENGTH.read(each) for each in inch_to_the_gate(rig, 1).values()]
    assert found_mm == pytest.approx([91, rig.world.geometry.exit_fork_mm], abs=0.2)


@pytest.mark.parametrize("travel", ["right", "left", "down", "up"])
def test_camera_is_placed_and_its_direction_found_by_one_piece(travel, rig_for):
    rig = rig_for()
    geometry, belt = replace(rig.world.geometry, travel=travel), rig.world.belt
    stops_mm = [geometry.camera_mm - 5, geometry.camera_mm + 6]

    def obey(instruction):
        if "Stop the belt" in instruction:
            belt.set_speed(0)
            rig.laid = rig.lay(6)
        else:
            belt.jog(stops_mm.pop(0) - belt.travel.value + rig.laid.centre_mm, 200)

    def snapshot():
        along_mm = belt.travel.value - rig.laid.centre_mm - geometry.camera_mm
        pixels = np.full((*geometry.frame_px[::-1], 3), 200, np.uint8)
        centre_px = tuple(map(round, geometry.pixel_of(along_mm, 0)))
        return Frame(cv2.circle(pixels, centre_px, 60, (20, 30, 60), cv2.FILLED))

    rig.on_wait = obey
    with Bench(rig.line) as bench:
        found = calibrate_camera(rig.line, bench, SimpleNamespace(snapshot=snapshot), rig)
    assert found["camera", "travel"] == travel
    assert LENGTH.read(found["camera", "distance"]) == pytest.approx(geometry.camera_mm, abs=0.2)


@pytest.mark.parametrize(("pieces", "expected"), [(0, "saw no piece"), (2, "broken 2 times")])
def test_distance_is_not_measured_from_a_doubtful_piece(pieces, expected, rig_for):
    with pytest.raises(SortdError, match=expected):
        inch_to_the_gate(rig_for(), pieces)


def test_gate_is_test_fired_and_its_feedback_believed(rig_for):
    rig = rig_for()
    assert "feedback moved" in firing.fire(rig.line, "LANE_1")
    rig.world.gates.each[0].dead = True
    with pytest.raises(SortdError, match="feedback did not move"):
        firing.fire(rig.line, "lane_1")
    assert rig.world.gates.each[0].firings == 2


def test_bank_is_test_fired_along_its_length_or_at_one_nozzle(rig_for):
    rig = rig_for(geometry=wide_belt())
    firing.fire(rig.line, "lane_1", nozzle=3)
    firing.fire(rig.line, "lane_1")
    assert [valve.firings for valve in rig.world.gates.each] == [1, 1, 2, *[1] * 61]
    with pytest.raises(SortdError, match="no nozzle 65"):
        firing.fire(rig.line, "lane_1", nozzle=65)


def test_line_scan_camera_in_single_file_is_not_used_as_an_area_camera(rig_for, tmp_path):
    rig = rig_for(geometry=parquet("line"))
    with pytest.raises(SortdError, match="with a tape"):
        calibrate_camera(rig.line, bench=None, camera=None, guide=rig)
    with pytest.raises(SortdError, match="only a running daemon joins"):
        next(capture(rig.line, tmp_path, 1, rig.tell))


def test_no_gate_is_test_fired_under_an_emergency_stop(rig_for):
    rig = rig_for()
    rig.plant.faults.inject("e-stop", 100)
    with pytest.raises(SortdError, match="emergency stop"):
        firing.fire(rig.line, "lane_1")
    assert rig.world.gates.each[0].firings == 0


def test_doctor_catches_a_plc_that_fires_a_late_command(rig_for):
    rig = rig_for()
    with Bench(rig.line) as bench:
        assert examine_refusal(rig.line, bench).level is Level.OK
        rig.tamper = lambda reply: replace(
            reply, firings=tuple(replace(each, result=Result.FIRED) for each in reply.firings)
        )
        assert examine_refusal(rig.line, bench).level is Level.FAULT
    assert rig.world.gates.each[0].firings == 0 and not rig.world.feeder.running


@pytest.mark.parametrize(
    ("stated", "expected"),
    [({}, ["ok"]), ({"gates": 0}, ["fault", "ok"]), ({"queue_size": 8}, ["warning"])],
)
def test_doctor_holds_the_controllers_size_against_the_line_file(stated, expected, rig_for):
    rig = rig_for()
    rig.tamper = lambda reply: replace(reply, **stated)
    with Bench(rig.line) as bench:
        assert [each.level for each in examine_capacity(rig.line, bench)] == expected


@pytest.mark.parametrize(("ticks_per_us", "faults"), [(1, 0), (0.001, 1)])
def test_doctor_catches_a_plc_whose_clock_counts_milliseconds(ticks_per_us, faults, rig_for):
    rig = rig_for()
    rig.tamper = lambda reply: replace(reply, now_us=int(reply.now_us * ticks_per_us))
    with Bench(rig.line) as bench:
        exchanges_with(bench)
        assert len(list(examine_clock(rig.line, bench))) == faults
