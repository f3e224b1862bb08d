"""A camera frame or a photo. Only this file knows of Bayer mosaics and bit depth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, Colour, compiled


class PixelLayout(StrEnum):
    """How colours lie in memory. A Bayer layout is named for its first two pixels, as in PFNC."""

    BGR8 = "BGR8"
    RGB8 = "RGB8"
    BGRa8 = "BGRa8"
    RGBa8 = "RGBa8"
    Mono = "Mono"
    BayerRG = "BayerRG"
    BayerGR = "BayerGR"
    BayerGB = "BayerGB"
    BayerBG = "BayerBG"


class _Reading(NamedTuple):
    to_bgr: int | None
    channels: tuple[int, int, int] = (0, 0, 0)  # where blue, green and red are in a pixel
    mosaic: str = ""  # the colours of the first 2×2 pixels


_READINGS: dict[str, _Reading] = {
    PixelLayout.BGR8: _Reading(None, (0, 1, 2)),
    PixelLayout.RGB8: _Reading(cv2.COLOR_RGB2BGR, (2, 1, 0)),
    PixelLayout.BGRa8: _Reading(cv2.COLOR_BGRA2BGR, (0, 1, 2)),
    PixelLayout.RGBa8: _Reading(cv2.COLOR_RGBA2BGR, (2, 1, 0)),
    PixelLayout.Mono: _Reading(cv2.COLOR_GRAY2BGR),
    PixelLayout.BayerRG: _Reading(cv2.COLOR_BayerRGGB2BGR, mosaic="RGGB"),
    PixelLayout.BayerGR: _Reading(cv2.COLOR_BayerGRBG2BGR, mosaic="GRBG"),
    PixelLayout.BayerGB: _Reading(cv2.COLOR_BayerGBRG2BGR, mosaic="GBRG"),
    PixelLayout.BayerBG: _Reading(cv2.COLOR_BayerBGGR2BGR, mosaic="BGGR"),
}
_Taps = tuple[tuple[tuple[int, int], ...], ...]  # for each colour: (offset, sixteenths)


class Box(NamedTuple):
    """Part of a frame, in its pixels. It starts on even ones, where a mosaic's pattern does."""

    left: int
    top: int
    width: int
    height: int

    def moved(self, right_px: int, down_px: int) -> "Box":
        return self._replace(left=self.left + right_px, top=self.top + down_px)


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: Array  # rows × columns (× channels); uint16 above 8 bits. Never written to.
    layout: str = PixelLayout.BGR8
    bits: int = 8
    belt_colour: Colour | None = None  # of a photo cropped so closely that its border is no guide

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def is_mosaic(self) -> bool:
        return bool(_READINGS[self.layout].mosaic)

    @property
    def whole(self) -> Box:
        rows, columns = self.pixels.shape[:2]
        return Box(0, 0, columns, rows)

    def within(self, box: Box) -> "Frame":
        pixels = self.pixels[box.top : box.top + box.height, box.left : box.left + box.width]
        return Frame(np.ascontiguousarray(pixels), self.layout, self.bits)

    def box_around(self, rectangle: Sequence[int], step: int, margin: int = 0) -> Box:
        """What a rectangle in `sampled(step)` covers, with a margin of so many samples."""
        x, y, width, height = rectangle
        left, top = (max(0, (start - margin) * step) // 2 * 2 for start in (x, y))
        right = min(self.width, (x + width + margin) * step)
        bottom = min(self.height, (y + height + margin) * step)
        return Box(left, top, right - left, bottom - top)

    def shares(self, box: Box) -> tuple[float, float, float, float]:
        height, width = self.pixels.shape[:2]
        return box.left / width, box.top / height, box.width / width, box.height / height

    def edges_of(self, box: Box, within_px: int = 1) -> tuple[bool, ...]:
        """Whether the box reaches the frame's left, top, right and bottom."""
        right, bottom = self.width - box.left - box.width, self.height - box.top - box.height
        return tuple(gap < within_px for gap in (box.left, box.top, right, bottom))

    def bgr(self, box: Box | None = None) -> Array:
        """Every pixel as 8-bit BGR. It may be a view of the frame's own memory."""
        left, top, width, height = box or self.whole
        pixels = self.pixels[top : top + height, left : left + width]
        if self.bits > 8:
            pixels = cv2.convertScaleAbs(pixels, alpha=2.0 ** (8 - self.bits))
        conversion = _READINGS[self.layout].to_bgr
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)

    def write_bgr(self, into: Array) -> None:
        """As `bgr()`, into memory that is there already."""
        if self.bits == 8 and (conversion := _READINGS[self.layout].to_bgr) is not None:
            cv2.cvtColor(self.pixels, conversion, into)
        else:
            into[:] = self.bgr()

    def step_for(self, samples: int) -> int:
        """The step that leaves about so many samples along the longer side."""
        return max(1, 2 * round(max(self.width, self.height) / samples / 2))

    def sampled(self, step: int, box: Box | None = None) -> Array:
        """The mean of the middle 2×2 pixels in each square of `step`, which is 1 or even.

        The rest is never read, so the cost does not grow with the frame. A mosaic gives what its
        `bgr()` would, so a recipe taught from kept pictures sees the same grain on the line.
        """
        left, top, width, height = box or self.whole
        rows, columns = height // step, width // step
        if (step == 2 or (step > 2 and self.bits == 8)) and rows and columns and not self.is_mosaic:
            # Interpolating reads just those pixels, and only its result is converted.
            pixels = self.pixels[top : top + rows * step, left : left + columns * step]
            return Frame(cv2.resize(pixels, (columns, rows)), self.layout, self.bits).bgr()
        if step <= 2:
            return cv2.resize(self.bgr(box)[: rows * step, : columns * step], (columns, rows))
        # One kind of array, so that the loop is not compiled again for read-only buffers.
        values = np.ascontiguousarray(self.pixels).reshape(-1)
        values.flags.writeable = False
        across = values.size // (self.width * self.height)
        down = across * self.width
        taps = _taps(self.layout, step, down, across)
        samples = np.empty((rows, columns, 3), np.uint8)
        from_corner = values[top * down + left * across :]
        _sample(from_corner, taps, step * down, step * across, self.bits - 4, samples)
        return samples


