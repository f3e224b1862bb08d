"""Vision with no pixels, for a wide belt. It fails to part one touching pair in ten."""

from dataclasses import dataclass, replace
from math import inf

from hw_sim.campaign.strips import ModelledStripVision
from hw_sim.campaign.vision import (
    CRUMB_MM,
    NOISE_PX,
    PLAINLY_TWO,
    TOUCHING_PX,
    area_mm2,
    stays_unparted,
)
from hw_sim.referee.claims import Outline
from hw_sim.world.pieces import Exposure, TruePiece, clump_of
from sortd.model.reasons import REASONS, Reason
from sortd.model.strips import JudgedBelt, UnjudgedBelt
from sortd.model.verdicts import Detection, Verdict

Clump = tuple[TruePiece, ...]  # in the order in which they were laid


@dataclass(slots=True)
class PartSeen:
    """Of a clump. Its places are the ones that control gave."""

    start_mm: float
    end_mm: float
    open_start: bool
    true_to_told_mm: float


class ModelledBeltVision(ModelledStripVision):
    """It believes control's places and the camera's line numbers, as the real one must."""

    hole_mm = 0.5

    def _begin_strip(self, strip: int) -> None:
        super()._begin_strip(strip)
        self._seen: dict[Clump, PartSeen] = {}
        self._reported: set[Clump] = set()  # of those in the last picture
        self._judged_from_mm = -inf
        self._saw_the_last = False

    def _join(self, frame: Exposure, blank: Verdict, centre_mm: float) -> list[object]:
        half_mm, joined_mm = self._geometry.view_mm / 2, self._joined_to_mm
        from_mm, to_mm = max(centre_mm - half_mm, joined_mm), centre_mm + half_mm
        if to_mm <= from_mm:
            return []
        unjudged = []
        if joined_mm == -inf:
            self._judged_from_mm = from_mm
        elif from_mm > joined_mm + self.hole_mm:
            unjudged.append(UnjudgedBelt(joined_mm, from_mm, Reason.NO_FRAME))
        follows_on = self._saw_the_last and not unjudged
        self._saw_the_last = blank.reason is Reason.NO_PIECE
        detections = [] if follows_on and self._saw_the_last else self._cut_off(blank, self._seen)
        if self._saw_the_last:
            told_mm = centre_mm - (frame.travel_mm - self._geometry.camera_mm)
            detections += self._read(frame, blank, told_mm, from_mm, to_mm, follows_on)
        else:
            unjudged.append(UnjudgedBelt(from_mm, to_mm, blank.reason or Reason.NO_FRAME))
        self._joined_to_mm = to_mm
        noise_mm = NOISE_PX * self._geometry.mm_per_pixel
        return [
            JudgedBelt(
                self._strip,
                min([to_mm, *(seen.start_mm for seen in self._seen.values())]) - noise_mm,
                blank,
                tuple(detections),
                tuple(unjudged),
                self._judged_from_mm,
                centre_mm - half_mm if self._geometry.sensor == "line" else None,
            )
        ]

    def _read(
        self,
        frame: Exposure,
        blank: Verdict,
        true_to_told_mm: float,
        from_mm: float,
        to_mm: float,
        follows_on: bool,
    ) -> list[Detection]:
        in_view = dict.fromkeys(self._clump_of(shown.piece) for shown in frame.shown)
        detections = self._cut_off(blank, [each for each in self._seen if each not in in_view])
        self._reported.intersection_update(in_view)
        for clump in in_view:
            start_mm = clump[0].lead_mm + true_to_told_mm
            end_mm = max(piece.trail_mm for piece in clump) + true_to_told_mm
            if clump in self._reported or end_mm <= from_mm - self.hole_mm:
                continue
            if (seen := self._seen.get(clump)) is None:
                is_cut = start_mm < from_mm - self.hole_mm * follows_on
                seen = PartSeen(max(start_mm, from_mm), end_mm, is_cut, true_to_told_mm)
                self._seen[clump] = seen
            seen.end_mm = min(end_mm, to_mm)
            if end_mm < to_mm:
                self._reported.add(clump)
                detections += self._detected(clump, blank, open_end=False)
        return detections

    def _cut_off(
        self, blank: Verdict, clumps: list[Clump] | dict[Clump, PartSeen]
    ) -> list[Detection]:
        """Those that only just ran on past the last picture were seen whole."""
        detections = []
        for clump in list(clumps):
            seen = self._seen[clump]
            end_mm = max(piece.trail_mm for piece in clump) + seen.true_to_told_mm
            detections += self._detected(clump, blank, end_mm > seen.end_mm + self.hole_mm)
        return detections

    def _detected(self, clump: Clump, blank: Verdict, open_end: bool) -> list[Detection]:
        seen, noisy = self._seen.pop(clump), self._noisy
        if seen.end_mm - seen.start_mm < CRUMB_MM:
            return []
        area = sum(map(area_mm2, clump))
        across_mm = noisy(sum(area_mm2(each) * each.across_mm for each in clump) / area)
        start_mm, end_mm = noisy(seen.start_mm), noisy(seen.end_mm)
        if is_cut := seen.open_start or open_end:
            outline, centre_mm = Outline(clump, None, Reason.NO_FRAME), (start_mm + end_mm) / 2
        else:
            true_mm = sum(area_mm2(each) * each.centre_mm for each in clump) / area
            outline, centre_mm = self._outline(clump), noisy(true_mm + seen.true_to_told_mm)
        verdict = replace(
            blank,
            class_name=outline.best,
            best=outline.best,
            confidence=1.0,
            lane=outline.lane,
            reason=REASONS.get(outline.reason or ""),
            length_mm=None if is_cut else end_mm - start_mm,
        )
        left_mm, right_mm = map(noisy, self._sides_mm(clump))
        ends = start_mm, end_mm, centre_mm
        return [Detection(verdict, *ends, left_mm, right_mm, seen.open_start, open_end, across_mm)]

    def _clump_of(self, piece: TruePiece) -> Clump:
        return clump_of(piece, self._is_unparted) if piece.beside else (piece,)

    def _is_unparted(self, one: TruePiece, other: TruePiece, gap_mm: float) -> bool:
        behind = one if one.number > other.number else other
        is_touching = gap_mm < TOUCHING_PX * self._geometry.mm_per_pixel
        return is_touching and stays_unparted(self._world, behind)

    def _outline(self, pieces: Clump) -> Outline:
        largest = max(pieces, key=area_mm2)
        if len(pieces) > 1:
            left_mm, right_mm = self._sides_mm(pieces)
            length_mm = max(piece.trail_mm for piece in pieces) - pieces[0].lead_mm
            if max(length_mm, right_mm - left_mm) > PLAINLY_TWO * self._geometry.longest_piece_mm:
                return Outline(pieces, None, Reason.TOUCHING)
        if largest.look.class_name is None:
            return Outline(pieces, None, Reason.FOREIGN)
        return Outline(pieces, self._world.lane_of(largest), None, largest.look.class_name)

    def _earned(self, piece: TruePiece) -> list[Outline]:
        doubt, clump = Outline((piece,), None, Reason.NO_FRAME), self._clump_of(piece)
        return [doubt, self._outline(clump)] if self._was_all_pictured(piece) else [doubt]
