"""Seeded shifts in virtual time, with random overlapping faults, against the real tracker."""

from collections import Counter
from dataclasses import asdict, replace
from random import Random
from typing import Annotated

import typer
from joblib import Parallel, delayed
from rich.console import Console
from rich.table import Table

from benchmarks.virtual_daemon import VirtualDaemon
from hw_sim.faults import FAULTS, SURVIVABLE, random_faults
from hw_sim.plant import Plant
from hw_sim.world.geometry import Geometry
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import fastest
from sortd.settings.line import Line

SHIFT_PIECES = 5000
FAULT_EVERY_S = 5.0
SMALL_FAULT_EVERY = 60  # pieces; these faults touch only three each
RECORDS_WITHIN_S = 10.0
# Rate, scan and link. Each runs at regular and at irregular spacing. With modbus-result, a piece is
# lost to any pause of the PC over half the spacing, and the pauses here reach 20 ms each way.
LINES = (
    (100, 0.0, "modbus-tcp"),
    (200, 0.0, "modbus-tcp"),
    (450, 0.0, "modbus-tcp"),
    (100, 0.001, "modbus-tcp"),
    (12, 0.01, "modbus-tcp"),
    (10, 0.0, "modbus-result"),
)


def geometry_of(seed: int) -> Geometry:
    rate_per_s, scan_s, link = LINES[seed // 2 % len(LINES)]
    # The optional sensors catch faults early, which would hide a weakness in the rules.
    sensors = seed // (2 * len(LINES)) % 2 == 1
    geometry = fastest(rate_per_s, scan_s=scan_s, link=link, regular=seed % 2 == 0, sensors=sensors)
    if scan_s or link == "modbus-result":
        return geometry
    # A stroke narrower than its piece could never touch a neighbour.
    wide = tuple(replace(gate, width_mm=geometry.longest_piece_mm) for gate in geometry.gates)
    return replace(geometry, gates=wide)


def run_shift(
    seed: int, pieces: int = SHIFT_PIECES, faults: tuple[str, ...] = SURVIVABLE
) -> Counter[str]:
    """The referee's score. The same seed gives the same shift."""
    geometry = geometry_of(seed)
    plant = Plant(geometry, seed)
    VirtualDaemon(plant, Line.model_validate(line_file(geometry)), Random(seed))
    world, referee = plant.world, plant.referee
    world.feeder.remaining = pieces
    if faults:
        plant.faults.schedule(random_faults(seed, FAULT_EVERY_S, faults))
    if small := [name for name in faults if not FAULTS[name].duration_s]:
        plant.faults.schedule(random_faults(~seed, SMALL_FAULT_EVERY / geometry.rate_per_s, small))
    deadline_s = 60 + 10 * pieces / geometry.rate_per_s
    while world.feeder.remaining > 0 or world.belt.pieces:
        if world.now_s > deadline_s:
            raise TimeoutError(f"the line never recovered: repeat with --seed {seed} --shifts 1")
        world.advance(world.now_s + 1)
        referee.settle(world.now_s - RECORDS_WITHIN_S)
    world.advance(world.now_s + RECORDS_WITHIN_S)
    return Counter(asdict(referee.settle()), faults=sum(plant.faults.injected.values()))


def main(
    seed: Annotated[int, typer.Option(help="The first shift's seed.")] = 0,
    shifts: Annotated[int, typer.Option(help=f"Each has {SHIFT_PIECES} pieces.")] = 200,
) -> None:
    seeds = range(seed, seed + shifts)
    scores = Parallel(n_jobs=-1)(delayed(run_shift)(each) for each in seeds)
    total: Counter[str] = Counter()
    failed = []
    for each, score in zip(seeds, scores, strict=True):
        total.update(score)
        if score["misrouted"] or score["untouched_missed"]:
            failed.append(each)
            print(f"FAILED: repeat with --seed {each} --shifts 1: {dict(score)}")
    table = Table(*total, title="Virtual-time campaign")
    table.add_row(*(f"{count:,}" for count in total.values()))
    Console(width=140).print(table)
    raise typer.Exit(1 if failed else 0)


if __name__ == "__main__":
    typer.run(main)
