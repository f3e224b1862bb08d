"""What keeps the bins from being mixed is stored twice: in the records, and in a small file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from sortd.model.errors import InputError
from sortd.records.writer import RecordWriter
from sortd.settings.saving import write_atomically

FILE_NAME = "safeguards.json"
KEYS = ("recipe", "previous recipe", "bins", "plc number", "latched alarms")  # in `memory`
REVISION = "safeguards revision"


class Safeguards:
    """Made at the start, it gives the records back whatever the file knows better."""

    def __init__(self, state: Path, records: RecordWriter) -> None:
        self._path = state / FILE_NAME
        self._records = records
        self._in_file: dict[str, Any] | None = None
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(self._path.read_bytes())
            if saved[REVISION] >= (records.recall(REVISION) or 0):
                self._in_file = {key: saved[key] for key in KEYS}
                for key in (*KEYS, REVISION):
                    records.remember(key, saved[key])
        self._revised = self._present()
        is_forgotten = self._revised["recipe"] is None or self._revised["bins"] is None
        self.are_lost = is_forgotten and self._in_file is None and not records.was_intact

    def save(self) -> None:
        """Call it before each commit, so that the file is never the older of the two."""
        if (present := self._present()) != self._revised:
            self._revised = present
            self._records.remember(REVISION, (self._records.recall(REVISION) or 0) + 1)
        if present != self._in_file:
            saved = present | {REVISION: self._records.recall(REVISION) or 0}
            try:
                write_atomically(self._path, json.dumps(saved).encode())
                self._in_file = present
            except InputError:  # a full disk: an outdated file would be worse than none
                self._in_file = None
                with suppress(OSError):
                    self._path.unlink()

    def _present(self) -> dict[str, Any]:
        return {key: self._records.recall(key) for key in KEYS}
