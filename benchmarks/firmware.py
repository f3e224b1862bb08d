"""The highest encoder rate at which the Arduino firmware is exact, under simavr.

It runs in the simulated processor's own time, so the PC's speed makes no difference.
"""

import random
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print
from rich.table import Table

from firmware.simavr.board import CAMERA, GATES, Board, build
from sortd.protocol.blocks import Command, Output, Pulse, Request

RATES_PER_S = range(10_000, 80_001, 10_000)
PIECES_PER_S = 100
CAMERA_S = 0.05
GATE_S = 0.25
STROKE_US = 2000
STALL_COUNTS = 5


@dataclass(frozen=True)
class Trial:
    wrong: int  # counts lost, and pulses and firings that were not at their count
    longest_stroke_s: float
    exchanges_per_s: float


def trial(built: Path, counts_per_s: int, pieces: int) -> Trial:
    """Every piece is pulsed and fired at, while the link runs flat out."""
    pitch, draw = counts_per_s // PIECES_PER_S, random.Random(0).randrange
    leads = [pitch * (index + 5) + draw(pitch // 4) for index in range(pieces)]
    to_camera, to_gate = round(counts_per_s * CAMERA_S), round(counts_per_s * GATE_S)
    request = Request(
        outputs=Output.ARMED,
        camera_counts=to_camera,
        debounce_counts=5,
        backlash_counts=15,
        stall_us=STALL_COUNTS * 1_000_000 // counts_per_s,
        max_on_ms=10,
    )

    def command(pulse: Pulse) -> Command:
        gate = pulse.sequence % len(GATES) + 1
        return Command(pulse.sequence, gate, pulse.lead + to_gate, STROKE_US)

    with closing(Board(built)) as board:
        for lead in leads:
            board.lay_piece(lead, lead + pitch // 3)
        board.run(0.02)
        board.set_speed(counts_per_s)
        while board.count < leads[-1] + to_gate + pitch:
            reply = board.exchange(request := replace(request, nonce=request.nonce + 1))
            request = replace(
                request,
                boot=reply.boot,
                epoch=reply.epoch,
                commands=tuple(map(command, reply.pulses)),
                pulse_ack=max((each.sequence for each in reply.pulses), default=0),
                firing_ack=max((each.sequence for each in reply.firings), default=0),
            )
        board.set_speed(0)
        lost = abs(board.exchange(replace(request, nonce=0)).count - board.count)
        strokes = [stroke for pin in GATES for stroke in board.pulses[pin]]
        pulsed = {lead + pitch // 3 // 2 + to_camera for lead in leads}
        return Trial(
            lost
            + len({each.count for each in strokes} ^ {lead + to_gate for lead in leads})
            + len({each.count for each in board.pulses[CAMERA]} ^ pulsed),
            max((each.length_s or 0 for each in strokes), default=0),
            request.nonce / board.now_s,
        )


def main() -> None:
    table = Table(
        *("Counts a second", "Wrong", "Longest 2 ms stroke", "Exchanges a second"),
        title=f"Arduino firmware under simavr: 500 pieces at {PIECES_PER_S} a second",
    )
    with TemporaryDirectory() as folder:
        build(Path(folder))
        for rate in RATES_PER_S:
            found = trial(Path(folder), rate, pieces=500)
            stroke = f"{found.longest_stroke_s * 1e3:.2f} ms"
            table.add_row(f"{rate:,}", str(found.wrong), stroke, f"{found.exchanges_per_s:.0f}")
            if found.wrong:
                break
    print(table)


if __name__ == "__main__":
    main()
