"""Keeps every taught slab as a reference."""

import numpy as np
from scipy.spatial.distance import cdist

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.methods.registry import Examples

_MOST_PROBES = 500


def learn_references(examples: Examples) -> Arrays:
    features, classes, groups = np.array(examples.features), examples.classes, examples.groups
    order = np.argsort(classes, kind="stable")
    return {
        "references": features[order],
        "class_starts": np.searchsorted(classes[order], np.arange(classes.max() + 1)),
        "usual_distance": np.array(_usual_distance(features, classes, groups)),
    }


def _usual_distance(features: Array, classes: Array, groups: Array) -> float:
    """How far a good slab may be expected to lie from the nearest reference."""
    probes = slice(None, None, 1 + len(features) // _MOST_PROBES)
    distances = cdist(features[probes], features)
    other_tone = classes[probes, None] != classes
    to_kin = np.where(other_tone | (groups[probes, None] == groups), np.inf, distances).min(axis=1)
    to_rival = np.where(other_tone, distances, np.inf).min(axis=1)
    # With one slab a tone, the gap between tones is the only scale there is.
    scales = [np.median(d[d < np.inf]) for d in (to_kin, to_rival / 3) if (d < np.inf).any()]
    return float(max([*scales, 0.005 * np.linalg.norm(features[0]), 1e-6]))
