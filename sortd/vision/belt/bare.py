"""The bare belt's colour in each column, learned from the belt as it passes, pieces and all."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, f32
from sortd.vision.segment.background import stand_out

SAMPLE_ROWS = 48
_CELLS = 48  # across the belt, for its broad colour
_CELLS_A_MEDIAN = 5
# In a groove, pieces may cover more of a column than belt does. A quarter is taken to be bare.
_BARE_SHARE = 0.25
_MEDIAN_OVER_QUARTILE = 1.55  # of the contrast that noise gives
_NEAR = 3  # in contrast, beyond three times the quartile

DIMMEST_ROW, BRIGHTEST_ROW = 0.4, 2.5
_ROW_STRIDE = 4  # samples
_SAME_SHARE, _SAME_LEVELS = 0.08, 4.0
_DARK_LEVELS = 4.0  # added to both sides of a ratio, so that noise in a dark channel is not light


class BareBelt(NamedTuple):
    """Under a row's gains of 1. It is never changed."""

    colours: Array  # 3 × columns, with every groove and streak
    noise: Array  # for each column, the usual contrast of bare belt
    broad: Array  # cells × 3, without the grooves: what is left is mostly the light

    @classmethod
    def of(cls, rows: Array) -> "BareBelt":
        """From sample rows, each of 3 planes."""
        count, _, columns = rows.shape
        medians = _ranked(rows.reshape(count, -1), count // 2).reshape(3, columns)
        cells_x = np.linspace(0, _CELLS, columns, endpoint=False).astype(int)
        near_broad = _nearest(rows, np.ascontiguousarray(_broad(medians)[cells_x].T), 1, 0)[0]
        colours, quartile = _nearest(rows, near_broad, 3, _NEAR)
        noise = cv2.blur(quartile[None] * np.float32(_MEDIAN_OVER_QUARTILE), (9, 1))[0]
        return cls(colours, noise, _broad(colours))


class BeltSamples:
    """The latest sample rows. A new streak or stain is belt once it fills most of them."""

    def __init__(self, rows: Array) -> None:
        spread = np.linspace(0, len(rows), SAMPLE_ROWS, endpoint=False).astype(int)
        self._rows = np.ascontiguousarray(rows[spread].transpose(0, 2, 1))
        self._added = 0

    def add(self, rows: Array, gains: Array, hidden: Array | None) -> None:
        """Where the belt is `hidden`, the older samples stay."""
        for y, (row, gain) in enumerate(zip(rows, gains, strict=True)):
            oldest = self._rows[self._added % SAMPLE_ROWS]
            columns = np.flatnonzero([] if hidden is None else hidden[y])
            kept = oldest[:, columns]
            _undo_gains(row.reshape(-1), gain, oldest)
            oldest[:, columns] = kept
            self._added += 1

    def bare_belt(self) -> BareBelt:
        return BareBelt.of(self._rows)


def usual_contrast(counts: Array) -> float:
    """Of bare belt, from a histogram of contrasts that has the pieces' in it too."""
    below = np.cumsum(counts)
    if not below[-1]:
        return 0.0
    level = int(np.searchsorted(below, _BARE_SHARE * below[-1]))
    within = 1 - (below[level] - _BARE_SHARE * below[-1]) / counts[level]
    return float(_MEDIAN_OVER_QUARTILE * (level + within))


def _broad(colours: Array) -> Array:
    columns = colours.shape[1]
    picks = np.linspace(0, columns, _CELLS * 15, endpoint=False).astype(int)
    cells = np.sort(colours[:, picks].reshape(3, _CELLS, -1), axis=2)[:, :, 4:-4].mean(axis=2)
    in_a_row = np.ascontiguousarray(cells.T[None], np.float32)
    return np.asarray(cv2.medianBlur(in_a_row, _CELLS_A_MEDIAN)[0])


@compiled
def _ranked(values: Array, rank: int) -> Array:
    """The byte of that rank in each column. Finding it bit by bit lets the loops vectorise."""
    found = np.zeros(values.shape[1], np.uint8)
    below = np.empty_like(found)
    for bit in range(7, -1, -1):
        trial = np.uint8(1 << bit)
        below[:] = 0
        for row in values:
            for x in range(len(found)):
                below[x] += row[x] < (found[x] | trial)
        for x in range(len(found)):
            found[x] |= trial * (below[x] <= rank)
    return found


@compiled
def _nearest(rows: Array, guess: Array, quartiles: int, slack: int) -> tuple[Array, Array]:
    """The mean of each column's samples that are nearest the guess, and their lower quartile."""
    count, _, columns = rows.shape
    contrast = np.empty((count, columns), np.uint8)
    for y in range(count):
        for x in range(columns):
            b, g, r = rows[y, 0, x], rows[y, 1, x], rows[y, 2, x]
            contrast[y, x] = stand_out(b, g, r, guess[0, x], guess[1, x], guess[2, x])[0]
    quartile = _ranked(contrast, int(_BARE_SHARE * count))
    limit = np.minimum(quartile.astype(np.int32) * quartiles + slack, 255).astype(np.uint8)
    sums, taken = np.zeros((3, columns), np.uint16), np.zeros(columns, np.uint16)
    for y in range(count):
        for x in range(columns):
            taken[x] += contrast[y, x] <= limit[x]
        for c in range(3):
            for x in range(columns):
                sums[c, x] += rows[y, c, x] * (contrast[y, x] <= limit[x])
    return sums.astype(np.float32) / taken.astype(np.float32), quartile


@compiled
def _undo_gains(bgr: Array, gains: Array, planes: Array) -> None:
    for c in range(3):
        factor = f32(1) / gains[c]
        for x in range(planes.shape[1]):
            planes[c, x] = np.uint8(min(f32(255), bgr[3 * x + c] * factor + f32(0.5)))


@compiled
def row_gains(samples: Array, colours: Array, last: Array) -> Array:
    """How each row is lit against the bare belt, channel by channel: lamps flicker and drift.

    `last` holds the gains of the row before.
    """
    gains, leap = np.empty((len(samples), 3), np.float32), np.empty(3, np.float32)
    columns = np.arange(0, samples.shape[1], _ROW_STRIDE)
    for y in range(len(samples)):
        row, gain = samples[y], gains[y]
        gain[:] = gains[y - 1] if y else last
        alike = _settle(row, colours, gain)
        if 2 * alike < len(columns):  # the row is crowded, or the light has leapt
            for c in range(3):
                seen, bare = row[columns, c] + _DARK_LEVELS, colours[c][columns] + _DARK_LEVELS
                leap[c] = np.median(seen / bare)
            is_likely = leap.min() > DIMMEST_ROW and leap.max() < BRIGHTEST_ROW
            if is_likely and _settle(row, colours, leap) > max(2 * alike, len(columns) // 2):
                gain[:] = leap
    return gains


@compiled
def _settle(row: Array, colours: Array, gain: Array) -> int:
    """Moves `gain` to fit the samples that it nearly explains, and says how many those are."""
    alike = 0
    seen_b = seen_g = seen_r = bare_b = bare_g = bare_r = f32(0)
    for x in range(0, len(row), _ROW_STRIDE):
        b, g, r = colours[0, x], colours[1, x], colours[2, x]
        is_alike = (
            _is_same(row[x, 0], b * gain[0])
            & _is_same(row[x, 1], g * gain[1])
            & _is_same(row[x, 2], r * gain[2])
        )
        if is_alike:
            alike += 1
            seen_b, seen_g, seen_r = seen_b + row[x, 0], seen_g + row[x, 1], seen_r + row[x, 2]
            bare_b, bare_g, bare_r = bare_b + b, bare_g + g, bare_r + r
    if alike * _ROW_STRIDE >= _BARE_SHARE * len(row):
        dark = _DARK_LEVELS * alike
        gain[0] = (seen_b + dark) / (bare_b + dark)
        gain[1] = (seen_g + dark) / (bare_g + dark)
        gain[2] = (seen_r + dark) / (bare_r + dark)
    return alike


@compiled
def _is_same(seen: int, expected: float) -> bool:
    return abs(f32(seen) - min(expected, f32(255))) <= f32(_SAME_SHARE) * expected + _SAME_LEVELS


@compiled
def contrast_row(bgr: Array, colours: Array, gain: Array, overall: Array, colour: Array) -> None:
    """Fills in a row of both contrasts."""
    blues, greens, reds, white = colours[0], colours[1], colours[2], f32(255)
    for x in range(len(overall)):
        overall[x], colour[x] = stand_out(
            bgr[3 * x],
            bgr[3 * x + 1],
            bgr[3 * x + 2],
            min(white, blues[x] * gain[0]),
            min(white, greens[x] * gain[1]),
            min(white, reds[x] * gain[2]),
        )
