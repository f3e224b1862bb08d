"""A nugget's size and the form of its outline."""

import cv2
import numpy as np

from sortd.vision.imaging.batch import Batch, member
from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.segment.outlines import moments_of, outer_corners
from sortd.vision.segment.walking import largest_outline

SIZE_FEATURES = 4
FORM_FEATURES = 5
HARMONICS = 8


def size_and_form(masks: Batch, scales: Array, thicknesses: Array) -> Array:
    """Logarithms of size in the frame's pixels; measures of form; the outline's harmonics."""
    outlines, harmonics, corners, ends = _walk_all(masks)
    hulls, start = [], 0
    for end in ends.tolist():
        hull, start = cv2.convexHull(corners[start:end]), end
        length, width = cv2.minAreaRect(hull)[1]
        hulls.append((cv2.contourArea(hull), cv2.arcLength(hull, True), length * width))
    return _features(outlines, np.array(hulls), harmonics, scales, thicknesses)


@compiled
def _features(
    outlines: Array, hulls: Array, harmonics: Array, scales: Array, thicknesses: Array
) -> Array:
    features = np.empty((len(scales), SIZE_FEATURES + FORM_FEATURES + HARMONICS))
    for n in range(len(features)):
        area, perimeter, length, width = outlines[n]
        hull_area, hull_perimeter, rectangle_area = hulls[n]
        size, form = features[n, :SIZE_FEATURES], features[n, SIZE_FEATURES:]
        size[:] = np.log(np.array([np.sqrt(area), length, width, thicknesses[n] + 1.0]) * scales[n])
        form[0] = np.log(1.003 - area / max(area, hull_area))
        form[1] = np.log(0.01 + abs(perimeter / (hull_perimeter + 1) - 1))
        form[2] = 20 * area / max(area, rectangle_area)
        form[3] = 0.5 * np.log(0.001 + abs(1 - area / (np.pi / 4 * length * width)))
        form[4] = 10 * thicknesses[n] / np.sqrt(area)
        form[FORM_FEATURES:] = np.sqrt(harmonics[n] / area)
    return features


@compiled
def _walk_all(masks: Batch) -> tuple[Array, Array, Array, Array]:
    """Area, perimeter, length and width; harmonics; all outer corners; where each mask's end."""
    count = len(masks.shapes)
    own, harmonics, ends = np.empty((count, 4)), np.empty((count, HARMONICS)), np.empty(count, "i8")
    corners, end = np.empty((2 * len(masks.values), 2), np.int32), 0
    for n in range(count):
        mask = member(masks, n)
        outline = largest_outline(mask.reshape(mask.shape[:2]))
        area, centre_x, centre_y, xx, yy, xy = moments_of(outline)
        area = max(1.0, area)
        mean, stretch = (xx + yy) / 2 / area, np.hypot((xx - yy) / 2, xy) / area
        length, width = 4 * max(0.1, mean + stretch) ** 0.5, 4 * max(0.1, mean - stretch) ** 0.5
        own[n] = area, _perimeter(outline), length, width
        _harmonics(outline, centre_x, centre_y, harmonics[n])
        for x, y in outer_corners(outline):
            corners[end, 0], corners[end, 1], end = x, y, end + 1
        ends[n] = end
    return own, harmonics, corners, ends


@compiled
def _perimeter(outline: Array) -> float:
    xs, ys, total = outline[:, 0, 0], outline[:, 0, 1], 0.0
    for i in range(len(xs)):
        total += np.sqrt((xs[i] - xs[i - 1]) ** 2 + (ys[i] - ys[i - 1]) ** 2)
    return total


@compiled
def _harmonics(outline: Array, centre_x: float, centre_y: float, sizes: Array) -> None:
    """Fourier terms, from the second, of the area that a ray sweeps as it follows the outline."""
    points = (outline[:, 0, 0] - centre_x) + 1j * (outline[:, 0, 1] - centre_y)
    turns, terms = np.empty_like(points), np.empty_like(points)
    for i in range(len(points)):
        ray = points[i - 1] + points[i]
        turns[i] = ray * (1 / np.sqrt(ray.real**2 + ray.imag**2 + 1e-9))
        terms[i] = (points[i - 1].conjugate() * points[i]).imag / 2 * turns[i]
    for k in range(len(sizes)):
        total = 0j
        for i in range(len(points)):
            terms[i] *= turns[i]
            total += terms[i]
        sizes[k] = abs(total)
