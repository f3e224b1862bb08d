"""Part of a frame at a reduced size, with each pixel's contrast against the belt."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Box, Frame
from sortd.vision.imaging.optics import WORKING_AREA_PX, Optics
from sortd.vision.segment.background import Background
from sortd.vision.segment.outlines import area_of, edge_contact

_FRINGE = np.ones((3, 3), np.uint8)


class Patch(NamedTuple):
    frame: Frame
    optics: Optics
    belt: Background
    box: Box
    pixels: Array
    overall: Array  # contrast, as `Background.contrast` gives it, and 0 on `neighbours`
    colour: Array
    neighbours: Array | None = None  # a mask of what belongs to other pieces

    @property
    def shape(self) -> tuple[int, ...]:
        return self.overall.shape

    @property
    def scale(self) -> float:
        """The frame's pixels to one of these."""
        return math.sqrt(self.box.width * self.box.height / self.overall.size)

    def frame_contact(self, outline: Array) -> list[int]:
        """As `edge_contact`, for those of the patch's edges that are the frame's too."""
        contact = edge_contact(outline, *self.shape)
        if not any(contact):
            return contact
        return [n * at for n, at in zip(contact, self.frame.edges_of(self.box), strict=True)]

    def closer(
        self, outline: Array, pieces: Array | None, margin: float, scale: float | None = None
    ) -> "Patch":
        """A patch around one outline, at working size unless a scale is given.

        The rest of the mask `pieces` is blanked, so that no neighbour sways a threshold.
        """
        frame, box = self.frame, self._box_around(outline, margin)
        scale = scale or self.scale * math.sqrt(area_of(outline) / WORKING_AREA_PX)
        pixels = self.optics.flattened(resized(frame, box, scale), box, frame)
        overall, colour = self.belt.contrast(pixels, frame.shares(box))
        neighbours = self._neighbours(outline, pieces, margin, box, overall.shape)
        if neighbours is not None:
            overall, colour = cv2.subtract(overall, neighbours), cv2.subtract(colour, neighbours)
        return Patch(frame, self.optics, self.belt, box, pixels, overall, colour, neighbours)

    def points_in(self, other: "Patch", points: Array) -> Array:
        """Where points of this patch lie in another."""
        to_other = _mapping(self.box, self.shape, other.box, other.shape)
        return cv2.transform(points.astype(np.float32), to_other)

    def _box_around(self, outline: Array, margin: float) -> Box:
        x, y, width, height = cv2.boundingRect(outline)
        box, (rows, columns) = self.box, self.shape
        across, down = box.width / columns, box.height / rows
        left = max(0, int(box.left + (x - margin) * across)) // 2 * 2
        top = max(0, int(box.top + (y - margin) * down)) // 2 * 2
        right = min(self.frame.width, math.ceil(box.left + (x + width + margin) * across))
        bottom = min(self.frame.height, math.ceil(box.top + (y + height + margin) * down))
        return Box(left, top, right - left, bottom - top)

    def _neighbours(
        self, outline: Array, pieces: Array | None, margin: float, box: Box, shape: tuple[int, ...]
    ) -> Array | None:
        masks = [mask for mask in (pieces, self.neighbours) if mask is not None]
        if not masks:
            return None
        x, y, width, height = cv2.boundingRect(outline)
        reach = math.ceil(margin) + 2
        left, top = max(0, x - reach), max(0, y - reach)
        near = np.s_[top : y + height + reach, left : x + width + reach]
        others: Array = masks[0][near] | masks[-1][near]
        cv2.fillPoly(others, [outline], (0,), offset=(-left, -top))
        if not cv2.hasNonZero(others):
            return None
        # A neighbour's blurred rim lies outside its outline.
        others = cv2.fillPoly(cv2.dilate(others, _FRINGE), [outline], (0,), offset=(-left, -top))
        to_others = _mapping(box, shape, self.box, self.shape) - [[0, 0, left], [0, 0, top]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warped = cv2.warpAffine(
            others, to_others, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return cv2.threshold(warped, 127, 255, cv2.THRESH_BINARY)[1]


def _mapping(box: Box, shape: tuple[int, ...], to_box: Box, to_shape: tuple[int, ...]) -> Array:
    """The affine map from the pixels of one reduced picture of a frame to those of another."""
    per_x, per_y = to_shape[1] / to_box.width, to_shape[0] / to_box.height
    zoom_x, zoom_y = box.width / shape[1] * per_x, box.height / shape[0] * per_y
    return np.array(
        [
            [zoom_x, 0, (box.left - to_box.left) * per_x + (zoom_x - 1) / 2],
            [0, zoom_y, (box.top - to_box.top) * per_y + (zoom_y - 1) / 2],
        ]
    )


def resized(frame: Frame, box: Box, scale: float) -> Array:
    size = (max(8, round(box.width / scale)), max(8, round(box.height / scale)))
    pixels = frame.bgr(box) if scale < 4 else frame.sampled(2 * int(scale / 4), box)
    # Halving is the only averaging that OpenCV does quickly; interpolation does the rest.
    rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
    if columns >= size[0]:
        pixels = cv2.resize(pixels[: 2 * rows, : 2 * columns], (columns, rows))
    return cv2.resize(pixels, size)
