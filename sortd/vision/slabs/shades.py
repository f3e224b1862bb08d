"""The colour of a slab's clear wood from end to end, and how far it changes."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.slabs.stains import TO_SHADES

_BANDS = 16  # across the slab
_FINEST_CELL_MM = 10.0
_MOST_CELLS = 256  # along it. A longer slab has longer cells.
_SHORTEST_STRETCH_MM = 120.0  # or a quarter of the slab: anything less is figure, or a stain
_LONGEST_EDGE_MM = 600.0


class ToneChange(NamedTuple):
    """Differences of lightness and hue, as logarithms: 0.1 is a tenth darker."""

    along: float
    across: float


class ShadeMap:
    def __init__(self, pitch_mm: float) -> None:
        self._pitch_mm = pitch_mm
        self._cell_rows = max(1, round(_FINEST_CELL_MM / pitch_mm))
        self._sums = np.zeros((_MOST_CELLS, _BANDS, 4))  # of blue, green and red; and the count
        self._rows = 0

    def add(self, bgr: Array, inside: Array, clear: Array) -> None:
        while self._rows + len(bgr) > _MOST_CELLS * self._cell_rows:
            pairs = self._sums[::2] + self._sums[1::2]
            self._sums = np.concatenate([pairs, np.zeros_like(pairs)])
            self._cell_rows *= 2
        _add_up(bgr, inside, clear, self._rows, self._cell_rows, self._sums)
        self._rows += len(bgr)

    def lab(self, colour_matrix: Array | None) -> tuple[float, float, float]:
        total = self._sums.sum(axis=(0, 1))
        rgb = total[2::-1] / max(1.0, total[3]) / 255
        if colour_matrix is None:
            lab = cv2.cvtColor(rgb.astype(np.float32).reshape(1, 1, 3), cv2.COLOR_RGB2Lab)[0, 0]
        else:
            lab = colour_matrix @ (*rgb, 1)
        return round(float(lab[0]), 2), round(float(lab[1]), 2), round(float(lab[2]), 2)

    def change(self) -> ToneChange:
        """The most that a stretch differs from another, or a band from the wood beside it."""
        cell_mm = self._cell_rows * self._pitch_mm
        sums = self._sums[: max(1, -(-self._rows // self._cell_rows))]
        cells = max(1, min(round(_SHORTEST_STRETCH_MM / cell_mm), len(sums) // 4))
        stretches = _runs(sums.sum(axis=1), cells)
        along = _widest_gap(stretches[:, None], stretches[None])

        lengths = _runs(sums, min(len(sums), round(_LONGEST_EDGE_MM / cell_mm) + 1))
        before = np.cumsum(lengths, axis=1)
        edges = before[:, 1:-2]  # an eighth of the width or more on each side of the cut
        stripes = before[:, 4:] - before[:, :-4]
        bands = np.concatenate([edges, stripes], axis=1)
        return ToneChange(along, _widest_gap(bands, before[:, -1:] - bands))


def _runs(sums: Array, cells: int) -> Array:
    before = np.concatenate([np.zeros_like(sums[:1]), np.cumsum(sums, axis=0)])
    return np.asarray(before[cells:] - before[:-cells])


def _widest_gap(ones: Array, others: Array) -> float:
    shades, is_seen = [], []
    for sums in (ones, others):
        shades.append(np.log(sums[..., :3] / np.maximum(sums[..., 3:], 1) + 4) @ TO_SHADES.T)
        is_seen.append(sums[..., 3] > 0.25 * np.median(sums[..., 3], axis=0))
    gaps = np.square(shades[0] - shades[1]).sum(axis=-1) * (is_seen[0] & is_seen[1])
    return float(gaps.max() ** 0.5)


@compiled
def _add_up(
    bgr: Array, inside: Array, clear: Array, first_row: int, cell_rows: int, sums: Array
) -> None:
    for y in range(len(bgr)):
        left, right = 0, bgr.shape[1]
        while left < right and not inside[y, left]:
            left += 1
        while left < right and not inside[y, right - 1]:
            right -= 1
        for band in range(_BANDS):
            blue = green = red = count = 0
            width = right - left
            for x in range(left + band * width // _BANDS, left + (band + 1) * width // _BANDS):
                if clear[y, x]:
                    blue, green, red = blue + bgr[y, x, 0], green + bgr[y, x, 1], red + bgr[y, x, 2]
                    count += 1
            cell = sums[(first_row + y) // cell_rows, band]
            cell[0], cell[1], cell[2] = cell[0] + blue, cell[1] + green, cell[2] + red
            cell[3] += count
