"""Turns shadows and frames into judged pieces on the belt map."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, JudgedFrame
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.sweeps import frame_delays_s
from sortd.tracking.mounting import Direction, Offset
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Piece, Shadow
from sortd.tracking.placing import RIM_MM, Placement, Placing, along_belt, unseen_mm

MISSES_TO_DOUBT_OFFSET = 10  # in a row: someone may have knocked the camera


def central(frame: JudgedFrame) -> Detection | None:
    """The outline nearest to the frame's centre, along the belt."""
    return min(frame.detections, key=lambda each: each.off_centre_mm, default=None)


class Reading(NamedTuple):
    """A frame taken one way round."""

    sign: int
    at: Placement | None  # None if it fits in several places


class Survey:
    def __init__(
        self,
        line: Line,
        belt: BeltMotion,
        belt_map: BeltMap,
        counters: Counter[str],
        direction: Direction,
    ) -> None:
        self._line = line
        self._belt = belt
        self._map = belt_map
        self._counters = counters
        self._direction = direction
        self._offset = Offset()
        self._misses = 0
        self._matches: deque[Match] = deque()
        soonest_s, latest_s = frame_delays_s(line)
        self._delay_doubt_s = (latest_s - soonest_s) / 2

    def add(self, match: Match) -> None:
        self._matches.append(match)

    def has_frame_for(self, shadow: Shadow) -> bool:
        return any(shadow in match.shadows for match in self._matches)

    def pieces(self, decided_to_mm: float) -> Iterator[Piece]:
        """The newly judged. A frame past `decided_to_mm` may wait for its neighbours' shadows."""
        while self._matches:
            match = self._matches[0]
            # Any of these pulses bounds where the frame lies, so the oldest in need of one will do.
            shadow = next((each for each in match.shadows if each.awaits_frame), None)
            can_wait = shadow is not None and shadow.span.centre_mm > decided_to_mm
            readings = self._readings(shadow, match, can_wait) if shadow else []
            if readings is None:
                return
            self._matches.popleft()
            if shadow:
                yield from self._explain(shadow, match, readings)
            else:
                self._counters["frames-extra"] += 1

    def _by_count_mm(self, shadow: Shadow) -> float:
        return shadow.pulse_mm - self._line.camera.distance_mm

    def _readings(self, shadow: Shadow, match: Match, can_wait: bool) -> list[Reading] | None:
        """One for each way round that the frame fits. None if it is too early to say."""
        frame, direction, offset = match.frame, self._direction, self._offset
        centre_mm = self._by_count_mm(shadow) + (offset.mean_mm if offset.is_known else 0)
        speed_mm_per_s = self._belt.likely_speeds.highest
        pulsed_at = Placement(centre_mm, speed_mm_per_s * self._delay_doubt_s)
        stray_mm = speed_mm_per_s * match.doubt_s
        tries_both = not direction.is_proven and len(frame.detections) > 1
        signs = (1, -1) if tries_both else (direction.sign or 1,)
        readings = []
        for sign in signs:
            placing = Placing(frame, shadow, sign, pulsed_at, stray_mm, offset.is_known)
            fits = placing.fits()
            is_in_doubt = (
                placing.doubt_mm > self._line.belt.shortest_piece_mm
                or not placing.agreed(fits)
                or (tries_both and direction.sign is None)
            )
            if frame.detections and (is_in_doubt or tries_both):
                all_reported = self._belt.reported_to_mm >= placing.view.end_mm
                if is_in_doubt and can_wait and not all_reported:
                    return None
                neighbours = self._map.shadows_on(placing.view)
                are_all = all_reported and self._belt.watched_from_mm < placing.view.start_mm
                fits = placing.among(fits or placing.rough_fits(), neighbours, are_all)
            if fits:
                readings.append(Reading(sign, placing.agreed(fits)))
        if tries_both and len(readings) == 1:
            self._vote(readings[0].sign)
        sure = [each for each in readings if each.sign == direction.sign]
        return sure if direction.sign else readings

    def _vote(self, sign: int) -> None:
        before = self._direction.sign
        self._direction.vote(sign)
        if self._direction.sign != before:
            self._offset = Offset()

    def _explain(self, shadow: Shadow, match: Match, readings: list[Reading]) -> list[Piece]:
        frame = match.frame
        placed = [(sign, at) for sign, at in readings if at]
        if not readings or len(placed) < len(readings):
            return self._without_a_place(shadow, match, is_ambiguous=bool(readings))
        sign, at = placed[0]
        self._misses = 0
        if self._direction.sign:
            at = self._sharpened(shadow, match, at)
        else:
            # The frame could be mirrored, which matters unless one outline makes the whole shadow.
            owns = {_own_outlines(shadow, frame, *each) for each in placed}
            own = min(owns, key=len)
            if len(owns) > 1 or len(own) != 1 or not _is_all_of(shadow, own[0]):
                return self._map.give_up(shadow, Reason.TOUCHING, count=max(1, len(own)))
            frame = JudgedFrame(frame.blank, frame.view_mm, own)
        return self._map.add_frame(shadow, frame, sign, at)

    def _sharpened(self, shadow: Shadow, match: Match, by_edges: Placement) -> Placement:
        """The count places a frame better than a scanned fork, so long as the two agree."""
        offset, by_count_mm = self._offset, self._by_count_mm(shadow)
        at = by_edges
        if offset.is_known:
            doubt_mm = offset.doubt_mm + self._belt.speed_mm_per_s * self._delay_doubt_s
            doubt_mm += 0.5 / self._line.belt.counts_per_mm
            # The frame may be that of any pulse near it.
            places_mm = [self._by_count_mm(each) + offset.mean_mm for each in match.shadows]
            nearest_mm = min(places_mm, key=lambda place_mm: abs(place_mm - by_edges.centre_mm))
            by_count = Placement(nearest_mm, doubt_mm)
            if not by_count.span.meets(by_edges.span):
                # Noise triggered the camera, or the beam flickered: either could be wrong.
                both = by_count.span.joined(by_edges.span)
                at = Placement(both.centre_mm, both.length_mm / 2)
            elif doubt_mm < by_edges.doubt_mm:
                at = by_count
        if match.is_sure and shadow.is_whole and by_edges.doubt_mm <= unseen_mm(shadow) / 2:
            offset.add(by_edges.centre_mm - by_count_mm)
        return at

    def _without_a_place(self, shadow: Shadow, match: Match, is_ambiguous: bool) -> list[Piece]:
        frame = match.frame
        if not frame.detections and (match.is_sure or frame.blank.reason is not Reason.NO_PIECE):
            return self._map.give_up(shadow, None, frame.blank)
        self._misses += 1
        if self._misses == MISSES_TO_DOUBT_OFFSET:
            self._offset = Offset()
        if is_ambiguous or not match.is_sure:
            self._counters["frames-ambiguous"] += 1
            return self._map.give_up(shadow, Reason.CROWDED)
        nearest = central(frame)
        others = [each for each in self._map.pieces_on(shadow.span) if each.shadow is not shadow]
        verdict = (
            nearest.verdict if nearest and not others and _could_be_in(shadow, nearest) else None
        )
        return self._map.give_up(shadow, Reason.TOO_LONG, verdict)


def _own_outlines(
    shadow: Shadow, frame: JudgedFrame, sign: int, at: Placement
) -> tuple[Detection, ...]:
    seen = shadow.span.moved(-at.centre_mm)
    return tuple(each for each in frame.detections if along_belt(each, sign).mostly_meets(seen))


def _could_be_in(shadow: Shadow, outline: Detection) -> bool:
    """It lies at the frame's centre, and is no longer than the shadow."""
    longest_mm = shadow.span.length_mm + 2 * shadow.edge_doubt_mm + RIM_MM
    is_short_enough = not shadow.is_whole or outline.end_mm - outline.start_mm <= longest_mm
    return is_short_enough and outline.start_mm <= 0 <= outline.end_mm


def _is_all_of(shadow: Shadow, outline: Detection) -> bool:
    """And no more: the outline is no longer than the shadow, unless it runs out of view."""
    longest_mm = shadow.span.length_mm + unseen_mm(shadow)
    return shadow.is_whole and not longest_mm < along_belt(outline, 1).length_mm < math.inf
