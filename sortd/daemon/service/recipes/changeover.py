"""Asks control for a set-up, once the bins allow it. Which one runs is control's to say."""

import asyncio
import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import structlog

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.daemon.service.recipes.bins import Bins, BinsError, Contents
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.ipc.messages import Acknowledge, Status
from sortd.ipc.set_ups import COMING, IN_FORCE, OVER, SetUp, SetUpReport, SetUpStage
from sortd.model.alarms import Alarm
from sortd.model.errors import InputError, SortdError
from sortd.model.states import LineState, Mode
from sortd.recipes.bundles import Bundle
from sortd.recipes.versions import Version, VersionKey, Versions, as_original
from sortd.records.writer import RecordWriter

ANSWER_WITHIN_S = 20.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Change:
    version: Version
    bins: Contents  # those that must be emptied, with what they hold now
    goes_back: bool = False


@dataclass(frozen=True)
class SetUpRequest:
    set_up: SetUp
    change: Change | None  # None if only the camera is set
    # None once it has taken over, or else why it never will.
    answer: asyncio.Future[SortdError | None] = field(default_factory=asyncio.Future)


class Changeover:
    def __init__(
        self,
        folder: RecipeFolder,
        versions: Versions,
        records: RecordWriter,
        control: ControlChannel,
    ) -> None:
        self._folder = folder
        self._versions = versions
        self._records = records
        self._control = control
        self._one_at_a_time = asyncio.Lock()
        self._requests: dict[int, SetUpRequest] = {}  # by id, until control says they are over
        self._offered: dict[str | None, Version] = {}  # by id
        self._bins = Bins(records)
        self._question = 0
        self.pending: Change | None = None  # waits for its bins to be emptied

    @property
    def current(self) -> Version | None:
        """The version that control reports to be in force."""
        return self._version_of(self._in_force())

    @property
    def wanted(self) -> Version | None:
        """The version that will run once every request has been answered."""
        return self._version_of(self._wanted_set_up())

    @property
    def last(self) -> VersionKey | None:
        """The version that took over last, in this run of the daemon or an earlier one."""
        return self._recalled("recipe")

    @property
    def previous(self) -> VersionKey | None:
        return self._recalled("previous recipe")

    @property
    def question(self) -> str | None:
        """Names the present asking of "are the bins empty?". Any sorting makes it another."""
        return str(self._question) if self.pending and not self._is_sorting() else None

    def offered(self, version_id: str | None) -> Version | None:
        return self._offered.get(version_id)

    async def resume(self) -> None:
        """Offers the version that ran last, whatever has become of its file since."""
        self._control.alarm(Alarm.EMPTY_BINS, False)
        if last := self.last:
            self._offer(Change(await self._kept(last), {}))

    async def use(
        self,
        name: str,
        pass_name: str | None = None,
        bins_emptied: bool | Collection[str] = False,
        wait: bool = True,
    ) -> None:
        """Returns once it runs. If the belt or the camera holds it up, it takes over later."""
        async with self._one_at_a_time:
            version = await self._folder.run(self._saved, name, pass_name)
            request = self._offer(self._agreed(version, bins_emptied))
        if wait:
            await self._wait_for(request)

    async def refresh(self, name: str, pass_name: str | None) -> None:
        """Follows the files of the recipe in use, if they have changed."""
        async with self._one_at_a_time:
            wanted = self.wanted
            is_chosen = wanted and (wanted.name, wanted.pass_name) == (name, pass_name)
            if self._wanted_set_up() and not is_chosen:
                return  # another was chosen meanwhile
            version = await self._folder.run(self._saved, name, pass_name)
            if wanted is None or wanted.id != version.id:
                self._offer(self._agreed(version, emptied=False))
                return
            self._control.alarm(Alarm.RECIPE_INVALID, False)
            waiting = self.pending.version if self.pending and not self.pending.goes_back else None
            if waiting and waiting.name == name and waiting.digest != version.digest:
                self._drop_pending()  # the edit has been undone

    async def set_camera_only(self, overrides: dict[str, Any]) -> None:
        """For teaching a recipe that has no model yet. Nothing is sorted until one is chosen."""
        async with self._one_at_a_time:
            wanted = self._wanted_set_up()
            if overrides == (wanted.camera if wanted else {}):
                return
            request = self._send(SetUp(self._control.next_id(), None, overrides), None)
        await self._wait_for(request)

    async def go_back(self, bins_emptied: bool = False, expected: str | None = None) -> None:
        """Puts the previous version's files back too, since the folder is the one truth."""
        async with self._one_at_a_time:
            if not (previous := self.previous):
                raise NotNowError("no other version has run on this line")
            if expected not in (None, previous.id):
                raise NotNowError("the recipe has been changed meanwhile", "Look at it again.")
            version = await self._kept(previous)
            change = self._agreed(version, bins_emptied, goes_back=True)
            await self._folder.run(self._put_back, version)
            request = self._offer(change)
        await self._wait_for(request)

    async def confirm(self, question: str | None = None) -> None:
        """A person says that the bins of the pending change are empty."""
        async with self._one_at_a_time:
            if (change := self.pending) is None:
                raise NotNowError("no recipe change is waiting")
            if self._is_sorting():
                cause = "the line is still sorting into those bins"
                raise NotNowError(cause, "Stop it, let the belt run empty, then empty them.")
            if question not in (None, self.question):
                cause = "the line has sorted, or another change was asked for, since that question"
                raise NotNowError(cause, "Look at the bins again, and confirm anew.")
            self._drop_pending()
            request = self._offer(change)
            if change.goes_back:
                await self._folder.run(self._put_back, change.version)
        await self._wait_for(request)

    async def cancel(self) -> None:
        """A declined edit of the recipe in use leaves its files, or it would come again."""
        async with self._one_at_a_time:
            declined, kept = self.pending, self.wanted
            if declined and kept and not declined.goes_back:
                await self._folder.run(self._undo_edit, declined.version, kept)
            self._drop_pending()

    def report_failure(self, error: str) -> None:
        log.warning("recipe not used", problem=error)
        self._control.alarm(Alarm.RECIPE_INVALID, True, error)

    def on_status(self, status: Status) -> None:
        for report in status.set_ups:
            if report.set_up.id in self._requests and report.stage not in COMING:
                self._answer(self._requests[report.set_up.id], report)
        if self._is_sorting():
            self._question = self._control.next_id()
            if current := self.current:
                self._bins.fill(current)

    def _in_force(self) -> SetUp | None:
        reports = self._control.status.set_ups if self._control.status else ()
        return next((report.set_up for report in reports if report.stage in IN_FORCE), None)

    def _wanted_set_up(self) -> SetUp | None:
        unanswered = [each.set_up for each in self._requests.values() if not each.answer.done()]
        return unanswered[-1] if unanswered else self._in_force()

    def _version_of(self, set_up: SetUp | None) -> Version | None:
        return self._offered.get(set_up.recipe.version) if set_up and set_up.recipe else None

    def _is_sorting(self) -> bool:
        status = self._control.status
        return status is not None and (
            status.mode is Mode.SORT or status.state is LineState.STOPPING
        )

    def _recalled(self, key: str) -> VersionKey | None:
        kept_as = self._records.recall(key)
        return VersionKey(*kept_as) if kept_as else None

    def _saved(self, name: str, pass_name: str | None) -> Version:
        path = self._folder.existing(name)
        return self._versions.keep(Bundle.read(path), pass_name, path)

    async def _kept(self, key: VersionKey) -> Version:
        return await asyncio.to_thread(self._versions.recall, key)

    def _put_back(self, version: Version) -> None:
        self._folder.replace(Bundle.read(version.path))

    def _undo_edit(self, declined: Version, kept: Version) -> None:
        is_edit = declined.name == kept.name and declined.digest != kept.digest
        if is_edit and (saved := Bundle.read(declined.original)).digest == declined.digest:
            self._folder.set_aside(saved)
            self._put_back(kept)

    def _agreed(
        self, version: Version, emptied: bool | Collection[str], goes_back: bool = False
    ) -> Change:
        """Raises BinsError, and holds the change, unless it mixes nothing."""
        bins = self._bins.in_the_way_of(version)
        change = Change(version, bins, goes_back)
        if emptied is not True and not bins.keys() <= set(emptied or ()):
            if self.pending is None or self.pending.version.id != version.id:
                self._question = self._control.next_id()
            self.pending = change
            self._control.alarm(Alarm.RECIPE_INVALID, False)
            self._control.alarm(Alarm.EMPTY_BINS, True, f"{', '.join(bins)}, for {version.name}")
            raise BinsError(bins)
        self._drop_pending()
        return change

    def _drop_pending(self) -> None:
        if self.pending:
            self.pending = None
            self._control.alarm(Alarm.EMPTY_BINS, False)
            # The alarm only asked a question, so the answer acknowledges it too.
            self._control.send(Acknowledge(Alarm.EMPTY_BINS))

    def _offer(self, change: Change) -> SetUpRequest:
        version, current = change.version, self.current
        self._offered[version.id] = version
        # A Start that came while this loads would have the old recipe fill the new one's bins.
        holds = bool(current and current.bins() != version.bins() and not self._is_sorting())
        camera = version.recipe.camera.overrides()
        return self._send(SetUp(self._control.next_id(), version.copy(), camera, holds), change)

    def _send(self, set_up: SetUp, change: Change | None) -> SetUpRequest:
        self._control.alarm(Alarm.RECIPE_INVALID, False)
        self._requests[set_up.id] = request = SetUpRequest(set_up, change)
        self._control.send(set_up)
        return request

    async def _wait_for(self, request: SetUpRequest) -> None:
        with contextlib.suppress(TimeoutError):
            if error := await asyncio.wait_for(asyncio.shield(request.answer), ANSWER_WITHIN_S):
                raise error

    def _answer(self, request: SetUpRequest, report: SetUpReport) -> None:
        change = request.change
        error: SortdError | None = None
        if report.stage is SetUpStage.FAILED:  # perhaps long after it took over, on a reload
            cause = report.error or ""
            if change:
                cause = as_original(cause, change.version.path, change.version.original)
            self.report_failure(cause)
            error = InputError(cause)
        elif report.stage is SetUpStage.OVERTAKEN:
            error = NotNowError("another recipe was chosen before this one could take over")
        elif change and not request.answer.done():
            self._take_over(change)
        if not request.answer.done():
            request.answer.set_result(error)
        if report.stage in OVER:
            del self._requests[request.set_up.id]

    def _take_over(self, change: Change) -> None:
        version = change.version
        self._bins.empty(change.bins)
        self._records.add_version(version.id, version.name, version.pass_name)
        if (last := self.last) != version.key:
            self._records.remember("previous recipe", last)
            self._records.remember("recipe", version.key)
            what = f"recipe {version.name} took over as {version.id}"
            self._records.add_change("sortd", what, f"Now in use: {version.name}, {version.id}")
        mismatches = "; ".join(version.mismatches)
        self._control.alarm(Alarm.RECIPE_MISMATCH, bool(mismatches), mismatches)
        log.info("recipe in use", recipe=version.name, version=version.id)
