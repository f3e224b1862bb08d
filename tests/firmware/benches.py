"""Three controllers, each on a bench with the same knobs and probes.

`strokes` has each valve's spells, by its number from 1: gate after gate, and nozzle after nozzle.
"""

import math
import struct
from collections import defaultdict
from dataclasses import replace

from firmware.simavr import board as uno
from firmware.simavr.board import Spell
from hw_sim.plant import Plant
from hw_sim.world.machines import fastest
from sortd.protocol.blocks import REPLY, REQUEST, Input, Output
from sortd.protocol.wrapping import MASK_16, MASK_32

GATES = 6
OUTPUT_NAMES = ("FEEDER", "GREEN", "AMBER", "RED")
SCAN_S = 0.0005
COUNTS = {"count", "position", "lead", "trail", "reported_to", "exit_lead"}
CLOCKS = {"now_us", "at_us"}
SEQUENCES = {
    *("sequence", "newest_pulse", "pulse_ack", "firing_ack"),
    *("id", "command", "newest_command", "exits"),
}


class SimulatorBench:
    def __init__(self, scan_s=0.0, gates=GATES, nozzles=1):
        self.gates, self.nozzles = gates, nozzles
        self.scan_s, self.timing_s = scan_s, scan_s + 1e-6
        stamps = "scan" if scan_s else "latched"
        geometry = fastest(20, gates=gates, speed_variation=0, scan_s=scan_s, stamps=stamps)
        if nozzles > 1:
            bank = {"nozzles": nozzles, "last_nozzle_mm": 10.0}
            geometry = replace(geometry, gates=tuple(replace(g, **bank) for g in geometry.gates))
        plant = Plant(replace(geometry, counts_per_mm=1.0, queue=64 if nozzles == 1 else 128))
        self._world, self._controller = plant.world, plant.controller
        self.switch, self.set_speed = self._controller.set_switch, self._world.belt.set_speed
        self.strokes, self.pulses = defaultdict(list), []
        self._world.feeder.remaining = 0
        self._world.camera.pulse = lambda: self.pulses.append(self.count)
        for number, gate in enumerate(self._world.gates.each, start=1):
            self._probe(gate, self.strokes[number])
        # Off the scan, so that no count falls at the very instant of one.
        self.set_speed(0)
        self.run(0.9 * scan_s)

    def _probe(self, gate, strokes):
        energise, release = gate.energise, gate.release

        def on(*times_s):
            if not gate.energised:
                strokes.append(Spell(self.count, self._world.now_s))
            energise(*times_s)

        def off():
            if gate.energised:
                strokes[-1].length_s = self._world.now_s - strokes[-1].start_s
            release()

        gate.energise, gate.release = on, off

    def exchange(self, request):
        self._world.advance(self._controller.next_scan_s(self._world.now_s))
        reply = self._controller.exchange(request)
        self.run(0.9 * self.scan_s)
        return reply

    @property
    def count(self):
        return self._controller.count

    @property
    def outputs(self):
        return self._controller.outputs & sum(Output[name] for name in OUTPUT_NAMES)

    def run(self, seconds):
        self._world.advance(self._world.now_s + seconds)

    def shade(self, blocked):
        self._world.fork.shade("test", blocked)

    def restart(self):
        self._controller.power_off()
        self._controller.power_on()


class FirmwareBench:
    def __init__(self, board):
        self._board = board
        self.gates, self.nozzles = board.build.gates, board.build.nozzles
        self.timing_s = 0.0004 if board.build.registers else 0.0001
        self.exchange, self.run, self.set_speed = board.exchange, board.run, board.set_speed
        valves = range(self.gates * self.nozzles)
        self.strokes = {valve + 1: board.pulses[board.build.pin(1, valve)] for valve in valves}
        board.run(0.02)

    @property
    def count(self):
        return self._board.count

    @property
    def pulses(self):
        return [pulse.count for pulse in self._board.pulses[uno.CAMERA]]

    @property
    def outputs(self):
        return sum(Output[name] for name in OUTPUT_NAMES if self._board.is_on(getattr(uno, name)))

    def shade(self, blocked):
        self._board.set_pin(uno.FORK, blocked)

    def switch(self, switch, on):
        self._board.set_pin(getattr(uno, switch.name), on)

    def run_without_encoder(self, running):
        self._board.set_speed(0)
        self._board.set_pin(uno.ENCODER_A, not running)

    def restart(self):
        self._board.reset()
        self._board.run(0.02)


