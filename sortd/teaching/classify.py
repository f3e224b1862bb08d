"""`sortd find` and `sortd classify`: the line's own vision, on files."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sortd.model.errors import InputError
from sortd.photos.line_notes import optics_for_photo
from sortd.photos.reading import read_photo
from sortd.teaching.drawings import DrawingFolder, DrawnOutline
from sortd.teaching.folders import find_photos
from sortd.teaching.mismatches import PICTURES_CHANGED
from sortd.vision.decide.lanes import Scored
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.colour.descriptors import mean_lab
from sortd.vision.segment.cutout import CutOut, outline_px
from sortd.vision.sorter import Judgement, Sorter, outline_all

Look = Callable[[Path, Frame], list[Judgement]]


class SeenPiece(NamedTuple):
    judgement: Judgement
    outline: Array  # in the photo's own pixels

    @property
    def lab(self) -> list[float] | None:
        if slab := self.judgement.slab:
            return list(slab.lab)
        piece = self.judgement.piece
        return mean_lab(piece).round(2).tolist() if isinstance(piece, CutOut) else None

    @property
    def defects(self) -> list[tuple[str, tuple[int, int, int, int]]]:
        """Each one's kind and box."""
        slab, placing = self.judgement.slab, self.judgement.placing
        if not (slab and placing):
            return []
        return [(defect.kind, placing.box_of(defect)) for defect in slab.defects]

    def drawn(self, top_px: int = 0) -> list[DrawnOutline]:
        judged, outlines = self.judgement, []
        if len(self.outline):
            grade = judged.slab.grade if judged.slab else None
            caption = judged.reason or ", ".join(filter(None, (judged.class_name, grade)))
            outlines.append(DrawnOutline(self.outline, bool(judged.reason), caption))
        for kind, (x, y, width, height) in self.defects:
            corners = np.array([(0, 0), (width, 0), (width, height), (0, height)]) + np.array(
                [x, y]
            )
            outlines.append(DrawnOutline(corners, True, kind, is_defect=True))
        shift = np.array([0, top_px])
        return [each._replace(points=(each.points - shift).astype(np.int32)) for each in outlines]


class SeenPhoto(NamedTuple):
    photo: Path
    pieces: list[SeenPiece]
    vision_s: float


def photos_in(paths: list[Path]) -> tuple[list[Path], list[str]]:
    """Files as given and folders searched, with notes on pictures that were passed over."""
    photos, notes = [], []
    for path in paths:
        if not path.exists():
            raise InputError("there is no such photo or folder", "check the name", str(path))
        found, passed_over = find_photos(path) if path.is_dir() else ([path], [])
        if not found:
            cause = "the folder holds no JPEG, PNG, BMP or TIFF photo"
            raise InputError(cause, "; ".join(passed_over) or "check the name", str(path))
        photos += found
        notes += passed_over
    return photos, notes


def find(
    photos: list[Path], product: str, optics: Optics, drawings: DrawingFolder | None = None
) -> Iterator[SeenPhoto | InputError]:
    return _each_seen(photos, lambda _, frame: outline_all(frame, product, optics), drawings)


def classify(
    sorter: Sorter,
    photos: list[Path],
    every_piece: bool = False,
    drawings: DrawingFolder | None = None,
) -> Iterator[SeenPhoto | InputError]:
    def look(photo: Path, frame: Frame) -> list[Judgement]:
        optics = optics_for_photo(photo, sorter.optics, sorter.taught_belt_colour)
        in_its_light = replace(sorter, optics=optics)
        if every_piece:  # as a frame of the line, which is never a close crop
            return in_its_light.judge_all(replace(frame, belt_colour=None)).judgements
        return [in_its_light.judge(frame)]

    return _each_seen(photos, look, drawings, sorter.warm)


def noting_changes(
    sorter: Sorter, results: Iterator[SeenPhoto | InputError], note: Callable[[list[str]], None]
) -> Iterator[SeenPhoto | InputError]:
    """Passes the results on, then says if their pictures are not like those taught."""
    scored: list[Scored] = []
    for result in results:
        yield result
        if isinstance(result, SeenPhoto):
            scored += filter(None, (piece.judgement.scored for piece in result.pieces))
    scores, strangeness = [each.scores for each in scored], [each.strangeness for each in scored]
    if sorter.plan.usual.has_changed(np.array(scores), np.array(strangeness)):
        note([PICTURES_CHANGED])


def _each_seen(
    photos: list[Path],
    look: Look,
    drawings: DrawingFolder | None,
    warm: Callable[[Frame], None] | None = None,
) -> Iterator[SeenPhoto | InputError]:
    """In order. A photo that cannot be read does not stop the others."""
    see = partial(_seen, look=look, drawings=drawings)
    yield see(photos[0], warm=warm)
    if len(photos) > 1:
        from sortd.teaching.cores import on_every_core  # a tenth of a second, wasted on one photo

        yield from on_every_core(see, photos[1:], "Looking at photos")


def _seen(
    photo: Path,
    look: Look,
    drawings: DrawingFolder | None,
    warm: Callable[[Frame], None] | None = None,
) -> SeenPhoto | InputError:
    try:
        frame = read_photo(photo)
    except InputError as error:
        return error
    if warm:
        warm(frame)
    # The thread's own time, which other threads' decoding does not stretch.
    started_s = time.thread_time()
    judgements = look(photo, frame)
    vision_s = time.thread_time() - started_s
    pieces = [SeenPiece(judged, outline_px(judged.piece, frame)) for judged in judgements]
    if drawings:
        drawings.draw(photo, frame, [outline for piece in pieces for outline in piece.drawn()])
    return SeenPhoto(photo, pieces, vision_s)
