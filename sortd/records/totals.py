"""The one set of totals that the page, the reports, MQTT and the metrics all show."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from pydantic import Field

from sortd.model.reasons import REASONS, Fate, Reason
from sortd.model.records import Outcome
from sortd.records.answers import Described
from sortd.records.writer import PieceOutcome
from sortd.settings.section import DEFAULT_LANE


class Totals(Described):
    """The fates add up to `pieces`. The lanes and `unknown` add up to `to_sort`."""

    pieces: int
    sorted: int
    rejected: int
    crowded: int
    unsorted: int
    unknown: int
    teaching: int
    to_sort: int = Field(description="All but those fed for teaching. Shares are of these.")
    sorted_share: float | None = Field(alias="yield")
    escaped: int = Field(description="May have reached the product without earning it.")
    answered: int = Field(description="In a lane only by sortd's answer to a PLC that sorts.")
    lanes: dict[str, int]
    lane_classes: dict[str, dict[str, int]]
    classes: dict[str, int]
    grades: dict[str, int]
    reasons: dict[str, int]

    def of(self, fate: Fate) -> int:
        return int(getattr(self, fate))


def fate(kind: PieceOutcome) -> Fate:
    if kind.outcome == Outcome.UNKNOWN and not kind.answered and kind.reason != Reason.TEACHING:
        return Fate.UNKNOWN
    return Fate.SORTED if kind.reason is None else REASONS[kind.reason].fate


def lane_of(kind: PieceOutcome) -> str | None:
    """Where the piece went, or None if that is not known."""
    if kind.outcome == Outcome.UNKNOWN and not kind.answered:
        return None
    return kind.lane if kind.lane and kind.outcome != Outcome.RODE_ON else DEFAULT_LANE


def summarise(counts: Mapping[PieceOutcome, int]) -> Totals:
    fates = Counter(dict.fromkeys(Fate, 0))
    classes: Counter[str] = Counter()
    grades: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    contents: defaultdict[str, Counter[str]] = defaultdict(Counter)
    lanes: Counter[str] = Counter()
    for kind, pieces in counts.items():
        fates[fate(kind)] += pieces
        if kind.reason == Reason.TEACHING:
            continue
        if kind.class_name is not None:
            classes[kind.class_name] += pieces
        if kind.grade is not None:
            grades[kind.grade] += pieces
        if kind.reason is not None:
            reasons[kind.reason] += pieces
        if lane := lane_of(kind):
            lanes[lane] += pieces
            if kind.class_name is not None:
                contents[lane][kind.class_name] += pieces
    to_sort = fates.total() - fates[Fate.TEACHING]
    return Totals(
        pieces=fates.total(),
        **{each.value: pieces for each, pieces in fates.items()},
        to_sort=to_sort,
        sorted_share=fates[Fate.SORTED] / to_sort if to_sort else None,
        escaped=sum(pieces for kind, pieces in counts.items() if kind.escaped),
        answered=sum(pieces for kind, pieces in counts.items() if kind.answered),
        lanes=dict(sorted(lanes.items())),
        lane_classes={lane: dict(held.most_common()) for lane, held in contents.items()},
        classes=dict(classes.most_common()),
        grades=dict(grades.most_common()),
        reasons=dict(reasons.most_common()),
    )
