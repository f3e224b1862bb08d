"""The amber paper's vote: every tree on every ring."""

from collections.abc import Sequence

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays, compiled
from sortd.vision.methods.classifier import Classifier

# A node's left child follows it. A leaf has feature -1, and its class in place of a right child.
NODE = np.dtype([("threshold", np.float32), ("feature", np.int32), ("right", np.int32)])


class VotingTrees(Classifier):
    def __init__(self, arrays: Arrays) -> None:
        self._nodes = np.array(arrays["nodes"], NODE)
        self._roots = np.array(arrays["roots"], np.int32)
        self._class_means = arrays["class_means"]
        self._whitening = arrays["whitening"]

    def score_all(self, pieces: Sequence[Array]) -> tuple[Array, Array]:
        votes = np.zeros((len(pieces), len(self._class_means)))
        for rings, its_votes in zip(pieces, votes, strict=True):
            _vote(np.ascontiguousarray(rings, np.float32), self._nodes, self._roots, its_votes)
        # Trees vote as firmly on a stone as on amber, so strangeness is a distance of its own.
        placed = np.array([summary(rings) for rings in pieces]) @ self._whitening
        offsets = placed[:, None] - self._class_means
        nearest = np.vecdot(offsets, offsets).min(axis=1)
        return votes / votes.sum(axis=1, keepdims=True), np.sqrt(nearest / placed.shape[1])


def summary(rings: Array) -> Array:
    """The means and deviations, averaged over the rings."""
    return np.asarray(rings[:, :10].sum(axis=0) / len(rings))


@compiled
def _vote(rings: Array, nodes: Array, roots: Array, votes: Array) -> None:
    at = np.empty(len(rings), np.uint32)
    for root in roots:
        at[:] = root
        # All rings go down one level at a time: no step waits for another, or on a guessed branch.
        descending = True
        while descending:
            descending = False
            for ring in range(len(rings)):
                node = nodes[at[ring]]
                inner = node["feature"] >= 0
                left = rings[ring, np.uint32(max(node["feature"], 0))] <= node["threshold"]
                step = (node["right"] - np.int64(at[ring]) - 1) * (1 - left) + 1
                at[ring] += step * inner
                descending |= inner
        for ring in range(len(rings)):
            votes[nodes[at[ring]]["right"]] += 1
