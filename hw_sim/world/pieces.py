"""What lies on the belt, the frames that show it, and the strokes that come near it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import pi
from random import Random
from typing import NamedTuple

from hw_sim.world.geometry import Geometry
from hw_sim.world.shapes import HALF_TURN, Reach, reach_of_ellipse

SMALL_SHARES = (0.2, 0.4)  # of the longest piece
BESIDE_MM = 1.0  # a picture may not show a narrower gap


@dataclass(frozen=True, slots=True)
class Look:
    """One piece that can be fed, and the truth about it."""

    picture: int  # its place in whatever holds the pixels
    class_name: str | None  # None for a foreign object
    length_mm: float
    family: str = ""  # its wood, or its group of amber
    width_mm: float = 0.0  # 0 if it is as wide as it is long
    reach_mm: Reach = ()  # its shape as it lies, for a wide belt
    balance_mm: tuple[float, float] = (0.0, 0.0)  # there, from its box's middle to its area's


@dataclass(frozen=True)
class Catalogue:
    good: tuple[Look, ...]
    foreign: tuple[Look, ...]
    small: tuple[Look, ...] = ()  # good, but far smaller than the line file expects


def catalogue_without_pixels(
    geometry: Geometry, classes: list[str] | None = None, sizes: int = 200
) -> Catalogue:
    """For virtual time. Unless they are given, each gate has a class, named as the gate is."""
    random, longest_mm = Random(0), geometry.longest_piece_mm
    names = classes or [gate.name for gate in geometry.gates]

    def width_mm(length_mm: float) -> float:
        if geometry.widths_mm:
            return random.uniform(*geometry.widths_mm)
        return min(0.8 * length_mm, 0.4 * geometry.view_across_mm)

    def look(name: str | None, length_mm: float) -> Look:
        if not geometry.is_wide:
            return Look(0, name, length_mm, "", width_mm(length_mm))
        reach_mm = reach_of_ellipse(length_mm, width_mm(length_mm), random.uniform(0, pi))
        return Look(0, name, 2 * reach_mm[0], "", 2 * reach_mm[HALF_TURN // 2], reach_mm)

    def looks(kinds: list[str | None], least_mm: float, most_mm: float) -> tuple[Look, ...]:
        return tuple(look(name, random.uniform(least_mm, most_mm)) for name in kinds * sizes)

    return Catalogue(
        good=looks([*names], geometry.shortest_piece_mm, longest_mm),
        foreign=looks([None], geometry.shortest_piece_mm, longest_mm),
        small=looks([*names], *(share * longest_mm for share in SMALL_SHARES)),
    )


@dataclass(slots=True, eq=False)
class TrueStroke:
    """One spell for which a valve is energised, however many commands were joined in it."""

    lane: str
    opened: bool = False
    dead: bool = False  # the gate was broken, and did not open


@dataclass(slots=True, eq=False)
class TruePiece:
    number: int
    look: Look
    length_mm: float  # along the belt, so a little more than its look's if it is skewed
    width_mm: float
    lead_mm: float  # the belt's travel when this piece's front is at the fork
    across_mm: float = 0.0  # of its centre, from the middle of the belt
    shift_mm: float = 0.0  # added to `lead_mm` once it has left the camera
    shift_across_mm: float = 0.0
    skew_deg: float = 0.0
    touched: bool = False  # by a fault
    fed_s: float = 0.0
    landed_s: float | None = None
    lane: str | None = None
    frames: list["Exposure"] = field(default_factory=list)
    strokes: list[TrueStroke] = field(default_factory=list)  # that came near it
    grazed_by: str | None = None  # its own gate, which did not cover its centre
    # On a wide belt, the pieces within `BESIDE_MM` of it, each with the gap.
    beside: tuple[tuple["TruePiece", float], ...] = ()

    @property
    def centre_mm(self) -> float:
        return self.lead_mm + self.length_mm / 2

    @property
    def trail_mm(self) -> float:
        return self.lead_mm + self.length_mm


def clump_of(
    piece: TruePiece, are_joined: Callable[[TruePiece, TruePiece, float], bool] = lambda *_: True
) -> tuple[TruePiece, ...]:
    """With those beside it, and those beside them, in the order in which they were laid."""
    clump = [piece]
    for each in clump:
        clump += [
            other
            for other, gap_mm in each.beside
            if other not in clump and are_joined(each, other, gap_mm)
        ]
    return tuple(sorted(clump, key=lambda each: each.number))


class Shown(NamedTuple):
    """A piece that is at least partly in view, and how far its centre is from the frame's."""

    piece: TruePiece
    along_mm: float  # downstream
    across_mm: float


@dataclass(slots=True, eq=False)
class Exposure:
    frame_id: int
    timestamp_ns: int
    brightness: float
    travel_mm: float
    shown: tuple[Shown, ...]  # the furthest along first
    delivered_s: float | None = None
    first_line: int = 0  # of a line-scan camera's block, within its run
    # The whole belt's rows of pixels are numbered, from place 0.
    mm_per_row: float = 1.0
    first_row: int = 0
