"""Any method, for a product that is mostly good and whose defects cannot all be taught."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.classifier import Classifier
from sortd.vision.methods.registry import Examples, Method

_GOOD_ALONE = "good_alone/"  # begins the names of the second model's arrays


def with_good_class(method: Method, label: int) -> Method:
    """Also learns the good class alone, so that taught defects cannot make others look usual."""
    return replace(
        method,
        learner=partial(_learn, method.learner, label),
        classifier=partial(_classifier, method.classifier),
    )


class GoodOrDefect(Classifier):
    """A piece that scores as good is as strange as it is among the good pieces alone."""

    def __init__(self, everything: Classifier, good_alone: Classifier, good_column: int) -> None:
        self._everything, self._good_alone, self._good_column = everything, good_alone, good_column

    def score_all(self, pieces: Sequence[Array]) -> tuple[Array, Array]:
        scores, strangeness = self._everything.score_all(pieces)
        if good := np.flatnonzero(scores.argmax(axis=1) == self._good_column).tolist():
            strangeness[good] = self._good_alone.score_all([pieces[row] for row in good])[1]
        return scores, strangeness

    def is_two_toned(self, features: Array) -> bool:
        return self._everything.is_two_toned(features)


def _learn(learner: Callable[[Examples], Arrays], label: int, examples: Examples) -> Arrays:
    rows = np.flatnonzero(examples.labels == label).tolist()
    if len(rows) in (0, len(examples.labels)):
        return learner(examples)
    good = examples._replace(
        features=[examples.features[row] for row in rows],
        variants=[examples.variants[row] for row in rows],
        labels=examples.labels[rows],
        groups=examples.groups[rows],
    )
    alone = {_GOOD_ALONE + name: array for name, array in learner(good).items()}
    return learner(examples) | alone | {"good_column": np.array(examples.classes[rows[0]])}


def _classifier(classifier: Callable[[Arrays], Classifier], arrays: Arrays) -> Classifier:
    if "good_column" not in arrays:
        return classifier(arrays)
    alone = {n.removeprefix(_GOOD_ALONE): a for n, a in arrays.items() if n.startswith(_GOOD_ALONE)}
    return GoodOrDefect(classifier(arrays), classifier(alone), int(arrays["good_column"]))
