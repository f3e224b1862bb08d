"""Where the vision and service processes begin: `python -m sortd.daemon.child ROLE DESCRIPTOR`."""

import ctypes
import os
import signal
import socket
import sys

import structlog

from sortd.daemon.configure import Configure
from sortd.daemon.logs import start_logging
from sortd.ipc.channel import Channel
from sortd.ipc.messages import CannotStart
from sortd.model.errors import SortdError

PR_SET_PDEATHSIG = 1
SERVICE_NICENESS = 10


def _serve(role: str, channel: Channel, configure: Configure) -> None:
    if role == "vision":
        # A hung vision process would otherwise outlive control, and keep the camera locked.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        # Threads cost more than they save on one small picture.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        from sortd.daemon.vision.serve import serve
    else:
        os.nice(SERVICE_NICENESS)
        from sortd.daemon.service.serve import serve
    serve(channel, configure)


def main(role: str, descriptor: int) -> int:
    # Signals sent to the whole group are for control, which stops its children in order.
    # A handler, unlike SIG_IGN, is not inherited by programs that the child starts.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    start_logging(role)
    channel = Channel(socket.socket(fileno=descriptor))
    try:
        configure = channel.receive_one()
        assert isinstance(configure, Configure)
        _serve(role, channel, configure)
    except SortdError as error:
        channel.send(CannotStart(error.cause, error.remedy, error.where))
        return error.exit_status
    except Exception:
        structlog.get_logger("sortd").exception("crashed")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
