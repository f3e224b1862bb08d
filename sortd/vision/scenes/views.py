"""Small copies of photos, and what the outlines found in them have in common."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.background import belt_around
from sortd.vision.segment.outlines import blobs_in, centre_of, edge_contact, solidity_of

VIEW_PX = 160  # along the longer side
_SHAPE_PX = 96
_LEAST_SOLIDITY = 0.85

Tap = Array  # left, top, width and height, in the photo's pixels
Item = TypeVar("Item")


class Photo(NamedTuple):
    frame: Frame
    on_piece: Sequence[Tap] = ()
    on_background: Sequence[Tap] = ()
    is_empty: bool = False
    zoom: float = 1.0  # by which it was reduced


class View(NamedTuple):
    bgr: Array
    belt_colour: Array
    piece: Array  # masks of what is known to be each
    background: Array

    @property
    def is_empty(self) -> bool:
        return bool(self.background.all())

    def relit(self, belt_colour: Array) -> Array:
        return cv2.transform(self.bgr, np.diag((belt_colour + 1) / (self.belt_colour + 1)))


def some_of(items: Sequence[Item], most: int) -> list[Item]:
    """Spread evenly, and so over all the classes."""
    count = min(most, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]


def view_of(photo: Photo, optics: Optics, size: tuple[int, int]) -> View:
    frame = photo.frame
    bgr = cv2.resize(frame.sampled(frame.step_for(2 * VIEW_PX)), size, interpolation=cv2.INTER_AREA)
    bgr = optics.flattened(bgr, frame.whole, frame)
    piece, background = np.zeros((2, *bgr.shape[:2]), bool)
    zoom = np.divide(size, (frame.width, frame.height))
    for mask, taps in ((piece, photo.on_piece), (background, photo.on_background)):
        for tap in taps:
            corner, extent = np.reshape(tap, (2, 2)) * zoom
            left, top = corner.clip(0, np.subtract(size, 1)).astype(int)
            right, bottom = np.ceil(corner + extent).clip(1).astype(int)
            mask[top:bottom, left:right] = True
    background |= photo.is_empty
    return View(bgr, np.array(belt_around(bgr).colour), piece, background & ~piece)


def usual_belt_colour(views: Sequence[View]) -> Array:
    return np.asarray(np.median([view.belt_colour for view in views], axis=0))


def view_size(frame: Frame) -> tuple[int, int]:
    zoom = VIEW_PX / max(frame.width, frame.height)
    return max(8, round(frame.width * zoom)), max(8, round(frame.height * zoom))


def largest_blob(mask: Array) -> Array | None:
    return max(blobs_in(mask), key=cv2.contourArea, default=None)


def is_whole_piece(outline: Array, shape: tuple[int, ...]) -> bool:
    """Nearly convex, and hardly touching the picture's edge."""
    is_clear = sum(edge_contact(outline, *shape[:2])) < len(outline) / 8
    return is_clear and solidity_of(outline) > _LEAST_SOLIDITY


def sameness(outlines: Sequence[Array]) -> float:
    """How well each overlaps their usual shape, once their centres meet. Pieces differ."""
    reach = max(max(cv2.boundingRect(outline)[2:]) for outline in outlines)
    shapes = np.array([_shape(outline, 0.8 * _SHAPE_PX / reach) for outline in outlines])
    usual = shapes.mean(axis=0) >= 0.5
    both, either = (shapes & usual).sum(axis=(1, 2)), (shapes | usual).sum(axis=(1, 2))
    return float(np.median(both / np.maximum(1, either)))


def squareness(outline: Array) -> float:
    """The share of its smallest rectangle that an outline fills. An ellipse fills 0.79."""
    return cv2.contourArea(outline) / max(1.0, float(np.prod(cv2.minAreaRect(outline)[1])))


def _shape(outline: Array, zoom: float) -> Array:
    points = (outline - centre_of(outline)) * zoom + _SHAPE_PX / 2
    blank = np.zeros((_SHAPE_PX, _SHAPE_PX), np.uint8)
    return cv2.fillPoly(blank, [np.rint(16 * points).astype(np.int32)], (1,), shift=4) > 0
