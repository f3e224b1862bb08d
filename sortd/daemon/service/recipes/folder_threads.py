"""All work in the recipes' folder goes through here, since a network share can hang for ever."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from sortd.model.errors import SortdError

MOST_THREADS = 4
PATIENCE_S = 15.0

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class FolderHungError(SortdError):
    """The recipes' folder has not answered in time."""


class FolderThreads:
    """A thread that hangs holds up neither the records, nor other requests, nor the exit."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._free = asyncio.Semaphore(MOST_THREADS)

    async def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        try:
            async with asyncio.timeout(PATIENCE_S):
                await self._free.acquire()
                return await asyncio.wrap_future(self._start(lambda: work(*arguments)))
        except TimeoutError:
            cause = "the recipes' folder does not answer"
            remedy = "Check the disk or the network share, then see whether your change was made."
            raise FolderHungError(cause, remedy, str(self._root)) from None

    def _start(self, work: Callable[[], Result]) -> Future[Result]:
        loop, outcome = asyncio.get_running_loop(), Future[Result]()
        outcome.set_running_or_notify_cancel()

        def do_work() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            with suppress(RuntimeError):  # the loop has closed meanwhile
                loop.call_soon_threadsafe(self._free.release)

        threading.Thread(target=do_work, name="recipes-folder", daemon=True).start()
        return outcome
