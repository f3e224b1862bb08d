"""Sends kept pictures, and a few for the page, from vision to the service.

The camera's own buffer is lent to a thread, so the frame loop copies and waits for nothing.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np
import structlog

from sortd.daemon.vision.judge import FrameAnswer
from sortd.daemon.vision.strip_judge import PassedSlab
from sortd.daemon.vision.subjects import Subjects
from sortd.daemon.vision.wide_judge import WideAnswer
from sortd.daemon.vision.wide_pictures import LiveParcel, PieceParcel, WidePictures
from sortd.devices.camera.stream import Shot
from sortd.ipc.pictures import KeepPictures, Picture, PictureWriter, Purpose
from sortd.model.verdicts import Verdict
from sortd.settings.line import Line
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import CutOut, outline_px
from sortd.vision.segment.painting import without_neighbours
from sortd.vision.sorter import Judgement

log = structlog.get_logger()

PREVIEW_PAUSE_S = 0.2
PREVIEW_SIDE_PX = 320
MOST_UNSENT_SLABS = 3
MOST_UNSENT_PIECES = 200
# These may be taught from, so each must show one piece. The rest show what the camera saw.
_OF_ONE_PIECE = (Purpose.UNLABELLED, Purpose.SAMPLE, Purpose.REJECTED)


class _Use(NamedTuple):
    purpose: Purpose
    verdict: Verdict | None = None
    seen: Judgement | None = None
    typical: bool = False


@dataclass(frozen=True, slots=True)
class _Parcel:
    views: list[Frame]  # one frame, or a line-scan camera's blocks
    uses: list[_Use]
    in_view: Sequence[Judgement] = ()
    shot: Shot | None = None  # if the frame is the camera's buffer

    def pictures(self) -> Iterator[Picture]:
        frame = self.views[0]
        if len(self.views) > 1:
            frame = replace(frame, pixels=np.concatenate([view.pixels for view in self.views]))
        for purpose, verdict, seen, typical in self.uses:
            is_small = purpose is Purpose.PREVIEW
            pixels = frame.sampled(frame.step_for(PREVIEW_SIDE_PX)) if is_small else frame.bgr()
            if seen and len(self.in_view) > 1 and purpose in _OF_ONE_PIECE:
                others = [outline_px(o.piece, frame) for o in self.in_view if o is not seen]
                pixels = without_neighbours(pixels, outline_px(seen.piece, frame), others)
            outline = [] if seen is None or seen.outline is None else seen.outline.tolist()
            piece = seen.piece if seen else None
            yield Picture(
                verdict=verdict,
                pixels=np.ascontiguousarray(pixels),
                outline=list(map(tuple, outline)),
                purpose=purpose,
                scored=seen.scored if seen else None,
                typical=typical,
                face=seen.thumbnail if seen else None,
                gains=piece.optics.gains if isinstance(piece, CutOut) else None,
            )


class PictureSender:
    def __init__(self, line: Line, address: Path) -> None:
        self.wanted = KeepPictures()
        self.on_loan = self._unsent = 0
        self._dropped = 0
        self._address = address
        self._subjects = Subjects(line)
        self._wide = WidePictures()
        self._is_wide = line.is_wide
        self._next_preview_s = 0.0
        self._waiting: SimpleQueue[_Parcel | PieceParcel | LiveParcel | None] = SimpleQueue()
        self._sent: SimpleQueue[Shot | None] = SimpleQueue()
        threading.Thread(target=self._send_all, name="pictures", daemon=True).start()

    @property
    def is_sending(self) -> bool:
        return self._unsent > 0

    def offer(
        self, shot: Shot, answer: FrameAnswer | None, is_snapshot: bool, most_on_loan: int
    ) -> bool:
        """Says whether it took the shot, which then comes back through `returned`."""
        uses = self._uses(answer, shot.arrived_s >= self._next_preview_s) if answer else []
        wants_frames = self._is_wide and self.wanted.every is Purpose.SNAPSHOT and not self.on_loan
        if is_snapshot or wants_frames:
            uses.insert(0, _Use(Purpose.SNAPSHOT))
        kept = sum(use.purpose is not Purpose.PREVIEW for use in uses)
        if not uses or self.on_loan >= (most_on_loan if kept else 1):
            self._dropped += kept
            return False
        if any(use.typical for use in uses):
            self._next_preview_s = shot.arrived_s + PREVIEW_PAUSE_S
        self.on_loan += 1
        self._send(_Parcel([shot.frame], uses, answer.judgements if answer else (), shot))
        return True

    def offer_slab(self, slab: PassedSlab) -> None:
        """Slabs come seldom enough for the page to show every one."""
        use = _Use(self.wanted.purpose_of(slab.verdict), slab.verdict, slab.judgement, typical=True)
        if self._unsent < MOST_UNSENT_SLABS:
            self._send(_Parcel(slab.views, [use]))
        else:
            self._dropped += use.purpose is not Purpose.PREVIEW

    def offer_belt(self, answer: WideAnswer) -> None:
        for parcel in self._wide.parcels(answer, self.wanted):
            if isinstance(parcel, LiveParcel):
                if self._unsent < MOST_UNSENT_PIECES // 10:  # it holds much more memory
                    self._send(parcel)
            elif self._unsent < MOST_UNSENT_PIECES:
                self._send(parcel)
            else:
                self._dropped += parcel.purpose is not Purpose.PREVIEW

    def returned(self) -> Iterator[Shot]:
        while not self._sent.empty():
            self._unsent -= 1
            if shot := self._sent.get():
                self.on_loan -= 1
                yield shot

    def take_dropped(self) -> int:
        dropped, self._dropped = self._dropped, 0
        return dropped

    def close(self) -> None:
        self._waiting.put(None)

    def _uses(self, answer: FrameAnswer, is_preview_due: bool) -> list[_Use]:
        frame, judgements = answer
        subjects: list[tuple[Verdict, Judgement | None]] = [
            (frame.detections[number].verdict, judgements[number])
            for number in self._subjects.of(frame)
        ]
        if not frame.detections:
            subjects = [(frame.blank, None)]
        uses = []
        for number, (verdict, seen) in enumerate(subjects):
            purpose, is_first = self.wanted.purpose_of(verdict), number == 0
            typical = is_first and is_preview_due
            if purpose in _OF_ONE_PIECE or typical or (is_first and purpose is not Purpose.PREVIEW):
                uses.append(_Use(purpose, verdict, seen, typical))
        return uses

    def _send(self, parcel: _Parcel | PieceParcel | LiveParcel) -> None:
        self._unsent += 1
        self._waiting.put(parcel)

    def _send_all(self) -> None:
        with closing(PictureWriter(self._address)) as service:
            while parcel := self._waiting.get():
                try:
                    for picture in parcel.pictures():
                        service.write(picture)
                except Exception:  # or no later picture would be sent, and no buffer given back
                    log.exception("a picture could not be made")
                self._sent.put(parcel.shot if isinstance(parcel, _Parcel) else None)
