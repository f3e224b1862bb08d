"""What is known of a whole slab, beside its class."""

from dataclasses import dataclass

CLEAR_KINDS = ("piece", "background")  # marks of these kinds are on no defect


@dataclass(frozen=True, slots=True)
class Defect:
    """A box on the slab. Its centre is from the corner of the box around the whole slab."""

    kind: str
    across_mm: float
    along_mm: float  # from the leading end
    width_mm: float
    length_mm: float

    @property
    def size_mm(self) -> float:
        return max(self.width_mm, self.length_mm)


@dataclass(frozen=True, slots=True)
class SlabReport:
    lab: tuple[float, float, float]  # of its clear wood
    length_mm: float  # of what was seen
    width_mm: float
    defects: tuple[Defect, ...]
    grade: str | None = None
    rule: str | None = None  # a sentence on what decided its grade, or its rejection
