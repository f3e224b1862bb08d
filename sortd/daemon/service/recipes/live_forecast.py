"""The forecast of the recipe in use, for the mix of classes that the line is being fed."""

from collections import Counter, deque

from pydantic import Field

from sortd.daemon.service.recipes.changeover import Changeover
from sortd.ipc.messages import Status
from sortd.model.reasons import Reason
from sortd.model.records import PieceRecord
from sortd.recipes.models import model_path
from sortd.recipes.sorters import load_model, make_plan
from sortd.recipes.versions import Version
from sortd.records.answers import Described
from sortd.records.writer import PieceOutcome
from sortd.teaching.feed_mix import FEWEST_PIECES, measured_mix
from sortd.teaching.forecast import Forecast, forecast_of
from sortd.vision.decide.lanes import ScoredPhotos

RECENT_PIECES = 5000


class MixForecast(Described):
    recipe: str
    pieces: int = Field(description="The latest, of which the mix was measured.")
    mix: dict[str, float]
    outlook: Forecast


class LiveForecast:
    def __init__(self, changeover: Changeover) -> None:
        self._changeover = changeover
        self._version: Version | None = None
        self._taken_for: deque[str] = deque(maxlen=RECENT_PIECES)

    def on_status(self, _status: Status) -> None:
        """An edit of lanes or limits leaves the feed as it was."""
        before, self._version = self._version, self._changeover.current or self._version
        if before and self._version and _feed_of(before) != _feed_of(self._version):
            self._taken_for = deque(maxlen=RECENT_PIECES)

    def add_piece(self, _record: PieceRecord, kind: PieceOutcome) -> None:
        is_ours = self._version and kind.recipe_version == self._version.id
        if is_ours and kind.best and kind.reason != Reason.FOREIGN:
            self._taken_for.append(kind.best)

    def forecast(self) -> MixForecast | None:
        """None until enough pieces have passed. It loads the model, so call it in a thread."""
        version, counts = self._version, Counter(self._taken_for.copy())
        if version is None or counts.total() < FEWEST_PIECES:
            return None
        recipe, pass_name = version.recipe, version.pass_name
        model = load_model(recipe, model_path(version.path))
        held_out = ScoredPhotos(**model.held_out).fair()
        mix = measured_mix(make_plan(recipe, model, pass_name), held_out, counts)
        outlook = forecast_of(recipe, model, pass_name, mix)
        return MixForecast(recipe=version.name, pieces=counts.total(), mix=mix, outlook=outlook)


def _feed_of(version: Version) -> tuple[str, str | None]:
    return version.model_digest, version.pass_name
