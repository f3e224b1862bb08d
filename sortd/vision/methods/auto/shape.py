"""A nugget's size and the form of its outline."""

import math

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled

SIZE_FEATURES = 4
FORM_FEATURES = 5
HARMONICS = 8


def size_and_form(mask: Array, scale: float, depths: Array) -> Array:
    """Logarithms of size in the frame's pixels; measures of form; the outline's harmonics."""
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    hull = cv2.convexHull(outline)
    box_area = math.prod(cv2.minAreaRect(hull)[1])
    return _measured(outline.reshape(-1, 2), hull.reshape(-1, 2), box_area, float(scale), depths)


@compiled
def _measured(outline: Array, hull: Array, box_area: float, scale: float, depths: Array) -> Array:
    perimeter, area, x, y, xx, yy, xy = _moments(outline)
    hull_perimeter, hull_area = _moments(hull)[:2]
    area, thickness = max(1.0, area), 2.0 * depths.max()
    mean, stretch = (xx + yy) / 2 / area, math.hypot((xx - yy) / 2, xy) / area
    length, width = 4 * math.sqrt(max(0.1, mean + stretch)), 4 * math.sqrt(max(0.1, mean - stretch))
    size = np.log(np.array((math.sqrt(area), length, width, thickness + 1)) * scale)
    form = (
        math.log(1.003 - area / max(area, hull_area)),
        math.log(0.01 + abs(perimeter / (hull_perimeter + 1) - 1)),
        20 * area / max(area, box_area),
        0.5 * math.log(0.001 + abs(1 - area / (math.pi / 4 * length * width))),
        10 * thickness / math.sqrt(area),
    )
    harmonics = np.zeros(HARMONICS, np.complex128)
    _harmonics(outline, x / area, y / area, harmonics)
    return np.concatenate((size, np.array(form), np.sqrt(np.abs(harmonics) / area)))


@compiled
def _moments(polygon: Array) -> tuple[float, ...]:
    """Its perimeter, its area, the first moments, and the second about its centre."""
    perimeter = area = x = y = xx = yy = xy = 0.0
    x0, y0 = float(polygon[-1, 0]), float(polygon[-1, 1])
    for i in range(len(polygon)):
        x1, y1 = float(polygon[i, 0]), float(polygon[i, 1])
        swept = (x0 * y1 - x1 * y0) / 2
        perimeter, area = perimeter + math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2), area + swept
        x, y = x + swept * (x0 + x1), y + swept * (y0 + y1)
        xx += swept * (x0 * x0 + x0 * x1 + x1 * x1)
        yy += swept * (y0 * y0 + y0 * y1 + y1 * y1)
        xy += swept * (x0 * (2 * y0 + y1) + x1 * (y0 + 2 * y1))
        x0, y0 = x1, y1
    if not area:
        return perimeter, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    sign = np.sign(area)
    area, x, y = sign * area, sign * x / 3, sign * y / 3
    xx, yy = sign * xx / 6 - x * x / area, sign * yy / 6 - y * y / area
    return perimeter, area, x, y, xx, yy, sign * xy / 12 - x * y / area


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
