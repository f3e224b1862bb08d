"""How far a piece may differ from the good ones, at a stated cost in good pieces."""

import math

import numpy as np
from scipy.special import stdtrit

from sortd.vision.decide.thresholds import FOREIGN_COST
from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.classifier import STRANGENESS_LIMIT

_FEWEST_PIECES = 3
_DEFECTS_FOR_EQUAL_WEIGHT = 80  # with so many, their scores count as much as strangeness does
_LEAST = 1e-9


class GoodLimit:
    """Bounds a piece's suspicion: its log strangeness, plus some of its log odds of a defect."""

    def __init__(
        self, label: int, labels: Array, scores: Array, strangeness: Array, max_loss: float
    ) -> None:
        """The arrays are of held-out photos."""
        self.label = label
        is_good = labels == label
        passing = is_good & (scores.argmax(axis=1) == label)
        self._odds_weight, self._limit = 0.0, math.log(STRANGENESS_LIMIT)
        if passing.sum() < _FEWEST_PIECES:
            return
        scores, strangeness = scores[passing], strangeness[passing]
        if odds_spread := _upper_spread(self._defect_odds(scores)):
            weight = min(1.0, math.sqrt((~is_good).sum() / _DEFECTS_FOR_EQUAL_WEIGHT))
            self._odds_weight = weight * _upper_spread(_log(strangeness)) / odds_spread
        # Good pieces that are taken for a taught defect are lost already.
        left = max_loss - (1 - passing.sum() / is_good.sum())
        loss = max(left, min(max_loss, FOREIGN_COST))
        self._limit = _seldom_passed(self._suspicion(scores, strangeness), loss)

    def admits(self, scores: Array, strangeness: Array) -> Array:
        return self._suspicion(scores, strangeness) <= self._limit

    def _suspicion(self, scores: Array, strangeness: Array) -> Array:
        return _log(strangeness) + self._odds_weight * self._defect_odds(scores)

    def _defect_odds(self, scores: Array) -> Array:
        good = scores[..., self.label]
        return _log(scores.sum(axis=-1) - good) - _log(good)


def _log(values: Array) -> Array:
    return np.asarray(np.log(np.maximum(values, _LEAST)))


def _upper_spread(values: Array) -> float:
    """A standard deviation that outliers do not sway."""
    return float(np.quantile(values, 0.84) - np.median(values))


def _seldom_passed(values: Array, share: float) -> float:
    """What that share of further values will pass."""
    count = len(values)
    if (count + 1) * share >= 1:
        return float(np.quantile(values, 1 - share, method="weibull"))
    # Too few to see the tail, so it is predicted as a normal distribution's.
    reach = stdtrit(count - 1, 1 - share) * math.sqrt(1 + 1 / count)
    return float(max(values.max(), values.mean() + reach * values.std(ddof=1)))
