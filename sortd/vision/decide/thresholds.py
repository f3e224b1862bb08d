"""How sure vision must be, found from photos that were scored by a model not taught on them."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtrin, betaincc, betaincinv, stdtrit

from sortd.vision.methods.classifier import STRANGENESS_LIMIT

RISK = 0.05  # of calling a limit proven when it does not hold
MARGIN = 0.6  # with no evidence, a lane must be half as likely again as all the others together
FEWEST_SAMPLES = 20  # a threshold fitted to fewer follows their luck
FOREIGN_COST = 0.01  # the share of good pieces that the foreign limit may turn away
_STARTS = np.array([1.0, 0.8, 0.6, 0.4, 0.2])  # shares accepted, at which testing may begin
_ERRORS_AT_A_START = 2
_RANKED_DEVIATIONS = 1.645  # one-sided 5%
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


def error_bound(
    errors: ArrayLike, samples: ArrayLike, risk: ArrayLike = RISK
) -> NDArray[np.float64]:
    """Clopper and Pearson's upper bound on an error rate."""
    right = np.maximum(np.subtract(samples, errors), 1e-9)
    return np.asarray(betaincinv(np.add(errors, 1.0), right, np.subtract(1, risk)))


def fewest_to_prove(limit: float) -> int:
    """So many samples with no error bound the error rate by the limit."""
    return math.ceil(math.log(RISK) / math.log1p(-limit)) if limit < 1 else 1


def start_count(samples: ArrayLike, limit: float) -> NDArray[np.intp]:
    """How many of `_STARTS` share the risk. With few photos, a part of it could prove little."""
    is_roomy = np.multiply.outer(samples, _STARTS) >= 1.5 * _fewest_at_a_start(limit)
    return np.asarray(np.maximum(1, is_roomy.sum(axis=-1)))


def _fewest_at_a_start(limit: float) -> float:
    """Enough photos to pass with a few errors, so that one mislabelled photo ends no sequence."""
    return math.ceil(bdtrin(_ERRORS_AT_A_START, RISK, limit)) if limit < 1 else 1


def find_threshold(
    confidence: NDArray[np.floating],
    wrong: NDArray[np.bool_],
    groups: NDArray[np.integer],
    limit: float,
    weights: NDArray[np.floating] | None = None,
) -> Threshold:
    """The lowest confidence that is proven to keep the error of what is accepted within the limit.

    If none is, it is the lowest whose own bound does, or else the one with the best bound among
    those that seem to. If none even seems to, nothing is accepted.
    `weights`, of at most 1, turn the photos' mix into the real one.
    """
    worth = (np.ones(len(wrong)) if weights is None else weights) / _design_effect(wrong, groups)
    if len(wrong) < FEWEST_SAMPLES:
        clear = confidence >= MARGIN
        counts = float(worth[clear].sum()), float(worth[clear & wrong].sum())
        return Threshold(MARGIN, limit, Standing.UNPROVEN, *counts)
    levels, photos, mistakes = error_curve(confidence, wrong)
    _, samples, errors = error_curve(confidence, wrong, worth)
    cuts = np.append((levels[:-1] + levels[1:]) / 2, min(levels[-1], MARGIN))

    def at(cut: int, standing: Standing) -> Threshold:
        return Threshold(float(cuts[cut]), limit, standing, float(samples[cut]), float(errors[cut]))

    if (proven := _last_proven(samples, errors, limit)) is not None:
        return at(proven, Standing.PROVEN)
    seeming = (errors <= limit * samples) & (photos >= FEWEST_SAMPLES / 2)
    could_prove = error_bound(0, samples[-1]) <= limit
    if could_prove and not _errors_rank_low(photos, mistakes):
        seeming[:-1] = False  # a stricter cut would be no purer, but for luck
    bounds = np.where(seeming, error_bound(errors, samples), np.inf)
    # Among enough photos, a run of right answers too short to bound twice the limit is luck too.
    if not seeming.any() or (could_prove and bounds.min() > 2 * limit):
        return Threshold(math.inf, limit, Standing.OUT_OF_REACH)
    return at(int(np.flatnonzero(bounds <= max(limit, bounds.min()))[-1]), Standing.UNPROVEN)


def _last_proven(
    samples: NDArray[np.floating], errors: NDArray[np.floating], limit: float
) -> int | None:
    """Tests the cuts in a fixed sequence, from the strictest, so that trying many costs nothing.

    A cut that passes hands its risk on to the next, and one that fails loses it. The strictest cuts
    hold too few photos to pass, so the risk enters at a few starts, in equal parts.
    """
    starts = samples[-1] * _STARTS[: start_count(samples[-1], limit)]
    if len(starts) == 1:
        starts = np.minimum(starts, _fewest_at_a_start(limit))
    start_cuts = np.searchsorted(samples, starts)
    entering = np.bincount(start_cuts, minlength=len(samples)) * RISK / len(starts)
    p_values = betaincc(errors + 1, np.maximum(samples - errors, 1e-9), limit)
    last, risk = None, 0.0
    for cut, (p_value, more) in enumerate(zip(p_values.tolist(), entering.tolist(), strict=True)):
        risk += more
        if risk and p_value <= risk:
            last = cut
        else:
            risk = 0.0
    return last


def _errors_rank_low(photos: NDArray[np.floating], mistakes: NDArray[np.floating]) -> bool:
    """Whether wrong verdicts are less sure than right ones (Wilcoxon's rank-sum test)."""
    count, wrong = photos[-1], mistakes[-1]
    ranks = photos - (np.diff(photos, prepend=0) - 1) / 2
    excess = ranks @ np.diff(mistakes, prepend=0) - wrong * (count + 1) / 2
    return bool(excess > _RANKED_DEVIATIONS * math.sqrt(wrong * (count - wrong) * (count + 1) / 12))


def error_curve(
    confidence: NDArray[np.floating],
    wrong: NDArray[np.bool_],
    weights: NDArray[np.floating] | None = None,
) -> tuple[NDArray[np.floating], NDArray[np.floating], NDArray[np.floating]]:
    """Each distinct confidence, falling, with how many reach it and how many of those are wrong."""
    order = np.argsort(-confidence)
    ranked, counts = confidence[order], np.ones(len(order)) if weights is None else weights[order]
    last_of_ties = np.flatnonzero(np.diff(ranked, append=-np.inf))
    accepted, errors = np.cumsum(counts), np.cumsum(counts * wrong[order])
    return ranked[last_of_ties], accepted[last_of_ties], errors[last_of_ties]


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
