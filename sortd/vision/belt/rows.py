"""The stretch of belt that is still needed, as 8-bit BGR, with rows numbered from the first."""

from collections import deque
from dataclasses import replace

import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.strips.joiner import Rows

_MOSAIC_SEAM_PX = 2  # a whole cell


class RowQueue:
    """Rows are added at the end and forgotten from the start. What is held stays in one array."""

    def __init__(self, row_shape: tuple[int, ...], dtype: type = np.uint8) -> None:
        self.start = self.end = 0
        self._memory: Array = np.empty((0, *row_shape), dtype)
        self._zero = 0  # the number of the memory's first row

    def __getitem__(self, rows: slice) -> Array:
        start, stop = max(rows.start, self.start), min(rows.stop, self.end)
        return self._memory[start - self._zero : stop - self._zero]

    def extend(self, count: int) -> Array:
        """Gives the new rows, to be filled in."""
        if self.end + count - self._zero > len(self._memory):
            held = self[self.start : self.end]
            if len(self._memory) < 2 * (len(held) + count):
                self._memory = np.empty((3 * (len(held) + count), *held.shape[1:]), held.dtype)
            self._memory[: len(held)], self._zero = held, self.start
        self.end += count
        return self[self.end - count : self.end]

    def forget_before(self, row: int) -> None:
        self.start = max(self.start, row)


class BeltRows:
    def __init__(self, first: Rows) -> None:
        self.width = first.frame.width
        self.mm_per_row = first.mm_per_pixel
        self.pixels = RowQueue((self.width, 3))
        self._starts: deque[tuple[int, float]] = deque()  # each picture's first row, and its place
        self._seam: Array | None = None

    def add(self, rows: Rows) -> None:
        frame, pixels = rows.frame, self.pixels
        self._starts.append((pixels.end, rows.start_mm))
        new = pixels.extend(frame.height)
        if not frame.is_mosaic:
            frame.write_bgr(new)
            return
        # A mosaic's colours come from the rows on both sides, so the seam is worked out again.
        raw = frame.pixels if self._seam is None else np.concatenate([self._seam, frame.pixels])
        redone = pixels[pixels.end - frame.height - (self._seam is not None) : pixels.end]
        redone[:] = replace(frame, pixels=raw).bgr()[-len(redone) :]
        self._seam = raw[-_MOSAIC_SEAM_PX:].copy()

    def place_mm(self, row: float) -> float:
        """By the picture that showed that row: an area camera's do not abut exactly."""
        for first, start_mm in reversed(self._starts):  # noqa: B007
            if first <= row:
                break
        return start_mm + (row - first) * self.mm_per_row

    def forget_places_before(self, row: int) -> None:
        while len(self._starts) > 1 and self._starts[1][0] <= row:
            self._starts.popleft()
