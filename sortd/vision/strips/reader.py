"""What reads a strip of belt, and what it gives."""

from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.strips.joiner import Joiner, Missing, Rows

Found = TypeVar("Found")
Other = TypeVar("Other")


class StripPiece(NamedTuple, Generic[Found]):
    start_mm: float  # along the belt
    end_mm: float
    left_mm: float  # across it, from the rows' first column
    right_mm: float
    open_start: bool  # the piece's own end was not seen there
    open_end: bool
    outline_mm: Array  # n×2: across and along
    area_mm2: float
    judgement: Found

    def judged(self, judgement: Other) -> "StripPiece[Other]":
        return cast(StripPiece[Other], self._replace(judgement=cast(Any, judgement)))


class StripReader(Protocol[Found]):
    """Each call gives the pieces that it completes. A reader copies whatever rows it keeps."""

    def read(self, rows: Rows) -> list[StripPiece[Found]]: ...

    def skip(self, missing: Missing) -> list[StripPiece[Found]]: ...

    def finish(self) -> list[StripPiece[Found]]:
        """No more rows are coming for now."""


class Strip(Generic[Found]):
    """Pictures go in, and pieces come out."""

    def __init__(self, joiner: Joiner, reader: StripReader[Found]) -> None:
        self._joiner = joiner
        self._reader = reader

    def add(self, picture: Frame, start_mm: float) -> list[StripPiece[Found]]:
        pieces = []
        for news in self._joiner.join(picture, start_mm):
            pieces += self._reader.read(news) if isinstance(news, Rows) else self._reader.skip(news)
        return pieces

    def drop(self, start_mm: float, end_mm: float) -> list[StripPiece[Found]]:
        """Gives up on a picture of that belt."""
        missing = self._joiner.drop(start_mm, end_mm)
        return [piece for each in missing for piece in self._reader.skip(each)]

    def finish(self) -> list[StripPiece[Found]]:
        return self._reader.finish()
