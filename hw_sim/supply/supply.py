"""The pieces that are fed, and the different ones that a recipe is taught on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.decals import lengthwise
from hw_sim.pictures.oddities import FOREIGN_KINDS, foreign
from hw_sim.pictures.scene import Image
from hw_sim.supply.album import Album
from hw_sim.supply.recording import Recording
from hw_sim.supply.stack import Stack
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import SMALL_SHARES, Catalogue, Look

FLAWED = "flawed"  # the family of strips whose class is a flaw, and which have no lane
SMALL_PIECES = 12
MIXED_HOPPER_PIECES = 10_000
THREADS = 4


@dataclass(frozen=True)
class Supply:
    description: str
    stock: Album | Stack | Recording  # holds the pixels
    catalogue: Catalogue
    grades: dict[str, str]  # by class: what a bin holds if the classes outnumber the gates
    unwanted: str  # the grade that is ejected, if any is
    write_teaching_photos: Callable[[Path], None]
    family: str | None = None  # what the hopper holds at first; None for everything

    def lanes(self, gates: Sequence[str | None]) -> dict[str, str | None]:
        """Classes that outnumber the gates are sorted by grade, and then share gates in turn."""
        by_grade = len(self.grades) > len(gates)
        kinds = {name: grade if by_grade else name for name, grade in self.grades.items()}
        order = list(dict.fromkeys(kinds.values()))
        return {name: gates[order.index(kind) % len(gates)] for name, kind in kinds.items()}

    def lanes_for_ejecting(self, gate: str) -> dict[str, str | None]:
        return {name: gate if self._is_unwanted(name) else None for name in self.grades}

    def mixed(self, looks: list[Look], unwanted: float | None, flawed: float | None) -> list[Look]:
        """A hopper of those looks, with these shares of unwanted pieces and of flawed strips."""
        looks = _with_share(
            looks, [it for it in looks if self._is_unwanted(it.class_name)], unwanted
        )
        return _with_share(looks, [it for it in self.catalogue.good if it.family == FLAWED], flawed)

    def _is_unwanted(self, class_name: str | None) -> bool:
        return self.grades.get(class_name or "") == self.unwanted


def _with_share(looks: list[Look], kind: list[Look], share: float | None) -> list[Look]:
    of_kind = set(kind)
    if not (share and kind and (rest := [look for look in looks if look not in of_kind])):
        return looks
    count = round(share * MIXED_HOPPER_PIECES)
    return [*islice(cycle(kind), count), *islice(cycle(rest), MIXED_HOPPER_PIECES - count)]


def lengths_px(geometry: Geometry, count: int, rng: Generator) -> list[float]:
    """Spread evenly from the shortest piece to the longest, in a random order."""
    return _spread(geometry.shortest_piece_mm, geometry.longest_piece_mm, geometry, count, rng)


def small_lengths_px(geometry: Geometry, rng: Generator) -> list[float]:
    least_mm, most_mm = (share * geometry.longest_piece_mm for share in SMALL_SHARES)
    return _spread(least_mm, most_mm, geometry, SMALL_PIECES, rng)


def _spread(
    least_mm: float, most_mm: float, geometry: Geometry, count: int, rng: Generator
) -> list[float]:
    # A drawn piece can come out a pixel longer or shorter than was asked.
    least_px, most_px = least_mm / geometry.mm_per_pixel + 1, most_mm / geometry.mm_per_pixel - 1
    shares = (rng.permutation(count) + rng.random(count)) / count
    return list(np.minimum(least_px + shares * (most_px - least_px), most_px))


def add_foreign(album: Album, rng: Generator) -> tuple[Look, ...]:
    geometry = album.geometry
    widest_px = 0.8 * geometry.view_across_mm / geometry.mm_per_pixel
    return tuple(
        album.add(album.decal_of(lengthwise(foreign(kind, rng, length_px), length_px), rng), None)
        for kind, wanted_px in zip(FOREIGN_KINDS, lengths_px(geometry, 3, rng), strict=True)
        for length_px in [min(wanted_px, widest_px)]
    )


def save_photo(path: Path, bgr: Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, bgr)[1].data)
