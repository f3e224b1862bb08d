"""Pieces' surfaces as planes of floats, with nothing of the belt left in them."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.batch import Batch, Sheet, blank_batch, blank_sheet, copy_box, member
from sortd.vision.imaging.compiled import Array, compiled, f32

LIGHTNESS, REDNESS, YELLOWNESS, COVER = range(4)


class Surfaces(NamedTuple):
    """Lightness, redness, yellowness, and cover: 1 on the piece. All are 0 off it."""

    planes: Batch  # each is 4 × rows × columns
    margin: int  # empty rows and columns all round: as far as a filter may reach, with no edge test

    @classmethod
    def of(cls, pixels: Batch, masks: Sheet, gains: Array, margin: int = 2) -> "Surfaces":
        """A row of `gains` multiplies a piece's blue, green and red."""
        return cls(_filled(pixels, masks, gains, margin), margin)

    def halved(self, margin: int = 1) -> "Surfaces":
        return Surfaces(_halved(self.planes, self.margin, margin), margin)

    def depths(self) -> Sheet:
        """How far each pixel lies inside its outline. Only one pixel of the margin is there."""
        covers = _covers(self.planes, self.margin - 1)
        return Sheet(cv2.distanceTransform(covers.pixels, cv2.DIST_L2, 3), covers.lefts)


@compiled
def _blank(sizes: Array, margin: int) -> Batch:
    shapes = np.full((len(sizes), 3), 4)
    shapes[:, 1:] = sizes + 2 * margin
    return blank_batch(shapes, np.float32)


@compiled
def _filled(pixels: Batch, masks: Sheet, gains: Array, margin: int) -> Batch:
    surfaces = _blank(pixels.shapes[:, :2], margin)
    for n in range(len(gains)):
        (rows, columns, _), planes = pixels.shapes[n], member(surfaces, n)
        # With its margin it is one long row, and only long rows run in vectors.
        inside = np.zeros(planes[0].shape, np.uint8)
        copy_box(masks.pixels, (0, masks.lefts[n]), inside, (margin, margin), (rows, columns))
        bgr = np.zeros((len(inside), 3 * inside.shape[1]), np.uint8)
        own = member(pixels, n).reshape(rows, 3 * columns)
        copy_box(own, (0, 0), bgr, (margin, 3 * margin), own.shape)
        _fill(bgr.ravel(), inside.ravel(), gains[n], planes.reshape(4, -1))
    return surfaces


@compiled
def _fill(bgr: Array, inside: Array, gains: Array, planes: Array) -> None:
    blue_gain, green_gain, red_gain = f32(gains[0]), f32(gains[1]), f32(gains[2])
    lightness, redness, yellowness, cover = planes[0], planes[1], planes[2], planes[3]
    for i in range(len(inside)):
        on = f32(inside[i] > 0)
        blue, green = blue_gain * f32(bgr[3 * i]), green_gain * f32(bgr[3 * i + 1])
        red = red_gain * f32(bgr[3 * i + 2])
        # Lab's axes, near enough, in levels and with no cube roots.
        lightness[i] = on * (f32(0.1) * blue + f32(0.6) * green + f32(0.3) * red)
        redness[i] = on * (f32(0.3) * blue - green + f32(0.7) * red)
        yellowness[i] = on * (f32(0.7) * green + f32(0.3) * red - blue)
        cover[i] = on


@compiled
def _halved(surfaces: Batch, inset: int, margin: int) -> Batch:
    halves = _blank(surfaces.shapes[:, 1:] // 2 - inset, margin)
    halves.values[:] = 0
    for n in range(len(surfaces.shapes)):
        _halve(member(surfaces, n), inset, member(halves, n), margin)
    return halves


@compiled
def _halve(planes: Array, inset: int, halved: Array, margin: int) -> None:
    for plane in range(3, -1, -1):  # cover first: a cell counts only if all of it is on the piece
        for y in range(halved.shape[1] - 2 * margin):
            upper = planes[plane, inset + 2 * y, inset:]
            lower = planes[plane, inset + 2 * y + 1, inset:]
            line, cover = halved[plane, margin + y, margin:], halved[COVER, margin + y, margin:]
            for x in range(halved.shape[2] - 2 * margin):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                mean = f32(0.25) * total
                line[x] = np.floor(mean) if plane == COVER else mean * cover[x]


@compiled
def _covers(surfaces: Batch, inset: int) -> Sheet:
    sheet = blank_sheet(surfaces.shapes[:, 1:] - 2 * inset)
    for n in range(len(surfaces.shapes)):
        cover = member(surfaces, n)[COVER]
        size = cover.shape[0] - 2 * inset, cover.shape[1] - 2 * inset
        copy_box(cover, (inset, inset), sheet.pixels, (0, sheet.lefts[n]), size)
    return sheet
