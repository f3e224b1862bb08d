"""The latest stretches of a wide belt, with the pieces that vision found on them."""

import itertools
import time
from collections import deque

from pydantic import Field

from sortd.daemon.service.pictures.gallery import encode_jpeg
from sortd.ipc.pictures import Picture
from sortd.records.answers import Described
from sortd.records.history import NotFoundError

STRETCHES_HELD = 6  # a browser asks for a picture a moment after its outlines


class OutlinedPiece(Described):
    outline: list[tuple[float, float]] = Field(description="As shares of width and height.")
    class_name: str | None = Field(alias="class")
    lane: str | None = Field(description="The one that it earned.")
    reason: str | None


class BeltStretch(Described):
    """The belt runs up the picture."""

    id: int
    time: float
    width: int
    height: int
    across_mm: float | None
    pieces: list[OutlinedPiece]


class BeltView:
    """Nothing is encoded until a browser asks."""

    def __init__(self) -> None:
        self._ids = itertools.count(int(time.time() * 1000))
        self._stretches: deque[tuple[int, float, Picture]] = deque(maxlen=STRETCHES_HELD)

    def add(self, picture: Picture) -> None:
        self._stretches.append((next(self._ids), time.time(), picture))

    def latest(self) -> BeltStretch | None:
        if not self._stretches:
            return None
        number, taken, picture = self._stretches[-1]
        height, width = picture.pixels.shape[:2]
        pieces = [
            OutlinedPiece(
                outline=[(round(x, 4), round(y, 4)) for x, y in piece.outline],
                class_name=piece.class_name,
                lane=piece.lane,
                reason=piece.reason,
            )
            for piece in picture.pieces
        ]
        size = {"width": width, "height": height, "across_mm": picture.across_mm}
        return BeltStretch(id=number, time=taken, pieces=pieces, **size)

    def jpeg(self, number: int) -> bytes:
        for held, _, picture in self._stretches.copy():
            if held == number:
                return encode_jpeg(picture.pixels)
        raise NotFoundError("that picture is no longer among the latest")
