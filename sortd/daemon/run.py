"""Starts the daemon for one line."""

import asyncio
import os
import tempfile
from pathlib import Path

from filelock import Timeout

from sortd.commissioning.line_check import check_scan
from sortd.daemon.configure import Configure
from sortd.daemon.control.loop import ControlLoop
from sortd.daemon.logs import start_logging
from sortd.devices.links.opening import open_link
from sortd.line.logic import LineLogic
from sortd.model.errors import InputError, SortdError
from sortd.model.states import Mode
from sortd.records.lock import state_lock
from sortd.settings.files import load_line
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of

IN_MEMORY = "/dev/shm"


def run_line(line_path: Path, mode: Mode, wait_for_devices: bool) -> None:
    line = load_line(line_path)
    _refuse_a_blind_fork(line)
    lock = state_lock(line)
    try:
        lock.acquire()
    except Timeout:
        raise SortdError(
            "another sortd is already running this line",
            "Stop it first. A second line needs its own `state` folder.",
            str(line_path),
        ) from None
    except OSError as error:
        raise InputError(
            f"state: cannot write in {line.state}: {error.strerror}",
            "Name a folder that this user may write.",
            str(line_path),
        ) from None
    start_logging("control")
    # Only this user can enter the folder, and so reach the socket.
    # It is in memory where it can be, so that the line starts on a full disk.
    parent = IN_MEMORY if os.access(IN_MEMORY, os.W_OK) else None
    with lock, tempfile.TemporaryDirectory(prefix="sortd-", dir=parent) as private:
        configure = Configure(line, line_path.resolve(), Path(private, "pictures"))
        asyncio.run(_control(configure, LineLogic(line, mode, wait_for_devices)))


def _refuse_a_blind_fork(line: Line) -> None:
    for finding in check_scan(line):
        raise InputError(finding.text, finding.remedy, finding.where)


async def _control(configure: Configure, logic: LineLogic) -> None:
    controller = configure.line.controller
    await ControlLoop(configure, logic, open_link(controller, dialect_of(controller))).run()
