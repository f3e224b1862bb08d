"""Vision can cut one piece in two along its length. A record must not count it twice."""

from dataclasses import replace

from sortd.model.reasons import Reason
from sortd.model.verdicts import Detection, JudgedFrame
from sortd.tracking.spans import Span


def without_doubtful_cuts(frame: JudgedFrame) -> list[Detection]:
    """A foreign outline and one that lies against its side become one foreign outline.

    No gate could take either alone, so this costs no piece.
    """
    kept = [each for each in frame.detections if each.verdict.reason is not Reason.FOREIGN]
    for foreign in frame.detections:
        if foreign.verdict.reason is not Reason.FOREIGN:
            continue
        for other in [each for each in kept if _lie_side_by_side(each, foreign)]:
            kept.remove(other)
            foreign = _as_one(foreign, other, frame)
        kept.append(foreign)
    return kept


def _along(outline: Detection) -> Span:
    return Span(outline.start_mm, outline.end_mm)


def _across(outline: Detection) -> Span:
    return Span(outline.left_mm, outline.right_mm)


def _lie_side_by_side(one: Detection, other: Detection) -> bool:
    return _along(one).mostly_meets(_along(other)) and _across(one).meets(_across(other))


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
