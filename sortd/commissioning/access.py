"""A line's devices have one user at a time: its daemon, or one commissioning command."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import Timeout

from sortd.commissioning.daemon_client import Client
from sortd.model.errors import SortdError
from sortd.records.lock import state_lock
from sortd.settings.line import Line


@contextmanager
def daemon_or_devices(line: Line) -> Iterator[Client | None]:
    """The line's running daemon; or None, and then the devices are the caller's."""
    client = Client.for_line(line)
    # The lock decides, because another line's daemon may be listening on the same port.
    lock = state_lock(line)
    try:
        # A state folder made here could belong to the wrong user, and no daemon runs without one.
        if line.state.is_dir():
            lock.acquire()
        running = False
    except Timeout:
        running = True
    except OSError:
        running = client.running() and client.status()["line"] == line.name
    try:
        yield client if running else None
    finally:
        lock.release()


@contextmanager
def devices_alone(line: Line) -> Iterator[None]:
    with daemon_or_devices(line) as daemon:
        if daemon:
            raise SortdError(
                "another sortd is using this line's devices",
                "End it first: Ctrl-C in its terminal, or `systemctl stop` on its unit.",
                str(line.source.path or ""),
            )
        yield
