"""Places a frame on the belt: roughly by its pulse's count, then exactly by the fork's edges.

Every place that fits is tried, so a frame that could lie in two is never taken for either.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sortd.model.verdicts import Detection, JudgedFrame
from sortd.tracking.piece import Shadow
from sortd.tracking.spans import Span, runs

# The camera loses pale rims that the fork sees. No tolerance in the line file widens this, since
# what it lets through is a second piece.
RIM_MM = 1.0
RIM_SHARE = 0.12
# How far a well measured `camera.distance` can be out, and a roughly measured one.
CALIBRATION_MM = 2.0
CALIBRATION_SHARE_OF_VIEW = 0.03
ROUGH_SHARE_OF_VIEW = 0.25
SAME_PLACE_MM = 1.5
# The fork sees an edge between outlines that lie apart, and may between any that do not overlap.
APART_MM = 0.2
OVERLAPPING_MM = -0.5


class Placement(NamedTuple):
    centre_mm: float  # the place under the frame's centre
    doubt_mm: float  # either way

    @property
    def span(self) -> Span:
        return Span(self.centre_mm - self.doubt_mm, self.centre_mm + self.doubt_mm)


def unseen_mm(shadow: Shadow) -> float:
    """How much of a shadow may lack an outline, with no second piece hiding there."""
    return RIM_MM + RIM_SHARE * shadow.span.length_mm + 2 * shadow.edge_doubt_mm


def along_belt(detection: Detection, sign: int) -> Span:
    """Its places, if the frame's centre were at 0. An end that is out of view is infinite."""
    start_mm = -math.inf if detection.open_start else detection.start_mm
    end_mm = math.inf if detection.open_end else detection.end_mm
    return Span(-end_mm, -start_mm) if sign > 0 else Span(start_mm, end_mm)


class Placing:
    """The places at which one frame would explain one shadow."""

    def __init__(
        self,
        frame: JudgedFrame,
        shadow: Shadow,
        sign: int,
        pulsed_at: Placement,
        stray_mm: float,
        is_measured: bool,
    ) -> None:
        """A frame that is not this pulse's own, or that noise triggered, may be `stray_mm` off.

        `is_measured` says that earlier frames have shown where the camera really is.
        """
        self._shadow = shadow
        self._view_mm = frame.view_mm
        self._outlines = [along_belt(each, sign) for each in frame.detections]
        self._centre_mm = pulsed_at.centre_mm
        self._rough_mm = 0.0 if is_measured else ROUGH_SHARE_OF_VIEW * frame.view_mm
        calibration_mm = max(CALIBRATION_MM, CALIBRATION_SHARE_OF_VIEW * frame.view_mm)
        self._by_count = Placement(pulsed_at.centre_mm, pulsed_at.doubt_mm + calibration_mm).span
        self.doubt_mm = max(pulsed_at.doubt_mm, stray_mm) + calibration_mm

    @property
    def view(self) -> Span:
        """All the belt that the frame may show."""
        return Placement(self._centre_mm, self._view_mm / 2 + self.doubt_mm).span

    def fits(self) -> list[Placement]:
        """By the best evidence that gives any. Only two edges can outweigh the count."""
        within = (
            Placement(self._centre_mm, self.doubt_mm).span
            if self._shadow.is_whole
            else self._by_count
        )
        return (
            self._by_edges(within, APART_MM)
            or self._by_edges(within, OVERLAPPING_MM)
            or list(self._by_cover(self._by_count))
        )

    def rough_fits(self) -> list[Placement]:
        """For a `camera.distance` that was only roughly measured."""
        within = Placement(self._centre_mm, self.doubt_mm + self._rough_mm).span
        return self._by_edges(within, APART_MM) if self._shadow.is_whole else []

    def among(
        self, fits: list[Placement], shadows: Sequence[Shadow], are_all: bool
    ) -> list[Placement]:
        """Those that also explain the neighbours' shadows, with the fewest outlines left over."""
        fits = [fit for fit in fits if all(self._covers(shadow, fit) for shadow in shadows)]
        if not are_all:
            return fits
        left_over = [self._count_left_over(fit, shadows) for fit in fits]
        return [fit for fit, count in zip(fits, left_over, strict=True) if count == min(left_over)]

    def agreed(self, fits: list[Placement]) -> Placement | None:
        """The one place that they all name."""
        if not fits:
            return None
        centres_mm = [fit.centre_mm for fit in fits]
        if max(centres_mm) - min(centres_mm) > SAME_PLACE_MM + self._shadow.edge_doubt_mm:
            return None
        lowest_mm = min(fit.centre_mm - fit.doubt_mm for fit in fits)
        highest_mm = max(fit.centre_mm + fit.doubt_mm for fit in fits)
        return Placement((lowest_mm + highest_mm) / 2, (highest_mm - lowest_mm) / 2)

    def _by_edges(self, within: Span, gap_mm: float) -> list[Placement]:
        return [
            fit
            for fit in self._edge_fits(runs(self._outlines, gap_mm))
            if within.start_mm <= fit.centre_mm <= within.end_mm and self._covers(self._shadow, fit)
        ]

    def _edge_fits(self, groups: list[Span]) -> Iterator[Placement]:
        """Lays the ends of outlines on those of the shadow's edges that are a piece's own."""
        shadow = self._shadow
        by_lead = [shadow.span.start_mm - each.start_mm for each in groups]
        by_trail = [shadow.span.end_mm - each.end_mm for each in groups]
        if shadow.is_whole:
            for first, lead_mm in enumerate(by_lead):
                for trail_mm in by_trail[first:]:
                    if (apart_mm := abs(lead_mm - trail_mm)) <= unseen_mm(shadow):
                        doubt_mm = abs(shadow.edge_doubt_mm - apart_mm / 2)
                        yield Placement((lead_mm + trail_mm) / 2, doubt_mm)
        elif not (shadow.cut_at_lead and shadow.cut_at_trail):
            for centre_mm in by_trail if shadow.cut_at_lead else by_lead:
                yield Placement(centre_mm, shadow.edge_doubt_mm + RIM_MM / 2)

    def _by_cover(self, within: Span) -> Iterator[Placement]:
        """For a shadow inside a longer outline: a beam that flickered, or a slab that outruns."""
        seen = self._shadow.span
        is_whole = self._shadow.is_whole
        for run in self._outlines if is_whole else runs(self._outlines, unseen_mm(self._shadow)):
            possible = Span(seen.end_mm - run.end_mm, seen.start_mm - run.start_mm)
            if possible.length_mm >= 0:
                possible = possible.widened(RIM_MM + self._shadow.edge_doubt_mm).shared(within)
            if possible.length_mm >= 0:
                yield Placement(possible.centre_mm, possible.length_mm / 2)

    def _covers(self, shadow: Shadow, fit: Placement) -> bool:
        """Whether outlines lie on as much of the shadow as the frame shows."""
        slack_mm = unseen_mm(shadow) + (0 if shadow is self._shadow else fit.doubt_mm)
        half_mm = self._view_mm / 2
        shown = shadow.span.moved(-fit.centre_mm).shared(Span(-half_mm, half_mm))
        if shown.length_mm <= slack_mm and shadow is not self._shadow:
            return True
        return any(run.widened(slack_mm).holds(shown) for run in runs(self._outlines, slack_mm))

    def _count_left_over(self, fit: Placement, shadows: Sequence[Shadow]) -> int:
        seen = [each.span.moved(-fit.centre_mm).widened(each.edge_doubt_mm) for each in shadows]
        return sum(not any(map(outline.meets, seen)) for outline in self._outlines)
