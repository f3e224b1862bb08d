"""Finds copies of one photo, even saved again, scaled, brightened, mirrored or turned by 90°."""

import zlib
from functools import reduce

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.cutout import CutOut

_SIDE = 16
_FINE = 8 * _SIDE
_ALIKE, _IDENTICAL = 0.78, 0.995  # correlations. Separate pieces seldom pass 0.7.
_CROWD = 8
_FEWEST_MARKS = 30
_BLOCK = 512


def fingerprint(piece: CutOut) -> Array:
    """The piece's own markings, without the outline and shading that others share; then its BGR."""
    # Placed by the mask's moments, which a ragged edge moves less than it does a bounding box.
    moments = cv2.moments(piece.mask, binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    step = 4 * np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"]) / _FINE
    placing = np.column_stack([np.diag(step), centre - step * (_FINE - 1) / 2])
    grey = cv2.cvtColor(piece.pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = (cv2.warpAffine(p, placing, (_FINE, _FINE), flags=flags) for p in (grey, piece.mask))
    small, cover = (cv2.resize(p, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for p in fine)
    inside = cv2.erode(cover, np.ones((3, 3), np.uint8)) > 250
    detail = (small - cv2.blur(small, (3, 3))) * inside
    # Compressed, so that one glint in the same place does not make two pieces alike.
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    if np.count_nonzero(np.abs(detail) > 0.1) < _FEWEST_MARKS:
        # Too plain or too thin to be known again, unless by its very pixels.
        seed = zlib.crc32(piece.pixels.tobytes())
        detail = np.random.default_rng(seed).normal(size=detail.shape)
    colour = cv2.mean(piece.pixels, piece.mask)[:3]
    return np.append(detail * 127 / np.abs(detail).max(), colour).round().astype(np.int16)


def copies(prints: Array, among: Array) -> Array:
    """Rows of (index in `prints`, index in `among`) for each pair that shows the same picture."""
    marks = _marks(among)
    turned = [marks, marks.transpose(0, 2, 1)]
    views = [view[:, ::down, ::across] for view in turned for down in (1, -1) for across in (1, -1)]
    theirs = [view.reshape(len(among), -1) for view in views]
    ours, pairs = _marks(prints).reshape(len(prints), -1), []
    for start in range(0, len(ours), _BLOCK):
        likeness = reduce(np.maximum, (ours[start : start + _BLOCK] @ view.T for view in theirs))
        alike = likeness > _ALIKE
        # Markings that a crowd shares are the product's. Only the very same picture counts then.
        for row in np.flatnonzero(alike.sum(axis=1) > _CROWD):
            same_colour = np.abs(among[:, -3:] - prints[start + row, -3:]).max(axis=1) <= 1
            alike[row] = same_colour & (likeness[row] > _IDENTICAL)
        pairs.append(np.argwhere(alike) + np.array([start, 0]))
    return np.concatenate(pairs)


def merge_groups(named_groups: list[str | None], pairs: Array) -> Array:
    """A number for each photo, shared by all that a group's name or a chain of copies links."""
    count = len(named_groups)
    first = {name: index for index, name in reversed(list(enumerate(named_groups))) if name}
    named = [(index, first[name] if name else index) for index, name in enumerate(named_groups)]
    links = np.concatenate([pairs, np.array(named, np.intp).reshape(-1, 2)])
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _marks(prints: Array) -> Array:
    rows = prints[:, :-3].astype(np.float32)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True)).reshape(-1, _SIDE, _SIDE)
