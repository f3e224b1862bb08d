"""What every method's classifier offers. Each is built from a model file's arrays alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

# Good pieces have a strangeness near 1. This is the limit when none can be held out to find one.
STRANGENESS_LIMIT = 3.0


class Classifier(ABC):
    @abstractmethod
    def score_all(self, pieces: Sequence[Array]) -> tuple[Array, Array]:
        """A row of class scores for each piece, summing to 1, and how strange each piece is."""

    def score(self, features: Array) -> tuple[Array, float]:
        scores, strangeness = self.score_all([features])
        return scores[0], strangeness.item()

    def is_two_toned(self, features: Array) -> bool:
        return False


def softmax(logits: Array) -> Array:
    """Along the last axis."""
    rows = np.ascontiguousarray(logits, float).reshape(-1, logits.shape[-1])
    return _softmax(rows).reshape(logits.shape)


@compiled
def _softmax(logits: Array) -> Array:
    shares = np.empty_like(logits)
    for row in range(len(logits)):
        odds = np.exp(logits[row] - logits[row].max())
        shares[row] = odds / odds.sum()
    return shares
