"""Turns a frame or a photo into cut-outs: each piece alone, corrected, at working size."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array, Colour, compiled
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import WORKING_AREA_PX, Optics
from sortd.vision.segment.nuggets import find_nuggets
from sortd.vision.segment.outlines import centre_of, diameter_of, nearest_middle
from sortd.vision.segment.patch import resized
from sortd.vision.segment.segment import Segment
from sortd.vision.segment.slabs import find_slabs

__all__ = [
    "CutOut",
    "Optics",
    "Place",
    "Reason",
    "Rejection",
    "Scene",
    "cut_out",
    "cut_out_all",
    "outline_in",
    "outline_px",
    "working_scale",
]

_FINDERS = {"nugget": find_nuggets, "slab": find_slabs}
_NO_OPTICS = Optics()
_SHORTEST_SIDE_PX = 8
_LARGEST_PATCH = 0.15  # of the frame
_OUTLINE_ERROR_PX = 0.5
_MOST_ELONGATED = 40  # a narrower picture would have no rows left once reduced
# A photo of a clump is of one piece only if that is most of the clump, or lies in the middle.
_MOST_OF_CLUMP = 0.75
_OFF_CENTRE = 0.15  # of its diameter


class Place(NamedTuple):
    """Where a piece lies, in the frame's own pixels from its top left corner. Pairs are x, y."""

    start: tuple[float, float]
    end: tuple[float, float]
    centre: tuple[float, float]  # of its area
    area_px: float
    open_start: tuple[bool, bool]  # it reaches the frame's edge there
    open_end: tuple[bool, bool]

    @property
    def is_clear_of_edges(self) -> bool:
        return not any(self.open_start + self.open_end)


_NOWHERE = Place((0, 0), (0, 0), (0, 0), 0, (False, False), (False, False))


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
    place: Place = _NOWHERE

    @property
    def mm_per_pixel(self) -> float | None:
        return self.optics.mm_per_pixel and self.optics.mm_per_pixel * self.scale


@dataclass(frozen=True, slots=True)
class Rejection:
    reason: Reason
    belt_colour: Colour | None = None
    outline: Array | None = None  # None for `no-piece`
    length_mm: float | None = None
    place: Place = _NOWHERE


class Scene(NamedTuple):
    pieces: list[CutOut | Rejection]
    belt_colour: Colour | None


def cut_out_all(frame: Frame, product: str, optics: Optics = _NO_OPTICS) -> Scene:
    """Every piece in the frame. Nothing in the result shares the frame's memory."""
    segments, belt_colour = _search(frame, product, optics)
    return Scene([_cut(frame, each, belt_colour, optics) for each in segments], belt_colour)


def cut_out(frame: Frame, product: str, optics: Optics = _NO_OPTICS) -> CutOut | Rejection:
    """The piece that a photo is of: of those that `cut_out_all` gives, the nearest its middle."""
    segments, belt_colour = _search(frame, product, optics)
    if not segments:
        return Rejection(Reason.NO_PIECE, belt_colour)
    middle = frame.width / 2, frame.height / 2
    segment = segments[0]
    if len(segments) > 1:
        in_full_view = [_place(frame, each).is_clear_of_edges for each in segments]
        outlines = [_outline(each, 1, 1) for each in segments]
        segment = segments[nearest_middle(outlines, in_full_view, middle)]
    if segment.clump_share < _MOST_OF_CLUMP and not segment.flaw:
        off_centre_px = math.dist(_place(frame, segment).centre, middle)
        if off_centre_px > _OFF_CENTRE * diameter_of(segment.area_px):
            segment = segment._replace(mask=None, flaw=Reason.TOUCHING)
    return _cut(frame, segment, belt_colour, optics)


def working_scale(area_px: float, optics: Optics) -> float:
    """The frame's pixels to one of a nugget's cut-out."""
    return math.sqrt(area_px / optics.working_area_px)


def outline_px(piece: CutOut | Rejection, frame: Frame) -> Array:
    return outline_in(piece, (frame.width, frame.height))


def outline_in(piece: CutOut | Rejection, size_px: tuple[int, int]) -> Array:
    """The outline's corners as whole pixels of the picture, n×2. It is empty for `no-piece`."""
    if piece.outline is None:
        return np.empty((0, 2), np.int32)
    points = (piece.outline * size_px - 0.5).round(1).astype(np.float32)
    corners = cv2.approxPolyDP(points, _OUTLINE_ERROR_PX, closed=True)
    return np.asarray(np.rint(corners[:, 0]), np.int32)


