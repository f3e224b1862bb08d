"""A rough copy of the whole frame, and the belt as it shows there."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Box, Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.background import (
    Background,
    belt_like,
    plain_belt,
)
from sortd.vision.segment.masks import piece_mask, without_specks
from sortd.vision.segment.outlines import blobs_in
from sortd.vision.segment.patch import Patch

ROUGH_SAMPLES = 80  # along the frame
FINE_SAMPLES = 320
_COLOUR_STEP = 32  # levels to a cell, when counting which colours are common
_COMMON_SHARE = 0.08  # of the picture: the least that must show belt
_FEW_ON_BORDER, _MANY_ON_BORDER = 0.05, 0.3
_MANY_GAPS = 12
_BEND_REACH = 3  # points along an outline


def rough_copy(frame: Frame, optics: Optics) -> Array:
    return _sampled(frame, optics, ROUGH_SAMPLES)


def rough_overview(frame: Frame, optics: Optics, rough: Array, border: Background) -> Patch:
    return _overview(frame, optics, rough, ROUGH_SAMPLES, _belt_in(frame, optics, rough, border))


def fine_overview(rough: Patch) -> Patch:
    pixels = _sampled(rough.frame, rough.optics, FINE_SAMPLES)
    return _overview(rough.frame, rough.optics, pixels, FINE_SAMPLES, rough.belt)


def _overview(frame: Frame, optics: Optics, pixels: Array, samples: int, belt: Background) -> Patch:
    step = frame.step_for(samples)
    box = Box(0, 0, pixels.shape[1] * step, pixels.shape[0] * step)
    span = frame.shares(box if belt.scenery else frame.whole)
    return Patch(frame, optics, belt, box, pixels, *belt.contrast(pixels, span))


def _sampled(frame: Frame, optics: Optics, samples: int) -> Array:
    return optics.flattened(frame.sampled(frame.step_for(samples)), frame.whole, frame)


def _belt_in(frame: Frame, optics: Optics, rough: Array, border: Background) -> Background:
    if border.scenery:
        return border
    if frame.belt_colour:
        return plain_belt(np.array(frame.belt_colour))
    if not _is_crowded(rough, border):
        return border
    # Pieces may cover more of the picture than belt does, so a colour's share cannot tell which
    # is which. Shape can: pieces bulge, and the gaps between them are hollow.
    fine = _sampled(frame, optics, FINE_SAMPLES)
    rivals = [belt_like(rough, colour) for colour in _common_colours(fine[::3, ::3])]
    bulges = [_bulge(fine, rival) for rival in rivals]
    if max(bulges, default=0) <= 0:
        return border
    best = rivals[bulges.index(max(bulges))]
    is_alike = np.abs(np.subtract(best.colour, border.colour)).max() < _COLOUR_STEP
    return border if is_alike and border.noise <= 2 * best.noise + 2 else best


def _is_crowded(rough: Array, border: Background) -> bool:
    """Whether the border may be mostly pieces. What it takes for pieces are then the gaps."""
    if not _FEW_ON_BORDER < border.covered < _MANY_ON_BORDER:
        return border.covered >= _MANY_ON_BORDER
    return len(blobs_in(piece_mask(border, *border.contrast(rough)), dust_share=0)) > _MANY_GAPS


def _common_colours(bgr: Array) -> list[Array]:
    pixels, colours = bgr.reshape(-1, 3), []
    cells = pixels // _COLOUR_STEP @ (256 // _COLOUR_STEP) ** np.arange(3)
    least = _COMMON_SHARE * len(pixels)
    while len(pixels):
        colour = np.median(pixels[cells == np.bincount(cells).argmax()], axis=0)
        off = np.abs(pixels - colour).max(axis=1)
        if np.count_nonzero(off <= _COLOUR_STEP / 2) < least:
            break
        colours.append(colour)
        pixels, cells = pixels[off > _COLOUR_STEP], cells[off > _COLOUR_STEP]
    return colours


def _bulge(bgr: Array, belt: Background) -> int:
    """How much more of the outlines that this belt gives curves outward than inward."""
    mask = without_specks(piece_mask(belt, *belt.contrast(bgr)))
    bulge = 0
    for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) > 8 * _BEND_REACH:
            points = outline[:, 0, 0] + 1j * outline[:, 0, 1]
            arriving = points - np.roll(points, _BEND_REACH)
            leaving = np.roll(arriving, -_BEND_REACH)
            bulge += int(np.sign((arriving * leaving.conj()).imag).sum())
    return bulge
