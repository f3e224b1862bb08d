"""All that is known to lie on the belt: the fork's shadows, and the pieces that frames showed."""

import math
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, JudgedFrame, Verdict
from sortd.settings.line import BeltSettings
from sortd.tracking.doubtful_cuts import without_doubtful_cuts
from sortd.tracking.piece import Piece, Shadow, Stage
from sortd.tracking.placing import RIM_MM, Placement, along_belt, unseen_mm
from sortd.tracking.spans import ANYWHERE, Span

SAME_SIZE_MM = 0.3
OVERLENGTH = 1.05  # a piece at an angle measures a little more than `belt.longest_piece`


def fewest_pieces(length_mm: float, belt: BeltSettings) -> int:
    """How many pieces it takes to be this long."""
    return max(1, math.ceil(length_mm / (OVERLENGTH * belt.longest_piece_mm + RIM_MM)))


def could_be_two(length_mm: float, belt: BeltSettings) -> bool:
    return length_mm + RIM_MM / 2 >= 2 * belt.shortest_piece_mm


_start_mm = attrgetter("place.start_mm")


class GlimpsedOutline(NamedTuple):
    """An outline that a frame showed beside its own. No stroke touches it while it is kept."""

    piece: Piece
    verdict: Verdict | None  # None if it runs out of view, and so only another frame can judge it


