"""Notices when pictures stop being like those taught: another lamp, camera or focus."""

import numpy as np

from sortd.vision.imaging.compiled import Array

FEWEST_PIECES = 30
# Foreign pieces are strange too, but only a change in the pictures leaves no piece looking usual.
_MOST_USUAL_SHARE = 0.1
_CHANGED_RATIO = 1.4
_FEWEST_OF_A_CLASS = 3


class UsualStrangeness:
    """Of the held-out photos. Each class has its own, so a run of one class is no change."""

    def __init__(self, scores: Array, strangeness: Array) -> None:
        self._by_class, self._level = np.ones(scores.shape[1]), np.inf
        if len(strangeness) < FEWEST_PIECES:
            return
        likeliest = scores.argmax(axis=1)
        for label in range(len(self._by_class)):
            own = strangeness[likeliest == label]
            usual = np.median(own if len(own) >= _FEWEST_OF_A_CLASS else strangeness)
            self._by_class[label] = max(usual, 1e-6)
        self._level = self._level_of(scores, strangeness)

    def has_changed(self, scores: Array, strangeness: Array) -> bool:
        """A row for each piece. False if there are too few, here or in teaching, to tell."""
        if len(strangeness) < FEWEST_PIECES:
            return False
        return self._level_of(scores, strangeness) > _CHANGED_RATIO * self._level

    def _level_of(self, scores: Array, strangeness: Array) -> float:
        relative = strangeness / self._by_class[scores.argmax(axis=1)]
        return float(np.quantile(relative, _MOST_USUAL_SHARE))
