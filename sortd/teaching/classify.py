"""`sortd classify`: the line's own vision, on files."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.teaching.folders import find_photos
from sortd.vision.sorter import Judgement, Sorter


class Classified(NamedTuple):
    photo: Path
    result: Judgement | InputError
    vision_s: float = 0.0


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


def classify(sorter: Sorter, photos: list[Path]) -> Iterator[Classified]:
    """In order. A photo that cannot be read does not stop the others."""
    yield _classified(sorter, photos[0], warm=True)
    if len(photos) > 1:
        from sortd.teaching.cores import on_every_core  # a tenth of a second, wasted on one photo

        yield from on_every_core(partial(_classified, sorter), photos[1:], "Classifying")


def _classified(sorter: Sorter, photo: Path, warm: bool = False) -> Classified:
    try:
        frame = read_photo(photo)
    except InputError as error:
        return Classified(photo, error)
    if warm:
        sorter.warm(frame)
    # The thread's own time, which other threads' decoding does not stretch.
    started_s = time.thread_time()
    judgement = sorter.judge(frame)
    return Classified(photo, judgement, time.thread_time() - started_s)
