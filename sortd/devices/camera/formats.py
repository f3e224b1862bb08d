"""The pixel formats that sortd reads, and how a buffer becomes a frame without a copy."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from sortd.model.errors import CameraError
from sortd.vision.imaging.frame import Frame, PixelLayout

# "RGB8Packed" is only an old name for RGB8. Mono and Bayer formats of that name really are packed.
_NAME = re.compile(
    r"(?P<order>RGBa?|BGRa?|Bayer(?:RG|GR|GB|BG)|Mono)(?P<bits>8|10|12|14|16)(?P<packed>Packed)?",
    re.IGNORECASE,
)
_LAYOUTS = {layout.removesuffix("8").lower(): layout for layout in PixelLayout}


@dataclass(frozen=True)
class PixelFormat:
    layout: PixelLayout
    channels: int
    bits: int

    @property
    def pixel_bytes(self) -> int:
        return self.channels * (1 if self.bits == 8 else 2)

    def view(
        self, memory: bytes, width: int, height: int, row_padding: int = 0, offset: int = 0
    ) -> Frame:
        sample_bytes = self.pixel_bytes // self.channels
        strides = (width * self.pixel_bytes + row_padding, self.pixel_bytes, sample_bytes)
        axes = 2 if self.channels == 1 else 3
        shape = (height, width, self.channels)[:axes]
        pixels = np.ndarray(shape, f"<u{sample_bytes}", memory, offset, strides[:axes])
        return Frame(pixels, self.layout, self.bits)

    def blank(self, width: int, height: int) -> Frame:
        return self.view(bytes(width * height * self.pixel_bytes), width, height)


@cache
def _parse(name: str) -> PixelFormat | None:
    if not (match := _NAME.fullmatch(name)):
        return None
    order = match["order"].lower()
    channels = len(order) if order.startswith(("rgb", "bgr")) else 1
    if match["packed"] and channels == 1:
        return None
    return PixelFormat(_LAYOUTS[order], channels, int(match["bits"]))


def format_named(name: str) -> PixelFormat:
    if (pixel_format := _parse(name)) is None:
        raise CameraError(
            f"sortd cannot read the pixel format {name}",
            "Choose RGB, BGR, RGBa, Bayer or Mono, at 8 bits or unpacked 10 to 16.",
            "camera.pixel_format",
        )
    return pixel_format


def best_format(present: str, offered: tuple[str, ...]) -> str:
    """The camera's present format if it shows colour, else the colour one that is least to send."""

    def drawbacks(name: str) -> tuple[bool, bool, bool, int]:
        if (parsed := _parse(name)) is None:
            return True, True, name != present, 0
        return False, parsed.layout is PixelLayout.Mono, name != present, parsed.pixel_bytes

    return min(offered or (present,), key=drawbacks)
