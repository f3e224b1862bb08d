"""Tells systemd how the daemon is. Without systemd it does nothing."""

import contextlib
import os
import socket
import time


class Systemd:
    def __init__(self) -> None:
        # Taken out of the environment, so that the children cannot speak for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def notify(self, *assignments: str) -> None:
        if not self._address:
            return
        kind = socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
        with socket.socket(socket.AF_UNIX, kind) as outlet, contextlib.suppress(OSError):
            outlet.sendto("\n".join(assignments).encode(), self._address)

    def reloading(self) -> None:
        self.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
