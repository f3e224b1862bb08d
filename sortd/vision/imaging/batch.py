"""Many small arrays end to end in one, so that one compiled call serves them all.

A call costs about as much as the work on a small piece.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, inlined, u64

Pair = tuple[int, int]


class Batch(NamedTuple):
    values: Array
    shapes: Array  # three sides for each
    starts: Array  # one more than there are arrays


class Sheet(NamedTuple):
    """Masks side by side in one picture, for OpenCV, with an empty column after each."""

    pixels: Array
    lefts: Array


def batch_of(arrays: Sequence[Array]) -> Batch:
    """An array with two sides gains a third, of 1."""
    shapes = np.array([(*each.shape, 1)[:3] for each in arrays])
    return Batch(np.concatenate(arrays, axis=None), shapes, _starts(shapes))


@compiled
def blank_batch(shapes: Array, dtype: Any) -> Batch:
    """Its values are not yet set."""
    starts = _starts(shapes)
    return Batch(np.empty(starts[-1], dtype), shapes, starts)


@inlined
def member(batch: Batch, n: int) -> Array:
    sides = batch.shapes[n, 0], batch.shapes[n, 1], batch.shapes[n, 2]
    return batch.values[batch.starts[n] : batch.starts[n + 1]].reshape(sides)


@compiled
def _starts(shapes: Array) -> Array:
    starts = np.zeros(len(shapes) + 1, np.int64)
    for n in range(len(shapes)):
        starts[n + 1] = starts[n] + shapes[n, 0] * shapes[n, 1] * shapes[n, 2]
    return starts


@compiled
def blank_sheet(sizes: Array) -> Sheet:
    """For masks of so many rows and columns."""
    lefts = np.zeros(len(sizes) + 1, np.int64)
    lefts[1:] = np.cumsum(sizes[:, 1] + 1)
    return Sheet(np.zeros((sizes[:, 0].max(), lefts[-1]), np.uint8), lefts)


@compiled
def sheet_of(masks: Batch) -> Sheet:
    sheet = blank_sheet(masks.shapes[:, :2])
    for n in range(len(masks.shapes)):
        rows, columns, _ = masks.shapes[n]
        mask = member(masks, n).reshape(rows, columns)
        copy_box(mask, (0, 0), sheet.pixels, (0, sheet.lefts[n]), (rows, columns))
    return sheet


@compiled
def copy_box(source: Array, corner: Pair, target: Array, to: Pair, size: Pair) -> None:
    """Pairs are rows and columns. It is several times quicker than numba's slices."""
    for y in range(size[0]):
        for x in range(size[1]):
            value = source[u64(corner[0] + y), u64(corner[1] + x)]
            target[u64(to[0] + y), u64(to[1] + x)] = value
