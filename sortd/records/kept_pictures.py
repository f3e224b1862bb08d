"""Pictures kept from the line: lossless, filed as a photo folder is, and held under a limit."""

import contextlib
import math
import os
import threading
from collections import OrderedDict
from collections.abc import Container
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
# Every picture's name is held in memory, so the limit bounds the number of small ones too.
BYTES_A_NAME = 50_000
FEWEST_NAMES = 1000
SAME_PIECE_S = 60  # a camera that restarts gives its timestamps out again
SAME_FRAME = timedelta(milliseconds=1)
_STAMP = "%Y%m%dT%H%M%S.%fZ"


def encode_png(bgr: Any) -> bytes:
    return cv2.imencode(".png", bgr)[1].tobytes()


def piece_label(timestamp_ns: int, centre_px: tuple[float, float] | None) -> str:
    """What a picture's name has in common with its piece's record."""
    place = "" if centre_px is None else "x{:.0f}y{:.0f}-".format(*centre_px)
    return f"{place}{timestamp_ns}"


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
        self._most = max(FEWEST_NAMES, limit_bytes // BYTES_A_NAME)
        self._lock = threading.Lock()
        self._sizes: OrderedDict[str, int] = OrderedDict()  # by relative path, oldest first
        self._last_kept: datetime | None = None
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

    def keep(self, folders: list[str], wall_time: float, label: str, png: bytes) -> str:
        """Returns the picture's name. No two have the same time, so that a list can page by it."""
        time = datetime.fromtimestamp(wall_time, UTC)
        if self._last_kept and abs(time - self._last_kept) < SAME_FRAME:
            time = max(time, self._last_kept + timedelta(microseconds=1))
        self._last_kept = time
        stamp = time.strftime(_STAMP)
        kept = "/".join([*map(as_file_name, folders), f"{stamp}-{label}.png"])
        self._make_room(len(png) + BLOCK_BYTES)
        path = self._root / kept
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, png)
        self._count(kept, len(png))
        return kept

    def rejected(
        self, limit: int = 60, before: float = math.inf, reasons: Container[str] | None = None
    ) -> list[KeptReject]:
        """The newest first."""
        filed = (kept.split("/") for kept in self._newest_first() if kept.startswith("rejected/"))
        wanted = (
            KeptReject(kept="/".join(parts), recipe=parts[1], reason=parts[2], time=time)
            for parts in filed
            if len(parts) == 4
            and (reasons is None or parts[2] in reasons)
            and (time := _time_of(parts[3])) < before
        )
        return list(islice(wanted, limit))

    def find(self, label: str, wall_time: float) -> str | None:
        """The picture of one piece, if it is kept."""
        ending = f"Z-{label}.png"
        for kept in self._newest_first():
            if kept.endswith(ending) and abs(_time_of(Path(kept).name) - wall_time) < SAME_PIECE_S:
                return kept
        return None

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

    def _newest_first(self) -> list[str]:
        with self._lock:
            return list(reversed(self._sizes))

    def _count(self, kept: str, size: int) -> None:
        on_disk = -(-size // BLOCK_BYTES) * BLOCK_BYTES
        with self._lock:
            self.used_bytes += on_disk - self._sizes.get(kept, 0)
            self._sizes[kept] = on_disk

    def _make_room(self, size: int) -> None:
        while self._sizes and (
            self.used_bytes + size > self._limit_bytes or len(self._sizes) >= self._most
        ):
            with self._lock:
                oldest = next(iter(self._sizes))
            self.remove(oldest)


def _time_of(name: str) -> float:
    return datetime.fromisoformat(name.partition("-")[0]).timestamp()
