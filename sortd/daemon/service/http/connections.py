"""Keeps the open connections few, so that idle ones can never shut out a person's Stop."""

import asyncio
import time

from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 256
ACCEPTED_AT_ONCE = 128  # these two together stay under the usual limit of 1,024 open files


class BoundedProtocol(H11Protocol):
    """Past the limit, a new connection closes the oldest, an idle one if there is any."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.opened_s = time.monotonic()
        others = [
            other
            for other in self.connections
            if isinstance(other, BoundedProtocol) and not other.transport.is_closing()
        ]
        if len(others) >= MOST_CONNECTIONS:
            min(others, key=lambda other: (other.is_answering, other.opened_s)).transport.abort()
        super().connection_made(transport)

    @property
    def is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete
