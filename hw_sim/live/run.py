"""`hw-sim run`: the line alone, for any sortd to connect to."""

import asyncio
import gc
import json
import math
import re
import shlex
import signal
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

from hw_sim import commands
from hw_sim.camera.producer import producer_path
from hw_sim.errors import BadInput
from hw_sim.live.folder import Folder
from hw_sim.live.line import LiveLine, open_line
from hw_sim.live.scorer import open_scorer
from hw_sim.live.web import serve_page
from hw_sim.scenario import CAMERA_SERIAL, Scenario
from hw_sim.scenario_file import is_line_file, load_scenario

USUAL_SERIAL = "hw-sim"
USUAL_ADDRESSES = Scenario.model_validate(
    {
        "controller": {"port": 5020},
        "camera": {"serial": USUAL_SERIAL},
        "page_port": 8751,
        "sortd_port": 8750,
    }
)

Outcome = TypeVar("Outcome")


def until_interrupted(work: Callable[[], Coroutine[Any, Any, Outcome]]) -> Outcome | None:
    """Ctrl-C, SIGTERM and a closed terminal cancel the work, which then tidies up."""

    async def cancellable() -> Outcome | None:
        task = asyncio.ensure_future(work())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
        with suppress(asyncio.CancelledError):
            return await task
        return None

    return asyncio.run(cancellable())


async def run_line(path: Path | None, wanted: Path | None, as_json: bool) -> None:
    """`path` is a scenario or a line file."""
    if path and is_line_file(path):
        scenario = _serving(path, await commands.line_settings(path), may_move=wanted is not None)
    else:
        scenario = load_scenario(path) if path else USUAL_ADDRESSES
    async with AsyncExitStack() as stack:
        line = await stack.enter_async_context(open_line(scenario))
        for fault in scenario.faults:
            if not line.can_inject(fault.name):
                raise BadInput(
                    f"{fault.name} acts only on a sortd that the simulator started",
                    "Give this scenario to `hw-sim demo --scenario`.",
                )
        scorer = await stack.enter_async_context(open_scorer(line))
        page_url = await stack.enter_async_context(serve_page(line, scorer))
        if folder := Folder.fresh(wanted) if wanted else None:
            await asyncio.to_thread(folder.write, line)
        gc.freeze()
        line.world.feeder.remaining = math.inf if scenario.pieces is None else scenario.pieces
        line.start_faults()
        ready = {"page_url": page_url, "producer": str(producer_path())}
        ready_json = json.dumps(ready | {"line_file": line.line_file()})
        print(ready_json if as_json else _greeting(line, page_url, folder), flush=True)
        await scorer.follow()


def _serving(line_file: Path, settings: dict[str, Any], may_move: bool) -> Scenario:
    """At the file's own addresses, if the simulator can stand in for what is there."""
    controller, serial = settings["controller"], settings["camera"]["serial"] or USUAL_SERIAL
    if controller["link"] in ("serial", "modbus-rtu"):
        place, address = controller["device"], {"device": controller["device"]}
        is_free = not Path(place).parent.resolve().is_relative_to("/dev")
    else:
        place, address = controller["host"], {"port": controller["port"]}
        is_free = place in ("127.0.0.1", "localhost")
    if not (is_free or may_move):
        raise BadInput(
            f"{line_file}: the controller is at {place}, where the simulator cannot stand in",
            "Add `--folder FOLDER`, and run sortd on the line file that is written there.",
        )
    return load_scenario(
        None,
        line_file=line_file,
        controller=address if is_free else None,
        camera={"serial": serial if re.fullmatch(CAMERA_SERIAL, serial) else USUAL_SERIAL},
        sortd_port=settings["http"]["port"],
    )


def _greeting(line: LiveLine, page_url: str, folder: Folder | None) -> str:
    link = line.link.settings
    address = link.get("device") or f"{link['host']}:{link['port']}"
    lines = [
        f"Feeding {line.supply.description} at {line.world.geometry.rate_per_s:.3g} a second,"
        " once sortd asks.",
        f"  machine            {line.machine.name}",
        f"  controller         {link['link']} on {address}",
        f"  camera             serial {line.camera.serial}",
        f"  technician's page  {page_url}",
        "In sortd's terminal:",
        f"  export GENICAM_GENTL64_PATH={shlex.quote(str(producer_path().parent))}",
    ]
    if folder:
        recipe, line_file = shlex.quote(str(folder.recipe)), shlex.quote(str(folder.line))
        lines += [f"  sortd teach {recipe} --line {line_file}", f"  sortd run {line_file} --start"]
    return "\n".join([*lines, "Ctrl-C stops the line."])
