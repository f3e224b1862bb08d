"""Keeps a child process running, and restarts it when it dies or falls silent."""

import asyncio
import contextlib
import subprocess
import sys
import time
from collections.abc import Callable

import structlog

from sortd.daemon.configure import Configure
from sortd.ipc.channel import Channel
from sortd.ipc.messages import Alive

log = structlog.get_logger()

START_PATIENCE_S = 180.0  # a first start compiles the vision kernels
RETRY_PAUSE_S = 0.5
# A child that keeps dying must not take the processor from the other two.
RESTART_PAUSES_S = (0.0, 0.0, 0.0, 1.0, 2.0, 4.0, 8.0)
STEADY_AFTER_S = 10.0
STOP_PATIENCE_S = 5.0
EXIT_POLL_S = 0.01


class Child:
    def __init__(
        self,
        role: str,
        configure: Configure,
        patience_s: float,
        on_message: Callable[[object], None],
        on_ready: Callable[[], None],
        on_exit: Callable[[], None],
    ) -> None:
        self._role = role
        self._configure = configure
        self._patience_s = patience_s
        self._on_message, self._on_ready, self._on_exit = on_message, on_ready, on_exit
        self._process: subprocess.Popen[bytes] | None = None
        self._channel: Channel | None = None
        self._deadline_s = self._ready_since_s = 0.0
        self._short_lives = 0
        self.is_ready = False
        self.was_ever_ready = False

    def send(self, message: object) -> None:
        if self._channel is not None:
            self._channel.send(message)

    def flush(self) -> bool:
        """Says whether the child has been handed all that was sent to it."""
        return self._channel is not None and self._channel.flush()

    def supervise(self, now_s: float) -> None:
        """Called often. While there is no process, the deadline is when to start the next."""
        if self._channel is not None:
            self._channel.flush()
            if now_s > self._deadline_s:
                log.error("process hung", role=self._role)
                self._lose()
        elif self._process is not None and (status := self._process.poll()) is not None:
            log.warning("process ended", role=self._role, status=status)
            self._process = None
        if self._process is None and now_s >= self._deadline_s:
            self._start(now_s)

    def extend_deadline(self, lost_s: float) -> None:
        """Control itself was held up, so the child's silence proves nothing."""
        self._deadline_s += lost_s

    async def stop(self) -> bool:
        """Returns False if the child ended by saying that it had failed."""
        deadline_s = time.monotonic() + STOP_PATIENCE_S
        if self._channel is not None:
            while self._channel and not self._channel.flush() and time.monotonic() < deadline_s:
                await asyncio.sleep(EXIT_POLL_S)
            self._hang_up()
        if self._process is not None:
            patience_s = STOP_PATIENCE_S if self.is_ready else 0
            with contextlib.suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._process.wait, patience_s)
            self._process.kill()
            return self._process.wait() <= 0 or not self.is_ready
        return True

    def _start(self, now_s: float) -> None:
        self._channel, theirs = Channel.pair()
        self._channel.send(self._configure)
        with theirs:
            # -P keeps the working directory out of the import path.
            command = [sys.executable, "-P", "-m", "sortd.daemon.child", self._role]
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
            )
        self._deadline_s = now_s + START_PATIENCE_S
        asyncio.get_running_loop().add_reader(self._channel.fileno(), self._read)

    def _read(self) -> None:
        assert self._channel is not None
        try:
            messages = self._channel.receive()
        except EOFError:
            self._lose()
            return
        for message in messages:
            if not isinstance(message, Alive):
                self._on_message(message)
                continue
            self._deadline_s = time.monotonic() + self._patience_s
            if not self.is_ready:
                self.is_ready = self.was_ever_ready = True
                self._ready_since_s = time.monotonic()
                self._on_ready()

    def _lose(self) -> None:
        assert self._process is not None
        self._hang_up()
        self._process.kill()
        self._deadline_s = time.monotonic() + self._next_pause_s()
        self.is_ready = False
        self._on_exit()

    def _next_pause_s(self) -> float:
        if not self.is_ready:
            return RETRY_PAUSE_S  # an absent camera must be found soon after it is plugged in
        was_steady = time.monotonic() - self._ready_since_s > STEADY_AFTER_S
        self._short_lives = 0 if was_steady else self._short_lives + 1
        return RESTART_PAUSES_S[min(self._short_lives, len(RESTART_PAUSES_S) - 1)]

    def _hang_up(self) -> None:
        if self._channel is not None:
            asyncio.get_running_loop().remove_reader(self._channel.fileno())
            self._channel.close()
            self._channel = None
