"""Finds a 24-patch colour chart in a picture, and measures its patches."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from sortd.commissioning.focus import CLIPPED_LEVEL
from sortd.model.errors import InputError
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics

# The maker's nominal Lab for the ColorChecker Classic, row by row.
PATCHES = {
    "dark skin": (37.54, 14.37, 14.92),
    "light skin": (64.66, 19.27, 17.50),
    "blue sky": (49.32, -3.82, -22.54),
    "foliage": (43.46, -12.74, 22.72),
    "blue flower": (54.94, 9.61, -24.79),
    "bluish green": (70.48, -32.26, -0.37),
    "orange": (62.73, 35.83, 56.50),
    "purplish blue": (39.43, 10.75, -45.17),
    "moderate red": (50.57, 48.64, 16.67),
    "purple": (30.10, 22.54, -20.87),
    "yellow green": (71.77, -24.13, 58.19),
    "orange yellow": (71.51, 18.24, 67.37),
    "blue": (28.37, 15.42, -49.80),
    "green": (54.38, -39.72, 32.27),
    "red": (42.43, 51.05, 28.62),
    "yellow": (81.80, 2.67, 80.41),
    "magenta": (50.63, 51.28, -14.12),
    "cyan": (49.57, -29.71, -28.32),
    "white": (95.19, -1.03, 2.93),
    "neutral 8": (81.29, -0.57, 0.44),
    "neutral 6.5": (66.89, -0.75, -0.06),
    "neutral 5": (50.76, -0.13, 0.14),
    "neutral 3.5": (35.63, -0.46, -0.48),
    "black": (20.64, 0.07, -0.46),
}
MOST_CLIPPED_SHARE = 0.02
DIMMEST_WHITE = 64
MOST_SPREAD = 12  # levels, within one patch
# The detector expects a photograph's tone curve, which an industrial camera may not apply.
_GAMMAS = (1.0, 2.2)
# At some angles it puts its grid a patch out, so the picture is also shown to it turned.
_TURNS_DEG = (0, 30, 60)
_SEARCH_DIAGONAL_PX = 1800


def read_chart(frame: Frame, optics: Optics, where: str) -> Array:
    """Each patch's RGB, in [0, 1]."""
    bgr = frame.bgr()
    even = optics.flattened(bgr, frame.whole, frame)
    refusals = []
    for squares in _sightings(bgr):
        try:
            return _measure(bgr, even, squares, where)
        except InputError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    raise InputError(
        "no 24-patch colour chart was found",
        "Lay it flat and wholly in view, in focus and not overexposed.",
        where,
    )


def _measure(bgr: Array, even: Array, squares: Array, where: str) -> Array:
    colours = {}
    for name, square in zip(PATCHES, squares, strict=True):
        if not ((square >= 0) & (square < bgr.shape[1::-1])).all():
            raise InputError(f"the {name} patch is out of view", "Centre the chart.", where)
        pixels = _inside(even, square)
        brightest = np.maximum(pixels, _inside(bgr, square)).max(axis=1)
        if (brightest >= CLIPPED_LEVEL).mean() > MOST_CLIPPED_SHARE:
            raise InputError(
                f"the {name} patch is clipped, so its colour is lost",
                "Shorten the exposure or lower the gain, and take the picture again.",
                where,
            )
        if pixels.std(axis=0).max() > MOST_SPREAD:
            raise InputError(
                f"the {name} patch is not one even colour",
                "Keep fingers, glare and shadows off the chart.",
                where,
            )
        colours[name] = pixels.mean(axis=0)[::-1]
    if colours["white"].max() < DIMMEST_WHITE or colours["black"].max() < 1:
        raise InputError(
            "the chart is too dark, so its dark colours are lost",
            "Lengthen the exposure, and take the picture again.",
            where,
        )
    return np.asarray(np.array(list(colours.values())) / 255)


def _sightings(bgr: Array) -> Iterator[Array]:
    """Where the chart may be: the corners of the middle of each patch."""
    side = _SEARCH_DIAGONAL_PX
    size = np.array(bgr.shape[1::-1])
    for gamma, turn_deg in product(_GAMMAS, _TURNS_DEG):
        to_view = cv2.getRotationMatrix2D((size / 2).tolist(), turn_deg, side / np.hypot(*size))
        to_view[:, 2] += (side - size) / 2
        view = cv2.warpAffine(bgr, to_view, (side, side), borderMode=cv2.BORDER_REPLICATE)
        curve = np.rint(255 * np.linspace(0, 1, 256) ** (1 / gamma)).astype(np.uint8)
        detector = cv2.mcc.CCheckerDetector.create()
        try:
            if not detector.process(cv2.LUT(view, curve)):
                continue
        except cv2.error:  # it trips over some pictures that hold no chart
            continue
        corners = np.reshape(detector.getBestColorChecker().getColorCharts(), (len(PATCHES), 4, 2))
        yield cv2.transform(corners, cv2.invertAffineTransform(to_view)).round().astype(np.int32)


def _inside(bgr: Array, square: Array) -> Array:
    left, top, width, height = cv2.boundingRect(square)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(mask, (square - (left, top)).astype(np.int32), (1,))
    return np.asarray(bgr[top : top + height, left : left + width][mask > 0])
