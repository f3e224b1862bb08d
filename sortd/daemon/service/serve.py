"""The service process: records, recipes, kept pictures and the HTTP API."""

import asyncio
import contextlib
import socket
from collections.abc import Iterator

import cv2
import uvicorn

from sortd.daemon.configure import Configure
from sortd.daemon.service.http.app import make_app
from sortd.daemon.service.http.guard import password_for
from sortd.daemon.service.http.shutdown import Interruptible
from sortd.daemon.service.plant import mqtt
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
        asyncio.run(_serve(channel, configure, listener, password))


async def _serve(
    channel: Channel, configure: Configure, listener: socket.socket, password: str | None
) -> None:
    service = Service(channel, configure)
    app = Interruptible(make_app(service, password))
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
    http, finished = _Server(config), asyncio.Event()
    pictures = service.pictures.listen(configure.picture_socket)
    with contextlib.closing(service.recorder.records), pictures:
        await service.watcher.begin()
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(http.serve([listener]))
                group.create_task(service.recorder.keep_writing(finished))
                group.create_task(mqtt.run(service, finished))
                endless = [group.create_task(service.watcher.watch())]
                await service.control.listen(service.handle)
                # First, since after a crash the next daemon may be starting already.
                service.recovery.finish(cleanly=service.was_shut_down)
                await service.recorder.commit()
                app.interrupt(LAST_REQUESTS_S)
                http.should_exit = True
                finished.set()
                for task in endless:
                    task.cancel()
        finally:
            pictures.shutdown(socket.SHUT_RDWR)
            await service.teaching.stop()
            await service.recorder.commit()


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals are for control, which stops this process in its turn


def _listen(line: Line) -> socket.socket:
    """The port is taken first, and so also keeps a dying service's successor off the records."""
    host, port = line.http.host, line.http.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port}: {str(error.strerror).partition(' (while')[0]}",
            "Each line needs a port of its own, on one of this PC's addresses.",
            line.source.place("http"),
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
