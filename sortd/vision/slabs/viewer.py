"""How a model looks at slabs: in one picture, along a long one, or along a strip of belt."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.model.slabs import Defect
from sortd.vision.imaging.compiled import Array, Arrays, Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import CutOut, Place, Rejection, cut_out
from sortd.vision.slabs.defects import DefectFinder
from sortd.vision.slabs.face import PITCH_MM
from sortd.vision.slabs.scanner import Describe, Scanning, SeenSlab, SlabScanner
from sortd.vision.slabs.survey import SlabSurvey, SurveyedSlab, blot_out
from sortd.vision.strips.joiner import Joiner
from sortd.vision.strips.reader import Strip, StripPiece
from sortd.vision.strips.sampling import step_near

_STORED = ("grain_step", "taught_mm_per_pixel", "strips_along", "on_clear_wood")
_LONG = 3.0  # a picture with sides more unequal than this is read as a strip
_OBLONG = 1.5
_ASSUMED_VIEW_MM = 190.0  # across a picture whose scale is not known
_GRAIN_SAMPLES = 256
_STRIP_GRAIN_MM = 1.0
_FEWEST_FINE_SAMPLES = 48  # across a picture, however small a view its scale gives it


class SlabPlacing(NamedTuple):
    """Where a slab's own millimetres lie in a picture."""

    corner_px: tuple[float, float]  # across and along
    runs_along_x: bool
    mm_per_pixel: float

    def box_of(self, defect: Defect) -> tuple[int, int, int, int]:
        """x, y, width and height, as `marks.csv` has them."""
        size = np.array([defect.width_mm, defect.length_mm]) / self.mm_per_pixel
        centre = np.array([defect.across_mm, defect.along_mm]) / self.mm_per_pixel + self.corner_px
        order = -1 if self.runs_along_x else 1
        x, y = np.rint(centre - size / 2).astype(int)[::order].tolist()
        width, height = np.rint(size).astype(int).clip(1)[::order].tolist()
        return x, y, width, height

    def defect_in(self, kind: str, box: tuple[float, float, float, float]) -> Defect:
        corner, size = np.reshape(box, (2, 2))[:, :: -1 if self.runs_along_x else 1]
        centre_mm = (corner + size / 2 - self.corner_px) * self.mm_per_pixel
        return Defect(kind, *centre_mm.tolist(), *(size * self.mm_per_pixel).tolist())


class PicturedSlab(NamedTuple):
    seen: SeenSlab
    placing: SlabPlacing
    grain_step: int
    is_strip: bool

    def without_pixels(self, keeps_candidates: bool) -> "PicturedSlab":
        """Small enough to keep for each of thousands of photos."""
        piece, features, survey = self.seen
        nothing = np.empty((0, 0), np.uint8)
        if isinstance(piece, CutOut):
            piece = replace(piece, pixels=nothing, mask=nothing)
        candidates = survey.candidates if keeps_candidates else {}
        survey = replace(survey, thumbnail=nothing, candidates=candidates)
        return self._replace(seen=SeenSlab(piece, features, survey))


@dataclass(frozen=True)
class SlabViewer:
    """The defaults are for a model that does not say how it was taught."""

    finder: DefectFinder = field(default_factory=lambda: DefectFinder({}))
    grain_step: int = 0  # at which its photos were sampled for the method
    taught_mm_per_pixel: float = 0.0
    strips_along: str = ""  # the axis of its long pictures. It then reads every picture as a strip.
    on_clear_wood: bool = True
    keeps_candidates: bool = False
    belt_colour: Colour | None = None
    finest_grain_mm: float = 0.0  # for long pictures, while there is no `grain_step`

    @classmethod
    def for_teaching(cls) -> Self:
        return cls(keeps_candidates=True, finest_grain_mm=_STRIP_GRAIN_MM)

    @classmethod
    def stored(cls, arrays: Arrays, belt_colour: Colour | None) -> Self:
        stored = {name: arrays[name].item() for name in _STORED if arrays}
        return cls(DefectFinder(arrays), belt_colour=belt_colour, **stored)

    def arrays(self) -> Arrays:
        return {name: np.array(getattr(self, name)) for name in _STORED}

    def reads_as_strip(self, frame: Frame) -> bool:
        return bool(self.strips_along) or is_long(frame)

    def scanning(
        self,
        describe: Describe | None,
        optics: Optics,
        across_px: int,
        frame_px: int = 0,
    ) -> Scanning:
        """`frame_px` is the longer side of an area camera's frames, by which models sample them."""
        scale = scale_of(optics, across_px)
        grain_mm = max(max(across_px, frame_px) * scale / _GRAIN_SAMPLES, self.finest_grain_mm)
        step = self.grain_step or step_near(grain_mm, scale)
        if self.grain_step and self.taught_mm_per_pixel and optics.mm_per_pixel:
            step = step_near(self.grain_step * self.taught_mm_per_pixel, optics.mm_per_pixel)
        return Scanning(
            describe=describe,
            finder=self.finder,
            optics=optics,
            mm_per_pixel=scale,
            grain_step=step,
            on_clear_wood=self.on_clear_wood,
            belt_colour=self.belt_colour,
            keeps_candidates=self.keeps_candidates,
        )

    def along_picture(
        self, frame: Frame, describe: Describe | None, optics: Optics
    ) -> list[PicturedSlab]:
        """Every slab in a picture that is read as a strip, the largest first."""
        along_x = frame.width > frame.height if is_long(frame) else self.strips_along == "x"
        scanning = self.scanning(describe, optics, frame.height if along_x else frame.width)
        scale = scanning.mm_per_pixel
        joiner = Joiner(scale, "left" if along_x else "up", optics.flat_field)
        strip = Strip(joiner, SlabScanner(scanning, takes_parts=True))
        pieces = strip.add(frame, 0.0) + strip.finish()
        pieces.sort(key=lambda piece: -piece.area_mm2)
        size_px = frame.width, frame.height
        return [pictured(piece, scanning, size_px, along_x) for piece in pieces]

    def slab_of(self, frame: Frame, describe: Describe, optics: Optics) -> PicturedSlab | Rejection:
        """The slab that a photo is of."""
        if self.reads_as_strip(frame):
            slabs = self.along_picture(frame, describe, optics)
            return slabs[0] if slabs else Rejection(Reason.NO_PIECE)
        piece = cut_out(frame, "slab", optics)
        return piece if isinstance(piece, Rejection) else self.in_picture(frame, piece, describe)

    def in_picture(
        self, frame: Frame, piece: CutOut, describe: Describe
    ) -> PicturedSlab | Rejection:
        """A slab that has been cut out of a picture."""
        optics, shorter = piece.optics, min(frame.width, frame.height)
        scale = scale_of(optics, shorter)
        step = step_near(min(PITCH_MM, scale * shorter / _FEWEST_FINE_SAMPLES), scale)
        corners = (piece.outline * (frame.width, frame.height) / step).astype(np.float32)
        box = frame.box_around(cv2.boundingRect(corners), step)
        bgr = optics.relit(optics.flattened(frame.sampled(step, box), box, frame))
        origin = np.array([box.left, box.top])
        mask: Array = np.zeros(bgr.shape[:2], np.uint8)
        cv2.fillConvexPoly(mask, np.rint(corners - origin / step - 0.5).astype(np.int32), (255,))
        if along_x := _runs_along_x(bgr, mask):
            bgr, mask, origin = cv2.transpose(bgr), cv2.transpose(mask), origin[::-1]
        counts, lefts = np.count_nonzero(mask, axis=1), mask.argmax(axis=1)
        survey = SlabSurvey(step * scale, bgr.shape[1], self.finder, None, self.keeps_candidates)
        survey.add(bgr, np.column_stack([lefts, lefts + counts, counts]).astype(np.int32))
        if (slab := survey.finish(optics.colour_matrix)) is None:
            return Rejection(
                Reason.TOO_SMALL, piece.belt_colour, piece.outline, piece.length_mm, piece.place
            )
        placing = SlabPlacing((origin[0] + slab.left_mm / scale, float(origin[1])), along_x, scale)
        wood = _clear_wood(piece, slab, placing) if self.on_clear_wood else piece
        return PicturedSlab(
            SeenSlab(piece, describe(wood), slab), placing, round(piece.scale), False
        )


