"""Taking up work after a crash: the gap in the records, and the mode that the line was in."""

import time

from sortd.daemon.service.control_channel import ControlChannel
from sortd.ipc.messages import SetMode, Status
from sortd.model.alarms import ALARMS, Alarm
from sortd.model.records import PieceRecord
from sortd.model.states import Mode
from sortd.records.history import History
from sortd.records.writer import RecordWriter

RESUME_WITHIN_S = 60
NOTE_EVERY_S = 5
# Records come in the order that pieces leave the belt, not the order that they passed the fork.
OUT_OF_ORDER_PIECES = 2000
OUT_OF_ORDER_S = 5.0
SEQUENCES = 1 << 16


class Recovery:
    def __init__(
        self, records: RecordWriter, history: History, control: ControlChannel, daemon_id: str
    ) -> None:
        self._records = records
        self._daemon_id = daemon_id
        self._gap: CrashGap | None = None
        if last := records.recall("run"):
            only_service = last["daemon"] == daemon_id
            self._gap = CrashGap(records, history, "service-down" if only_service else "crash")
            if not only_service:
                control.flash(Alarm.DAEMON_RESTARTED)
                if last["resume"] and 0 <= time.time() - last["time"] < RESUME_WITHIN_S:
                    control.send(SetMode(Mode(last["resume"]), by_person=False))
        self._note(None)

    def on_status(self, status: Status) -> None:
        # A restart forgets the alarms that wait for a person, so it must not start the feeder.
        needs_person = any(alarm.active and ALARMS[alarm.name].latches for alarm in status.alarms)
        resumes = status.mode in (Mode.SORT, Mode.DRY_RUN) and not needs_person
        self._note(status.mode if resumes else None)
        if self._gap and self._gap.is_settled(status.at_s):
            self._count_gap()

    def on_piece(self, record: PieceRecord) -> None:
        if self._gap:
            self._gap.add(record)

    def finish(self, cleanly: bool) -> None:
        self._count_gap()
        if cleanly:
            self._records.remember("run", None)

    def _count_gap(self) -> None:
        if self._gap:
            self._gap.count()
        self._gap = None

    def _note(self, resume: Mode | None) -> None:
        # The time moves in steps, and only when it matters, so a stopped line writes nothing.
        noted = time.time() // NOTE_EVERY_S * NOTE_EVERY_S if resume else 0
        run = {"daemon": self._daemon_id, "resume": resume, "time": noted}
        self._records.remember("run", run)


class CrashGap:
    """Shown at once, and counted from the controller's sequence numbers when pieces come again."""

    def __init__(self, records: RecordWriter, history: History, cause: str) -> None:
        self._records = records
        self._after_piece = records.last_piece
        self._before = history.pieces(limit=2 * OUT_OF_ORDER_PIECES)
        # Holes before an earlier gap are that gap's.
        self._explained_to = max((gap["after_piece"] for gap in history.gaps(limit=1)), default=0)
        self._after: list[PieceRecord] = []
        records.add_gap(None, cause)

    def add(self, record: PieceRecord) -> None:
        self._after.append(record)

    def is_settled(self, now_s: float) -> bool:
        return bool(self._after) and now_s - self._after[0].seen_s > OUT_OF_ORDER_S

    def count(self) -> None:
        """Leaves the size unknown if the controller restarted too."""
        if not self._before or not self._after or self._before[-1]["boot"] != self._after[0].boot:
            return
        boot, origin = self._before[-1]["boot"], self._before[-1]["sequence"]

        def place(sequence: int) -> int:
            reach = 4 * OUT_OF_ORDER_PIECES
            return int((sequence - origin + reach) % SEQUENCES - reach)

        before = {row["id"]: place(row["sequence"]) for row in self._before if row["boot"] == boot}
        after = {place(record.sequence) for record in self._after if record.boot == boot}
        oldest_id = max(self._explained_to, self._after_piece - OUT_OF_ORDER_PIECES)
        start = min((at for number, at in before.items() if number > oldest_id), default=0)
        end = max(*before.values(), min(after))
        missing = set(range(start, end)) - after - set(before.values())
        self._records.count_gap(self._after_piece, len(missing))
