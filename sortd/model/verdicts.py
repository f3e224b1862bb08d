"""What vision says of a piece."""

from dataclasses import dataclass

from sortd.model.reasons import Reason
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
