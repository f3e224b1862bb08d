"""What `sortd classify` makes of the delivered pixels, to hold the records against."""

from dataclasses import replace
from typing import Any

from hw_sim.referee import Record
from hw_sim.world.pieces import Catalogue, Exposure, TruePiece


class SecondOpinion:
    def __init__(self, verdicts: list[dict[str, Any]]) -> None:
        self._verdicts = verdicts  # by picture
        self._recipe_version: str | None = None
        self.checked = self.disputed = 0

    def lane_earned_by(self, frame: Exposure) -> str | None:
        lane: str | None = self._verdicts[frame.look.picture]["lane"]
        return lane

    def check(self, piece: TruePiece, frame: Exposure, record: Record) -> None:
        """Passes over what `classify` cannot repeat: another recipe, or a light being corrected."""
        self._recipe_version = self._recipe_version or record.recipe_version
        if record.recipe_version == self._recipe_version and frame.brightness == 1:
            self.checked += 1
            self.disputed += record.earned_lane != self.lane_earned_by(frame)

    def with_lengths(self, catalogue: Catalogue) -> Catalogue:
        """A photograph does not say how long its piece is, so vision's measure is taken as true."""
        return replace(
            catalogue,
            good=tuple(
                replace(look, length_mm=min(length_mm, look.length_mm))
                for look in catalogue.good
                for length_mm in [self._verdicts[look.picture]["length_mm"] or look.length_mm]
            ),
        )
