"""The control process: one task owns the link, and another keeps house."""

import asyncio
import gc
import signal
import time
from typing import Any

import structlog

from sortd.daemon.configure import Configure
from sortd.daemon.control.children import Children
from sortd.daemon.control.notify import Systemd
from sortd.daemon.control.supervision import STOP_PATIENCE_S
from sortd.devices.links.link import Link
from sortd.ipc.messages import Reload, SetMode, ShutDown
from sortd.line.logic import LineLogic
from sortd.model.alarms import Alarm
from sortd.model.errors import LinkError, SortdError
from sortd.model.states import Mode

log = structlog.get_logger()

HOUSEKEEPING_S = 0.1
RECORDS_EVERY_S = 0.02
RECONNECT_PAUSE_S = 0.02
STALL_S = 0.25
# Longer than a camera stays locked after its last owner was killed.
ABSENT_DEVICE_PATIENCE_S = 5.0
LAST_RECORDS_PATIENCE_S = 1.5


class ControlLoop:
    def __init__(self, configure: Configure, link: Link[Any, Any], mode: Mode) -> None:
        self._link = link
        self._source = configure.line.source
        self._logic = LineLogic(configure.line)
        self._logic.set_mode(SetMode(mode, by_person=False), time.monotonic())
        self._systemd = Systemd()
        self._children = Children(configure, self._logic, self._wake)
        self._pause: asyncio.Future[None] | None = None
        self._exchanges = self._replies = 0
        self._link_error: LinkError | None = None
        self._asked_to_stop = False

    async def run(self) -> None:
        """Returns after SIGTERM or SIGINT, with every gate closed."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._ask_to_stop)
        gc.freeze()  # a full collection would take longer than a piece has
        exchanging = asyncio.create_task(self._exchange_for_ever())
        try:
            await self._keep_house(exchanging)
        finally:
            self._systemd.notify("STOPPING=1")
            await self._close_gates(exchanging)
            await self._stop_children()

    async def _exchange_for_ever(self) -> None:
        logic, records_due_s = self._logic, 0.0
        while True:
            try:
                exchange = await self._link.exchange(logic.block(time.monotonic()))
            except LinkError as error:
                self._link_error = error
                logic.on_link_error(error.cause, time.monotonic())
                await asyncio.sleep(RECONNECT_PAUSE_S)
            else:
                self._replies += 1
                logic.round_trip_s = exchange.round_trip_s
                logic.on_reply(exchange.block, exchange.made, time.monotonic())
            self._exchanges += 1
            self._children.send_to_vision()
            now_s = time.monotonic()
            if now_s >= records_due_s and not self._children.send_records():
                records_due_s = now_s + RECORDS_EVERY_S
            if pause_s := logic.poll_s(now_s):
                await self._wait_for_work(pause_s)

    async def _wait_for_work(self, longest_s: float) -> None:
        loop = asyncio.get_running_loop()
        self._pause = loop.create_future()
        timer = loop.call_later(longest_s, self._wake)
        try:
            await self._pause
        finally:
            timer.cancel()

    def _wake(self) -> None:
        if self._pause is not None and not self._pause.done():
            self._pause.set_result(None)

    async def _keep_house(self, exchanging: asyncio.Task[None]) -> None:
        children, started_s = self._children, time.monotonic()
        last_s, last_exchanges, last_report = started_s, 0, ""
        while not self._asked_to_stop:
            if exchanging.done():
                exchanging.result()
            now_s = time.monotonic()
            if (lost_s := now_s - last_s - HOUSEKEEPING_S) > STALL_S:
                self._logic.alarms.flash(Alarm.CONTROL_STALLED, f"{lost_s:.1f} s")
                children.vision.extend_deadline(lost_s)
                children.service.extend_deadline(lost_s)
            self._give_up_if_unstartable(now_s - started_s)
            children.vision.supervise(now_s)
            children.service.supervise(now_s)
            children.send_status()
            self._log_alarms()
            state = self._logic.tracker.orders.state.name.lower()
            if children.service.was_ever_ready and state != last_report:
                log.info("line state", state=state)
                self._systemd.notify("READY=1", f"STATUS={state}")
                last_report = state
            if self._exchanges != last_exchanges:
                self._systemd.notify("WATCHDOG=1")
            last_s, last_exchanges = now_s, self._exchanges
            await asyncio.sleep(HOUSEKEEPING_S)

    def _give_up_if_unstartable(self, running_s: float) -> None:
        """A person at a terminal wants the error. A service waits, and shows it as an alarm."""
        children = self._children
        if running_s < ABSENT_DEVICE_PATIENCE_S:
            return
        problems = [
            failure
            for child, failure in children.failures.items()
            if not child.was_ever_ready
            and (child is children.service or not self._systemd.is_present)
        ]
        if self._link_error and not self._replies and not self._systemd.is_present:
            error = self._link_error
            problems.append(self._source.error(("controller",), error.cause, error.remedy))
        if problems and (children.vision.was_ever_ready or children.vision in children.failures):
            raise SortdError("\n".join(map(str, problems)))

    def _log_alarms(self) -> None:
        for alarm in self._logic.alarms.changes:
            if alarm.active:
                cause, remedy = alarm.name.cause, alarm.name.remedy
                log.warning(
                    "alarm", name=alarm.name, detail=alarm.detail, cause=cause, remedy=remedy
                )
            else:
                log.info("alarm cleared", name=alarm.name)
        self._logic.alarms.changes.clear()

    def _reload(self) -> None:
        self._systemd.reloading()
        self._children.service.send(Reload())
        self._systemd.notify("READY=1")

    def _ask_to_stop(self) -> None:
        self._asked_to_stop = True

    async def _close_gates(self, exchanging: asyncio.Task[None]) -> None:
        """If the controller cannot be told, its watchdog closes them."""
        self._logic.shut_down()
        self._wake()
        # The exchange under way was written before the halt.
        told_after = self._replies + 2
        deadline_s = time.monotonic() + (LAST_RECORDS_PATIENCE_S if self._replies else 0)
        while time.monotonic() < deadline_s and not exchanging.done():
            if self._replies >= told_after and self._logic.tracker.is_empty:
                break
            await asyncio.sleep(RECORDS_EVERY_S)
        exchanging.cancel()
        await asyncio.wait([exchanging])
        await self._link.close()
        self._logic.write_off_pieces()

    async def _stop_children(self) -> None:
        children, deadline_s = self._children, time.monotonic() + STOP_PATIENCE_S
        children.send_records()
        while children.has_records and children.service.is_ready and time.monotonic() < deadline_s:
            await asyncio.sleep(0 if children.send_records() else RECORDS_EVERY_S)
        children.send_status()
        if not children.has_records:  # else the next start shows a gap
            children.service.send(ShutDown())
        await asyncio.gather(children.vision.stop(), children.service.stop())
        log.info("stopped")
