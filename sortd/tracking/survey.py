"""Turns shadows and frames into judged pieces on the belt map."""

import math
from collections import Counter, deque
from collections.abc import Iterator

from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, JudgedFrame
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.direction import Direction
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Piece, Shadow
from sortd.tracking.placing import Placement, Placing, along_belt, unseen_mm


def central(frame: JudgedFrame) -> Detection | None:
    """The outline nearest to the frame's centre, along the belt."""
    return min(frame.detections, key=lambda each: max(each.start_mm, -each.end_mm), default=None)


class Survey:
    def __init__(
        self, line: Line, belt: BeltMotion, belt_map: BeltMap, counters: Counter[str]
    ) -> None:
        self._line = line
        self._belt = belt
        self._map = belt_map
        self._counters = counters
        self._direction = Direction(line.camera.direction)
        self._matches: deque[Match] = deque()

    def add(self, match: Match) -> None:
        self._matches.append(match)

    def pieces(self) -> Iterator[Piece]:
        """The newly judged. A frame that needs its neighbours' shadows waits for them."""
        while self._matches:
            match = self._matches[0]
            # Any of these pulses bounds where the frame lies, so the oldest in need of one will do.
            shadow = next((each for each in match.shadows if each.awaits_frame), None)
            pieces = self._explain(shadow, match) if shadow else []
            if pieces is None:
                return
            self._matches.popleft()
            yield from pieces

    def _explain(self, shadow: Shadow, match: Match) -> list[Piece] | None:
        """None if it is too early to say."""
        sign = self._direction.sign
        placing = Placing(match.frame, shadow, sign or 1, self._pulsed_at(shadow, match))
        fits = placing.fits()
        at = placing.agreed(fits)
        could_be_a_neighbour = placing.doubt_mm > self._line.belt.shortest_piece_mm
        if match.frame.detections and (at is None or could_be_a_neighbour):
            if self._belt.reported_to_mm < placing.view.end_mm:
                return None
            neighbours = self._map.shadows_on(placing.view)
            fits = fits or placing.fits(roughly=True)
            if sign or len(neighbours) == 1:
                at = placing.agreed(placing.among(fits, neighbours))
            else:
                at = placing.agreed(fits) if match.is_sure else None
        if at is None:
            return self._without_a_place(shadow, match, is_ambiguous=bool(fits))
        self._learn_direction(shadow, match.frame, sign or 1, at)
        if sign is None:
            return self._without_direction(shadow, match.frame, at)
        shadow.awaits_frame = False
        return self._map.add_frame(shadow, match.frame, sign, at)

    def _pulsed_at(self, shadow: Shadow, match: Match) -> Placement:
        """Noise can trigger a camera too, so the frame may be anywhere that its time allows."""
        centre_mm = shadow.pulse_mm - self._line.camera.distance_mm
        return Placement(centre_mm, self._belt.likely_speeds.highest * match.doubt_s)

    def _without_a_place(self, shadow: Shadow, match: Match, is_ambiguous: bool) -> list[Piece]:
        frame = match.frame
        if not frame.detections and (match.is_sure or frame.blank.reason is not Reason.NO_PIECE):
            return self._map.give_up(shadow, None, frame.blank)
        if is_ambiguous or not match.is_sure:
            self._counters["frames-ambiguous"] += 1
            return self._map.give_up(shadow, Reason.CROWDED)
        nearest = central(frame)
        is_its_own = nearest and nearest.start_mm <= 0 <= nearest.end_mm
        verdict = nearest.verdict if nearest and is_its_own else None
        return self._map.give_up(shadow, Reason.TOO_LONG, verdict)

    def _without_direction(self, shadow: Shadow, frame: JudgedFrame, at: Placement) -> list[Piece]:
        """The frame could be mirrored, which matters unless one outline makes the whole shadow."""
        seen = shadow.span.moved(-at.centre_mm)
        own = tuple(each for each in frame.detections if along_belt(each, 1).mostly_meets(seen))
        if len(own) != 1 or not shadow.is_whole:
            count = len(own) if shadow.is_whole else 1
            return self._map.give_up(shadow, Reason.TOUCHING, count=count)
        if seen.length_mm + unseen_mm(shadow) < along_belt(own[0], 1).length_mm < math.inf:
            return self._map.give_up(shadow, Reason.TOO_LONG)
        shadow.awaits_frame = False
        return self._map.add_frame(shadow, JudgedFrame(frame.blank, frame.view_mm, own), 1, at)

    def _learn_direction(
        self, shadow: Shadow, frame: JudgedFrame, sign: int, at: Placement
    ) -> None:
        seen = shadow.span
        before = self._map.shadows_on(seen.moved(-frame.view_mm / 2).joined(seen))
        before = [each for each in before if each.span.end_mm < seen.start_mm]
        if before and shadow.is_whole:
            self._direction.observe(
                frame,
                own_mm=sign * (at.centre_mm - seen.centre_mm),
                ahead_mm=seen.centre_mm - before[-1].span.end_mm,
                doubt_mm=shadow.edge_doubt_mm + at.doubt_mm,
            )
