"""Surveys one slab as its rows arrive, a stretch at a time.

Stretches are counted from the slab's own first row, so where its pictures were cut changes nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.slabs.defects import SHAPES, DefectFinder, FoundDefect, distinct, merged, moved
from sortd.vision.slabs.face import Candidates, Face
from sortd.vision.slabs.shades import ShadeMap, ToneChange
from sortd.vision.slabs.thumbnail import Thumbnail

_STRETCH_MM = 384.0
_MARGIN_MM = 48.0  # looked at on either side of a stretch, so that no knot is seen in halves
_EDGE_MM = 1.0  # of the rim is part belt, or the slab's side
_DENT_MM, _NICK_MM = 4.5, 14.0  # a dent that is deeper, or shorter, is a knot
_END_MM = 3.5
_STRAIGHT_MM = 28.0  # an edge is straight over this much: a bulge is a crumb on the belt
_SMALLEST_SIDE = 12  # in samples
_HALO = 1.4  # grain is disturbed this far around a defect


class Stretch(NamedTuple):
    """Masks of the slab, and of its clear wood, as wide as the rows."""

    first_row: int
    inside: Array
    clear: Array


@dataclass(frozen=True)
class SurveyedSlab:
    left_mm: float  # from the rows' first column
    right_mm: float
    length_mm: float
    width_mm: float  # its own, however askew it lies
    area_mm2: float
    outline_mm: Array  # n×2: across from the rows' first column, and along from its first row
    filled: float  # the share of the outline that is slab
    findings: list[FoundDefect]  # from `left_mm`
    candidates: dict[str, Candidates]  # by shape, likewise; only if they were asked for
    lab: tuple[float, float, float]
    tone_change: ToneChange
    thumbnail: Array


class SlabSurvey:
    def __init__(
        self,
        pitch_mm: float,
        columns: int,
        finder: DefectFinder,
        on_stretch: Callable[[Stretch], None] | None = None,
        keeps_candidates: bool = False,
    ) -> None:
        self.rows = 0
        self._pitch_mm = pitch_mm
        self._finder = finder
        self._on_stretch = on_stretch
        self._stretch, self._margin = (
            16 * max(1, round(mm / pitch_mm / 16)) for mm in (_STRETCH_MM, _MARGIN_MM)
        )
        self._held: list[tuple[Array, Array]] = []
        self._first_held = self._done = 0
        self._findings: list[FoundDefect] = []
        self._candidates: list[list[Candidates]] | None = [] if keeps_candidates else None
        self._shades = ShadeMap(2 * pitch_mm)
        self._thumbnail = Thumbnail(columns)
        self._hull: Array = np.empty((0, 1, 2), np.int32)
        self._slab_samples = 0

    def add(self, bgr: Array, spans: Array) -> None:
        """The rows become the survey's own. `spans` are as `EdgeFinder` gives them."""
        self._held.append((bgr, spans))
        self.rows += len(bgr)
        self._slab_samples += int(spans[:, 2].sum())
        while self.rows > self._done + self._stretch + self._margin:
            self._look(self._done + self._stretch)

    def finish(self, colour_matrix: Array | None) -> SurveyedSlab | None:
        """None if it is no more than a crumb."""
        self._look(self.rows)
        left, _, columns, rows = cv2.boundingRect(self._hull) if len(self._hull) else (0,) * 4
        if min(columns, rows) <= _SMALLEST_SIDE:
            return None
        pitch_mm, area = self._pitch_mm, cv2.contourArea(self._hull)
        (_, _), sides, degrees = cv2.minAreaRect(self._hull)
        width = sides[0] if abs(np.cos(np.radians(degrees))) > 0.5**0.5 else sides[1]
        candidates = {}
        for shape, parts in zip(SHAPES, zip(*self._candidates or (), strict=True), strict=False):
            candidates[shape.name] = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
            candidates[shape.name].boxes_mm[:, 0] -= left * pitch_mm
        return SurveyedSlab(
            left_mm=left * pitch_mm,
            right_mm=(left + columns - 1) * pitch_mm,
            length_mm=self.rows * pitch_mm,
            width_mm=width * pitch_mm,
            area_mm2=area * pitch_mm**2,
            outline_mm=self._hull[:, 0] * pitch_mm,
            filled=self._slab_samples / max(1.0, area),
            findings=[moved(each, -left * pitch_mm, 0) for each in distinct(self._findings)],
            candidates=candidates,
            lab=self._shades.lab(colour_matrix),
            tone_change=self._shades.change(),
            thumbnail=self._thumbnail.between(left, left + columns),
        )

    def _look(self, until: int) -> None:
        bgr, spans = self._held[0]
        if len(self._held) > 1:
            bgr, spans = (np.concatenate(part) for part in zip(*self._held, strict=True))
        first, done, self._done = self._first_held, self._done, until
        self._first_held = max(0, until - self._margin)
        self._held = [(bgr[self._first_held - first :], spans[self._first_held - first :])]
        last = min(self.rows, until + self._margin) - first
        bgr, spans, own = bgr[:last], spans[:last], slice(done - first, until - first)
        self._thumbnail.add(bgr[own])
        hull = _hull_of(spans, round(_STRAIGHT_MM / self._pitch_mm))
        if hull is None:
            return
        self._hull = cv2.convexHull(
            np.concatenate([self._hull, hull + np.array([0, first], np.int32)])
        )
        left, _, columns, _ = cv2.boundingRect(hull)
        across = slice(left, left + columns - 1)
        if min(columns, len(bgr)) <= _SMALLEST_SIDE:
            return
        inside = _inside(hull, spans, bgr.shape[1], self._pitch_mm)
        face = Face.of(bgr[:, across], inside[:, across], self._pitch_mm)
        clear = inside.copy()
        for finding in self._search(face, (left, first), (done, until)):
            if finding.is_plain:
                blot_out(clear, finding, self._pitch_mm, (0.0, first * self._pitch_mm))
        half = slice(own.start // 2, min(own.stop // 2, len(face.bgr)))
        half_clear = np.ascontiguousarray(clear[::2, across][:, ::2][half, : face.bgr.shape[1]])
        self._shades.add(face.bgr[half], face.inside[half], half_clear & face.inside[half])
        if self._on_stretch:
            self._on_stretch(Stretch(done, inside[own], clear[own]))

    def _search(
        self, face: Face, corner: tuple[int, int], own: tuple[int, int]
    ) -> list[FoundDefect]:
        """All the findings on the face. Those that belong to the stretch itself are kept."""
        start_mm, end_mm = (row * self._pitch_mm for row in own)
        seen, studied = [], []
        for shape in SHAPES:
            candidates = shape.find(face)
            candidates.boxes_mm[:, :2] += np.multiply(corner, self._pitch_mm)
            findings = self._finder.findings(shape, candidates)
            seen += findings
            if shape.joins_mm is None:
                findings = [each for each in findings if start_mm <= each.defect.along_mm < end_mm]
            self._findings = merged(self._findings, findings)
            along_mm = candidates.boxes_mm[:, 1]
            is_own = (start_mm <= along_mm) & (along_mm < end_mm)
            studied.append(Candidates(*(part[is_own] for part in candidates)))
        if self._candidates is not None:
            self._candidates.append(studied)
        return seen


def blot_out(
    mask: Array, finding: FoundDefect, pitch_mm: float, corner_mm: tuple[float, float]
) -> None:
    """Takes a defect out of a mask. A change of tone is no defect, so a broad stain is left in."""
    defect = finding.defect
    sizes_mm = np.array([defect.width_mm, defect.length_mm])
    if finding.shape.joins_mm is None:
        sizes_mm *= _HALO * finding.seen_mm / defect.size_mm
    elif finding.shape.name == "stain" and defect.size_mm > 2 * _MARGIN_MM:
        return
    centre = np.subtract((defect.across_mm, defect.along_mm), corner_mm) / pitch_mm
    reach = (sizes_mm / 2 + _EDGE_MM) / pitch_mm
    (left, top), (right, bottom) = np.rint([centre - reach, centre + reach]).clip(0).astype(int)
    mask[top:bottom, left:right] = 0


def _inside(hull: Array, spans: Array, columns: int, pitch_mm: float) -> Array:
    """A long, shallow dent in the slab's edge is belt. Any other is a knot as dark as the belt."""
    outlined = np.zeros((len(spans), columns), np.uint8)
    cv2.fillConvexPoly(outlined, hull, (255,))
    seen: Array = outlined.copy()
    nick = np.ones((2 * round(_NICK_MM / pitch_mm / 2) + 1, 1), np.uint8)
    outwards = (spans[:, :2] * (-1, 1)).astype(np.float32)
    _keep_spans(seen, abs(cv2.morphologyEx(outwards, cv2.MORPH_CLOSE, nick)).astype(np.int32))
    # A sawn end is ragged, and a row across it has belt between its splinters.
    seen = seen & cv2.erode(outlined, np.ones((2 * round(_END_MM / pitch_mm) + 1, 1), np.uint8))

    def without_rim(mask: Array, rim_mm: float) -> Array:
        square = np.ones((2 * round(rim_mm / pitch_mm) + 1,) * 2, np.uint8)
        return cv2.erode(mask, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))

    return np.asarray(without_rim(seen, _EDGE_MM) | without_rim(outlined, _DENT_MM))


@compiled
def _keep_spans(mask: Array, spans: Array) -> None:
    for y in range(len(mask)):
        mask[y, : spans[y, 0]] = mask[y, spans[y, 1] :] = 0


def _hull_of(spans: Array, straight_rows: int) -> Array | None:
    """A slab has straight sides: what is missing from them is a dark knot on a dark belt."""
    rows = np.flatnonzero(spans[:, 2])
    if not len(rows):
        return None
    every = max(1, straight_rows // 7)
    probes = np.pad(spans[rows[::every], :2], ((3, 3), (0, 0)), "reflect")
    usual = np.sort(sliding_window_view(probes, 7, axis=0))[:, :, 3].repeat(every, axis=0)
    lefts = np.maximum(spans[rows, 0], usual[: len(rows), 0])
    rights = np.minimum(spans[rows, 1], usual[: len(rows), 1])
    sides = np.column_stack([np.concatenate([lefts, rights]), np.tile(rows, 2)])
    sides = sides[np.tile(lefts < rights, 2)].astype(np.int32)
    return cv2.convexHull(sides) if len(sides) else None
