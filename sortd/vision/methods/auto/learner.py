"""Learns `auto`: two machines on the same features, and the weight of each in their ensemble."""

from itertools import product

import numpy as np
from scipy import linalg, optimize, special

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.auto.kernel import KernelClassifier
from sortd.vision.methods.auto.slab import TONE
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.registry import Examples

MOST_LANDMARKS = 1280
_PRIOR_PIECES = 2  # the assumed spreads count for as much as this many pieces
_LEAST_SPREAD = 0.08  # of the assumed one: photos from one session understate what a line sees
_BOUND_DEVIATIONS = 4
_KERNEL_SHRINKAGE = 0.7
_CLASS_STRETCH = 0.8  # extra length for the directions in which the class means differ
_SHARPNESS = 2.0  # two pieces at the mean distance have a similarity of exp(-2)
_RIDGE = 0.03
_VARIANT_WEIGHT = 0.3  # of an altered picture, where a real one has 1
_NEIGHBOUR_LOGITS = 8.0  # how far a class's mean piece leads the nearest other class
_UNTESTED_WEIGHTS = np.array([0.0, 1.0])  # of the kernel machine and the discriminant
_WEIGHT_LEEWAY = np.array([8.0, 1.0])  # the deviation of the prior on each weight
_ENOUGH_HELD_OUT = 1500
_ROWS_AT_ONCE = 2048


def learn_nuggets(examples: Examples) -> Arrays:
    pictures = zip(examples.features, examples.variants, strict=True)
    views = np.array([[own, *variants] for own, variants in pictures])
    return _learn(views, examples.classes, examples.groups, examples.spreads, examples.seed)


def _learn(views: Array, classes: Array, groups: Array, spreads: Array, seed: int) -> Arrays:
    """`views` is pieces × pictures × features; each piece's first picture is the real one.

    `spreads` says how much each feature is assumed to vary within a class.
    """
    model = _machines(views, classes, spreads, seed)
    logits, distances, truth = [], [], []
    for taught, held in splits(assign_folds(classes, groups, seed)):
        if len(np.unique(classes[taught])) <= classes.max():
            continue
        inner = KernelClassifier(_machines(views[taught], classes[taught], spreads, seed))
        held_logits, distance = inner.logits(views[held, 0])
        logits.append(held_logits)
        distances.append(distance)
        truth.append(classes[held])
        if sum(map(len, truth)) >= _ENOUGH_HELD_OUT:
            break
    if truth:
        model["ensemble_weights"] = _ensemble_weights(np.concatenate(logits), np.concatenate(truth))
        # Photos that are all but copies of each other do not make every other piece strange.
        least = model["usual_distance"] / 8
        model["usual_distance"] = np.maximum(np.median(np.concatenate(distances)), least)
    return model


def learn_slabs(examples: Examples) -> Arrays:
    features, classes = np.array(examples.features), examples.classes
    model = _learn(
        features[:, None, :-1], classes, examples.groups, examples.spreads, examples.seed
    )
    if np.array_equal(model["ensemble_weights"], _UNTESTED_WEIGHTS):
        model["usual_distance"] /= 2.8  # the assumed spreads overstate grain by about this
    # A slab is two-toned if its sides differ by most of the step from one tone to the next, and
    # by clearly more than the sides of the taught slabs do.
    tone_step = _neighbour_gap(_class_means(features[:, TONE], classes)) ** 0.5
    taught = np.quantile(features[:, -1], 0.98)
    return model | {"widest_split": np.array(max(0.05, min(0.6 * tone_step, 0.1), 1.3 * taught))}


def _machines(views: Array, classes: Array, assumed: Array, seed: int) -> Arrays:
    features = views[:, 0]
    freedom = len(classes) - classes.max() - 1
    centre = features.mean(axis=0, dtype=np.float64)
    scatter = np.square(features - _class_means(features, classes)[classes]).sum(axis=0)
    variances = (scatter + _PRIOR_PIECES * assumed**2) / (freedom + _PRIOR_PIECES)
    spreads = np.sqrt(variances + (_LEAST_SPREAD * assumed) ** 2)
    standard = (features - centre) / spreads
    # However rare a class is, its mean lies within the bounds.
    reach = np.abs(_class_means(standard, classes)).max(axis=0) + 2
    bounds = np.maximum(_BOUND_DEVIATIONS * np.maximum(standard.std(axis=0), 1), reach)
    clipped = np.clip(standard, -bounds, bounds)

    means = _class_means(clipped, classes)
    residuals = clipped - means[classes]
    clipped_views = np.clip((views - centre) / spreads, -bounds, bounds)
    changes = (clipped_views[:, 1:] - clipped[:, None]).reshape(-1, len(centre))
    covariance = residuals.T @ residuals / max(1, freedom)
    covariance += _VARIANT_WEIGHT * changes.T @ changes / len(classes)
    shrinkage = len(centre) / (len(centre) + freedom)
    model = {
        "centre": centre,
        "spreads": spreads,
        "bounds": bounds,
        "ensemble_weights": _UNTESTED_WEIGHTS,
    }
    model |= _discriminant(means, _whitening(covariance, shrinkage))
    whitening = _whitening(covariance, max(shrinkage, _KERNEL_SHRINKAGE))
    model |= _kernel_machine(clipped_views, classes, means, whitening, seed)
    return {name: np.asarray(array, np.float32) for name, array in model.items()}


