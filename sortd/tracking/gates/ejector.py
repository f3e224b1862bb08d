"""The reject gate of a recipe that keeps the end of the belt: it fires at all that is in doubt."""

import math
from bisect import insort
from operator import attrgetter

from sortd.model.reasons import Reason
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.aiming import Aiming
from sortd.tracking.gates.banks import Nozzles
from sortd.tracking.gates.firings import Firings
from sortd.tracking.gates.schedule import Stroke
from sortd.tracking.gates.sweeps import Ballistics
from sortd.tracking.piece import Piece, Stage
from sortd.tracking.spans import ANYWHERE, Span, clear_around

RUN_BACK_MM = 100.0  # a belt that reverses can bring a piece under the gate again
WIDE_SHARE_TO_DECIDE = 0.75

_start_mm = attrgetter("aim.start_mm")


def decide_within_mm(line: Line, lane: str) -> float:
    """How far from the fork a piece must be decided. The link has the rest of the way.

    That is half of it, but less on a wide belt, whose pieces wait for the pictures after theirs.
    """
    share = WIDE_SHARE_TO_DECIDE if line.is_wide else 0.5
    camera_mm = line.camera.distance_mm
    return camera_mm + share * (line.gates[lane].distance_mm - camera_mm)


class Ejector:
    """It spares good neighbours where it can, but is never held back by them.

    Every piece stays here until it is past the gate, since a stroke for another may yet take it.
    """

    def __init__(
        self,
        lane: str,
        decide_within_mm: float,
        longest_piece_mm: float,
        belt: BeltMotion,
        belt_map: BeltMap,
        aiming: Aiming,
        firings: Firings,
    ) -> None:
        self.lane = lane
        self._decide_within_mm = decide_within_mm  # of the fork
        self._longest_piece_mm = longest_piece_mm
        self._belt = belt
        self._map = belt_map
        self._aiming = aiming
        self._firings = firings
        self._schedule = aiming.schedules[lane]
        self._bank = aiming.banks[lane]
        self._watched: set[Piece] = set()
        self._coming: list[Piece] = []  # by place
        self._unwanted: list[Piece] = []  # by place
        self._blown_to_mm = -math.inf
        self._spared_to_mm = -math.inf  # a stroke before this place could touch a recorded piece
        self._boot = belt.boot

    def watch(self, piece: Piece) -> None:
        """For every judged piece."""
        insort(self._coming, piece, key=_start_mm)
        self._watched.add(piece)
        if self._is_bound_beyond(piece):
            self._note_grazes(piece)

    def take(self, piece: Piece) -> None:
        """For a piece that no other gate will take."""
        if piece not in self._watched:
            piece.ride_on()
        elif not piece.belongs_at_the_end and piece.lane != self.lane:
            insort(self._unwanted, piece, key=_start_mm)

    def start_epoch(self) -> None:
        """The pieces have lost their places, and will be blown out with the unwatched belt.

        Those that a reversal has brought back after they were recorded are left alone.
        """
        if self._boot != self._belt.boot:
            self._boot, self._spared_to_mm = self._belt.boot, -math.inf
        self._blown_to_mm = self._spared_to_mm
        self.release(are_blown_out=True)

    def release(self, are_blown_out: bool = False) -> None:
        for piece in self._coming:
            if are_blown_out and piece.stage is not Stage.SETTLED:
                piece.graze()
            self._pass(piece)
        self._coming.clear()
        self._watched.clear()
        self._unwanted.clear()

    def plan(self, is_armed: bool, now_s: float) -> None:
        if is_armed and self._belt.speed_mm_per_s:
            self._blow_out_unwatched_belt(now_s)
            while self._unwanted and self._is_its_turn(self._unwanted[0]):
                self._eject(self._unwanted.pop(0), now_s)
        gate = self._schedule.gate
        passed_mm = self._belt.position_mm - gate.distance_mm - gate.width_mm - RUN_BACK_MM
        while self._coming and self._coming[0].extent.end_mm < passed_mm:
            self._watched.remove(piece := self._coming.pop(0))
            self._spared_to_mm = passed_mm + RUN_BACK_MM / 2
            if piece in self._unwanted:
                self._unwanted.remove(piece)
            self._pass(piece)

    def _note_grazes(self, piece: Piece) -> None:
        nozzles = self._bank.covering(piece.across)
        for stroke in self._schedule.strokes_past(piece.extent.start_mm, nozzles):
            if stroke.may_touch(piece):
                piece.graze(stroke.fate)

    def _pass(self, piece: Piece) -> None:
        if piece.stage is Stage.RIDING:
            self._note_grazes(piece)
            piece.ride_on()

    def _is_its_turn(self, piece: Piece) -> bool:
        """Strokes are planned in order, so that each can be joined to the one before."""
        if piece.stage is not Stage.RIDING:
            return True
        if not self._firings.has_room(is_urgent=True) or self._is_blowing_before(piece):
            return False
        decided_to_mm = self._belt.position_mm - self._decide_within_mm
        if piece.aim.start_mm <= decided_to_mm:
            return True
        ahead = Span(decided_to_mm, piece.extent.end_mm + self._longest_piece_mm)
        undecided = (Stage.SEEN, Stage.WAITING)
        return ahead.end_mm < self._belt.reported_to_mm and not any(
            other.stage in undecided
            for other in self._map.pieces_on(ahead, self._bank.covering(piece.across).sweep)
        )

    def _is_blowing_before(self, piece: Piece) -> bool:
        return self._blown_to_mm < min(piece.aim.start_mm, self._belt.watched_from_mm)

    def _eject(self, piece: Piece, now_s: float) -> None:
        if piece.stage is not Stage.RIDING:
            return
        schedule, aim = self._schedule, piece.aim
        nozzles = self._bank.covering(piece.aim_across)
        for earlier in schedule.strokes_past(aim.end_mm, nozzles):
            if earlier.is_sure_of(piece) and self._firings.share(earlier, piece, now_s):
                return
        ballistics = self._aiming.ballistics(self.lane, aim)
        strokes = self._strokes_for(piece, ballistics, nozzles)
        if not strokes and (rest := self._not_yet_blowing(aim, nozzles)):
            strokes = self._strokes_for(piece, ballistics, rest)
        if strokes and self._firings.has_room(is_urgent=True, commands=len(strokes)):
            # The piece goes with the earliest, sent last: if any is too late, that one is.
            *others, earliest = sorted(strokes, key=lambda each: -each.place_mm)
            for stroke in others:
                self._fire(stroke, [], now_s)
            is_in_reach = nozzles.covers.holds(piece.aim_across)
            if not is_in_reach:
                piece.give_reason(Reason.OUT_OF_REACH)
            self._fire(earliest, [piece] if is_in_reach else [], now_s)
        else:
            self._do_what_it_can(piece, ballistics, nozzles, now_s)

    def _strokes_for(self, piece: Piece, ballistics: Ballistics, nozzles: Nozzles) -> list[Stroke]:
        """One stroke, or several side by side if the nozzles are not ready together, or none."""
        schedule, aim, numbers = self._schedule, piece.aim, nozzles.numbers
        after_mm = self._aiming.earliest_place_mm(self.lane)
        stroke = schedule.fit(ballistics, aim, self._spared(piece, nozzles), after_mm, nozzles)
        stroke = stroke or schedule.fit(ballistics, aim, ANYWHERE, after_mm, nozzles)
        is_one_piece = piece.count == 1 and piece.aim != piece.extent
        if stroke and (stroke.covers.holds(aim) or is_one_piece):
            return [self._with_followers(stroke, aim, after_mm)]
        if stroke or not 1 < len(numbers) <= schedule.gate.max_open:
            return []
        half = len(numbers) // 2
        one = self._strokes_for(piece, ballistics, self._bank.numbered(numbers[:half]))
        other = one and self._strokes_for(piece, ballistics, self._bank.numbered(numbers[half:]))
        return one + other if other and schedule.has_air_for(*one, *other) else []

    def _not_yet_blowing(self, aim: Span, nozzles: Nozzles) -> Nozzles | None:
        """The rest of them, where a stroke for a piece abreast has some open over all of `aim`."""
        strokes = self._schedule.strokes_past(aim.end_mm, nozzles)
        blowing = {n for each in strokes if each.covers.holds(aim) for n in each.nozzles.numbers}
        rest = [number for number in nozzles.numbers if number not in blowing]
        return self._bank.numbered(range(rest[0], rest[-1] + 1)) if blowing and rest else None

    def _do_what_it_can(
        self, piece: Piece, ballistics: Ballistics, nozzles: Nozzles, now_s: float
    ) -> None:
        """The valve must rest first, or the piece is longer than a stroke."""
        schedule, aim = self._schedule, piece.aim
        after_mm = self._aiming.earliest_place_mm(self.lane)
        place_mm = max(after_mm, aim.start_mm - ballistics.reach(0).covers.start_mm)
        stroke = schedule.next_from(ballistics, place_mm, aim.end_mm, nozzles)
        if stroke.covers.start_mm > piece.extent.end_mm or not schedule.has_air_for(stroke):
            piece.give_reason(Reason.LATE if after_mm > aim.start_mm else Reason.GATE_BUSY)
            return
        while self._firings.has_room(is_urgent=True) and schedule.has_air_for(stroke):
            self._fire(stroke, [], now_s)
            if stroke.covers.end_mm >= aim.end_mm:
                return
            stroke = schedule.next_from(ballistics, place_mm, aim.end_mm, nozzles)

    def _with_followers(self, stroke: Stroke, aim: Span, after_mm: float) -> Stroke:
        """A longer stroke, if the next unwanted piece would find the valve still resting."""
        ballistics, nozzles = stroke.ballistics, stroke.nozzles
        lead_mm = ballistics.reach(0).covers.start_mm
        for following in self._unwanted:
            if following.aim.start_mm - lead_mm >= stroke.ready_at_mm:
                break
            if not nozzles.sweep.meets(following.aim_across):
                continue
            aim = aim.joined(following.aim)
            longer = self._schedule.fit(ballistics, aim, ANYWHERE, after_mm, nozzles)
            if longer is None or not longer.covers.holds(aim):
                break
            stroke = longer
        return stroke

    def _spared(self, piece: Piece, nozzles: Nozzles) -> Span:
        """The belt between the nearest pieces that have earned another lane."""
        searched = piece.extent.widened(4 * self._schedule.gate.width_mm)
        kept = [
            other.extent
            for other in self._map.pieces_on(searched, nozzles.sweep)
            if other is not piece and other.lane != self.lane and other not in self._unwanted
        ]
        return clear_around(piece.aim, kept, ANYWHERE)

    def _blow_out_unwatched_belt(self, now_s: float) -> None:
        """A stroke at a time, each as late as is safe, since the belt may be gathering speed."""
        until_mm = self._belt.watched_from_mm
        if self._blown_to_mm >= until_mm or not self._firings.has_room(is_urgent=True):
            return
        place_mm = self._aiming.earliest_place_mm(self.lane) + self._aiming.notice_mm / 2
        if place_mm >= until_mm:
            self._blown_to_mm = until_mm
        elif self._blown_to_mm < place_mm + self._aiming.notice_mm:
            place_mm = max(place_mm, self._spared_to_mm)
            ballistics = self._aiming.ballistics(self.lane, Span(place_mm, until_mm))
            stroke = self._schedule.next_from(
                ballistics, place_mm, until_mm, self._bank.covering(ANYWHERE)
            )
            if self._schedule.has_air_for(stroke):
                self._fire(stroke, [], now_s)
            self._blown_to_mm = stroke.covers.end_mm

    def _fire(self, stroke: Stroke, pieces: list[Piece], now_s: float) -> None:
        """Neighbours that it surely takes are recorded with it, and any others as unknown."""
        for other in self._map.pieces_on(stroke.sweep, stroke.nozzles.sweep):
            if other in pieces or other.lane == self.lane:
                continue
            if other.stage is Stage.RIDING and stroke.is_sure_of(other):
                pieces.append(other)
            elif other.stage is Stage.RIDING or self._is_bound_beyond(other):
                other.graze(stroke.fate)
        self._schedule.add(stroke)
        self._firings.add(stroke, pieces, now_s)

    def _is_bound_beyond(self, piece: Piece) -> bool:
        """Whether it has to get past this gate to reach its own."""
        if piece.stage not in (Stage.WAITING, Stage.COMMANDED):
            return False
        own = self._aiming.schedules.get(piece.earned_lane or self.lane, self._schedule)
        return self._schedule.gate.distance_mm < own.gate.distance_mm
