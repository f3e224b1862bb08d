"""Pieces all over a wide belt. There is no fork, so only belt that vision has judged is watched."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from sortd.model.reasons import Reason
from sortd.model.records import LinesRead
from sortd.model.states import LineState
from sortd.model.strips import JudgedBelt
from sortd.model.verdicts import Detection
from sortd.protocol.blocks import Output, PulseMode
from sortd.settings.line import Line
from sortd.tracking.gates.client import Pulsing
from sortd.tracking.gates.sweeps import frame_delays_s
from sortd.tracking.lookouts.lookout import Lookout, Surroundings
from sortd.tracking.lookouts.second_pass import still_on_belt_mm
from sortd.tracking.lookouts.unbroken_lines import UnbrokenLines
from sortd.tracking.monitors.blind_belt import BlindBelt
from sortd.tracking.piece import Piece, Shadow
from sortd.tracking.placing import Placement
from sortd.tracking.spans import Span
from sortd.tracking.tracker import Orders

STRETCH_MM = 50.0  # between a line-scan camera's pulses, and the most that one stand-in covers
SHARE_OF_VIEW = 0.8  # between an area camera's
MOST_WAITING = 1000  # of vision's answers, for a silent controller. More become a gap.
CRUMB_SHARE = 0.5  # of the shortest piece's length


def wide_pulsing(line: Line, view_mm: float | None) -> Pulsing:
    """Only the first pulse starts a line-scan run. The others are there to start it again."""
    if line.camera.sensor == "line" or view_mm is None:
        return Pulsing(PulseMode.ALWAYS, STRETCH_MM)
    return Pulsing(PulseMode.ALWAYS, SHARE_OF_VIEW * view_mm)


class WideLookout(Lookout):
    """Belt that was not judged lies on the map as stand-ins, each as wide as the belt."""

    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._line, self._belt, self._map = around.line, around.belt, around.belt_map
        self._placer = around.new_placer(most_drift_mm=0.0)
        self._blind = BlindBelt(around.line, around.alarms, around.counters)
        self._lines = UnbrokenLines(around.line.mm_per_line)
        self._judged: deque[tuple[JudgedBelt, Shadow]] = deque()  # with the newest stretch then
        self._view_mm = 0.0
        self._newest = Shadow(0, 0, 0.0, None)  # records are placed from this stretch's lead
        self._state = LineState.STARTING
        self._known_to_mm = -math.inf  # all that begins before this place is on the map
        self._given_up_to_mm = -math.inf
        self._fed_from_mm = math.inf
        soonest_s, latest_s = frame_delays_s(around.line)
        self._delay_doubt_s = (latest_s - soonest_s) / 2

    @property
    def is_watching(self) -> bool:
        return self._known_to_mm > self._given_up_to_mm

    def change_picturing(self, strip_view_mm: float | None) -> Pulsing:
        self._view_mm = strip_view_mm or 0.0
        self._placer.start_strip()
        return wide_pulsing(self._line, strip_view_mm)

    def take(self, stretch: Shadow) -> None:
        if self._belt.is_in_epoch_of(stretch):
            self._newest = stretch

    def lose_stretches(self, following: Shadow | None = None) -> None:
        """No piece is lost with them. A picture that cannot be placed leaves unjudged belt."""

    def on_reply(self, orders: Orders) -> None:
        self._state = orders.state
        self._placer.on_reply()
        if orders.state is LineState.STOPPED:
            self._fed_from_mm = math.inf
        elif orders.outputs & Output.FEEDER:
            self._fed_from_mm = min(self._fed_from_mm, self._belt.position_mm)
        self._belt.reported_to_mm = self._known_to_mm

    def on_judged(self, judged: JudgedBelt) -> None:
        if checked := self._placer.checked(judged):
            self._judged.append((checked, self._newest))
        if len(self._judged) > MOST_WAITING:
            self._judged.clear()
            self._placer.start_strip()

    def pieces(self, decided_to_mm: float, now_s: float) -> Iterator[Piece]:
        for match in self._around.pairing.matches():
            if not self._placer.place(match) and self._line.camera.sensor == "line":
                self._placer.start_strip()  # none of that run's blocks could be placed either
        while self._judged and self._is_vouched_for(self._judged[0][0]):
            yield from self._map_judged(*self._judged.popleft(), now_s)
        overdue_mm = max(decided_to_mm, self._belt.position_mm - self._line.last_gate_mm)
        if self._belt.boot and self._known_to_mm < overdue_mm:
            yield from self._give_up_to(overdue_mm + STRETCH_MM / 2, Reason.NO_FRAME, now_s)
        self._belt.reported_to_mm = self._known_to_mm

    def start_epoch(self, reason: Reason) -> Iterator[Piece]:
        """What has yet to reach the camera can still be watched, unless it was there before."""
        belt = self._belt
        self._judged.clear()
        self._placer.start_epoch()
        recorded_to_mm = self._known_to_mm if self._newest.boot == belt.boot else -math.inf
        recorded_to_mm = still_on_belt_mm(recorded_to_mm, belt)
        self._known_to_mm = max(recorded_to_mm, belt.position_mm - self._line.camera.distance_mm)
        self._given_up_to_mm = belt.watched_from_mm = belt.reported_to_mm = self._known_to_mm
        if self._fed_from_mm < math.inf:
            self._fed_from_mm = -math.inf
            self._record_as(self._new_shadow(self._newest.seen_s), reason)
        return iter(())

    def _is_vouched_for(self, judged: JudgedBelt) -> bool:
        """Whether the controller has said that no count was lost, from a stretch's lead to here.

        A run of lines goes on while the link is silent, and shows nothing of a stall.
        """
        belt, first_mm = self._belt, judged.first_line_mm
        counted_to_mm = belt.position_mm - self._line.camera.distance_mm
        is_counted = first_mm is None or first_mm + self._view_mm <= counted_to_mm
        return is_counted and belt.is_in_epoch_of(self._newest)

    def _map_judged(self, judged: JudgedBelt, nearest: Shadow, now_s: float) -> Iterator[Piece]:
        """All is on the map before any of it is handed on, so no neighbour is overlooked."""
        pieces = self._give_up_to(judged.judged_from_mm, Reason.NO_FRAME, now_s)
        shadow = self._new_shadow(judged.blank.arrived_s, nearest)
        pieces += [
            self._add_outline(shadow, each, lines)
            for each, lines in zip(judged.detections, self._lines.follow(judged), strict=True)
            if each.end_mm > self._given_up_to_mm
        ]
        if shadow.pieces:
            self.sightings += 1
            self._around.to_record(shadow)
        for unjudged in judged.unjudged:
            span = Span(max(unjudged.start_mm, self._given_up_to_mm), unjudged.end_mm)
            pieces += self._add_unjudged(span, unjudged.reason, now_s)
        if not judged.unjudged and judged.judged_to_mm > self._known_to_mm:
            self._blind.on_judged()
        self._known_to_mm = max(self._known_to_mm, judged.judged_to_mm)
        return iter(pieces)

    def _add_outline(self, shadow: Shadow, detection: Detection, lines: LinesRead | None) -> Piece:
        doubt_mm = self._belt.speed_mm_per_s * self._delay_doubt_s
        doubt_mm += 0.5 / self._line.belt.counts_per_mm
        # A stand-in has already been sent on its way for the belt under its front.
        doubt = Reason.LATE if detection.start_mm < self._given_up_to_mm else None
        piece = self._map.add_outline(shadow, detection, Placement(0.0, doubt_mm), doubt)
        piece.lines_read = lines
        # So short an outline at the edge of a gap may be a piece's tip, or only a crumb.
        is_short = piece.place.length_mm < CRUMB_SHARE * self._line.belt.shortest_piece_mm
        piece.is_part_of_a_gap = is_short and detection.verdict.reason is Reason.NO_FRAME
        return piece

    def _give_up_to(self, place_mm: float, reason: Reason, now_s: float) -> list[Piece]:
        if place_mm <= self._known_to_mm:
            return []
        span = Span(self._known_to_mm, place_mm)
        self._known_to_mm = self._given_up_to_mm = place_mm
        return self._add_unjudged(span, reason, now_s)

    def _add_unjudged(self, span: Span, reason: Reason, now_s: float) -> list[Piece]:
        if span.length_mm <= 0:
            return []
        shadow = self._new_shadow(now_s)
        # After a long silence, most of it is already past every gate.
        start_mm = max(span.start_mm, self._belt.position_mm - self._line.last_gate_mm - STRETCH_MM)
        while start_mm < span.end_mm:
            part = Span(start_mm, min(start_mm + STRETCH_MM, span.end_mm))
            self._map.add_unjudged(shadow, part, reason)
            start_mm = part.end_mm
        if span.end_mm > self._fed_from_mm:
            shadow.span = span
            self._record_as(shadow, reason)
            self._blind.on_unjudged(span.length_mm, reason, self._state)
        return list(shadow.pieces)

    def _new_shadow(self, seen_s: float, nearest: Shadow | None = None) -> Shadow:
        return replace(
            nearest if nearest and self._belt.is_in_epoch_of(nearest) else self._newest,
            seen_s=seen_s,
            span=Span(0.0, 0.0),
            edge_doubt_mm=0.0,
            state=self._state,
            awaits_frame=False,
            pieces=[],
        )

    def _record_as(self, shadow: Shadow, gap_cause: Reason) -> None:
        shadow.gap_cause = gap_cause
        self._around.to_record(shadow)
