"""Uses sortd's own commands, as a person would. The simulator imports none of its code."""

import asyncio
import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hw_sim.errors import BadInput, SimulatorError

# -P keeps the working directory out of the import path.
SORTD = (sys.executable, "-P", "-m", "sortd")

Row = dict[str, Any]


async def line_settings(line_file: Path) -> Row:
    """The line file as sortd reads it: in numbers, with every default filled in."""
    return dict(json.loads(await _sortd("check", "--settings", "--", line_file)))


async def teach(recipe: Path, line_file: Path) -> Row:
    """How well sortd expects to sort."""
    return dict(json.loads(await _sortd("teach", recipe, "--line", line_file, "--json")))


async def find(folder: Path, product: str) -> dict[int, list[Row]]:
    """The outlines in each photo of a scratch folder, whose photos are named by numbers."""
    (recipe := folder / "recipe.yaml").write_text(f"product: {product}\n")
    return _by_photo(await _sortd("find", folder, "--recipe", recipe, "--json"))


async def classify(
    recipe: Path, pass_name: str | None, line_file: Path, folder: Path, niceness: int
) -> dict[int, list[Row]]:
    """As `find`, with a verdict on each outline."""
    options = [*_judging(line_file, pass_name), "--every-piece"]
    output = await _sortd("classify", recipe, folder, *options, niceness=niceness)
    return await asyncio.to_thread(_by_photo, output)


async def classify_strip(
    recipe: Path,
    pass_name: str | None,
    line_file: Path,
    folder: Path,
    niceness: int,
    take: Callable[[Row], None],
) -> None:
    """The photos are one belt. `take` is given each outline, on another thread."""

    def take_all(output: str) -> None:
        for row in map(json.loads, output.splitlines()):
            if row["outline"]:
                take(row)

    options = [*_judging(line_file, pass_name), "--strip"]
    output = await _sortd("classify", recipe, folder, *options, niceness=niceness)
    await asyncio.to_thread(take_all, output)


def _judging(line_file: Path, pass_name: str | None) -> list[str]:
    return ["--line", str(line_file), "--json", *(["--pass", pass_name] if pass_name else [])]


def _by_photo(output: str) -> dict[int, list[Row]]:
    rows = defaultdict(list)
    for row in map(json.loads, output.splitlines()):
        if row["outline"]:
            rows[int(Path(row["photo"]).stem)].append(row)
    return rows


async def _sortd(*arguments: str | Path, niceness: int = 0) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *SORTD, *arguments, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    try:
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + niceness)
        output, complaint = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()
    if process.returncode:
        failure = BadInput if process.returncode == BadInput.exit_status else SimulatorError
        raise failure(f"sortd {arguments[0]}: {(complaint or output).decode().strip()}")
    return output.decode()
