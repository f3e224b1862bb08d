"""Turns a frame or a photo into a cut-out: the piece alone, corrected, at working size."""

from dataclasses import dataclass

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.find_nugget import find_nugget
from sortd.vision.segment.find_slab import find_slab

__all__ = ["CutOut", "Optics", "Reason", "Rejection", "cut_out"]

_FINDERS = {"nugget": find_nugget, "slab": find_slab}
_NO_OPTICS = Optics()
_SHORTEST_SIDE_PX = 8
_MOST_ELONGATED = 40  # a narrower picture would have no rows left once reduced


@dataclass(frozen=True, slots=True)
class CutOut:
    pixels: Array  # 8-bit BGR, corrected. Whatever is outside the mask is not the piece.
    mask: Array  # 255 on the piece, else 0
    scale: float  # the frame's pixels to one of these
    outline: Array  # n×2, as shares of the frame's width and height
    length_mm: float | None  # along the belt; None if it runs out of view or the scale is unknown
    size_mm: float | None  # the longer side of the smallest rectangle around what is in view
    belt_colour: Colour | None  # before the light's gains; None if no belt is in view
    optics: Optics = _NO_OPTICS

    @property
    def mm_per_pixel(self) -> float | None:
        return self.optics.mm_per_pixel and self.optics.mm_per_pixel * self.scale


@dataclass(frozen=True, slots=True)
class Rejection:
    reason: Reason
    belt_colour: Colour | None = None
    outline: Array | None = None
    length_mm: float | None = None


def cut_out(frame: Frame, product: str, optics: Optics = _NO_OPTICS) -> CutOut | Rejection:
    """The piece nearest the frame's centre. Nothing in the result shares the frame's memory."""
    shorter, longer = sorted((frame.width, frame.height))
    if shorter < max(_SHORTEST_SIDE_PX, longer / _MOST_ELONGATED):
        return Rejection(Reason.NO_PIECE)
    found, belt_colour = _FINDERS[product](frame, optics)
    if found is None:
        return Rejection(Reason.NO_PIECE, belt_colour)

    box, (rows, columns) = found.box, found.mask.shape
    scales = (box.width / columns, box.height / rows)
    left, top, width, height = frame.shares(box)
    to_shares = np.array(
        [
            [width / columns, 0, left + width / columns / 2],
            [0, height / rows, top + height / rows / 2],
        ]
    )
    outline = cv2.transform(found.outline.reshape(-1, 1, 2).astype(np.float32), to_shares)[:, 0]
    scale = (scales[0] * scales[1]) ** 0.5

    length_mm = size_mm = None
    if optics.mm_per_pixel:
        size_mm = (max(cv2.minAreaRect(found.outline)[1]) + 1) * scale * optics.mm_per_pixel
        axis = "xy".index(optics.travel)
        start, length = cv2.boundingRect(found.outline)[axis::2]
        at_start, at_end = frame.edges_of(box, within_px=int(scale) + 1)[axis::2]
        if not (at_start and start == 0) and not (
            at_end and start + length == (columns, rows)[axis]
        ):
            length_mm = length * scales[axis] * optics.mm_per_pixel
    if found.flaw:
        return Rejection(found.flaw, belt_colour, outline, length_mm)
    x, y, columns, rows = found.bounds
    piece = np.s_[y : y + rows, x : x + columns]
    pixels, mask = optics.relit(found.pixels[piece].copy()), found.mask[piece].copy()
    return CutOut(pixels, mask, scale, outline, length_mm, size_mm, belt_colour, optics)
