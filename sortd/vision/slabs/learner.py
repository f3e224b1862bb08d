"""Learns from marks which candidates are defects, what each is called, and how large it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from sortd.model.slabs import CLEAR_KINDS, Defect
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.slabs.defects import CRACK, KNOT, SHAPES, STAIN, Shape
from sortd.vision.slabs.face import Candidates
from sortd.vision.slabs.forest import Forest

_TAP_MM = 2.0  # a smaller mark points at a defect, and says nothing of its size
_TREES = 60
_MOST_ROWS = 20_000
_MOST_TRUST, _MARKS_FOR_HALF_TRUST = 0.75, 8
_FEWEST_SIZES = 10
_UNMISTAKABLE = 2.5  # so strong a candidate with no mark was overlooked, and is not clear wood
_CLEAR, _UNKNOWN = -1, -2


class MarkedSlab(NamedTuple):
    candidates: dict[str, Candidates]  # by shape
    marks: Sequence[Defect]


def learn_defects(slabs: Sequence[MarkedSlab]) -> tuple[Arrays, int]:
    """What a `DefectFinder` is built from, and how many marked defects nothing stood out in."""
    slabs = [slab for slab in slabs if slab.marks]
    marks = [mark for slab in slabs for mark in slab.marks]
    firsts = np.cumsum([0, *(len(slab.marks) for slab in slabs)])
    matches = [_matched(slab) for slab in slabs]
    arrays: Arrays = {}
    unseen = {row for row, mark in enumerate(marks) if mark.kind not in CLEAR_KINDS}
    for shape in SHAPES if slabs else ():
        own = [match[shape.name] for match in matches]
        rows = np.concatenate(
            [np.where(r < 0, r, r + n) for r, n in zip(own, firsts, strict=False)]
        )
        parts = zip(*(slab.candidates[shape.name] for slab in slabs), strict=True)
        arrays |= _learn_shape(shape, Candidates(*map(np.concatenate, parts)), rows, marks)
        unseen -= set(rows.tolist())
    return arrays, len(unseen)


def _matched(slab: MarkedSlab) -> dict[str, Array]:
    """For each candidate of each shape: the number of its mark, or `_CLEAR`, or `_UNKNOWN`."""
    matches = {
        name: np.where(candidates.strength < _UNMISTAKABLE, _CLEAR, _UNKNOWN)
        for name, candidates in slab.candidates.items()
    }
    for number, mark in enumerate(slab.marks):
        is_line = mark.size_mm > max(15.0, 3 * min(mark.width_mm, mark.length_mm))
        is_taken = False
        for shape in (CRACK, STAIN, KNOT) if is_line else (KNOT, STAIN, CRACK):
            match, within = matches[shape.name], _within(slab.candidates[shape.name], mark)
            if mark.kind in CLEAR_KINDS:
                match[within[match[within] < 0]] = _CLEAR
                continue
            match[within[match[within] == _CLEAR]] = _UNKNOWN
            if len(within) and not is_taken and not (is_line and shape is KNOT):
                # Knots come strongest first. A crack may be in several parts.
                match[within[:1] if shape is KNOT else within], is_taken = number, True
    return matches


def _within(candidates: Candidates, mark: Defect) -> Array:
    offsets = abs(candidates.boxes_mm[:, :2] - (mark.across_mm, mark.along_mm))
    reach = np.array([mark.width_mm, mark.length_mm]) / 2
    if mark.size_mm < _TAP_MM:
        reach = candidates.boxes_mm[:, 2:] / 2 + _TAP_MM / 2
    return np.flatnonzero((offsets <= reach).all(axis=1))


def _learn_shape(shape: Shape, candidates: Candidates, rows: Array, marks: list[Defect]) -> Arrays:
    found = [marks[row] for row in rows[rows >= 0]]
    if not found:
        return {}
    name, features = shape.name, candidates.features[rows >= 0]
    kinds, labels = np.unique([mark.kind for mark in found], return_inverse=True)
    trust = _MOST_TRUST * len(found) / (len(found) + _MARKS_FOR_HALF_TRUST)
    known = rows != _UNKNOWN
    arrays = {f"{name}.trust": np.array(trust), f"{name}.kinds": kinds}
    arrays |= _grown(candidates.features[known], rows[known] >= 0).arrays(f"{name}.is_defect")
    arrays |= _grown(features, np.eye(len(kinds))[labels]).arrays(f"{name}.kind")
    sizes_mm = np.array([(mark.width_mm, mark.length_mm) for mark in found])
    boxed = sizes_mm.min(axis=1) >= _TAP_MM
    if shape is KNOT and boxed.sum() >= _FEWEST_SIZES:
        stretches = np.log(sizes_mm[boxed] / candidates.boxes_mm[rows >= 0, 2:][boxed])
        arrays |= _grown(features[boxed], stretches).arrays(f"{name}.stretch")
    return arrays


def _grown(features: Array, targets: Array) -> Forest:
    every = slice(None, None, 1 + len(features) // _MOST_ROWS)
    targets = targets[every].astype(float).reshape(len(features[every]), -1)
    leaf = 1 if len(targets) < 50 else 2
    trees = ExtraTreesRegressor(_TREES, min_samples_leaf=leaf, max_features=0.35, random_state=0)
    trees.fit(features[every], targets[:, 0] if targets.shape[1] == 1 else targets)
    grown = [tree.tree_ for tree in trees.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    rights = [tree.children_right + root for tree, root in zip(grown, roots, strict=True)]
    return Forest(
        roots,
        np.concatenate([tree.feature for tree in grown]).astype(np.int16),
        np.concatenate([tree.threshold for tree in grown]).astype(np.float32),
        np.concatenate(rights).astype(np.int32),
        np.concatenate([tree.value[:, :, 0] for tree in grown]).astype(np.float32),
    )
