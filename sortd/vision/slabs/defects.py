"""From what stands out on a face to its defects, with or without marks to go by."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortd.model.slabs import Defect
from sortd.vision.imaging.compiled import Arrays
from sortd.vision.slabs import cracks, knots, stains
from sortd.vision.slabs.face import Candidates, Face
from sortd.vision.slabs.forest import Forest

MOST_DEFECTS = 1000  # on one slab. Past that the smallest are forgotten.
_SMALLEST_MM = 2.0
_LEANING = 0.75  # a power under 1 leans towards finding, since real defects are left unmarked too


class Shape(NamedTuple):
    """One way of standing out. Its name is the kind of its defects, until marks give others."""

    name: str
    find: Callable[[Face], Candidates]
    feature_count: int
    plain_strength: float  # a defect that is this strong and this large is past doubt
    plain_mm: float
    joins_mm: float | None  # parts this near to one another are one defect


KNOT = Shape("knot", knots.find_knots, knots.FEATURES, 1.6, 10.0, None)
CRACK = Shape("crack", cracks.find_cracks, cracks.FEATURES, 1.75, 40.0, 12.0)
STAIN = Shape("stain", stains.find_stains, stains.FEATURES, 1.6, 12.0, 0.0)
SHAPES = (KNOT, CRACK, STAIN)


class FoundDefect(NamedTuple):
    defect: Defect
    shape: Shape
    strength: float
    seen_mm: float  # its size as it stands out, whatever marks make of it

    @property
    def is_plain(self) -> bool:
        """A larger one may be fainter."""
        size = self.seen_mm / self.shape.plain_mm
        return size >= 0.75 and self.strength * min(size, 2.0) ** 0.5 >= self.shape.plain_strength


class _Taught(NamedTuple):
    trust: float  # the trees' share of the decision, which grows with the number of marks
    is_defect: Forest
    kinds: list[str]
    kind: Forest
    stretch: Forest | None  # the logarithms of a mark's width and length, over a candidate's


class DefectFinder:
    def __init__(self, arrays: Arrays) -> None:
        self._taught = {
            shape.name: _stored(arrays, shape)
            for shape in SHAPES
            if f"{shape.name}.trust" in arrays
        }

    @property
    def kinds(self) -> list[str]:
        names = (self._taught[s.name].kinds if s.name in self._taught else [s.name] for s in SHAPES)
        return sorted({kind for kinds in names for kind in kinds})

    def findings(self, shape: Shape, candidates: Candidates) -> list[FoundDefect]:
        taught = self._taught.get(shape.name)
        belief = candidates.strength**4 / (1 + candidates.strength**4)
        if taught:
            by_marks = taught.is_defect.predict(candidates.features)[:, 0] ** _LEANING
            belief += taught.trust * (by_marks - belief)
        seen_mm = candidates.boxes_mm[:, 2:].max(axis=1)
        rows = np.flatnonzero((belief >= 0.5) & (seen_mm >= _SMALLEST_MM))
        boxes_mm, features = candidates.boxes_mm[rows], candidates.features[rows]
        kinds = [shape.name] * len(rows)
        if taught:
            kinds = [taught.kinds[best] for best in taught.kind.predict(features).argmax(axis=1)]
        if taught and taught.stretch:
            boxes_mm[:, 2:] *= np.exp(taught.stretch.predict(features))
        return [
            FoundDefect(
                Defect(kind, *box), shape, float(candidates.strength[row]), float(seen_mm[row])
            )
            for kind, box, row in zip(kinds, boxes_mm.tolist(), rows, strict=True)
        ]


def _stored(arrays: Arrays, shape: Shape) -> _Taught:
    def forest(name: str) -> Forest:
        return Forest.stored(arrays, f"{shape.name}.{name}", shape.feature_count)

    return _Taught(
        float(arrays[f"{shape.name}.trust"]),
        forest("is_defect"),
        arrays[f"{shape.name}.kinds"].tolist(),
        forest("kind"),
        forest("stretch") if f"{shape.name}.stretch.roots" in arrays else None,
    )


def merged(known: list[FoundDefect], new: Iterable[FoundDefect]) -> list[FoundDefect]:
    """A crack or a stain may come in parts: it fades here and there, or lies in two stretches."""
    known = list(known)
    for finding in new:
        if (gap_mm := finding.shape.joins_mm) is not None:
            for other in [other for other in known if other.shape.name == finding.shape.name]:
                if _are_near(other.defect, finding.defect, gap_mm):
                    known.remove(other)
                    finding = _joined(other, finding)
        known.append(finding)
    if len(known) > MOST_DEFECTS:
        known = sorted(known, key=lambda finding: -finding.seen_mm)[:MOST_DEFECTS]
    return known


def distinct(findings: list[FoundDefect]) -> list[FoundDefect]:
    """A knot also stands out as a stain and its rim as a crack, and a crack has dark spots."""
    knots_found = [each.defect for each in findings if each.shape.name == KNOT.name]
    others = [
        each
        for each in findings
        if each.shape.name != KNOT.name
        and not any(_is_part(each.defect, knot, 2.0) for knot in knots_found)
    ]
    spots: list[FoundDefect] = []
    for each in sorted(findings, key=lambda each: -each.seen_mm):
        if each.shape.name == KNOT.name and not (
            any(_is_spot_on(each, other) for other in others)
            or any(_is_part(each.defect, spot.defect, 2.0, spare_mm=0.0) for spot in spots)
        ):
            spots.append(each)
    return sorted(spots + others, key=lambda each: (each.defect.along_mm, each.defect.across_mm))


def _is_spot_on(knot: FoundDefect, other: FoundDefect) -> bool:
    is_pith = other.shape.name == CRACK.name and knot.is_plain and knot.strength > other.strength
    return not is_pith and _is_part(knot.defect, other.defect, 0.5, spare_mm=1.5)


def _is_part(part: Defect, whole: Defect, most_size: float, spare_mm: float = 3.0) -> bool:
    return (
        abs(part.along_mm - whole.along_mm) <= whole.length_mm / 2 + spare_mm
        and abs(part.across_mm - whole.across_mm) <= whole.width_mm / 2 + spare_mm
        and part.size_mm <= most_size * whole.size_mm
    )


def _are_near(one: Defect, other: Defect, gap_mm: float) -> bool:
    across_mm = abs(one.across_mm - other.across_mm) - (one.width_mm + other.width_mm) / 2
    along_mm = abs(one.along_mm - other.along_mm) - (one.length_mm + other.length_mm) / 2
    if one.width_mm > one.length_mm:
        across_mm, along_mm = along_mm, across_mm
    return along_mm <= gap_mm and across_mm <= gap_mm / 8


def _joined(one: FoundDefect, other: FoundDefect) -> FoundDefect:
    centres = np.array([(each.defect.across_mm, each.defect.along_mm) for each in (one, other)])
    sizes = np.array([(each.defect.width_mm, each.defect.length_mm) for each in (one, other)])
    low, high = (centres - sizes / 2).min(axis=0), (centres + sizes / 2).max(axis=0)
    larger = max(one, other, key=lambda each: each.seen_mm)
    defect = Defect(larger.defect.kind, *((low + high) / 2).tolist(), *(high - low).tolist())
    return FoundDefect(defect, one.shape, max(one.strength, other.strength), defect.size_mm)


def moved(finding: FoundDefect, across_mm: float, along_mm: float) -> FoundDefect:
    defect = finding.defect
    across_mm, along_mm = defect.across_mm + across_mm, defect.along_mm + along_mm
    return finding._replace(defect=replace(defect, across_mm=across_mm, along_mm=along_mm))
