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
    label: str  # on the page and in reports
    meaning: str  # in the manual

    def __new__(cls, code: str, fate: Fate, label: str, meaning: str) -> Self:
        reason = str.__new__(cls, code)
        reason._value_, reason.fate, reason.label, reason.meaning = code, fate, label, meaning
        return reason

    NO_PIECE = ("no-piece", Fate.REJECTED, "No piece in view", "The picture shows only belt.")
    TOUCHING = (
        "touching",
        Fate.CROWDED,
        "Pieces touching",
        "Vision could not part it from another piece.",
    )
    CUT_BY_FRAME = (
        "cut-by-frame",
        Fate.REJECTED,
        "Partly out of view",
        "No picture shows the whole piece.",
    )
    TOO_SMALL = ("too-small", Fate.REJECTED, "Too small", "It is under the recipe's `size`.")
    TOO_LARGE = ("too-large", Fate.REJECTED, "Too large", "It is over the recipe's `size`.")
    FOREIGN = ("foreign", Fate.REJECTED, "Foreign", "It is unlike everything taught.")
    TWO_TONED = (
        "two-toned",
        Fate.REJECTED,
        "Two tones",
        "A slab changes tone, along or across.",
    )
    DEFECT = (
        "defect",
        Fate.REJECTED,
        "Has a defect",
        "A slab keeps to no grade, or has a plain defect that the references lack.",
    )
    OFF_TONE = (
        "off-tone",
        Fate.REJECTED,
        "Off its tone",
        "A slab is outside the ΔE of the tone that the recipe states.",
    )
    UNCERTAIN = (
        "uncertain",
        Fate.REJECTED,
        "Between classes",
        "Its confidence is under the threshold.",
    )
    CROWDED = (
        "crowded",
        Fate.CROWDED,
        "Too close to another",
        "The gate could have touched a piece for another lane.",
    )
    GATE_BUSY = (
        "gate-busy",
        Fate.CROWDED,
        "Gate still busy",
        "The valve had not recovered, or its bank had too many open.",
    )
    TOO_LONG = (
        "too-long",
        Fate.CROWDED,
        "Longer than its picture",
        "The fork saw more than the picture shows, or than `belt.longest_piece`.",
    )
    SWEPT = (
        "swept",
        Fate.CROWDED,
        "Ejected with a neighbour",
        "The reject gate's stroke for a neighbour took it too.",
    )
    MISSED_BY_FORK = (
        "missed-by-fork",
        Fate.UNSORTED,
        "Not seen by the fork",
        "A picture shows it, but it broke no beam.",
    )
    OUT_OF_REACH = (
        "out-of-reach",
        Fate.UNSORTED,
        "Beside the nozzles",
        "It lay beyond the last nozzle of its bank.",
    )
    NO_FRAME = ("no-frame", Fate.UNSORTED, "No picture", "No picture was surely this piece's.")
    OVERLOAD = (
        "overload",
        Fate.UNSORTED,
        "Vision was behind",
        "Its frame was skipped, so that later ones would be in time.",
    )
    LIGHT_LOST = (
        "light-lost",
        Fate.UNSORTED,
        "Light lost",
        "The light had changed by more than can be corrected.",
    )
    NO_RECIPE = ("no-recipe", Fate.UNSORTED, "No recipe", "Vision had no recipe to judge it by.")
    UNWATCHED = (
        "unwatched",
        Fate.UNSORTED,
        "Belt not watched",
        "The belt beside it passed while sortd was not watching.",
    )
    NEW_EPOCH = (
        "new-epoch",
        Fate.UNSORTED,
        "Belt stopped",
        "The belt stopped or reversed, or the controller restarted.",
    )
    LATE = (
        "late",
        Fate.UNSORTED,
        "Verdict too late",
        "The command could not reach the controller in time.",
    )
    QUEUE_FULL = (
        "queue-full",
        Fate.UNSORTED,
        "Controller's queue full",
        "The controller had no room for the command in time.",
    )
    REFUSED = (
        "refused",
        Fate.UNSORTED,
        "Refused by the controller",
        "The controller dropped the command, as it does in a fault.",
    )
    NOT_SORTING = (
        "not-sorting",
        Fate.UNSORTED,
        "Line not sorting",
        "The line was stopped, faulted or in a dry run.",
    )
    TEACHING = (
        "teaching",
        Fate.TEACHING,
        "Fed for teaching",
        "It was fed only to be photographed.",
    )


REASONS = {reason.value: reason for reason in Reason}  # by the code that records hold
CROWDING = frozenset(reason for reason in Reason if reason.fate is Fate.CROWDED)
# The other rejections are of pictures with no whole piece in them, which teach nothing.
TEACHABLE = frozenset(
    {
        Reason.UNCERTAIN,
        Reason.FOREIGN,
        Reason.TWO_TONED,
        Reason.DEFECT,
        Reason.TOO_SMALL,
        Reason.TOO_LARGE,
    }
)
