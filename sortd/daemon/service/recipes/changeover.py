"""Which recipe runs, and how another takes over."""

import asyncio
import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import structlog

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.daemon.service.recipes.bins import Bins, BinsError, Contents
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.ipc.messages import Acknowledge, RecipeLoaded, Status, UseRecipe
from sortd.model.alarms import Alarm
from sortd.model.errors import InputError
from sortd.model.states import Mode
from sortd.recipes.bundles import Bundle
from sortd.recipes.versions import Version, Versions, as_original
from sortd.records.writer import RecordWriter

ANSWER_WITHIN_S = 20.0

Answer = asyncio.Future[str | None]  # vision's error, if it has one

log = structlog.get_logger()


@dataclass(frozen=True)
class Change:
    version: Version
    bins: Contents  # those that must be emptied, with what they hold now
    goes_back: bool = False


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
        self._offered: dict[str, tuple[Change | None, Answer]] = {}
        self._names: dict[str | None, str] = {}
        self._bins = Bins(records)
        self.current: Version | None = None  # in use in vision
        self.wanted: Version | None = None  # the last that went to vision, unless it failed there
        self.pending: Change | None = None  # waits for its bins to be emptied
        self.camera_only: dict[str, Any] | None = None  # the settings, while no recipe is wanted

    def name_of(self, version_id: str | None) -> str:
        return self._names.get(version_id, "unknown")

    @property
    def can_go_back(self) -> bool:
        return self._records.recall("previous recipe") is not None

    def resume(self) -> None:
        """Offers the version that ran last, whatever has become of its file since."""
        self._control.alarm(Alarm.EMPTY_BINS, False)
        if last := self._records.recall("recipe"):
            self._offer(Change(self._kept(*last), {}))

    async def use(
        self,
        name: str,
        pass_name: str | None = None,
        bins_emptied: bool | Collection[str] = False,
        wait: bool = True,
    ) -> None:
        """Returns once it runs. If the belt or the camera holds it up, it takes over later."""
        async with self._one_at_a_time:
            version = await asyncio.to_thread(self._saved, name, pass_name)
            answer = self._offer(self._agreed(version, bins_emptied))
        if wait:
            await self._wait_for(answer)

    async def refresh(self, name: str, pass_name: str | None) -> None:
        """Follows the files of the recipe in use, if they have changed."""
        async with self._one_at_a_time:
            chosen = (self.wanted.name, self.wanted.pass_name) if self.wanted else (name, pass_name)
            if chosen != (name, pass_name) or self.camera_only is not None:
                return  # another was chosen meanwhile
            version = await asyncio.to_thread(self._saved, name, pass_name)
            if self.wanted is None or self.wanted.id != version.id:
                self._refuse_if_half_saved(version)
                self._offer(self._agreed(version, emptied=False))
                return
            self._control.alarm(Alarm.RECIPE_INVALID, False)
            waiting = self.pending.version if self.pending and not self.pending.goes_back else None
            if waiting and waiting.name == name and waiting.digest != version.digest:
                self.cancel()  # the edit has been undone

    async def set_camera_only(self, overrides: dict[str, Any]) -> None:
        """For teaching a recipe that has no model yet. Nothing is sorted until one is chosen."""
        async with self._one_at_a_time:
            in_force = self.wanted.recipe.camera.overrides() if self.wanted else self.camera_only
            if overrides == (in_force or {}):
                return
            self.wanted, self.camera_only = None, overrides
            answer = self._send(UseRecipe(f"camera {overrides}", 0, None, camera=overrides), None)
        await self._wait_for(answer)

    async def go_back(self, bins_emptied: bool | Collection[str] = False) -> None:
        """Puts the previous version's files back too, since the folder is the one truth."""
        if not (previous := self._records.recall("previous recipe")):
            raise NotNowError("no other version has run on this line")
        async with self._one_at_a_time:
            version = await asyncio.to_thread(self._kept, *previous)
            change = self._agreed(version, bins_emptied, goes_back=True)
            await asyncio.to_thread(lambda: self._folder.replace(Bundle.read(version.path)))
            answer = self._offer(change)
        await self._wait_for(answer)

    async def confirm(self) -> None:
        if (change := self.pending) is None:
            raise NotNowError("no recipe change is waiting")
        if change.goes_back:
            await self.go_back(change.bins)
        else:
            await self.use(change.version.name, change.version.pass_name, change.bins)

    def cancel(self) -> None:
        if self.pending:
            self.pending = None
            self._control.alarm(Alarm.EMPTY_BINS, False)
            self._control.send(Acknowledge(Alarm.EMPTY_BINS))  # it asked, and has had its answer

    def report_failure(self, error: str) -> None:
        log.warning("recipe not used", problem=error)
        self._control.alarm(Alarm.RECIPE_INVALID, True, error)

    def on_status(self, status: Status) -> None:
        if status.mode is Mode.SORT and self.current:
            self._bins.fill(self.current)

    def on_loaded(self, loaded: RecipeLoaded) -> None:
        if loaded.version not in self._offered:
            return  # a restarted vision has been given the current one again
        change, answer = self._offered.pop(loaded.version)
        error = loaded.error
        if error is None and change:
            self._take_over(change)
        elif error is None:
            self.current = None
        else:
            if self.wanted is (change.version if change else None):
                self.wanted, self.camera_only = self.current, None
            if change:
                original = self._folder.path(change.version.name)
                error = as_original(error, change.version.path, original)
            self.report_failure(error)
        answer.set_result(error)

    def _saved(self, name: str, pass_name: str | None) -> Version:
        path = self._folder.existing(name)
        return self._versions.keep(Bundle.read(path), pass_name, path)

    def _kept(self, name: str, digest: str, pass_name: str | None) -> Version:
        path = self._versions.path(name, digest)
        return self._versions.keep(Bundle.read(path), pass_name, path)

    def _refuse_if_half_saved(self, version: Version) -> None:
        """What is left may be valid, and would run with defaults for the rest."""
        was_chosen = self.pending and self.pending.version.id == version.id
        if self.wanted and not was_chosen and version.stops_short_of(self.wanted):
            raise InputError(
                "the file has lost its end, so it may be half saved",
                'Save it again in full. If you meant this, add a last line "# end",'
                f" or run `sortd use {version.name}`.",
                str(self._folder.path(version.name)),
            )

    def _agreed(
        self, version: Version, emptied: bool | Collection[str], goes_back: bool = False
    ) -> Change:
        """Raises BinsError, and holds the change, unless it mixes nothing."""
        bins = self._bins.in_the_way_of(version)
        change = Change(version, bins, goes_back)
        if emptied is not True and not bins.keys() <= set(emptied or ()):
            self.pending = change
            self._control.alarm(Alarm.RECIPE_INVALID, False)
            self._control.alarm(Alarm.EMPTY_BINS, True, f"{', '.join(bins)}, for {version.name}")
            raise BinsError(bins)
        self.cancel()
        return change

    def _offer(self, change: Change) -> Answer:
        version, recipe = change.version, change.version.recipe
        self.wanted, self.camera_only = version, None
        self._names[version.id] = version.name
        order = UseRecipe(
            version=version.id,
            number=recipe.number or 0,
            path=version.path,
            pass_name=version.pass_name,
            camera=recipe.camera.overrides(),
            strokes_s=dict(recipe.strokes_s),
        )
        return self._send(order, change)

    def _send(self, order: UseRecipe, change: Change | None) -> Answer:
        self._control.alarm(Alarm.RECIPE_INVALID, False)
        _, answer = self._offered.get(order.version) or (None, Answer())
        self._offered[order.version] = change, answer
        self._control.send(order)
        return answer

    async def _wait_for(self, answer: Answer) -> None:
        with contextlib.suppress(TimeoutError):
            if error := await asyncio.wait_for(asyncio.shield(answer), ANSWER_WITHIN_S):
                raise InputError(error)

    def _take_over(self, change: Change) -> None:
        version = self.current = change.version
        self._bins.empty(change.bins)
        self._records.add_version(version.id, version.name, version.pass_name)
        kept_as = [version.name, version.digest, version.pass_name]
        if (last := self._records.recall("recipe")) != kept_as:
            self._records.remember("previous recipe", last)
            self._records.remember("recipe", kept_as)
            self._records.add_change("sortd", f"recipe {version.name} took over as {version.id}")
        mismatches = "; ".join(version.mismatches)
        self._control.alarm(Alarm.RECIPE_MISMATCH, bool(mismatches), mismatches)
        log.info("recipe in use", recipe=version.name, version=version.id)
