"""Runs `sortd teach` as a child, so that its memory and its load leave when it is done."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.settings.files import load_recipe

NICENESS = 19
ERROR_CHARACTERS = 2000


class Teaching:
    def __init__(self, folder: RecipeFolder, line_path: Path) -> None:
        self._folder = folder
        self._line_path = line_path
        self._job: asyncio.Task[None] | None = None
        self._progress: dict[str, Any] | None = None

    def progress(self) -> dict[str, Any] | None:
        """The last job: its `state` is running, done or failed."""
        return self._progress

    def start(self, name: str, product: str | None = None) -> None:
        """A new recipe needs its product."""
        if self._job and not self._job.done():
            raise NotNowError("a recipe is being taught already", "Wait for it to finish.")
        path = self._folder.path(name)
        arguments = [str(path.absolute()), f"--line={self._line_path}", "--add-lanes", "--json"]
        if not path.exists() or load_recipe(path).photos is None:
            arguments.append(f"--photos={self._folder.photos(name)}")
        if product:
            arguments.append(f"--product={product}")
        self._progress = progress = {
            "recipe": path.stem,
            "state": "running",
            "started": time.time(),
            "outlook": None,
            "error": None,
        }
        self._job = asyncio.create_task(_teach(arguments, progress))

    async def stop(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])


async def _teach(arguments: list[str], progress: dict[str, Any]) -> None:
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "sortd", "teach", *arguments),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            process_group=0,
        )
    except OSError as error:
        progress.update(state="failed", error=f"teaching could not start: {error.strerror}")
        return
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
    try:
        output, errors = await child.communicate()
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # its workers too
        await child.communicate()
        progress.update(state="failed", error="teaching was cancelled")
        raise
    if child.returncode == 0:
        progress.update(state="done", outlook=json.loads(output))
    else:
        said = errors.decode(errors="replace").strip()[-ERROR_CHARACTERS:]
        progress.update(state="failed", error=said or f"teaching ended with {child.returncode}")
