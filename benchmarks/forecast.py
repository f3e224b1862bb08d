"""`sortd check`'s forecast against the simulator, on random lines that could be built."""

from dataclasses import replace
from random import Random
from typing import Annotated, NamedTuple

import typer
from rich.console import Console
from rich.table import Table

from hw_sim.campaign.shift import GOOD, UNWANTED, Shift, run_shift
from hw_sim.world.geometry import Geometry
from hw_sim.world.machines import wide_belt, workshop
from sortd.commissioning.budget import budget_of
from sortd.commissioning.findings import Level
from sortd.commissioning.forecast.yields import Yield, YieldForecast
from sortd.commissioning.line_check import check_line
from sortd.settings.recipe import Recipe

WITHIN = 0.05
# Link, baud, scan and stamps.
CONTROLLERS = (
    ("serial", 500_000, 0.0, "latched"),
    ("modbus-tcp", None, 0.001, "latched"),
    ("modbus-tcp", None, 0.005, "latched"),
    ("modbus-tcp", None, 0.002, "scan"),
    ("modbus-tcp", None, 0.005, "scan"),
    ("modbus-rtu", 115_200, 0.002, "latched"),
    ("modbus-result", None, 0.002, "latched"),
)


class Comparison(NamedTuple):
    shift: Shift
    forecast: Yield
    simulated_share: float

    @property
    def error(self) -> float:
        return self.forecast.sorted_share - self.simulated_share


def random_geometry(random: Random) -> Geometry:
    base = workshop()
    link, baud, scan_s, stamps = random.choice(CONTROLLERS)
    speed_mm_per_s = round(random.uniform(300, 1500), -1)
    longest_mm = round(random.uniform(10, 24))
    shortest_mm = round(longest_mm * random.uniform(0.3, 0.7))
    delay_s = round(random.uniform(0.002, 0.008), 4)
    jet = replace(
        base.gates[0],
        width_mm=round(random.uniform(3, 8), 1),
        opening_delay_s=delay_s,
        closing_delay_s=delay_s,
        jitter_s=round(delay_s * random.uniform(0.1, 0.25), 4),
        stroke_s=round(delay_s * random.uniform(1.3, 2.5), 4),
        recovery_s=round(delay_s * random.uniform(0.5, 1.2), 4),
        feedback=random.random() < 0.5,
    )
    first_mm = base.camera_mm + round(speed_mm_per_s * random.uniform(0.15, 0.4))
    step_mm = round(random.uniform(50, 100))
    gates = tuple(
        replace(jet, name=f"lane_{index + 1}", distance_mm=first_mm + index * step_mm)
        for index in range(random.randint(2, 8))
    )
    covered = random.uniform(0.1, 0.6)  # of the belt, by pieces
    frame_s = 1 / random.choice((100, 200, 400))
    return replace(
        base,
        link=link,
        baud=baud,
        scan_s=scan_s,
        stamps=stamps,
        queue=random.choice((16, 32, 64)),
        speed_mm_per_s=speed_mm_per_s,
        max_speed_mm_per_s=round(1.1 * speed_mm_per_s),
        tolerance_mm=random.choice((1.0, 1.0, 1.0, 2.0, 4.0)),
        longest_piece_mm=longest_mm,
        shortest_piece_mm=shortest_mm,
        pitch_mm=(shortest_mm + longest_mm) / 2 / covered,
        view_mm=2.5 * longest_mm,
        view_across_mm=1.875 * longest_mm,
        mm_per_pixel=2.5 * longest_mm / 640,
        readout_s=frame_s - base.exposure_s,
        transfer_s=frame_s,
        gates=gates,
    )


def random_wide_geometry(random: Random) -> Geometry:
    """Fed at up to what `check` would advise for its link."""
    base = wide_belt(sensor=random.choice(("line", "area")))
    link, baud, scan_s, stamps = random.choice(CONTROLLERS[:4])
    speed_mm_per_s, nozzles = round(random.uniform(500, 2000), -1), random.choice((32, 64, 96))
    outermost_mm = (base.view_across_mm - base.view_across_mm / nozzles) / 2
    delay_s = round(random.uniform(0.001, 0.004), 4)
    banks = tuple(
        replace(
            bank,
            nozzles=nozzles,
            first_nozzle_mm=-outermost_mm,
            last_nozzle_mm=outermost_mm,
            opening_delay_s=delay_s,
            closing_delay_s=delay_s,
            jitter_s=round(0.15 * delay_s, 4),
            stroke_s=delay_s,
        )
        for bank in base.gates
    )
    most_per_s = 320 if baud else min(speed_mm_per_s, 4.2 / (scan_s + 0.0004))
    geometry = replace(
        base,
        link=link,
        baud=baud,
        scan_s=scan_s,
        stamps=stamps,
        queue=128 if baud else 256,
        speed_mm_per_s=speed_mm_per_s,
        max_speed_mm_per_s=round(1.1 * speed_mm_per_s),
        gates=banks,
    )
    return geometry.fed_at(round(random.uniform(0.3, 1) * most_per_s))


def random_shift(seed: int, pieces: int, is_wide: bool = False) -> Shift:
    """On a line that `check` does not refuse. One in five keeps the end of the belt."""
    random = Random(seed)
    classes = (UNWANTED, *[GOOD] * 9) if random.random() < 0.2 else ()
    while True:
        geometry = random_wide_geometry(random) if is_wide else random_geometry(random)
        shift = Shift(geometry, seed, pieces, classes=classes)
        findings = check_line(shift.line(), budget_of(shift.line()))
        if all(each.level is not Level.FAULT for each in findings):
            return shift


def compare(shift: Shift) -> Comparison:
    recipe = None
    if shift.classes:
        lanes = {"unwanted": "lane_1"} | {f"good {n}": "default" for n in range(9)}
        recipe = Recipe.model_validate({"product": "nugget", "lanes": lanes, "rejects": "lane_1"})
    forecast = YieldForecast(shift.line(), recipe).at(shift.geometry.rate_per_s)
    score = run_shift(shift).score
    return Comparison(shift, forecast, score.right_bin / score.fed)


def main(
    seed: Annotated[int, typer.Option(help="The first line's seed.")] = 0,
    lines: int = 20,
    pieces: int = 2000,
    wide: Annotated[bool, typer.Option(help="Wide belts, in place of single file.")] = False,
) -> None:
    table = Table(
        *("Seed", "Controller", "mm/s", "Gates", "Tolerance", "Fed a second"),
        *("Forecast", "Simulated", "Points out", "Greatest loss"),
    )
    errors = []
    for each in range(seed, seed + lines):
        compared = compare(random_shift(each, pieces, wide))
        line, forecast = compared.shift.geometry, compared.forecast
        errors.append(abs(compared.error))
        table.add_row(
            str(each),
            f"{line.link}, {line.scan_s * 1e3:g} ms, {line.stamps}",
            f"{line.speed_mm_per_s:g}",
            "rejects" if compared.shift.classes else str(len(line.gates)),
            f"{line.tolerance_mm:g} mm",
            f"{line.rate_per_s:.1f}",
            f"{forecast.sorted_share:.1%}",
            f"{compared.simulated_share:.1%}",
            f"{100 * compared.error:+.1f}",
            forecast.limit,
        )
    Console(width=150).print(table)
    print(
        f"Points out: {100 * sum(errors) / lines:.1f} on average, {100 * max(errors):.1f} at most."
    )
    raise typer.Exit(1 if max(errors) > WITHIN else 0)


if __name__ == "__main__":
    typer.run(main)
