"""A small picture of a whole slab, made as its rows arrive."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array

_WIDEST_PX = 128
_LONGEST_PX = 1024


class Thumbnail:
    def __init__(self, columns: int) -> None:
        self._shrink = max(1.0, columns / _WIDEST_PX)
        self._columns = columns
        self._rows = 0
        self._picture: Array = np.empty((0, round(columns / self._shrink), 3), np.uint8)

    def add(self, bgr: Array) -> None:
        self._rows += len(bgr)
        if (rows := round(self._rows / self._shrink) - len(self._picture)) > 0:
            shrunk = cv2.resize(bgr, (self._picture.shape[1], rows))
            self._picture = np.concatenate([self._picture, shrunk])
        if len(self._picture) > _LONGEST_PX:
            self._shrink *= 2
            size = max(1, round(self._columns / self._shrink)), round(self._rows / self._shrink)
            self._picture = cv2.resize(self._picture, size, interpolation=cv2.INTER_AREA)

    def between(self, left: float, right: float) -> Array:
        """The part between two of the rows' own columns."""
        scale = self._picture.shape[1] / self._columns
        return self._picture[:, int(left * scale) : int(right * scale) + 1]
