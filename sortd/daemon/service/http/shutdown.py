"""Ends the requests that are still waiting when the daemon stops."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sortd.daemon.service.http.guard import refusal


class Interruptible:
    """uvicorn would cancel them too, but with a traceback in the log and no reason given."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._deadlines: set[asyncio.Timeout] = set()
        self._end_s: float | None = None

    def interrupt(self, within_s: float) -> None:
        self._end_s = asyncio.get_running_loop().time() + within_s
        for deadline in self._deadlines:
            deadline.reschedule(self._end_s)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def send_and_note(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        deadline = asyncio.timeout_at(self._end_s)
        self._deadlines.add(deadline)
        try:
            async with deadline:
                await self._app(scope, receive, send_and_note)
        except TimeoutError:
            if not deadline.expired():
                raise
            if not has_answered:
                await refusal(503, "sortd is shutting down")(scope, receive, send)
        finally:
            self._deadlines.remove(deadline)
