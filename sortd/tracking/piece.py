"""A piece between the fork and its bin."""

from dataclasses import dataclass

from sortd.model.reasons import Reason
from sortd.model.records import Outcome, PieceRecord
from sortd.model.states import LineState
from sortd.model.verdicts import Verdict


@dataclass(slots=True, eq=False)
class Piece:
    boot: int
    sequence: int
    seen_s: float
    state: LineState
    epoch: int = 0
    lead_mm: float = 0.0
    trail_mm: float = 0.0
    verdict: Verdict | None = None
    lane: str | None = None  # once commanded
    commanded_s: float | None = None
    swept: bool = False  # it lies in the sweep of a neighbour bound for the same lane
    maybe_fragment: bool = False
    outcome: Outcome | None = None
    reason: Reason | None = None
    recorded: bool = False

    @property
    def length_mm(self) -> float:
        return self.trail_mm - self.lead_mm

    def ride_on(self, reason: Reason | None = None) -> None:
        self.outcome, self.reason = Outcome.RODE_ON, reason

    def record(self) -> PieceRecord:
        assert self.outcome is not None
        self.recorded = True
        taken_along = self.swept and self.outcome is Outcome.RODE_ON
        return PieceRecord(
            boot=self.boot,
            sequence=self.sequence,
            seen_s=self.seen_s,
            length_mm=self.length_mm if self.length_mm > 0 else None,
            state=self.state,
            verdict=self.verdict,
            outcome=Outcome.UNKNOWN if taken_along else self.outcome,
            lane=self.lane,
            reason=self.reason,
            commanded_s=self.commanded_s,
        )
