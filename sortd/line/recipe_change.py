"""Which set-up vision works under. The service only asks, and reads the answer in the status."""

from collections import Counter
from enum import Enum, auto

from sortd.ipc.messages import SetUpLoaded
from sortd.ipc.set_ups import COMING, OVER, RecipeCopy, SetUp, SetUpReport, SetUpStage

# One death may be chance, or the camera's doing.
MOST_DEATHS_WHILE_LOADING = 2
KILLS_VISION = "vision crashed or hung each time that it loaded this recipe. The log has the cause."
FINISHED_REPORTS_KEPT = 4  # so that the service learns the end of each, whichever status it reads


class Step(Enum):
    ANOTHER_WANTED = auto()
    SENT = auto()
    LOADED = auto()
    REFUSED = auto()
    VISION_LOST = auto()


# A step applies to every set-up at once, except that only one is sent. Other pairs change nothing.
STAGES = {
    (SetUpStage.WAITING, Step.ANOTHER_WANTED): SetUpStage.OVERTAKEN,
    (SetUpStage.WAITING, Step.SENT): SetUpStage.LOADING,
    (SetUpStage.LOADING, Step.LOADED): SetUpStage.IN_USE,
    (SetUpStage.LOADING, Step.REFUSED): SetUpStage.FAILED,
    (SetUpStage.LOADING, Step.VISION_LOST): SetUpStage.WAITING,
    (SetUpStage.IN_USE, Step.LOADED): SetUpStage.REPLACED,
    (SetUpStage.IN_USE, Step.VISION_LOST): SetUpStage.UNLOADED,
    (SetUpStage.UNLOADED, Step.SENT): SetUpStage.RELOADING,
    (SetUpStage.UNLOADED, Step.LOADED): SetUpStage.REPLACED,
    (SetUpStage.RELOADING, Step.LOADED): SetUpStage.IN_USE,
    (SetUpStage.RELOADING, Step.REFUSED): SetUpStage.FAILED,
    (SetUpStage.RELOADING, Step.VISION_LOST): SetUpStage.UNLOADED,
}


class RecipeChange:
    """Most take over at once. One that moves the camera or the gates waits for a clear belt."""

    def __init__(self) -> None:
        self._reports: list[SetUpReport] = []  # oldest first
        self._live: dict[SetUpStage, SetUp] = {}  # those not over; no two share a stage
        self._deaths: Counter[int] = Counter()  # of vision while loading, by the set-up's id

    @property
    def in_use(self) -> RecipeCopy | None:
        """The recipe that vision sorts by."""
        set_up = self._live.get(SetUpStage.IN_USE)
        return set_up.recipe if set_up else None

    @property
    def is_idle(self) -> bool:
        return self._live.keys() <= {SetUpStage.IN_USE}

    @property
    def holds_feeder(self) -> bool:
        return any(
            stage in COMING and (set_up.holds_feeder or self._needs_clear_belt(set_up))
            for stage, set_up in self._live.items()
        )

    def reports(self) -> tuple[SetUpReport, ...]:
        return tuple(self._reports)

    def want(self, set_up: SetUp) -> None:
        self._apply(Step.ANOTHER_WANTED)
        self._keep([*self._reports, SetUpReport(set_up, SetUpStage.WAITING)])

    def release(self, belt_is_clear: bool) -> SetUp | None:
        """The set-up to send now, if any. Ask only while vision is ready for one."""
        set_up = self._live.get(SetUpStage.WAITING) or self._live.get(SetUpStage.UNLOADED)
        if (
            not set_up
            or self._with_vision
            or (self._needs_clear_belt(set_up) and not belt_is_clear)
        ):
            return None
        self._apply(Step.SENT, only=set_up)
        return set_up

    def on_loaded(self, loaded: SetUpLoaded) -> None:
        if (set_up := self._with_vision) and set_up.id == loaded.id:
            del self._deaths[set_up.id]
            self._apply(Step.LOADED if loaded.error is None else Step.REFUSED, error=loaded.error)

    def on_vision_lost(self) -> None:
        later = self._live.get(SetUpStage.WAITING)
        if suspect := self._with_vision:
            self._deaths[suspect.id] += 1
            if self._deaths[suspect.id] >= MOST_DEATHS_WHILE_LOADING:
                self.on_loaded(SetUpLoaded(suspect.id, KILLS_VISION))
        self._apply(Step.VISION_LOST)
        if suspect and later:
            self._apply(Step.ANOTHER_WANTED, only=suspect)

    @property
    def _with_vision(self) -> SetUp | None:
        return self._live.get(SetUpStage.LOADING) or self._live.get(SetUpStage.RELOADING)

    def _apply(self, step: Step, only: SetUp | None = None, error: str | None = None) -> None:
        self._keep(
            [
                SetUpReport(report.set_up, STAGES[report.stage, step], error)
                if (report.stage, step) in STAGES and only in (None, report.set_up)
                else report
                for report in self._reports
            ]
        )

    def _keep(self, reports: list[SetUpReport]) -> None:
        forgotten = [report for report in reports if report.stage in OVER][:-FINISHED_REPORTS_KEPT]
        self._reports = [report for report in reports if report not in forgotten]
        self._live = {report.stage: report.set_up for report in reports if report.stage not in OVER}

    def _needs_clear_belt(self, set_up: SetUp) -> bool:
        in_use = self._live.get(SetUpStage.IN_USE)
        return in_use is not None and _mechanics(set_up) != _mechanics(in_use)


def _mechanics(set_up: SetUp) -> tuple[object, ...]:
    """What must not change under a piece that is on the belt."""
    recipe = set_up.recipe
    return set_up.camera, recipe.strokes_s if recipe else {}, recipe and recipe.reject_gate
