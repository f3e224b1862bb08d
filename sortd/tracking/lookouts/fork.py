"""Pieces in single file: the fork announces each, and pictures then say what it is."""

from collections import deque
from collections.abc import Iterator

from sortd.model.reasons import Reason
from sortd.model.strips import JudgedBelt
from sortd.tracking.belt_map import stand_in
from sortd.tracking.clocks import MAX_FRAME_AGE_S
from sortd.tracking.gates.client import Pulsing
from sortd.tracking.lookouts.lookout import Lookout, Surroundings
from sortd.tracking.lookouts.second_pass import SecondPass
from sortd.tracking.monitors.slip_at_camera import SlipAtCamera
from sortd.tracking.mounting import Direction
from sortd.tracking.pairing import Match
from sortd.tracking.piece import Piece, Shadow, Stage
from sortd.tracking.strips import AS_THE_BELT, Strips, bare_belt_mm, pulsing_for
from sortd.tracking.survey import Survey, central
from sortd.tracking.tracker import Orders, why_no_frame

FRAME_PATIENCE_S = MAX_FRAME_AGE_S + 0.1
# A line is never exactly as long as the line file says, so a line-scan run is started again between
# slabs. The fork places each slab anew, which forgives a little drift until then.
LONGEST_RUN_MM = 2000.0
MOST_DRIFT_MM = 10.0


