"""What a search for pieces gives, whatever the product."""

from collections.abc import Callable
from typing import NamedTuple

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Box


class Segment(NamedTuple):
    box: Box  # the part of the frame that `pixels` shows
    pixels: Array
    outline: Array  # in `pixels`
    area_px: float  # in the frame's own pixels
    mask: Array | None  # of the pixels to describe; None if it has a flaw
    flaw: Reason | None = None
    clump_share: float = 1.0  # its share of the clump that it was parted from
    has_edge: Callable[[], bool] = lambda: True  # a call, since a lone piece is spared the test


Search = tuple[list[Segment], Colour | None]  # and the belt's colour, if any belt is in view
