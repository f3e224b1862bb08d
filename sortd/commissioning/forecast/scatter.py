"""A sample of feed that is spread at random over a wide belt."""

import math
from collections.abc import Sequence
from functools import reduce
from random import Random

from sortd.commissioning.forecast.pictures import UNPARTED_SHARE
from sortd.commissioning.forecast.sample import (
    TOUCHING_SHARE,
    Limit,
    SampledPiece,
    draws,
    mean_length_mm,
)
from sortd.commissioning.wide_check import bank_span
from sortd.settings.line import Line
from sortd.tracking.spans import Span

BREADTH = 0.85  # of a piece, against its length
DENSEST_COVER = 0.25  # of the belt, by pieces that are dropped at random and do not heap up
TRIES = 30  # to find bare belt
# Two rounded pieces can lie this far into each other's boxes, as a share of their breadth.
NESTLING = 0.1


def fed_span(line: Line) -> Span:
    """Across the belt: side guides are taken to keep pieces within reach of the widest bank."""
    return reduce(Span.joined, map(bank_span, line.gates.values()))


def full_wide_belt_per_s(line: Line) -> float:
    piece_mm2 = BREADTH * mean_length_mm(line) ** 2
    return DENSEST_COVER * line.belt.speed_mm_per_s * fed_span(line).length_mm / piece_mm2


def scatter_sample(
    line: Line, lanes: Sequence[str | None], feed_per_s: float
) -> list[SampledPiece]:
    """In the order of their fronts. Those that vision could not part are lost already."""
    belt, fed, random = line.belt, fed_span(line), Random(0)
    pieces: list[SampledPiece] = []
    abreast: list[SampledPiece] = []
    start_mm, touches_owed = 0.0, 0.0
    for gap, size, lane, luck in draws():
        start_mm -= math.log(gap) * belt.speed_mm_per_s / feed_per_s
        length_mm = size * belt.longest_piece_mm + (1 - size) * belt.shortest_piece_mm
        half_mm = BREADTH * length_mm / 2
        abreast = [each for each in abreast if each.place.end_mm > start_mm]
        touches_owed += TOUCHING_SHARE
        touched = None
        for attempt in range(TRIES):
            touched = random.choice(abreast) if abreast and touches_owed >= 1 > attempt else None
            if touched:
                apart_mm = (1 - NESTLING) * (half_mm + touched.across.length_mm / 2) + 1e-6
                centre_mm = touched.across.centre_mm + random.choice((-apart_mm, apart_mm))
            else:
                centre_mm = random.uniform(fed.start_mm + half_mm, fed.end_mm - half_mm)
            across = Span(centre_mm - half_mm, centre_mm + half_mm)
            if fed.holds(across) and not any(_overlap(across, each.across) for each in abreast):
                break
        place = Span(start_mm, start_mm + length_mm)
        piece = SampledPiece(place, lanes[int(lane * len(lanes))], luck, across=across)
        if touched:
            touches_owed -= 1
            if luck < UNPARTED_SHARE:
                piece.loss = touched.loss = Limit.TOUCHING
        pieces.append(piece)
        abreast.append(piece)
    return pieces


def _overlap(one: Span, other: Span) -> bool:
    reach_mm = (1 - NESTLING) * (one.length_mm + other.length_mm) / 2
    return abs(one.centre_mm - other.centre_mm) < reach_mm
