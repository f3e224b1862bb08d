"""Vision can cut one piece in two. A record must not count it twice."""

from dataclasses import replace

from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, JudgedFrame
from sortd.tracking.spans import Span

STUB_SHARE = 0.7  # of the length of the outline beside it
CUT_MM = 0.3  # the most that a cut leaves between two outlines


def without_doubtful_cuts(frame: JudgedFrame) -> list[Detection]:
    """A foreign outline and any that it may have been cut from become one foreign outline."""
    kept = [each for each in frame.detections if each.verdict.reason is not Reason.FOREIGN]
    for foreign in frame.detections:
        if foreign.verdict.reason is not Reason.FOREIGN:
            continue
        # Each shred that it takes in may bring it up against another.
        while others := [each for each in kept if _may_be_one_piece(foreign, each)]:
            for other in others:
                kept.remove(other)
                foreign = _as_one(foreign, other, frame)
        kept.append(foreign)
    return kept


def _along(outline: Detection) -> Span:
    return Span(outline.start_mm, outline.end_mm)


def _across(outline: Detection) -> Span:
    return Span(outline.left_mm, outline.right_mm)


def _may_be_one_piece(foreign: Detection, other: Detection) -> bool:
    is_foreign_too = other.verdict.reason is Reason.FOREIGN
    return _may_be_cut_from(foreign, other) or (is_foreign_too and _may_be_cut_from(other, foreign))


def _may_be_cut_from(foreign: Detection, other: Detection) -> bool:
    """It lies against the other's side, or is a short stub against its end."""
    part, rest = _along(foreign), _along(other)
    is_stub = part.length_mm < STUB_SHARE * rest.length_mm and part.widened(CUT_MM).meets(rest)
    return (is_stub or part.mostly_meets(rest)) and _across(foreign).meets(_across(other))


def _as_one(one: Detection, other: Detection, frame: JudgedFrame) -> Detection:
    along = _along(one).joined(_along(other))
    return Detection(
        replace(frame.blank, reason=Reason.FOREIGN, length_mm=along.length_mm),
        *along,
        along.centre_mm,
        *_across(one).joined(_across(other)),
        open_start=one.open_start or other.open_start,
        open_end=one.open_end or other.open_end,
    )
