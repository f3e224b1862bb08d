"""The amber paper's features: twenty statistics of each ring, from the centroid outward."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.segment.cutout import CutOut

RING_PIXELS = 400
PLANES = ("hue", "saturation", "value", "value range", "saturation contours")
STATISTICS = ("mean", "deviation", "kurtosis", "skewness")
FEATURE_NAMES = tuple(f"{plane} {statistic}" for statistic in STATISTICS for plane in PLANES)
# Hue is an angle. Turned by half, its seam lies in cyan, far from the reds of amber.
HUE_TURN = 128


def describe_rings(cutout: CutOut) -> Array:
    return _features(cutout.pixels, *_rings(cutout.mask, RING_PIXELS))


def ring_labels(mask: Array, ring_pixels: int = RING_PIXELS) -> tuple[Array, int]:
    """Each pixel's ring, and how many rings there are. The rim left over is -1, like the belt."""
    places, edges = _rings(mask, ring_pixels)
    labels = np.full(np.add(mask.shape, 2), -1, np.int32)
    labels.flat[places] = np.arange(len(places)) // edges[1]
    return labels[1:-1, 1:-1].copy(), len(edges) - 1


def region_features(pixels: Array, labels: Array, count: int) -> Array:
    """`FEATURE_NAMES` for each region of a label image, in which -1 is unused."""
    regions = np.pad(labels, 1, constant_values=-1).ravel()
    places = np.argsort(regions, kind="stable").astype(np.uint32)
    edges = np.searchsorted(regions[places], np.arange(count + 1))
    return _features(pixels, places[edges[0] :], edges - edges[0])


def _rings(mask: Array, ring_pixels: int) -> tuple[Array, Array]:
    """The places of the rings' pixels, from the centroid outward, and where each ring starts."""
    area = cv2.countNonZero(mask)
    places = np.empty(area, np.uint32)
    _sort_outward(np.ascontiguousarray(mask), places)
    edges = np.arange(0, area + 1, min(ring_pixels, area))
    return places[: edges[-1]], edges


def _features(pixels: Array, places: Array, edges: Array) -> Array:
    """A place counts along the rows of the picture with a border of one pixel all round."""
    bordered = cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    hsv = cv2.cvtColor(bordered, cv2.COLOR_BGR2HSV_FULL)
    features = np.zeros((len(edges) - 1, len(FEATURE_NAMES)), np.float32)
    _moments(_packed_planes(hsv.ravel(), hsv.shape[1], places), places, edges, features)
    return features


@compiled
def _sort_outward(mask: Array, places: Array) -> None:
    """A counting sort by squared distance from the centroid, in whole pixels."""
    rows, columns = mask.shape
    sum_x = sum_y = 0
    for y in range(rows):
        for x in range(columns):
            sum_x += x * (mask[y, x] > 0)
            sum_y += y * (mask[y, x] > 0)
    centre_x, centre_y = sum_x / len(places), sum_y / len(places)
    reach = max(centre_x, columns - centre_x) ** 2 + max(centre_y, rows - centre_y) ** 2
    squared = np.empty((rows, columns), np.uint32)
    nearer = np.zeros(int(reach) + 2, np.uint32)
    as_near = nearer[1:]
    for y in range(rows):
        for x in range(columns):
            squared[y, x] = (x - centre_x) ** 2 + (y - centre_y) ** 2
        for x in range(columns):
            if mask[y, x]:
                as_near[squared[y, x]] += 1
    total = 0
    for distance in range(len(nearer)):
        total += nearer[distance]
        nearer[distance] = total
    for y in range(rows):
        for x in range(columns):
            if mask[y, x]:
                distance = squared[y, x]
                rank = nearer[distance]
                nearer[distance] = rank + 1
                places[rank] = (y + 1) * (columns + 2) + x + 1


@compiled
def _packed_planes(hsv: Array, columns: int, places: Array) -> Array:
    """`PLANES` as the bytes of one word for each pixel, so that one read fetches them all."""
    size = len(hsv) // 3
    used = np.zeros(size, np.uint8)
    for place in places:
        used[place] = 255
    hue, saturation, value = np.empty(size, np.uint8), np.empty_like(used), np.empty_like(used)
    for i in range(size):
        hue[i], saturation[i], value[i] = hsv[3 * i] + HUE_TURN, hsv[3 * i + 1], hsv[3 * i + 2]
    ranges, contours = _local_range(value, used, columns), _local_range(saturation, used, columns)
    words = np.empty(size, np.int64)
    for i in range(size):
        words[i] = (
            hue[i] | saturation[i] << 8 | value[i] << 16 | ranges[i] << 24 | contours[i] << 32
        )
    return words


@compiled
def _local_range(plane: Array, used: Array, columns: int) -> Array:
    """Highest less lowest of the 3×3 pixels around. The belt never wins either extreme."""
    high, low, ranges = np.empty_like(plane), np.empty_like(plane), np.zeros_like(plane)
    for i in range(len(plane) - 2):
        high[i] = max(plane[i] & used[i], plane[i + 1] & used[i + 1], plane[i + 2] & used[i + 2])
        low[i] = min(plane[i] | ~used[i], plane[i + 1] | ~used[i + 1], plane[i + 2] | ~used[i + 2])
    high_1, high_2, low_1, low_2 = (
        high[columns:],
        high[2 * columns :],
        low[columns:],
        low[2 * columns :],
    )
    centres = ranges[columns + 1 :]
    for i in range(len(high_2) - 2):
        centres[i] = max(high[i], high_1[i], high_2[i]) - min(low[i], low_1[i], low_2[i])
    return ranges


@compiled
def _moments(words: Array, places: Array, edges: Array, features: Array) -> None:
    gathered = np.empty(len(places), np.int64)
    for row in range(len(features)):
        region = places[edges[row] : edges[row + 1]]
        size = max(1, len(region))
        for i in range(len(region)):
            gathered[i] = words[region[i]]
        for plane in range(len(PLANES)):
            total = 0
            for i in range(len(region)):
                total += gathered[i] >> 8 * plane & 255
            mean = total / size
            second = third = fourth = 0.0
            for i in range(len(region)):
                off = (gathered[i] >> 8 * plane & 255) - mean
                square = off * off
                second, third, fourth = second + square, third + square * off, fourth + square**2
            variance = second / size
            features[row, plane] = mean
            if variance > 1e-6:
                deviation = np.sqrt(variance)
                features[row, 5 + plane] = deviation
                features[row, 10 + plane] = fourth / size / variance**2
                features[row, 15 + plane] = third / size / (variance * deviation)
