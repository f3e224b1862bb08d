"""The whole of vision for one recipe: a frame goes in, and a judgement of each piece comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sortd.model.reasons import Reason
from sortd.model.slabs import SlabReport
from sortd.settings.camera import Region
from sortd.vision.decide.lanes import Decision, LanePlan, Scored
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import patch_colour
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.classifier import Classifier
from sortd.vision.methods.registry import Method
from sortd.vision.segment.cutout import CutOut, Rejection, Scene, cut_out, cut_out_all
from sortd.vision.segment.parting import warm_parting
from sortd.vision.slabs.grading import Grader, report_on
from sortd.vision.slabs.scanner import SeenSlab
from sortd.vision.slabs.viewer import PicturedSlab, SlabPlacing, SlabViewer, is_long


class Judgement(NamedTuple):
    piece: CutOut | Rejection
    belt_colour: Colour | None  # the reference patch's, if the line has one
    reason: Reason | None
    class_name: str | None = None  # None if rejected
    best: str | None = None
    confidence: float = 0.0
    lane: str | None = None  # None for the default lane
    scored: Scored | None = None  # for deciding again under another `LanePlan`
    unlikeness: float = 0.0
    slab: SlabReport | None = None
    thumbnail: Array | None = None  # of a whole slab, with its leading end on top
    placing: SlabPlacing | None = None  # of a slab that lies in one picture

    @property
    def length_mm(self) -> float | None:
        return self.piece.length_mm

    @property
    def outline(self) -> Array | None:
        return self.piece.outline


class JudgedScene(NamedTuple):
    judgements: list[Judgement]
    belt_colour: Colour | None  # the reference patch's, if the line has one


class SlabRules(NamedTuple):
    viewer: SlabViewer
    grader: Grader
    plans: dict[str | None, LanePlan]  # of the grades that have lanes of their own


@dataclass
class Sorter:
    method: Method
    classifier: Classifier
    plan: LanePlan
    optics: Optics
    taught_belt_colour: Colour | None = None
    reference_patch: Region | None = None
    slabs: SlabRules | None = None

    @property
    def gains(self) -> Colour | None:
        return self.optics.gains

    @gains.setter
    def gains(self, gains: Colour | None) -> None:
        self.optics = replace(self.optics, gains=gains)

    def judge(self, frame: Frame) -> Judgement:
        """The piece that a photo is of."""
        if self.slabs and self.slabs.viewer.reads_as_strip(frame):
            judgements, light = self._along(frame, self.slabs.viewer)
            nothing = Judgement(Rejection(Reason.NO_PIECE), light, Reason.NO_PIECE)
            return judgements[0] if judgements else nothing
        piece = cut_out(frame, self.method.product, self.optics)
        return self._judged(frame, [piece], light_colour(frame, piece, self.reference_patch))[0]

    def judge_all(self, frame: Frame) -> JudgedScene:
        """Every outline in the frame. Only whole pieces are described."""
        if self.slabs and self.slabs.viewer.reads_as_strip(frame):
            return self._along(frame, self.slabs.viewer)
        scene = cut_out_all(frame, self.method.product, self.optics)
        light = light_colour(frame, scene, self.reference_patch)
        return JudgedScene(self._judged(frame, scene.pieces, light), light)

    def judge_pieces(
        self, pieces: Sequence[CutOut | Rejection], light: Colour | None
    ) -> list[Judgement]:
        """Nuggets that are cut out already. Many at once cost less each than one alone."""
        whole = [piece for piece in pieces if isinstance(piece, CutOut)]
        features, sizes_mm = self.method.describe_all(whole), [piece.size_mm for piece in whole]
        scored = score_all(self.classifier, features, sizes_mm)
        verdicts = zip(scored, self.plan.decide_all(scored), strict=True)
        return [
            _decided(piece, light, *next(verdicts))
            if isinstance(piece, CutOut)
            else Judgement(piece, light, piece.reason)
            for piece in pieces
        ]

    def judge_slab(self, seen: SeenSlab, is_strip: bool = True) -> Judgement:
        piece, features, survey = seen
        judged = outlined_slab(seen)
        if isinstance(piece, Rejection) or not self.slabs:
            return judged
        scored = score(self.classifier, features, piece.size_mm)
        scored, report = self.slabs.grader.grade(scored, survey, is_strip)
        plan = self.slabs.plans.get(report.grade, self.plan)
        decided = _decided(piece, judged.belt_colour, scored, plan.decide(scored))
        return decided._replace(slab=report, thumbnail=judged.thumbnail)

    def judge_pictured(self, slab: PicturedSlab) -> Judgement:
        return self.judge_slab(slab.seen, slab.is_strip)._replace(placing=slab.placing)

    def warm(self, like: Frame) -> None:
        """Compiles or loads all that a frame of this kind needs, so that no piece waits for it."""
        self.judge(frame := warming_frame(like))
        if self.optics.scenery:  # which may take the warming piece for background
            replace(self, optics=replace(self.optics, scenery=None)).judge(frame)

    def _judged(
        self, frame: Frame, pieces: Sequence[CutOut | Rejection], light: Colour | None
    ) -> list[Judgement]:
        if not self.slabs:
            return self.judge_pieces(pieces, light)
        view, describe = self.slabs.viewer.in_picture, self.method.describe
        slabs = [view(frame, p, describe) if isinstance(p, CutOut) else p for p in pieces]
        return [
            self.judge_pictured(slab)._replace(belt_colour=light)
            if isinstance(slab, PicturedSlab)
            else Judgement(slab, light, slab.reason)
            for slab in slabs
        ]

    def _along(self, frame: Frame, viewer: SlabViewer) -> JudgedScene:
        if not viewer.grain_step:
            # The model does not say how it was taught, and it may have been on such pictures.
            piece = cut_out(frame, "slab", self.optics)
            [whole] = self._judged(frame, [piece], light_colour(frame, piece, self.reference_patch))
            if whole.scored and whole.scored.strangeness <= self.plan.foreign_limit:
                return JudgedScene([whole], whole.belt_colour)
        slabs = viewer.along_picture(frame, self.method.describe, self.optics)
        largest = slabs[0].seen.piece if slabs else Rejection(Reason.NO_PIECE)
        light = light_colour(frame, largest, self.reference_patch)
        judgements = [self.judge_pictured(slab)._replace(belt_colour=light) for slab in slabs]
        return JudgedScene(judgements, light)


def _decided(piece: CutOut, light: Colour | None, scored: Scored, decision: Decision) -> Judgement:
    name, best, _, confidence, doubt, unlikeness = decision
    return Judgement(piece, light, doubt, name, best, confidence, decision.lane, scored, unlikeness)


def outlined_slab(seen: SeenSlab, placing: SlabPlacing | None = None) -> Judgement:
    """What can be said of a slab with no model."""
    piece, _, survey = seen
    reason = piece.reason if isinstance(piece, Rejection) else None
    judged = Judgement(piece, piece.belt_colour, reason)
    return judged._replace(slab=report_on(survey), thumbnail=survey.thumbnail, placing=placing)


def warming_frame(like: Frame) -> Frame:
    """A frame of the same kind with pieces in it. Also compiles what only a clump calls on."""
    warm_parting()
    white = 2**like.bits - 1
    pixels = np.full_like(like.pixels, white * 4 // 5)
    rows, columns = like.height // 3, like.width // 3
    pixels[rows:-rows, columns:-columns] = white // 4
    pixels[rows:-rows, : columns // 2] = white // 4  # a neighbour
    pixels[: rows // 4] = 0  # a rail
    return replace(like, pixels=pixels)


def outline_all(frame: Frame, product: str, optics: Optics) -> list[Judgement]:
    """What can be said with no model: where each piece is, and whether it is whole and alone."""
    if product == "slab" and is_long(frame):
        slabs = SlabViewer().along_picture(frame, None, optics)
        return [outlined_slab(slab.seen, slab.placing) for slab in slabs]
    scene = cut_out_all(frame, product, optics)
    return [
        Judgement(piece, scene.belt_colour, piece.reason if isinstance(piece, Rejection) else None)
        for piece in scene.pieces
    ]


def score(classifier: Classifier, features: Array, size_mm: float | None = None) -> Scored:
    return score_all(classifier, [features], [size_mm])[0]


def score_all(
    classifier: Classifier, pieces: Sequence[Array], sizes_mm: Sequence[float | None]
) -> list[Scored]:
    if not pieces:
        return []
    scores, strangeness = classifier.score_all(pieces)
    two_toned = map(classifier.is_two_toned, pieces)
    return list(map(Scored, scores, strangeness.tolist(), two_toned, sizes_mm))


def light_colour(
    frame: Frame, seen: Scene | CutOut | Rejection, patch: Region | None
) -> Colour | None:
    return seen.belt_colour if patch is None else patch_colour(frame, patch)
