"""Taking up work after a crash: the gap in the records, and the mode that the line was in."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sortd.daemon.service.control_channel import ControlChannel
from sortd.ipc.messages import SetMode, Status
from sortd.model.alarms import Alarm
from sortd.model.records import PieceRecord
from sortd.model.states import Mode
from sortd.records.history import History, Row
from sortd.records.writer import RecordWriter

RESUME_WITHIN_S = 60
NOTE_EVERY_S = 5
SEQUENCES = 1 << 16
# An empty file's name, since a disk that is full still takes that. The count of pieces follows.
UNWRITTEN = "unwritten-"


@dataclass(frozen=True)
class CrashGap:
    """Shown at once, and counted from the controller's sequence numbers when a piece comes."""

    after_piece: int
    before: Row | None  # the last record

    def pieces_until(self, after: PieceRecord) -> int | None:
        """None if the controller restarted too. Records of one pulse share its sequence."""
        if self.before is None or self.before["boot"] != after.boot:
            return None
        return max(0, (after.sequence - int(self.before["sequence"])) % SEQUENCES - 1)


class Recovery:
    def __init__(
        self, state: Path, records: RecordWriter, control: ControlChannel, daemon_id: str
    ) -> None:
        self._state = state
        self._records = records
        self._daemon_id = daemon_id
        self.open_gap: CrashGap | None = None
        self._pulses_are_pieces = True
        if notes := list(state.glob(f"{UNWRITTEN}[0-9]*")):
            for note in notes:
                records.add_gap(int(note.name.removeprefix(UNWRITTEN)), Alarm.DISK_FULL)
        elif last := records.recall("run"):
            only_service = last["daemon"] == daemon_id
            self._begin_gap("service-down" if only_service else "crash", last["time"])
            if not only_service:
                control.flash(Alarm.DAEMON_RESTARTED)
                if last["resume"] and 0 <= time.time() - last["time"] < RESUME_WITHIN_S:
                    control.send(SetMode(Mode(last["resume"]), by_person=False))
        self._notes_taken = notes
        self._note(None)

    def on_status(self, status: Status) -> None:
        self._pulses_are_pieces = not status.joins_pictures
        needs_person = any(alarm.active and alarm.name.latches for alarm in status.alarms)
        resumes = status.mode in (Mode.SORT, Mode.DRY_RUN) and not needs_person
        self._note(status.mode if resumes else None)

    def on_piece(self, record: PieceRecord) -> None:
        if gap := self.open_gap:
            self.open_gap = None
            if self._pulses_are_pieces and (pieces := gap.pieces_until(record)) is not None:
                self._records.count_gap(gap.after_piece, pieces)

    def on_commit(self) -> None:
        while self._notes_taken:
            with suppress(OSError):
                self._notes_taken.pop().unlink()

    def finish(self, cleanly: bool) -> None:
        self.open_gap = None
        if cleanly:
            self._records.remember("run", None)

    def note_unwritten(self, pieces: int) -> None:
        """For a clean stop that could not write its last records. The next start shows the gap."""
        with suppress(OSError):
            (self._state / f"{UNWRITTEN}{pieces}").touch()

    def _begin_gap(self, cause: str, last_noted: float) -> None:
        with History(self._state) as history:
            before = next(iter(history.pieces(limit=1)), None)
        self.open_gap = CrashGap(self._records.last_piece, before)
        began = max(last_noted, before["time"] if before else 0)
        self._records.add_gap(None, cause, began if 0 < began <= time.time() else None)

    def _note(self, resume: Mode | None) -> None:
        # The time moves in steps, and only when it matters, so a stopped line writes nothing.
        noted = time.time() // NOTE_EVERY_S * NOTE_EVERY_S if resume else 0
        run = {"daemon": self._daemon_id, "resume": resume, "time": noted}
        self._records.remember("run", run)
