"""Recipe changes that no request asks for: a saved file, a reload, and the PLC's wish."""

import asyncio
import contextlib
from collections.abc import Iterator

from sortd.daemon.service.recipes.bins import BinsError
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.daemon.service.recipes.folder_threads import FolderHungError
from sortd.ipc.messages import Status
from sortd.model.errors import SortdError
from sortd.recipes.models import model_path
from sortd.records.writer import RecordWriter

# Looking, unlike inotify, works on a network share. A file counts as saved once it has been the
# same for two looks.
LOOK_EVERY_S = 0.25


class Watcher:
    def __init__(
        self, folder: RecipeFolder, changeover: Changeover, records: RecordWriter, first: str | None
    ) -> None:
        self._folder = folder
        self._changeover = changeover
        self._records = records
        self._first = first
        self._tried: object = None
        self._plc_number = 0

    async def begin(self) -> None:
        """Asks for the recipe to start with. One that has run needs nothing of the folder."""
        with self._reported():
            await self._changeover.resume()
        if self._changeover.wanted is None:
            with self._reported():
                await self._try(await self._folder.run(self._look, self._watched()[0]))

    def reload(self) -> None:
        self._tried = None

    def on_status(self, status: Status) -> None:
        self._plc_number = status.requested_recipe or self._plc_number

    async def watch(self) -> None:
        before = None
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            try:
                seen = await self._folder.run(self._look, self._watched()[0])
            except FolderHungError as error:
                self._changeover.report_failure(str(error))
                self.reload()  # which clears the alarm, once the folder is back
                continue
            if seen == before and seen != self._tried:
                await self._try(seen)
            before = seen
            # Only a new number is an order, so an operator can overrule the one that stands.
            if self._plc_number and self._plc_number != self._records.recall("plc number"):
                self._records.remember("plc number", self._plc_number)
                await self._obey_plc(self._plc_number)

    def _watched(self) -> tuple[str | None, str | None]:
        chosen = self._changeover.wanted or self._changeover.last
        return (chosen.name, chosen.pass_name) if chosen else (self._first, None)

    def _look(self, name: str | None) -> tuple[object, ...]:
        marks: list[object] = [name]
        with contextlib.suppress(OSError, SortdError):
            recipe = self._folder.path(name or "")
            for found in (path.stat() for path in (recipe, model_path(recipe))):
                marks.append((found.st_ino, found.st_size, found.st_ctime_ns))
        return tuple(marks)

    async def _try(self, seen: tuple[object, ...]) -> None:
        self._tried = seen
        name, pass_name = self._watched()
        if name is not None:
            with self._reported():
                await self._changeover.refresh(name, pass_name)

    async def _obey_plc(self, number: int) -> None:
        wanted = self._changeover.wanted
        if wanted is None or wanted.recipe.number != number:
            self._records.add_change("the PLC", f"asked for recipe {number}")
            with self._reported():
                name = await self._folder.run(self._folder.numbered, number)
                await self._changeover.use(name, wait=False)

    @contextlib.contextmanager
    def _reported(self) -> Iterator[None]:
        """Nobody waits for the outcome, so it is shown as an alarm."""
        try:
            yield
        except BinsError:
            pass  # it has an alarm of its own
        except (SortdError, OSError) as error:
            self._changeover.report_failure(str(error))
