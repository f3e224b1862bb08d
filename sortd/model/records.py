"""What became of each piece."""

from dataclasses import dataclass
from enum import StrEnum

from sortd.model.reasons import Reason
from sortd.model.states import LineState
from sortd.model.verdicts import Verdict


class Outcome(StrEnum):
    FIRED = "fired"
    RODE_ON = "rode-on"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class PieceRecord:
    boot: int
    sequence: int
    seen_s: float
    length_mm: float | None  # by the fork
    state: LineState
    verdict: Verdict | None
    outcome: Outcome
    lane: str | None  # the gate that was commanded
    reason: Reason | None  # if the line overruled or lacked a verdict
    commanded_s: float | None


@dataclass(frozen=True, slots=True)
class Gap:
    """Pieces passed that have no record."""

    pieces: int
    cause: str
