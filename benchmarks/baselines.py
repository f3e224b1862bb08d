"""Each paper's method at full resolution, in vectorised numpy, OpenCV and scikit-learn.

A speed-up depends on what it is measured against, so each runs in two ways. Plain, it is what good
use of the libraries gives at first writing. Tuned, it has been through a profiler, and shows how
much of sortd's gain the libraries alone could reach. Neither looks for touching, cut or foreign
pieces, and neither chooses a lane.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.methods.rings.learner import half_and_half

RING_PIXELS = 400
WINDOW = np.ones((3, 3), np.uint8)
OTSU = cv2.THRESH_BINARY | cv2.THRESH_OTSU


class Rings:
    def __init__(self, frames: Sequence[Frame], labels: Array) -> None:
        rings = [self._describe(frame) for frame in frames]
        ring_labels = np.repeat(labels, [len(piece) for piece in rings])
        self._trees = half_and_half(np.vstack(rings), ring_labels, seed=0)
        self._verdicts = [t.classes_[t.tree_.value[:, 0].argmax(axis=1)] for t in self._trees]

    def classify(self, frame: Frame, tuned: bool) -> int:
        rings = self._describe(frame, tuned)
        if tuned:
            pairs = zip(self._trees, self._verdicts, strict=True)
            votes = [verdicts[tree.tree_.apply(rings)] for tree, verdicts in pairs]
        else:
            votes = [tree.predict(rings, check_input=False) for tree in self._trees]
        return int(np.bincount(np.concatenate(votes)).argmax())

    def _describe(self, frame: Frame, tuned: bool = True) -> Array:
        bgr = frame.bgr()
        dark = cv2.threshold(cv2.extractChannel(bgr, 0), 0, 255, OTSU | cv2.THRESH_BINARY_INV)[1]
        return ring_features(*_largest(bgr, dark), tuned)


class MeanColour:
    def __init__(self, frames: Sequence[Frame], labels: Array) -> None:
        self._references = np.array([self._describe(frame) for frame in frames])
        self._labels = labels

    def classify(self, frame: Frame, tuned: bool) -> int:
        distances = np.square(self._references - self._describe(frame, tuned)).sum(axis=1)
        return int(self._labels[distances.argmin()])

    def _describe(self, frame: Frame, tuned: bool = False) -> Array:
        """The mean colour of the largest thing that differs from the picture's border."""
        bgr = frame.bgr()
        # In Lab, lightness can count for less, so that shadows drop out. Grey is quicker.
        colours = bgr if tuned else cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)
        border = np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
        offsets = cv2.absdiff(colours, np.append(np.median(border, axis=0), 0))
        if tuned:
            contrast = cv2.cvtColor(offsets, cv2.COLOR_BGR2GRAY)
        else:
            contrast = cv2.transform(offsets, np.array([[0.3 / 2.55, 1, 1]]))
        mask = cv2.morphologyEx(cv2.threshold(contrast, 0, 255, OTSU)[1], cv2.MORPH_OPEN, WINDOW)
        return np.array(cv2.mean(*_largest(bgr, mask))[:3])


def ring_features(bgr: Array, mask: Array, tuned: bool) -> Array:
    """A row for each ring, in the order of `sortd.vision.methods.rings.features.FEATURE_NAMES`."""
    ys, xs = np.divmod(np.flatnonzero(mask), mask.shape[1]) if tuned else np.nonzero(mask)
    squared = ((xs - xs.mean()) ** 2 + (ys - ys.mean()) ** 2).astype(np.int64)
    places, size = ys * mask.shape[1] + xs, min(RING_PIXELS, len(xs))
    outward = np.sort(squared << 32 | places)[: len(xs) // size * size] & 0xFFFFFFFF
    used = np.zeros(mask.shape, np.uint8)
    used.ravel()[outward] = 255

    hue, saturation, value = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL))
    ranges = [
        cv2.dilate(plane & used, WINDOW) - cv2.erode(plane | ~used, WINDOW)
        for plane in (value, saturation)
    ]
    planes = np.stack([hue + np.uint8(128), saturation, value, *ranges]).reshape(5, -1)
    # Indexing leaves the planes interleaved, which slows every sum below; `take` does not.
    pixels = planes.take(outward, axis=1) if tuned else planes[:, outward]
    pixels = pixels.astype(np.float32).reshape(5, -1, size)
    mean = pixels.mean(axis=2)
    offsets = pixels - mean[..., None]
    squares = offsets * offsets
    variance = squares.mean(axis=2)
    divisor = np.maximum(variance, 1e-6)
    kurtosis = (squares * squares).mean(axis=2) / divisor**2
    skewness = (squares * offsets).mean(axis=2) / divisor**1.5
    return np.vstack([mean, np.sqrt(variance), kurtosis, skewness]).T.copy()


def _largest(bgr: Array, mask: Array) -> tuple[Array, Array]:
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = max(contours, key=cv2.contourArea)
    x, y, width, height = cv2.boundingRect(outline)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (255,), offset=(-x, -y))
    return bgr[y : y + height, x : x + width], inside
