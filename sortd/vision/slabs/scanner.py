"""Finds the slabs on a strip of belt, and surveys and describes each as its rows arrive."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import CutOut, Rejection
from sortd.vision.slabs.defects import DefectFinder
from sortd.vision.slabs.edges import OPENING_MM, EdgeFinder
from sortd.vision.slabs.face import PITCH_MM
from sortd.vision.slabs.survey import SlabSurvey, Stretch, SurveyedSlab
from sortd.vision.strips.joiner import Missing, Rows
from sortd.vision.strips.reader import StripPiece
from sortd.vision.strips.sampling import RowSampler, step_near

Describe = Callable[[CutOut], Any]
_Part = tuple[Array, Array]  # rows, and their spans

_FRINGE_MM = 1.5  # a mosaic tints a line this thin at the edge of a shadow
GAP_MM = 4.0  # of bare belt ends a slab
_LEAST_FILLED = 0.85  # of its outline: less is two slabs, side by side or staggered
_FEWEST_GRAIN_SAMPLES = 16


class SeenSlab(NamedTuple):
    piece: CutOut | Rejection  # of a long slab, the stretch with the most clear wood
    features: Any  # the mean over its stretches
    survey: SurveyedSlab


@dataclass(frozen=True)
class Scanning:
    """How slabs are to be looked at."""

    describe: Describe | None  # None to outline them only
    finder: DefectFinder
    optics: Optics
    mm_per_pixel: float  # a guess, where the optics know none
    grain_step: int  # at which the method's pixels are sampled
    on_clear_wood: bool = True
    belt_colour: Colour | None = None
    blind_px: tuple[int, int] = (0, 0)  # columns that show something fixed, such as a patch
    keeps_candidates: bool = False


class SlabScanner:
    """A `StripReader`. With `takes_parts`, a slab that runs off the strip is taken as seen."""

    def __init__(self, scanning: Scanning, takes_parts: bool = False) -> None:
        self.scanning = scanning  # its optics' gains may change at any time
        self._takes_parts = takes_parts
        self._step = step_near(PITCH_MM, scanning.mm_per_pixel)
        self._pitch_mm = self._step * scanning.mm_per_pixel
        self._begin(Reason.CUT_BY_FRAME)

    @property
    def settled_to_mm(self) -> float | None:
        """Every slab that starts before this place has been given out. None before any rows."""
        return self._slab.start_mm if self._slab else self._read_to_mm

    def read(self, rows: Rows) -> list[StripPiece[SeenSlab]]:
        start_mm, (fine, grain) = self._sampler.add(rows)
        return self._take(start_mm, fine, grain, is_last=False)

    def skip(self, missing: Missing) -> list[StripPiece[SeenSlab]]:
        return self._break_off(Reason.NO_FRAME)

    def finish(self) -> list[StripPiece[SeenSlab]]:
        return self._break_off(Reason.CUT_BY_FRAME)

    def _begin(self, unseen: Reason) -> None:
        self._sampler = RowSampler(self._step, self.scanning.grain_step)
        self._grain = _GrainRows(self.scanning.grain_step, self._step)
        self._unseen = unseen  # why the belt before the first row was not seen
        self._edges: EdgeFinder | None = None
        self._rows = 0
        self._opening: list[tuple[float, Array]] = []
        self._bare: list[_Part] = []  # rows since the slab was last seen
        self._doubtful: list[_Part] = []  # rows that look like slab, but are too few as yet
        self._slab: _PassingSlab | None = None
        self._read_to_mm: float | None = None

    def _break_off(self, unseen: Reason) -> list[StripPiece[SeenSlab]]:
        start_mm, (fine, grain) = self._sampler.flush() or (0.0, [np.empty((0, 0, 3))] * 2)
        pieces = self._take(start_mm, fine, grain, is_last=True)
        if self._slab:
            pieces += self._close(None if self._bare else unseen)
        self._begin(unseen)
        return pieces

    def _take(
        self, start_mm: float, fine: Array, grain: Array, is_last: bool
    ) -> list[StripPiece[SeenSlab]]:
        self._grain.add(grain)
        if fine.size:
            self._opening.append((start_mm, fine))
        if self._edges is None and self._opening:
            opening = np.concatenate([rows for _, rows in self._opening])
            needed = max(2, round(OPENING_MM / self._pitch_mm))
            if len(opening) < needed and not is_last:
                return []
            blind = slice(*(column // self._step for column in self.scanning.blind_px))
            belt_colour = self.scanning.belt_colour
            self._edges = EdgeFinder(opening[:needed], self._pitch_mm, belt_colour, blind)
        batches, self._opening = self._opening, []
        pieces = [piece for batch in batches for piece in self._scan(*batch)]
        self._grain.drop_before(
            self._slab.first_unsurveyed if self._slab else self._rows - _rows_in(self._doubtful)
        )
        return pieces

    def _scan(self, start_mm: float, fine: Array) -> list[StripPiece[SeenSlab]]:
        assert self._edges
        spans, pieces = self._edges.spans(fine), []
        has_slab = spans[:, 2] > 0
        cuts = [0, *(np.flatnonzero(np.diff(has_slab)) + 1).tolist(), len(fine)]
        for first, last in pairwise(cuts):
            part = self.scanning.optics.relit(fine[first:last]), spans[first:last]
            end_mm = start_mm + last * self._pitch_mm
            if has_slab[first]:
                self._on_slab(part, self._rows + last, end_mm)
            else:
                pieces += self._on_belt(part)
        self._rows += len(fine)
        self._read_to_mm = start_mm + (len(fine) - _rows_in(self._doubtful)) * self._pitch_mm
        return pieces

    def _on_slab(self, part: _Part, end_row: int, end_mm: float) -> None:
        self._doubtful.append(part)
        rows = _rows_in(self._doubtful)
        if rows * self._pitch_mm < _FRINGE_MM and (self._bare or not self._slab):
            return
        if self._slab is None:
            survey = partial(SlabSurvey, self._pitch_mm, part[0].shape[1], self.scanning.finder)
            start = end_row - rows, end_mm - rows * self._pitch_mm
            unseen = self._unseen if end_row == rows else None
            self._slab = _PassingSlab(self.scanning, self._grain, survey, *start, unseen)
        for bgr, spans in self._bare + self._doubtful:
            self._slab.survey.add(bgr, spans)
        self._slab.end_mm, self._bare, self._doubtful = end_mm, [], []

    def _on_belt(self, part: _Part) -> list[StripPiece[SeenSlab]]:
        parts, self._doubtful = [*self._doubtful, part], []
        if not self._slab:
            return []
        self._bare += parts
        return self._close(None) if _rows_in(self._bare) * self._pitch_mm >= GAP_MM else []

    def _close(self, unseen_end: Reason | None) -> list[StripPiece[SeenSlab]]:
        slab, self._slab, self._bare = self._slab, None, []
        assert slab and self._edges
        optics = self.scanning.optics
        if (survey := slab.survey.finish(optics.colour_matrix)) is None:
            return []
        unseen = {slab.unseen_start, unseen_end} - {None}
        length_mm = slab.end_mm - slab.start_mm if optics.mm_per_pixel and not unseen else None
        flaw = Reason.TOUCHING if survey.filled < _LEAST_FILLED else None
        if Reason.NO_FRAME in unseen:
            flaw = Reason.NO_FRAME
        elif unseen and not self._takes_parts:
            flaw = Reason.CUT_BY_FRAME
        belt_colour = self._edges.belt_colour
        piece: CutOut | Rejection
        if flaw or slab.clearest is None:
            piece = Rejection(flaw or Reason.TOO_SMALL, belt_colour, None, length_mm)
        else:
            size_mm = optics.mm_per_pixel and max(survey.length_mm, survey.width_mm)
            piece = replace(slab.clearest, length_mm=length_mm, size_mm=size_mm)
            piece = replace(piece, belt_colour=belt_colour)
        stretch = (slab.end_mm - slab.start_mm) / survey.length_mm
        return [
            StripPiece(
                start_mm=slab.start_mm,
                end_mm=slab.end_mm,
                left_mm=survey.left_mm,
                right_mm=survey.right_mm,
                open_start=slab.unseen_start is not None,
                open_end=unseen_end is not None,
                outline_mm=survey.outline_mm * (1, stretch) + (0, slab.start_mm),
                area_mm2=survey.area_mm2,
                judgement=SeenSlab(piece, slab.features, survey),
            )
        ]


def _rows_in(parts: list[_Part]) -> int:
    return sum(len(bgr) for bgr, _ in parts)


class _GrainRows:
    """The method's own samples of the belt, kept until the survey has caught up with them."""

    def __init__(self, step: int, fine_step: int) -> None:
        self._step, self._fine_step = step, fine_step
        self._first = 0
        self._held: list[Array] = []

    def add(self, bgr: Array) -> None:
        if len(bgr):
            self._held.append(bgr)

    def drop_before(self, fine_row: int) -> None:
        row = fine_row * self._fine_step // self._step
        while self._held and self._first + len(self._held[0]) <= row:
            self._first += len(self._held.pop(0))

    def under(self, fine_mask: Array, first_fine_row: int) -> tuple[Array, Array]:
        """The samples that a mask of the survey's rows covers, and the mask at their pitch."""
        if not self._held:
            return np.empty((0, 0, 3), np.uint8), np.empty((0, 0), np.uint8)
        bgr = np.concatenate(self._held)
        rows, columns = (
            (2 * (first + np.arange(count)) + 1) * self._step // (2 * self._fine_step)
            for first, count in ((self._first, len(bgr)), (0, bgr.shape[1]))
        )
        rows -= first_fine_row
        covered = (rows >= 0) & (rows < len(fine_mask))
        columns = np.minimum(columns, fine_mask.shape[1] - 1)
        return bgr[covered], fine_mask[rows[covered]].take(columns, axis=1)


