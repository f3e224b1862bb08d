"""Synthetic parquet strips, clean and flawed, for a line whose slabs outrun the view."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng

from hw_sim.pictures.parquet import WOODS
from hw_sim.pictures.strips import FLAWS, DrawnStrip, Flaw, draw_strip
from hw_sim.supply.drawn import FEED_STREAM
from hw_sim.supply.stack import Stack
from hw_sim.supply.supply import FLAWED, THREADS, Supply, save_photo
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import SMALL_SHARES, Catalogue, Look

FEWEST_STRIPS, MOST_STRIPS = 24, 240
FLAWED_PER_CLEAN = 0.5
PLASTIC = (180, 96, 30)


def drawn_strips(geometry: Geometry, seed: int, woods: tuple[str, ...], pieces: int) -> Supply:
    """About as many different strips as will be fed. One other strip teaches each tone."""
    stack, count = Stack(geometry), min(max(pieces, FEWEST_STRIPS), MOST_STRIPS)
    tones = list(WOODS[woods[0]].tones)

    def draw(number: int, wood: str, tone: str, flaw: Flaw | None) -> DrawnStrip:
        rng = default_rng([seed, FEED_STREAM, number, 0])
        return draw_strip(tone, rng, *_size_mm(geometry, rng), wood, flaw)

    orders: list[tuple[str, str, Flaw | None]] = [
        (wood, tone, None)
        for wood in woods
        for tone, _ in zip(cycle(WOODS[wood].tones), range(count))
    ]
    orders += [
        (woods[0], tones[number // len(FLAWS) % len(tones)], FLAWS[number % len(FLAWS)])
        for number in range(round(FLAWED_PER_CLEAN * count))
    ]
    with ThreadPoolExecutor(THREADS) as threads:
        strips = threads.map(draw, range(len(orders)), *zip(*orders, strict=True))
        good = [
            stack.add(strip, flaw or tone, FLAWED if flaw else wood)
            for strip, (wood, tone, flaw) in zip(strips, orders, strict=True)
        ]

    def write_references(folder: Path) -> None:
        for tone in tones:
            rng = default_rng([seed, zlib.crc32(tone.encode()), 1])
            strip = draw_strip(tone, rng, *_size_mm(geometry, rng), woods[0])
            save_photo(folder / tone / "synthetic-0001.png", stack.photograph(strip, rng))

    return Supply(
        f"synthetic {woods[0]} strips",
        stack,
        catalogue_of(stack, good),
        {tone: tone for tone in tones},
        tones[-1],
        write_references,
        family=woods[0],
    )


def catalogue_of(stack: Stack, good: list[Look]) -> Catalogue:
    """With an offcut for a small piece, and a strip of plastic for a foreign one."""
    geometry = stack.geometry
    plastic = np.full((8, 8, 3), PLASTIC, np.uint8)
    foreign = DrawnStrip(plastic, geometry.shortest_piece_mm, good[0].width_mm, None)
    offcut = stack.stretched(good[0], SMALL_SHARES[0] * geometry.longest_piece_mm)
    return Catalogue(tuple(good), (stack.add(foreign, None),), (offcut,))


def widths_mm(geometry: Geometry) -> tuple[float, float]:
    return geometry.widths_mm or (0.3 * geometry.view_across_mm, 0.8 * geometry.view_across_mm)


def _size_mm(geometry: Geometry, rng: Generator) -> tuple[float, float]:
    length_mm = rng.uniform(geometry.shortest_piece_mm, geometry.longest_piece_mm)
    return length_mm, rng.uniform(*widths_mm(geometry))
