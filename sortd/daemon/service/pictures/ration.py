"""Bounds the work of keeping pictures, whatever the line's rate."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

BURST_S = 20.0  # so much of the ration may be drawn ahead


class Ration:
    def __init__(self, most_per_s: float, share_of_core: float) -> None:
        self._most_per_s = most_per_s
        self._share_of_core = share_of_core
        self._drawn_to_s = 0.0

    @property
    def has_more(self) -> bool:
        return self._drawn_to_s - time.monotonic() < BURST_S

    @contextmanager
    def one_picture(self) -> Iterator[None]:
        began_s = time.thread_time()
        try:
            yield
        finally:
            work_s = time.thread_time() - began_s
            cost_s = max(work_s / self._share_of_core, 1 / self._most_per_s)
            self._drawn_to_s = max(self._drawn_to_s, time.monotonic()) + cost_s
