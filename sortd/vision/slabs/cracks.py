"""Cracks and resin pockets: narrow lines that are darker than any of the slab's own grain."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.slabs.face import LOG_LEVELS, Candidates, Face

FEATURES = 11
_PER_LOG = 80  # darkness is held in bytes here, for speed
_LOG_BYTES = np.rint((LOG_LEVELS - LOG_LEVELS[0]) * _PER_LOG + 1).astype(np.uint8)
_WIDEST_MM = 4.5
_SHORTEST_MM = 10.0
_GRAIN_SHARE = 0.95  # of the face is no darker than its grain
_FAINTEST, _FAINTEST_OVER_GRAIN = 0.13, 1.5
# A long line this dark, and so many times as dark as the grain, has a strength of 1.
_CRACK_DEPTH, _CRACK_OVER_GRAIN = 0.27, 2.4
_LONG_MM = 40.0
_WEAKEST = 0.4
_ABOVE_AND_BELOW = np.array([[1, 1, 1], [0, 0, 0], [1, 1, 1]], np.uint8)
_DOT = np.zeros((1, 2), np.int32)


def find_cracks(face: Face) -> Candidates:
    # Black off the slab, so that a dark edge is no line: a line has lighter wood on both sides.
    lightness = cv2.LUT(face.fine_grey, _LOG_BYTES) & face.fine_inside
    along = _lines(lightness, face.bgr, face.pitch_mm, is_turned=False)
    across = _lines(cv2.transpose(lightness), face.bgr, face.pitch_mm, is_turned=True)
    lines = np.concatenate([along, across])
    return Candidates(lines[:, :4], lines[:, 4], lines[:, 4:])


def _lines(lightness: Array, bgr: Array, pitch_mm: float, is_turned: bool) -> Array:
    """Those that run down the picture, within 45 degrees or so."""
    rows = len(lightness) // 2
    upper, lower = lightness[: 2 * rows : 2], lightness[1 : 2 * rows : 2]
    lightness = cv2.addWeighted(upper, 0.5, lower, 0.5, 0)
    on_slab = cv2.threshold(cv2.min(upper, lower), 0, 255, cv2.THRESH_BINARY)[1]
    lightness = cv2.bitwise_and(lightness, on_slab)
    width = np.ones((1, 2 * max(1, round(_WIDEST_MM / pitch_mm / 2)) + 1), np.uint8)
    depth = cv2.bitwise_and(cv2.morphologyEx(lightness, cv2.MORPH_BLACKHAT, width), on_slab)
    below = cv2.calcHist([depth[::4]], [0], on_slab[::4], [256], [0, 256]).cumsum()
    grain = max(1, int(np.searchsorted(below, _GRAIN_SHARE * below[-1]))) / _PER_LOG
    faintest = max(_FAINTEST, _FAINTEST_OVER_GRAIN * grain) * _PER_LOG
    dark = cv2.threshold(depth, faintest, 255, cv2.THRESH_BINARY)[1]
    # Lone specks go, since tracing them costs more than all the rest. Gaps in a hairline close.
    dark = cv2.bitwise_and(dark, cv2.dilate(dark, _ABOVE_AND_BELOW))
    dark = cv2.dilate(dark, np.ones((3, 1), np.uint8))
    contours = cv2.findContours(dark, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    shortest = _SHORTEST_MM / (2 * pitch_mm)
    outlines = [contour[:, 0] for contour in contours if len(contour) >= 2 * shortest]
    found = np.zeros((1 + len(outlines), 4 + FEATURES), np.float32)
    # The first is a dot, so that warming compiles `_measure`, and no slab waits seconds for it.
    for outline, line in zip([_DOT, *outlines], found, strict=True):
        _measure(outline, depth, grain, bgr, LOG_LEVELS, is_turned, pitch_mm, line)
    return np.asarray(found[found[:, 4] >= _WEAKEST])


@compiled
def _measure(
    outline: Array,
    depth: Array,
    grain: float,
    bgr: Array,
    logs: Array,
    is_turned: bool,
    pitch_mm: float,
    line: Array,
) -> None:
    """Fills `line` with a box and its features, of which the first is its strength."""
    left, top = outline[:, 0].min(), outline[:, 1].min()
    wide, rows = outline[:, 0].max() + 1 - left, outline[:, 1].max() + 1 - top
    length_mm = (rows - 2) * 2 * pitch_mm
    if length_mm < _SHORTEST_MM or rows < 0.4 * wide:
        return
    columns, depths, widths = _follow(depth, outline, top, rows)
    tint = np.zeros(3)  # against the wood a little to one side
    for row in range(rows):
        for column, sign in ((columns[row] // 2, 1), (columns[row] // 2 + 4, -1)):
            y, x = (column, top + row) if is_turned else (top + row, column)
            pixel = bgr[min(y, bgr.shape[0] - 1), min(x, bgr.shape[1] - 1)]
            for channel in range(3):
                tint[channel] += sign * logs[pixel[channel]] / rows
    ranked = np.sort(depths)
    usual, deep = ranked[rows // 2] / _PER_LOG, ranked[rows * 4 // 5] / _PER_LOG
    needed = max(_CRACK_DEPTH, _CRACK_OVER_GRAIN * grain)
    across, along = int(is_turned), 1 - int(is_turned)
    line[across], line[along] = (left + wide / 2) * pitch_mm, (2 * top + rows) * pitch_mm
    line[2 + across], line[2 + along] = wide * pitch_mm, length_mm
    line[4] = (usual + deep) / 2 / needed * min(1.0, length_mm / _LONG_MM) ** 0.5
    line[5], line[6], line[7], line[8] = usual, deep, ranked[-1] / _PER_LOG, grain
    line[9], line[10] = length_mm, widths.sum() / rows * pitch_mm
    line[11], line[12] = abs(columns[-1] - columns[0]) * pitch_mm / length_mm, is_turned
    line[13], line[14] = tint[2] - tint[1], tint[1] - tint[0]


@compiled
def _follow(depth: Array, contour: Array, top: int, rows: int) -> tuple[Array, Array, Array]:
    """For each row of a line: its darkest column, the depth there, and its width at half that."""
    lefts, rights = np.full(rows, depth.shape[1]), np.zeros(rows, np.int64)
    for x, y in contour:
        lefts[y - top], rights[y - top] = min(lefts[y - top], x), max(rights[y - top], x)
    path = np.zeros((3, rows), np.int64)
    for row in range(rows):
        line = depth[top + row]
        path[0, row] = lefts[row] + line[lefts[row] : rights[row] + 1].argmax()
        path[1, row] = line[path[0, row]]
        for x in range(max(0, lefts[row] - 2), min(len(line), rights[row] + 3)):
            path[2, row] += 2 * line[x] > path[1, row]
    return path[0], path[1], path[2]
