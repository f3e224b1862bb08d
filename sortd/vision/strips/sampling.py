"""Samples rows on a grid that runs on from picture to picture, wherever they were cut."""

import math
from dataclasses import replace

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.strips.joiner import Rows


def step_near(pitch_mm: float, mm_per_pixel: float) -> int:
    """The step for `Frame.sampled` that comes nearest to a pitch."""
    pixels = pitch_mm / mm_per_pixel
    return 1 if pixels < 1.5 else 2 * round(pixels / 2)


class RowSampler:
    """Gives evenly lit BGR at each of several steps. All of them cover the same belt."""

    def __init__(self, *steps: int) -> None:
        self._steps = steps
        self._batch_px = math.lcm(*steps)
        self._held: Rows | None = None

    def add(self, rows: Rows) -> tuple[float, list[Array]]:
        """Where the samples start, and the samples. Rows that fill no square wait for the next."""
        if (held := self._held) is not None:
            pixels = np.concatenate([held.frame.pixels, rows.frame.pixels])
            gains = rows.gains
            if gains is not None and held.gains is not None:
                gains = np.concatenate([held.gains, gains])
            start_mm = rows.start_mm - held.frame.height * rows.mm_per_pixel
            rows = Rows(replace(rows.frame, pixels=pixels), start_mm, rows.mm_per_pixel, gains)
        ready = rows.frame.height // self._batch_px * self._batch_px
        self._held = None
        if ready < rows.frame.height:
            rest = _part(rows, ready, rows.frame.height)
            self._held = rest._replace(frame=replace(rest.frame, pixels=rest.frame.pixels.copy()))
        return rows.start_mm, [_sampled(_part(rows, 0, ready), step) for step in self._steps]

    def flush(self) -> tuple[float, list[Array]] | None:
        held, self._held = self._held, None
        return held and (held.start_mm, [_sampled(held, step) for step in self._steps])


def _part(rows: Rows, first: int, last: int) -> Rows:
    return Rows(
        replace(rows.frame, pixels=rows.frame.pixels[first:last]),
        rows.start_mm + first * rows.mm_per_pixel,
        rows.mm_per_pixel,
        None if rows.gains is None else rows.gains[first:last],
    )


def _sampled(rows: Rows, step: int) -> Array:
    height, width = rows.frame.height // step, rows.frame.width // step
    if not height or not width:
        return np.empty((height, width, 3), np.uint8)
    bgr = rows.frame.sampled(step)
    if rows.gains is None:
        return bgr
    gains = cv2.resize(rows.gains[step // 2 :: step][:height], (width, height))
    return cv2.multiply(bgr, gains, dtype=cv2.CV_8U)
