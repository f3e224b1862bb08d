"""Where a blob narrows between two notches that face each other, as it does where pieces meet."""

import cmath
import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.segment.outlines import CRUMB_SHARE, Notch, diameter_of, notches_in, point_of

# As shares of the blob's diameter.
SHALLOWEST_NOTCH = 0.05
_DEEP_NOTCH = 0.09
_WIDEST_NECK = 0.75
_NARROW_NECK = 0.55
_POINT_CONTACT = 0.1  # the line across so narrow a neck may run any way, or have no length

_MUCH_NARROWER = 0.4  # than the line between two notches
_SWELLING = 0.3  # the least area beyond a neck, in squares of its width. A half disc has 0.39.
_LEAST_BREADTH = 1.1  # of the smaller side, in widths of the neck
_BLUNTEST_CORNER = math.radians(125)
_TIP_TO_TIP = 0.35  # of the smaller side's diameter: so narrow a neck needs no corners
_CORNER_REACH = 0.25  # of the smaller side's diameter: how far along the outline a corner is read
_STALK_SHARE = 0.15  # of a blob: a smaller lobe may be a stalk or a chip of the one piece


class Neck(NamedTuple):
    larger: Array  # the outline on each side
    smaller: Array
    width: float
    is_sharp: bool  # two pieces meet in corners, while one piece's waist is a smooth curve
    is_deep: bool
    is_pinched: bool  # sharp, and too narrow to pass a gap between three pieces


def necks_of(outline: Array) -> list[Neck]:
    """The narrowest first."""
    return sorted(_necks(outline), key=lambda neck: neck.width)


def looks_joined(outline: Array, necks: list[Neck]) -> bool:
    """Whether the outline is too narrow in its middle to be trusted as one piece."""
    area = cv2.contourArea(outline)
    return any(
        neck.is_deep and cv2.contourArea(neck.smaller) > _STALK_SHARE * area for neck in necks
    )


def _necks(outline: Array) -> Iterator[Neck]:
    area = cv2.contourArea(outline)
    diameter = diameter_of(area)
    for pair in combinations(notches_in(outline, SHALLOWEST_NOTCH * diameter), 2):
        are_opposite = (pair[0].inward / pair[1].inward).real < 0
        one, other = _straight_across(outline, *pair) if are_opposite else pair
        across = point_of(outline, other.place) - point_of(outline, one.place)
        width = abs(across)
        is_point = are_opposite and width < _POINT_CONTACT * diameter
        facing = is_point or (across / one.inward).real > 0 > (across / other.inward).real
        if not facing or width > _WIDEST_NECK * diameter:
            continue
        between = outline[one.place : other.place + 1]
        around = np.concatenate([outline[other.place :], outline[: one.place + 1]])
        smaller, larger = sorted((between, around), key=cv2.contourArea)
        lobe_area = cv2.contourArea(smaller)
        if lobe_area < max(_SWELLING * width**2, CRUMB_SHARE * area):
            continue
        reach = max(3, round(_CORNER_REACH * diameter_of(lobe_area)))
        is_pinched = width < _TIP_TO_TIP * diameter_of(lobe_area)
        is_sharp = is_pinched or all(
            _corner(outline, each, reach) < _BLUNTEST_CORNER for each in (one, other)
        )
        # An arm of a cross or a screw's shank has corners too, but is no wider than its root.
        along = smaller[:, 0] @ (across.real, across.imag)
        breadth = (along.max() - along.min()) / max(1.0, width)
        is_sharp = is_sharp and breadth >= _LEAST_BREADTH * width
        is_deep = (
            min(one.depth, other.depth) > _DEEP_NOTCH * diameter
            and width < _NARROW_NECK * diameter
            and are_opposite
        )
        yield Neck(larger, smaller, width, is_sharp, is_deep, is_sharp and is_pinched)


def _straight_across(outline: Array, one: Notch, other: Notch) -> list[Notch]:
    """In a row of three, the deepest points of two bays may lie at different ends of the middle."""
    least_px = _MUCH_NARROWER * abs(point_of(outline, other.place) - point_of(outline, one.place))
    pair = [one, other]
    for kept, moved in (one, other), (other, one):
        apart_px, place = _nearest_in_bay(outline, kept.place, moved.bay.start, moved.bay.stop)
        if apart_px < least_px:
            least_px, pair = apart_px, sorted([kept, moved._replace(place=place)])
    return pair


@compiled
def _nearest_in_bay(outline: Array, place: int, start: int, stop: int) -> tuple[float, int]:
    xs, ys, least, nearest = outline[:, 0, 0], outline[:, 0, 1], np.inf, place
    for i in range(start, stop):
        apart = np.sqrt((xs[i] - xs[place]) ** 2 + (ys[i] - ys[place]) ** 2)
        if apart < least:
            least, nearest = apart, i % len(xs)
    return least, nearest


def _corner(outline: Array, notch: Notch, reach: int) -> float:
    """The angle of belt between the outline's two arms, in radians."""
    before, at, after = (point_of(outline, notch.place + step) for step in (-reach, 0, reach))
    return abs(cmath.phase((before - at) * (after - at).conjugate()))
