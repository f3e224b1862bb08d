"""The control process: turns I/O into events for the line's logic, and carries out its outputs."""

import asyncio
import gc
import signal
import time
from typing import assert_never

import structlog

from sortd.daemon.configure import Configure
from sortd.daemon.control.children import Children
from sortd.daemon.control.notify import Systemd
from sortd.daemon.control.supervision import STOP_PATIENCE_S
from sortd.devices.links.link import Link
from sortd.ipc.messages import Reload, ShutDown
from sortd.line import events
from sortd.line.logic import LineLogic
from sortd.model.alarms import AlarmStatus
from sortd.model.errors import LinkError, SortdError
from sortd.model.records import Gap, PieceRecord
from sortd.tracking.dialects import ReadBlock, WrittenBlock

log = structlog.get_logger()

HOUSEKEEPING_S = 0.1
RECORDS_EVERY_S = 0.02
STALL_S = 0.25
LAST_RECORDS_PATIENCE_S = 1.5


class ControlLoop:
    """One task owns the link, and another keeps house."""

    _block: WrittenBlock  # to write next

    def __init__(
        self, configure: Configure, logic: LineLogic, link: Link[WrittenBlock, ReadBlock]
    ) -> None:
        self._logic = logic
        self._link = link
        self._systemd = Systemd()
        self._children = Children(configure, self._handle)
        self._pause_s = 0.0
        self._pause: asyncio.Future[None] | None = None
        self._exchanges = self._replies = 0
        self._unlogged: list[AlarmStatus] = []
        self._failure: SortdError | None = None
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
            are_records_kept = await self._stop_children()
        if not are_records_kept:
            raise SortdError(
                "the line has stopped, but its last records could not be written",
                "Read the log for the cause, and check the disk. The records will show a gap.",
            )

    def _handle(self, event: events.LineEvent) -> None:
        for output in self._logic.handle(event, time.monotonic()):
            match output:
                case events.Write():
                    self._block = output.block
                case events.ExchangeWithin():
                    self._pause_s = output.pause_s
                    self._end_pause()
                case PieceRecord() | Gap():
                    self._children.add_record(output)
                case events.ToVision():
                    self._children.vision.send(output.message)
                case events.ToService():
                    self._children.service.send(output.message)
                case AlarmStatus():
                    self._unlogged.append(output)  # logging is kept off the real-time path
                case events.GiveUp():
                    self._failure = output.error
                case _:
                    assert_never(output)

    async def _exchange_for_ever(self) -> None:
        records_due_s = 0.0
        while True:
            self._handle(events.ExchangeDue())
            try:
                exchange = await self._link.exchange(self._block)
            except LinkError as error:
                self._handle(events.LinkFailed(error))
            else:
                self._replies += 1
                self._handle(events.Replied(exchange.block, exchange.made, exchange.round_trip_s))
            self._exchanges += 1
            now_s = time.monotonic()
            if now_s >= records_due_s and not self._children.send_records():
                records_due_s = now_s + RECORDS_EVERY_S
            if self._pause_s:
                await self._take_pause()

    async def _take_pause(self) -> None:
        loop = asyncio.get_running_loop()
        self._pause = loop.create_future()
        timer = loop.call_later(self._pause_s, self._end_pause)
        try:
            await self._pause
        finally:
            timer.cancel()

    def _end_pause(self) -> None:
        if self._pause is not None and not self._pause.done():
            self._pause.set_result(None)

    async def _keep_house(self, exchanging: asyncio.Task[None]) -> None:
        children = self._children
        last_s, last_exchanges, last_report = time.monotonic(), 0, ""
        while not self._asked_to_stop:
            if exchanging.done():
                exchanging.result()
            now_s = time.monotonic()
            if (lost_s := now_s - last_s - HOUSEKEEPING_S) > STALL_S:
                self._handle(events.Stalled(lost_s))
                children.vision.extend_deadline(lost_s)
                children.service.extend_deadline(lost_s)
            self._handle(events.StatusDue(children.backlog_share))
            if self._failure:
                raise self._failure
            children.vision.supervise(now_s)
            children.service.supervise(now_s)
            self._log_alarms()
            state = self._logic.state.name.lower()
            if children.service.was_ever_ready and state != last_report:
                log.info("line state", state=state)
                self._systemd.notify("READY=1", f"STATUS={state}")
                last_report = state
            if self._exchanges != last_exchanges:
                self._systemd.notify("WATCHDOG=1")
            last_s, last_exchanges = now_s, self._exchanges
            await asyncio.sleep(HOUSEKEEPING_S)

    def _log_alarms(self) -> None:
        for alarm in self._unlogged:
            if alarm.active:
                cause, remedy = alarm.name.cause, alarm.name.remedy
                log.warning(
                    "alarm", name=alarm.name, detail=alarm.detail, cause=cause, remedy=remedy
                )
            else:
                log.info("alarm cleared", name=alarm.name)
        self._unlogged.clear()

    def _reload(self) -> None:
        self._systemd.reloading()
        self._children.service.send(Reload())
        self._systemd.notify("READY=1")

    def _ask_to_stop(self) -> None:
        self._asked_to_stop = True

    async def _close_gates(self, exchanging: asyncio.Task[None]) -> None:
        """If the controller cannot be told, its watchdog closes them."""
        self._handle(events.ShutDownAsked())
        # The exchange under way was written before the halt.
        told_after = self._replies + 2
        deadline_s = time.monotonic() + (LAST_RECORDS_PATIENCE_S if self._replies else 0)
        while time.monotonic() < deadline_s and not exchanging.done():
            if self._replies >= told_after and self._logic.is_empty:
                break
            await asyncio.sleep(RECORDS_EVERY_S)
        exchanging.cancel()
        await asyncio.wait([exchanging])
        await self._link.close()
        self._handle(events.LinkClosed())

    async def _stop_children(self) -> bool:
        """Says whether the service wrote every record."""
        children, deadline_s = self._children, time.monotonic() + STOP_PATIENCE_S
        while children.has_records and children.service.is_ready and time.monotonic() < deadline_s:
            await asyncio.sleep(0 if children.send_records() else RECORDS_EVERY_S)
        self._handle(events.StatusDue(children.backlog_share))
        if not children.has_records:  # else the next start shows a gap
            children.service.send(ShutDown())
        _, ended_well = await asyncio.gather(children.vision.stop(), children.service.stop())
        log.info("stopped")
        return ended_well and not children.has_records
