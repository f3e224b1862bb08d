"""Lengths of belt. A place is named by how far the belt had run when that place was in the fork.

So a piece keeps its place as it travels, and a piece that came later has a greater one.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start_mm: float
    end_mm: float

    @property
    def length_mm(self) -> float:
        return self.end_mm - self.start_mm

    @property
    def centre_mm(self) -> float:
        return (self.start_mm + self.end_mm) / 2

    def moved(self, by_mm: float) -> "Span":
        return Span(self.start_mm + by_mm, self.end_mm + by_mm)

    def widened(self, by_mm: float) -> "Span":
        return Span(self.start_mm - by_mm, self.end_mm + by_mm)

    def joined(self, other: "Span") -> "Span":
        return Span(min(self.start_mm, other.start_mm), max(self.end_mm, other.end_mm))

    def shared(self, other: "Span") -> "Span":
        """Its length is negative if the two lie apart."""
        return Span(max(self.start_mm, other.start_mm), min(self.end_mm, other.end_mm))

    def meets(self, other: "Span") -> bool:
        return self.start_mm <= other.end_mm and other.start_mm <= self.end_mm

    def holds(self, other: "Span") -> bool:
        return self.start_mm <= other.start_mm and other.end_mm <= self.end_mm

    def mostly_meets(self, other: "Span") -> bool:
        """Whether the two share at least half of the shorter."""
        return 2 * self.shared(other).length_mm >= min(self.length_mm, other.length_mm)


ANYWHERE = Span(-math.inf, math.inf)


def runs(spans: Iterable[Span], gap_mm: float) -> list[Span]:
    """The spans in order, with those that are no more than `gap_mm` apart joined."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start_mm - joined[-1].end_mm <= gap_mm:
            joined[-1] = joined[-1].joined(span)
        else:
            joined.append(span)
    return joined


def clear_around(aim: Span, obstacles: Iterable[Span], within: Span) -> Span:
    """The belt between the nearest obstacle on each side. One that lies abreast leaves no room."""
    start_mm, end_mm = within
    for obstacle in obstacles:
        if obstacle.centre_mm < aim.centre_mm:
            start_mm = max(start_mm, obstacle.end_mm)
        else:
            end_mm = min(end_mm, obstacle.start_mm)
    return Span(start_mm, end_mm)
