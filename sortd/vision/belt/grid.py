"""The first look at each band of belt, on a coarse grid: which samples are unlike the bare belt."""

from typing import NamedTuple

import numpy as np

from sortd.vision.belt.bare import (
    SAMPLE_ROWS,
    BareBelt,
    BeltSamples,
    contrast_row,
    row_gains,
    usual_contrast,
)
from sortd.vision.belt.ground import Ground, ground_in
from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.background import CONTRAST_PER_LEVEL
from sortd.vision.segment.masks import faintest_contrast

_SAMPLE_EVERY = 8  # rows of the grid, which is about a piece's length
_RELEARN_EVERY = 16  # sample rows
# Of a band's samples, standing out. Even in a heap, some belt shows.
_CROWDED_SHARE, _COVERED_SHARE, _HEAPED_SHARE = 0.3, 0.8, 0.97
_LONGEST_HEAP = 32  # covered bands. After so many, it is the light or the belt that has changed.
_PROVING_BANDS = 8  # clear ones
_MISLED_SHARE = 0.01  # of the columns
_ROUGHER = 2.0  # times the usual contrast: a change of belt, which a crowd of pieces cannot mimic
# Dirt, and grooves that wander, stand out far more than their usual contrast would suggest.
_UNEVENNESS_WEIGHT = 4.0


class BandLook(NamedTuple):
    samples: Array
    marks: Array  # 1 where a sample stands out
    gains: Array  # for each row of the grid
    is_covered: bool  # too little of it is like the belt, so nothing on it can be told apart


class BeltGrid:
    """It follows the bare belt as the bands pass."""

    def __init__(self, opening: Array, step: int) -> None:
        self._step = step
        self._samples = BeltSamples(opening)
        self._gains: Array = np.ones(3, np.float32)
        self._counts = np.zeros(256, np.int64)  # of each contrast, on the grid
        self._clear_bands = self._covered_bands = 0  # on end
        self.is_proven = False  # until then, what it takes for the belt may be a heap
        self._learn()
        self._marked(Frame(opening).sampled(step))
        self._gains = np.ones(3, np.float32)
        self._learn()

    def look(self, band: Array) -> BandLook:
        if self._news >= _RELEARN_EVERY:
            self._learn()
        counts = self._counts.copy()
        samples = Frame(band).sampled(self._step)
        marks, gains, marked = self._marked(samples)
        own = self._counts - counts
        if 2 * marked < marks.size and usual_contrast(own) > _ROUGHER * usual_contrast(counts):
            self._counts = own  # the smooth belt before would make a piece of every scuff
            self._learn()
            marks, gains, marked = self._marked(samples)
        if is_covered := marked > _COVERED_SHARE * marks.size:
            self._counts = counts
        self._count_band(marked / marks.size)
        if not self.is_proven and is_covered:  # two such bands teach the new colour
            self._sample(band, gains, max(1, 2 * len(gains) // SAMPLE_ROWS))
        elif not self.is_proven or self._clear_bands:
            self._sample(band, gains, _SAMPLE_EVERY)
        elif not is_covered:  # a crowd would outvote the belt, but a streak marks all its column
            self._sample(band, gains, _SAMPLE_EVERY, hidden=marks > marks.all(axis=0))
        return BandLook(samples, marks, gains, is_covered)

    def knows_better_than(self, new: "BeltGrid", opening: Array) -> bool:
        """Whether the belt still shows between pieces that the new grid has taken for it."""
        counts, gains = self._counts.copy(), self._gains
        marks, _, marked = self._marked(Frame(opening).sampled(self._step))
        misled = self._marked(np.ascontiguousarray(new._colours.T[None].round(), np.uint8))[2]
        self._counts, self._gains = counts, gains
        is_crowded = _CROWDED_SHARE < marked / marks.size <= _HEAPED_SHARE
        return is_crowded and misled > _MISLED_SHARE * marks.shape[1]

    def ground_at(self, u: int, light: float) -> Ground:
        return Ground._make(ground_in(self._columns, u, light))

    def _marked(self, samples: Array) -> tuple[Array, Array, int]:
        gains = row_gains(samples, self._colours, self._gains)
        self._gains, marks = gains[-1], np.empty(samples.shape[:2], np.uint8)
        return marks, gains, _mark(samples, self._colours, gains, self._limits, marks, self._counts)

    def _count_band(self, marked_share: float) -> None:
        self._clear_bands = self._clear_bands + 1 if marked_share <= _CROWDED_SHARE else 0
        self._covered_bands = self._covered_bands + 1 if marked_share > _COVERED_SHARE else 0
        if self._clear_bands >= _PROVING_BANDS:
            self.is_proven = True
        elif self._covered_bands > _LONGEST_HEAP:
            self.is_proven = False

    def _sample(self, band: Array, gains: Array, every: int, hidden: Array | None = None) -> None:
        if hidden is not None:
            hidden = hidden[::every].repeat(self._step, axis=1)
        rows = band[: len(gains) * self._step : every * self._step]
        self._samples.add(rows, gains[::every], hidden)
        self._news += len(gains) // every

    def _learn(self) -> None:
        self.bare: BareBelt = self._samples.bare_belt()
        self._news, step = 0, self._step
        columns = len(self.bare.noise) // step * step
        left, right = (np.s_[..., first:columns:step] for first in (step // 2 - 1, step // 2))
        self._colours = (self.bare.colours[left] + self.bare.colours[right]) / 2
        levels = self._colours.mean(axis=0)
        dyes = CONTRAST_PER_LEVEL * np.linalg.norm(self._colours - levels, axis=0)
        # A sample is the mean of four pixels, which halves a sensor's noise and leaves the rest.
        of_sensor = (np.median(self.bare.noise) + 1) / 2  # which was rounded down
        uneven_squared = usual_contrast(self._counts) ** 2 - of_sensor**2
        unevenness = _UNEVENNESS_WEIGHT * max(0.0, uneven_squared) ** 0.5
        noise = np.maximum(self.bare.noise[left], np.float32(unevenness))
        self._columns, self._limits = np.array([levels, noise, dyes]), _limits(levels, noise)
        self._counts -= self._counts // 4


@compiled
def _limits(levels: Array, noise: Array) -> Array:
    limits = np.empty(len(levels), np.uint8)
    for x in range(len(limits)):
        limits[x] = min(255.0, faintest_contrast(float(levels[x]), float(noise[x])))
    return limits


@compiled
def _mark(
    samples: Array, colours: Array, gains: Array, limits: Array, marks: Array, counts: Array
) -> int:
    overall, colour, marked = np.empty_like(limits), np.empty_like(limits), 0
    for y in range(len(samples)):
        contrast_row(samples[y].reshape(-1), colours, gains[y], overall, colour)
        row = marks[y]
        for x in range(len(limits)):
            row[x] = overall[x] > limits[x]
            marked += overall[x] > limits[x]
        for contrast in overall[y % _SAMPLE_EVERY :: _SAMPLE_EVERY]:
            counts[contrast] += 1
    return marked
