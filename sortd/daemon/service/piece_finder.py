"""All that is known of one piece: its record, and its picture if one is still to be had."""

import asyncio
from urllib.parse import quote

from pydantic import Field

from sortd.daemon.service.pictures.gallery import label_of
from sortd.daemon.service.pictures.receiver import Pictures
from sortd.daemon.service.recording.columns import LARGEST_INTEGER
from sortd.daemon.service.recording.recorder import Recorder
from sortd.records.history import NotFoundError, Row
from sortd.records.kept_pictures import SAME_PIECE_S, piece_label
from sortd.records.rows import PieceRow


class OpenedPiece(PieceRow):
    recipe: str | None
    pass_name: str | None = Field(alias="pass")
    batch_name: str | None
    picture: str | None = Field(description="Its address. Null if none was kept.")


class PieceFinder:
    def __init__(self, recorder: Recorder, pictures: Pictures) -> None:
        self._recorder = recorder
        self._pictures = pictures

    async def by_id(self, number: int) -> OpenedPiece:
        piece = await self._recorder.read(lambda history: history.piece(number))
        return OpenedPiece(**piece, picture=await asyncio.to_thread(self._picture_of, piece))

    async def in_picture(self, number: int) -> OpenedPiece:
        """The piece that one of the latest pictures shows."""
        shown = self._pictures.gallery.entry(number)
        if verdict := shown.picture.verdict:
            stamp_ns = verdict.timestamp_ns & LARGEST_INTEGER
            for piece in await self._recorder.read(
                lambda history: history.pieces_in_frame(stamp_ns, shown.time, SAME_PIECE_S)
            ):
                if _label(piece) == label_of(verdict):
                    return await self.by_id(piece["id"])
        remedy = "It gets one once it has left the belt."
        raise NotFoundError("this piece has no record yet", remedy)

    def _picture_of(self, piece: Row) -> str | None:
        if piece["timestamp_ns"] is None:
            return None
        latest = self._pictures.gallery.find(_label(piece))
        if kept := self._pictures.kept.find(_label(piece), piece["time"]):
            return f"/api/kept/{quote(kept)}"
        return None if latest is None else f"/api/pictures/{latest}.jpg"


def _label(piece: Row) -> str:
    centre_px = None if piece["x"] is None else (piece["x"], piece["y"])
    return piece_label(piece["timestamp_ns"], centre_px)
