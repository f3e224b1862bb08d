"""Turns what control reports into records, and keeps the open batch's totals at hand."""

import asyncio
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import structlog

from sortd.daemon.service.control_channel import ControlChannel
from sortd.daemon.service.recording.columns import kind_of, measurements_of
from sortd.daemon.service.recording.event_log import EventLog
from sortd.daemon.service.recording.feed import Feed
from sortd.daemon.service.recording.recovery import Recovery
from sortd.ipc.messages import Status
from sortd.model.alarms import Alarm
from sortd.model.errors import SortdError
from sortd.model.reasons import Reason
from sortd.model.records import PieceRecord
from sortd.recipes.versions import VERSIONS_FOLDER
from sortd.records.database import reserve_released
from sortd.records.history import History
from sortd.records.room import records_limit_bytes
from sortd.records.safeguards import Safeguards
from sortd.records.salvage import is_damage
from sortd.records.totals import Totals, fate, summarise
from sortd.records.writer import PieceOutcome, RecordWriter, for_totals
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of

COMMIT_EVERY_S = 0.25
RETRY_EVERY_S = 1.0
CLOCK_STEP_S = 0.5

Found = TypeVar("Found")

log = structlog.get_logger()


class Recorder:
    def __init__(self, line: Line, control: ControlChannel, daemon_id: str) -> None:
        self._state = state = line.state
        self._control = control
        self._plc_sorts = not dialect_of(line.controller).commands_gates
        self._limit_bytes = records_limit_bytes(line)
        with reserve_released(state):
            self.records = records = _open(state)
        self._safeguards = Safeguards(state, records)
        if self._safeguards.are_lost and (state / VERSIONS_FOLDER).exists():
            records.remember("latched alarms", {Alarm.BINS_UNKNOWN: ""})
        self._events = EventLog(records, control, daemon_id)
        self.recovery = Recovery(state, records, control, daemon_id)
        with History(state) as history:
            self._counts: Counter[PieceOutcome] = history.counts(records.batch)
        self._wall_offset_s = time.time() - time.monotonic()
        self._writer = ThreadPoolExecutor(1, "records")  # its own, which no request can take up
        self._damage_met: sqlite3.Error | None = None
        self.feed = Feed(line)
        self.on_piece: list[Callable[[PieceRecord, PieceOutcome], None]] = []

    def wall_time(self, monotonic_s: float) -> float:
        return monotonic_s + self._wall_offset_s

    def totals(self) -> Totals:
        return summarise(self._counts)

    def add_piece(self, record: PieceRecord) -> None:
        kind = kind_of(record, self._plc_sorts)
        self.recovery.on_piece(record)
        self.records.add_piece(self.wall_time(record.seen_s), measurements_of(record), kind)
        self._counts[for_totals(kind)] += record.pieces
        if kind.reason != Reason.TEACHING:
            self.feed.add(record.seen_s, fate(kind), record.pieces)
        for listener in self.on_piece:
            listener(record, kind)

    def on_status(self, status: Status) -> None:
        self._follow_clock()
        self._events.on_status(status)
        self.recovery.on_status(status)

    async def start_batch(self, name: str | None) -> None:
        self.records.start_batch(name)
        self._counts = Counter()
        await self.commit()

    async def read(self, query: Callable[[History], Found]) -> Found:
        """Damage that a reader meets is mended, and the query is then tried again."""

        def run() -> Found:
            with History(self._state) as history:
                return query(history)

        try:
            return await asyncio.to_thread(run)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._damage_met = error
        await self.commit()
        return await asyncio.to_thread(run)

    async def commit(self) -> bool:
        """Says whether everything so far is on the disk."""
        try:
            await asyncio.get_running_loop().run_in_executor(self._writer, self._write)
        except (sqlite3.Error, OSError) as error:
            self._control.alarm(Alarm.DISK_FULL, True, str(error))
            return False
        finally:
            if damage := self.records.damage:
                self.records.damage = None
                log.error("the records were damaged", damage=damage)
                self._control.flash(Alarm.RECORDS_DAMAGED, damage)
        self._control.alarm(Alarm.DISK_FULL, False)
        self.recovery.on_commit()
        return True

    async def keep_writing(self, finished: asyncio.Event) -> None:
        while not finished.is_set():
            await asyncio.sleep(COMMIT_EVERY_S if await self.commit() else RETRY_EVERY_S)

    async def finish(self, cleanly: bool) -> None:
        self.recovery.finish(cleanly)
        if cleanly:
            self._events.on_state("shut-down")
        await self.commit()

    async def close(self, cleanly: bool) -> None:
        """Raises SortdError if a clean stop has to leave records unwritten."""
        try:
            if not await self.commit():
                with reserve_released(self._state):
                    is_written = await self.commit()
                if cleanly and not is_written:
                    self._give_up(self.records.waiting_pieces)
        finally:
            self._writer.shutdown()
            self.records.close()

    def _give_up(self, pieces: int) -> None:
        self.recovery.note_unwritten(pieces)
        if pieces:
            cause = f"the records of the last {pieces:,} pieces could not be written"
            log.error(cause)
            raise SortdError(cause, "Free some disk space.", str(self._state))

    def _write(self) -> None:
        self._safeguards.save()
        if self._damage_met is None:
            try:
                self._trim_and_commit()
                return
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self._damage_met = error
        self.records.mend(self._damage_met)
        self._damage_met = None
        self._trim_and_commit()

    def _trim_and_commit(self) -> None:
        self.records.trim(self._limit_bytes)  # first, so a lower limit makes room on a full disk
        self.records.commit()

    def _follow_clock(self) -> None:
        before_s, wall, after_s = time.monotonic(), time.time(), time.monotonic()
        if after_s - before_s > CLOCK_STEP_S / 10:
            return  # this process was paused between the readings
        step_s = wall - after_s - self._wall_offset_s
        self._wall_offset_s += step_s
        if abs(step_s) > CLOCK_STEP_S:
            self._control.flash(Alarm.CLOCK_STEP, f"by {step_s:+.1f} s")


def _open(state: Path) -> RecordWriter:
    try:
        return RecordWriter(state)
    except (OSError, sqlite3.Error) as error:
        remedy = "Check that the disk has room and that the daemon's user may write here."
        raise SortdError(f"cannot write the records: {error}", remedy, str(state)) from None
