"""Which of a gate's nozzles to open, and the belt across which they act.

A plain gate is a bank with one nozzle as wide as the belt.
"""

import math
from bisect import bisect_left, bisect_right, insort
from typing import NamedTuple

from sortd.settings.line import Gate
from sortd.tracking.spans import ANYWHERE, Span

STROKES_KEPT_A_BANK = 2048  # more than any controller holds


class Nozzles(NamedTuple):
    """Neighbours that open together. The spans are across the belt."""

    numbers: range  # from 0
    covers: Span  # a piece whose centre should be here is surely diverted
    sweep: Span  # nothing that should be outside this is touched


PLAIN_GATE = Nozzles(range(1), ANYWHERE, ANYWHERE)


class Bank:
    def __init__(self, gate: Gate, tolerance_mm: float) -> None:
        self._count = gate.nozzles
        self._pitch_mm = gate.pitch_mm
        self._edge_mm = gate.first_nozzle_mm - gate.pitch_mm / 2
        self._tolerance_mm = tolerance_mm
        self._all = Nozzles(range(gate.nozzles), ANYWHERE, ANYWHERE)

    def covering(self, aim: Span) -> Nozzles:
        """The fewest that are sure of `aim`, or of as much of it as the bank reaches."""
        if self._count == 1 or aim == ANYWHERE:
            return self._all
        one = (aim.start_mm - self._tolerance_mm - self._edge_mm) / self._pitch_mm
        other = (aim.end_mm + self._tolerance_mm - self._edge_mm) / self._pitch_mm
        first = min(max(math.floor(min(one, other)), 0), self._count - 1)
        stop = max(min(math.ceil(max(one, other)), self._count), first + 1)
        return self.numbered(range(first, stop))

    def numbered(self, numbers: range) -> Nozzles:
        one_mm = self._edge_mm + numbers.start * self._pitch_mm
        other_mm = self._edge_mm + numbers.stop * self._pitch_mm
        blown = Span(min(one_mm, other_mm), max(one_mm, other_mm))
        return Nozzles(
            numbers, blown.widened(1e-6 - self._tolerance_mm), blown.widened(self._tolerance_mm)
        )


class AirSupply:
    """Keeps a bank to the valves that its air can feed at once. Spans are the belt's positions."""

    def __init__(self, max_open: int) -> None:
        self._max_open = max_open
        self._strokes: list[tuple[Span, range]] = []  # by their starts
        self._longest_mm = 0.0

    def clear(self) -> None:
        self._strokes.clear()

    def add(self, open_over: Span, numbers: range) -> None:
        insort(self._strokes, (open_over, numbers), key=_opening_mm)
        self._longest_mm = max(self._longest_mm, open_over.length_mm)
        if len(self._strokes) > 2 * STROKES_KEPT_A_BANK:
            del self._strokes[:STROKES_KEPT_A_BANK]

    def allows(self, open_over: Span, numbers: range) -> bool:
        first = bisect_left(self._strokes, open_over.start_mm - self._longest_mm, key=_opening_mm)
        last = bisect_right(self._strokes, open_over.end_mm, first, key=_opening_mm)
        beside = [each for each in self._strokes[first:last] if each[0].meets(open_over)]
        if len(numbers) + sum(len(each) for _, each in beside) <= self._max_open:
            return True
        # The most are open just as one of them opens.
        for at_mm in (open_over.start_mm, *(span.start_mm for span, _ in beside)):
            also = (each for span, each in beside if span.start_mm <= at_mm <= span.end_mm)
            if len(set(numbers).union(*also)) > self._max_open:
                return False
        return True


def _opening_mm(stroke: tuple[Span, range]) -> float:
    return stroke[0].start_mm
