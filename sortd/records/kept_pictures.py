"""Pictures kept from the line: lossless, filed as a photo folder is, and held under a limit."""

import contextlib
import os
import threading
from collections import OrderedDict
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import cv2

from sortd.photos.names import as_file_name
from sortd.records.answers import Described
from sortd.records.history import NotFoundError
from sortd.settings.saving import write_atomically

PICTURES_FOLDER = "pictures"
BLOCK_BYTES = 4096
_STAMP = "%Y%m%dT%H%M%S.%fZ"


def encode_png(bgr: Any) -> bytes:
    return cv2.imencode(".png", bgr)[1].tobytes()


class KeptReject(Described):
    kept: str
    recipe: str
    reason: str
    time: float


class KeptPictures:
    """`sorted/RECIPE/CLASS/`, `rejected/RECIPE/REASON/`, and so on. The files are the index."""

    def __init__(self, state: Path, limit_bytes: int) -> None:
        self._root = state / PICTURES_FOLDER
        self._limit_bytes = limit_bytes
        self._lock = threading.Lock()
        self._sizes: OrderedDict[str, int] = OrderedDict()  # by relative path, oldest first
        self._last_kept: tuple[int, datetime] | None = None
        self.used_bytes = 0

    def take_stock(self) -> None:
        """Finds the pictures of earlier runs."""
        found = []
        for folder, _, names in os.walk(self._root):
            inside = Path(folder).relative_to(self._root)
            for name in names:
                # What a person left here is not ours to delete.
                with contextlib.suppress(OSError, ValueError):
                    size = Path(folder, name).stat().st_size
                    found.append((_time_of(name), f"{inside}/{name}", size))
        for _, kept, size in sorted(found):
            self._count(kept, size)
        self._make_room(0)

    def keep(self, folders: list[str], wall_time: float, timestamp_ns: int, png: bytes) -> str:
        """Returns the picture's name. The camera's timestamp in it leads to the piece's record."""
        time = datetime.fromtimestamp(wall_time, UTC)
        if self._last_kept and self._last_kept[0] == timestamp_ns:  # another piece of one frame
            time = max(time, self._last_kept[1] + timedelta(microseconds=1))
        self._last_kept = timestamp_ns, time
        stamp = time.strftime(_STAMP)
        kept = "/".join([*map(as_file_name, folders), f"{stamp}-{timestamp_ns}.png"])
        self._make_room(len(png) + BLOCK_BYTES)
        path = self._root / kept
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, png)
        self._count(kept, len(png))
        return kept

    def rejected(self, limit: int = 60) -> list[KeptReject]:
        """The newest first."""
        with self._lock:
            names = (kept for kept in reversed(self._sizes) if kept.startswith("rejected/"))
            newest = list(islice((kept for kept in names if kept.count("/") == 3), limit))
        return [
            KeptReject(kept=kept, recipe=recipe, reason=reason, time=_time_of(name))
            for kept in newest
            for _, recipe, reason, name in [kept.split("/")]
        ]

    def path(self, kept: str) -> Path:
        if kept not in self._sizes or not (self._root / kept).is_file():
            remedy = "The oldest pictures make room for new ones."
            raise NotFoundError("that picture is no longer kept", remedy)
        return self._root / kept

    def remove(self, kept: str) -> None:
        with self._lock:
            self.used_bytes -= self._sizes.pop(kept, 0)
        path = self._root / kept
        with contextlib.suppress(OSError):
            path.unlink()
            path.parent.rmdir()  # a class with no photos would trip `sortd evaluate`

    def _count(self, kept: str, size: int) -> None:
        on_disk = -(-size // BLOCK_BYTES) * BLOCK_BYTES
        with self._lock:
            self.used_bytes += on_disk - self._sizes.get(kept, 0)
            self._sizes[kept] = on_disk

    def _make_room(self, size: int) -> None:
        while self._sizes and self.used_bytes + size > self._limit_bytes:
            with self._lock:
                oldest = next(iter(self._sizes))
            self.remove(oldest)


def _time_of(name: str) -> float:
    return datetime.fromisoformat(name.partition("-")[0]).timestamp()
