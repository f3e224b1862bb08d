"""The service's end of its channel to the control process."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable
from dataclasses import replace

from sortd.ipc.channel import Channel
from sortd.ipc.messages import Acknowledge, AlarmChange, Alive, SetMode, Status, TestFire
from sortd.model.alarms import Alarm
from sortd.model.errors import SortdError
from sortd.model.states import Mode

# Reading on a timer takes a fast line's records in batches, instead of waking for each.
READ_EVERY_S = 0.025
ALIVE_EVERY_S = 0.2
OBEY_WITHIN_S = 1.5
ANSWER_WITHIN_S = 2.0


class NotNowError(SortdError):
    """The request is sound, but the line is in no state to obey it."""


class ControlChannel:
    """For the event loop's thread only."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._alarms: dict[Alarm, str | None] = {}
        self._heard = asyncio.Event()
        # Control remembers the last id, so those of a restarted service must be higher still.
        self._ids = itertools.count(time.monotonic_ns())
        self.status: Status | None = None

    def next_id(self) -> int:
        return next(self._ids)

    def send(self, message: object) -> None:
        self._channel.send(message)

    def alarm(self, name: Alarm, active: bool, detail: str = "") -> None:
        """Sends only changes. The first call always goes: an earlier service may have raised it."""
        state = detail if active else None
        if name not in self._alarms or self._alarms[name] != state:
            self._alarms[name] = state
            self.send(AlarmChange(name, active, detail))

    def flash(self, name: Alarm, detail: str = "") -> None:
        self.alarm(name, True, detail)
        self.alarm(name, False)

    async def set_mode(self, mode: Mode) -> None:
        if mode is Mode.STOP:
            remedy = "It stops as soon as it does. If anything still moves, use the emergency stop."
            await self._order(SetMode(mode), remedy)
        else:
            await self._order(SetMode(mode, expires_s=time.monotonic() + OBEY_WITHIN_S))

    async def acknowledge(self, name: Alarm | None) -> None:
        await self._order(Acknowledge(name))

    async def test_fire(self, gate: str, nozzle: int | None) -> None:
        await self._order(TestFire(gate, expires_s=time.monotonic() + OBEY_WITHIN_S, nozzle=nozzle))

    async def _order(
        self, order: SetMode | Acknowledge | TestFire, remedy: str = "Try again in a moment."
    ) -> None:
        """Returns once `status` shows the order's effect."""
        order_id = self.next_id()
        self.send(replace(order, order_id=order_id))
        try:
            async with asyncio.timeout(ANSWER_WITHIN_S):
                while self.status is None or self.status.last_order_id < order_id:
                    self._heard.clear()
                    await self._heard.wait()
        except TimeoutError:
            raise NotNowError("the control process does not answer", remedy) from None

    async def listen(self, handle: Callable[[object], None]) -> None:
        """Returns when control has gone."""
        alive_at_s = 0.0
        with contextlib.suppress(EOFError):
            while True:
                for message in self._channel.receive():
                    if isinstance(message, Status):
                        self.status = message
                        self._heard.set()
                    handle(message)
                if time.monotonic() - alive_at_s >= ALIVE_EVERY_S:
                    alive_at_s = time.monotonic()
                    self.send(Alive())
                await asyncio.sleep(READ_EVERY_S)
