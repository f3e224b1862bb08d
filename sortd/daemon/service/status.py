"""The line's status, as HTTP, MQTT and Prometheus are all given it."""

from typing import Any, Literal, Self

from pydantic import Field

from sortd.ipc.messages import CameraReport
from sortd.model.alarms import Alarm, AlarmStatus
from sortd.model.states import Mode
from sortd.recipes.versions import Version
from sortd.records.answers import Described
from sortd.records.totals import Totals


class ListedAlarm(Described):
    name: Alarm
    active: bool
    acknowledged: bool
    detail: str
    raised: float
    times_raised: int
    effect: str
    latches: bool
    cause: str
    remedy: str

    @classmethod
    def of(cls, alarm: AlarmStatus, raised: float) -> Self:
        return cls(
            name=alarm.name,
            active=alarm.active,
            acknowledged=alarm.acknowledged,
            detail=alarm.detail.encode(errors="replace").decode(),  # it may quote a file's name
            raised=raised,
            times_raised=alarm.times_raised,
            effect=alarm.name.effect.name.lower(),
            latches=alarm.name.latches,
            cause=alarm.name.cause,
            remedy=alarm.name.remedy,
        )


class VersionName(Described):
    name: str
    pass_name: str | None = Field(alias="pass")
    version: str


class RecipeSummary(VersionName):
    number: int | None
    product: str
    max_error: float
    passes: list[str]
    lanes: dict[str, str | list[str]] = Field(description="By class; a list is by size.")
    rejects: str = Field(description="The lane for doubtful pieces.")
    mismatches: list[str]

    @classmethod
    def of(cls, version: Version, **more: Any) -> Self:
        return cls(
            name=version.name,
            pass_name=version.pass_name,
            version=version.id,
            number=version.recipe.number,
            product=version.recipe.product,
            max_error=version.recipe.max_error,
            passes=list(version.recipe.passes),
            lanes={
                name: route[0].lane if len(route) == 1 else [band.lane for band in route]
                for name, route in version.routes.items()
            },
            rejects=version.recipe.rejects,
            mismatches=version.mismatches,
            **more,
        )


class PendingRecipe(RecipeSummary):
    bins: dict[str, list[str]] = Field(description="Those to empty, with what they hold.")
    question: str | None = Field(description="To confirm with. Null while the line sorts.")


class BankUse(Described):
    """Places are across the belt, from the picture's middle."""

    first_nozzle_mm: float
    last_nozzle_mm: float
    strokes: list[int] = Field(description="Of each nozzle from the first, since sortd started.")


class OpenBatch(Described):
    id: int
    name: str | None


class RecentFeed(Described):
    pieces: int
    rate_per_s: float
    crowded_share: float
    rejected_share: float
    advised_rate_per_s: float | None
    advice: str | None


class TeachingJob(Described):
    recipe: str
    state: Literal["running", "done", "failed"]
    started: float
    outlook: dict[str, Any] | None = Field(None, description="As from `sortd teach --json`.")
    error: str | None = None
    outdated: bool = Field(False, description="The photos have changed since.")


class ControlReport(Described):
    """The part of the status that control gives. The defaults stand until it has been heard."""

    state: str = "starting"
    mode: Mode = Mode.STOP
    alarms: list[ListedAlarm] = Field(default_factory=list)
    counters: dict[str, int] = Field(default_factory=dict)
    link_up: bool = False
    round_trip_s: float | None = None
    pairing_window_s: float | None = None
    speed_mm_per_s: float | None = None
    encoder_count: int = 0
    inputs: list[str] = Field(default_factory=list)
    requested_recipe: int = 0
    camera: CameraReport | None = None


class LineStatus(ControlReport):
    line: str
    time: float
    ready: bool
    silent: bool = Field(description="Control has stopped reporting, so `state` is old.")
    problems: list[str] = Field(description="Why the line could not sort now.")
    gates: list[str]
    banks: dict[str, BankUse] = Field(description="The gates of a wide belt.")
    recipes_folder: str
    recipe: RecipeSummary | None
    loading: RecipeSummary | None
    pending: PendingRecipe | None
    previous: VersionName | None
    can_go_back: bool
    batch: OpenBatch
    totals: Totals
    feed: RecentFeed
    pictures_bytes: int
    teaching: TeachingJob | None
    mqtt_protocol: str | None = Field(description="5 or 3.1.1, while a broker is connected.")

    @property
    def active_alarms(self) -> list[Alarm]:
        return [alarm.name for alarm in self.alarms if alarm.active]
