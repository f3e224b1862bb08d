"""Runs `sortd teach` as a child, so that its memory and its load leave when it is done."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.daemon.service.status import TeachingJob
from sortd.records.writer import RecordWriter
from sortd.settings.files import load_recipe
from sortd.settings.mistakes import folded

NICENESS = 19
ERROR_CHARACTERS = 2000


class Teaching:
    def __init__(self, folder: RecipeFolder, line_path: Path, records: RecordWriter) -> None:
        self._folder = folder
        self._line_path = line_path
        self._task: asyncio.Task[None] | None = None
        self._records = records
        last = records.recall("teaching")
        self.job = TeachingJob(**last) if last else None

    async def start(self, name: str, product: str | None = None) -> TeachingJob:
        """A new recipe needs its product."""
        path, photos = await self._folder.run(self._places, name)
        if self._task and not self._task.done():
            raise NotNowError("a recipe is being taught already", "Wait for it to finish.")
        arguments = [str(path.absolute()), f"--line={self._line_path}", "--add-lanes", "--json"]
        arguments += [f"--photos={photos}"] if photos else []
        arguments += [f"--product={product}"] if product else []
        self.job = TeachingJob(recipe=path.stem, state="running", started=time.time())
        self._update()
        self._task = asyncio.create_task(self._teach(arguments))
        return self.job

    def on_photos_changed(self, recipe: str) -> None:
        if self.job and folded(self.job.recipe) == folded(recipe):
            self._update(outdated=True)

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    def _places(self, name: str) -> tuple[Path, Path | None]:
        """The recipe's file, and its photos unless the file names them."""
        path = self._folder.path(name)
        is_named = path.exists() and load_recipe(path).photos is not None
        return path, None if is_named else self._folder.photos(name)

    def _update(self, **changes: object) -> None:
        self.job = job = self.job and self.job.model_copy(update=changes)
        self._records.remember(
            "teaching", job.model_dump() if job and job.state == "done" else None
        )

    async def _teach(self, arguments: list[str]) -> None:
        try:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "sortd", "teach", *arguments),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                process_group=0,
            )
        except OSError as error:
            self._update(state="failed", error=f"teaching could not start: {error.strerror}")
            return
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
        try:
            output, errors = await child.communicate()
        except asyncio.CancelledError:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # its workers too
            await child.communicate()
            self._update(state="failed", error="teaching was cancelled")
            raise
        if child.returncode == 0:
            self._update(state="done", outlook=json.loads(output))
        else:
            said = errors.decode(errors="replace").strip()[-ERROR_CHARACTERS:]
            self._update(state="failed", error=said or f"teaching ended with {child.returncode}")
