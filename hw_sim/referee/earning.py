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

    def is_parted_from(self, neighbour: TruePiece) -> bool:
        """Whether its pictures surely show it whole, and in no outline with the other."""
        outlines = [each for found in self.outlines.values() for each in found]
        is_whole = any(each.exact and each.reason is None for each in outlines)
        return is_whole and not any(neighbour in each.pieces for each in outlines)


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
