"""Learns which way pieces move in the picture, from where the piece before shows up in it."""

from sortd.model.verdicts import JudgedFrame

VOTES_TO_KNOW = 6
MOST_VOTES = 12
EDGE_SLACK_MM = 1.5


class Direction:
    """The line file's word counts as just enough votes, so that a wrong one is soon overruled."""

    def __init__(self, stated: int | None) -> None:
        self._votes = (stated or 0) * VOTES_TO_KNOW

    @property
    def sign(self) -> int | None:
        """1 if pieces move towards higher pixel numbers, -1 if lower; None until it is known."""
        if abs(self._votes) < VOTES_TO_KNOW:
            return None
        return 1 if self._votes > 0 else -1

    def observe(self, frame: JudgedFrame, own_mm: float, ahead_mm: float, doubt_mm: float) -> None:
        """The fork saw the last piece end `ahead_mm` in front of what the frame has at `own_mm`."""
        slack_mm = EDGE_SLACK_MM + doubt_mm
        if abs(own_mm) + ahead_mm + slack_mm > frame.view_mm / 2:
            return
        outlines = frame.detections
        higher = any(abs(each.start_mm - own_mm - ahead_mm) < slack_mm for each in outlines)
        lower = any(abs(own_mm - each.end_mm - ahead_mm) < slack_mm for each in outlines)
        self._votes = max(-MOST_VOTES, min(MOST_VOTES, self._votes + higher - lower))
