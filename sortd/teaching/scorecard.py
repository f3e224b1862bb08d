"""What a recipe did with labelled photos, beside what it should have done."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.decide.lanes import Decision, LanePlan, ScoredPhotos
from sortd.vision.decide.thresholds import error_curve
from sortd.vision.imaging.compiled import Array

NEVER_TAUGHT = -1  # in place of a label


class Mark(NamedTuple):
    photo: str
    class_name: str | None  # None if its class was never taught: it belongs in no lane
    lane: str | None  # where it belongs
    decision: Decision
    own_score: float  # for the class that it is labelled with

    @property
    def accepted(self) -> bool:
        return self.decision.reason is None

    @property
    def in_wrong_lane(self) -> bool:
        return self.class_name is None or self.decision.likeliest_lane != self.lane

    @property
    def is_right(self) -> bool:
        """Whether its likeliest class is its own. The right answer to a foreign piece is none."""
        return self.decision.best == self.class_name if self.class_name else not self.accepted


class LaneResult(NamedTuple):
    lane: str | None
    share: float | None  # of all photos
    purity: float | None


@dataclass(frozen=True)
class Scorecard:
    """A share is None where there is nothing to take it of."""

    marks: list[Mark]
    unusable: int = 0  # photos with no whole piece, which count as rejected and as not right

    @property
    def photos(self) -> int:
        return len(self.marks) and len(self.marks) + self.unusable

    @property
    def accuracy(self) -> float | None:
        return _share(sum(mark.is_right for mark in self.marks), self.photos)

    @property
    def accepted(self) -> float | None:
        return _share(sum(mark.accepted for mark in self.marks), self.photos)

    @property
    def accepted_error(self) -> float | None:
        wrong = [mark.in_wrong_lane for mark in self.marks if mark.accepted]
        return _share(sum(wrong), len(wrong))

    def curve(self) -> Array:
        """Rows of the share sorted and its error, as one threshold for all lanes falls."""
        marks = [mark for mark in self.marks if mark.decision.reason in (None, Reason.UNCERTAIN)]
        confidence = np.array([mark.decision.confidence for mark in marks])
        wrong = np.array([mark.in_wrong_lane for mark in marks], bool)
        _, accepted, errors = error_curve(confidence, wrong)
        return np.column_stack([accepted / self.photos, errors / accepted])

    def accepted_in_hindsight(self, max_error: float) -> float:
        """The most that a threshold chosen on these very photos sorts. It flatters any method."""
        shares, errors = self.curve().T
        return float(shares[errors <= max_error].max(initial=0))

    def of_lane(self, lane: str | None) -> LaneResult:
        right = [not m.in_wrong_lane for m in self.marks if m.accepted and m.decision.lane == lane]
        return LaneResult(lane, _share(len(right), self.photos), _share(sum(right), len(right)))


def mark(plan: LanePlan, photos: ScoredPhotos) -> list[Mark]:
    rows = zip(photos.photos.tolist(), photos.labels, photos.each(plan.mm_per_pixel), strict=True)
    return [
        Mark(photo, None, None, plan.decide(piece), 0.0)
        if label == NEVER_TAUGHT
        else Mark(
            photo,
            plan.classes[label],
            plan.lane_for(label, piece.size_mm),
            plan.decide(piece),
            float(piece.scores[label]),
        )
        for photo, label, piece in rows
    ]


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