class PlcBench:
    """Every counter of the program starts just short of wrapping. The bench shifts the blocks to
    match, so that a test sees the numbers of a controller that has just started."""

    CLOCK_US, COUNT, SEQUENCE, EPOCH = -30_000, -45, -2, -2

    def __init__(self, program, scan_s=SCAN_S, gates=GATES, nozzles=1):
        self._program, self.gates, self.nozzles = program, gates, nozzles
        self.timing_s = self.scan_s = scan_s
        self._written, self._shown = program.new("SortdBlock"), program.new("SortdBlock")
        self._now_s = self._position = self._speed = 0.0
        self._boot, self._valves = 0, {}
        self.strokes, self.pulses = defaultdict(list), []
        self.restart()

    @property
    def count(self):
        return math.floor(self._position + 1e-6)

    @property
    def outputs(self):
        return sum(Output[name] for name in OUTPUT_NAMES if self.plc[name.lower()])

    def restart(self):
        self._boot += 1
        self.plc = self._program.new("SortdController")
        self.plc.update(boot=self._boot, written=self._written, shown=self._shown)
        self.plc.update(gate_count=self.gates, nozzle_count=self.nozzles)
        self.plc["belt"]["epoch"] = (1 + self.EPOCH) & MASK_16
        sequence = self.SEQUENCE & MASK_16
        self.plc["stretches"].update(newest=sequence, ended=sequence)
        self.plc["gates"]["firings"]["newest"] = self.plc["gates"]["newest_command"] = sequence
        self.plc["exits"] = sequence
        self.run(self.scan_s)

    def exchange(self, request):
        data = REQUEST.encode(self._shifted(request, 1))
        self._written.update(enumerate(struct.unpack(f">{REQUEST.size}H", data)))
        self.run(self.scan_s)
        return self._shifted(
            REPLY.decode(struct.pack(f">{REPLY.size}H", *self._shown.values())), -1
        )

    def _shifted(self, block, sign):
        changes = {}
        for name in block.__slots__:
            value = getattr(block, name)
            if isinstance(value, tuple):
                changes[name] = tuple(self._shifted(each, sign) for each in value)
            elif name in COUNTS or name in CLOCKS:
                shift = self.COUNT if name in COUNTS else self.CLOCK_US
                changes[name] = (value + sign * shift) & MASK_32
            elif name in SEQUENCES or name == "epoch":
                shift = self.SEQUENCE if name in SEQUENCES else self.EPOCH
                changes[name] = (value + sign * shift) & MASK_16
        return replace(block, **changes)

    def set_speed(self, counts_per_s):
        self._speed = counts_per_s

    def shade(self, blocked):
        self.plc["fork_blocked"] = blocked

    def switch(self, switch: Input, on):
        self.plc[switch.name.lower()] = on

    def run(self, seconds):
        for _ in range(round(seconds / self.scan_s)):
            self._now_s += self.scan_s
            self._position += self._speed * self.scan_s
            self.plc.update(
                now_us=(round(self._now_s * 1e6) + self.CLOCK_US) & MASK_32,
                encoder=(self.count + self.COUNT) & MASK_32,
                belt_running=self._speed > 0,
            )
            self._program.call("SortdController", self.plc)
            self.pulses += [self.count] * self.plc["camera"]
            if self.plc["valves"] == self._valves:
                continue
            self._valves = dict(self.plc["valves"])
            for number, is_on in self._valves.items():
                strokes = self.strokes[number]
                was_on = bool(strokes) and strokes[-1].length_s is None
                if is_on and not was_on:
                    strokes.append(Spell(self.count, self._now_s))
                elif was_on and not is_on:
                    strokes[-1].length_s = self._now_s - strokes[-1].start_s


def make_bench(request, scan_s, gates=GATES, nozzles=1):
    """The bench that a fixture's parameter names. A board's gates are those of its sketch."""
    kind, _, bits = request.param.partition("-")
    if kind in ("uno", "mega"):
        return FirmwareBench(request.getfixturevalue("board" if kind == "uno" else "mega"))
    if kind == "plc":
        return PlcBench(request.getfixturevalue("plc_program")(int(bits)), scan_s, gates, nozzles)
    return SimulatorBench(scan_s if kind == "scanning simulator" else 0.0, gates, nozzles)
