"""Finds out whether a folder with no `groups.csv` holds several photos of each piece.

Such photos are no copies, but a model that was taught one would be tested on the next.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, digamma
from sklearn.neighbors import NearestNeighbors

from sortd.vision.imaging.compiled import Array

_SHRINKAGE = 0.7
_NEAR, _FAR = 4, 12  # ranks among a photo's neighbours
_TWINS_BY_LUCK = 0.45
_CHANCE = 0.001
_LEAST_EXCESS = 0.1  # of the photos. Fewer repeats than this barely flatter a test.


def repeated_pieces(features: Sequence[Array], labels: Array, groups: Array) -> Array:
    """Rows that pair each photo with its likeliest repeat. Empty if the pieces all seem separate.

    The photos are in order of name. Those that share a group are known repeats, and count once.
    """
    rows = np.sort(np.unique(groups, return_index=True)[1])
    points = _whitened(
        np.array([np.atleast_2d(features[r]).mean(axis=0) for r in rows]), labels[rows]
    )
    pairs, adjacent, by_luck, twinned = [], [], [], []
    for label in np.flatnonzero(np.bincount(labels[rows]) > 2):
        members = np.flatnonzero(labels[rows] == label)
        search = NearestNeighbors(n_neighbors=min(_FAR, len(members) - 1))
        distances, nearest = search.fit(points[members]).kneighbors()
        pairs.append(rows[np.column_stack([members, members[nearest[:, 0]]])])
        adjacent += list(np.abs(nearest[:, 0] - np.arange(len(members))) == 1)
        by_luck += [2 / len(members)] * len(members)
        if len(members) > _FAR:
            twinned += list(_has_twin(distances))
    # Repeats give themselves away by being named one after another, or by lying unusually close.
    if pairs and (
        _beyond_luck(adjacent, float(np.mean(by_luck))) or _beyond_luck(twinned, _TWINS_BY_LUCK)
    ):
        return np.concatenate(pairs)
    return np.empty((0, 2), np.intp)


def _whitened(features: Array, labels: Array) -> Array:
    """Each photo's difference from its class, in units of how photos differ within a class."""
    residuals = features.astype(float)
    for label in np.unique(labels):
        residuals[labels == label] -= residuals[labels == label].mean(axis=0)
    standard = residuals / (residuals.std(axis=0) + 1e-6)
    covariance = (1 - _SHRINKAGE) * standard.T @ standard / len(standard)
    covariance += _SHRINKAGE * np.eye(len(covariance))
    return np.asarray(standard @ np.linalg.inv(np.linalg.cholesky(covariance)).T)


def _has_twin(distances: Array) -> Array:
    """Whether a photo's nearest neighbour is nearer than its further ones would lead one to expect.

    Among separate pieces, the logarithm of the k-th distance rises as digamma(k), in any number of
    dimensions. So this holds for at most `_TWINS_BY_LUCK` of them.
    """
    ranks = np.array([1, _NEAR, _FAR])
    slopes = np.diff(np.log(distances[:, ranks - 1] + 1e-9)) / np.diff(digamma(ranks))
    return np.asarray(slopes[:, 0] > slopes[:, 1])


def _beyond_luck(hits: list[bool], chance: float) -> bool:
    if not hits or np.mean(hits) < chance + _LEAST_EXCESS:
        return False
    # Two photos are often each other's nearest, and then they are one piece of evidence.
    return bool(bdtrc(sum(hits) // 2 - 1, len(hits) // 2, chance) < _CHANCE)
