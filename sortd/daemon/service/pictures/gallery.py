"""The latest pictures, made small for the page."""

import asyncio
import itertools
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
from pydantic import Field

from sortd.commissioning.focus import clipped_pixels, clipped_share, sharpness
from sortd.daemon.service.recording.columns import LARGEST_INTEGER
from sortd.ipc.pictures import Picture, Purpose
from sortd.model.slabs import SlabReport
from sortd.model.verdicts import Verdict
from sortd.photos.reading import read_photo
from sortd.records.answers import Described
from sortd.records.history import NotFoundError
from sortd.records.kept_pictures import piece_label
from sortd.vision.imaging.frame import Box

PIECES_SHOWN = 24
SNAPSHOTS_SHOWN = 3
LONGEST_SIDE = 640
THUMBNAIL_SIDE = 320
RED_BGR = (40, 40, 255)
# A grid asks for many at once, and each thread that decodes a large photo keeps its memory.
_THUMBNAILS = ThreadPoolExecutor(1)


class ShownPicture(Described):
    """A snapshot has nothing after `outline`."""

    id: int
    time: float
    width: int
    height: int
    outline: list[tuple[float, float]] = Field(description="As shares of width and height.")
    timestamp_ns: int | None = None
    class_name: str | None = Field(None, alias="class")
    best: str | None = None
    confidence: float | None = None
    lane: str | None = Field(None, description="The one that it earned.")
    reason: str | None = None
    slab: SlabReport | None = Field(None, description="The picture is then of the slab alone.")
    in_part: bool = False


class LivePicture(ShownPicture):
    clipping: float
    sharpness: float


@dataclass
class GalleryEntry:
    """Nothing is encoded or measured until a browser asks, and then only once."""

    id: int
    time: float
    picture: Picture

    @cached_property
    def jpeg(self) -> bytes:
        return encode_jpeg(self._pixels)

    @property
    def _pixels(self) -> Any:
        return self.picture.pixels if self.picture.face is None else self.picture.face

    def describe(self) -> dict[str, Any]:
        height, width = self._pixels.shape[:2]
        verdict = self.picture.verdict
        judged = verdict and {
            "timestamp_ns": verdict.timestamp_ns,
            "class": verdict.class_name,
            "best": verdict.best,
            "confidence": float(verdict.confidence),
            "lane": verdict.lane,
            "reason": verdict.reason,
            "slab": None if self.picture.face is None else verdict.slab,
            "in_part": verdict.in_part,
        }
        shape = {"width": width, "height": height, "outline": self.picture.outline}
        return {"id": self.id, "time": self.time, **shape, **(judged or {})}


class Gallery:
    def __init__(self) -> None:
        # Browsers cache by id, so a restarted service must not use the old ones again.
        self._ids = itertools.count(int(time.time() * 1000))
        self._pieces: deque[GalleryEntry] = deque(maxlen=PIECES_SHOWN)
        self._snapshots: deque[GalleryEntry] = deque(maxlen=SNAPSHOTS_SHOWN)
        self._newest: tuple[GalleryEntry, Any] | None = None

    def add(self, picture: Picture) -> None:
        if picture.verdict and not picture.typical:
            return
        outline = [(round(float(x), 4), round(float(y), 4)) for x, y in picture.outline]
        face = picture.face if picture.verdict and picture.verdict.slab else None
        outline = outline if face is None else [(0, 0), (1, 0), (1, 1), (0, 1)]
        pixels = reduced(picture.pixels)
        small = Picture(picture.verdict, pixels, outline, Purpose.PREVIEW, face=face)
        shown = GalleryEntry(next(self._ids), time.time(), small)
        (self._pieces if picture.verdict else self._snapshots).append(shown)
        # Focus is judged at one size throughout: a snapshot's own, or that of the pieces shown.
        self._newest = shown, (small if picture.verdict else picture).pixels

    def latest(self) -> list[ShownPicture]:
        """The newest first."""
        return [ShownPicture(**shown.describe()) for shown in reversed(self._pieces.copy())]

    def live(self) -> LivePicture | None:
        if self._newest is None:
            return None
        shown, pixels = self._newest
        return LivePicture(
            **shown.describe(), clipping=clipped_share(pixels), sharpness=sharpness(pixels)
        )

    def live_jpeg(self) -> bytes:
        """With the very pixels that `clipping` counts in red."""
        if self._newest is None:
            raise NotFoundError("no picture has been taken yet")
        pixels = self._newest[1].copy()
        pixels[clipped_pixels(pixels)] = RED_BGR
        return encode_jpeg(reduced(pixels))

    def entry(self, number: int) -> GalleryEntry:
        for shown in (*self._pieces.copy(), *self._snapshots.copy()):
            if shown.id == number:
                return shown
        raise NotFoundError("that picture is no longer among the latest")

    def find(self, label: str) -> int | None:
        """The id of one piece's picture, if it is among the latest."""
        for shown in self._pieces.copy():
            if shown.picture.verdict and label_of(shown.picture.verdict) == label:
                return shown.id
        return None


def label_of(verdict: Verdict) -> str:
    return piece_label(verdict.timestamp_ns & LARGEST_INTEGER, verdict.centre_px)


async def thumbnail(path: Path, box: Box | None = None) -> bytes:
    def make() -> bytes:
        return encode_jpeg(reduced(read_photo(path).bgr(box), THUMBNAIL_SIDE))

    return await asyncio.wrap_future(_THUMBNAILS.submit(make))


def encode_jpeg(bgr: Any) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def reduced(pixels: Any, longest_side: int = LONGEST_SIDE) -> Any:
    height, width = pixels.shape[:2]
    scale = longest_side / max(height, width)
    if scale >= 1:
        return pixels
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
