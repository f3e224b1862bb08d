"""The parquet paper's ten colour descriptors, in three colour spaces."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.cutout import CutOut

_LEVELS = np.arange(256) / 255
_BIN_CENTRES = (np.arange(256) + 0.5) / 256
_LAB_TO_BYTES = np.array([[2.55, 0, 0, 0], [0, 1, 0, 128], [0, 0, 1, 128]])
_BGR_BYTES_TO_RGB = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 255]]) / 255


def describe_colour(cutout: CutOut, name: str) -> Array:
    """`name` is a space and a descriptor, as in `rgb-mean`. Every channel is scaled to [0, 1]."""
    space, descriptor = name.split("-", 1)
    return _DESCRIPTORS[descriptor](in_space(cutout, space), cutout.mask).astype(np.float32).ravel()


def mean_lab(cutout: CutOut) -> Array:
    """The piece's colour in CIE Lab, where distance follows what the eye sees."""
    return np.asarray(describe_colour(cutout, "lab-mean") * (100, 255, 255) - (0, 128, 128))


def in_space(cutout: CutOut, space: str) -> Array:
    """The cut-out's pixels, a byte a channel. Lab is L × 2.55, a + 128, b + 128."""
    if space == "rgb":
        return cv2.cvtColor(cutout.pixels, cv2.COLOR_BGR2RGB)
    if space == "hsv":
        return cv2.cvtColor(cutout.pixels, cv2.COLOR_BGR2HSV_FULL)
    if cutout.optics.colour_matrix is None:
        return cv2.cvtColor(cutout.pixels, cv2.COLOR_BGR2Lab)
    to_lab = np.vstack([cutout.optics.colour_matrix, (0, 0, 0, 1)])
    return cv2.transform(cutout.pixels, _LAB_TO_BYTES @ to_lab @ _BGR_BYTES_TO_RGB)


def histograms(pixels: Array, mask: Array, bins: int = 256) -> Array:
    """Each channel's shares, one row a channel."""
    counts = np.array([cv2.calcHist([pixels], [c], mask, [bins], [0, 256]) for c in range(3)])
    counts = counts.reshape(3, bins).astype(np.float64)
    return np.asarray(counts / counts[0].sum())


def _mean(pixels: Array, mask: Array) -> Array:
    return np.asarray(np.divide(cv2.mean(pixels, mask)[:3], 255))


def _mean_and_homogeneity(pixels: Array, mask: Array) -> Array:
    shares = histograms(pixels, mask)
    return np.array([shares @ _LEVELS, shares @ (1 / _BIN_CENTRES)])


def _mean_and_moments(pixels: Array, mask: Array, orders: tuple[int, ...] = ()) -> Array:
    shares = histograms(pixels, mask)
    mean = shares @ _LEVELS
    offsets = _LEVELS - mean[:, None]
    variance, *higher = ((shares * offsets**order).sum(axis=1) for order in (2, *orders))
    return np.array([mean, np.sqrt(variance), *higher])


def _percentiles(pixels: Array, mask: Array, parts: int) -> Array:
    below = histograms(pixels, mask).cumsum(axis=1)
    cuts = np.arange(1, parts) / parts - 1e-9
    return np.asarray(_LEVELS[(below < cuts[:, None, None]).sum(axis=2)])


def _joint_histogram(pixels: Array, mask: Array) -> Array:
    counts = cv2.calcHist([pixels], [0, 1, 2], mask, [8] * 3, [0, 256] * 3)
    return np.asarray(counts / counts.sum())


_DESCRIPTORS: dict[str, Callable[[Array, Array], Array]] = {
    "mean": _mean,
    "mean-homogeneity": _mean_and_homogeneity,
    "mean-std": _mean_and_moments,
    "mean-moments": partial(_mean_and_moments, orders=(3, 4, 5)),
    "quartiles": partial(_percentiles, parts=4),
    "quintiles": partial(_percentiles, parts=5),
    "marginal-8": partial(histograms, bins=8),
    "marginal-16": partial(histograms, bins=16),
    "marginal-32": partial(histograms, bins=32),
    "histogram-3d": _joint_histogram,
}
