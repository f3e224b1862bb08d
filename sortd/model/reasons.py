"""Why a piece was not sorted: each reason's code, how it is counted, and the words for it."""

from enum import StrEnum
from typing import Self


class Fate(StrEnum):
    """How a piece is counted in the totals."""

    SORTED = "sorted"
    REJECTED = "rejected"  # by vision
    CROWDED = "crowded"  # a slower feed would have sorted it
    UNSORTED = "unsorted"  # by any other doing of the line
    UNKNOWN = "unknown"
    TEACHING = "teaching"


class Reason(StrEnum):
    fate: Fate
    label: str

    def __new__(cls, code: str, fate: Fate, label: str) -> Self:
        reason = str.__new__(cls, code)
        reason._value_, reason.fate, reason.label = code, fate, label
        return reason

    NO_PIECE = "no-piece", Fate.REJECTED, "No piece in view"
    TOUCHING = "touching", Fate.CROWDED, "Pieces touching"
    CUT_BY_FRAME = "cut-by-frame", Fate.REJECTED, "Partly out of view"
    TOO_SMALL = "too-small", Fate.REJECTED, "Too small"
    TOO_LARGE = "too-large", Fate.REJECTED, "Too large"
    FOREIGN = "foreign", Fate.REJECTED, "Foreign"
    TWO_TONED = "two-toned", Fate.REJECTED, "Two tones"
    UNCERTAIN = "uncertain", Fate.REJECTED, "Between classes"
    CROWDED = "crowded", Fate.CROWDED, "Too close to another"
    GATE_BUSY = "gate-busy", Fate.CROWDED, "Gate still busy"
    TOO_LONG = "too-long", Fate.CROWDED, "Longer than its picture"
    SWEPT = "swept", Fate.CROWDED, "Ejected with a neighbour"
    MISSED_BY_FORK = "missed-by-fork", Fate.UNSORTED, "Not seen by the fork"
    NO_FRAME = "no-frame", Fate.UNSORTED, "No picture"
    OVERLOAD = "overload", Fate.UNSORTED, "Vision was behind"
    LIGHT_LOST = "light-lost", Fate.UNSORTED, "Light lost"
    NO_RECIPE = "no-recipe", Fate.UNSORTED, "No recipe"
    UNWATCHED = "unwatched", Fate.UNSORTED, "Belt not watched"
    NEW_EPOCH = "new-epoch", Fate.UNSORTED, "Belt stopped"
    LATE = "late", Fate.UNSORTED, "Verdict too late"
    QUEUE_FULL = "queue-full", Fate.UNSORTED, "Controller's queue full"
    REFUSED = "refused", Fate.UNSORTED, "Refused by the controller"
    NOT_SORTING = "not-sorting", Fate.UNSORTED, "Line not sorting"
    TEACHING = "teaching", Fate.TEACHING, "Fed for teaching"


REASONS = {reason.value: reason for reason in Reason}  # by the code that records hold
CROWDING = frozenset(reason for reason in Reason if reason.fate is Fate.CROWDED)
