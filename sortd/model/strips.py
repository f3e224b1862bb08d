"""What control and vision tell each other where pictures are joined into a strip of belt.

Vision answers each frame with a `JudgedFrame` that has no outlines, and keeps the pixels. Control
pairs it with its pulse, and says where it lies. Places here are the belt's own.
"""

import math
from dataclasses import dataclass

from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, Verdict


@dataclass(frozen=True, slots=True)
class Picturing:
    """From vision, ahead of each set-up that it loads."""

    strip_view_mm: float | None = None  # a frame's length along the belt; None if none are joined


@dataclass(frozen=True, slots=True)
class NewStrip:
    """From control: the count cannot be trusted, so no later picture joins an earlier one."""

    strip: int


@dataclass(frozen=True, slots=True)
class FramePlaced:
    """From control. A frame that it cannot place gets no answer."""

    strip: int
    frame_id: int
    centre_mm: float  # for a line-scan camera, the place of the first line of the run
    shows_front: bool  # a piece begins in it and runs on out of it, which tells the way of travel


@dataclass(frozen=True, slots=True)
class UnjudgedBelt:
    """A length of a wide belt on which anything may lie."""

    start_mm: float
    end_mm: float
    reason: Reason
    was_read: bool = False  # so the lines run on through it, and the bare belt is learned from it


@dataclass(frozen=True, slots=True)
class JudgedBelt:
    """From vision: the pieces that have now been seen whole, and how far it has looked."""

    strip: int
    # Every slab that ends before this place has been reported, and on a wide belt every piece
    # that begins before it.
    judged_to_mm: float
    blank: Verdict  # for a shadow that has no outline
    detections: tuple[Detection, ...] = ()
    unjudged: tuple[UnjudgedBelt, ...] = ()
    # Where this reading of a wide belt began. It moves on if vision or the camera starts again.
    judged_from_mm: float = -math.inf
    first_line_mm: float | None = None  # of the line-scan block that `blank` stands for
