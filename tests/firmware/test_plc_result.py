"""The PLC program for modbus-result keeps the PLC's side of the handshake."""

import struct
from collections import defaultdict
from dataclasses import replace

import pytest

from sortd.protocol.blocks import Input, Output
from sortd.protocol.handshake import ANSWER, HANDSHAKE_VERSION, QUESTION, Answer
from sortd.protocol.wrapping import MASK_16, MASK_32

pytestmark = pytest.mark.slow

SCAN_US = 1000
CAMERA, CLEAR, LENGTH = 30, 20, 10
FIRE = {1: 100, 2: 140, 3: 180}


class Line:
    """The belt makes one count a scan, and every counter of the program is about to wrap."""

    def __init__(self, program):
        self._program, self.plc = program, program.new("SortdResult")
        self.plc.update(gate_count=3, camera_counts=CAMERA, longest_counts=15, answer_us=20_000)
        for gate, counts in FIRE.items():
            self.plc["gates"][gate].update(fire_counts=counts, clear_counts=CLEAR, stroke_us=4000)
        self.plc["stretches"].update(newest=MASK_16, ended=MASK_16)
        self.plc.update(gone=MASK_16, piece=MASK_16 - 1)
        self.count = self._now_us = 0
        self.answer = Answer(ready=1, outputs=Output.FEEDER)
        self.lanes, self.asked, self.pulses, self.fired = [], [], [], defaultdict(list)
        self.is_silent = False
        self.run(30)

    def run(self, scans, step=1):
        """sortd answers each question at once, with the next of `lanes`. None is no answer."""
        plc = self.plc
        for _ in range(scans):
            self.count, self._now_us = self.count + step, self._now_us + SCAN_US
            beat = self.answer.heartbeat + (not self.is_silent)
            self.answer = replace(self.answer, nonce=self.answer.nonce + 1, heartbeat=beat)
            plc["written"].update(
                enumerate(struct.unpack(f">{ANSWER.size}H", ANSWER.encode(self.answer)))
            )
            plc.update(
                encoder=(self.count - 80) & MASK_32, now_us=(self._now_us - 75_000) & MASK_32
            )
            was_on = dict(plc["valves"])
            self._program.call("SortdResult", plc)
            for gate in FIRE:
                self.fired[gate] += [self.count] * (plc["valves"][gate] > was_on[gate])
            shown = list(plc["shown"].values())[: QUESTION.size]
            self.question = QUESTION.decode(struct.pack(f">{QUESTION.size}H", *shown))
            if plc["camera"]:
                self.pulses.append(self.count)
                self.asked.append(self.question.piece)
                if (lane := self.lanes.pop(0)) is not None:
                    self.answer = replace(self.answer, piece=self.question.piece, lane=lane)

    def feed(self, lane, gap=40, length=LENGTH):
        """Returns the count at the piece's centre."""
        centre = self.count + 1 + length // 2
        self.lanes.append(lane)
        for blocked, scans in ((True, length), (False, gap)):
            self.plc["fork_blocked"] = blocked
            self.run(scans)
        return centre

    def firings(self):
        self.run(200)
        return {gate: counts for gate, counts in self.fired.items() if counts}


@pytest.fixture(params=[16, 32, 64])
def line(request, plc_program):
    return Line(plc_program(request.param))


def test_each_piece_is_pictured_and_fired_into_the_lane_that_sortd_answers(line):
    centres = [line.feed(lane) for lane in (3, 1, 0, 2, 4)]
    assert line.firings() == {
        gate: [centres[index] + FIRE[gate]] for index, gate in ((0, 3), (1, 1), (3, 2))
    }
    assert line.pulses == [centre + CAMERA for centre in centres]
    assert line.asked == [65535, 1, 2, 3, 4]
    assert (line.question.map_version, line.question.inputs) == (HANDSHAKE_VERSION, Input.MOVING)
    assert line.question.nonce == line.answer.nonce


def unanswered(line):
    return [line.feed(None)]


def answered_late(line):
    centre = line.feed(None, gap=50)
    line.answer = replace(line.answer, piece=line.question.piece, lane=2)
    return [centre]


def crowded(line):
    return [line.feed(2, gap=12), line.feed(1)]


def too_long(line):
    return [line.feed(2, length=20)]


def stalled(line):
    centre = line.feed(2, gap=110)
    line.run(10, step=0)
    return [centre]


def answered_with_a_fault(line):
    line.answer = replace(line.answer, fault=1)
    return [line.feed(2)]


def not_ready(line):
    line.answer = replace(line.answer, ready=0)
    return [line.feed(2)]


@pytest.mark.parametrize("reject_gate", [0, 3])
@pytest.mark.parametrize(
    "doubt",
    [unanswered, answered_late, crowded, too_long, stalled, answered_with_a_fault, not_ready],
)
def test_piece_in_doubt_goes_to_the_reject_lane(line, doubt, reject_gate):
    line.plc["reject_gate"] = reject_gate
    centres = doubt(line)
    assert line.firings() == ({3: [each + FIRE[3] for each in centres]} if reject_gate else {})


def test_no_gate_fires_over_belt_that_was_not_watched(line):
    line.run(10, step=0)
    line.run(2)
    line.feed(1)
    centre = line.feed(2)
    assert line.firings() == {2: [centre + FIRE[2]]}


@pytest.mark.parametrize("cause", ["emergency stop", "watchdog"])
def test_gates_and_feeder_stay_off_after_a_stop(line, cause):
    line.plc.update(reject_gate=3, watchdog_us=20_000)
    line.feed(2)
    assert line.plc["feeder"]
    line.plc["emergency_stop"] = cause == "emergency stop"
    line.is_silent = cause == "watchdog"
    assert (line.firings(), line.plc["feeder"]) == ({}, False)
