"""The parquet paper's rule: a slab takes the tone of the nearest reference."""

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.classifier import Classifier


class NearestReference(Classifier):
    def __init__(self, arrays: Arrays) -> None:
        self._references = arrays["references"]  # in order of class
        self._class_starts = arrays["class_starts"]
        self._usual_distance = float(arrays["usual_distance"])

    def score(self, features: Array) -> tuple[Array, float]:
        offsets = self._references - features
        squared = np.minimum.reduceat(np.einsum("ij,ij->i", offsets, offsets), self._class_starts)
        # Half as far from one tone as from the other scores 0.89; midway scores 0.5.
        nearness = (squared.astype(np.float64) + 1e-12) ** -1.5
        return nearness / nearness.sum(), float(squared.min() ** 0.5 / self._usual_distance)
