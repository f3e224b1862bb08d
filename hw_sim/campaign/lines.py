"""The campaign: the line, the line file and the recipe that each seed stands for."""

from dataclasses import replace
from random import Random

from hw_sim.campaign.shift import GOOD, UNWANTED, VIRTUAL_FAULTS, Shift
from hw_sim.world.geometry import Geometry
from hw_sim.world.machines import cell, fastest, parquet, wide_belt, workshop

SHIFT_PIECES = 5000
NUGGETS_PER_SLAB = 25  # which take as long to simulate
SLAB_FAULT_EVERY_S = 30.0  # a slab is on the belt for up to 14 s
WIDEST_TOLERANCE_MM = 12.0
# `controller.poll`; None is sortd's default. Idle exchanges are most of the campaign's cost.
POLLS_S = (None, 0.005, 0.01, 0.01)
AT_THE_DEFAULT_POLL = ("cell, 2 ms scan", "fastest", "modbus-result")  # a slower one costs yield
EJECTING = (UNWANTED, *[GOOD] * 9)
EJECTING_AND_SORTING = (UNWANTED, *[GOOD] * 4, *(f"lane_{number}" for number in range(2, 7)))
TWO_BANKS = ("lane_1", "lane_2", GOOD)
EJECTING_AND_ONE_BANK = (UNWANTED, *[GOOD] * 6, *["lane_2"] * 3)
WIDE_RATES_PER_S = (200, 200, 1500)
NUGGETS_PER_WIDE_S = 250  # which take about as long to simulate as a second of the wide belt


def scanned_cell(scan_s: float, speed_mm_per_s: float) -> Geometry:
    """`cell` with a PLC that does everything in its scan. Its pieces lie as close as ever."""
    return replace(
        cell(),
        scan_s=scan_s,
        stamps="scan",
        speed_mm_per_s=speed_mm_per_s,
        max_speed_mm_per_s=round(1.1 * speed_mm_per_s),
    )


def short_of_air(geometry: Geometry, max_open: int) -> Geometry:
    return replace(geometry, gates=tuple(replace(g, max_open=max_open) for g in geometry.gates))


LINES = {
    "workshop": workshop(),
    "cell": cell(),
    "cell, 2 ms scan": scanned_cell(0.002, 1000),
    # `sortd check` refuses a scan that covers more than half of the shortest piece.
    "cell, 10 ms scan": scanned_cell(0.01, 200),
    "fastest": fastest(450, sensors=False),
    # Such a PLC asks about one piece at a time, so its feed must be slow.
    "modbus-result": replace(cell(10), link="modbus-result"),
    "parquet": parquet(),
    "parquet, line-scan": parquet("line"),
    "wide-belt": wide_belt(),
    "wide-belt, area camera": wide_belt(sensor="area"),
    "wide-belt, little air": short_of_air(wide_belt(), max_open=6),
}
# Seeds take these in turn.
ROTA = (
    *LINES,
    *("workshop", "cell", "cell, 2 ms scan", "cell, 10 ms scan"),
    "cell, 10 ms scan",
    *("workshop", "cell", "cell, 2 ms scan") * 3,
    "wide-belt",
)
MACHINES = ("workshop", "cell")
# Every guarantee holds here too, but the yield is only reported.
KNOWN_TO_LOSE = ("modbus-result",)


def line_name(seed: int) -> str:
    return ROTA[seed % len(ROTA)]


def shift_of(seed: int, pieces: int = SHIFT_PIECES) -> Shift:
    random, name = Random(f"{seed}/shift"), line_name(seed)
    if LINES[name].is_wide:
        return _wide_shift(LINES[name], seed, pieces, random)
    if LINES[name].joins_pictures:
        return _parquet_shift(LINES[name], seed, pieces, random)
    geometry = replace(LINES[name], travel=random.choice(("right", "left", "down", "up")))
    axis = "x" if geometry.travel in ("right", "left") else "y"
    stated_travel = axis if random.random() < 0.25 else None
    classes = random.choices([(), EJECTING, EJECTING_AND_SORTING], (6, 1, 1))[0]
    if is_widened := name != "fastest" and random.random() < 0.4:
        geometry = replace(geometry, tolerance_mm=round(random.uniform(1, WIDEST_TOLERANCE_MM), 1))
    plc_aims = geometry.link == "modbus-result"
    return Shift(
        geometry,
        seed,
        pieces,
        VIRTUAL_FAULTS,
        classes=() if plc_aims else classes,
        stated_travel=stated_travel,
        poll_s=None if name in AT_THE_DEFAULT_POLL else random.choice(POLLS_S),
        may_let_escape=is_widened or name not in MACHINES,
    )


def _wide_shift(geometry: Geometry, seed: int, nuggets: int, random: Random) -> Shift:
    """Faults come by the second, so a slower feed meets more of them for each piece."""
    rate_per_s = random.choice(WIDE_RATES_PER_S)
    if geometry.sensor == "area":
        geometry = replace(geometry, travel=random.choice(("right", "left", "down", "up")))
    is_short_of_air = any(gate.max_open < gate.nozzles for gate in geometry.gates)
    return Shift(
        geometry.fed_at(rate_per_s),
        seed,
        round(rate_per_s * nuggets / NUGGETS_PER_WIDE_S),
        VIRTUAL_FAULTS,
        classes=random.choices([TWO_BANKS, EJECTING, EJECTING_AND_ONE_BANK], (2, 1, 1))[0],
        may_let_escape=is_short_of_air,
    )


def _parquet_shift(geometry: Geometry, seed: int, nuggets: int, random: Random) -> Shift:
    return Shift(
        geometry,
        seed,
        max(1, nuggets // NUGGETS_PER_SLAB),
        VIRTUAL_FAULTS,
        SLAB_FAULT_EVERY_S,
        classes=random.choices([(), EJECTING], (3, 1))[0],
        may_let_escape=True,
    )
