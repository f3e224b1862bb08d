"""Proposes tones for a batch of slabs that nobody has labelled."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.cluster.vq import kmeans
from scipy.spatial.distance import cdist, pdist

from sortd.model.errors import InputError
from sortd.vision.imaging.compiled import Array

TONE_NAMES = {
    2: ("light", "dark"),
    3: ("light", "medium", "dark"),
    4: ("lightest", "light", "dark", "darkest"),
}
FEWEST_SLABS = 6
# A slab this far from all the others, and unusually so, would get a tone to itself.
STRAY_DELTA_E = 6.0
STRAY_OVER_USUAL = 5.0


@dataclass(frozen=True)
class Tone:
    name: str
    slabs: list[int]  # the most typical first: it is the reference
    spread_delta_e: float  # the slabs' mean distance from their centre


@dataclass(frozen=True)
class Proposal:
    tones: list[Tone]  # from light to dark
    strays: list[int]
    separation: float  # the mean silhouette: near 1 for distinct tones, about 0.5 for a continuum


def propose_tones(colours: Array, count: int | None = None) -> Proposal:
    """With no count, it is the one that separates the slabs best."""
    if len(colours) < FEWEST_SLABS:
        cause = f"{len(colours)} slabs are too few to show a batch's tones"
        raise InputError(cause, f"Feed at least {FEWEST_SLABS}; 30 or more is better.")
    loneliness = np.sort(cdist(colours, colours), axis=1)[:, 1]
    is_stray = loneliness > max(STRAY_DELTA_E, STRAY_OVER_USUAL * np.median(loneliness))
    usual = np.flatnonzero(~is_stray)
    splits = [_split(colours[usual], each) for each in ([count] if count else TONE_NAMES)]
    splits = [labels for labels in splits if labels.max() > 0]
    if not splits:
        raise InputError("these slabs are all of one colour", "Feed slabs from the whole batch.")
    labels = max(splits, key=lambda labels: _silhouette(colours[usual], labels))
    tones = []
    for label, name in enumerate(TONE_NAMES[labels.max() + 1]):
        slabs = usual[labels == label]
        distances = np.linalg.norm(colours[slabs] - colours[slabs].mean(axis=0), axis=1)
        tones.append(Tone(name, slabs[distances.argsort()].tolist(), float(distances.mean())))
    return Proposal(tones, np.flatnonzero(is_stray).tolist(), _silhouette(colours[usual], labels))


def _split(colours: Array, count: int) -> Array:
    """Each slab's tone, counted from the lightest. k-means starts from Ward's tree, not by luck."""
    branches = cut_tree(ward(pdist(colours)), min(count, len(colours)))[:, 0]
    starts = np.array([colours[branches == each].mean(axis=0) for each in np.unique(branches)])
    centres, _ = kmeans(colours, starts)
    nearest = cdist(colours, centres[np.argsort(-centres[:, 0])]).argmin(axis=1)
    return np.unique(nearest, return_inverse=True)[1]


def _silhouette(colours: Array, labels: Array) -> float:
    # scikit-learn has this, but would stay in the daemon's memory for good.
    members = np.eye(labels.max() + 1, dtype=bool)[labels]
    sizes = members.sum(axis=0)
    mean_distances = cdist(colours, colours) @ members / np.maximum(sizes - members, 1)
    own, other = mean_distances[members], np.where(members, np.inf, mean_distances).min(axis=1)
    return float(np.mean((sizes[labels] > 1) * (other - own) / np.maximum(own, other)))
