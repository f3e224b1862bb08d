"""Half&Half bagging (Breiman, 1998), and the trees laid flat for the compiled vote."""

from collections.abc import Sequence

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.rings.trees import NODE, summary

TREES = 15
_FEWEST_ROWS = 200  # a quarter of so few rings would leave whole classes out
_MOST_ROWS = 15_000  # of each half; beyond it trees cost more to grow and to walk, and gain little
_LEVEL_NOISE = 7.0  # how far a piece's mean or deviation may stray, where the photos cannot say


def learn_trees(rings: Sequence[Array], classes: Array, seed: int) -> Arrays:
    ring_classes = np.repeat(classes, [len(piece) for piece in rings])
    trees = half_and_half(np.vstack(rings), ring_classes, seed)
    roots = np.cumsum([0, *(tree.tree_.node_count for tree in trees[:-1])])
    nodes = np.concatenate([_flat(tree, root) for tree, root in zip(trees, roots, strict=True)])

    summaries = np.array([summary(piece) for piece in rings])
    means = np.array([summaries[classes == c].mean(axis=0) for c in range(classes.max() + 1)])
    residuals = summaries - means[classes]
    scatter = residuals.T @ residuals + 5 * _LEVEL_NOISE**2 * np.eye(means.shape[1])
    whitening = np.linalg.cholesky(np.linalg.inv(scatter / (len(classes) - len(means) + 5)))
    return {
        "nodes": nodes,
        "roots": roots,
        "class_means": means @ whitening,
        "whitening": whitening,
    }


def half_and_half(
    rows: Array, labels: Array, seed: int, trees: int = TREES
) -> list[DecisionTreeClassifier]:
    """Each tree learns from as many rows that the trees so far get wrong as that they get right.

    A row is judged only by the trees that did not learn from it.
    """
    rng = np.random.default_rng(seed)
    names, classes = np.unique(labels, return_inverse=True)
    half = min(_MOST_ROWS, max(len(rows) // 4, min(len(rows), _FEWEST_ROWS)))
    votes = np.zeros((len(rows), len(names)), np.int8)
    grown = []
    for _ in range(trees):
        judged = votes.any(axis=1)
        wrong = judged & (votes.argmax(axis=1) != classes)
        # If too few rows are misjudged to fill their half, more of the others are drawn.
        hard = rng.permutation(np.flatnonzero(wrong))[:half]
        easy = rng.permutation(np.flatnonzero(~wrong))[: 2 * half - len(hard)]
        chosen = np.concatenate([hard, easy])
        tree = DecisionTreeClassifier(random_state=int(rng.integers(2**31)))
        grown.append(tree.fit(rows[chosen], labels[chosen]))
        unseen = np.ones(len(rows), np.bool_)
        unseen[chosen] = False
        if unseen.any():
            votes[unseen, np.searchsorted(names, tree.predict(rows[unseen]))] += 1
    return grown


def _flat(tree: DecisionTreeClassifier, root: int) -> Array:
    """scikit-learn grows depth first, so a node's left child already follows it."""
    grown = tree.tree_
    leaf = grown.children_left < 0
    nodes = np.zeros(grown.node_count, NODE)
    # Rounded down: a threshold between two neighbouring floats must not become the upper one.
    nearest = grown.threshold.astype(np.float32)
    below = np.nextafter(nearest, np.float32(-np.inf))
    nodes["threshold"] = np.where(nearest > grown.threshold, below, nearest)
    nodes["feature"] = np.where(leaf, -1, grown.feature)
    verdicts = tree.classes_[grown.value[:, 0].argmax(axis=1)]
    nodes["right"] = np.where(leaf, verdicts, root + grown.children_right)
    return nodes
