"""Sets up a process that judges pieces."""

import ctypes

import cv2

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 16 << 20


def tune_process() -> None:
    cv2.setNumThreads(1)
    # The C library would hand each piece's arrays back to the kernel, and fault them in again.
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _KEPT_BYTES)
