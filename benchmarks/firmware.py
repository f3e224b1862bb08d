"""The Arduino firmware's limits under simavr: the encoder's rate, and how late a valve can be.

It runs in the simulated processor's own time, so the PC's speed makes no difference.
"""

import random
from collections import deque
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print
from rich.table import Table

from firmware.simavr.board import CAMERA, MEGA, UNO, Board, Build, Spell
from sortd.protocol.blocks import COMMAND_SLOTS, Command, Output, PulseMode, Reply, Request

PIECES_PER_S = 100
CAMERA_S = 0.05
GATE_S = 0.25
BANK_LEAD_S = 0.1  # from a command to the first bank; each later bank is as far again
STROKE_S = 0.002
STALL_COUNTS = 5
PULSE_COUNTS = 500


@dataclass(frozen=True)
class Trial:
    wrong: int  # counts lost, pulses not at their count, and strokes missing or unasked for
    late_counts: int  # the most
    late_s: tuple[float, float]  # the least and the most, from the count to the valve
    overrun_s: tuple[float, float]  # and from the end of the stroke, as timed from the count
    exchanges_per_s: float
    commands_per_s: float


class _Run:
    """Plays sortd, with the link running flat out."""

    def __init__(self, board: Board, counts_per_s: int, **settings: int) -> None:
        self._board, self._counts_per_s = board, counts_per_s
        self._sent: list[Command] = []
        self._request = Request(
            outputs=Output.ARMED,
            backlash_counts=15,
            stall_us=STALL_COUNTS * 1_000_000 // counts_per_s,
            max_on_ms=10,
        )
        self._request = replace(self._request, **settings)  # type: ignore[arg-type]
        board.run(0.02)
        self._started_s = board.now_s
        board.set_speed(counts_per_s)

    def exchange(self, commands: list[Command]) -> Reply:
        self._sent += commands
        request = replace(self._request, nonce=self._request.nonce + 1, commands=tuple(commands))
        reply = self._board.exchange(request)
        self._request = replace(
            request,
            boot=reply.boot,
            epoch=reply.epoch,
            pulse_ack=max((each.sequence for each in reply.pulses), default=0),
            firing_ack=max((each.sequence for each in reply.firings), default=0),
        )
        return reply

    def judge(self, wrong_pulses: int, feeding_s: float) -> Trial:
        board, build = self._board, self._board.build
        board.set_speed(0)
        wrong = wrong_pulses + abs(self.exchange([]).count - board.count)
        pairs: list[tuple[int, Spell]] = []
        for gate in range(1, build.gates + 1):
            for nozzle in range(build.nozzles):
                spells = board.pulses[build.pin(gate, nozzle)]
                asked = [
                    each.position
                    for each in self._sent
                    if each.gate == gate and 0 <= nozzle - each.first_nozzle < each.nozzles
                ]
                wrong += abs(len(asked) - len(spells))
                pairs += zip(sorted(asked), spells, strict=False)
        # The encoder's first edge comes after half a count.
        late_s = [
            spell.start_s - self._started_s - (position - 0.5) / self._counts_per_s
            for position, spell in pairs
        ]
        overruns_s = [
            late + (spell.length_s or 0) - STROKE_S
            for late, (_, spell) in zip(late_s, pairs, strict=True)
        ]
        return Trial(
            wrong,
            max((spell.count - position for position, spell in pairs), default=0),
            (min(late_s, default=0), max(late_s, default=0)),
            (min(overruns_s, default=0), max(overruns_s, default=0)),
            self._request.nonce / board.now_s,
            len(self._sent) / feeding_s,
        )


