"""Filters on masks of 0 and 255, which are too small to repay the setting up of OpenCV's."""

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

_GROW, _SHRINK = 0, 255


def tidied(mask: Array) -> Array:
    """Opened with a 3×3 cross, which drops specks; then closed with a square, which fills gaps."""
    tidy = mask.copy()
    _tidy(tidy.reshape(-1), mask.shape[1])
    return tidy


def inner(mask: Array) -> Array:
    """Without its outermost pixels."""
    core = mask.copy()
    _spread(core.reshape(-1), mask.shape[1], _SHRINK, True)
    core[0] = core[-1] = core[:, 0] = core[:, -1] = 0
    return core


@compiled
def _tidy(mask: Array, columns: int) -> None:
    for flip, square in ((_SHRINK, False), (_GROW, False), (_GROW, True), (_SHRINK, True)):
        _spread(mask, columns, flip, square)


@compiled
def _spread(mask: Array, columns: int, flip: int, square: bool) -> None:
    """Grows a flattened mask by a pixel. Flipped, it is the background that grows."""
    size = len(mask)
    padded = np.zeros((2, size + 2 * columns), np.uint8)
    source, wide = padded[0, columns:], padded[1, columns:]
    for i in range(size):
        source[i] = mask[i] ^ flip
    west, east = padded[0, columns - 1 :], source[1:]
    for i in range(size):
        wide[i] = west[i] | source[i] | east[i]
    for first in range(0, size, columns):  # a row's ends are no neighbours of the next row's
        last = first + columns - 1
        wide[first], wide[last] = source[first] | east[first], source[last] | west[last]
    north, south = padded[int(square)], padded[int(square), 2 * columns :]
    for i in range(size):
        mask[i] = (north[i] | wide[i] | south[i]) ^ flip
