"""The PC's faults. They reach only the processes that this simulator started."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from hw_sim.demo.daemon import CRASH_MARK, Daemon

CLOCK_STEP_S = -3600.0
TOTALS_PAGE = "SELECT rootpage FROM sqlite_schema WHERE name = 'totals'"

Deed = Callable[[psutil.Process], object]


def _limit_files(process: psutil.Process, full: bool) -> None:
    _, hard = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0 if full else hard, hard))


def _mark(recipe: Path, crashes: bool) -> None:
    text = recipe.read_text(encoding="utf-8").replace(CRASH_MARK, "")
    recipe.write_text(CRASH_MARK * crashes + text, encoding="utf-8")


def _damage(records: Path, service: psutil.Process | None) -> None:
    """Zeroes the first page of the totals, before the service is started again."""
    with suppress(psutil.Error, sqlite3.Error, OSError):  # another fault got there first
        if service:
            service.kill()
        with closing(sqlite3.connect(records)) as database:
            (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
            (page,) = database.execute(TOTALS_PAGE).fetchone()
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with records.open("r+b") as file:
            file.seek((page - 1) * page_bytes)
            file.write(bytes(page_bytes))


# By fault: the process, what is done to it, and what undoes that.
DEEDS: dict[str, tuple[str, Deed, Deed | None]] = {
    "daemon-kill": ("control", psutil.Process.kill, None),
    "daemon-freeze": ("control", psutil.Process.suspend, psutil.Process.resume),
    "vision-kill": ("vision", psutil.Process.kill, None),
    "vision-hang": ("vision", psutil.Process.suspend, psutil.Process.resume),
    "disk-full": ("service", lambda it: _limit_files(it, True), lambda it: _limit_files(it, False)),
}


class Saboteur:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._victims: dict[str, psutil.Process] = {}

    def act(self, fault: str, active: bool) -> None:
        if fault == "clock-step" and active:
            self._daemon.step_clock(CLOCK_STEP_S)
        if fault == "folder-hang":
            self._daemon.hang_folder(active)
        if fault == "recipe-crashes-vision":
            _mark(self._daemon.folder.recipe, active)
        if fault == "records-damaged" and active:
            service = self._daemon.processes().get("service")
            threading.Thread(target=_damage, args=[self._daemon.folder.records, service]).start()
        if fault not in DEEDS:
            return
        role, deed, undo = DEEDS[fault]
        with suppress(psutil.NoSuchProcess):
            if active and (victim := self._daemon.processes().get(role)):
                self._victims[fault] = victim
                deed(victim)
            elif not active and (victim := self._victims.pop(fault, None)) and undo:
                undo(victim)
