"""The stream of pictures from vision straight to the service, on `Configure.picture_socket`."""

import pickle
import random
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from io import BufferedWriter
from pathlib import Path
from typing import Any

from sortd.model.reasons import Reason
from sortd.model.verdicts import Verdict

SERVICE_PATIENCE_S = 5.0


class Purpose(Enum):
    """What a picture is sent for. Vision decides it, and the service files the picture by it."""

    PREVIEW = auto()  # only for the page, and so reduced in size
    SNAPSHOT = auto()
    CAPTURED = auto()
    UNLABELLED = auto()
    SAMPLE = auto()
    REJECTED = auto()
    BELT = auto()  # the last stretch of a wide belt, for the page


@dataclass(frozen=True, slots=True)
class ShownPiece:
    outline: list[tuple[float, float]]  # as shares of the picture's width and height
    class_name: str | None
    lane: str | None
    reason: Reason | None


@dataclass(frozen=True, slots=True)
class Picture:
    verdict: Verdict | None  # None for a snapshot
    pixels: Any  # 8-bit BGR with its background
    outline: list[tuple[float, float]]  # as shares of the picture's width and height
    purpose: Purpose
    scored: Any = None  # a `vision.decide.lanes.Scored`, to preview another recipe's decision
    typical: bool = True  # chosen by the clock, so that such pictures are a fair sample
    face: Any = None  # the box round a whole slab, small, with its leading end on top
    pieces: tuple[ShownPiece, ...] = ()  # on a stretch of belt, which runs up the picture
    across_mm: float | None = None  # that stretch's width
    gains: tuple[float, float, float] | None = None  # for the light, which `pixels` still lack


@dataclass(frozen=True, slots=True)
class KeepPictures:
    """Which pictures the service wants whole. It reaches vision by way of control."""

    every: Purpose | None = None
    rejected: bool = True
    sample_share: float = 0.0

    def purpose_of(self, verdict: Verdict) -> Purpose:
        if self.every:
            return self.every
        is_judged = verdict.recipe_version is not None
        if is_judged and verdict.class_name is None:
            return Purpose.REJECTED if self.rejected else Purpose.PREVIEW
        if random.random() < self.sample_share:
            return Purpose.SAMPLE if is_judged else Purpose.UNLABELLED
        return Purpose.PREVIEW


class PictureWriter:
    """Vision's end. While the service is restarting or stuck, pictures are dropped."""

    def __init__(self, address: Path) -> None:
        self._address = address
        self._stream: BufferedWriter | None = None

    def write(self, picture: Picture) -> None:
        try:
            self._stream = self._stream or self._connect()
            # This protocol hands the pixels to the socket as they lie, off the GIL.
            pickle.dump(picture, self._stream, protocol=5)
            self._stream.flush()
        except OSError:
            self.close()

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            with suppress(OSError):
                stream.close()

    def _connect(self) -> BufferedWriter:
        with socket.socket(socket.AF_UNIX) as end:  # the file keeps it open
            end.settimeout(SERVICE_PATIENCE_S)
            end.connect(str(self._address))
            return end.makefile("wb")


def listen_for_pictures(address: Path) -> socket.socket:
    address.unlink(missing_ok=True)
    return socket.create_server(str(address), family=socket.AF_UNIX)


def read_pictures(listener: socket.socket) -> Iterator[Picture]:
    """The service's end: from one vision process after another, until `listener` is shut down."""
    with suppress(OSError):
        while True:
            vision, _ = listener.accept()
            hung_up = suppress(EOFError, OSError, pickle.UnpicklingError)
            with vision, vision.makefile("rb") as stream, hung_up:
                while True:
                    yield pickle.load(stream)