class BeltMap:
    """A shadow stands in as one piece until outlines explain it, so no belt is ever unguarded."""

    def __init__(self, belt: BeltSettings) -> None:
        self._belt = belt
        self._shadows: deque[Shadow] = deque()
        self._pieces: list[Piece] = []  # in the order of their places
        self._glimpses: list[GlimpsedOutline] = []
        self._widest_mm = 0.0

    def clear(self) -> None:
        self._shadows.clear()
        self._pieces.clear()
        self._glimpses.clear()
        self._widest_mm = 0.0

    def forget_before(self, place_mm: float) -> None:
        while self._shadows and self._shadows[0].span.end_mm < place_mm:
            self._shadows.popleft()
        while self._pieces and (first := self._pieces[0]).extent.end_mm < place_mm:
            # A stand-in may yet be joined to the next, and a glimpse must still find its piece.
            if first.stage is Stage.SEEN or self.is_glimpsed(first.extent):
                break
            del self._pieces[0]

    def pieces_on(self, span: Span, across: Span = ANYWHERE) -> list[Piece]:
        first = bisect_left(self._pieces, span.start_mm - self._widest_mm, key=_start_mm)
        last = bisect_left(self._pieces, span.end_mm + self._widest_mm, first, key=_start_mm)
        left_mm, right_mm = across
        return [
            piece
            for piece in self._pieces[first:last]
            # Spelt out, since a wide belt has a hundred pieces here for each that is kept.
            if piece.across.start_mm <= right_mm
            and left_mm <= piece.across.end_mm
            and piece.extent.meets(span)
        ]

    def shadows_on(self, span: Span) -> list[Shadow]:
        found = []
        for shadow in reversed(self._shadows):
            if shadow.span.end_mm < span.start_mm:
                break
            if shadow.span.start_mm <= span.end_mm:
                found.append(shadow)
        return found[::-1]

    def is_glimpsed(self, span: Span) -> bool:
        """Whether a frame showed something there that is not yet a piece on the map."""
        return any(piece.extent.meets(span) for piece, _ in self._glimpses)

    def add_shadow(self, shadow: Shadow) -> None:
        self._shadows.append(shadow)
        self._add(stand_in(shadow))
        self._trim_stand_ins(shadow.span)

    def add_frame(
        self, shadow: Shadow, frame: JudgedFrame, sign: int, at: Placement
    ) -> list[Piece]:
        """Returns the pieces that are new, each with its verdict."""
        shadow.awaits_frame = False
        # What was glimpsed in the shadow is now shown again, perhaps a little way off.
        self._glimpses = [
            it for it in self._glimpses if not it.piece.place.mostly_meets(shadow.span)
        ]
        own: list[tuple[Detection, Span]] = []
        unowned: list[Span] = []  # run out of view, so only another frame can make them pieces
        view = Placement(at.centre_mm, frame.view_mm / 2).span
        for detection in without_doubtful_cuts(frame):
            span = along_belt(detection, sign).moved(at.centre_mm)
            if _lies_in(shadow, span, detection.end_mm - detection.start_mm, view):
                own.append((detection, span))
            elif math.isfinite(span.length_mm):
                glimpsed = _outlined(shadow, detection, span, at)
                self._glimpses.append(GlimpsedOutline(glimpsed, detection.verdict))
            else:
                unowned.append(span)
                if span.meets(shadow.span):
                    in_view = _outlined(shadow, detection, span.shared(view), at)
                    self._glimpses.append(GlimpsedOutline(in_view, None))
        pieces = []
        for detection, span in own:
            piece = _outlined(shadow, detection, span, at, is_alone=len(own) == 1)
            piece.could_be_two = could_be_two(piece.place.length_mm, self._belt)
            if not self._is_known(piece):
                is_abreast = any(piece.place.shared(each).length_mm > RIM_MM for each in unowned)
                self._judge(piece, detection.verdict, Reason.CROWDED if is_abreast else None)
                pieces.append(piece)
        for piece in pieces:
            self._add(piece)
        self._trim_stand_ins(shadow.span.widened(frame.view_mm / 2), explained=shadow)
        return pieces

    def add_outline(
        self, shadow: Shadow, detection: Detection, at: Placement, doubt: Reason | None
    ) -> Piece:
        """A piece on a wide belt, whose detection is in the belt's own places."""
        piece = _outlined(shadow, detection, Span(detection.start_mm, detection.end_mm), at)
        self._judge(piece, detection.verdict, doubt)
        size_mm = max(piece.place.length_mm, piece.across.length_mm)
        if size_mm > OVERLENGTH * self._belt.longest_piece_mm:
            piece.aim = piece.extent  # a stroke at the middle of a pair can miss both
        if piece.aim is piece.extent:
            inset_mm = min(self._belt.shortest_piece_mm / 3, piece.across.length_mm / 2)
            piece.aim_across = piece.across.widened(-inset_mm)
        else:
            piece.aim_across = _middle_of(
                piece.across, abs(detection.centre_across_mm - piece.across.centre_mm)
            )
        self._add(piece)
        return piece

    def add_unjudged(self, shadow: Shadow, part: Span, reason: Reason) -> None:
        """Part of a wide belt, on which anything may lie."""
        piece = stand_in(shadow, part)
        piece.judge(None, reason)
        self._add(piece)

    def give_up(
        self, shadow: Shadow, doubt: Reason | None, verdict: Verdict | None = None, count: int = 1
    ) -> list[Piece]:
        """Its frame explains nothing. Part of a longer shadow waits for the other parts."""
        shadow.awaits_frame = False
        if shadow.is_whole:
            return self.close(shadow, doubt, verdict, count)
        shadow.doubt = doubt or (verdict.reason if verdict else None)
        return []

    def close(
        self, shadow: Shadow, doubt: Reason | None, verdict: Verdict | None = None, count: int = 1
    ) -> list[Piece]:
        """Nothing more will be learnt of the shadow. Returns what was left unexplained of it."""
        shadow.awaits_frame = False
        left = [piece for piece in shadow.pieces if piece.stage is Stage.SEEN]
        for piece in left:
            if shadow.cut_at_trail:
                self._absorb_next(piece)
            length_mm = piece.place.length_mm - 2 * shadow.edge_doubt_mm
            piece.judge(verdict, doubt, max(count, fewest_pieces(length_mm, self._belt)))
        return left

    def _absorb_next(self, piece: Piece) -> None:
        """Takes in the next stand-in, and any short one after it: that may be a piece's end."""
        following = self._stand_in_after(piece)
        while following:
            following.shadow.awaits_frame = False
            self._remove(following)
            piece.absorb(following)
            self._note_width(piece)
            following = self._stand_in_after(piece)
            if following and following.place.length_mm > self._belt.longest_piece_mm:
                break

    def _stand_in_after(self, piece: Piece) -> Piece | None:
        cut_mm = piece.place.end_mm
        for other in self.pieces_on(Span(cut_mm, cut_mm).widened(RIM_MM)):
            is_next = other.shadow.cut_at_lead and abs(other.place.start_mm - cut_mm) < RIM_MM
            if is_next and other.stage is Stage.SEEN and other.shadow is not piece.shadow:
                return other
        return None

    def missed_by_fork(self, reported_to_mm: float, watched_from_mm: float) -> Iterator[Shadow]:
        """Each outline that the fork has now passed over, as a shadow of its own to record.

        A glimpse is kept until the fork has passed it, and no stand-in there awaits a frame.
        """
        if not self._glimpses:
            return
        glimpses, self._glimpses = self._glimpses, []
        for glimpse in glimpses:
            piece, verdict = glimpse
            holders = self._holders_of(piece)
            for holder in holders:
                if not holder.is_outlined:  # a piece abreast may have cut it short
                    holder.reach_over(piece.extent)
                    self._note_width(holder)
            is_unreported = piece.extent.end_mm + RIM_MM >= reported_to_mm
            if is_unreported or any(each.stage is Stage.SEEN for each in holders):
                self._glimpses.append(glimpse)
            elif verdict and piece.extent.start_mm > watched_from_mm and not holders:
                newest = self._shadows[-1] if self._shadows else piece.shadow
                piece.shadow = replace(newest, pieces=[], awaits_frame=False)
                piece.judge(verdict, Reason.MISSED_BY_FORK)
                self._add(piece)
                yield piece.shadow

    def _add(self, piece: Piece) -> None:
        piece.shadow.pieces.append(piece)
        insort(self._pieces, piece, key=_start_mm)
        self._note_width(piece)

    def _note_width(self, piece: Piece) -> None:
        self._widest_mm = max(self._widest_mm, piece.extent.length_mm + unseen_mm(piece.shadow))

    def _remove(self, piece: Piece) -> None:
        piece.shadow.pieces.remove(piece)
        first = bisect_left(self._pieces, piece.place.start_mm, key=_start_mm)
        del self._pieces[self._pieces.index(piece, first)]

    def _holders_of(self, glimpsed: Piece) -> list[Piece]:
        """A neighbour whose place is in doubt may reach over it, and yet be another piece."""
        return [
            each
            for each in self.pieces_on(glimpsed.extent)
            if each.place.mostly_meets(glimpsed.place) and each.across.mostly_meets(glimpsed.across)
        ]

    def _is_known(self, piece: Piece) -> bool:
        """Whether an earlier frame showed the same piece, or its shadow was given up."""
        for other in self.pieces_on(piece.place):
            if other.stage is Stage.SEEN:
                continue
            if not other.place.mostly_meets(piece.place):
                if not _are_twins(other, piece):
                    continue
                other.extend_over(piece.extent)  # either frame may be the misplaced one
                self._note_width(other)
            if not other.is_outlined and other.place.start_mm <= piece.place.start_mm:
                other.absorb(piece)
                self._note_width(other)
            if not other.is_outlined or other.across.mostly_meets(piece.across):
                return True
        return False

    def _judge(self, piece: Piece, verdict: Verdict, doubt: Reason | None) -> None:
        by_fork_mm = piece.place.length_mm - 2 * piece.shadow.edge_doubt_mm
        by_length = fewest_pieces(verdict.length_mm or by_fork_mm, self._belt)
        # One piece can have a neck too, as a screw has, so only an outline's size proves a second.
        touching = verdict.reason is Reason.TOUCHING
        is_too_wide = touching and fewest_pieces(piece.across.length_mm, self._belt) > 1
        piece.judge(
            verdict, Reason.TOO_LONG if by_length > 1 else doubt, max(1 + is_too_wide, by_length)
        )

    def _trim_stand_ins(self, span: Span, explained: Shadow | None = None) -> None:
        """Takes from each stand-in the belt that outlined pieces now account for."""
        for piece in self.pieces_on(span):
            if piece.stage is not Stage.SEEN:
                continue
            shadow = piece.shadow
            slack_mm = (
                unseen_mm(shadow) if shadow is explained else 2 * (RIM_MM + shadow.edge_doubt_mm)
            )
            # A scanned fork can report the last of a long shadow as a stretch with nothing in it.
            near = piece.place.widened(0 if shadow.is_whole else shadow.edge_doubt_mm + RIM_MM)
            outlined = [each for each in self.pieces_on(near) if each.stage is not Stage.SEEN]
            if shadow is not explained and shadow.is_whole:
                # Another frame explains a whole shadow only if the beam flickered within its piece.
                outlined = [each for each in outlined if each.place.mostly_meets(piece.place)]
            if outlined:
                self._remove(piece)
                if left := _uncovered(piece, outlined, slack_mm):
                    self._add(stand_in(shadow, left))


