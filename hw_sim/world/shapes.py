"""How near two pieces lie. Each is taken as its convex hull, given by its reach in all directions.

Points are (upstream, across) in mm, from the middle of the box that holds the piece.
"""

from collections.abc import Iterable
from math import cos, hypot, sin, tau

DIRECTIONS = tuple((cos(tau * turn / 32), sin(tau * turn / 32)) for turn in range(32))
HALF_TURN = len(DIRECTIONS) // 2
Reach = tuple[float, ...]  # in each of those directions


def reach_of_ellipse(long_mm: float, short_mm: float, angle: float = 0.0) -> Reach:
    along, across = cos(angle), sin(angle)
    return tuple(
        hypot(long_mm * (x * along + y * across), short_mm * (y * along - x * across)) / 2
        for x, y in DIRECTIONS
    )


def reach_of_points(points: Iterable[tuple[float, float]]) -> Reach:
    points = list(points)
    return tuple(max(x * along + y * across for along, across in points) for x, y in DIRECTIONS)


def gap_mm(one: Reach, other: Reach, behind_mm: float, beside_mm: float) -> float:
    """Between two hulls, where the other lies that far from the one. Below zero if they overlap."""
    facing = other[HALF_TURN:] + other[:HALF_TURN]
    return max(
        x * behind_mm + y * beside_mm - ours - theirs
        for (x, y), ours, theirs in zip(DIRECTIONS, one, facing, strict=True)
    )


def beside_mm(one: Reach, other: Reach, behind_mm: float, side: int, apart_mm: float) -> float:
    """How far to that side of the one the other must lie, to leave that gap between them."""
    facing = other[HALF_TURN:] + other[:HALF_TURN]
    return side * min(
        (ours + theirs + apart_mm - x * behind_mm) / (side * y)
        for (x, y), ours, theirs in zip(DIRECTIONS, one, facing, strict=True)
        if side * y > 1e-9
    )