class _PassingSlab:
    def __init__(
        self,
        scanning: Scanning,
        grain: _GrainRows,
        survey: Callable[[Callable[[Stretch], None], bool], SlabSurvey],
        first_row: int,
        start_mm: float,
        unseen_start: Reason | None,
    ) -> None:
        self.start_mm = self.end_mm = start_mm
        self.unseen_start = unseen_start
        self.first_unsurveyed = self._first_row = first_row
        self.clearest: CutOut | None = None
        self.features: Any = None
        self._scanning, self._grain = scanning, grain
        self._samples = self._most_samples = 0
        self.survey = survey(self._describe, scanning.keeps_candidates)

    def _describe(self, stretch: Stretch) -> None:
        scanning, first_row = self._scanning, self._first_row + stretch.first_row
        self.first_unsurveyed = first_row + len(stretch.inside)
        wanted = stretch.clear if scanning.on_clear_wood else stretch.inside
        bgr, mask = self._grain.under(wanted, first_row)
        samples = int(np.count_nonzero(mask))
        if samples < _FEWEST_GRAIN_SAMPLES:
            return
        x, y, columns, rows = cv2.boundingRect(mask)
        box = np.s_[y : y + rows, x : x + columns]
        pixels, no_outline = scanning.optics.relit(bgr[box].copy()), np.empty((0, 2))
        seen = pixels, mask[box].copy(), scanning.grain_step, no_outline
        piece = CutOut(*seen, None, None, None, scanning.optics)
        self._samples += samples
        if samples > self._most_samples:
            self.clearest, self._most_samples = piece, samples
        if scanning.describe:
            features = np.asarray(scanning.describe(piece))
            known = features if self.features is None else self.features
            self.features = known + (features - known) * np.float32(samples / self._samples)
