"""A piece between the fork and its bin, and the shadow that announced it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from sortd.model.reasons import Reason
from sortd.model.records import LinesRead, Outcome, PieceRecord
from sortd.model.states import LineState
from sortd.model.verdicts import Verdict
from sortd.model.windows import Window
from sortd.tracking.spans import ANYWHERE, Span

NOWHERE = Span(0.0, 0.0)


@dataclass(slots=True, eq=False)
class Shadow:
    """A stretch of belt that broke the fork's beam, with its one camera pulse.

    On a wide belt it holds the pieces that one picture completed, or belt that was not judged.
    """

    boot: int
    sequence: int
    seen_s: float
    pulsed: Window | None  # None if the camera was not pulsed
    epoch: int = 0
    lead_mm: float = 0.0  # as the controller reported it
    span: Span = NOWHERE  # with a scan's average delay taken out
    edge_doubt_mm: float = 0.0  # how far a scan may have moved each edge, either way
    pulse_mm: float = 0.0  # how far the belt had run, most likely, when its frame was taken
    cut_at_lead: bool = False  # the beam stayed broken there, so it is no piece's edge
    cut_at_trail: bool = False
    lost_before: int = 0  # reports that the controller had no room for
    state: LineState = LineState.STARTING
    is_guarded: bool = False  # a reject gate was to keep it out of the product unless it earns that
    awaits_frame: bool = True
    doubt: Reason | None = None  # why its own frame explained none of it
    gap_cause: Reason | None = None  # set if nobody counted its pieces, so it is recorded as a gap
    pieces: list["Piece"] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return not (self.cut_at_lead or self.cut_at_trail)


@dataclass(slots=True, eq=False)
class StrokeFate:
    """Shared by a stroke and the pieces that it may graze, since it is planned long before."""

    is_refused: bool = False


class Stage(Enum):
    SEEN = auto()  # by the fork alone: a picture may yet show what lies there
    WAITING = auto()  # it has earned a gate, and waits for the planner
    RIDING = auto()  # no gate of its own will take it, though a reject gate may
    COMMANDED = auto()
    SETTLED = auto()


NEXT_STAGES = {
    Stage.SEEN: {Stage.WAITING, Stage.RIDING},
    Stage.WAITING: {Stage.COMMANDED, Stage.RIDING},
    Stage.RIDING: {Stage.COMMANDED, Stage.SETTLED},
    Stage.COMMANDED: {Stage.RIDING, Stage.SETTLED},
    Stage.SETTLED: set(),
}


@dataclass(slots=True, eq=False)
class Piece:
    """Its stage, and all that follows from it, change only through these methods."""

    shadow: Shadow
    place: Span  # where it most likely lies
    extent: Span  # all the belt that it may lie on
    aim: Span  # what a stroke must cover to be sure of it
    across: Span = ANYWHERE  # until a picture has shown it
    aim_across: Span = ANYWHERE  # only a wide belt needs one
    slivers: Span | None = None  # of shadow beside it, which no outline explained
    count: int = 1  # more if it is surely several pieces that could not be parted
    could_be_two: bool = True  # it is long enough to be two that vision took for one
    lines_read: LinesRead | None = None
    is_part_of_a_gap: bool = False  # which stands for it in the records

    stage: Stage = Stage.SEEN
    verdict: Verdict | None = None
    reason: Reason | None = None  # the line's own, if it overruled or lacked a verdict
    lane: str | None = None  # the gate that was commanded
    commanded_s: float | None = None
    outcome: Outcome | None = None
    grazes: tuple[StrokeFate, ...] = ()  # of strokes for other pieces, which may take it
    is_taken: bool = False  # its gate was fired, or a PLC was told to fire it
    is_confirmed: bool = False

    @property
    def earned_lane(self) -> str | None:
        return self.verdict.lane if self.verdict else None

    @property
    def is_outlined(self) -> bool:
        return self.across is not ANYWHERE

    @property
    def may_be_several(self) -> bool:
        touching = self.verdict is not None and self.verdict.reason is Reason.TOUCHING
        return touching or self.count > 1

    @property
    def is_gone(self) -> bool:
        """A stroke at the middle of two pieces can leave one of them, whatever the sensor saw."""
        return self.is_confirmed and not self.could_be_two

    @property
    def belongs_at_the_end(self) -> bool:
        """Whether it surely is of a class that the recipe sends to the end of the belt."""
        if self.verdict is None or self.verdict.reason or self.verdict.lane:
            return False
        return self.reason in (None, Reason.SWEPT)

    def judge(self, verdict: Verdict | None, doubt: Reason | None = None, count: int = 1) -> None:
        """`doubt` is why the verdict, if there is one, does not speak for all that lies here."""
        self.verdict, self.reason, self.count = verdict, doubt, count
        reason = verdict.reason if verdict else None
        is_rejoined = verdict and reason is Reason.FOREIGN and verdict.centre_px is None
        if self.may_be_several or is_rejoined or reason is Reason.CUT_BY_FRAME:
            self.aim = self.extent  # a centre could be anywhere in it
        self._enter(Stage.WAITING if self.earned_lane and not doubt else Stage.RIDING)

    def leave(self, reason: Reason | None) -> None:
        """Its gate will not be fired after all."""
        self.give_reason(reason)
        self._enter(Stage.RIDING)

    def give_reason(self, reason: Reason | None) -> None:
        """The first that is given stands."""
        self.reason = self.reason or reason

    def extend_over(self, sliver: Span) -> None:
        self.extent = self.extent.joined(sliver)
        self.slivers = sliver.joined(self.slivers or sliver)

    def absorb(self, following: "Piece") -> None:
        """A stand-in takes in what lies across its end, so that no piece has two records."""
        self.place = self.place.joined(following.place)
        self.reach_over(following.extent)

    def reach_over(self, extent: Span) -> None:
        """For a stand-in, on which a centre could be anywhere."""
        self.aim = self.extent = self.extent.joined(extent)

    def command(self, lane: str, now_s: float) -> None:
        if self.belongs_at_the_end:
            self.reason = Reason.SWEPT
        if self.stage is Stage.RIDING:
            self.grazes = ()  # the gate that grazed it is now to take it
        self.lane, self.commanded_s = lane, now_s
        self._enter(Stage.COMMANDED)

    def graze(self, by: StrokeFate | None = None) -> None:
        """With no stroke named, one is taken to be made."""
        self.grazes += (by or StrokeFate(),)

    def ride_on(self) -> None:
        self._settle(Outcome.RODE_ON)

    def fire(self, confirmed: bool) -> None:
        self.is_taken, self.is_confirmed = True, confirmed
        self._settle(Outcome.FIRED)

    def hand_over(self) -> None:
        """A PLC has its lane, and does not report its gates."""
        self.is_taken = True
        self._settle(Outcome.UNKNOWN)

    def lose_sight(self) -> None:
        self._settle(Outcome.UNKNOWN)

    def record(self, escaped: bool) -> PieceRecord:
        assert self.outcome is not None
        # The record of several pieces also stands for a small one that may hide at either end.
        slivers = self.slivers if self.may_be_several else None
        place = self.place.joined(slivers) if slivers else self.place
        return PieceRecord(
            boot=self.shadow.boot,
            sequence=self.shadow.sequence,
            seen_s=self.shadow.seen_s,
            length_mm=place.length_mm if place.length_mm > 0 else None,
            state=self.shadow.state,
            verdict=self.verdict,
            outcome=self.outcome,
            lane=self.lane,
            reason=self.reason,
            commanded_s=self.commanded_s,
            offset_mm=place.start_mm - self.shadow.lead_mm,
            pieces=self.count,
            confirmed=self.is_confirmed,
            escaped=escaped,
            across_mm=None if self.aim_across is ANYWHERE else self.aim_across.centre_mm,
            lines_read=self.lines_read,
        )

    def _settle(self, outcome: Outcome) -> None:
        if not all(each.is_refused for each in self.grazes):
            outcome, self.is_confirmed = Outcome.UNKNOWN, False
            self.give_reason(Reason.SWEPT)
        self.outcome = outcome
        self._enter(Stage.SETTLED)

    def _enter(self, stage: Stage) -> None:
        assert stage in NEXT_STAGES[self.stage], f"{self.stage} cannot lead to {stage}"
        self.stage = stage
