"""Sends kept pictures, and a few for the page, from vision to the service.

The camera's own buffer is lent to a thread, so the frame loop copies and waits for nothing.
"""

import pickle
import random
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedWriter
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from sortd.devices.camera.stream import Shot
from sortd.ipc.messages import KeepPictures, Picture
from sortd.model.verdicts import Verdict
from sortd.vision.sorter import Judgement

PREVIEW_PAUSE_S = 0.2
PREVIEW_SIDE_PX = 320
SERVICE_PATIENCE_S = 5.0


@dataclass(frozen=True, slots=True)
class _Loan:
    shot: Shot
    verdicts: tuple[Verdict | None, ...]  # None for a snapshot, which a piece's frame may also be
    seen: Judgement | None
    keep: bool
    typical: bool

    def pictures(self) -> Iterator[Picture]:
        frame = self.shot.frame
        pixels = frame.bgr() if self.keep else frame.sampled(frame.step_for(PREVIEW_SIDE_PX))
        pixels = np.ascontiguousarray(pixels)
        outline, scored = (self.seen.outline, self.seen.scored) if self.seen else (None, None)
        points = [] if outline is None else list(map(tuple, outline.tolist()))
        for verdict in self.verdicts:
            yield Picture(verdict, pixels, points, self.keep, scored, self.typical)


class PictureSender:
    def __init__(self, address: Path) -> None:
        self.wanted = KeepPictures()
        self.on_loan = 0
        self._dropped = 0
        self._address = address
        self._next_preview_s = 0.0
        self._waiting: SimpleQueue[_Loan | None] = SimpleQueue()
        self._sent: SimpleQueue[Shot] = SimpleQueue()
        self._service: BufferedWriter | None = None
        threading.Thread(target=self._send_all, name="pictures", daemon=True).start()

    def offer(
        self,
        shot: Shot,
        verdict: Verdict | None,
        seen: Judgement | None,
        is_snapshot: bool,
        most_on_loan: int,
    ) -> bool:
        """Says whether it took the shot, which then comes back through `returned`."""
        verdicts: tuple[Verdict | None, ...] = (None,) if is_snapshot else ()
        if verdict is not None and self._is_kept(verdict):
            verdicts += (verdict,)
        keep = bool(verdicts)
        if keep and self.on_loan >= most_on_loan:
            self._dropped += 1
            return False
        typical = verdict is not None and shot.arrived_s >= self._next_preview_s
        if not keep and (self.on_loan or not typical):
            return False
        if typical:
            self._next_preview_s = shot.arrived_s + PREVIEW_PAUSE_S
        self.on_loan += 1
        self._waiting.put(_Loan(shot, verdicts or (verdict,), seen, keep, typical))
        return True

    def returned(self) -> Iterator[Shot]:
        while not self._sent.empty():
            self.on_loan -= 1
            yield self._sent.get()

    def take_dropped(self) -> int:
        dropped, self._dropped = self._dropped, 0
        return dropped

    def close(self) -> None:
        self._waiting.put(None)

    def _is_kept(self, verdict: Verdict) -> bool:
        rejected = verdict.class_name is None and verdict.recipe_version is not None
        wanted = self.wanted
        return (
            wanted.every or (wanted.rejected and rejected) or random.random() < wanted.sample_share
        )

    def _send_all(self) -> None:
        while loan := self._waiting.get():
            try:
                self._service = service = self._service or self._connect()
                for picture in loan.pictures():
                    # This protocol hands the pixels to the socket as they lie, off the GIL.
                    pickle.dump(picture, service, protocol=5)
                service.flush()
            except OSError:  # the service is restarting, or stuck
                self._hang_up()
            self._sent.put(loan.shot)
        self._hang_up()

    def _connect(self) -> BufferedWriter:
        with socket.socket(socket.AF_UNIX) as end:  # the file keeps it open
            end.settimeout(SERVICE_PATIENCE_S)
            end.connect(str(self._address))
            return end.makefile("wb")

    def _hang_up(self) -> None:
        service, self._service = self._service, None
        if service is not None:
            with suppress(OSError):
                service.close()
