"""Blobs in a mask, and measures of their outlines."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

DUST_SHARE = 0.001  # of the picture
# Of the largest piece's area. A piece a fifth as long has 0.04 of it, or less if it is slimmer.
CRUMB_SHARE = 0.024
_MINOR_SHARE = 0.2  # of the largest piece in full view: too small to be what a photo is of
_CUT_CONTACT = 0.4  # of the piece's diameter


class Notch(NamedTuple):
    """The deepest point of a bay between an outline and its convex hull."""

    place: int  # among the outline's points
    depth: float
    inward: complex  # the direction from the bay's mouth into the blob, of length 1
    bay: range  # its places, which may begin below 0


def blobs_in(
    mask: Array, dust_share: float = DUST_SHARE, corners_only: bool = False
) -> list[Array]:
    """The outline of all that is larger than dust."""
    detail = cv2.CHAIN_APPROX_SIMPLE if corners_only else cv2.CHAIN_APPROX_NONE
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, detail)[0]
    smallest = max(4.0, dust_share * mask.size)
    return [outline for outline in outlines if area_of(outline) >= smallest]


def area_of(outline: Array) -> float:
    """In whole pixels. The outline runs through their middles, so half of each is added back."""
    return cv2.contourArea(outline) + len(outline) / 2


def diameter_of(area: float) -> float:
    return float(2 * (area / np.pi) ** 0.5)


def solidity_of(outline: Array) -> float:
    """The share of its convex hull that an outline fills."""
    return (cv2.contourArea(outline) + 1) / (cv2.contourArea(cv2.convexHull(outline)) + 1)


def centre_of(outline: Array) -> tuple[float, float]:
    return moments_of(np.ascontiguousarray(outline, np.int32).reshape(-1, 1, 2))[1:3]


@compiled
def moments_of(outline: Array) -> tuple[float, float, float, float, float, float]:
    """Its area, its centre, and its second moments about that: xx, yy and xy.

    As `cv2.moments`, which compiled code cannot call.
    """
    xs, ys = outline[:, 0, 0], outline[:, 0, 1]
    area = sum_x = sum_y = xx = yy = xy = 0.0
    for i in range(len(xs)):
        x0, y0, x1, y1 = float(xs[i - 1]), float(ys[i - 1]), float(xs[i]), float(ys[i])
        cross = x0 * y1 - x1 * y0
        area, sum_x, sum_y = area + cross, sum_x + cross * (x0 + x1), sum_y + cross * (y0 + y1)
        xx += cross * (x0 * x0 + x0 * x1 + x1 * x1)
        yy += cross * (y0 * y0 + y0 * y1 + y1 * y1)
        xy += cross * (x0 * (2 * y0 + y1) + x1 * (y0 + 2 * y1))
    if area == 0:  # a line
        return 0.0, xs.mean(), ys.mean(), 0.0, 0.0, 0.0
    x, y, size = sum_x / (3 * area), sum_y / (3 * area), abs(area) / 2
    xx, yy, xy = xx / (6 * area) - x * x, yy / (6 * area) - y * y, xy / (12 * area) - x * y
    return size, x, y, size * xx, size * yy, size * xy


@compiled
def outer_corners(outline: Array) -> Array:
    """The quarter of its points that could be on its hull, which OpenCV then finds far sooner."""
    xs, ys = outline[:, 0, 0], outline[:, 0, 1]
    corners, count = np.empty((len(xs), 2), np.int32), 0
    for i in range(len(xs)):
        after = i + 1 if i + 1 < len(xs) else 0
        in_x, in_y = xs[i] - xs[i - 1], ys[i] - ys[i - 1]
        out_x, out_y = xs[after] - xs[i], ys[after] - ys[i]
        turns_back = (in_x == -out_x) & (in_y == -out_y)
        corners[count, 0], corners[count, 1] = xs[i], ys[i]
        count += (in_x * out_y < in_y * out_x) | turns_back
    return corners[:count]


def filled(outlines: Sequence[Array], shape: tuple[int, ...]) -> Array:
    return cv2.drawContours(np.zeros(shape[:2], np.uint8), outlines, -1, (255,), cv2.FILLED)


def nearest_middle(
    outlines: Sequence[Array], in_full_view: Sequence[bool], middle: tuple[float, float]
) -> int:
    """Which of the outlines a picture is of. Minor ones beside a much larger are passed over."""
    areas = [cv2.contourArea(outline) for outline in outlines]
    largest = max((area for area, seen in zip(areas, in_full_view, strict=True) if seen), default=0)
    major = (number for number, area in enumerate(areas) if area >= _MINOR_SHARE * largest)
    return max(major, key=lambda number: cv2.pointPolygonTest(outlines[number], middle, True))


def central_blob(blobs: Sequence[Array], shape: tuple[int, ...]) -> Array:
    if len(blobs) == 1:
        return blobs[0]
    rows, columns = shape[:2]
    in_full_view = [not any(edge_contact(blob, rows, columns)) for blob in blobs]
    return blobs[nearest_middle(blobs, in_full_view, (columns / 2, rows / 2))]


def edge_contact(outline: Array, rows: int, columns: int) -> list[int]:
    """How many of the outline's points lie on the left, top, right and bottom edges."""
    left, top, width, height = cv2.boundingRect(outline)
    if left > 0 and top > 0 and left + width < columns and top + height < rows:
        return [0, 0, 0, 0]
    x, y = outline.reshape(-1, 2).T
    return [int(on.sum()) for on in (x == 0, y == 0, x == columns - 1, y == rows - 1)]


def is_cut(contact: list[int], area: float) -> bool:
    """Whether a nugget with so much contact with the frame's edges runs out of view."""
    # A piece that just fits the picture touches it all round, and a flat side touches for longer.
    fits = sum(length > 0 for length in contact) >= 3
    return max(contact) > _CUT_CONTACT * (2 if fits else 1) * diameter_of(area)


def notches_in(outline: Array, least_depth: float) -> list[Notch]:
    """In the outline's order."""
    if len(outline) < 8:
        return []
    # OpenCV refuses the hull of an outline that touches itself, unless its corners are in order.
    corners = cv2.convexHull(outline, returnPoints=False)
    corners.sort(axis=0)
    bays = cv2.convexityDefects(outline, corners)
    if bays is None:
        return []
    notches = []
    for start, end, deepest, depth in np.asarray(bays, int).reshape(-1, 4).tolist():
        if depth > 256 * least_depth:  # OpenCV gives it in 256ths of a pixel
            mouth = point_of(outline, end) - point_of(outline, start)
            bay = range(start - len(outline) * (end < start), end)
            notches.append(Notch(deepest, depth / 256, -1j * mouth / max(1.0, abs(mouth)), bay))
    return sorted(notches)


def point_of(outline: Array, place: int) -> complex:
    place %= len(outline)
    return complex(outline.item(place, 0, 0), outline.item(place, 0, 1))
