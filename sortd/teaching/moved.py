"""Which of the pictures that the line kept a recipe would send elsewhere than the line did."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sortd.model.errors import InputError
from sortd.photos.line_notes import read_note
from sortd.settings.section import DEFAULT_LANE
from sortd.teaching.classify import classify
from sortd.vision.sorter import Sorter


class Move(NamedTuple):
    photo: str
    was: str  # a lane, or "rejected"
    now: str
    reason: str | None  # why it is now rejected


class Moves(NamedTuple):
    compared: int = 0
    moved: tuple[Move, ...] = ()
    parts_of_slabs: int = 0  # which are left out, since the line saw more than they show


def moves_among(sorter: Sorter, root: Path, photos: Iterable[str]) -> Moves:
    notes = {photo: note for photo in photos if (note := read_note(root / photo))}
    whole = {photo: note for photo, note in notes.items() if not note.is_part}

    def moved() -> Iterator[Move]:
        seen = classify(sorter, [root / photo for photo in whole])
        for (photo, note), result in zip(whole.items(), seen, strict=True):
            if isinstance(result, InputError):
                raise result
            judged = result.pieces[0].judgement
            was, now = _place(note.lane, note.reason), _place(judged.lane, judged.reason)
            if was != now:
                yield Move(photo, was, now, judged.reason)

    return Moves(len(whole), tuple(moved()) if whole else (), len(notes) - len(whole))


def _place(lane: str | None, reason: str | None) -> str:
    return "rejected" if reason else lane or DEFAULT_LANE
