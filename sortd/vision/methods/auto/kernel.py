"""`auto`'s classifier: a linear discriminant and a Gaussian kernel machine, added together."""

from collections.abc import Sequence

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays, compiled, f32
from sortd.vision.methods.auto.products import Matrix
from sortd.vision.methods.classifier import Classifier, softmax


class KernelClassifier(Classifier):
    """Its cost is bounded by the number of landmarks, however many photos were taught."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = {
            name: np.array(array, np.float32, order="C") for name, array in arrays.items()
        }
        self._landmark_norms = np.square(self._arrays["landmarks"]).sum(axis=1)
        self._landmarks = Matrix(arrays["landmarks"].T)
        self._projection, self._kernel, self._linear = (
            Matrix(arrays[name]) for name in ("projection", "kernel_weights", "linear_weights")
        )

    def score_all(self, pieces: Sequence[Array]) -> tuple[Array, Array]:
        logits, distances = self.logits(pieces)
        strangeness = distances / self._arrays["usual_distance"]
        kernel, linear = self._arrays["ensemble_weights"]
        return softmax(kernel * logits[:, 0] + linear * logits[:, 1]), strangeness

    def logits(self, features: Sequence[Array] | Array) -> tuple[Array, Array]:
        """For each row: each machine's logits by class, and how far the nearest landmark is."""
        model = self._arrays
        clipped = np.array(features, np.float32, order="C")
        if any(model[name].shape != clipped.shape[1:] for name in ("centre", "spreads", "bounds")):
            raise ValueError("the model is for other features")  # compiled loops check no bounds
        clipped_energy = _standardise_and_clip(
            clipped, model["centre"], model["spreads"], model["bounds"]
        )
        placed = self._projection.applied_to(clipped)
        closeness = self._landmarks.applied_to(placed)
        nearest = _to_closeness(closeness, placed, self._landmark_norms)
        logits = np.empty((len(features), 2, len(model["kernel_bias"])), np.float32)
        logits[:, 0] = self._kernel.applied_to(np.exp(closeness)) + model["kernel_bias"]
        logits[:, 1] = self._linear.applied_to(clipped) + model["linear_bias"]
        return logits, np.sqrt(nearest + clipped_energy * model["clipped_energy_weight"])


class SlabClassifier(KernelClassifier):
    """A slab's last feature is the difference between its sides."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays)
        self._widest_split = float(arrays["widest_split"])

    def score_all(self, pieces: Sequence[Array]) -> tuple[Array, Array]:
        return super().score_all([features[:-1] for features in pieces])

    def is_two_toned(self, features: Array) -> bool:
        return bool(features[-1] > self._widest_split)


@compiled
def _standardise_and_clip(features: Array, centre: Array, spreads: Array, bounds: Array) -> Array:
    """Standardises and clips in place, and gives each row's sum of squares of what was cut off.

    One outlying measurement must not decide the class, but it does make the piece strange.
    """
    clipped_energy = np.empty(len(features), np.float32)
    for row in range(len(features)):
        total = f32(0)
        for i in range(len(centre)):
            standard = (features[row, i] - centre[i]) / spreads[i]
            features[row, i] = min(max(standard, -bounds[i]), bounds[i])
            total += (standard - features[row, i]) ** 2
        clipped_energy[row] = total
    return clipped_energy


@compiled
def _to_closeness(products: Array, placed: Array, landmark_norms: Array) -> Array:
    """Turns dot products into minus the squared distances, and gives each row's least distance²."""
    nearest = np.empty(len(placed), np.float32)
    for row in range(len(placed)):
        norm, least = f32(0), f32(np.inf)
        for i in range(placed.shape[1]):
            norm += placed[row, i] ** 2
        for i in range(len(landmark_norms)):
            squared = landmark_norms[i] - f32(2) * products[row, i] + norm
            products[row, i], least = -squared, min(least, squared)
        nearest[row] = max(least, f32(0))
    return nearest
