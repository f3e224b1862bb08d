"""Follows where vision's present reading of a line-scan run began, for each piece's record.

Vision learns the bare belt anew after each gap, so a verdict rests on all the lines since then.
"""

import math

from sortd.model.records import LinesRead
from sortd.model.strips import JudgedBelt


class UnbrokenLines:
    def __init__(self, mm_per_line: float) -> None:
        self._mm_per_line = mm_per_line
        self._judged_from_mm = self._from_mm = -math.inf

    def follow(self, judged: JudgedBelt) -> list[LinesRead | None]:
        """What was read for each of its detections."""
        block_mm = judged.first_line_mm
        if block_mm is None or judged.judged_from_mm == -math.inf:
            return [None] * len(judged.detections)
        if judged.judged_from_mm != self._judged_from_mm:
            self._judged_from_mm = self._from_mm = judged.judged_from_mm
        gap = next((each for each in judged.unjudged if not each.was_read), None)
        if gap is None:
            return [LinesRead(self._y(self._from_mm - block_mm))] * len(judged.detections)
        before = LinesRead(self._y(self._from_mm - block_mm), self._y(gap.start_mm - block_mm))
        after = LinesRead(self._y(gap.end_mm - block_mm))
        self._from_mm = gap.end_mm
        return [before if each.centre_mm < gap.end_mm else after for each in judged.detections]

    def _y(self, from_block_mm: float) -> int:
        return round(from_block_mm / self._mm_per_line)
