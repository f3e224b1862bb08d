"""`--strip` on nuggets: a recording of a wide belt, read as the line would read it."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.teaching.classify import SeenPiece
from sortd.vision.belt.judging import judge_found
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.belt.reader import BeltReader
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.outlines import diameter_of
from sortd.vision.sorter import Sorter
from sortd.vision.strips.joiner import Rows

_ANY_SIZE = PieceSizes(shortest_px=12, longest_px=200)
_ENOUGH_PIECES = 50
_ENOUGH_COVER = 0.005  # of the belt so far. Specks on an empty belt cover less.
_SHORTEST, _LONGEST = 0.6, 2.5  # in usual diameters
_OUTLINE_ERROR_PX = 0.5


class NuggetStrip:
    """Places on it are in pixels."""

    def __init__(
        self, sizes: PieceSizes, by: Sorter | Optics, note: Callable[[list[str]], None]
    ) -> None:
        taught = by.taught_belt_colour if isinstance(by, Sorter) else None
        self._reader = BeltReader(sizes, 1.0, BeltLight(taught))
        self._by = by
        self._note = note

    def read(self, frame: Frame, top_px: int, is_last: bool) -> list[SeenPiece]:
        found = self._reader.read(Rows(frame, top_px, 1.0))
        found += self._reader.finish() if is_last else []
        for belt in self._reader.take_unjudged():
            rows = f"{belt.start_mm:.0f} to {belt.end_mm:.0f}"
            self._note([f"rows {rows} are left out: too little of them looks like the belt before"])
        pieces = [_in_recording(each.judgement) for each in found]
        return [
            SeenPiece(judged, cv2.approxPolyDP(piece.outline_px, _OUTLINE_ERROR_PX, True)[:, 0])
            for piece, judged in zip(pieces, judge_found(pieces, self._by), strict=True)
        ]


def sizes_seen_in(frames: Iterable[Frame]) -> PieceSizes:
    """With no line file to say, the first pieces do."""
    areas_px, total_px = [], 0.0
    for piece, width_px in _pieces_of_any_size(frames):
        if piece.flaw is None:
            areas_px.append(piece.place.area_px)
            total_px += piece.place.area_px
        is_enough = total_px >= _ENOUGH_COVER * width_px * piece.place.end[1]
        if is_enough and len(areas_px) >= _ENOUGH_PIECES:
            break
    if not areas_px:
        return _ANY_SIZE
    # Each counts by its area, so that crumbs count for little however many they are.
    usual_px = diameter_of(np.quantile(areas_px, 0.5, weights=areas_px, method="inverted_cdf"))
    return PieceSizes(max(_ANY_SIZE.shortest_px, _SHORTEST * usual_px), _LONGEST * usual_px)


def _pieces_of_any_size(frames: Iterable[Frame]) -> Iterator[tuple[BeltPiece, int]]:
    reader, top_px, width_px = BeltReader(_ANY_SIZE, 1.0, BeltLight()), 0, 0
    for frame in frames:
        found, width_px = reader.read(Rows(frame, top_px, 1.0)), frame.width
        yield from ((each.judgement, width_px) for each in found)
        top_px += frame.height
    yield from ((each.judgement, width_px) for each in reader.finish())


def _in_recording(piece: BeltPiece) -> BeltPiece:
    """No picture is missing from a recording. It just begins and ends."""
    return piece._replace(flaw=Reason.CUT_BY_FRAME) if piece.flaw is Reason.NO_FRAME else piece