def single_file_trial(built: Path, counts_per_s: int, pieces: int) -> Trial:
    """Every piece is pulsed and fired at."""
    pitch, draw = counts_per_s // PIECES_PER_S, random.Random(0).randrange
    leads = [pitch * (index + 5) + draw(pitch // 4) for index in range(pieces)]
    to_camera, to_gate = round(counts_per_s * CAMERA_S), round(counts_per_s * GATE_S)
    with closing(Board(built, UNO)) as board:
        for lead in leads:
            board.lay_piece(lead, lead + pitch // 3)
        run = _Run(board, counts_per_s, camera_counts=to_camera, debounce_counts=5)
        commands: list[Command] = []
        while board.count < leads[-1] + to_gate + pitch:
            commands = [
                Command(
                    each.sequence,
                    each.sequence % UNO.gates + 1,
                    each.lead + to_gate,
                    round(STROKE_S * 1e6),
                )
                for each in run.exchange(commands).pulses
            ]
        pulsed = {lead + pitch // 3 // 2 + to_camera for lead in leads}
        wrong = len({each.count for each in board.pulses[CAMERA]} ^ pulsed)
        return run.judge(wrong, pieces / PIECES_PER_S)


def bank_trial(
    built: Path,
    counts_per_s: int,
    commands: int,
    widest: int = 3,
    build: Build = MEGA,
    seed: int = 0,
) -> Trial:
    """Every request is full of commands, at random places and for up to `widest` nozzles."""
    draw, lead = random.Random(seed).randint, round(counts_per_s * BANK_LEAD_S)
    apart = 2 * STROKE_S * counts_per_s
    recent: deque[Command] = deque(maxlen=100)

    def next_command() -> Command:
        """One whose stroke joins no other, so that each can be timed."""
        while True:
            gate, nozzles = draw(1, build.gates), draw(1, widest)
            first = draw(0, build.nozzles - nozzles)
            position = board.count + gate * lead + draw(0, lead // 2)
            if not any(
                each.gate == gate
                and abs(each.position - position) < apart
                and -nozzles < first - each.first_nozzle < each.nozzles
                for each in recent
            ):
                number = recent[-1].id + 1 if recent else 1
                recent.append(
                    Command(number, gate, position, round(STROKE_S * 1e6), first, nozzles)
                )
                return recent[-1]

    with closing(Board(built, build)) as board:
        run = _Run(board, counts_per_s, pulse_mode=PulseMode.ALWAYS, pulse_counts=PULSE_COUNTS)
        run.exchange([])
        started_s, slots = board.now_s, COMMAND_SLOTS if widest < 16 else 2
        for _ in range(commands // slots):
            run.exchange([next_command() for _ in range(slots)])
        feeding_s, end = board.now_s - started_s, board.count + (build.gates + 1) * lead
        while board.count < end:
            run.exchange([])
        return run.judge(0, feeding_s)


def main() -> None:
    table = Table(
        *("Board", "Counts a second", "Wrong", "On, ms late", "Off, ms late"),
        *("Exchanges a second", "Commands a second"),
        title="Arduino firmware under simavr: 2 ms strokes, with the link running flat out",
    )

    def add(name: str, rate: int, found: Trial) -> None:
        late = (
            f"{low * 1e3:.2f} to {high * 1e3:.2f}" for low, high in (found.late_s, found.overrun_s)
        )
        rates = f"{found.exchanges_per_s:.0f}", f"{found.commands_per_s:.0f}"
        table.add_row(name, f"{rate:,}", str(found.wrong), *late, *rates)

    with TemporaryDirectory() as folder:
        built, longest = Path(folder), Build(2, 128)
        for build in (UNO, MEGA, longest):
            build.compile(built)
        for rate in (5_000, 25_000, 50_000, 60_000):
            add("Uno", rate, single_file_trial(built, rate, pieces=500))
        for rate in (10_000, 20_000, 30_000, 40_000):
            add("Mega, 2 x 64", rate, bank_trial(built, rate, 1800))
        add("The same, up to 64 at once", 20_000, bank_trial(built, 20_000, 600, widest=64))
        add("Mega, 2 x 128", 20_000, bank_trial(built, 20_000, 1800, build=longest))
    print(table)


if __name__ == "__main__":
    main()
