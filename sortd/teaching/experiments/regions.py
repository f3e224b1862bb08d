"""The amber paper's ways to divide a piece. Each is a label image for the one feature kernel."""

from collections.abc import Callable

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.rings.features import RING_PIXELS, region_features, ring_labels
from sortd.vision.segment.cutout import CutOut

# The paper gives only the rings' area. The other sizes make regions of about that area.
BAND_PX = 3
SQUARE_PX = round(RING_PIXELS**0.5)
SECTORS = 40
_FEWEST_PIXELS = 8  # fewer have no skewness or kurtosis worth the name


def study_regions(scheme: str, piece: CutOut) -> list[Array]:
    return [region_features(piece.pixels, *region_labels(scheme, piece.mask))]


def region_labels(scheme: str, mask: Array) -> tuple[Array, int]:
    """Each pixel's region, from 0 with no gaps or -1 if it is unused, and how many there are."""
    rows, columns = np.nonzero(mask)
    keys = SCHEMES[scheme](columns - columns.mean(), rows - rows.mean(), mask).astype(int)
    sizes = np.bincount(keys + 1)
    kept = sizes >= _FEWEST_PIXELS
    kept[0] = False
    if not kept.any():  # the piece is thinner than a region
        return np.where(mask, 0, -1).astype(np.int32), 1
    labels = np.full(mask.shape, -1, np.int32)
    labels[rows, columns] = np.where(kept, kept.cumsum() - 1, -1)[keys + 1]
    return labels, int(kept.sum())


def _from_rim(mask: Array) -> Array:
    return np.asarray(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1][mask > 0])


def _squares(x: Array, y: Array) -> Array:
    column, row = x // SQUARE_PX, y // SQUARE_PX
    return np.asarray((row - row.min()) * (np.ptp(column) + 1) + column - column.min(), int)


def _full(keys: Array, area: int) -> Array:
    return np.where(np.bincount(keys)[keys] == area, keys, -1)


# From the pixels' offsets from the centroid, in reading order, and the mask, to a number for each.
SCHEMES: dict[str, Callable[[Array, Array, Array], Array]] = {
    "whole": lambda x, y, mask: np.zeros_like(x),
    "size-strips": lambda x, y, mask: (y - y.min()).round() // BAND_PX,
    "size-perimetric": lambda x, y, mask: (_from_rim(mask) - 1) // BAND_PX,
    "size-circular": lambda x, y, mask: np.hypot(x, y) // BAND_PX,
    "size-rectangular": lambda x, y, mask: _squares(x, y),
    "size-angular": lambda x, y, mask: np.floor(np.arctan2(y, x) / (2 * np.pi) * SECTORS) % SECTORS,
    "area-strips": lambda x, y, mask: _full(np.arange(len(x)) // RING_PIXELS, RING_PIXELS),
    "area-rectangular": lambda x, y, mask: _full(_squares(x, y), SQUARE_PX**2),
    "area-circular": lambda x, y, mask: ring_labels(mask)[0][mask > 0],
}
