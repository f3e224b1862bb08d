"""Tells vision where each picture of a strip lies, and checks what comes back."""

import math
from collections import Counter
from collections.abc import Callable

from sortd.model.strips import FramePlaced, JudgedBelt, NewStrip
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.monitors.lost_lines import LostLines
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Shadow


class StripPlacer:
    """A line-scan run is started again once it is `most_drift_mm` out, or has jumped."""

    def __init__(
        self,
        line: Line,
        belt: BeltMotion,
        counters: Counter[str],
        to_vision: Callable[[FramePlaced | NewStrip], None],
        most_drift_mm: float,
    ) -> None:
        self._line = line
        self._belt = belt
        self._counters = counters
        self._to_vision = to_vision
        self._lost_lines = LostLines(line, belt, most_drift_mm)
        self._unchecked: JudgedBelt | None = None
        self._pulsed_at_mm = 0.0
        self._epoch_known_s = math.inf
        self.strip = 0

    @property
    def run_mm(self) -> float:
        """How long the line-scan camera's run has been."""
        return self._belt.position_mm - self._pulsed_at_mm if self._unchecked else 0.0

    def start_strip(self) -> None:
        """No later picture joins an earlier one, and a line-scan camera waits for a pulse."""
        self.strip += 1
        self._unchecked = None
        self._lost_lines.start_again()
        self._to_vision(NewStrip(self.strip))

    def start_epoch(self) -> None:
        self._epoch_known_s = self._belt.read_at.latest_s if self._belt.boot else math.inf
        self._lost_lines.start_epoch()
        self.start_strip()

    def on_reply(self) -> None:
        if self._line.camera.sensor == "line":
            self._lost_lines.on_reply()

    def place(self, match: Match) -> bool:
        """By its count alone, so the frame must surely be that pulse's. Says whether it was."""
        stretch = match.shadows[0]
        if not match.is_sure or not self._has_good_count(stretch):
            return False
        stretch.awaits_frame, self._pulsed_at_mm = False, stretch.pulse_mm
        shows_front = stretch.cut_at_trail and not stretch.cut_at_lead
        centre_mm = stretch.pulse_mm - self._line.camera.distance_mm
        self._to_vision(FramePlaced(self.strip, match.frame.blank.frame_id, centre_mm, shows_front))
        return True

    def checked(self, judged: JudgedBelt) -> JudgedBelt | None:
        """What can now be used. Only the next block's stamp shows that a block lacks no line."""
        if judged.strip != self.strip:
            return None
        if judged.first_line_mm is None:
            return judged
        if self._lost_lines.has_lost_its_place(judged):
            self._counters["runs-misplaced"] += 1
            self.start_strip()
            return None
        checked, self._unchecked = self._unchecked, judged
        return checked

    def _has_good_count(self, stretch: Shadow) -> bool:
        """A stretch keeps the epoch that it began in. On a wide belt only its pulse matters."""
        if self._belt.is_in_epoch_of(stretch):
            return True
        pulsed = stretch.pulsed
        return self._line.is_wide and pulsed is not None and pulsed.earliest_s > self._epoch_known_s
