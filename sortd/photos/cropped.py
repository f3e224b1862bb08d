"""Photos cropped so closely that most of the border is piece, and the belt shows in the corners."""

from dataclasses import replace

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.background import CONTRAST_PER_LEVEL, Background, belt_around, plain_belt

_SAMPLES = 80
_PLAIN_BORDER = 1.5 * CONTRAST_PER_LEVEL
_STANDS_OUT = 8 * CONTRAST_PER_LEVEL
_DEEPEST_VIGNETTE = 1 / 3  # of the light at the sides
_MOST_GAPS = 30
_CORNERS = np.array([0, 0, -1, -1]), np.array([0, -1, 0, -1])


def with_belt_if_cropped(photo: Frame) -> Frame:
    """Tells vision the belt's colour, where it could not find it in the border."""
    step = photo.step_for(_SAMPLES)
    if min(photo.width, photo.height) < 2 * step:
        return photo
    belt = _belt_in_corners(photo.sampled(step))
    return replace(photo, belt_colour=belt.colour) if belt else photo


def _belt_in_corners(bgr: Array) -> Background | None:
    """The belt, if the corners agree on it and a piece reaches from the middle to the sides."""
    border = belt_around(bgr)
    if border.noise <= _PLAIN_BORDER:
        return None
    corner = np.sort(bgr[_CORNERS], axis=0)[None, 1:3].mean(axis=1).astype(np.uint8)
    light = corner.sum() / (sum(border.colour) + 1)
    if _DEEPEST_VIGNETTE < light < 1.1 and border.contrast(corner[None])[1][0, 0] < _STANDS_OUT:
        return None  # the border's own colour, as a lens darkens it
    belt = plain_belt(corner[0])
    contrast = belt.contrast(bgr)[0]
    rows, columns = contrast.shape
    piece = max(_STANDS_OUT, 2 * int(np.sort(contrast[_CORNERS])[2]))  # one corner may be piece
    middle = np.s_[rows // 4 : -rows // 4, columns // 4 : -columns // 4]
    if np.median(contrast[middle]) <= max(piece, np.median(border.contrast(bgr)[0][middle])):
        return None  # the corners hold neighbours, which are more like the piece than the border is
    if cv2.connectedComponents((contrast <= piece).astype(np.uint8))[0] > _MOST_GAPS:
        return None  # a crowd of pieces
    sides = contrast[0], contrast[-1], contrast[:, 0], contrast[:, -1]
    reached = sum(np.mean(side > piece) > 0.25 for side in sides)
    return belt if reached >= 3 else None
