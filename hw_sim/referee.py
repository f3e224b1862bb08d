"""Scores the bins. It knows which frame showed which piece, and nothing of sortd's pairing."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf

from hw_sim.world.pieces import Exposure, TruePiece

EXAMPLES_KEPT = 10


@dataclass(frozen=True, slots=True)
class Record:
    """What sortd says of one frame. A lane of None is the default lane."""

    earned_lane: str | None  # by the picture
    outcome: str  # fired, rode-on or unknown
    lane: str | None  # the gate that was commanded
    best: str | None = None
    recipe_version: str | None = None


@dataclass
class Score:
    fed: int = 0
    right_bin: int = 0
    wrong_bin: int = 0
    default_lane: int = 0
    misrouted: int = 0
    missed: int = 0
    misrecorded: int = 0
    untouched: int = 0
    untouched_missed: int = 0


class Referee:
    """Holds a piece only from its landing until it is settled, so its memory is bounded."""

    def __init__(
        self,
        lanes: Mapping[str, str | None],
        lane_earned_by: Callable[[Exposure], str | None] | None = None,
    ) -> None:
        """`lanes` is where each true class belongs.

        `lane_earned_by` judges the picture of a gated piece that has no record. Without it, a
        picture earns its true class's lane.
        """
        self.lanes = lanes
        self.score = Score()
        self.misrouted: list[TruePiece] = []  # the first few, to start an inquiry from
        self.missed: list[TruePiece] = []  # and of the untouched ones
        self.on_judged: Callable[[TruePiece, Exposure, Record], None] = lambda *_: None
        self.lane_earned_by = lane_earned_by or (
            lambda frame: self.lanes.get(frame.look.class_name or "")
        )
        self.unsettled: deque[TruePiece] = deque()
        self._records: dict[int, Record] = {}
        self._older_records: dict[int, Record] = {}

    def landed(self, piece: TruePiece) -> None:
        self.unsettled.append(piece)

    def recorded(self, timestamp_ns: int, record: Record) -> None:
        self._records[timestamp_ns] = record
        # Records of frames that showed no piece are never claimed.
        if len(self._records) > 50_000 + len(self.unsettled):
            self._older_records, self._records = self._records, {}

    def settle(self, landed_before_s: float = inf) -> Score:
        """Scores the pieces that landed long enough ago for their records to have come."""
        while self.unsettled and (self.unsettled[0].landed_s or 0) < landed_before_s:
            self._settle(self.unsettled.popleft())
        return self.score

    def record_of(self, frame: Exposure) -> Record | None:
        stamp = frame.timestamp_ns
        return self._records.get(stamp) or self._older_records.get(stamp)

    def _settle(self, piece: TruePiece) -> None:
        score, lane = self.score, piece.lane
        score.fed += 1
        score.untouched += not piece.touched
        records = []
        for frame in piece.frames:
            if record := self.record_of(frame):
                records.append(record)
                self.on_judged(piece, frame, record)
        if lane is None:
            score.default_lane += 1
            if not records or all(record.earned_lane for record in records):
                self._miss(piece)
        else:
            right = lane == self.lanes.get(piece.look.class_name or "")
            score.right_bin += right
            score.wrong_bin += not right
            if not any(self._earns(frame) == lane for frame in piece.frames):
                score.misrouted += 1
                self.misrouted += [piece][: EXAMPLES_KEPT - len(self.misrouted)]
        # A piece that the belt brought past the fork twice has two records, and one firing at most.
        fired = [record.lane for record in records if record.outcome == "fired"]
        known = records and all(record.outcome != "unknown" for record in records)
        score.misrecorded += bool(lane not in fired if fired else known and lane is not None)

    def _earns(self, frame: Exposure) -> str | None:
        if record := self.record_of(frame):
            return record.earned_lane
        return None if frame.delivered_s is None else self.lane_earned_by(frame)

    def _miss(self, piece: TruePiece) -> None:
        self.score.missed += 1
        if not piece.touched:
            self.score.untouched_missed += 1
            self.missed += [piece][: EXAMPLES_KEPT - len(self.missed)]
