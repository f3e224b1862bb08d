"""Pieces that nobody has named: which are alike, and which would teach most if named.

It runs in the daemon, so it does without scikit-learn.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist

from sortd.vision.imaging.compiled import Array

UNNAMED = -1  # in place of a label
_PIECES_A_GROUP = 15
_MOST_GROUPS = 48
_FIRST_QUESTIONS = 20  # these go to typical pieces, since no boundary is known yet
_SHRINKAGE = 0.7
_PRIOR_PIECES = 2  # the assumed spreads count for as much as this many pieces
_LEAST_SPREAD = 0.08  # of the assumed one


class LikePieces:
    """`spreads` says how far each feature is assumed to vary within a class."""

    def __init__(self, features: Array, spreads: Array, labels: Array) -> None:
        self._points = (features - features.mean(axis=0)) / spreads
        self._labels = labels
        self._classes, self._counts = np.unique(labels[labels != UNNAMED], return_counts=True)
        self._distances = self._class_distances()

    def groups(self, rows: Array, count: int | None = None) -> list[Array]:
        """By Ward's method. Each comes where it is least like all before it, and all named."""
        count = count or min(_MOST_GROUPS, max(2, len(rows) // _PIECES_A_GROUP))
        groups = [rows[members] for members in _clusters(self._points[rows], count)]
        centres = np.array([self._points[group].mean(axis=0) for group in groups])
        named = self._points[self._labels != UNNAMED]
        novelty = cdist(centres, named).min(axis=1, initial=np.inf)
        ordered = []
        for _ in groups:
            ordered.append(groups[newest := novelty.argmax()])
            novelty = np.minimum(novelty, np.linalg.norm(centres - centres[newest], axis=1))
            novelty[newest] = -1
        return ordered

    def guesses(self, rows: Array) -> list[int]:
        """Every class that has been named, the likeliest for these pieces first."""
        return list(self._classes[self._distances[rows].mean(axis=0).argsort()].tolist())

    def most_telling(self, rows: Array) -> int:
        """Of these, the piece nearest a boundary, favouring classes that have few named."""
        if self._counts.sum() < _FIRST_QUESTIONS or len(self._classes) < 2:
            return self._typical_of_the_unknown(rows)
        distances = self._distances[rows]
        nearest, second = np.partition(distances, 1, axis=1)[:, :2].T
        # As a share of the distance, so that a piece far from every class is doubtful too.
        lead = (second - nearest) / np.maximum(nearest, 1e-9)
        return int(rows[(lead * self._counts[distances.argmin(axis=1)] ** 2).argmin()])

    def _typical_of_the_unknown(self, rows: Array) -> int:
        """The middle of the largest group in which fewest are named."""
        named = np.flatnonzero(self._labels != UNNAMED)
        pool = np.sort(np.concatenate([rows, named]))
        points = self._points / (self._points.std(axis=0) + _LEAST_SPREAD)
        count = max(_FIRST_QUESTIONS, len(named) + 1)
        groups = [pool[members] for members in _clusters(points[pool], count)]
        group = min(
            (group for group in groups if np.isin(group, rows).any()),
            key=lambda group: (np.isin(group, named).sum(), -len(group)),
        )
        unasked = np.setdiff1d(group, named)
        return int(unasked[cdist(points[unasked], [points[group].mean(axis=0)]).argmin()])

    def _class_distances(self) -> Array:
        """Squared, from each piece to each class's mean, in units of how a class's pieces vary."""
        if not len(self._classes):
            return np.empty((len(self._points), 0))
        is_named = self._labels != UNNAMED
        named, labels = self._points[is_named], self._labels[is_named]
        means = np.array([named[labels == label].mean(axis=0) for label in self._classes])
        residuals = named - means[np.searchsorted(self._classes, labels)]
        freedom = len(named) - len(means)
        variances = (np.square(residuals).sum(axis=0) + _PRIOR_PIECES) / (freedom + _PRIOR_PIECES)
        spreads = np.sqrt(variances + _LEAST_SPREAD**2)
        standard = residuals / spreads
        covariance = (1 - _SHRINKAGE) * standard.T @ standard / max(1, freedom)
        covariance += _SHRINKAGE * np.eye(len(covariance))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T / spreads[:, None]
        return np.asarray(cdist(self._points @ whitening, means @ whitening, "sqeuclidean"))


def _clusters(points: Array, count: int) -> list[Array]:
    numbers = fcluster(ward(points), count, "maxclust") if len(points) > 1 else np.ones(1)
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
