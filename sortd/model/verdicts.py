"""What vision says of a frame, and of each outline in it."""

from dataclasses import dataclass

from sortd.model.reasons import Reason
from sortd.model.slabs import SlabReport
from sortd.model.windows import Window


@dataclass(frozen=True, slots=True)
class Verdict:
    frame_id: int
    timestamp_ns: int  # the camera's own; it names the frame in records and kept pictures
    taken: Window | None  # None while the camera's clock cannot be trusted
    arrived_s: float
    vision_s: float
    recipe_version: str | None
    class_name: str | None  # None if rejected
    best: str | None
    confidence: float
    lane: str | None  # None for the default lane
    reason: Reason | None  # why it was rejected
    length_mm: float | None  # along the belt; None if there is no piece, or it runs out of view
    centre_px: tuple[float, float] | None = None  # of its outline, in the frame's own pixels
    slab: SlabReport | None = None
    in_part: bool = False  # the line cannot see a whole slab, so this is of the part in view
    unlikeness: float = 0.0  # from -1 if it is pictured like those taught, to 1 if it is not


@dataclass(frozen=True, slots=True)
class Detection:
    """One outline. Places are from the frame's centre, and rise with the pixels' numbers."""

    verdict: Verdict
    start_mm: float  # along the belt
    end_mm: float
    centre_mm: float  # of its area
    left_mm: float  # across the belt
    right_mm: float
    open_start: bool = False  # it runs out of the frame there, so the piece's own end is not seen
    open_end: bool = False
    centre_across_mm: float = 0.0  # of its area, on a wide belt

    @property
    def off_centre_mm(self) -> float:
        """From the frame's centre to its nearer end. Below zero if it lies over the centre."""
        return max(self.start_mm, -self.end_mm)


@dataclass(frozen=True, slots=True)
class JudgedFrame:
    """Vision's one answer to each frame."""

    blank: Verdict  # for belt that has no outline: `no-piece`, or why the frame was not judged
    view_mm: float  # along the belt
    detections: tuple[Detection, ...] = ()
