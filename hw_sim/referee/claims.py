"""What the referee is told: sortd's records, and what vision makes of a frame."""

from dataclasses import dataclass

from hw_sim.world.pieces import TruePiece


@dataclass(frozen=True, slots=True)
class Record:
    """What sortd says of one piece. A lane of None is the default lane."""

    boot: int
    sequence: int
    offset_mm: float
    length_mm: float | None
    pieces: int
    outcome: str  # fired, rode-on or unknown
    lane: str | None  # the gate that was commanded
    confirmed: bool = False
    escaped: bool = False
    reason: str | None = None
    timestamp_ns: int | None = None  # of its verdict's frame; None if it has no verdict
    centre_px: tuple[float, float] | None = None
    earned_lane: str | None = None  # by its verdict
    best: str | None = None
    recipe_version: str | None = None
    across_mm: float | None = None  # of its centre, on a wide belt
    # The unbroken lines that sortd read for its verdict, counted from the first of its frame.
    read_from_y: int | None = None
    read_to_y: int | None = None


@dataclass(frozen=True, slots=True)
class Outline:
    """What a frame's pixels earn at one outline, found without sortd's line."""

    pieces: tuple[TruePiece, ...]  # whose true centres it holds
    lane: str | None
    reason: str | None = None  # why it is doubtful, in which case it earns no lane
    best: str | None = None
    exact: bool = True  # False if these are not quite the pixels that sortd judged

    @property
    def is_merged(self) -> bool:
        """Vision took several pieces for one whole piece."""
        return len(self.pieces) > 1 and self.reason is None
