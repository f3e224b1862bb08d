"""What a count of pieces says about lanes, classes and losses."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from sortd.model.reasons import REASONS, Fate, Reason
from sortd.model.records import Outcome
from sortd.records.writer import PieceOutcome
from sortd.settings.section import DEFAULT_LANE


def fate(kind: PieceOutcome) -> Fate:
    if kind.outcome == Outcome.UNKNOWN and kind.reason != Reason.TEACHING:
        return Fate.UNKNOWN
    return Fate.SORTED if kind.reason is None else REASONS[kind.reason].fate


def summarise(counts: Mapping[PieceOutcome, int]) -> dict[str, Any]:
    fates = Counter(dict.fromkeys(Fate, 0))
    classes: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    contents: defaultdict[str, Counter[str]] = defaultdict(Counter)
    lanes: Counter[str] = Counter()
    for kind, pieces in counts.items():
        fates[fate(kind)] += pieces
        if kind.class_name is not None:
            classes[kind.class_name] += pieces
        if kind.reason is not None:
            reasons[kind.reason] += pieces
        if kind.outcome != Outcome.UNKNOWN:
            lane = kind.lane if kind.lane and kind.outcome == Outcome.FIRED else DEFAULT_LANE
            lanes[lane] += pieces
            if kind.class_name is not None:
                contents[lane][kind.class_name] += pieces
    to_sort = fates.total() - fates[Fate.TEACHING]
    return {
        "pieces": fates.total(),
        **{each.value: pieces for each, pieces in fates.items()},
        "yield": fates[Fate.SORTED] / to_sort if to_sort else None,
        "lanes": dict(sorted(lanes.items())),
        "lane_classes": {lane: dict(held.most_common()) for lane, held in contents.items()},
        "classes": dict(classes.most_common()),
        "reasons": dict(reasons.most_common()),
    }
