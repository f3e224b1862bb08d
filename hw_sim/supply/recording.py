"""A real belt's pictures, played through the camera in place of a drawn one."""

import re
from pathlib import Path

import cv2
import numpy as np
from numpy.random import default_rng

from hw_sim.errors import BadInput
from hw_sim.pictures.belt_loop import with_noise
from hw_sim.pictures.scene import Image
from hw_sim.scenario import MAX_FRAME_PX
from hw_sim.supply.holdout import SUFFIXES
from hw_sim.supply.reading import read_picture
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Exposure, Look

MAX_BYTES = 2e9
BARE_ROWS = 251
SAMPLED_ROWS = 500


class Recording:
    """Before it starts and after it ends, the belt is bare: each column has its usual colour."""

    swatches = ("#808080",)

    def __init__(self, folder: Path) -> None:
        strips: list[Image] = []
        for path in _in_name_order(folder):
            strips.append(strip := cv2.cvtColor(read_picture(path), cv2.COLOR_BGR2RGB))
            if strip.shape[1] != strips[0].shape[1] or strip.shape[1] > MAX_FRAME_PX:
                raise BadInput(
                    f"{path}: it is {strip.shape[1]} pixels wide",
                    f"Give the pictures of one belt, all of one width up to {MAX_FRAME_PX}.",
                )
            if sum(each.nbytes for each in strips) > MAX_BYTES:
                raise BadInput(f"{folder}: it holds over {MAX_BYTES / 1e9:g} GB of pixels")
        self.columns = strips[0].shape[1]
        self._rgb = np.concatenate(strips).reshape(-1, 3 * self.columns)
        usual = np.median(self._rgb[:: max(1, len(self._rgb) // SAMPLED_ROWS)], axis=0)
        self._bare = with_noise(np.tile(usual.astype(np.float32), (BARE_ROWS, 1)), default_rng(0))
        self.starts_mm = np.inf  # the place on the belt of its first row

    def length_mm(self, geometry: Geometry) -> float:
        return len(self._rgb) * geometry.mm_per_pixel

    def stretched(self, look: Look, length_mm: float) -> Look:
        raise BadInput("no piece can be laid on a recording")

    def paint(self, frame: Exposure, rows: Image) -> None:
        """Fills rows of RGB bytes, with the belt running up them."""
        numbers = frame.first_row + np.arange(len(rows))
        played = numbers - np.rint(self.starts_mm / frame.mm_per_row)
        is_played = (played >= 0) & (played < len(self._rgb))
        if is_played.all():
            rows[:] = self._rgb[int(played[0]) : int(played[-1]) + 1]
            return
        np.take(self._bare, numbers, axis=0, out=rows, mode="wrap")
        rows[is_played] = self._rgb[played[is_played].astype(int)]


def _in_name_order(folder: Path) -> list[Path]:
    """2 comes before 10."""

    def order(path: Path) -> list[str | int]:
        return [int(part) if part.isdigit() else part for part in re.split("([0-9]+)", path.name)]

    paths = sorted(folder.iterdir(), key=order) if folder.is_dir() else []
    paths = [p for p in paths if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")]
    if not paths:
        raise BadInput(f"{folder}: this is no folder of pictures", "Give one belt's strips.")
    return paths
