"""What keeps a trial of real processes steady on a loaded machine."""

import socket
import time

PATIENCE_S = 240  # a first start compiles the vision kernels


def until(condition, within_s=PATIENCE_S):
    deadline_s = time.monotonic() + within_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
