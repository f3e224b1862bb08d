"""How much a piece speaks for a change in the pictures: another lamp, camera or focus."""

import math

import numpy as np

from sortd.vision.imaging.compiled import Array

FEWEST_PIECES = 30
_CHANGED_RATIO = 1.4
# In log strangeness. Further off counts no more, so a foreign piece is only one voice.
_FULL_VOICE = 0.15
_MOST_RATIO = 1000.0  # that a recipe takes
_PRIOR_PIECES = 30  # with so many, a class's own level counts as much as that of all the classes
_SURELY_ALIKE = -0.5
_LEAST = 1e-6


class UsualStrangeness:
    """Of the held-out photos. Each class has its own, so a run of one class is no change."""

    def __init__(self, scores: Array, strangeness: Array, checked: float = 1.0) -> None:
        """`checked` is the recipe's `checked_strangeness`."""
        self._log_limit = math.log(_CHANGED_RATIO * checked)
        self._log_usual: Array | None = None
        if len(strangeness) < FEWEST_PIECES:
            return
        logs, likeliest = np.log(np.maximum(strangeness, _LEAST)), scores.argmax(axis=1)
        self._log_usual = usual = np.full(scores.shape[1], np.median(logs))
        for label in np.unique(likeliest):
            own = logs[likeliest == label]
            usual[label] += (np.median(own) - usual[label]) * len(own) / (len(own) + _PRIOR_PIECES)

    def unlikeness(self, scores: Array, strangeness: Array) -> Array:
        """For each piece, from -1 if it is like those taught to 1 if not. 0 if too few were."""
        if self._log_usual is None:
            return np.zeros(len(strangeness))
        excess = self._log_ratios(scores, strangeness) - self._log_limit
        return np.clip(excess / _FULL_VOICE, -1, 1)

    def has_changed(self, scores: Array, strangeness: Array) -> bool:
        """For pieces in any order: whether the unlike ones outvote the rest by more than luck."""
        count = len(strangeness)
        return count >= FEWEST_PIECES and bool(
            self.unlikeness(scores, strangeness).sum() > math.sqrt(count)
        )

    def are_surely_alike(self, scores: Array, strangeness: Array) -> bool:
        """Whether the like ones outvote the rest so far that the line would never hold for them."""
        return bool(self.unlikeness(scores, strangeness).mean() <= _SURELY_ALIKE)

    def ratio(self, scores: Array, strangeness: Array) -> float:
        """How many times as strange as in teaching a typical one of these pieces is, at least 1."""
        if self._log_usual is None:
            return 1.0
        ratio = math.exp(np.median(self._log_ratios(scores, strangeness)))
        return round(min(max(1.0, ratio), _MOST_RATIO), 2)

    def _log_ratios(self, scores: Array, strangeness: Array) -> Array:
        assert self._log_usual is not None
        usual = self._log_usual[scores.argmax(axis=1)]
        return np.asarray(np.log(np.maximum(strangeness, _LEAST)) - usual)
