"""How the nuggets in a sack's pictures look. Each picture is read once, or once a restart."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sortd.daemon.service.pictures.gallery import thumbnail
from sortd.model.errors import InputError
from sortd.photos.line_notes import optics_for_photo
from sortd.photos.reading import read_photo
from sortd.recipes.sorters import line_optics
from sortd.settings.line import Line
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Box
from sortd.vision.methods.registry import Method, method_named
from sortd.vision.segment.cutout import CutOut, cut_out

_MARGIN = 0.1  # round a piece in its thumbnail, as a share of its length


class _Look(NamedTuple):
    features: Array
    box: Box


class PieceLooks:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._looks: dict[Path, _Look | None] = {}  # None where no whole piece shows
        self._one_reader = threading.Lock()

    @property
    def spreads(self) -> Array:
        return _auto().spreads

    def warm(self, piece: CutOut) -> None:
        _auto().describe(piece)

    def remember(self, path: Path, piece: CutOut) -> None:
        (left, top), (right, bottom) = piece.place.start, piece.place.end
        margin = _MARGIN * max(right - left, bottom - top)
        x, y = (max(0, round(start - margin)) for start in (left, top))
        box = Box(x, y, round(right + margin) - x, round(bottom + margin) - y)
        self._looks[path] = _Look(_auto().describe(piece), box)

    def is_unusable(self, path: Path) -> bool:
        return path in self._looks and self._looks[path] is None

    def features(self, paths: list[Path]) -> dict[Path, Array]:
        """Of those that show a whole piece. Other recipes' pictures are then forgotten."""
        with self._one_reader:
            unread = [path for path in paths if path not in self._looks]
            optics = line_optics(self._line if unread else None)
            for path in unread:
                self._looks[path] = None
                with suppress(InputError):
                    piece = cut_out(read_photo(path), "nugget", optics_for_photo(path, optics))
                    if isinstance(piece, CutOut):
                        self.remember(path, piece)
            if unread:
                self._looks = {path: self._looks[path] for path in paths}
            return {path: look.features for path in paths if (look := self._looks[path])}

    async def thumbnail(self, path: Path) -> bytes:
        look = self._looks.get(path)
        return await thumbnail(path, look.box if look else None)


def _auto() -> Method:
    return method_named("auto", "nugget")
