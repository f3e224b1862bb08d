"""A wide belt's vision in OpenCV, numpy and scikit-learn, at full resolution.

It follows the belt in each column, evens the light, joins blocks, parts clumps, drops crumbs, and
classifies each block's pieces together. Plain, it takes the kinds of measure that `auto` does,
though fewer of each. Lean, it takes ten numbers, and shows what accuracy costs. Both classify by a
linear discriminant alone. Neither looks for foreign pieces, follows flicker, or chooses a lane.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame

WHITE = 200  # what the bare belt is brought to
GREY_WEIGHTS = np.full((1, 3), 1 / 3)
LEAST_LEVELS = 9  # a threshold in Lab finds no more pieces, and takes longer
SAMPLE_ROWS, RELEARN_BLOCKS = 48, 8
CLUMP_SOLIDITY, CORE_SHARE = 0.92, 0.7
BORDER_PX = 3
WINDOW = np.ones((3, 3), np.uint8)
PERCENTILES = np.array([1, 5, 15, 30, 50, 70, 85, 95, 99])
ZONE_EDGES = 0.16, 0.36, 0.64
RING = (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)
# For each code of eight neighbours: how many are set if they form one run, and else 9.
PATTERNS = np.array(
    [n.bit_count() if (n ^ (n >> 1 | n << 7 & 255)).bit_count() <= 2 else 9 for n in range(256)],
    np.uint8,
)

Found = tuple[float, float, int]  # column, row, class


class PlainBelt:
    def __init__(
        self, photos: Sequence[Frame], labels: Array, crumb_area_px: float, is_lean: bool
    ) -> None:
        self._crumb_area_px = crumb_area_px
        self._describe = lean_features if is_lean else features
        discriminant = LinearDiscriminantAnalysis("lsqr", shrinkage="auto")
        self._model = make_pipeline(StandardScaler(), discriminant)
        self._model.fit([self._of_photo(photo.bgr()) for photo in photos], labels)

    def read(self, blocks: Sequence[Frame]) -> Iterator[list[Found]]:
        """The pieces that end in each block."""
        samples = deque(np.vstack([each.bgr()[::16] for each in blocks[:6]]), SAMPLE_ROWS)
        held = np.empty((0, blocks[0].width, 3), np.uint8), np.empty((0, blocks[0].width), np.uint8)
        top = 0
        for number, block in enumerate(blocks):
            bgr = block.bgr()
            samples.extend(bgr[::64])
            if number % RELEARN_BLOCKS == 0:
                belt = np.tile(np.median(samples, axis=0).astype(np.uint8), (len(bgr), 1, 1))
            even = cv2.divide(bgr, belt, scale=WHITE)
            even, mask = np.vstack([held[0], even]), np.vstack([held[1], _mask(even)])
            centres, rows, open_from = [], [], len(mask)
            for outline in _outlines(mask):
                _, y, _, height = cv2.boundingRect(outline)
                if y + height > len(mask) - BORDER_PX:
                    open_from = min(open_from, max(0, y - BORDER_PX))
                    continue
                for (x, y), pixels, inside in self._pieces(even, outline):
                    centres.append((x, top + y))
                    rows.append(self._describe(pixels, inside))
                cv2.fillPoly(mask, [outline], (0,))
            held, top = (even[open_from:], mask[open_from:]), top + open_from
            labels = self._model.predict(rows).tolist() if rows else []
            yield [(*centre, label) for centre, label in zip(centres, labels, strict=True)]

    def _pieces(self, even: Array, outline: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Each one's centre, pixels and mask."""
        if (area := cv2.contourArea(outline)) < self._crumb_area_px:
            return
        corner, pixels, inside = _boxed(even, outline)
        is_clump = area < CLUMP_SOLIDITY * cv2.contourArea(cv2.convexHull(outline))
        for part in _parted(pixels, inside) if is_clump else [inside]:
            moments = cv2.moments(part, binaryImage=True)
            if moments["m00"] >= self._crumb_area_px:
                centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
                yield corner + centre, pixels, part

    def _of_photo(self, bgr: Array) -> Array:
        even = cv2.divide(bgr, np.append(np.median(bgr[0], axis=0), 1), scale=WHITE)
        outline = max(_outlines(_mask(even)), key=cv2.contourArea)
        return self._describe(*_boxed(even, outline)[1:])


