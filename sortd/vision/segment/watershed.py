"""Parts a crowd of pieces along the valleys of its distance transform."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

_STEPS_PER_PIXEL = 16
# A peak is a piece of its own if the pass to a higher peak lies this far under it.
_LEAST_DIP_SHARE = 0.08
_LEAST_DIP = 0.8 * _STEPS_PER_PIXEL


def cut_along_valleys(mask: Array) -> Array:
    """The mask, less a line of pixels between each piece and the next."""
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    steps = np.minimum(distance, 2000) * _STEPS_PER_PIXEL
    heights = cv2.copyMakeBorder(steps.astype(np.uint16), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    inside = np.flatnonzero(heights)
    downhill = inside[np.argsort(heights.ravel()[inside], kind="stable")[::-1]]
    parted = np.zeros(heights.shape, np.uint8)
    _flood(heights.ravel(), heights.shape[1], downhill, parted.ravel())
    return parted[1:-1, 1:-1]


@compiled
def _flood(heights: Array, columns: int, downhill: Array, parted: Array) -> None:
    """Each pixel joins its steepest neighbour's peak, and peaks with no real dip between merge."""
    around = (-1, 1, -columns, columns, -columns - 1, -columns + 1, columns - 1, columns + 1)
    uphill = np.zeros(len(heights), np.int64)  # 0 until a pixel is reached; a peak names itself
    for at in downhill:
        uphill[at], steepest = at, -1.0
        for k, step in enumerate(around):
            slope = (float(heights[at + step]) - heights[at]) * (1.0 if k < 4 else 0.707)
            if uphill[at + step] and slope > steepest:
                uphill[at], steepest = _peak(uphill, at + step), slope
        for step in around:
            if uphill[at + step] and uphill[at + step] != uphill[at]:
                low, high = _peak(uphill, at), _peak(uphill, at + step)
                if heights[low] > heights[high]:
                    low, high = high, low
                if heights[low] - heights[at] < max(_LEAST_DIP, _LEAST_DIP_SHARE * heights[low]):
                    uphill[low] = high
    for at in downhill:
        uphill[at] = _peak(uphill, at)
    for at in downhill:
        parted[at] = 255
        for step in around:
            if uphill[at + step] > uphill[at]:
                parted[at] = 0


@compiled
def _peak(uphill: Array, at: int) -> int:
    while uphill[at] != at:
        uphill[at] = uphill[uphill[at]]
        at = uphill[at]
    return at
