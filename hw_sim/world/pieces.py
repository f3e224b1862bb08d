"""What lies on the belt, and the frames that show it."""

from dataclasses import dataclass, field
from random import Random

from hw_sim.world.geometry import Geometry


@dataclass(frozen=True, slots=True)
class Look:
    """One picture that the camera can deliver, and the truth about what it shows."""

    picture: int  # its place in whatever holds the pixels
    class_name: str | None  # None for anything but one good piece
    length_mm: float
    family: str = ""  # its wood, or its group of amber


@dataclass(frozen=True)
class Catalogue:
    good: tuple[Look, ...]
    foreign: tuple[Look, ...]
    touching: tuple[Look, ...]  # two pieces, with their length together
    empty: Look


def catalogue_without_pixels(geometry: Geometry, per_class: int = 8) -> Catalogue:
    """For virtual time: a class for each gate, which is named as the gate is."""
    random, longest_mm = Random(0), geometry.longest_piece_mm
    good = tuple(
        Look(picture, gate.name, random.uniform(0.6, 1.0) * longest_mm)
        for picture, gate in enumerate(geometry.gates * per_class)
    )
    return Catalogue(
        good,
        foreign=(Look(len(good), None, 0.8 * longest_mm),),
        touching=(Look(len(good) + 1, None, 1.4 * longest_mm),),
        empty=Look(len(good) + 2, None, 0.0),
    )


@dataclass(slots=True, eq=False)
class TruePiece:
    number: int
    look: Look
    length_mm: float
    lead_mm: float  # the belt's travel when this piece's front is at the fork
    touched: bool  # by a fault
    pictured_with: "TruePiece | None" = None  # the piece before, if one picture shows both
    landed_s: float | None = None
    lane: str | None = None
    frames: list["Exposure"] = field(default_factory=list)

    @property
    def centre_mm(self) -> float:
        return self.lead_mm + self.length_mm / 2


@dataclass(slots=True, eq=False)
class Exposure:
    frame_id: int
    timestamp_ns: int
    look: Look
    brightness: float
    offset_mm: float = 0.0  # how far the piece is past the centre of view
    delivered_s: float | None = None