def features(bgr: Array, mask: Array) -> Array:
    """Colour by rank, by palette and by zone; texture at three scales; local patterns; shape."""
    lab, depth = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab), cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    inner = cv2.erode(mask, WINDOW)
    ranked = np.sort(lab[inner > 0], axis=0)
    palette = cv2.calcHist([lab], [0, 1, 2], inner, [4, 4, 3], [0, 256, 112, 176, 112, 208])
    measures = [ranked[(len(ranked) - 1) * PERCENTILES // 100], np.sqrt(palette / len(ranked))]
    zones = np.digitize(depth / depth.max(), ZONE_EDGES).astype(np.uint8)
    for zone in range(len(ZONE_EDGES) + 1):
        measures += cv2.meanStdDev(lab, mask=cv2.inRange(zones, zone, zone) & inner)
    planes = lab.astype(np.float32)
    for blur in (1, 2, 4):
        smooth, lightness = cv2.GaussianBlur(planes, (0, 0), blur), cv2.extractChannel(planes, 0)
        slope = cv2.magnitude(cv2.Scharr(lightness, -1, 1, 0), cv2.Scharr(lightness, -1, 0, 1))
        for plane in (cv2.absdiff(planes, smooth), slope, abs(cv2.Laplacian(lightness, -1))):
            measures.append(np.log(np.add(cv2.meanStdDev(plane, mask=inner), 0.05)))
        planes = smooth
    measures += [_patterns(lab[..., 0], inner, reach, step) for reach, step in ((1, 4), (2, 2))]
    return np.concatenate([*measures, _shape(mask)], axis=None)


def lean_features(bgr: Array, mask: Array) -> Array:
    lab, inner = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab), cv2.erode(mask, WINDOW)
    detail = cv2.meanStdDev(cv2.Laplacian(lab, cv2.CV_16S), mask=inner)[1]
    measures = [*cv2.meanStdDev(lab, mask=inner), np.log(detail + 0.05), cv2.countNonZero(mask)]
    return np.concatenate(measures, axis=None)


def _mask(even: Array) -> Array:
    contrast = cv2.transform(cv2.absdiff(even, np.full(4, float(WHITE))), GREY_WEIGHTS)
    mask = cv2.threshold(contrast, LEAST_LEVELS, 255, cv2.THRESH_BINARY)[1]
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, WINDOW)


def _patterns(lightness: Array, mask: Array, reach: int, step: int) -> Array:
    padded, (rows, columns) = cv2.copyMakeBorder(lightness, *[reach] * 4, 1), lightness.shape
    corners = ((reach * (1 + down), reach * (1 + right)) for down, right in RING)
    rises = np.array([padded[y : y + rows, x : x + columns] for y, x in corners], np.int16)
    rises = (rises - lightness)[:, mask > 0]
    codes = (np.packbits(side, axis=0)[0] for side in (rises > step, rises < -step))
    return np.sqrt([np.bincount(PATTERNS[each], minlength=10) / len(each) for each in codes])


def _shape(mask: Array) -> Array:
    outline = max(_outlines(mask), key=len)
    area, hull = cv2.contourArea(outline) + 1, cv2.convexHull(outline)
    sides = sorted(cv2.minAreaRect(hull)[1])
    sizes = area, cv2.contourArea(hull), cv2.arcLength(outline, True), *sides
    return np.append(np.log1p(sizes), cv2.HuMoments(cv2.moments(outline))[:3])


def _parted(bgr: Array, mask: Array) -> list[Array]:
    """By the watershed from the cores of the distance transform, as OpenCV's tutorial has it."""
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
    count, markers = cv2.connectedComponents((depth > CORE_SHARE * depth.max()).astype(np.uint8))
    if count <= 2:
        return [mask]
    markers[mask == 0] = count
    cv2.watershed(np.ascontiguousarray(bgr), markers)
    return [cv2.inRange(markers, label, label) for label in range(1, count)]


def _outlines(mask: Array) -> Sequence[Array]:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _boxed(bgr: Array, outline: Array) -> tuple[Array, Array, Array]:
    x, y, width, height = cv2.boundingRect(outline)
    left, top = max(0, x - BORDER_PX), max(0, y - BORDER_PX)
    pixels = bgr[top : y + height + BORDER_PX, left : x + width + BORDER_PX]
    inside = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(inside, [outline], (255,), offset=(-left, -top))
    return np.array([left, top]), pixels, inside
