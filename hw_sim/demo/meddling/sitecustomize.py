"""Lets hw-sim meddle with the processes that it starts, and with no others.

It steps their time of day, hangs their recipes' folder, and crashes vision on a marked recipe.
Python imports this at start-up when its folder is on PYTHONPATH.
"""

import mmap
import os
import signal
import sys
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

CLOCK_STEP_NS, FOLDER_HANGS = range(2)

with Path(os.environ["HW_SIM_SWITCHES"]).open("rb") as _file:
    _switches = memoryview(mmap.mmap(_file.fileno(), 16, access=mmap.ACCESS_READ)).cast("q")
_true_time_ns, _true_open = time.time_ns, Path.open


def _hanging(call: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(call)
    def wait_and_call(path: Path, *arguments: Any, **options: Any) -> Any:
        while _switches[FOLDER_HANGS] and path.is_relative_to(os.environ["HW_SIM_RECIPES"]):
            time.sleep(0.05)
        return call(path, *arguments, **options)

    return wait_and_call


def _open_or_crash(path: Path, *arguments: Any, **options: Any) -> Any:
    if path.suffix == ".yaml":
        with _true_open(path, "rb") as recipe:
            if os.environ["HW_SIM_CRASH_MARK"].encode() in recipe.read():
                os.kill(os.getpid(), signal.SIGKILL)
    return _true_open(path, *arguments, **options)


time.time_ns = lambda: _true_time_ns() + _switches[CLOCK_STEP_NS]
time.time = lambda: time.time_ns() / 1e9
if "vision" in sys.orig_argv:
    Path.open = _open_or_crash  # type: ignore[method-assign,assignment]
for _name in ("stat", "open"):
    setattr(Path, _name, _hanging(getattr(Path, _name)))
