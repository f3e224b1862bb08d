"""A stretch of a slab's face, made ready for the search for defects.

Darkness is a natural logarithm throughout, so that a defect measures the same in any light.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, f32

PITCH_MM = 0.5  # at which a face is sampled, as nearly as the camera's pixels allow
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 12)  # the 12 keeps black's noise small
_CELL_ROWS = 8
_CLEAR_WOOD_MM = 110.0  # along the grain: over twice the largest knot


class Candidates(NamedTuple):
    """What might be defects, a row each."""

    boxes_mm: Array  # the centre across and along, then the width and the length
    strength: Array  # how far it stands out: 1 is just enough for a defect
    features: Array  # for a model taught from marks


@dataclass(frozen=True)
class Face:
    """The grain runs down it. `bgr`, `inside` and `darkness` have twice the pitch of the rest."""

    pitch_mm: float
    fine_grey: Array
    fine_inside: Array  # 255 on the slab, else 0
    bgr: Array
    inside: Array
    darkness: Array  # beyond that of the clear wood up and down the grain; 0 off the slab

    @classmethod
    def of(cls, bgr: Array, inside: Array, pitch_mm: float) -> Self:
        rows, columns = len(bgr) // 2, bgr.shape[1] // 2
        half = cv2.resize(bgr[: 2 * rows, : 2 * columns], (columns, rows))
        half_inside = inside[: 2 * rows : 2, : 2 * columns : 2]
        half_inside = half_inside & inside[1 : 2 * rows : 2, 1 : 2 * columns : 2]
        lightness = cv2.LUT(cv2.cvtColor(half, cv2.COLOR_BGR2GRAY), LOG_LEVELS)
        reach = max(1, round(_CLEAR_WOOD_MM / (4 * pitch_mm * _CELL_ROWS)))
        darkness = np.empty_like(lightness)
        _darkness(lightness, half_inside, reach, darkness)
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        return cls(pitch_mm, grey, inside, half, half_inside, darkness)


@compiled
def _darkness(lightness: Array, inside: Array, reach: int, darkness: Array) -> None:
    """Against each column's running median, which follows streaks and changes of tone."""
    rows, columns = lightness.shape
    cells = (rows + _CELL_ROWS - 1) // _CELL_ROWS
    means, counts = np.zeros((2, cells, columns), np.float32)
    for y in range(rows):
        mean, count = means[y // _CELL_ROWS], counts[y // _CELL_ROWS]
        for x in range(columns):
            on = f32(inside[y, x] > 0)
            mean[x] += on * lightness[y, x]
            count[x] += on
    for cell in range(cells):
        for x in range(columns):
            # Cells off the slab count as darkest and lightest by turns, and so cancel out.
            off = f32(cell % 2 * 200 - 100)
            means[cell, x] = means[cell, x] / counts[cell, x] if counts[cell, x] else off
    size = min(cells, 2 * reach + 1)
    window = np.empty((size, columns), np.float32)
    for cell in range(cells):
        first = min(max(cell - reach, 0), cells - size)
        for taken in range(size):  # an insertion sort of every column at once
            window[taken] = means[first + taken]
            for place in range(taken, 0, -1):
                lower, upper = window[place - 1], window[place]
                for x in range(columns):
                    lower[x], upper[x] = min(lower[x], upper[x]), max(lower[x], upper[x])
        clear = window[size // 2]
        for y in range(cell * _CELL_ROWS, min(rows, (cell + 1) * _CELL_ROWS)):
            for x in range(columns):
                known = (inside[y, x] > 0) & (abs(clear[x]) < f32(50))
                darkness[y, x] = f32(known) * (clear[x] - lightness[y, x])
