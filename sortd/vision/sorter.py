"""The whole of vision for one recipe: a frame goes in, and a judgement comes out."""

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
from sortd.vision.segment.cutout import CutOut, Rejection, cut_out


class Judgement(NamedTuple):
    class_name: str | None  # None if rejected
    best: str | None
    confidence: float
    lane: str | None  # None for the default lane
    reason: Reason | None
    length_mm: float | None
    outline: Array | None
    belt_colour: Colour | None  # the reference patch's, if the line has one
    scored: Scored | None  # for deciding again under another `LanePlan`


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
        piece = cut_out(frame, self.method.product, self.optics)
        seen = piece.length_mm, piece.outline, light_colour(frame, piece, self.reference_patch)
        if isinstance(piece, Rejection):
            return Judgement(None, None, 0.0, None, piece.reason, *seen, None)
        scored = score(self.classifier, self.method.describe(piece), piece.size_mm)
        name, best, _, confidence, doubt = decision = self.plan.decide(scored)
        return Judgement(name, best, confidence, decision.lane, doubt, *seen, scored)

    def warm(self, like: Frame) -> None:
        """Compiles or loads all that a frame of this kind needs, so that no piece waits for it."""
        white = 2**like.bits - 1
        pixels = np.full_like(like.pixels, white * 4 // 5)
        rows, columns = like.height // 3, like.width // 3
        pixels[rows:-rows, columns:-columns] = white // 4
        self.judge(replace(like, pixels=pixels))


def score(classifier: Classifier, features: Array, size_mm: float | None = None) -> Scored:
    return Scored(*classifier.score(features), classifier.is_two_toned(features), size_mm)


def light_colour(frame: Frame, piece: CutOut | Rejection, patch: Region | None) -> Colour | None:
    return piece.belt_colour if patch is None else patch_colour(frame, patch)
