"""Frames in memory files, from which the producer copies them straight into its buffers."""

import fcntl
import os
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hw_sim.camera.sensor import Pixels

MAX_BYTES_LENT = 1e9


class MemoryFile:
    def __init__(self) -> None:
        self.descriptor = os.memfd_create("hw-sim-frame")
        weakref.finalize(self, os.close, self.descriptor)

    def lend(self) -> int:
        """A descriptor that holds a lock until its last copy is closed, in whichever process."""
        loan = os.open(f"/proc/self/fd/{self.descriptor}", os.O_RDONLY)
        fcntl.flock(loan, fcntl.LOCK_SH)
        return loan

    @property
    def is_lent(self) -> bool:
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        return False


class FrameMemory:
    """Reuses its files, which is far cheaper than new pages, but never one that is still unread."""

    def __init__(self) -> None:
        self._lent: deque[MemoryFile] = deque()
        self._free: list[MemoryFile] = []

    @contextmanager
    def holding(self, rows: Pixels) -> Iterator[int]:
        """A descriptor to send. Raises OSError if too many frames wait to be read."""
        while self._lent and not self._lent[0].is_lent:
            self._free.append(self._lent.popleft())
        if len(self._lent) * rows.nbytes > MAX_BYTES_LENT:
            raise OSError("the camera's memory is full")
        file = self._free.pop() if self._free else MemoryFile()
        os.pwrite(file.descriptor, np.ascontiguousarray(rows).data, 0)
        self._lent.append(file)
        loan = file.lend()
        try:
            yield loan
        finally:
            os.close(loan)
