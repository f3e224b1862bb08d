"""Turns what control reports into records, and keeps the open batch's totals at hand."""

import asyncio
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from sortd.daemon.service.control_channel import ControlChannel
from sortd.daemon.service.recording.feed import Feed
from sortd.ipc.messages import Status
from sortd.model.alarms import Alarm, AlarmStatus
from sortd.model.errors import SortdError
from sortd.model.reasons import Reason
from sortd.model.records import PieceRecord
from sortd.model.states import LineState
from sortd.records.database import is_damage, room_to_open, set_aside
from sortd.records.history import History
from sortd.records.totals import fate, summarise
from sortd.records.writer import Measurements, PieceOutcome, RecordWriter
from sortd.settings.line import Line

COMMIT_EVERY_S = 0.25
RETRY_EVERY_S = 1.0
CLOCK_STEP_S = 0.5
LARGEST_INTEGER = 2**63 - 1  # SQLite's; a camera's counters are unsigned
RECORDS_SHARE = 0.5  # of the disk limit; kept pictures have the rest

log = structlog.get_logger()


class Recorder:
    def __init__(self, line: Line, control: ControlChannel) -> None:
        self._control = control
        self._limit_bytes = int(line.records.disk_limit_bytes * RECORDS_SHARE)
        with room_to_open(line.state):
            self.records = _open(line.state)
        with History(line.state) as history:
            self._counts: Counter[PieceOutcome] = history.counts(self.records.batch)
        self._alarms: dict[Alarm, AlarmStatus] = {}
        self._wall_offset_s = time.time() - time.monotonic()
        self._committing = asyncio.Lock()
        self.feed = Feed(line)
        self.on_piece: list[Callable[[PieceRecord], None]] = []

    def wall_time(self, monotonic_s: float) -> float:
        return monotonic_s + self._wall_offset_s

    def totals(self) -> dict[str, Any]:
        return summarise(self._counts)

    def add_piece(self, record: PieceRecord) -> None:
        kind = kind_of(record)
        self.records.add_piece(self.wall_time(record.seen_s), _measurements(record), kind)
        self._counts[kind.for_totals()] += 1
        if kind.reason != Reason.TEACHING:
            self.feed.add(record.seen_s, fate(kind), record.pieces)
        for listener in self.on_piece:
            listener(record)

    def on_status(self, status: Status) -> None:
        self._follow_clock()
        listed = {alarm.name: alarm for alarm in status.alarms}
        for name in sorted(listed.keys() | self._alarms.keys()):
            before, now = self._alarms.get(name), listed.get(name)
            for event in _events(before, now):
                self.records.add_alarm_event(name, event, now.detail if now else "")
        self._alarms = listed

    async def start_batch(self, name: str | None) -> None:
        self.records.start_batch(name)
        self.records.remember("batch", name)
        self._counts = Counter()
        await self.commit()

    async def commit(self) -> bool:
        """Says whether everything so far is on the disk."""
        async with self._committing:
            try:
                await asyncio.to_thread(self._write)
            except sqlite3.Error as error:
                self._control.alarm(Alarm.DISK_FULL, True, str(error))
                return False
        self._control.alarm(Alarm.DISK_FULL, False)
        return True

    async def keep_writing(self, finished: asyncio.Event) -> None:
        """Ends by itself, since a commit that is cancelled would go on in its thread."""
        while not finished.is_set():
            await asyncio.sleep(COMMIT_EVERY_S if await self.commit() else RETRY_EVERY_S)

    def _write(self) -> None:
        # First, so that a lower limit makes room on a full disk.
        self.records.trim(self._limit_bytes)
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
        try:
            records = RecordWriter(state)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            folder = set_aside(state, time.strftime("%Y%m%dT%H%M%S"))
            log.error("the records are damaged, so new ones begin", moved_to=str(folder))
            records = RecordWriter(state)
            records.add_gap(None, "damaged-records")
    except (OSError, sqlite3.Error) as error:
        remedy = "Check that the disk has room and that the daemon's user may write here."
        raise SortdError(f"cannot write the records: {error}", remedy, str(state)) from None
    return records


def state_name(state: LineState) -> str:
    return state.name.lower().replace("_", "-")


def kind_of(record: PieceRecord) -> PieceOutcome:
    state = state_name(record.state)
    if record.state is LineState.TEACHING:  # what the old recipe makes of them means nothing
        return PieceOutcome(
            None, state, None, None, None, record.lane, record.outcome, Reason.TEACHING
        )
    if (verdict := record.verdict) is None:
        return PieceOutcome(
            None, state, None, None, None, record.lane, record.outcome, record.reason
        )
    return PieceOutcome(
        *(verdict.recipe_version, state, verdict.class_name, verdict.best, verdict.lane),
        # A rejected piece would have ridden on whatever the line did.
        *(record.lane, record.outcome, verdict.reason or record.reason),
    )


def _measurements(record: PieceRecord) -> Measurements:
    if (verdict := record.verdict) is None:
        return Measurements(record.boot, record.sequence, length_mm=record.length_mm)
    commanded_s = record.commanded_s
    return Measurements(
        boot=record.boot,
        sequence=record.sequence,
        frame_id=verdict.frame_id & LARGEST_INTEGER,
        timestamp_ns=verdict.timestamp_ns & LARGEST_INTEGER,
        length_mm=record.length_mm,
        confidence=float(verdict.confidence),
        vision_ms=verdict.vision_s * 1000,
        latency_ms=None if commanded_s is None else (commanded_s - verdict.arrived_s) * 1000,
    )


def _events(before: AlarmStatus | None, now: AlarmStatus | None) -> list[str]:
    """What happened to an alarm between two statuses. One that is not listed is over and seen."""
    raised = now is not None and (before is None or now.times_raised != before.times_raised)
    was_active = raised or (before is not None and before.active)
    was_unseen = raised or (before is not None and not before.acknowledged)
    happened = {
        "raised": raised,
        "acknowledged": was_unseen and (now is None or now.acknowledged),
        "cleared": was_active and (now is None or not now.active),
    }
    return [event for event, did in happened.items() if did]
