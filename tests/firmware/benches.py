"""Three controllers, each on a bench with the same knobs and probes."""

import struct
from collections import defaultdict
from dataclasses import replace

from firmware.simavr import board as uno
from firmware.simavr.board import Pulse
from hw_sim.plant import Plant
from hw_sim.world.machines import fastest
from sortd.protocol.blocks import REPLY, REQUEST, Input, Output
from sortd.protocol.wrapping import MASK_32

GATES = 6
OUTPUT_NAMES = ("FEEDER", "GREEN", "AMBER", "RED")


class SimulatorBench:
    timing_s = 1e-6

    def __init__(self):
        geometry = fastest(20, gates=GATES, speed_variation=0)
        plant = Plant(replace(geometry, counts_per_mm=1.0))
        self._world, self._controller = plant.world, plant.controller
        self.exchange, self.switch = self._controller.exchange, self._controller.set_switch
        self.set_speed = self._world.belt.set_speed
        self.strokes, self.pulses = defaultdict(list), []
        self._world.feeder.remaining = 0
        self._world.camera.pulse = lambda: self.pulses.append(self.count)
        for number, gate in enumerate(self._world.gates.each, start=1):
            self._probe(gate, self.strokes[number])

    def _probe(self, gate, strokes):
        energise, release = gate.energise, gate.release

        def on(stroke_s):
            strokes.append(Pulse(self.count, self._world.now_s))
            energise(stroke_s)

        def off():
            if gate.energised:
                strokes[-1].length_s = self._world.now_s - strokes[-1].start_s
            release()

        gate.energise, gate.release = on, off

    @property
    def count(self):
        return self._controller.count

    @property
    def outputs(self):
        return self._controller.outputs & ~(Output.ARMED | Output.RESET_STOP)

    def run(self, seconds):
        self._world.advance(self._world.now_s + seconds)

    def shade(self, blocked):
        self._world.fork.shade("test", blocked)

    def restart(self):
        self._controller.power_off()
        self._controller.power_on()


class FirmwareBench:
    timing_s = 0.0005

    def __init__(self, board):
        self._board = board
        self.exchange, self.run, self.set_speed = board.exchange, board.run, board.set_speed
        self.strokes = {number: board.pulses[pin] for number, pin in enumerate(uno.GATES, start=1)}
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
    """Its clock starts just short of wrapping."""

    timing_s = SCAN_S = 0.0005

    def __init__(self, program):
        self._program = program
        self._written, self._shown = (dict.fromkeys(range(100), 0) for _ in range(2))
        self._now_s = self._position = self._speed = 0.0
        self._boot = 0
        self.strokes, self.pulses = defaultdict(list), []
        self.restart()

    @property
    def count(self):
        return int(self._position)

    @property
    def outputs(self):
        return sum(Output[name] for name in OUTPUT_NAMES if self.plc[name.lower()])

    def restart(self):
        self._boot += 1
        self.plc = self._program.new("SortdController")
        self.plc.update(boot=self._boot, gate_count=GATES, written=self._written, shown=self._shown)
        self.run(self.SCAN_S)

    def exchange(self, request):
        self._written.update(enumerate(struct.unpack(f">{REQUEST.size}H", REQUEST.encode(request))))
        self.run(self.SCAN_S)
        return REPLY.decode(struct.pack(">100H", *self._shown.values())[: 2 * REPLY.size])

    def set_speed(self, counts_per_s):
        self._speed = counts_per_s

    def shade(self, blocked):
        self.plc["fork_blocked"] = blocked

    def switch(self, switch: Input, on):
        self.plc[switch.name.lower()] = on

    def run(self, seconds):
        for _ in range(round(seconds / self.SCAN_S)):
            self._now_s += self.SCAN_S
            self._position += self._speed * self.SCAN_S
            self.plc.update(
                now_us=round(self._now_s * 1e6 - 50_000) & MASK_32,
                encoder=self.count & MASK_32,
                belt_running=self._speed > 0,
            )
            self._program.call("SortdController", self.plc)
            self.pulses += [self.count] * self.plc["camera"]
            for number, is_on in self.plc["valves"].items():
                strokes = self.strokes[number]
                was_on = bool(strokes) and strokes[-1].length_s is None
                if is_on and not was_on:
                    strokes.append(Pulse(self.count, self._now_s))
                elif was_on and not is_on:
                    strokes[-1].length_s = self._now_s - strokes[-1].start_s
