"""What became of each piece."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.model.verdicts import Verdict


class Outcome(StrEnum):
    FIRED = "fired"  # its valve was energised
    RODE_ON = "rode-on"
    UNKNOWN = "unknown"


class LinesRead(NamedTuple):
    """The unbroken lines that a verdict rests on, counted from the first of its own frame."""

    from_y: int
    to_y: int | None = None  # None unless a gap ended them


@dataclass(frozen=True, slots=True)
class PieceRecord:
    boot: int
    sequence: int  # of its pulse, which pieces that lie together share
    seen_s: float
    length_mm: float | None  # along the belt
    state: LineState
    verdict: Verdict | None
    outcome: Outcome
    lane: str | None  # the gate that was commanded
    reason: Reason | None  # if the line overruled or lacked a verdict
    commanded_s: float | None
    offset_mm: float = 0.0  # from the lead of its pulse's stretch of belt to its own
    pieces: int = 1  # more if several could not be parted: the fewest that there can have been
    confirmed: bool = False  # the gate's sensor saw it open for this piece
    escaped: bool = False  # it may have reached the product, at the end of the belt, unearned
    across_mm: float | None = None  # on a wide belt, from the picture's middle to its centre
    lines_read: LinesRead | None = None  # on a wide belt with a line-scan camera


@dataclass(frozen=True, slots=True)
class Gap:
    """Pieces passed that have no record."""

    pieces: int | None  # None if nobody counted them
    cause: str
