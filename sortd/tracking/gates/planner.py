"""Finds each piece a stroke that is sure of it, and can touch nothing meant for another lane."""

import math
from heapq import heappop, heappush
from itertools import count

from sortd.model.reasons import Reason
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.aiming import Aiming
from sortd.tracking.gates.firings import Firings
from sortd.tracking.gates.schedule import Stroke
from sortd.tracking.piece import Piece, Stage
from sortd.tracking.spans import ANYWHERE, Span, clear_around

# Commands go out this early, to ride out a pause of the PC. Earlier ones would only fill the queue.
EARLIEST_S = 0.3
# Each try costs a search, and little changes until near the gate: it waits this share of the rest.
RETRY_SHARE = 0.75
QUEUE_RETRY_SHARE = 0.5
SOONEST_RETRY_S = 0.008
LARGEST_GROUP = 4


class Planner:
    """A piece that cannot be fired at is tried again nearer to its gate.

    By then the belt has less room to change its speed, and a sensor may have seen a neighbour go.
    """

    def __init__(
        self, belt: BeltMotion, belt_map: BeltMap, aiming: Aiming, firings: Firings
    ) -> None:
        self._belt = belt
        self._map = belt_map
        self._aiming = aiming
        self._firings = firings
        self._due: list[tuple[float, int, Piece, Reason]] = []  # a heap, by position
        self._order = count()
        # How far past the fork a piece must be decided, so that a reject gate can still take it.
        self.decide_within_mm = math.inf

    def request(self, piece: Piece) -> None:
        self._put_off(piece, 0.0, Reason.LATE)

    def give_up(self, reason: Reason) -> list[Piece]:
        left = [piece for _, _, piece, _ in self._due if piece.stage is Stage.WAITING]
        self._due.clear()
        for piece in left:
            piece.leave(reason)
        return left

    def plan(self, now_s: float) -> list[Piece]:
        """Commands what it can, and returns the pieces that it has had to leave."""
        due, left = [], []
        while self._due and self._due[0][0] <= self._belt.position_mm:
            due.append(heappop(self._due))
        for _, _, piece, reason in due:
            if piece.stage is Stage.WAITING and (refusal := self._try(piece, reason, now_s)):
                piece.leave(refusal)
                left.append(piece)
        return left

    def _put_off(self, piece: Piece, by_mm: float, reason: Reason) -> None:
        """`reason` is the one that stands if time runs out."""
        heappush(self._due, (self._belt.position_mm + by_mm, next(self._order), piece, reason))

    def _try(self, piece: Piece, reason: Reason, now_s: float) -> Reason | None:
        """Commands the piece or puts it off, unless it returns why the piece must be left."""
        lane, belt = piece.earned_lane, self._belt
        assert lane is not None
        to_firing_mm = self._aiming.to_firing_mm(lane, piece.aim)
        decided_in_mm = piece.aim.start_mm + self.decide_within_mm - belt.position_mm
        spare_mm = min(to_firing_mm - self._aiming.last_call_mm, decided_in_mm)
        if to_firing_mm <= 0:
            return reason
        if not belt.speed_mm_per_s:
            self._put_off(piece, 0.0, reason)
            return None
        early_mm = to_firing_mm - EARLIEST_S * belt.speed_mm_per_s
        if self._aiming.notice_mm < early_mm < decided_in_mm:
            self._put_off(piece, early_mm, reason)
            return None
        is_unwatched = self._aiming.swept_to_mm(lane, piece.aim) > belt.reported_to_mm
        if is_unwatched and spare_mm > self._aiming.notice_mm:
            self._put_off(piece, 0.0, reason)
            return None
        if not self._firings.has_room(is_urgent=spare_mm <= 2 * self._aiming.notice_mm):
            stroke, group, hindrance = None, [piece], Reason.QUEUE_FULL
        else:
            stroke, group, hindrance = self._search(piece, lane, piece.aim)
        is_last_resort = stroke is None and hindrance is Reason.CROWDED and spare_mm <= 0
        if is_last_resort:
            stroke, group = self._likely_stroke(piece, lane), [piece]
        if hindrance is Reason.OUT_OF_REACH:
            return hindrance
        if stroke and self._is_watched(stroke.sweep):
            self._aiming.schedules[lane].add(stroke)
            self._firings.add(stroke, group, now_s, if_late=reason, may_miss=is_last_resort)
        elif (decided_in_mm if stroke else spare_mm) <= 0:
            return reason if hindrance is Reason.LATE else hindrance
        else:
            # The fork's next report can come at any moment. Anything else takes a while to change.
            self._put_off(piece, 0.0 if stroke else self._retry_mm(spare_mm, hindrance), hindrance)
        return None

    def _retry_mm(self, spare_mm: float, hindrance: Reason) -> float:
        share = QUEUE_RETRY_SHARE if hindrance is Reason.QUEUE_FULL else RETRY_SHARE
        return max(share * spare_mm, min(spare_mm, SOONEST_RETRY_S * self._belt.speed_mm_per_s))

    def _search(
        self, piece: Piece, lane: str, aim: Span
    ) -> tuple[Stroke | None, list[Piece], Reason]:
        """A stroke for the piece alone, or else for it and its nearest neighbours of that lane.

        The reason is what stands in the way, or would if the stroke were not sent.
        """
        schedule, bank = self._aiming.schedules[lane], self._aiming.banks[lane]
        after_mm = self._aiming.earliest_place_mm(lane)
        group, aim_across = [piece], piece.aim_across
        while True:
            nozzles = bank.covering(aim_across)
            if not nozzles.covers.holds(aim_across):
                return None, group, Reason.OUT_OF_REACH if len(group) == 1 else Reason.CROWDED
            ballistics = self._aiming.ballistics(lane, aim)
            free = schedule.fit(ballistics, aim, ANYWHERE, after_mm, nozzles)
            if free is None:
                is_late = schedule.fit(ballistics, aim, nozzles=nozzles) is not None
                return None, group, Reason.LATE if is_late else Reason.GATE_BUSY
            if len(group) > 1 and not free.covers.holds(aim):
                return None, group, Reason.CROWDED
            searched = free.sweep.widened(free.sweep.length_mm)
            near = self._map.pieces_on(searched, nozzles.sweep)
            others = [each for each in near if each not in group and _is_in_the_way(each, lane)]
            watched = searched.shared(Span(self._belt.watched_from_mm, math.inf))
            clear = clear_around(aim, [each.extent for each in others], watched)
            if clear.holds(free.sweep):
                return free, group, Reason.CROWDED
            if stroke := schedule.fit(ballistics, aim, clear, after_mm, nozzles):
                return stroke, group, Reason.CROWDED
            if free.sweep.start_mm <= self._belt.watched_from_mm:
                return None, group, Reason.UNWATCHED
            touched = [each for each in others if each.extent.meets(free.sweep)]
            partner = next((each for each in touched if _waits_for(each, lane)), None)
            if partner is None or len(group) == LARGEST_GROUP:
                return None, group, Reason.CROWDED
            group.append(partner)
            aim, aim_across = aim.joined(partner.aim), aim_across.joined(partner.aim_across)

    def _likely_stroke(self, piece: Piece, lane: str) -> Stroke | None:
        """One that misses if the scan comes at its worst, but still touches no neighbour.

        A miss must be harmless, so there is none while a reject gate guards the end of the belt.
        """
        give_mm = self._aiming.likely_give_mm
        if not give_mm or self.decide_within_mm < math.inf:
            return None
        stroke, group, _ = self._search(piece, lane, piece.aim.widened(-give_mm))
        if stroke is None or len(group) > 1 or not self._is_watched(stroke.sweep):
            return None
        piece.give_reason(Reason.CROWDED)
        return stroke

    def _is_watched(self, sweep: Span) -> bool:
        return sweep.end_mm < self._belt.reported_to_mm and not self._map.is_glimpsed(sweep)


def _is_in_the_way(piece: Piece, lane: str) -> bool:
    """A piece that this gate is to take anyway is not, nor one that a sensor saw taken."""
    if piece.stage is Stage.COMMANDED:
        return piece.lane != lane
    return not (piece.is_gone or (piece.is_taken and piece.lane == lane))


def _waits_for(piece: Piece, lane: str) -> bool:
    return piece.stage is Stage.WAITING and piece.earned_lane == lane
