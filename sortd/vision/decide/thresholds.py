"""How sure vision must be, found from photos that were scored by a model not taught on them."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, stdtrit

from sortd.vision.methods.classifier import STRANGENESS_LIMIT

ASSURANCE = 0.95
MARGIN = 0.6  # with no evidence, a lane must be half as likely again as all the others together
FEWEST_SAMPLES = 20  # a threshold fitted to fewer follows their luck
FOREIGN_COST = 0.01  # the share of good pieces that the foreign limit may turn away
_SLACK = 1.15  # the final model's strangeness is not quite that of the folds' models
_LIMIT_FROM_TWO_PHOTOS = 2.5


class Standing(StrEnum):
    """How an error limit stands with the evidence, from best to worst."""

    PROVEN = "proven"
    UNPROVEN = "unproven"
    OUT_OF_REACH = "out-of-reach"


@dataclass(frozen=True)
class Threshold:
    confidence: float
    limit: float
    standing: Standing
    samples: float = 0.0  # accepted held-out photos, counted as so many independent ones
    errors: float = 0.0


def error_bound(errors: ArrayLike, samples: ArrayLike) -> NDArray[np.float64]:
    """Clopper and Pearson's upper bound on an error rate."""
    right = np.maximum(np.subtract(samples, errors), 1e-9)
    return np.asarray(betaincinv(np.add(errors, 1.0), right, ASSURANCE))


def find_threshold(
    confidence: NDArray[np.floating],
    wrong: NDArray[np.bool_],
    groups: NDArray[np.integer],
    limit: float,
) -> Threshold:
    """The lowest confidence that keeps the error of what is accepted within the limit.

    If none is proven to, it is the one with the best bound among those that seem to. If none even
    seems to, nothing is accepted.
    """
    weight = 1 / _design_effect(wrong, groups)
    if len(wrong) < FEWEST_SAMPLES:
        clear = confidence >= MARGIN
        counts = weight * int(clear.sum()), weight * int(wrong[clear].sum())
        return Threshold(MARGIN, limit, Standing.UNPROVEN, *counts)
    levels, accepted, errors = error_curve(confidence, wrong)
    cuts = np.append((levels[:-1] + levels[1:]) / 2, min(levels[-1], MARGIN))
    # Only the last cut before each further error can be the best one.
    worth_trying = np.append(np.diff(errors) > 0, True)
    worth_trying &= (errors <= limit * accepted) & (accepted >= FEWEST_SAMPLES / 2)
    if not worth_trying.any():
        return Threshold(math.inf, limit, Standing.OUT_OF_REACH)
    cuts, accepted, errors = cuts[worth_trying], accepted[worth_trying], errors[worth_trying]
    bounds = error_bound(weight * errors, weight * accepted)
    proven = np.flatnonzero(bounds <= limit)
    best = proven[-1] if len(proven) else bounds.argmin()
    if error_bound(0, weight * len(wrong)) <= limit < bounds[best] / 2:
        # Among this many photos, a run of right answers so short turns up by luck.
        return Threshold(math.inf, limit, Standing.OUT_OF_REACH)
    standing = Standing.PROVEN if len(proven) else Standing.UNPROVEN
    counts = weight * int(accepted[best]), weight * int(errors[best])
    return Threshold(float(cuts[best]), limit, standing, *counts)


def error_curve(
    confidence: NDArray[np.floating], wrong: NDArray[np.bool_]
) -> tuple[NDArray[np.floating], NDArray[np.intp], NDArray[np.intp]]:
    """Each distinct confidence, falling, with how many reach it and how many of those are wrong."""
    order = np.argsort(-confidence)
    ranked = confidence[order]
    last_of_ties = np.flatnonzero(np.diff(ranked, append=-np.inf))
    errors = np.cumsum(wrong[order], dtype=np.intp)
    return ranked[last_of_ties], last_of_ties + 1, errors[last_of_ties]


def _design_effect(wrong: NDArray[np.bool_], groups: NDArray[np.integer]) -> float:
    """How many photos are worth one independent one, since a group's photos err together (Kish)."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) == len(wrong):
        return 1.0
    if wrong.sum() < 5 or wrong.all():  # too few errors to show how they cluster: assume the worst
        return len(wrong) / len(sizes)
    rate = wrong.mean()
    excess = np.bincount(members, weights=wrong) - rate * sizes
    return max(1.0, float((excess**2).sum() / (len(wrong) * rate * (1 - rate))))


def foreign_limit(strangeness: NDArray[np.floating], classes: int) -> float:
    """The strangeness that good pieces seldom pass, from that of the held-out photos."""
    count = len(strangeness)
    if count < 3 * classes:  # models taught on one photo a class measure on another scale
        return _LIMIT_FROM_TWO_PHOTOS if count >= 2 * classes else STRANGENESS_LIMIT
    if count * FOREIGN_COST >= 2:
        # The more photos show the tail, the less room is left for luck, and so for foreign pieces.
        slack = 1 + max(0.05, (_SLACK - 1) * math.sqrt(2 / (count * FOREIGN_COST)))
        return slack * float(np.quantile(strangeness, 1 - FOREIGN_COST))
    # Too few to see the tail, so it is predicted as a log-normal's.
    logs = np.log(np.maximum(strangeness, 1e-3))
    reach = stdtrit(count - 1, 1 - FOREIGN_COST) * math.sqrt(1 + 1 / count)
    predicted = max(np.exp(logs.mean() + reach * logs.std(ddof=1)), np.quantile(strangeness, 0.98))
    return float(min(_SLACK * predicted, STRANGENESS_LIMIT))
