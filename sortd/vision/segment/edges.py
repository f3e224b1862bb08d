"""Tells a piece, which ends at an edge, from a shadow, a stain or a gleam, which fades away."""

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.segment.masks import NO_SHADOW
from sortd.vision.segment.patch import Patch

_REACH_PX = 5.0  # to each side of the outline, at working size
_BLUR_PX = 2.5  # of the frame's own: a lens spreads any edge about this far
_FALL = 0.6  # outside an edge, contrast is under this share of what it is inside
_MOST, _HARDLY_ANY = 0.6, 0.2
_POINTS = 48


def has_edge(patch: Patch, outline: Array) -> bool:
    """Whether most of an outline is an edge, leaving aside neighbours and the frame's edges."""
    return is_edged(outline, *_planes(patch))


def fades(patch: Patch, outline: Array) -> bool:
    """Whether hardly any of it is: then it is a gleam or a pool of light, however strong."""
    contrast, hidden, on_frame, scale = _planes(patch)
    points = outline.reshape(-1, 2)
    return _edge_share(points, contrast, hidden, on_frame, _reach(scale), 255.0) < _HARDLY_ANY


def is_edged(
    outline: Array, contrast: Array, hidden: Array, on_frame: tuple[bool, ...], scale: float
) -> bool:
    """The same for planes at working size, with `scale` of the frame's pixels to one of theirs."""
    points = outline.reshape(-1, 2)
    return _edge_share(points, contrast, hidden, on_frame, _reach(scale), NO_SHADOW) >= _MOST


def _planes(patch: Patch) -> tuple[Array, Array, tuple[bool, ...], float]:
    hidden = np.zeros_like(patch.overall) if patch.neighbours is None else patch.neighbours
    return patch.overall, hidden, patch.frame.edges_of(patch.box), patch.scale


def _reach(scale: float) -> float:
    return max(_REACH_PX, _BLUR_PX / scale)


@compiled
def _edge_share(
    points: Array,
    contrast: Array,
    hidden: Array,
    on_frame: tuple[bool, ...],
    reach: float,
    sure: float,
) -> float:
    rows, columns = contrast.shape
    count, stride = len(points), max(2, len(points) // _POINTS)
    seen = edges = 0
    for i in range(0, count, stride):
        along = points[(i + stride) % count] - points[(i - stride) % count]
        step = reach / max(1.0, np.hypot(along[0], along[1]))
        out_x, out_y = round(-along[1] * step), round(along[0] * step)
        x, y = points[i, 0] + out_x, points[i, 1] + out_y
        beyond = (x < 0, y < 0, x >= columns, y >= rows)
        if (
            (beyond[0] and on_frame[0])
            or (beyond[1] and on_frame[1])
            or (beyond[2] and on_frame[2])
            or (beyond[3] and on_frame[3])
        ):
            continue
        x, y = min(max(x, 0), columns - 1), min(max(y, 0), rows - 1)
        if not hidden[y, x]:
            inside = 0
            for part in (4, 2, 1):  # a thin piece, or one in a crowd, may end short of the reach
                inner_x = min(max(points[i, 0] - int(out_x / part), 0), columns - 1)
                inner_y = min(max(points[i, 1] - int(out_y / part), 0), rows - 1)
                inside = max(inside, contrast[inner_y, inner_x])
            seen += 1
            edges += inside > sure or contrast[y, x] < _FALL * inside
    return edges / seen if seen else 1.0
