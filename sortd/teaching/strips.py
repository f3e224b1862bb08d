"""`--strip`: photos taken as one belt, which runs down each and on into the next."""

import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.settings.line import Line
from sortd.teaching.classify import SeenPhoto, SeenPiece
from sortd.teaching.drawings import DrawingFolder, DrawnOutline
from sortd.teaching.wide_strips import NuggetStrip, sizes_seen_in
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import outline_in
from sortd.vision.slabs.scanner import Scanning, SlabScanner
from sortd.vision.slabs.viewer import PicturedSlab, SlabViewer, pictured
from sortd.vision.sorter import Judgement, Sorter, outlined_slab
from sortd.vision.strips.joiner import Joiner
from sortd.vision.strips.reader import Strip

# Takes a photo, the number of its first row and whether it is the last. Gives what is complete.
Read = Callable[[Frame, int, bool], list[SeenPiece]]
Note = Callable[[list[str]], None]


def find_on_strip(
    photos: list[Path],
    product: str,
    optics: Optics,
    drawings: DrawingFolder | None = None,
    line: Line | None = None,
    note: Note = lambda _notes: None,
) -> Iterator[SeenPhoto | InputError]:
    if product != "slab":
        return _along(photos, _nuggets(photos, optics, line, note), drawings)
    scanning = partial(SlabViewer().scanning, None, optics)
    read = _SlabStrip(scanning, lambda slab: outlined_slab(slab.seen, slab.placing)).read
    return _along(photos, read, drawings)


def classify_on_strip(
    sorter: Sorter,
    photos: list[Path],
    drawings: DrawingFolder | None = None,
    line: Line | None = None,
    note: Note = lambda _notes: None,
) -> Iterator[SeenPhoto | InputError]:
    if not sorter.slabs:
        return _along(photos, _nuggets(photos, sorter, line, note), drawings)
    scanning = partial(sorter.slabs.viewer.scanning, sorter.method.describe, sorter.optics)
    return _along(photos, _SlabStrip(scanning, sorter.judge_pictured).read, drawings)


def _nuggets(photos: list[Path], by: Sorter | Optics, line: Line | None, note: Note) -> Read:
    sizes = PieceSizes.on(line) if line else sizes_seen_in(_frames(sorted(photos, key=_name_order)))
    return NuggetStrip(sizes, by, note).read


class _SlabStrip:
    """`scanning_for` is given the photos' width."""

    def __init__(
        self, scanning_for: Callable[[int], Scanning], judge: Callable[[PicturedSlab], Judgement]
    ) -> None:
        self._scanning_for = scanning_for
        self._judge = judge

    def read(self, frame: Frame, top_px: int, is_last: bool) -> list[SeenPiece]:
        if not top_px:
            scanning = self._scanning = self._scanning_for(frame.width)
            joiner = Joiner(scanning.mm_per_pixel, "up", scanning.optics.flat_field)
            self._strip = Strip(joiner, SlabScanner(scanning, takes_parts=True))
        pieces = self._strip.add(frame, top_px * self._scanning.mm_per_pixel)
        pieces += self._strip.finish() if is_last else []
        size_px = frame.width, top_px + frame.height
        judgements = [self._judge(pictured(piece, self._scanning, size_px)) for piece in pieces]
        return [SeenPiece(judged, outline_in(judged.piece, size_px)) for judged in judgements]


def _along(photos: list[Path], read: Read, drawings: DrawingFolder | None) -> Iterator[SeenPhoto]:
    """Each piece, under the photo in which it starts."""
    photos = sorted(photos, key=_name_order)
    tops_px, vision_s = [0], 0.0
    drawn: list[list[DrawnOutline]] = [[] for _ in photos]
    for number, frame in enumerate(_frames(photos), 1):
        started_s = time.thread_time()
        pieces = read(frame, tops_px[-1], number == len(photos))
        vision_s += time.thread_time() - started_s
        tops_px.append(tops_px[-1] + frame.height)
        for piece in pieces:
            place = piece.judgement.piece.place
            first = bisect_right(tops_px, place.start[1] + 0.5) - 1
            yield SeenPhoto(photos[first], [piece], vision_s / len(pieces))
            for shown in range(first, number) if drawings else ():
                if tops_px[shown] < place.end[1]:
                    drawn[shown] += piece.drawn(tops_px[shown])
        vision_s = 0.0 if pieces else vision_s
    if drawings:
        for photo, frame, outlines in zip(photos, _frames(photos), drawn, strict=True):
            drawings.draw(photo, frame, outlines)


def _frames(photos: list[Path]) -> Iterator[Frame]:
    """Each is decoded while the one before is in use."""
    with ThreadPoolExecutor(1) as decoder:
        frame = read_photo(photos[0])
        for photo in photos[1:]:
            coming, width_px = decoder.submit(read_photo, photo), frame.width
            yield frame
            if (frame := coming.result()).width != width_px:
                cause = f"it is {frame.width} pixels wide, and {photos[0]} is {width_px}"
                raise InputError(
                    cause, "give the pictures of one belt, from one camera", str(photo)
                )
        yield frame


def _name_order(photo: Path) -> list[str | int]:
    """2 comes before 10."""
    parts = re.split("([0-9]+)", str(photo))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