def stand_in(shadow: Shadow, part: Span | None = None) -> Piece:
    """One piece for whatever made the shadow, or that part of it."""
    place = part or shadow.span
    extent = place.widened(shadow.edge_doubt_mm)
    return Piece(shadow, place, extent, aim=extent)


def _are_twins(one: Piece, other: Piece) -> bool:
    """Two outlines of the same size and track that overlap can only be of one piece."""
    sizes_mm = ((each.place.length_mm, *each.across) for each in (one, other))
    is_alike = all(
        abs(ours - theirs) < SAME_SIZE_MM for ours, theirs in zip(*sizes_mm, strict=True)
    )
    return (
        is_alike and one.place.shared(other.place).length_mm > RIM_MM + 2 * one.shadow.edge_doubt_mm
    )


def _lies_in(shadow: Shadow, outline: Span, shown_mm: float, view: Span) -> bool:
    """An outline that runs out of view across a cut, or a flicker, is left to the next frame."""
    seen = shadow.span
    outruns = shadow.is_whole and shown_mm > seen.length_mm + unseen_mm(shadow)
    if outruns and math.isinf(outline.length_mm):
        return False
    over_lead = shadow.cut_at_lead and outline.start_mm < seen.start_mm < outline.end_mm
    over_trail = shadow.cut_at_trail and outline.start_mm < seen.end_mm < outline.end_mm
    if over_trail and outline.end_mm > view.end_mm - RIM_MM:
        return False  # the tip of a piece that is joined to it may be too small to show
    if over_lead or over_trail:
        return math.isfinite(outline.length_mm)
    return outline.mostly_meets(seen.widened(shadow.edge_doubt_mm)) or (
        math.isinf(outline.length_mm) and outline.shared(seen).length_mm > unseen_mm(shadow)
    )