def _search(frame: Frame, product: str, optics: Optics) -> tuple[list[Segment], Colour | None]:
    shorter, longer = sorted((frame.width, frame.height))
    if shorter < max(_SHORTEST_SIDE_PX, longer / _MOST_ELONGATED):
        return [], None
    segments, belt_colour = _FINDERS[product](frame, optics)
    if optics.patch_px:
        segments = [each for each in segments if not _is_patch(frame, each, optics.patch_px)]
    return segments, belt_colour


def _is_patch(frame: Frame, segment: Segment, patch_px: tuple[float, float]) -> bool:
    """Whether the outline is the reference patch's. A slab that reaches under it is not."""
    outline = _outline(segment, 1, 1)
    is_small = segment.area_px < _LARGEST_PATCH * frame.width * frame.height
    return is_small and cv2.pointPolygonTest(outline, patch_px, False) >= 0


def _cut(
    frame: Frame, segment: Segment, belt_colour: Colour | None, optics: Optics
) -> CutOut | Rejection:
    outline, place = _outline(segment, frame.width, frame.height), _place(frame, segment)
    axis, length_mm = "xy".index(optics.travel), None
    if optics.mm_per_pixel and not (place.open_start[axis] or place.open_end[axis]):
        length_mm = (place.end[axis] - place.start[axis]) * optics.mm_per_pixel
    if segment.mask is None:
        return Rejection(segment.flaw or Reason.NO_PIECE, belt_colour, outline, length_mm, place)

    scale, size_mm = math.sqrt(math.prod(_scales(segment))), None
    if optics.mm_per_pixel:
        size_mm = (max(cv2.minAreaRect(segment.outline)[1]) + 1) * scale * optics.mm_per_pixel
    pixels, mask = segment.pixels, segment.mask
    if optics.working_area_px != WORKING_AREA_PX:  # outlines are traced at full working size
        box, scale = segment.box, working_scale(segment.area_px, optics)
        pixels = optics.flattened(resized(frame, box, scale), box, frame)
        mask = cv2.threshold(cv2.resize(mask, pixels.shape[1::-1]), 127, 255, cv2.THRESH_BINARY)[1]
        if not cv2.hasNonZero(mask):
            return Rejection(Reason.TOO_SMALL, belt_colour, outline, length_mm, place)
    x, y, columns, rows = cv2.boundingRect(mask)
    piece = np.s_[y : y + rows, x : x + columns]
    pixels, mask = optics.relit(pixels[piece].copy()), mask[piece].copy()
    return CutOut(pixels, mask, scale, outline, length_mm, size_mm, belt_colour, optics, place)


def _scales(segment: Segment) -> tuple[float, float]:
    rows, columns = segment.pixels.shape[:2]
    return segment.box.width / columns, segment.box.height / rows


def _outline(segment: Segment, unit_x_px: float, unit_y_px: float) -> Array:
    """From the frame's top left corner, in units of so many of its pixels."""
    (across, down), box = _scales(segment), segment.box
    zoom = across / unit_x_px, down / unit_y_px
    shift = (box.left + across / 2) / unit_x_px, (box.top + down / 2) / unit_y_px
    return mapped(segment.outline.reshape(-1, 1, 2), zoom, shift).astype(np.float32)


@compiled
def mapped(outline: Array, zoom: tuple[float, float], shift: tuple[float, float]) -> Array:
    """n×2. Numpy is slow over so short a last axis."""
    points = np.empty((len(outline), 2))
    for i in range(len(points)):
        for axis in range(2):
            points[i, axis] = outline[i, 0, axis] * zoom[axis] + shift[axis]
    return points


def _place(frame: Frame, segment: Segment) -> Place:
    (across, down), box = _scales(segment), segment.box
    x, y, width, height = cv2.boundingRect(segment.outline)
    left, right = box.left + x * across, box.left + (x + width) * across
    top, bottom = box.top + y * down, box.top + (y + height) * down
    centre_x, centre_y = centre_of(segment.outline)
    return Place(
        start=(left, top),
        end=(right, bottom),
        centre=(box.left + (centre_x + 0.5) * across, box.top + (centre_y + 0.5) * down),
        area_px=segment.area_px,
        # Sampling may leave less than a sample unread at the frame's edge.
        open_start=(left < across / 2, top < down / 2),
        open_end=(frame.width - right < 0.99 * across, frame.height - bottom < 0.99 * down),
    )
