"""What the sensor makes of a scene: region, brightness and pixel format."""

import re
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

# The codes of the Pixel Format Naming Convention.
PIXEL_FORMATS = {
    "BGR8": 0x02180015,
    "RGB8": 0x02180014,
    "RGBa8": 0x02200016,
    "BayerGR8": 0x01080008,
    "BayerRG8": 0x01080009,
    "BayerGB8": 0x0108000A,
    "BayerBG8": 0x0108000B,
    "BayerRG10": 0x0110000D,
    "BayerGB12": 0x01100012,
    "BayerBG16": 0x01100031,
    "RGB12": 0x0230001A,
    "Mono8": 0x01080001,
    "Mono12": 0x01100005,
    "Mono10Packed": 0x010C0004,
}
_FROM_BGR = {"RGB": cv2.COLOR_BGR2RGB, "RGBa": cv2.COLOR_BGR2RGBA, "Mono": cv2.COLOR_BGR2GRAY}
_MOSAICS = {"BayerRG": "RGGB", "BayerGR": "GRBG", "BayerGB": "GBRG", "BayerBG": "BGGR"}


@dataclass(frozen=True)
class Readout:
    pixel_format: str
    region: tuple[int, int, int, int]  # x, y, width, height
    gains: tuple[float, float, float]  # blue, green, red
    row_padding: int

    @property
    def payload_bytes(self) -> int:
        _, _, width, height = self.region
        bits_per_pixel = PIXEL_FORMATS[self.pixel_format] >> 16 & 0xFF
        return (width * bits_per_pixel // 8 + self.row_padding) * height

    def expose(self, scene: Pixels, brightness: float) -> Pixels:
        x, y, width, height = self.region
        view = scene[y : y + height, x : x + width]
        if brightness == 1 and self.gains == (1, 1, 1):
            return view
        gains = brightness * np.array(self.gains)
        levels = np.rint(np.arange(256)[:, None, None] * gains).clip(0, 255).astype(np.uint8)
        return np.asarray(cv2.LUT(view, levels))

    def encode(self, bgr: Pixels) -> Pixels:
        """The bytes on the wire, one row of the array to a row of the picture."""
        layout, bits, packed = re.split(r"(\d+)", self.pixel_format)
        if layout in _MOSAICS:
            samples = np.empty(bgr.shape[:2], np.uint8)
            for (row, column), colour in zip(np.ndindex(2, 2), _MOSAICS[layout], strict=True):
                samples[row::2, column::2] = bgr[row::2, column::2, "BGR".index(colour)]
        else:
            samples = bgr if layout == "BGR" else np.asarray(cv2.cvtColor(bgr, _FROM_BGR[layout]))
        if packed:  # two pixels' high bytes, with their low bits in a byte between them
            left, right = samples[:, 0::2], samples[:, 1::2]
            samples = np.dstack([left, np.zeros_like(left), right])
        elif bits != "8":
            samples = (samples.astype(np.uint16) << (int(bits) - 8)).view(np.uint8)
        rows = np.ascontiguousarray(samples).reshape(len(bgr), -1)
        return np.pad(rows, ((0, 0), (0, self.row_padding))) if self.row_padding else rows
