"""The counts of a run, and the one rule for whether it passed."""

from dataclasses import asdict, dataclass, fields
from typing import Self

LEAST_OF_SORTABLE = 0.8
MOST_MERGED = 0.005  # of those fed
MOST_ESCAPED = 0.01  # of those that earned ejection


@dataclass
class Score:
    fed: int = 0
    right_bin: int = 0  # by true class
    wrong_bin: int = 0  # any other gate's but the reject gate's
    default_lane: int = 0  # without belonging there
    misrouted: int = 0  # in a gate's bin that it did not earn, but for the reject gate's
    merged: int = 0  # taken with another for one piece, and sent to a gate
    escaped: int = 0  # past a reject gate into the product, unearned
    missed: int = 0  # in the default or the reject lane, though it earned another or had no picture
    sortable: int = 0
    records: int = 0
    false_records: int = 0
    verdicts_checked: int = 0  # against what the same pixels earn
    verdicts_disputed: int = 0
    unrecorded: int = 0  # with neither a record nor a shown gap
    in_gaps: int = 0  # with a shown gap in place of a record
    untouched: int = 0  # by any fault
    untouched_sortable: int = 0
    untouched_right: int = 0
    untouched_missed: int = 0
    untouched_in_gaps: int = 0
    unwanted: int = 0  # earned ejection by a reject gate
    unwanted_ejected: int = 0
    good_ejected: int = 0  # earned the default lane
    untouched_unwanted: int = 0
    untouched_escaped: int = 0  # but for the half of a merged pair that a stroke left

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))

    def as_dict(self) -> dict[str, float]:
        counts: dict[str, float] = asdict(self) | {"misrecorded": self.false_records}
        if self.unwanted:
            counts["unwanted_removed"] = self.unwanted_ejected / self.unwanted
            counts["good_per_bad"] = self.good_ejected / self.unwanted
        return counts

    def breaches(self) -> list[str]:
        """The guarantees that were broken. One piece is enough, so any part of a run can tell."""
        counts = {
            "pieces were misrouted": self.misrouted,
            "records are false": self.false_records,
            "pieces have neither a record nor a shown gap": self.unrecorded,
        }
        return [f"{count} {what}" for what, count in counts.items() if count]

    def failures(self, scores_yield: bool = True, scores_escapes: bool = True) -> list[str]:
        """Empty if the whole run passed. Only a line known to lose pieces is spared a share."""
        failures = self.breaches()
        # One pair in a short run says nothing of the share.
        if self.merged > max(2, MOST_MERGED * self.fed):
            failures.append(
                f"{self.merged} of {self.fed} pieces were merged, which is over {MOST_MERGED:.1%}"
            )
        if scores_escapes and self.untouched_escaped > MOST_ESCAPED * self.untouched_unwanted:
            failures.append(
                f"{self.untouched_escaped} pieces escaped with no fault, "
                f"where {self.untouched_unwanted} were unwanted"
            )
        if scores_yield and self.untouched_right < LEAST_OF_SORTABLE * self.untouched_sortable:
            failures.append(
                f"of the pieces that no fault touched, {self.untouched_right} reached the right "
                f"bin, which is under {LEAST_OF_SORTABLE:.0%} of the {self.untouched_sortable} "
                "sortable"
            )
        return failures
