"""A piece's surface as planes of floats, with nothing of the belt left in them."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, f32

LIGHTNESS, REDNESS, YELLOWNESS, COVER = range(4)


class Surface(NamedTuple):
    """Lightness, redness, yellowness, and cover: 1 on the piece. All are 0 off it."""

    planes: Array  # 4 × rows × columns
    margin: int  # empty rows and columns all round: as far as a filter may reach, with no edge test

    @classmethod
    def of(cls, pixels: Array, mask: Array, gains: Array, margin: int = 2) -> "Surface":
        """`gains` multiply blue, green and red."""
        return cls(_filled(np.ascontiguousarray(pixels), mask, gains, margin), margin)

    def halved(self, margin: int = 1) -> "Surface":
        return Surface(_halved(self.planes, self.margin, margin), margin)

    def depth(self) -> Array:
        """How far each pixel lies inside the outline."""
        cover = self.planes[COVER].astype(np.uint8)
        return np.asarray(cv2.distanceTransform(cover, cv2.DIST_L2, 3))


@compiled
def _blank(rows: int, columns: int, margin: int) -> Array:
    return np.zeros((4, rows + 2 * margin, columns + 2 * margin), np.float32)


@compiled
def _filled(pixels: Array, mask: Array, gains: Array, margin: int) -> Array:
    planes = _blank(mask.shape[0], mask.shape[1], margin)
    blue_gain, green_gain, red_gain = f32(gains[0]), f32(gains[1]), f32(gains[2])
    for y in range(mask.shape[0]):
        line, inside, row = pixels[y].reshape(-1), mask[y], y + margin
        lightness, redness = planes[LIGHTNESS, row, margin:], planes[REDNESS, row, margin:]
        yellowness, cover = planes[YELLOWNESS, row, margin:], planes[COVER, row, margin:]
        for x in range(len(inside)):
            on = f32(inside[x] > 0)
            blue, green = blue_gain * f32(line[3 * x]), green_gain * f32(line[3 * x + 1])
            red = red_gain * f32(line[3 * x + 2])
            # Lab's axes, near enough, in levels and with no cube roots.
            lightness[x] = on * (f32(0.1) * blue + f32(0.6) * green + f32(0.3) * red)
            redness[x] = on * (f32(0.3) * blue - green + f32(0.7) * red)
            yellowness[x] = on * (f32(0.7) * green + f32(0.3) * red - blue)
            cover[x] = on
    return planes


@compiled
def _halved(planes: Array, inset: int, margin: int) -> Array:
    columns = planes.shape[2] // 2 - inset
    halved = _blank(planes.shape[1] // 2 - inset, columns, margin)
    for plane in range(3, -1, -1):  # cover first: a cell counts only if all of it is on the piece
        for y in range(halved.shape[1] - 2 * margin):
            upper = planes[plane, inset + 2 * y, inset:]
            lower = planes[plane, inset + 2 * y + 1, inset:]
            line, cover = halved[plane, margin + y, margin:], halved[COVER, margin + y, margin:]
            for x in range(columns):
                total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                mean = f32(0.25) * total
                line[x] = np.floor(mean) if plane == COVER else mean * cover[x]
    return halved
