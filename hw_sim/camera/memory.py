"""Frames in memory files, from which the producer copies them straight into its buffers."""

import fcntl
import math
import mmap
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from hw_sim.camera.sensor import Pixels

MAX_BYTES_LENT = 1e9


class MemoryFile:
    def __init__(self) -> None:
        self.descriptor = os.memfd_create("hw-sim-frame")
        weakref.finalize(self, os.close, self.descriptor)
        self._bytes: Pixels = np.empty(0, np.uint8)

    def mapped(self, shape: tuple[int, ...]) -> Pixels:
        if (size := math.prod(shape)) > len(self._bytes):
            os.ftruncate(self.descriptor, size)
            self._bytes = np.frombuffer(mmap.mmap(self.descriptor, size), np.uint8)
        return self._bytes[:size].reshape(shape)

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
    def holding(self, shape: tuple[int, ...], fill: Callable[[Pixels], object]) -> Iterator[int]:
        """A descriptor of what `fill` wrote. Raises OSError if too many frames wait to be read."""
        while self._lent and not self._lent[0].is_lent:
            self._free.append(self._lent.popleft())
        if len(self._lent) * math.prod(shape) > MAX_BYTES_LENT:
            raise OSError("the camera's memory is full")
        file = self._free.pop() if self._free else MemoryFile()
        fill(file.mapped(shape))
        self._lent.append(file)
        loan = file.lend()
        try:
            yield loan
        finally:
            os.close(loan)
