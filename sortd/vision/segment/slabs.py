"""Finds slabs, which may lie askew, run out of view or leave no belt to be seen."""

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Box, Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.background import (
    CONTRAST_PER_LEVEL,
    Background,
    belt_around,
    border_of,
    plain_belt,
)
from sortd.vision.segment.outlines import area_of, blobs_in, central_blob, filled
from sortd.vision.segment.segment import Search, Segment

_WORKING_SAMPLES = 256  # along the frame, so that grain keeps its scale whatever the slab's size
_ROUGH_SAMPLES = 64
_FAINTEST = 6 * CONTRAST_PER_LEVEL
_WOOD_WARMTH = 0.06  # bare wood has at least this much more red than blue
_GRAIN_STRENGTH = 0.012  # of the mean level
_OFFCUT_SHARE = 0.2  # of the central slab: anything smaller is a splinter or a stain
_SPECK = np.ones((3, 3), np.uint8)


def find_slabs(frame: Frame, optics: Optics) -> Search:
    rough_step, step = frame.step_for(_ROUGH_SAMPLES), frame.step_for(_WORKING_SAMPLES)
    rough = optics.flattened(frame.sampled(rough_step), frame.whole, frame)
    rows, columns = rough.shape[:2]
    middle = rough[rows * 3 // 8 : rows * 5 // 8 + 1, columns * 3 // 8 : columns * 5 // 8 + 1]
    face = _median_colour(middle)
    belt = _belt_beside(rough, face)
    if belt is None and (_warmth(face) > _WOOD_WARMTH or _has_grain(rough)):
        return [_whole_frame(frame, optics, step)], None

    belt = belt or belt_around(rough)
    threshold = max(_FAINTEST + 2 * belt.noise, 0.45 * _contrast_of(face, belt))
    blobs = blobs_in(_slab_pixels(rough, belt, threshold), corners_only=True)
    if not blobs:
        return [], belt.colour
    central = central_blob(blobs, rough.shape)
    if cv2.contourArea(cv2.convexHull(central)) > 0.97 * (rows - 1) * (columns - 1):
        return [_whole_frame(frame, optics, step)], None  # what looked like belt was a grey patch
    offcut = _OFFCUT_SHARE * area_of(central)
    boxes = (
        frame.box_around(cv2.boundingRect(blob), rough_step, margin=2)
        for blob in blobs
        if area_of(blob) >= offcut
    )
    slabs = (_traced(frame, optics, box, step, belt, threshold) for box in boxes)
    return [slab for slab in slabs if slab], belt.colour


def _traced(
    frame: Frame, optics: Optics, box: Box, step: int, belt: Background, threshold: float
) -> Segment | None:
    pixels = optics.flattened(frame.sampled(step, box), box, frame)
    box = box._replace(width=pixels.shape[1] * step, height=pixels.shape[0] * step)
    blobs = blobs_in(_slab_pixels(pixels, belt, threshold, frame.shares(box)), corners_only=True)
    if not blobs:
        return None
    outline = central_blob(blobs, pixels.shape)
    hull = cv2.convexHull(outline)
    area_px = (cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2) * step**2
    # A slab has straight sides: what is missing from them is a pale patch, or a second slab.
    if cv2.contourArea(outline) < 0.85 * cv2.contourArea(hull):
        return Segment(box, pixels, hull, area_px, None, Reason.TOUCHING)
    # The outermost samples are part belt, or the slab's side.
    mask = cv2.erode(filled([hull], pixels.shape), _SPECK)
    return Segment(box, pixels, hull, area_px, mask) if cv2.hasNonZero(mask) else None


def _whole_frame(frame: Frame, optics: Optics, step: int) -> Segment:
    pixels = optics.flattened(frame.sampled(step), frame.whole, frame)
    right, bottom = pixels.shape[1] - 1, pixels.shape[0] - 1
    corners = np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)], np.int32)
    mask = np.full(pixels.shape[:2], 255, np.uint8)
    return Segment(frame.whole, pixels, corners, frame.width * frame.height, mask)


def _belt_beside(rough: Array, face: Array) -> Background | None:
    """The belt, if part of the border is unlike the middle in a way that wood is not."""
    border = rough[*border_of(*rough.shape[:2])]
    unlike = plain_belt(face).contrast(border[None])[0][0]
    ranked = np.sort(unlike)
    most = ranked[-1 - len(ranked) // 30]
    if most < 2 * _FAINTEST:
        return None
    if ranked[len(ranked) // 5] > 0.6 * most:  # all round the slab
        return belt_around(rough)
    colour = _median_colour(border[unlike > 0.6 * most])
    # Sapwood and dark streaks are still the colour of wood.
    same_stuff = _warmth(colour) >= _WOOD_WARMTH or _same_stain(colour, face)
    return None if same_stuff and colour.sum() >= face.sum() / 3 else plain_belt(colour)


def _same_stain(colour: Array, face: Array) -> bool:
    """Whether both are plainly coloured, and in much the same hue."""
    one, other = ((each - each.mean()) / (each.mean() + 10) for each in (colour, face))
    strengths = np.linalg.norm(one), np.linalg.norm(other)
    return bool(min(strengths) > 2 * _WOOD_WARMTH and one @ other > 0.8 * np.prod(strengths))


def _slab_pixels(
    bgr: Array,
    belt: Background,
    threshold: float,
    span: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0),
) -> Array:
    mask = cv2.threshold(belt.contrast(bgr, span)[0], threshold, 255, cv2.THRESH_BINARY)[1]
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SPECK)


def _median_colour(pixels: Array) -> Array:
    ranked = np.sort(pixels.reshape(-1, 3), axis=0)
    return np.asarray(ranked[len(ranked) // 2], float)


def _contrast_of(colour: Array, belt: Background) -> float:
    return float(belt.contrast(colour.astype(np.uint8).reshape(1, 1, 3))[0][0, 0])


def _warmth(colour: Array) -> float:
    blue, _, red = colour.tolist()
    return float((red - blue) / (red + blue + 20))  # the 20 keeps a black belt's noise neutral


def _has_grain(rough: Array) -> bool:
    """Whether a grey surface has streaks broader than noise, dust or a belt's weave."""
    grey = cv2.medianBlur(cv2.cvtColor(rough, cv2.COLOR_BGR2GRAY), 3).astype(np.float32)
    streaks = np.abs(grey - cv2.blur(grey, (9, 9)))
    return bool(np.median(streaks) > 0.5 + _GRAIN_STRENGTH * grey.mean() / 2)
