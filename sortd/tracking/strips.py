"""For pieces that outrun the view: places each of their pictures, and gathers what vision joins.

The result is one frame as long as the piece, which the survey then takes like any other.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from sortd.model.reasons import Reason
from sortd.model.strips import JudgedBelt
from sortd.model.verdicts import Detection, JudgedFrame
from sortd.protocol.blocks import PulseMode
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.client import Pulsing
from sortd.tracking.gates.sweeps import switching_delay_s
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import Span

# Vision knows that a piece has ended by the bare belt after it. The rest is for `camera.distance`.
BARE_BELT_MM = 15.0
LEAST_SHARE_OF_VIEW = 0.4
AS_THE_BELT = -1  # the direction of a frame whose places rise as the belt's do
MOST_WAITING_OUTLINES = 1000


def bare_belt_mm(line: Line) -> float:
    """How much more than a shadow must be pictured, at each end."""
    return BARE_BELT_MM + 1.5 * line.belt.max_speed_mm_per_s * switching_delay_s(line)


def pulsing_for(line: Line, view_mm: float) -> Pulsing:
    """Pictures that overlap enough to show a piece's ends, or one pulse ahead of its front."""
    if line.camera.sensor == "line":
        stretch_mm = min(line.belt.shortest_piece_mm, line.camera.distance_mm / 2)
        return Pulsing(PulseMode.FRONTS, stretch_mm, stretch_mm / 2 + bare_belt_mm(line))
    stretch_mm = max(view_mm - 2 * bare_belt_mm(line), LEAST_SHARE_OF_VIEW * view_mm)
    return Pulsing(PulseMode.SHADOWS, stretch_mm)


class Strips:
    def __init__(self, line: Line, belt: BeltMotion) -> None:
        self._line = line
        self._belt = belt
        self._growing: Shadow | None = None
        self._unjudged: deque[Shadow] = deque()
        self._outlines: deque[Detection] = deque(maxlen=MOST_WAITING_OUTLINES)
        self._judged: JudgedBelt | None = None

    @property
    def reported_to_mm(self) -> float:
        """A shadow is on the map only once it has ended."""
        return (
            self._growing.span.start_mm - self._growing.edge_doubt_mm if self._growing else math.inf
        )

    def start_again(self) -> None:
        self._judged = None
        self._unjudged.clear()
        self._outlines.clear()

    def join(self, stretch: Shadow) -> Iterator[Shadow]:
        """The shadow that this stretch shows to have ended, if any."""
        if not stretch.cut_at_lead and self.has_ended(stretch.span.start_mm):
            yield from self.end()
        whole = self._growing or replace(stretch, pieces=[])
        whole.span, whole.seen_s = whole.span.joined(stretch.span), stretch.seen_s
        whole.cut_at_trail = stretch.cut_at_trail
        self._growing = whole

    def has_ended(self, clear_to_mm: float) -> bool:
        """A beam that clears for less than vision needs to part two pieces has only flickered."""
        whole = self._growing
        if whole is None or whole.cut_at_trail:
            return False
        is_past = clear_to_mm > whole.span.end_mm + bare_belt_mm(self._line)
        return is_past or whole.epoch != self._belt.epoch

    def end(self) -> Iterator[Shadow]:
        if whole := self._growing:
            self._growing = None
            whole.pulse_mm = whole.span.centre_mm + self._line.camera.distance_mm
            self._unjudged.append(whole)
            yield whole

    def on_judged(self, judged: JudgedBelt) -> None:
        self._judged = judged
        self._outlines += judged.detections

    def matches(self) -> Iterator[Match]:
        """A frame for each shadow that vision has looked past."""
        while self._unjudged:
            shadow = self._unjudged[0]
            if shadow.awaits_frame:
                if not self._judged or self._judged.judged_to_mm < self._end_mm(shadow):
                    return
                yield Match(self._frame_of(shadow, self._judged), [shadow], 0.0, is_sure=True)
            self._unjudged.popleft()

    def _end_mm(self, shadow: Shadow) -> float:
        """An outline that reaches the shadow's end is enough, without the belt after it."""
        end_mm = shadow.span.end_mm - shadow.edge_doubt_mm - BARE_BELT_MM
        is_there = self._outlines and self._outlines[-1].end_mm >= end_mm
        # A line-scan run goes on past the slab, and may have drifted.
        is_run = self._line.camera.sensor == "line"
        past_mm = bare_belt_mm(self._line) if is_run else BARE_BELT_MM / 2
        return -math.inf if is_there else shadow.span.end_mm + past_mm

    def _frame_of(self, shadow: Shadow, judged: JudgedBelt) -> JudgedFrame:
        view, centre_mm = shadow.span.widened(bare_belt_mm(self._line)), shadow.span.centre_mm
        while self._outlines and self._outlines[0].end_mm < view.start_mm:
            self._outlines.popleft()
        shown = tuple(
            replace(
                each,
                start_mm=each.start_mm - centre_mm,
                end_mm=each.end_mm - centre_mm,
                centre_mm=each.centre_mm - centre_mm,
            )
            for each in self._outlines
            if view.meets(Span(each.start_mm, each.end_mm))
        )
        # Vision cuts a piece wherever a picture is missing, and the parts are not pieces.
        if broken := [each.verdict for each in shown if each.verdict.reason is Reason.NO_FRAME]:
            return JudgedFrame(broken[0], view.length_mm)
        return JudgedFrame(judged.blank, view.length_mm, shown)
