"""A line's devices and stored data have one user at a time."""

from filelock import BaseFileLock, FileLock

from sortd.settings.line import Line


def state_lock(line: Line) -> BaseFileLock:
    """Taking it never waits: it raises `filelock.Timeout` while another sortd has the line."""
    return FileLock(line.state / "lock", blocking=False)
