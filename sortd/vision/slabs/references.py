"""What the taught slabs show to be usual, beside their tones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.slabs.defects import SHAPES, FoundDefect
from sortd.vision.slabs.shades import ToneChange
from sortd.vision.slabs.survey import SurveyedSlab

_LEAST_CHANGE = ToneChange(along=0.08, across=0.11)  # less than this is never two tones
_CHANGE_OVER_TAUGHT = 1.3
_SIZE_OVER_TAUGHT = 1.3
_FEWEST_TO_SORT_BY_DEFECTS = 4  # photos of a class


@dataclass(frozen=True)
class References:
    most_change: Array  # along and across, as `ToneChange` measures it
    largest_mm: Array  # by class and shape: the largest plain defect that passes
    are_measured: bool = True

    @classmethod
    def of(cls, slabs: Sequence[SurveyedSlab], labels: Array, classes: int) -> Self:
        changes = np.quantile([slab.tone_change for slab in slabs], 0.98, axis=0)
        # A few slabs say little of how far their kind varies.
        room = _CHANGE_OVER_TAUGHT + 0.5 / len(slabs)
        largest_mm = np.zeros((classes, len(SHAPES)))
        for slab, label in zip(slabs, labels, strict=True):
            for finding in slab.findings:
                at = label, SHAPES.index(finding.shape)
                largest_mm[at] = max(largest_mm[at], _SIZE_OVER_TAUGHT * finding.seen_mm)
        if not classes_differ_by_defects(slabs, labels):
            largest_mm[:] = largest_mm.max(axis=0)
        return cls(np.maximum(room * changes, _LEAST_CHANGE), largest_mm)

    @classmethod
    def assumed(cls, classes: int, widest_split: float) -> Self:
        """For a model that does not say: clean slabs, as even as its method found them."""
        most_change = np.maximum(np.multiply(_LEAST_CHANGE, 1.1), 1.3 * widest_split)
        return cls(most_change, np.zeros((classes, len(SHAPES))), are_measured=False)

    @classmethod
    def stored(cls, arrays: Arrays, classes: int) -> Self:
        return cls(
            arrays["most_change"].reshape(2), arrays["largest_mm"].reshape(classes, len(SHAPES))
        )

    def arrays(self) -> Arrays:
        return {"most_change": self.most_change, "largest_mm": self.largest_mm}

    def are_more_even_than(self, slab: SurveyedSlab, is_strip: bool) -> bool:
        """A guess does not overrule the method, on a slab that it has seen in one picture."""
        return (is_strip or self.are_measured) and bool((self.most_change < slab.tone_change).any())

    def lack(self, finding: FoundDefect, label: int) -> bool:
        largest_mm = self.largest_mm[label, SHAPES.index(finding.shape)]
        return bool(finding.is_plain and finding.seen_mm > largest_mm)


def classes_differ_by_defects(slabs: Sequence[SurveyedSlab], labels: Array) -> bool:
    """Whether they are such as "clear" and "knotty", which clear wood alone cannot tell apart."""
    is_flawed = [any(finding.is_plain for finding in slab.findings) for slab in slabs]
    counts = np.bincount(labels)
    enough = counts >= _FEWEST_TO_SORT_BY_DEFECTS
    shares = np.bincount(labels, is_flawed)[enough] / counts[enough]
    return bool(len(shares) and np.ptp(shares) > 0.5)
