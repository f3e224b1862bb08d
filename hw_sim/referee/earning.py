"""What a piece's own pictures earn it. This never comes from sortd's records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hw_sim.referee.claims import Outline
from hw_sim.world.pieces import Exposure, TruePiece

# None where there is no second opinion to be had, and the true class stands in.
OutlinesIn = Callable[[Exposure], Sequence[Outline] | None]


@dataclass(slots=True)
class Earning:
    lanes: set[str | None] = field(default_factory=set)  # empty if every picture left a doubt
    outlines: dict[Exposure, list[Outline]] = field(default_factory=dict)  # that hold the piece
    merged: Outline | None = None


def earning_of(piece: TruePiece, true_lane: str | None, outlines_in: OutlinesIn) -> Earning:
    earning = Earning()
    for frame in piece.frames:
        if frame.delivered_s is None:
            continue
        if (outlines := outlines_in(frame)) is None:
            earning.lanes.add(true_lane)
            continue
        earning.outlines[frame] = holding = [each for each in outlines if piece in each.pieces]
        for outline in holding:
            if outline.reason is None:
                earning.lanes.add(outline.lane)
            if not outline.exact:
                earning.lanes.add(true_lane)
            if outline.is_merged:
                earning.merged = outline
    return earning
