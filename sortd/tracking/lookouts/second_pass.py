"""A reversal brings back pieces whose records say that they rode on, so none is sorted again."""

import math

from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.piece import Piece, Shadow

LONGEST_INFEED_MM = 5000.0  # from a belt's start to its fork


def still_on_belt_mm(place_mm: float, belt: BeltMotion) -> float:
    """That place, or the belt's start if a reversal has taken it further back."""
    return min(place_mm, belt.position_mm + LONGEST_INFEED_MM)


class SecondPass:
    """The belt that the fork had reported before this epoch."""

    def __init__(self, belt: BeltMotion) -> None:
        self._belt = belt
        self._boot = 0  # places cannot be compared across a restart
        self._reported_to_mm = self._ends_at_mm = -math.inf

    def start_epoch(self) -> None:
        if self._boot != self._belt.boot:
            self._boot, self._reported_to_mm = self._belt.boot, -math.inf
        self._ends_at_mm = self._reported_to_mm = still_on_belt_mm(self._reported_to_mm, self._belt)

    def note(self, shadow: Shadow) -> None:
        if shadow.boot == self._boot:
            self._reported_to_mm = max(self._reported_to_mm, shadow.span.end_mm)
            if not self._belt.is_in_epoch_of(shadow):  # its report came after its epoch had ended
                self.start_epoch()

    def holds(self, piece: Piece) -> bool:
        return piece.place.centre_mm < self._ends_at_mm
