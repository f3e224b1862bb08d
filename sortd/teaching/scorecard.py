"""What a recipe did with labelled photos, beside what it should have done."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sortd.model.reasons import Reason
from sortd.settings.section import DEFAULT_LANE
from sortd.vision.decide.lanes import Decision, LanePlan, Scored, ScoredPhotos
from sortd.vision.decide.thresholds import error_curve
from sortd.vision.imaging.compiled import Array

NEVER_TAUGHT = -1  # in place of a label


class Mark(NamedTuple):
    photo: str
    class_name: str | None  # None if its class was never taught: it belongs in no lane
    lane: str | None  # where it belongs
    decision: Decision
    own_score: float  # for the class that it is labelled with
    is_right: bool  # whether its likeliest class is its own
    weight: float = 1.0  # its part in the real mix

    @property
    def accepted(self) -> bool:
        return self.decision.reason is None

    @property
    def in_wrong_lane(self) -> bool:
        return self.class_name is None or self.decision.likeliest_lane != self.lane


class LaneResult(NamedTuple):
    lane: str | None
    share: float | None  # of all photos
    purity: float | None


class ClassResult(NamedTuple):
    """Shares of one class's photos. They add up to 1."""

    caught: float  # accepted, for the lane where it belongs
    rejected: float
    astray: dict[str, float]  # by the lane that it went to, the commonest first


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
        return self._of_feed(mark for mark in self.marks if mark.accepted)

    @property
    def accepted_error(self) -> float | None:
        accepted = [mark for mark in self.marks if mark.accepted]
        return _share(_weight(mark for mark in accepted if mark.in_wrong_lane), _weight(accepted))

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
        sent = [mark for mark in self.marks if mark.accepted and mark.decision.lane == lane]
        right = _weight(mark for mark in sent if not mark.in_wrong_lane)
        return LaneResult(lane, self._of_feed(sent), _share(right, _weight(sent)))

    def by_class(self) -> list[tuple[str | None, ClassResult]]:
        """For the classes that have photos, in order of name. None is those never taught."""
        names = sorted({mark.class_name for mark in self.marks}, key=lambda n: (n is None, n))
        return [(name, self.of_class(name)) for name in names]

    def of_class(self, name: str | None) -> ClassResult:
        own = [mark for mark in self.marks if mark.class_name == name]
        accepted = [mark for mark in own if mark.accepted]
        astray = Counter(m.decision.lane or DEFAULT_LANE for m in accepted if m.in_wrong_lane)
        return ClassResult(
            (len(accepted) - astray.total()) / len(own),
            (len(own) - len(accepted)) / len(own),
            {lane: count / len(own) for lane, count in astray.most_common()},
        )

    def _of_feed(self, marks: Iterable[Mark]) -> float | None:
        """The photos with no whole piece are taken to be spread over the classes."""
        return _share(_weight(marks) * len(self.marks), _weight(self.marks) * self.photos)


def mark(plan: LanePlan, photos: ScoredPhotos) -> list[Mark]:
    rows = zip(photos.photos.tolist(), photos.labels, photos.each(plan.mm_per_pixel), strict=True)
    return [_mark(plan, photo, label, piece) for photo, label, piece in rows]


def _mark(plan: LanePlan, photo: str, label: int, piece: Scored) -> Mark:
    decision = plan.decide(piece)
    if label == NEVER_TAUGHT:
        return Mark(photo, None, None, decision, 0.0, is_right=decision.reason is not None)
    name, lane = plan.classes[label], plan.lane_for(label, piece.size_mm)
    # The only class is always the likeliest. What can be wrong is to reject it.
    is_right = decision.best == name if len(plan.classes) > 1 else decision.reason is None
    return Mark(photo, name, lane, decision, float(piece.scores[label]), is_right)


def in_mix(plan: LanePlan, photos: ScoredPhotos, weights: Array) -> list[Mark]:
    """Marks for the plan's own held-out photos, each with its class's weight."""
    pairs = zip(mark(plan, photos), weights[photos.labels].tolist(), strict=True)
    return [each._replace(weight=weight) for each, weight in pairs]


def _weight(marks: Iterable[Mark]) -> float:
    return sum(mark.weight for mark in marks)


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