def _outlined(
    shadow: Shadow, detection: Detection, span: Span, at: Placement, is_alone: bool = False
) -> Piece:
    seen, doubt_mm = shadow.span, at.doubt_mm
    # Where an end is out of view, the fork says where it is.
    start_mm = span.start_mm if math.isfinite(span.start_mm) else seen.start_mm
    end_mm = span.end_mm if math.isfinite(span.end_mm) else seen.end_mm
    place = Span(start_mm, end_mm)
    lopsided_mm = abs(detection.centre_mm - (detection.start_mm + detection.end_mm) / 2)
    if math.isinf(span.length_mm):
        lopsided_mm = 0.0
        if is_alone and shadow.is_whole:
            place, doubt_mm = seen, shadow.edge_doubt_mm
    aim = _middle_of(place, lopsided_mm, doubt_mm)
    across = Span(detection.left_mm, detection.right_mm)
    return Piece(shadow, place, place.widened(doubt_mm), aim, across)


def _middle_of(outline: Span, lopsided_mm: float, doubt_mm: float = 0.0) -> Span:
    """A jet must meet the centre of mass, which a lopsided outline moves off the middle."""
    middle_mm, doubt_mm = outline.centre_mm, doubt_mm + lopsided_mm / 2
    return Span(middle_mm - doubt_mm, middle_mm + doubt_mm)


def _uncovered(piece: Piece, outlined: list[Piece], slack_mm: float) -> Span | None:
    """What is left of a stand-in. A sliver is no piece: the outline beside it takes it over."""
    left: Span | None = None
    reached_mm, last = piece.place.start_mm, outlined[0]
    for other in (*outlined, None):
        gap = Span(reached_mm, other.place.start_mm if other else piece.place.end_mm)
        if gap.length_mm > slack_mm:
            left = left.joined(gap) if left else gap
        elif gap.length_mm > 0:
            # A scanned fork's edge may be all of that gap, so it adds only what lies beyond.
            sliver = gap.shared(piece.place.widened(-piece.shadow.edge_doubt_mm))
            if sliver.length_mm > 0:
                last.extend_over(sliver)
                (other or last).extend_over(sliver)
        if other and other.place.end_mm > reached_mm:
            reached_mm, last = other.place.end_mm, other
    return left