class ForkLookout(Lookout):
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._line, self._belt, self._map = around.line, around.belt, around.belt_map
        self._placer = around.new_placer(MOST_DRIFT_MM)
        self._strips: Strips | None = None
        self._survey = self._new_survey(Direction(around.line.camera.direction))
        # Only where slip is watched for, since this sign can also stop a line that is sound.
        self._slip = SlipAtCamera(around.alarms) if around.line.inputs.exit_fork_mm else None
        self._unexplained: deque[Shadow] = deque()
        self._second_pass = SecondPass(around.belt)

    def change_picturing(self, strip_view_mm: float | None) -> Pulsing | None:
        self._end_growing_shadow()
        if strip_view_mm is None:
            self._strips = None
            self._survey = self._new_survey(Direction(self._line.camera.direction))
            return None
        self._strips = Strips(self._line, self._belt)
        self._survey = self._new_survey(Direction(AS_THE_BELT, is_proven=True))
        self._placer.start_strip()
        return pulsing_for(self._line, strip_view_mm)

    def take(self, stretch: Shadow) -> None:
        self.sightings += stretch.pulsed is not None
        for shadow in self._strips.join(stretch) if self._strips else (stretch,):
            self._take(shadow)

    def lose_stretches(self, following: Shadow | None = None) -> None:
        self._end_growing_shadow()
        if following:
            self._belt.watched_from_mm = max(self._belt.watched_from_mm, following.span.start_mm)

    def on_reply(self, orders: Orders) -> None:
        if self._strips:
            if self._strips.has_ended(self._belt.reported_to_mm):
                self._end_growing_shadow()
            self._belt.reported_to_mm = min(self._belt.reported_to_mm, self._strips.reported_to_mm)
            self._placer.on_reply()
            if self._placer.run_mm > LONGEST_RUN_MM and self._is_bare():
                self._strips.start_again()
                self._placer.start_strip()

    def on_judged(self, judged: JudgedBelt) -> None:
        if self._strips is None:
            return
        strip = self._placer.strip
        if checked := self._placer.checked(judged):
            self._strips.on_judged(checked)
        elif self._placer.strip != strip:
            self._strips.start_again()

    def pieces(self, decided_to_mm: float, now_s: float) -> Iterator[Piece]:
        for match in self._matches():
            self._survey.add(match)
            if match.is_sure and match.shadows[0].is_whole:
                self._compare_lengths(match)
        for piece in self._survey.pieces(decided_to_mm):
            if piece.stage is Stage.WAITING and self._second_pass.holds(piece):
                piece.leave(Reason.NEW_EPOCH)
            yield piece
        belt = self._belt
        for shadow in self._map.missed_by_fork(belt.reported_to_mm, belt.watched_from_mm):
            self._around.to_record(shadow)
            yield from shadow.pieces
        yield from self._give_up_on_frames(decided_to_mm, now_s)

    def start_epoch(self, reason: Reason) -> Iterator[Piece]:
        self._second_pass.start_epoch()
        while self._unexplained:
            yield from self._map.close(self._unexplained.popleft(), reason)
        if self._strips:
            self._strips.start_again()
            self._placer.start_epoch()

    def _is_bare(self) -> bool:
        """From the fork to the camera, so that a new run can wait for the next slab's pulse."""
        unreported_mm = self._belt.position_mm - self._belt.reported_to_mm
        return not self._unexplained and unreported_mm <= bare_belt_mm(self._line)

    def _new_survey(self, direction: Direction) -> Survey:
        return Survey(self._line, self._belt, self._map, self._around.counters, direction)

    def _end_growing_shadow(self) -> None:
        for shadow in self._strips.end() if self._strips else ():
            self._take(shadow)

    def _take(self, shadow: Shadow) -> None:
        belt = self._belt
        self._around.to_record(shadow)
        self._second_pass.note(shadow)
        is_of_this_epoch = belt.is_in_epoch_of(shadow)
        began_blind = shadow.span.start_mm < belt.watched_from_mm <= shadow.span.end_mm
        if is_of_this_epoch and shadow.pulsed and (shadow.cut_at_lead or not began_blind):
            self._map.add_shadow(shadow)
            self._unexplained.append(shadow)
            return
        # It has counts of another epoch, or of a standing encoder that any number can pass.
        reach_mm = shadow.span.end_mm + shadow.edge_doubt_mm
        belt.watched_from_mm = max(belt.watched_from_mm, min(reach_mm, belt.position_mm))
        shadow.pieces.append(piece := stand_in(shadow))
        self._map.close(shadow, Reason.NEW_EPOCH)
        if shadow.is_guarded:
            piece.graze()  # it is blown out with the unwatched belt, if the gate can still reach it
        piece.ride_on()

    def _matches(self) -> Iterator[Match]:
        """Each frame that is ready to be surveyed. The pictures of a strip go to vision first."""
        if self._strips is None:
            return self._around.pairing.matches()
        for match in self._around.pairing.matches():
            self._placer.place(match)
        return self._strips.matches()

    def _compare_lengths(self, match: Match) -> None:
        if seen := central(match.frame):
            shadow_mm = match.shadows[0].span.length_mm
            # A beam that flickers makes two shadows of one piece, the shorter under half of it.
            if shadow_mm < (seen.verdict.length_mm or 0) / 2:
                self._around.counters["fork-bounces"] += 1
            if self._slip:
                self._slip.add(shadow_mm, seen.verdict)

    def _give_up_on_frames(self, decided_to_mm: float, now_s: float) -> Iterator[Piece]:
        while self._unexplained:
            shadow = self._unexplained[0]
            if shadow.awaits_frame or any(piece.stage is Stage.SEEN for piece in shadow.pieces):
                if self._may_yet_be_explained(shadow, decided_to_mm, now_s):
                    return
                doubt = why_no_frame(shadow) if shadow.awaits_frame else shadow.doubt
                yield from self._map.close(shadow, doubt or Reason.CUT_BY_FRAME)
            self._unexplained.popleft()

    def _may_yet_be_explained(self, shadow: Shadow, decided_to_mm: float, now_s: float) -> bool:
        if self._strips is None:
            in_time = now_s - shadow.seen_s < FRAME_PATIENCE_S or self._survey.has_frame_for(shadow)
            return in_time and shadow.span.centre_mm > decided_to_mm
        # A strip's last picture is taken only once the shadow's end is past the camera.
        pictured_mm = shadow.span.end_mm + self._line.camera.distance_mm + bare_belt_mm(self._line)
        patience_mm = FRAME_PATIENCE_S * self._belt.likely_speeds.highest
        in_time = self._belt.position_mm < pictured_mm + patience_mm
        return in_time and shadow.span.end_mm > decided_to_mm
