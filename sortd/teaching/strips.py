"""`--strip`: photos taken as one belt, which runs down each and on into the next."""

import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.teaching.classify import SeenPhoto, SeenPiece
from sortd.teaching.drawings import DrawingFolder
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import outline_in
from sortd.vision.slabs.scanner import Scanning, SlabScanner
from sortd.vision.slabs.viewer import PicturedSlab, SlabViewer, pictured
from sortd.vision.sorter import Judgement, Sorter, outlined_slab
from sortd.vision.strips.joiner import Joiner
from sortd.vision.strips.reader import Strip


def find_on_strip(
    photos: list[Path], product: str, optics: Optics, drawings: DrawingFolder | None = None
) -> Iterator[SeenPhoto | InputError]:
    if product != "slab":
        raise _not_for_slabs()
    scanning = partial(SlabViewer().scanning, None, optics)
    return _slabs(photos, scanning, lambda slab: outlined_slab(slab.seen, slab.placing), drawings)


def classify_on_strip(
    sorter: Sorter, photos: list[Path], drawings: DrawingFolder | None = None
) -> Iterator[SeenPhoto | InputError]:
    if not sorter.slabs:
        raise _not_for_slabs()
    scanning = partial(sorter.slabs.viewer.scanning, sorter.method.describe, sorter.optics)
    return _slabs(photos, scanning, sorter.judge_pictured, drawings)


def _not_for_slabs() -> InputError:
    return InputError("only slabs are read along a strip", "give a recipe for slabs", "--strip")


def _slabs(
    photos: list[Path],
    scanning_for: Callable[[int], Scanning],
    judge: Callable[[PicturedSlab], Judgement],
    drawings: DrawingFolder | None,
) -> Iterator[SeenPhoto]:
    """Each slab, under the photo in which it starts. `scanning_for` is given the photos' width."""
    photos = sorted(photos, key=_name_order)
    width_px = read_photo(photos[0]).width
    scanning = scanning_for(width_px)
    scale = scanning.mm_per_pixel
    joiner = Joiner(scale, "up", scanning.optics.flat_field)
    strip = Strip(joiner, SlabScanner(scanning, takes_parts=True))
    tops_px, seen, vision_s = [0], [], 0.0
    for number, photo in enumerate(photos, 1):
        frame = read_photo(photo)
        if frame.width != width_px:
            cause = f"it is {frame.width} pixels wide, and {photos[0]} is {width_px}"
            raise InputError(cause, "give the pictures of one belt, from one camera", str(photo))
        started_s = time.thread_time()
        pieces = strip.add(frame, tops_px[-1] * scale)
        pieces += strip.finish() if number == len(photos) else []
        tops_px.append(tops_px[-1] + frame.height)
        size_px = width_px, tops_px[-1]
        judgements = [judge(pictured(piece, scanning, size_px)) for piece in pieces]
        vision_s += time.thread_time() - started_s
        for judged in judgements:
            piece = SeenPiece(judged, outline_in(judged.piece, size_px))
            seen += [piece] if drawings else []
            start_px = judged.piece.place.start[1] + 0.5
            yield SeenPhoto(photos[bisect_right(tops_px, start_px) - 1], [piece], vision_s)
            vision_s = 0.0
    for photo, top_px, bottom_px in zip(photos, tops_px, tops_px[1:], strict=False):
        if drawings:
            outlines = [
                outline
                for piece in seen
                if piece.outline[:, 1].min() < bottom_px and piece.outline[:, 1].max() >= top_px
                for outline in piece.drawn(top_px)
            ]
            drawings.draw(photo, read_photo(photo), outlines)


def _name_order(photo: Path) -> list[str | int]:
    """2 comes before 10."""
    parts = re.split("([0-9]+)", str(photo))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