def _discriminant(means: Array, whitening: Array) -> Arrays:
    white = means @ whitening
    # Scaled by the gap between classes, so that a logit means the same from few photos or many.
    scale = 2 * _NEIGHBOUR_LOGITS / max(1.0, _neighbour_gap(white))
    return {
        "linear_weights": scale * whitening @ white.T,
        "linear_bias": -scale * np.square(white).sum(axis=1) / 2,
    }


def _kernel_machine(
    views: Array, classes: Array, means: Array, whitening: Array, seed: int
) -> Arrays:
    """Kernel ridge regression on at most `MOST_LANDMARKS` of the pictures (Nyström's method)."""
    between = linalg.orth(((means - means.mean(axis=0)) @ whitening).T)
    projection = whitening + _CLASS_STRETCH * whitening @ between @ between.T
    placed = views @ projection
    scale = np.sqrt(_SHARPNESS / max(1.0, 2 * placed[:, 0].var(axis=0).sum()))
    placed *= scale
    targets = np.eye(len(means))[classes]
    bias = targets.mean(axis=0)
    targets -= bias

    landmarks = placed[_landmark_rows(classes, seed)].swapaxes(0, 1).reshape(-1, len(projection))
    landmarks = landmarks[:MOST_LANDMARKS]  # variants fill whatever room real pictures leave
    system = _RIDGE * np.exp(-_squared_distances(landmarks, landmarks))
    system += 1e-7 * np.eye(len(system))
    wanted = np.zeros((len(system), len(bias)))
    for view, start in product(range(views.shape[1]), range(0, len(views), _ROWS_AT_ONCE)):
        part, weight = slice(start, start + _ROWS_AT_ONCE), _VARIANT_WEIGHT if view else 1.0
        similarity = np.exp(-_squared_distances(placed[part, view], landmarks))
        system += weight * (similarity.T @ similarity)
        wanted += weight * (similarity.T @ targets[part])
    return {
        "projection": scale * projection,
        "landmarks": landmarks,
        "kernel_weights": linalg.cho_solve(linalg.cho_factor(system), wanted),
        "kernel_bias": bias,
        "clipped_energy_weight": np.array(scale**2),
        "usual_distance": scale * np.sqrt(2 * len(projection)),
    }


def _landmark_rows(classes: Array, seed: int) -> Array:
    """Drawn from each class in turn, so that a rare one keeps all its pieces."""
    rng = np.random.default_rng(seed)
    turns = np.empty(len(classes))
    for label, size in enumerate(np.bincount(classes)):
        turns[classes == label] = rng.permutation(size)
    return np.sort(np.argsort(turns, kind="stable")[:MOST_LANDMARKS])


def _ensemble_weights(logits: Array, truth: Array) -> Array:
    """The weights under which held-out scores are most nearly true probabilities."""
    count, _, classes = logits.shape
    # As in Platt scaling: the targets stop short of 1, since a finite sample cannot show certainty.
    doubt = 1 / (count + 2)
    targets = np.eye(classes)[truth] * (1 - doubt) + doubt / classes

    def loss(weights: Array) -> tuple[float, Array]:
        logs = special.log_softmax(weights @ logits, axis=1)
        strayed = (weights - _UNTESTED_WEIGHTS) / _WEIGHT_LEEWAY
        slope = np.einsum("nmc,nc->m", logits, np.exp(logs) - targets) + strayed / _WEIGHT_LEEWAY
        return strayed @ strayed / 2 - (targets * logs).sum(), slope

    bounds = [(0, None), (0.01, None)]
    return np.asarray(optimize.minimize(loss, _UNTESTED_WEIGHTS, jac=True, bounds=bounds).x)


def _whitening(covariance: Array, shrinkage: float) -> Array:
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.eye(len(covariance))
    return np.asarray(np.linalg.inv(np.linalg.cholesky(shrunk)).T)


def _class_means(rows: Array, classes: Array) -> Array:
    return np.array([rows[classes == c].mean(axis=0) for c in range(classes.max() + 1)])


def _neighbour_gap(means: Array) -> float:
    """The median squared distance from a class to the nearest other."""
    if len(means) == 1:
        return 0.0
    return float(np.median(np.sort(_squared_distances(means, means), axis=1)[:, 1]))


def _squared_distances(rows: Array, others: Array) -> Array:
    norms = np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.asarray(np.maximum(norms - 2 * rows @ others.T, 0))
