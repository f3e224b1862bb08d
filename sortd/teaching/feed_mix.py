"""The mix of classes on the line, from what vision took the pieces for."""

from collections.abc import Mapping

import numpy as np

from sortd.vision.decide.lanes import LanePlan, ScoredPhotos

FEWEST_PIECES = 200
_ROUNDS = 200


def measured_mix(
    plan: LanePlan, held_out: ScoredPhotos, taken_for: Mapping[str, int]
) -> dict[str, float]:
    """Each class's share. A class that vision often misses is commoner than it was counted.

    It is the likeliest mix, given how the held-out photos were confused (found by EM).
    """
    confusion = np.eye(len(plan.classes))  # as if each class had one more photo, which was right
    decisions = plan.decide_all(list(held_out.each(plan.mm_per_pixel)))
    for label, decision in zip(held_out.labels, decisions, strict=True):
        confusion[label, plan.classes.index(decision.best)] += 1
    confusion /= confusion.sum(axis=1, keepdims=True)
    counted = np.array([taken_for.get(name, 0) for name in plan.classes]) / sum(taken_for.values())
    shares = np.full(len(counted), 1 / len(counted))
    for _ in range(_ROUNDS):
        shares *= confusion @ (counted / np.maximum(shares @ confusion, 1e-12))
    # Rounded down, so that they add up to no more than all.
    return dict(zip(plan.classes, (np.floor(shares * 1e4) / 1e4).tolist(), strict=True))
