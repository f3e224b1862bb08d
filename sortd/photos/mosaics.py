"""Knows a colour camera's raw Bayer mosaic, which a camera's SDK may save as a grey picture."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array

_TILE_PX = 16
_FEWEST_TILES = 4
_NOISE_LEVELS = 2


def is_mosaic(rgb: Array) -> bool:
    """In a mosaic's coloured parts, a pixel is more like the next but one than like the next."""
    rows, columns = ((length - 2) // _TILE_PX for length in rgb.shape[:2])
    sample = rgb[::_TILE_PX, ::_TILE_PX]
    if min(rows, columns) < 1 or (sample != sample[..., :1]).any():
        return False
    grey = np.ascontiguousarray(rgb[..., 0])
    height, width = rows * _TILE_PX, columns * _TILE_PX

    def step(down: int, across: int) -> Array:
        moved = grey[down : down + height, across : across + width]
        steps = cv2.absdiff(grey[:height, :width], moved)
        return cv2.resize(steps, (columns, rows), interpolation=cv2.INTER_AREA).astype(int)

    across = step(0, 1) > 2 * step(0, 2) + _NOISE_LEVELS
    down = step(1, 0) > 2 * step(2, 0) + _NOISE_LEVELS
    return int((across & down).sum()) >= _FEWEST_TILES
