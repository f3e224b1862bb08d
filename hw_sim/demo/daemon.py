"""Runs `sortd run`, and restarts it as systemd would."""

import asyncio
import ctypes
import os
import signal
import struct
import tempfile
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from hw_sim.commands import SORTD
from hw_sim.errors import SimulatorError
from hw_sim.live.folder import Folder

RESTART_PAUSE_S = 0.5
STOP_PATIENCE_S = 15.0
PR_SET_PDEATHSIG = 1
CRASH_MARK = "# hw-sim crashes vision on this line.\n"


class Daemon:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._process: asyncio.subprocess.Process | None = None
        self._last_words: deque[str] = deque(maxlen=6)
        self._clock_step_ns = 0
        self._folder_hangs = False
        self.starts = 0

    async def keep_running(self) -> None:
        """Until cancelled. Only a kill is put right: any other end is a failure of the run."""
        with tempfile.TemporaryDirectory(prefix="hw-sim-") as scratch:
            self._switches = Path(scratch, "switches")
            self._switches.write_bytes(bytes(16))
            while (status := await self._run_once(scratch)) == -signal.SIGKILL:
                await asyncio.sleep(RESTART_PAUSE_S)
        raise SimulatorError(f"sortd ended with status {status}:\n{self.last_words}")

    @property
    def last_words(self) -> str:
        return "".join(self._last_words).rstrip()

    def processes(self) -> dict[str, psutil.Process]:
        """By role: control, vision and service, as far as they are running."""
        found = {}
        if self._process and self._process.returncode is None:
            with suppress(psutil.Error):
                found["control"] = psutil.Process(self._process.pid)
                for child in found["control"].children():
                    found |= {r: child for r in ("vision", "service") if r in child.cmdline()}
        return found

    def step_clock(self, by_s: float) -> None:
        self._clock_step_ns += round(by_s * 1e9)
        self._set_switches()

    def hang_folder(self, hangs: bool) -> None:
        self._folder_hangs = hangs
        self._set_switches()

    def _set_switches(self) -> None:
        with self._switches.open("r+b") as file:
            file.write(struct.pack("qq", self._clock_step_ns, self._folder_hangs))

    async def _run_once(self, scratch: str) -> int:
        path = [str(Path(__file__).with_name("meddling")), os.environ.get("PYTHONPATH")]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
            "HW_SIM_SWITCHES": str(self._switches),
            "HW_SIM_RECIPES": str(self.folder.recipe.parent.absolute()),
            "HW_SIM_CRASH_MARK": CRASH_MARK,
            "TMPDIR": scratch,  # as with PrivateTmp, a killed daemon leaves nothing behind
        }
        self.starts += 1
        self._process = process = await asyncio.create_subprocess_exec(
            *(*SORTD, "run", self.folder.line),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=environment,
            start_new_session=True,
            # It must not outlive a simulator that is itself killed.
            preexec_fn=partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        assert process.stdout
        # The log ends when the last of the daemon's processes does.
        logging = asyncio.create_task(self._keep_log(process.stdout))
        try:
            while process.returncode is None:  # `wait` waits for the pipe too
                await asyncio.sleep(0.05)
            return process.returncode
        finally:
            self._signal_group(process, signal.SIGCONT, signal.SIGTERM)
            if not (await asyncio.wait([logging], timeout=STOP_PATIENCE_S))[0]:
                self._signal_group(process, signal.SIGKILL)
            await logging
            await process.wait()

    @staticmethod
    def _signal_group(process: asyncio.subprocess.Process, *numbers: int) -> None:
        with suppress(ProcessLookupError):
            for number in numbers:
                os.killpg(process.pid, number)

    async def _keep_log(self, output: asyncio.StreamReader) -> None:
        with self.folder.log.open("ab", buffering=0) as log:
            async for line in output:
                log.write(line)
                self._last_words.append(line.decode(errors="replace"))
