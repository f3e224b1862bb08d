"""The service process: records, recipes, kept pictures and the HTTP API."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Iterator

import cv2
import uvicorn

from sortd.daemon.configure import Configure
from sortd.daemon.service.http.app import make_app
from sortd.daemon.service.http.certificate import tls_for
from sortd.daemon.service.http.connections import Acceptor
from sortd.daemon.service.http.guard import password_for
from sortd.daemon.service.http.shutdown import Interruptible
from sortd.daemon.service.service import Service
from sortd.ipc.channel import Channel
from sortd.model.errors import InputError
from sortd.settings.line import Line

LAST_REQUESTS_S = 0.5
LAST_CONNECTIONS_S = 2


def serve(channel: Channel, configure: Configure) -> None:
    """Returns when control has gone and the last records are written."""
    cv2.setNumThreads(1)  # the other cores are for sorting
    password = password_for(configure.line)
    with _listen(configure.line) as listener:
        asyncio.run(_serve(channel, configure, listener, password, tls_for(configure.line)))


async def _serve(
    channel: Channel,
    configure: Configure,
    listener: socket.socket,
    password: str | None,
    tls: ssl.SSLContext | None,
) -> None:
    service = Service(channel, configure)
    host = configure.line.http.host
    app = Interruptible(make_app(service.commands, service.metrics, host, password, bool(tls)))
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,  # the change log must name who really connected
        server_header=False,
        timeout_graceful_shutdown=LAST_CONNECTIONS_S,
    )
    http = _Server(config)
    async with service.running(), asyncio.TaskGroup() as group:
        config.load()
        group.create_task(http.serve(sockets=[]))
        accepting = group.create_task(Acceptor(http, tls).accept_for_ever(listener))
        await service.follow_control()
        accepting.cancel()
        app.interrupt(LAST_REQUESTS_S)
        http.should_exit = True


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals are for control, which stops this process in its turn


def _listen(line: Line) -> socket.socket:
    """The port is taken first, and so also keeps a dying service's successor off the records."""
    host, port = line.http.host, line.http.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (while')[0]}",
            "Each line needs a port of its own, on one of this PC's addresses.",
            line.source.place("http"),
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
