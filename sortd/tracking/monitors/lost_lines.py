"""Notices a line-scan run whose line numbers no longer keep step with the encoder's count.

A camera that misses a line says nothing, and a wide belt's run never ends by itself.
"""

from collections import deque

from sortd.model.strips import JudgedBelt
from sortd.settings.line import Line
from sortd.tracking.gates.sweeps import Speeds
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import ANYWHERE, Span

PULSES_KEPT = 16
NEAR_A_PULSE_S = 0.005  # further off, the speed's own doubt would hide a lost millimetre


class LostLines:
    """Makers stamp a block at different moments, so it only asks that the difference stays put."""

    def __init__(self, line: Line) -> None:
        self._slack_mm = line.belt.tolerance_mm / 4
        self._pulses: deque[Shadow] = deque(maxlen=PULSES_KEPT)
        self._difference = ANYWHERE  # of the count at a block's stamp, less its first line's place

    def start_again(self) -> None:
        self._pulses.clear()
        self._difference = ANYWHERE

    def add_pulse(self, stretch: Shadow) -> None:
        self._pulses.append(stretch)

    def has_lost_its_place(self, judged: JudgedBelt, speeds: Speeds) -> bool:
        taken = judged.blank.taken
        if judged.first_line_mm is None or taken is None:
            return False
        for stretch in reversed(self._pulses):
            pulsed = stretch.pulsed
            if pulsed and abs(taken.latest_s - pulsed.latest_s) < NEAR_A_PULSE_S:
                since_s = taken.earliest_s - pulsed.latest_s, taken.latest_s - pulsed.earliest_s
                run_mm = [each_s * speed for each_s in since_s for speed in speeds]
                run = Span(min(run_mm), max(run_mm)).widened(self._slack_mm)
                difference = run.moved(stretch.pulse_mm - judged.first_line_mm)
                self._difference = self._difference.shared(difference)
                break
        return self._difference.length_mm < 0
