"""Finds a nugget in a rough copy of the frame, then traces it at working size."""

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.imaging.frame import Box, Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.background import CONTRAST_PER_LEVEL, Background, belt_around, plain_belt
from sortd.vision.segment.outlines import central_blob, edge_contact, filled, is_cut, lobes
from sortd.vision.segment.segment import Search, Segment

WORKING_AREA_PX = 11_200  # every nugget is scaled to about this, so each costs the same
_ROUGH_SAMPLES = 80
_MARGIN_SAMPLES = 2
_WHITE_BELT = 200  # the level that the contrasts below are given for
_FAINTEST = 5 * CONTRAST_PER_LEVEL
# A shadow takes some colour from its piece: at least the first of these, never the second.
_SHADOW_TINT = 10 * CONTRAST_PER_LEVEL
_PLAIN_COLOUR = 18 * CONTRAST_PER_LEVEL
_STALK_SHARE = 0.15  # of a blob: a smaller lobe is a stalk or a crumb, not a second piece
_NEIGHBOUR_SHARE = 0.25
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SQUARE = np.ones((3, 3), np.uint8)


def find_nugget(frame: Frame, optics: Optics) -> Search:
    step = frame.step_for(_ROUGH_SAMPLES)
    rough = optics.flattened(frame.sampled(step), frame.whole, frame)
    belt = plain_belt(np.array(frame.belt_colour)) if frame.belt_colour else belt_around(rough)
    blob = central_blob(_piece_pixels(belt, *belt.contrast(rough)))
    if blob is None:
        return None, belt.colour

    box = frame.box_around(cv2.boundingRect(blob), step, margin=_MARGIN_SAMPLES)
    area_px = (cv2.contourArea(blob) + len(blob) / 2) * step**2
    pixels = _resized(frame, box, (area_px / WORKING_AREA_PX) ** 0.5)
    pixels = optics.flattened(pixels, box, frame)
    mask = _piece_pixels(belt, *belt.contrast(pixels, frame.shares(box)))
    outline = central_blob(_tidied(mask))
    if outline is None:
        return None, belt.colour
    outline, flaw = _inspected(outline, mask.shape, frame.edges_of(box))
    piece = filled(outline, mask.shape)
    return Segment(box, pixels, piece, cv2.boundingRect(outline), outline, flaw), belt.colour


def _piece_pixels(belt: Background, overall: Array, colour: Array) -> Array:
    light = max(0.5, sum(belt.colour) / 3 / _WHITE_BELT)  # so that exposure moves no outline
    faintest = light * _FAINTEST + 2 * belt.noise
    split = cv2.threshold(overall, 0, 255, cv2.THRESH_OTSU)[0]
    mask = np.empty_like(overall)
    tints = max(light * _SHADOW_TINT, faintest), max(light * _PLAIN_COLOUR, faintest)
    _mark(overall.ravel(), colour.ravel(), int(max(split, faintest)), tints, mask.ravel())
    return mask


@compiled
def _mark(overall: Array, colour: Array, split: int, tints: tuple[float, ...], mask: Array) -> None:
    """Marks what is strong, or tinted: Otsu alone would part a piece's pale side from its dark."""
    strong = np.uint8(min(split, 255))
    count = total = 0
    for i in range(len(mask)):
        count += overall[i] > strong
        total += colour[i] * (overall[i] > strong)
    tint = np.uint8(min(max(0.5 * total / max(1, count), tints[0]), tints[1], 255.0))
    for i in range(len(mask)):
        mask[i] = 255 * ((overall[i] > strong) | (colour[i] > tint))


def _tidied(mask: Array) -> Array:
    """Without specks, and with narrow gaps filled."""
    return cv2.morphologyEx(
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, _CROSS), cv2.MORPH_CLOSE, _SQUARE
    )


def _resized(frame: Frame, box: Box, shrink: float) -> Array:
    size = (max(8, round(box.width / shrink)), max(8, round(box.height / shrink)))
    pixels = frame.bgr(box) if shrink < 4 else frame.sampled(2 * int(shrink / 4), box)
    # Halving is the only averaging that OpenCV does quickly; interpolation does the rest.
    rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
    if columns >= size[0]:
        pixels = cv2.resize(pixels[: 2 * rows, : 2 * columns], (columns, rows))
    return cv2.resize(pixels, size)


def _inspected(
    outline: Array, size: tuple[int, ...], on_frame: tuple[bool, ...]
) -> tuple[Array, Reason | None]:
    """The piece's own outline, and what is wrong with it."""

    def contact(points: Array) -> list[int]:
        return [n * at for n, at in zip(edge_contact(points, *size), on_frame, strict=True)]

    for piece, other in lobes(outline):
        share = cv2.contourArea(other) / cv2.contourArea(outline)
        # The tip of a neighbour at the frame's edge, joined on by the shadow between them.
        if share < _NEIGHBOUR_SHARE and any(contact(other)) and not any(contact(piece)):
            return _inspected(piece, size, on_frame)
        if share > _STALK_SHARE:
            return outline, Reason.TOUCHING
    cut = is_cut(contact(outline), cv2.contourArea(outline))
    return outline, Reason.CUT_BY_FRAME if cut else None
