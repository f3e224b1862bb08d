"""Synthetic amber and parquet."""

import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

from numpy.random import Generator, default_rng

from hw_sim.pictures.amber import AMBER_CLASSES, nugget
from hw_sim.pictures.decals import decal_of, lengthwise
from hw_sim.pictures.parquet import WOODS, slab
from hw_sim.pictures.scene import Sprite
from hw_sim.supply.album import Album
from hw_sim.supply.spread import album_for
from hw_sim.supply.supply import (
    THREADS,
    Supply,
    add_foreign,
    lengths_px,
    save_photo,
    small_lengths_px,
)
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue, Look

# The paper's five groups make six grades, with the marbled pieces taken out of the opaque.
AMBER_GRADES = {
    name: "marbled" if "marbled" in name else group for name, group in AMBER_CLASSES.items()
}
NUGGETS_FED_PER_GRADE, NUGGETS_TAUGHT_PER_CLASS = 80, 24
SLABS_FED_PER_TONE, SLABS_TAUGHT_PER_TONE = 6, 8
# Teaching seeds each class with three numbers, so these two never draw a piece that was taught.
FEED_STREAM = 0xFEED

Draw = Callable[[str, Generator, float], Sprite]  # from a class and a length in pixels


def drawn_nuggets(geometry: Geometry, seed: int) -> Supply:
    """Every grade is equally likely, and has pieces of every size."""
    rng = default_rng([seed, FEED_STREAM])
    album = album_for(geometry, rng)

    def add(names: list[str], lengths: list[float]) -> list[Look]:
        return [
            album.add(album.decal_of(_nugget(name, rng, length_px), rng), name, AMBER_CLASSES[name])
            for name, length_px in zip(cycle(names), lengths)
        ]

    good = []
    for grade in dict.fromkeys(AMBER_GRADES.values()):
        names = [name for name in AMBER_GRADES if AMBER_GRADES[name] == grade]
        good += add(names, lengths_px(geometry, NUGGETS_FED_PER_GRADE, rng))
    small = add(rng.permutation(list(AMBER_GRADES)).tolist(), small_lengths_px(geometry, rng))
    return Supply(
        "synthetic amber nuggets",
        album,
        Catalogue(tuple(good), add_foreign(album, rng), tuple(small)),
        AMBER_GRADES,
        "darkish",
        partial(_write, album, _nugget, list(AMBER_GRADES), NUGGETS_TAUGHT_PER_CLASS, seed),
    )


def drawn_slabs(geometry: Geometry, seed: int, woods: tuple[str, ...]) -> Supply:
    """The first wood is taught, and is in the hopper."""
    rng = default_rng([seed, FEED_STREAM])
    album, tones = Album(geometry, rng), list(WOODS[woods[0]].tones)

    def add(wood: str, lengths: list[float]) -> list[Look]:
        return [
            album.add(decal_of(_slab(geometry, wood, tone, rng, length_px), rng), tone, wood)
            for tone, length_px in zip(cycle(WOODS[wood].tones), lengths)
        ]

    good = []
    for wood in woods:
        good += add(wood, lengths_px(geometry, SLABS_FED_PER_TONE * len(WOODS[wood].tones), rng))
    small = add(woods[0], small_lengths_px(geometry, rng))
    draw = partial(_slab, geometry, woods[0])
    return Supply(
        f"synthetic {woods[0]} slabs",
        album,
        Catalogue(tuple(good), add_foreign(album, rng), tuple(small)),
        {tone: tone for tone in tones},
        tones[-1],
        partial(_write, album, draw, tones, SLABS_TAUGHT_PER_TONE, seed),
        family=woods[0],
    )


def _nugget(class_name: str, rng: Generator, length_px: float) -> Sprite:
    return lengthwise(nugget(class_name, rng, length_px), length_px)


def _slab(geometry: Geometry, wood: str, tone: str, rng: Generator, length_px: float) -> Sprite:
    breadth_px = min(0.36 * length_px, 0.6 * geometry.view_across_mm / geometry.mm_per_pixel)
    return slab(tone, rng, wood, round(length_px), max(2, round(breadth_px)))


def _write(
    album: Album, draw: Draw, classes: list[str], per_class: int, seed: int, folder: Path
) -> None:
    def write(name: str) -> None:
        rng = default_rng([seed, zlib.crc32(name.encode()), per_class])
        for number, length_px in enumerate(lengths_px(album.geometry, per_class, rng), 1):
            bgr = album.photograph(draw(name, rng, length_px), rng, adds_noise=True)
            save_photo(folder / name / f"synthetic-{number:04}.png", bgr)

    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(write, classes))
