"""A piece that has been found on the belt, and the cut-out and the photo that it gives."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.belt.light import Relighting
from sortd.vision.imaging.batch import copy_box
from sortd.vision.imaging.compiled import Array, compiled, f32
from sortd.vision.imaging.frame import Box, Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import CutOut, Place, Rejection, mapped, working_scale
from sortd.vision.segment.outlines import outer_corners
from sortd.vision.segment.patch import resized

_RIM = np.ones((3, 3), np.uint8)
_PHOTO_BORDER = 0.25  # of the piece's length
_ZERO = np.zeros(1)


class BeltPiece(NamedTuple):
    """It shares no memory with the reader."""

    place: Place  # in columns, and in rows from the first that was read since the last gap
    flaw: Reason | None
    corner: tuple[int, int]  # of the box that the rest is of
    outline: Array  # n×1×2, through the middles of its outermost pixels
    pixels: Array  # as the camera gave them
    margin: Array  # above 0 on the piece
    belt: Array  # the bare belt in each of the box's columns, 3 × columns
    relighting: Relighting

    @property
    def outline_px(self) -> Array:
        return np.asarray(self.outline[:, 0] + self.corner, np.int32)

    def cut_out(self, optics: Optics) -> CutOut | Rejection:
        """As `segment.cut_out` would give it from a photo."""
        place, (gains, belt_colour) = self.place, self.relighting
        rows, columns = self.margin.shape
        outline = mapped(self.outline, (1 / columns, 1 / rows), (0.5 / columns, 0.5 / rows))
        length_mm = size_mm = None
        if optics.mm_per_pixel and not (place.open_start[1] or place.open_end[1]):
            length_mm = (place.end[1] - place.start[1]) * optics.mm_per_pixel
        if self.flaw:
            return Rejection(self.flaw, belt_colour, outline, length_mm, place)
        if optics.mm_per_pixel:
            size_mm = (
                max(cv2.minAreaRect(outer_corners(self.outline))[1]) + 1
            ) * optics.mm_per_pixel
        frame = Frame(_relit(self.pixels, gains))
        whole = resized(frame, Box(0, 0, columns, rows), working_scale(place.area_px, optics))
        margin = cv2.resize(self.margin, whole.shape[1::-1])
        pixels, mask = _trimmed(whole, margin)
        if not mask.size:
            return Rejection(Reason.TOO_SMALL, belt_colour, outline, length_mm, place)
        scale = math.sqrt(rows * columns / margin.size)
        return CutOut(pixels, mask, scale, outline, length_mm, size_mm, belt_colour, optics, place)

    def photo(self) -> tuple[Array, Array]:
        """The piece alone on plain belt in even light, to teach from, and its outline there.

        A piece with a flaw is shown as the camera saw it.
        """
        if self.flaw:
            return self.pixels, (self.outline[:, 0] + 0.5) / self.pixels.shape[1::-1]
        gains, belt_colour = self.relighting
        relit, inside = _relit(self.pixels, gains), cv2.compare(self.margin, _ZERO, cv2.CMP_GT)
        # Its blurred rim is kept, so that the photo gives the same outline.
        off_belt = relit - np.minimum(self.belt.T * gains, 255)
        rim = (cv2.dilate(inside, _RIM) > 0)[..., None] & (self.margin < 0)[..., None]
        ground = np.clip(off_belt * rim + belt_colour, 0, 255).round().astype(np.uint8)
        border = round(_PHOTO_BORDER * max(inside.shape))
        alone = cv2.copyTo(relit, inside, ground)
        value = np.round(belt_colour).tolist()
        photo = cv2.copyMakeBorder(
            alone, border, border, border, border, cv2.BORDER_CONSTANT, value=value
        )
        return photo, (self.outline[:, 0] + (border + 0.5)) / photo.shape[1::-1]


@compiled
def _relit(pixels: Array, gains: Array) -> Array:
    relit = np.empty_like(pixels)
    values, new = pixels.ravel(), relit.ravel()
    for i in range(len(values) // 3):
        for c in range(3):
            new[3 * i + c] = np.uint8(min(f32(255), values[3 * i + c] * gains[c] + f32(0.5)))
    return relit


@compiled
def _trimmed(pixels: Array, margin: Array) -> tuple[Array, Array]:
    """The pixels and the mask, in the smallest box around what is above 0."""
    mask = np.uint8(255) * (margin > 0)
    in_row, in_column = np.zeros(mask.shape[0], np.uint8), np.zeros(mask.shape[1], np.uint8)
    for y in range(mask.shape[0]):
        any_above = np.uint8(0)
        for x in range(mask.shape[1]):
            any_above, in_column[x] = any_above | mask[y, x], in_column[x] | mask[y, x]
        in_row[y] = any_above
    top, left = int(in_row.argmax()), int(in_column.argmax())
    rows = (len(in_row) - in_row[::-1].argmax() - top) * (in_row[top] > 0)
    columns = len(in_column) - in_column[::-1].argmax() - left
    own, inside = np.empty((rows, 3 * columns), np.uint8), np.empty((rows, columns), np.uint8)
    copy_box(pixels.reshape(len(pixels), -1), (top, 3 * left), own, (0, 0), own.shape)
    copy_box(mask, (top, left), inside, (0, 0), inside.shape)
    return own.reshape(rows, columns, 3), inside
