"""A sample of feed, and all that can keep its pieces from their bins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from random import Random

from sortd.settings.line import Line
from sortd.tracking.spans import ANYWHERE, Span

PIECES = 1500
TOUCHING_SHARE = 0.05
UNEVENNESS = 0.3  # of an even feed's gaps, either way


class Limit(StrEnum):
    """What keeps pieces from their bins."""

    SWEEP = "sweep"
    VALVE_REST = "valve-rest"
    AIM = "aim"
    TOUCHING = "touching"
    CAMERA = "camera"
    PAIRING = "pairing"
    TIMING = "timing"
    LINK = "link"
    QUEUE = "queue"
    ONE_AT_A_TIME = "one-at-a-time"
    REACH = "reach"
    BELT = "belt"


@dataclass(frozen=True, slots=True)
class Routing:
    """What a recipe asks of the gates."""

    lanes: Sequence[str | None]  # equally likely; None is the end of the belt
    strokes_s: Mapping[str, float]
    reject_gate: str | None = None


@dataclass(slots=True, eq=False)
class SampledPiece:
    place: Span
    lane: str | None
    luck: float  # from 0 to 1: settles whatever is left to chance
    loss: Limit | None = None
    taken_by: str | None = None
    across: Span = ANYWHERE


def mean_length_mm(line: Line) -> float:
    return (line.belt.shortest_piece_mm + line.belt.longest_piece_mm) / 2


@cache
def draws() -> list[tuple[float, ...]]:
    """Four numbers a piece, each spread evenly from 0 to 1. They serve every rate alike."""
    random, shares = Random(0), [(index + 0.5) / PIECES for index in range(PIECES)]
    return list(zip(*(random.sample(shares, PIECES) for _ in range(4)), strict=True))


def lay_sample(
    line: Line, lanes: Sequence[str | None], feed_per_s: float, is_even: bool
) -> list[SampledPiece]:
    belt, apart = line.belt, 1 - TOUCHING_SHARE
    mean_gap_mm = max(0.0, belt.speed_mm_per_s / feed_per_s - mean_length_mm(line))
    pieces, end_mm = [], 0.0
    for gap, size, lane, luck in draws():
        at_random = max(0.0, -math.log(gap / apart)) / apart
        start_mm = end_mm + mean_gap_mm * (1 + UNEVENNESS * (2 * gap - 1) if is_even else at_random)
        end_mm = start_mm + size * belt.longest_piece_mm + (1 - size) * belt.shortest_piece_mm
        pieces.append(SampledPiece(Span(start_mm, end_mm), lanes[int(lane * len(lanes))], luck))
    return pieces
