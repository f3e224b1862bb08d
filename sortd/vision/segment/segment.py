"""What a search for the piece gives, whatever the product."""

from collections.abc import Sequence
from typing import NamedTuple

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Box


class Segment(NamedTuple):
    box: Box  # the part of the frame that `pixels` shows
    pixels: Array
    mask: Array
    bounds: Sequence[int]  # the left, top, width and height of what the mask covers
    outline: Array  # in `pixels`
    flaw: Reason | None = None


Search = tuple[Segment | None, Colour | None]  # and the belt's colour, if any belt is in view
