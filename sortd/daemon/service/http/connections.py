"""Accepts connections, plain and encrypted on one port, and never lets idle ones shut out Stop."""

import asyncio
import socket
import ssl
from functools import partial

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 256  # well under the usual limit of 1,024 open files
TLS_FIRST_BYTE = b"\x16"
RETRY_S = 0.1


class Acceptor:
    def __init__(self, server: uvicorn.Server, tls: ssl.SSLContext | None) -> None:
        self._server = server
        self._tls = tls
        self._arriving: list[asyncio.Task[None]] = []  # yet to speak or shake hands; oldest first

    async def accept_for_ever(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        try:
            while True:
                try:
                    connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError:
                    await asyncio.sleep(RETRY_S)
                    continue
                self._make_room()
                self._arriving.append(task := asyncio.create_task(self._admit(connection)))
                task.add_done_callback(partial(self._settle, connection))
                await asyncio.sleep(0)  # a flood must not keep the loop to itself
        finally:
            for task in self._arriving:
                task.cancel()

    async def _admit(self, connection: socket.socket) -> None:
        loop, server, has_spoken = asyncio.get_running_loop(), self._server, asyncio.Event()
        loop.add_reader(connection, has_spoken.set)
        try:
            await has_spoken.wait()
        finally:
            loop.remove_reader(connection)
        is_encrypted = connection.recv(1, socket.MSG_PEEK) == TLS_FIRST_BYTE
        await loop.connect_accepted_socket(
            lambda: H11Protocol(server.config, server.server_state, app_state={}),
            connection,
            ssl=self._tls if is_encrypted else None,
        )

    def _settle(self, connection: socket.socket, task: asyncio.Task[None]) -> None:
        self._arriving.remove(task)
        if task.cancelled() or task.exception():  # such as a browser that distrusts the certificate
            connection.close()

    def _make_room(self) -> None:
        arriving = [task for task in self._arriving if not task.cancelling()]
        admitted = [
            each
            for each in self._server.server_state.connections
            if isinstance(each, H11Protocol) and not each.transport.is_closing()
        ]
        if len(arriving) + len(admitted) < MOST_CONNECTIONS:
            return
        # A person's own connection is among the arriving for a moment, so a few are let be.
        if len(arriving) > MOST_CONNECTIONS // 8:
            arriving[0].cancel()
        else:
            min(admitted, key=_is_answering).transport.abort()


def _is_answering(protocol: H11Protocol) -> bool:
    return protocol.cycle is not None and not protocol.cycle.response_complete
