"""The whole of vision for one recipe: a frame goes in, and a judgement of each piece comes out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sortd.model.reasons import Reason
from sortd.settings.camera import Region
from sortd.vision.decide.lanes import LanePlan, Scored
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import patch_colour
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.classifier import Classifier
from sortd.vision.methods.registry import Method
from sortd.vision.segment.cutout import CutOut, Rejection, Scene, cut_out, cut_out_all
from sortd.vision.segment.watershed import cut_along_valleys


class Judgement(NamedTuple):
    piece: CutOut | Rejection
    belt_colour: Colour | None  # the reference patch's, if the line has one
    reason: Reason | None
    class_name: str | None = None  # None if rejected
    best: str | None = None
    confidence: float = 0.0
    lane: str | None = None  # None for the default lane
    scored: Scored | None = None  # for deciding again under another `LanePlan`

    @property
    def length_mm(self) -> float | None:
        return self.piece.length_mm

    @property
    def outline(self) -> Array | None:
        return self.piece.outline


class JudgedScene(NamedTuple):
    judgements: list[Judgement]
    belt_colour: Colour | None  # the reference patch's, if the line has one


@dataclass
class Sorter:
    method: Method
    classifier: Classifier
    plan: LanePlan
    optics: Optics
    taught_belt_colour: Colour | None = None
    reference_patch: Region | None = None

    @property
    def gains(self) -> Colour | None:
        return self.optics.gains

    @gains.setter
    def gains(self, gains: Colour | None) -> None:
        self.optics = replace(self.optics, gains=gains)

    def judge(self, frame: Frame) -> Judgement:
        """The piece that a photo is of."""
        piece = cut_out(frame, self.method.product, self.optics)
        return self._judged(piece, light_colour(frame, piece, self.reference_patch))

    def judge_all(self, frame: Frame) -> JudgedScene:
        """Every outline in the frame. Only whole pieces are described."""
        scene = cut_out_all(frame, self.method.product, self.optics)
        light = light_colour(frame, scene, self.reference_patch)
        return JudgedScene([self._judged(piece, light) for piece in scene.pieces], light)

    def warm(self, like: Frame) -> None:
        """Compiles or loads all that a frame of this kind needs, so that no piece waits for it."""
        self.judge(warming_frame(like))

    def _judged(self, piece: CutOut | Rejection, light: Colour | None) -> Judgement:
        if isinstance(piece, Rejection):
            return Judgement(piece=piece, belt_colour=light, reason=piece.reason)
        scored = score(self.classifier, self.method.describe(piece), piece.size_mm)
        name, best, _, confidence, doubt = decision = self.plan.decide(scored)
        return Judgement(
            piece=piece,
            belt_colour=light,
            reason=doubt,
            class_name=name,
            best=best,
            confidence=confidence,
            lane=decision.lane,
            scored=scored,
        )


def warming_frame(like: Frame) -> Frame:
    """A frame of the same kind with pieces in it. Also compiles what only a clump calls on."""
    cut_along_valleys(np.zeros((2, 2), np.uint8))
    white = 2**like.bits - 1
    pixels = np.full_like(like.pixels, white * 4 // 5)
    rows, columns = like.height // 3, like.width // 3
    pixels[rows:-rows, columns:-columns] = white // 4
    pixels[rows:-rows, : columns // 2] = white // 4  # a neighbour
    pixels[: rows // 4] = 0  # a rail
    return replace(like, pixels=pixels)


def outline_all(frame: Frame, product: str, optics: Optics) -> list[Judgement]:
    """What can be said with no model: where each piece is, and whether it is whole and alone."""
    scene = cut_out_all(frame, product, optics)
    return [
        Judgement(piece, scene.belt_colour, piece.reason if isinstance(piece, Rejection) else None)
        for piece in scene.pieces
    ]


def score(classifier: Classifier, features: Array, size_mm: float | None = None) -> Scored:
    return Scored(*classifier.score(features), classifier.is_two_toned(features), size_mm)


def light_colour(
    frame: Frame, seen: Scene | CutOut | Rejection, patch: Region | None
) -> Colour | None:
    return seen.belt_colour if patch is None else patch_colour(frame, patch)
