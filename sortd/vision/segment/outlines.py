"""Which blob in a mask is the piece, and whether its outline is that of one whole piece."""

from itertools import combinations

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

_SMALLEST_SHARE = 0.001  # of the picture; anything smaller is dust
_CRUMB_SHARE = 0.2  # of the largest piece in full view
_DEEP_NOTCH = 0.09  # of the blob's diameter
_NARROW_NECK = 0.55  # of the blob's diameter
_CUT_CONTACT = 0.4  # of the piece's diameter
_NO_POINT = -(2**31)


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
    if not _fill_traced(outline.reshape(-1, 2), mask):
        cv2.fillPoly(mask, [outline], (255,))
    return mask


@compiled
def _fill_traced(points: Array, mask: Array) -> bool:
    """The quick way, if each point is next to the last: a column changes side at each crossing."""
    for i in range(len(points)):
        if max(abs(points[i, 0] - points[i - 1, 0]), abs(points[i, 1] - points[i - 1, 1])) > 1:
            return False
    for i in range(len(points)):
        if points[i, 0] != points[i - 1, 0]:
            left = i if points[i, 0] < points[i - 1, 0] else i - 1
            mask[points[left, 1], points[left, 0]] ^= 255
    for y in range(1, len(mask)):
        above, row = mask[y - 1], mask[y]
        for x in range(len(row)):
            row[x] ^= above[x]
    for i in range(len(points)):
        mask[points[i, 1], points[i, 0]] = 255
    return True


def hull_of(outline: Array) -> Array:
    """The convex hull's corners. OpenCV would sort the points; here rows put them in order."""
    _, top, _, rows = cv2.boundingRect(outline)
    corners = np.empty((2 * rows, 2), np.int32)
    return corners[: _wrap(outline.reshape(-1, 2), top, corners)]


@compiled
def _wrap(points: Array, top: int, corners: Array) -> int:
    """Andrew's monotone chain, down the rows' right ends and up their left ends."""
    rows, count = len(corners) // 2, 0
    for side in (1, -1):  # the left is the right, turned by half
        first = top if side > 0 else 1 - top - rows
        reach = np.full(rows, _NO_POINT)
        for i in range(len(points)):
            row = side * points[i, 1] - first
            reach[row] = max(reach[row], side * points[i, 0])
        start = count
        for row in range(rows):
            if reach[row] == _NO_POINT:
                continue
            x, y = side * reach[row], side * (first + row)
            while count >= start + 2:
                x0, y0 = corners[count - 2, 0], corners[count - 2, 1]
                if (corners[count - 1, 0] - x0) * (y - y0) > (corners[count - 1, 1] - y0) * (
                    x - x0
                ):
                    break
                count -= 1
            corners[count, 0], corners[count, 1] = x, y
            count += 1
    return count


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
    if area > 0.96 * cv2.contourArea(hull_of(outline)):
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
