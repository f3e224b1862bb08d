"""Chooses the learner that goes with a method's classifier."""

from collections.abc import Sequence

import numpy as np

from sortd.teaching.learners.kernel import learn_kernel, learn_slabs
from sortd.teaching.learners.references import learn_references
from sortd.teaching.learners.trees import learn_trees
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.auto.features import NUGGET_SPREADS, SlabClassifier
from sortd.vision.methods.auto.kernel import KernelClassifier
from sortd.vision.methods.registry import Method
from sortd.vision.methods.rings.trees import VotingTrees


def learn(
    method: Method,
    features: Sequence[Array],
    labels: Sequence[int] | Array,
    groups: Sequence[object] | Array,
    seed: int = 0,
    variants: Sequence[Sequence[Array]] | None = None,
) -> Arrays:
    """Works from one piece a class. The scores will be in the order of `sorted(set(labels))`.

    `variants` holds, for each piece, what `Method.study` gives after the piece's own features.
    """
    classes = np.unique(np.asarray(labels), return_inverse=True)[1]
    group_numbers = np.unique(np.asarray(groups), return_inverse=True)[1]
    if method.classifier is VotingTrees:
        return learn_trees(features, classes, seed)
    if method.classifier is KernelClassifier:
        others = variants or [()] * len(features)
        views = np.array([[own, *varied] for own, varied in zip(features, others, strict=True)])
        return learn_kernel(views, classes, group_numbers, NUGGET_SPREADS, seed)
    if method.classifier is SlabClassifier:
        return learn_slabs(np.array(features), classes, group_numbers, seed)
    return learn_references(np.array(features), classes, group_numbers)
