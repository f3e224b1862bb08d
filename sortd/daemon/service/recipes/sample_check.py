"""The two ways out of `pictures-changed`: a sample that a person checks, or a new model."""

import asyncio
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from pydantic import Field

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.ipc.messages import Acknowledge, Status
from sortd.ipc.pictures import Picture
from sortd.model.alarms import Alarm
from sortd.recipes.models import model_path
from sortd.recipes.sorters import load_model, make_plan
from sortd.recipes.versions import Version
from sortd.records.answers import Described
from sortd.settings.section import DEFAULT_LANE
from sortd.vision.decide.lanes import Scored
from sortd.vision.decide.thresholds import error_bound, fewest_to_prove


class PieceToCheck(Described):
    kept: str
    class_name: str = Field(alias="class")
    lane: str


class CheckSample(Described):
    pieces: list[PieceToCheck] = Field(description="Those that the recipe in use would sort.")
    rejected: int
    fewest: int = Field(description="That could show the error limit to hold, if none is wrong.")


class CheckResult(Described):
    passed: bool
    error_bound: float = Field(description="With 95% confidence.")


class _Sample(NamedTuple):
    version_id: str | None
    pieces: list[PieceToCheck]
    scored: list[Scored]  # of every whole piece, sorted or not
    rejected: list[str]


class SampleCheck:
    def __init__(
        self, control: ControlChannel, folder: RecipeFolder, changeover: Changeover
    ) -> None:
        self._control, self._folder, self._changeover = control, folder, changeover
        self._sample = _Sample(None, [], [], [])
        self._model: str | None = None

    def on_status(self, status: Status) -> None:
        if (version := self._changeover.current) is None:
            return
        is_new, self._model = self._model not in (None, version.model_digest), version.model_digest
        if is_new and any(alarm.name is Alarm.PICTURES_CHANGED for alarm in status.alarms):
            self._control.send(Acknowledge(Alarm.PICTURES_CHANGED))

    def refuse_unless_in_use(self, recipe: str) -> None:
        if self._version().name != recipe:
            raise NotNowError("only the recipe in use can be checked", "Choose it first.")

    def add(self, picture: Picture, kept: str) -> bool:
        """Says whether it showed a whole piece, which the recipe in use judged."""
        verdict, version = picture.verdict, self._changeover.current
        if not (verdict and picture.scored and version and verdict.recipe_version == version.id):
            return False
        sample = self._of(version)
        sample.scored.append(picture.scored)
        if verdict.class_name is None:
            sample.rejected.append(kept)
        elif verdict.lane or version.recipe.reject_gate:  # else it rides on with the rejects
            lane = verdict.lane or DEFAULT_LANE
            sample.pieces.append(PieceToCheck(kept=kept, class_name=verdict.class_name, lane=lane))
        return True

    def sample(self) -> CheckSample:
        version = self._version()
        sample, fewest = self._of(version), fewest_to_prove(version.recipe.max_error)
        return CheckSample(pieces=sample.pieces, rejected=len(sample.rejected), fewest=fewest)

    async def judge(self, looked_at: int, wrong: Collection[str]) -> CheckResult:
        """Passed or failed, the sample is spent. A pass makes its pictures the usual ones."""
        version = self._version()
        sample, recipe = self._of(version), version.recipe
        errors = Counter(piece.lane for piece in sample.pieces if piece.kept in wrong)
        if not 0 < looked_at == len(sample.pieces) or errors.total() != len(set(wrong)):
            raise NotNowError("that is not the sample as it now stands", "Look at it again.")
        self._sample = _Sample(None, [], [], [])
        sent = Counter(piece.lane for piece in sample.pieces)
        bound = float(error_bound(errors.total(), sent.total()))
        passed = bound <= recipe.max_error and all(
            errors[lane] <= limit * sent[lane] for lane, limit in recipe.lane_errors.items()
        )
        if passed:
            ratio = await asyncio.to_thread(_strangeness_ratio, version, sample.scored)
            change: dict[tuple[str, ...], float | None] = {("checked_strangeness",): ratio}
            await self._folder.run(self._folder.edit, version.name, change)
            await self._changeover.use(version.name, version.pass_name)
            await self._control.acknowledge(Alarm.PICTURES_CHANGED)
        return CheckResult(passed=passed, error_bound=bound)

    def _version(self) -> Version:
        if (version := self._changeover.current) is None:
            raise NotNowError("no recipe is in use", "Choose one.")
        return version

    def _of(self, version: Version) -> _Sample:
        if self._sample.version_id != version.id:
            self._sample = _Sample(version.id, [], [], [])
        return self._sample


def _strangeness_ratio(version: Version, pieces: list[Scored]) -> float | None:
    """None if they are like the taught pictures again."""
    as_taught = version.recipe.model_copy(update={"checked_strangeness": 1.0})
    model = load_model(as_taught, model_path(version.path))
    usual = make_plan(as_taught, model, version.pass_name).usual
    columns = np.array([p.scores for p in pieces]), np.array([p.strangeness for p in pieces])
    return None if usual.are_surely_alike(*columns) else usual.ratio(*columns)
