"""Sends kept pictures, and a few for the page, from vision to the service.

The camera's own buffer is lent to a thread, so the frame loop copies and waits for nothing.
"""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from sortd.devices.camera.stream import Shot
from sortd.ipc.pictures import KeepPictures, Picture, PictureWriter, Purpose
from sortd.model.verdicts import Verdict
from sortd.vision.sorter import Judgement

PREVIEW_PAUSE_S = 0.2
PREVIEW_SIDE_PX = 320


@dataclass(frozen=True, slots=True)
class _Loan:
    shot: Shot
    uses: list[tuple[Verdict | None, Purpose]]  # a piece's frame may also be a snapshot
    seen: Judgement | None
    keep: bool
    typical: bool

    def pictures(self) -> Iterator[Picture]:
        frame = self.shot.frame
        pixels = frame.bgr() if self.keep else frame.sampled(frame.step_for(PREVIEW_SIDE_PX))
        pixels = np.ascontiguousarray(pixels)
        outline, scored = (self.seen.outline, self.seen.scored) if self.seen else (None, None)
        points = [] if outline is None else list(map(tuple, outline.tolist()))
        for verdict, purpose in self.uses:
            yield Picture(verdict, pixels, points, purpose, scored, self.typical)


class PictureSender:
    def __init__(self, address: Path) -> None:
        self.wanted = KeepPictures()
        self.on_loan = 0
        self._dropped = 0
        self._address = address
        self._next_preview_s = 0.0
        self._waiting: SimpleQueue[_Loan | None] = SimpleQueue()
        self._sent: SimpleQueue[Shot] = SimpleQueue()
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
        uses: list[tuple[Verdict | None, Purpose]] = []
        if is_snapshot:
            uses.append((None, Purpose.SNAPSHOT))
        if verdict and (purpose := self.wanted.purpose_of(verdict)) is not Purpose.PREVIEW:
            uses.append((verdict, purpose))
        keep = bool(uses)
        if keep and self.on_loan >= most_on_loan:
            self._dropped += 1
            return False
        typical = verdict is not None and shot.arrived_s >= self._next_preview_s
        if not keep and (self.on_loan or not typical):
            return False
        if typical:
            self._next_preview_s = shot.arrived_s + PREVIEW_PAUSE_S
        self.on_loan += 1
        self._waiting.put(_Loan(shot, uses or [(verdict, Purpose.PREVIEW)], seen, keep, typical))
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

    def _send_all(self) -> None:
        with closing(PictureWriter(self._address)) as service:
            while loan := self._waiting.get():
                for picture in loan.pictures():
                    service.write(picture)
                self._sent.put(loan.shot)
