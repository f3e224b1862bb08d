"""Regression trees, as a model file holds them."""

from typing import NamedTuple, Self

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays, compiled


class Forest(NamedTuple):
    """A row for each node. A node's left child follows it, and a leaf's feature is below 0."""

    roots: Array
    features: Array
    thresholds: Array
    rights: Array
    values: Array

    @classmethod
    def stored(cls, arrays: Arrays, name: str, feature_count: int) -> Self:
        """Raises ValueError for damaged trees, since compiled loops check no bounds."""
        forest = cls(*(arrays[f"{name}.{part}"] for part in cls._fields))
        count, inner = len(forest.features), np.flatnonzero(forest.features >= 0)
        if (
            any(len(part) != count for part in forest[1:])
            or forest.features.max() >= feature_count
            or not ((inner < forest.rights[inner]) & (forest.rights[inner] < count)).all()
            or not ((forest.roots >= 0) & (forest.roots < count)).all()
        ):
            raise ValueError("the trees are damaged")
        return forest

    def arrays(self, name: str) -> Arrays:
        return {f"{name}.{part}": array for part, array in self._asdict().items()}

    def predict(self, rows: Array) -> Array:
        return _mean_leaves(np.ascontiguousarray(rows, np.float32), *self)


@compiled
def _mean_leaves(
    rows: Array, roots: Array, features: Array, thresholds: Array, rights: Array, values: Array
) -> Array:
    totals = np.zeros((len(rows), values.shape[1]))
    for root in roots:
        for row in range(len(rows)):
            node = root
            while features[node] >= 0:
                node = node + 1 if rows[row, features[node]] <= thresholds[node] else rights[node]
            for output in range(values.shape[1]):
                totals[row, output] += values[node, output]
    return np.asarray(totals / len(roots))