def is_long(frame: Frame) -> bool:
    return max(frame.width, frame.height) > _LONG * min(frame.width, frame.height)


def scale_of(optics: Optics, across_px: int) -> float:
    return optics.mm_per_pixel or _ASSUMED_VIEW_MM / across_px


def pictured(
    piece: StripPiece[SeenSlab], scanning: Scanning, size_px: tuple[int, int], along_x: bool = False
) -> PicturedSlab:
    """A piece of a strip that starts at 0 mm, with its place in a picture of that strip."""
    scale, order = scanning.mm_per_pixel, -1 if along_x else 1

    def pair(across_mm: float, along_mm: float) -> tuple[float, float]:
        x, y = (across_mm / scale, along_mm / scale)[::order]
        return x, y

    start, end = pair(piece.left_mm, piece.start_mm), pair(piece.right_mm, piece.end_mm)
    ends = piece.open_start, piece.open_end
    is_open = [(end and along_x, end and not along_x) for end in ends]
    centre = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    place = Place(start, end, centre, piece.area_mm2 / scale**2, *is_open)
    outline = (piece.outline_mm[:, ::order] / scale + 0.5).clip(
        0.5, np.subtract(size_px, 0.5)
    ) / size_px
    outline = outline.astype(np.float32)
    seen = piece.judgement
    seen = seen._replace(piece=replace(seen.piece, outline=outline, place=place))
    placing = SlabPlacing((piece.left_mm / scale, piece.start_mm / scale), along_x, scale)
    return PicturedSlab(seen, placing, scanning.grain_step, True)


def _runs_along_x(bgr: Array, mask: Array) -> bool:
    """Grain runs along an oblong slab. In a square one, it is the way that changes least."""
    rows, columns = mask.shape
    if max(rows, columns) > _OBLONG * min(rows, columns) or min(rows, columns) < 16:
        return bool(columns > rows)
    middle = bgr[rows // 4 : -rows // 4, columns // 4 : -columns // 4]
    down, across = cv2.absdiff(middle[2:], middle[:-2]), cv2.absdiff(middle[:, 2:], middle[:, :-2])
    return sum(cv2.mean(down)) > sum(cv2.mean(across))


def _clear_wood(piece: CutOut, slab: SurveyedSlab, placing: SlabPlacing) -> CutOut:
    plain = [finding for finding in slab.findings if finding.is_plain]
    if not plain:
        return piece
    order = -1 if placing.runs_along_x else 1
    middle = np.add(piece.place.start, piece.place.end) / 2
    corner_px = (middle - np.array(piece.mask.shape[::-1]) * piece.scale / 2)[::order]
    across_mm, along_mm = (corner_px - placing.corner_px) * placing.mm_per_pixel
    mask = piece.mask.copy()
    upright = mask.T if placing.runs_along_x else mask
    for finding in plain:
        blot_out(upright, finding, piece.scale * placing.mm_per_pixel, (across_mm, along_mm))
    is_enough = np.count_nonzero(mask) > np.count_nonzero(piece.mask) / 4
    return replace(piece, mask=mask) if is_enough else piece
