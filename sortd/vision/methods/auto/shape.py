"""A nugget's size and the form of its outline."""

import math

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

SIZE_FEATURES = 4
FORM_FEATURES = 5
HARMONICS = 8


def size_and_form(mask: Array, scale: float, thickness: float) -> tuple[Array, Array, Array]:
    """Logarithms of size in the frame's pixels; measures of form; the outline's harmonics."""
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    hull = cv2.convexHull(outline)
    moments = cv2.moments(outline)
    area = max(1.0, moments["m00"])
    mean = (moments["mu20"] + moments["mu02"]) / 2 / area
    stretch = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / area
    length, width = (4 * math.sqrt(max(0.1, spread)) for spread in (mean + stretch, mean - stretch))
    size = np.log(np.array([math.sqrt(area), length, width, thickness + 1]) * scale)
    form = [
        math.log(1.003 - area / max(area, cv2.contourArea(hull))),
        math.log(0.01 + abs(cv2.arcLength(outline, True) / (cv2.arcLength(hull, True) + 1) - 1)),
        20 * area / max(area, math.prod(cv2.minAreaRect(hull)[1])),
        0.5 * math.log(0.001 + abs(1 - area / (math.pi / 4 * length * width))),
        10 * thickness / math.sqrt(area),
    ]
    harmonics = np.zeros(HARMONICS, np.complex128)
    _harmonics(outline.reshape(-1, 2), moments["m10"] / area, moments["m01"] / area, harmonics)
    return size, np.array(form), np.sqrt(np.abs(harmonics) / area)


@compiled
def _harmonics(points: Array, centre_x: float, centre_y: float, harmonics: Array) -> None:
    """Fourier terms, from the second, of the area that a ray sweeps as it follows the outline."""
    last = complex(points[-1, 0] - centre_x, points[-1, 1] - centre_y)
    for i in range(len(points)):
        point = complex(points[i, 0] - centre_x, points[i, 1] - centre_y)
        ray = last + point
        turn = ray * (1 / np.sqrt(ray.real**2 + ray.imag**2 + 1e-9))
        term = (last.conjugate() * point).imag / 2 * turn
        for k in range(len(harmonics)):
            term *= turn
            harmonics[k] += term
        last = point
