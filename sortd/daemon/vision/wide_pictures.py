"""Which of a wide belt's pieces get a picture, and the live picture of the belt itself."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sortd.daemon.vision.wide_judge import WideAnswer
from sortd.ipc.pictures import KeepPictures, Picture, Purpose, ShownPiece
from sortd.model.verdicts import Verdict
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.sorter import Judgement

LIVE_PAUSE_S = 0.5
LIVE_SHARE = 0.5  # of the belt's width: the length that is shown
PREVIEW_PAUSE_S = 0.2
# Thousands of pieces a second would fill the disk, and take a core to do it.
MOST_PER_S = {Purpose.REJECTED: 10, Purpose.SAMPLE: 25}
MOST_OTHERS_PER_S = 100
_OUTLINE_ERROR = 0.001  # of the belt's width


class PieceParcel(NamedTuple):
    piece: BeltPiece
    judgement: Judgement
    verdict: Verdict
    purpose: Purpose
    typical: bool

    def pictures(self) -> Iterator[Picture]:
        pixels, outline = self.piece.photo()
        yield Picture(
            verdict=self.verdict,
            pixels=pixels,
            outline=list(map(tuple, outline[::2].tolist())),
            purpose=self.purpose,
            scored=self.judgement.scored,
            typical=self.typical,
        )


class LiveParcel(NamedTuple):
    answers: list[WideAnswer]  # the latest, of one strip

    def pictures(self) -> Iterator[Picture]:
        glimpses = [glimpse for answer in self.answers for glimpse in answer.glimpses]
        if not glimpses:
            return
        across_mm, end_mm = self.answers[-1].across_mm, self.answers[-1].belt.judged_to_mm
        size_mm = np.array([across_mm, LIVE_SHARE * across_mm])
        start_mm, columns = end_mm - size_mm[1], glimpses[0].samples.shape[1]
        pixels = np.zeros((max(1, round(LIVE_SHARE * columns)), columns, 3), np.uint8)
        for first_mm, samples in glimpses:
            top = round((first_mm - start_mm) / across_mm * columns)
            shown = samples[max(0, -top) : max(0, len(pixels) - top)]
            pixels[max(0, top) : max(0, top) + len(shown)] = shown
        pieces = []
        for answer in self.answers:
            for piece, detection in zip(answer.pieces, answer.belt.detections, strict=True):
                if start_mm < piece.end_mm and piece.start_mm < end_mm:
                    shares = ((piece.outline_mm - (0, start_mm)) / size_mm).astype(np.float32)
                    corners = cv2.approxPolyDP(shares, _OUTLINE_ERROR, True)[:, 0].tolist()
                    verdict, outline = detection.verdict, list(map(tuple, corners))
                    pieces.append(
                        ShownPiece(outline, verdict.class_name, verdict.lane, verdict.reason)
                    )
        yield Picture(None, pixels, [], Purpose.BELT, pieces=tuple(pieces), across_mm=across_mm)


class WidePictures:
    """It only chooses. The pictures are made on the thread that sends them."""

    def __init__(self) -> None:
        self._latest: deque[WideAnswer] = deque()
        self._paid_to_s: dict[Purpose, float] = {}
        self._next_live_s = self._next_preview_s = -math.inf

    def parcels(self, answer: WideAnswer, wanted: KeepPictures) -> list[PieceParcel | LiveParcel]:
        now_s, parcels = answer.belt.blank.arrived_s, list[PieceParcel | LiveParcel]()
        each_piece = zip(answer.pieces, answer.judgements, answer.belt.detections, strict=True)
        for found, judged, detection in each_piece:
            purpose = wanted.purpose_of(detection.verdict)
            is_of_no_use = found.judgement.flaw and purpose is not Purpose.REJECTED
            if is_of_no_use or not self._may_keep(purpose, now_s):
                purpose = Purpose.PREVIEW
            if typical := now_s >= self._next_preview_s:
                self._next_preview_s = now_s + PREVIEW_PAUSE_S
            if typical or purpose is not Purpose.PREVIEW:
                parcel = PieceParcel(found.judgement, judged, detection.verdict, purpose, typical)
                parcels.append(parcel)
        self._remember(answer)
        if now_s >= self._next_live_s:
            self._next_live_s = now_s + LIVE_PAUSE_S
            parcels.append(LiveParcel(list(self._latest)))
        return parcels

    def _may_keep(self, purpose: Purpose, now_s: float) -> bool:
        """Up to a second's worth may come at once. A snapshot is of a whole frame."""
        paid_to_s = max(now_s, self._paid_to_s.get(purpose, now_s))
        if purpose in (Purpose.PREVIEW, Purpose.SNAPSHOT) or paid_to_s >= now_s + 1:
            return False
        self._paid_to_s[purpose] = paid_to_s + 1 / MOST_PER_S.get(purpose, MOST_OTHERS_PER_S)
        return True

    def _remember(self, answer: WideAnswer) -> None:
        latest, belt = self._latest, answer.belt
        if latest and latest[-1].belt.judged_from_mm != belt.judged_from_mm:
            latest.clear()
        latest.append(answer._replace(judgements=[]))
        # The rows that came with an answer reach past the belt that it says is judged.
        oldest_mm = belt.judged_to_mm - 1.5 * LIVE_SHARE * answer.across_mm
        while latest[0].belt.judged_to_mm < oldest_mm:
            latest.popleft()
