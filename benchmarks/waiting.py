"""What keeps a trial of real processes steady on a loaded machine."""

import secrets
import socket
import time
from contextlib import suppress

PATIENCE_S = 240  # a first start compiles the vision kernels


def until(condition, within_s=PATIENCE_S):
    deadline_s = time.monotonic() + within_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    """Below those that Linux lends to clients, which would take one while its server is down."""
    while True:
        port = secrets.choice(range(15_000, 32_768))
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
