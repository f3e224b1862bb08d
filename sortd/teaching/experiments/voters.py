"""The amber paper's classifiers, on plain scikit-learn. Each returns the models that will vote."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.rings.learner import half_and_half

_MOST_ROWS_TO_SELECT_ON = 2000  # selection grows hundreds of trees


class RingRows(NamedTuple):
    """A row for each region of the pieces to learn from."""

    features: Array
    labels: Array
    groups: Array

    def at_most(self, count: int) -> "RingRows":
        chosen = np.sort(np.random.default_rng(0).permutation(len(self.labels))[:count])
        return RingRows(*(column[chosen] for column in self))


Voters = Callable[[RingRows], list[Any]]


def tree(rows: RingRows) -> list[Any]:
    return [_tree().fit(rows.features, rows.labels)]


def pruned_tree(rows: RingRows) -> list[Any]:
    """Cost-complexity pruning, as far as an inner cross-validation finds best."""
    if not (inner := list(splits(assign_folds(rows.labels, rows.groups)))):
        return tree(rows)
    costs = np.array([0, 0.5, 1, 1.5, 2, 3, 5, 8]) / len(rows.labels)
    search = GridSearchCV(_tree(), {"ccp_alpha": costs}, cv=inner)
    return [search.fit(rows.features, rows.labels)]


def tree_on_selected_features(rows: RingRows) -> list[Any]:
    """Features are added one by one while an inner cross-validation improves."""
    some = rows.at_most(_MOST_ROWS_TO_SELECT_ON)
    if not (inner := list(splits(assign_folds(some.labels, some.groups)))):
        return tree(rows)
    selector = SequentialFeatureSelector(_tree(), tol=1e-3, cv=inner)
    selector.fit(some.features, some.labels)
    grown = _tree().fit(selector.transform(rows.features), rows.labels)
    return [make_pipeline(selector, grown)]


def half_and_half_trees(rows: RingRows) -> list[Any]:
    return half_and_half(rows.features, rows.labels, seed=0)


def random_forest(rows: RingRows) -> list[Any]:
    return [RandomForestClassifier(random_state=0).fit(rows.features, rows.labels)]


def _tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(random_state=0)
