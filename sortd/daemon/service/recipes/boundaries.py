"""Previews where the latest slabs would go, if the boundaries between tones were moved."""

from collections import Counter, deque
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.ipc.pictures import Picture
from sortd.recipes.models import model_path
from sortd.recipes.sorters import load_model, make_plan
from sortd.records.answers import Described
from sortd.settings.line import Line
from sortd.settings.section import DEFAULT_LANE
from sortd.vision.decide.lanes import Scored
from sortd.vision.imaging.compiled import Array

RECENT_SLABS = 200
STEPS_TO_A_TYPICAL_SLAB = 8
SMALLEST_STEP = 0.1
_LUMA = (0.114, 0.587, 0.299)


class Slab(NamedTuple):
    model: Path
    scored: Scored
    bgr: Array

    @property
    def lightness(self) -> float:
        return float(self.bgr @ _LUMA)


class PreviewedSlab(Described):
    colour: str
    class_name: str | None = Field(alias="class")
    reason: str | None


class BoundaryPreview(Described):
    tones: list[str] = Field(description="From light to dark.")
    steps: list[float] = Field(description="A change of favour that moves each boundary a little.")
    favour: dict[str, float]
    borderline: str
    lanes: dict[str, int]
    slabs: list[PreviewedSlab]


class Boundaries:
    def __init__(self, line: Line, changeover: Changeover) -> None:
        self._line = line
        self._changeover = changeover
        self._recent: deque[Slab] = deque(maxlen=RECENT_SLABS)

    def remember(self, picture: Picture) -> None:
        version, verdict = self._changeover.current, picture.verdict
        if not (version and verdict and picture.scored and version.recipe.product == "slab"):
            return
        if picture.typical and verdict.recipe_version == version.id:
            slab = Slab(model_path(version.path), picture.scored, _mean_colour(picture))
            self._recent.append(slab)

    def preview(self, changes: dict[str, Any]) -> BoundaryPreview:
        """`changes` are fields of the recipe. It loads the model, so call it in a thread."""
        version = self._changeover.current
        if version is None or version.recipe.product != "slab":
            raise NotNowError("no recipe for slabs is in use", "Choose one, and run some slabs.")
        # Versions that differ only in their recipe share one model file, and so their scores.
        path = model_path(version.path)
        slabs = [slab for slab in self._recent.copy() if slab.model.samefile(path)]
        slabs.sort(key=lambda slab: -slab.lightness)
        recipe = version.recipe.model_copy(update=changes)
        model = load_model(recipe, path)
        plan = make_plan(recipe, model, version.pass_name, self._line.camera.mm_per_pixel)
        decisions = [plan.decide(slab.scored) for slab in slabs]
        tones, steps = _tones_in_order(plan.classes, slabs) if slabs else (plan.classes, [])
        return BoundaryPreview(
            tones=tones,
            steps=steps,
            favour=dict.fromkeys(tones, 0.0) | recipe.favours(tones),
            borderline=recipe.borderline,
            lanes=Counter(decision.lane or DEFAULT_LANE for decision in decisions),
            slabs=[
                PreviewedSlab(
                    colour="#" + bytes(slab.bgr[::-1].astype(np.uint8)).hex(),
                    class_name=decision.class_name,
                    reason=decision.reason,
                )
                for slab, decision in zip(slabs, decisions, strict=True)
            ],
        )


def _tones_in_order(classes: list[str], slabs: list[Slab]) -> tuple[list[str], list[float]]:
    """From light to dark, and for each boundary a change of favour that moves it a little.

    How much favour that takes depends on the model, so it is read off the slabs' own scores.
    """
    scores = np.maximum([slab.scored.scores for slab in slabs], np.finfo(float).tiny)
    lightness = np.array([slab.lightness for slab in slabs]) @ scores / scores.sum(axis=0)
    order = np.argsort(-lightness)
    steps = []
    for lighter, darker in pairwise(order):
        theirs = scores[np.isin(scores.argmax(axis=1), (lighter, darker))]
        leads = np.abs(np.log(theirs[:, lighter]) - np.log(theirs[:, darker]))
        typical = np.median(leads) if len(leads) else 0
        steps.append(max(SMALLEST_STEP, round(float(typical) / STEPS_TO_A_TYPICAL_SLAB, 1)))
    return [classes[label] for label in order], steps


def _mean_colour(picture: Picture) -> Array:
    if not picture.outline:  # a slab that outruns its pictures has none
        return np.array(cv2.mean(picture.pixels if picture.face is None else picture.face)[:3])
    step = max(1, max(picture.pixels.shape) // 100)
    pixels = np.ascontiguousarray(picture.pixels[::step, ::step])
    mask = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.multiply(picture.outline, mask.shape[::-1]).astype(np.int32)], (1,))
    return np.array(cv2.mean(pixels, mask)[:3])