@lru_cache(maxsize=64)
def _taps(layout: str, step: int, down: int, across: int) -> _Taps:
    """Bilinear demosaicing of a square's middle 2×2 pixels, and their mean, as one weighted sum."""
    _, channels, mosaic = _READINGS[layout]
    weights: list[Counter[int]] = [Counter() for _ in "BGR"]
    for y, x in product((step // 2 - 1, step // 2), repeat=2):
        for colour, channel, weight in zip("BGR", channels, weights, strict=True):
            sites = [(y, x)]
            if mosaic and mosaic[y % 2 * 2 + x % 2] != colour:
                around = product((y - 1, y, y + 1), (x - 1, x, x + 1))
                sites = [(v, u) for v, u in around if mosaic[v % 2 * 2 + u % 2] == colour]
            weight.update({v * down + u * across + channel: 4 // len(sites) for v, u in sites})
    most = max(map(len, weights))
    return tuple((*weight.items(), *[(0, 0)] * (most - len(weight))) for weight in weights)


@compiled
def _sample(values: Array, taps: _Taps, down: int, across: int, shift: int, samples: Array) -> None:
    blue, green, red = taps
    for y in range(samples.shape[0]):
        for x in range(samples.shape[1]):
            at = y * down + x * across
            samples[y, x, 0] = _weigh(values, at, blue, shift)
            samples[y, x, 1] = _weigh(values, at, green, shift)
            samples[y, x, 2] = _weigh(values, at, red, shift)


@compiled
def _weigh(values: Array, at: int, taps: tuple[tuple[int, int], ...], shift: int) -> int:
    total = 1 << (shift - 1)
    for offset, sixteenths in taps:
        total += sixteenths * values[np.uint64(at + offset)]  # unsigned: no test for wrapping
    return min(255, total >> shift)
