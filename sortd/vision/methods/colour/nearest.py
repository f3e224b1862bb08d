"""The parquet paper's rule: a slab takes the tone of the nearest reference."""

from collections.abc import Sequence

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.classifier import Classifier


class NearestReference(Classifier):
    def __init__(self, arrays: Arrays) -> None:
        self._references = arrays["references"]  # in order of class
        self._class_starts = arrays["class_starts"]
        self._usual_distance = float(arrays["usual_distance"])

    def score_all(self, pieces: Sequence[Array]) -> tuple[Array, Array]:
        offsets = self._references - np.array(pieces)[:, None]
        squared = np.minimum.reduceat(np.vecdot(offsets, offsets), self._class_starts, axis=1)
        # Half as far from one tone as from the other scores 0.89; midway scores 0.5.
        nearness = (squared.astype(np.float64) + 1e-12) ** -1.5
        strangeness = np.sqrt(squared.min(axis=1)) / self._usual_distance
        return nearness / nearness.sum(axis=1, keepdims=True), strangeness
