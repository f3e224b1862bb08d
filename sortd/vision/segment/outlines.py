"""Which blob in a mask is the piece, and whether its outline is that of one whole piece."""

from itertools import combinations

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array

_SMALLEST_SHARE = 0.001  # of the picture; anything smaller is dust
_CRUMB_SHARE = 0.2  # of the largest piece in full view
_DEEP_NOTCH = 0.09  # of the blob's diameter
_NARROW_NECK = 0.55  # of the blob's diameter
_CUT_CONTACT = 0.4  # of the piece's diameter


def central_blob(mask: Array, corners_only: bool = False) -> Array | None:
    """The outline of the piece nearest the middle, or None if there is only dust."""
    rows, columns = mask.shape
    detail = cv2.CHAIN_APPROX_SIMPLE if corners_only else cv2.CHAIN_APPROX_NONE
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, detail)[0]
    smallest = max(4.0, _SMALLEST_SHARE * mask.size)
    # An outline runs through its pixels' middles, so half of each is added back for thin pieces.
    areas = (cv2.contourArea(contour) + len(contour) / 2 for contour in contours)
    blobs = [blob for blob in zip(areas, contours, strict=True) if blob[0] >= smallest]
    if len(blobs) <= 1:
        return blobs[0][1] if blobs else None
    in_view = (area for area, blob in blobs if not any(edge_contact(blob, rows, columns)))
    crumb = _CRUMB_SHARE * max(in_view, default=0)
    middle = (columns / 2, rows / 2)
    pieces = (blob for area, blob in blobs if area >= crumb)
    return max(pieces, key=lambda blob: cv2.pointPolygonTest(blob, middle, True))


def filled(outline: Array, shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape[:2], np.uint8)
    cv2.fillPoly(mask, [outline], (255,))
    return mask


def edge_contact(outline: Array, rows: int, columns: int) -> list[int]:
    """How many of the outline's points lie on the left, top, right and bottom edges."""
    left, top, width, height = cv2.boundingRect(outline)
    if left > 0 and top > 0 and left + width < columns and top + height < rows:
        return [0, 0, 0, 0]
    x, y = outline.reshape(-1, 2).T
    return [int(on.sum()) for on in (x == 0, y == 0, x == columns - 1, y == rows - 1)]


def is_cut(contact: list[int], area: float) -> bool:
    """Whether a nugget with so much contact with the frame's edges runs out of view."""
    # A photo cropped to its piece touches it all round, and a flat side touches for longer.
    cropped = sum(length > 0 for length in contact) >= 3
    return max(contact) > _CUT_CONTACT * (2 if cropped else 1) * _diameter(area)


def lobes(outline: Array) -> list[tuple[Array, Array]]:
    """The larger and the smaller side of each neck: two deep notches that face each other."""
    area = cv2.contourArea(outline)
    if area > 0.96 * cv2.contourArea(cv2.convexHull(outline)):
        return []
    points = outline.reshape(-1, 2)
    diameter = _diameter(area)
    necks = []
    for (one, inward), (other, facing) in combinations(_notches(points, _DEEP_NOTCH * diameter), 2):
        width = np.hypot(*(points[one] - points[other]))
        if width < _NARROW_NECK * diameter and inward @ facing < 0:
            sides = outline[one : other + 1], np.concatenate([outline[other:], outline[: one + 1]])
            smaller, larger = sorted(sides, key=cv2.contourArea)
            # A waist is no neck unless the smaller side swells out again beyond it.
            if cv2.contourArea(smaller) > 0.3 * width**2:
                necks.append((larger, smaller))
    return necks


def _notches(points: Array, least_depth: float) -> list[tuple[int, Array]]:
    """The deepest point of each bay in the outline, with the direction that the bay runs in."""
    # cv2.convexityDefects raises an error on an outline that touches itself.
    corners = np.sort(cv2.convexHull(points, returnPoints=False).ravel())
    ends = np.append(corners[1:], corners[0] + len(points))
    notches = []
    for start, end in np.column_stack([corners, ends])[ends - corners > 2 * least_depth]:
        bay = points.take(np.arange(start, end + 1), axis=0, mode="wrap") - points[start]
        inward = np.array([bay[-1, 1], -bay[-1, 0]]) / max(1.0, np.hypot(*bay[-1]))
        depths = np.abs(bay @ inward)
        if depths.max() > least_depth:
            notches.append((int(start + depths.argmax()) % len(points), inward))
    return sorted(notches, key=lambda notch: notch[0])


def _diameter(area: float) -> float:
    return float(2 * (area / np.pi) ** 0.5)
