"""Cross-validation in which no group of photos is on both sides of a split."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

FOLDS = 4
NEVER_HELD_OUT = -1

Split = tuple[NDArray[np.intp], NDArray[np.intp]]  # the photos to teach from, and to test on


def assign_folds(labels: ArrayLike, groups: ArrayLike, seed: int = 0) -> NDArray[np.intp]:
    """Each photo's fold, with the classes spread evenly.

    A class whose photos are all one group cannot be both taught and tested. It is always taught,
    so that it still competes with the others.
    """
    labels = np.unique(np.asarray(labels), return_inverse=True)[1]
    groups = np.unique(np.asarray(groups), return_inverse=True)[1]
    pair_labels, pair_groups = np.unique([labels, groups], axis=1)
    sole_groups = pair_groups[np.bincount(pair_labels)[pair_labels] == 1]
    free = np.flatnonzero(~np.isin(groups, sole_groups))
    folds = np.full(len(labels), NEVER_HELD_OUT)
    labels, groups = labels[free], groups[free]
    count = min(FOLDS, len(np.unique(groups)), np.bincount(labels, minlength=1).max())
    if count < 2:
        return folds
    grouped = len(np.unique(groups)) < len(groups)
    splitter = (StratifiedGroupKFold if grouped else StratifiedKFold)(
        int(count), shuffle=True, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for fold, (_, held) in enumerate(splitter.split(free, labels, groups if grouped else None)):
            folds[free[held]] = fold
    return folds


def splits(folds: NDArray[np.intp]) -> Iterator[Split]:
    for fold in np.unique(folds[folds != NEVER_HELD_OUT]):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
