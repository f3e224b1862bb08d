"""A simulated Arduino, stepped in its own time. Pins have their Arduino numbers; A0 is 14."""

import ctypes
import subprocess
from collections import defaultdict, deque
from dataclasses import dataclass
from pathlib import Path

from sortd.protocol.blocks import REPLY, REQUEST, Reply, Request
from sortd.protocol.framing import Unframer, frame

CYCLES_PER_S = 16_000_000
KEPT = 4096
NO_COUNT = -(2**62)
# An edge of the beam at the very instant of a count could rightly be given either count.
CLEAR_OF_THE_COUNT_CYCLES = 80
ENCODER_A, FORK, ENCODER_B, CAMERA, FEEDER, GREEN, AMBER, RED = range(2, 10)
EMERGENCY_STOP, LOW_AIR, BIN_FULL = range(10, 13)
GATES = range(14, 20)
FIRST_NOZZLE = 100  # the chain's outputs are numbered on from this, as if they were pins


@dataclass(frozen=True)
class Build:
    """The sketch for an Uno, or with more than one nozzle to a gate, for a Mega."""

    gates: int = len(GATES)
    nozzles: int = 1

    @property
    def registers(self) -> int:
        return self.gates * self.nozzles // 8 if self.nozzles > 1 else 0

    @property
    def name(self) -> str:
        return f"mega-{self.gates}x{self.nozzles}" if self.registers else "uno"

    def pin(self, gate: int, nozzle: int = 0) -> int:
        first = FIRST_NOZZLE if self.registers else GATES.start
        return first + (gate - 1) * self.nozzles + nozzle

    def compile(self, folder: Path) -> str:
        """Compiles the sketch and the simulator's harness, and returns what the compiler said."""
        command = ["make", "-C", str(Path(__file__).parents[1]), f"BUILD={folder}", "sketch"]
        if self.registers:
            command += ["BOARD=mega", f"BANKS={self.gates}", f"NOZZLES={self.nozzles}"]
        made = subprocess.run([*command, f"{folder}/board.so"], capture_output=True, text=True)
        if made.returncode:
            raise RuntimeError(made.stdout + made.stderr)
        return made.stdout + made.stderr


UNO, MEGA = Build(), Build(2, 64)


@dataclass
class Spell:
    """One spell for which an output was on."""

    count: int
    start_s: float
    length_s: float | None = None  # None while it lasts


class _Change(ctypes.Structure):
    _fields_ = (
        ("cycle", ctypes.c_uint64),
        ("count", ctypes.c_int64),
        ("pin", ctypes.c_uint32),
        ("is_on", ctypes.c_uint32),
    )


class _State(ctypes.Structure):
    _fields_ = (
        ("cycle", ctypes.c_uint64),
        ("count", ctypes.c_int64),
        ("cycles_a_count", ctypes.c_double),
        *(
            (name, ctypes.c_uint32)
            for name in ("lowest_stack", "changed", "heard", "said", "to_say")
        ),
        ("changes", _Change * KEPT),
        ("hearing", ctypes.c_uint8 * KEPT),
        ("saying", ctypes.c_uint8 * KEPT),
    )


class Board:
    def __init__(self, built: Path, build: Build = UNO) -> None:
        self.build = build
        self._library = ctypes.CDLL(str(built / "board.so"))
        self._library.board_open.restype = ctypes.POINTER(_State)
        sketch = built / build.name / "sortd_arduino.ino.elf"
        self._handle = self._library.board_open(bytes(sketch), build.registers)
        self._state = self._handle.contents
        self._edges: deque[tuple[int, bool]] = deque()
        self.pulses: dict[int, list[Spell]] = defaultdict(list)
        for pin in (ENCODER_A, FORK, ENCODER_B, EMERGENCY_STOP, LOW_AIR, BIN_FULL):
            self.set_pin(pin, False)

    @property
    def now_s(self) -> float:
        return int(self._state.cycle) / CYCLES_PER_S

    @property
    def count(self) -> int:
        """The encoder's own, whatever the firmware has made of it."""
        return int(self._state.count)

    @property
    def lowest_stack_address(self) -> int:
        return int(self._state.lowest_stack)

    def is_on(self, pin: int) -> bool:
        return any(spell.length_s is None for spell in self.pulses.get(pin, [])[-1:])

    def set_pin(self, pin: int, high: bool) -> None:
        self._library.board_set_pin(self._handle, pin, high)

    def set_speed(self, counts_per_s: float) -> None:
        self._state.cycles_a_count = CYCLES_PER_S / counts_per_s if counts_per_s else 0

    def lay_piece(self, lead: int, trail: int) -> None:
        """It will break the fork's beam between these counts, after those laid before it."""
        self._edges += ((lead, True), (trail, False))

    def run(self, seconds: float) -> None:
        state = self._state
        end = state.cycle + round(seconds * CYCLES_PER_S)
        while state.cycle < end:
            self._run_until(end, self._edges[0][0] if self._edges else NO_COUNT)
            if self._edges and self.count == self._edges[0][0]:
                self._run_until(state.cycle + CLEAR_OF_THE_COUNT_CYCLES, NO_COUNT)
                self.set_pin(FORK, self._edges.popleft()[1])
        for change in state.changes[: state.changed]:
            self._note(change)
        state.changed = 0

    def write(self, data: bytes) -> None:
        state = self._state
        unsaid = bytes(state.saying[state.said : state.to_say]) + data
        state.saying[: len(unsaid)] = unsaid
        state.said, state.to_say = 0, len(unsaid)

    def read(self) -> bytes:
        heard, self._state.heard = self._state.heard, 0
        return bytes(self._state.hearing[:heard])

    def exchange(self, request: Request) -> Reply:
        self.write(frame(REQUEST.encode(request)))
        unframer, deadline_s = Unframer(), self.now_s + 0.1
        while not (frames := unframer.feed(self.read())):
            if self.now_s > deadline_s:
                raise TimeoutError("the firmware did not answer")
            self.run(0.0002)
        return REPLY.decode(frames[0])

    def reset(self) -> None:
        self._library.board_reset(self._handle)

    def close(self) -> None:
        self._library.board_close(self._handle)

    def _run_until(self, cycle: int, count: int) -> None:
        if not self._library.board_run(self._handle, ctypes.c_uint64(cycle), ctypes.c_int64(count)):
            raise RuntimeError("the firmware crashed")

    def _note(self, change: _Change) -> None:
        at_s, spells = change.cycle / CYCLES_PER_S, self.pulses[change.pin]
        if change.is_on:
            spells.append(Spell(change.count, at_s))
        else:
            spells[-1].length_s = at_s - spells[-1].start_s
