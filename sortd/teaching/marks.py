"""`marks.csv`: boxes on photos, each with the kind of thing that is in it."""

import math
from pathlib import Path
from typing import NamedTuple

from sortd.model.errors import InputError
from sortd.settings.slabs import ANY_KIND, kind_name
from sortd.teaching.sheets import PhotoNames, sheet_in, sheet_rows

_BOX = ("x", "y", "width", "height")
_LONGEST_KIND = 60


class PhotoMark(NamedTuple):
    kind: str
    box: tuple[float, float, float, float]  # the top left corner, width and height, in pixels
    where: str  # its file and line

    def check_within(self, width_px: int, height_px: int) -> None:
        x, y, width, height = self.box
        if not (0 <= x + width / 2 <= width_px and 0 <= y + height / 2 <= height_px):
            raise InputError(
                f"the box lies outside its photo, which is {width_px} by {height_px} pixels",
                "give x and y of its top left corner, in the photo's own pixels",
                self.where,
            )


def read_marks(root: Path, photos: list[str]) -> dict[str, list[PhotoMark]]:
    """By photo. A row that is there twice counts once."""
    marks: dict[str, dict[tuple[object, ...], PhotoMark]] = {}
    if (path := sheet_in(root, "marks.csv")) is None:
        return {}
    names = PhotoNames(root, photos)
    for where, row in sheet_rows(path, ("photo", "kind", *_BOX)):
        if empty := [column for column, cell in row.items() if not cell]:
            raise InputError(f'the row has no "{empty[0]}"', "fill it in, or delete the row", where)
        if (index := names.find(row["photo"], where)) is None:
            remedy = "correct the name, or delete the row"
            raise InputError(f'there is no photo "{row["photo"]}"', remedy, where)
        x, y, width, height = (_pixels(column, row[column], where) for column in _BOX)
        mark = PhotoMark(checked_kind(row["kind"], where), (x, y, width, height), where)
        marks.setdefault(photos[index], {}).setdefault(mark[:2], mark)
    return {photo: list(own.values()) for photo, own in marks.items()}


def checked_kind(typed: str, where: str) -> str:
    kind = kind_name(typed)
    if not kind.isprintable() or len(kind) > _LONGEST_KIND or kind in (ANY_KIND, "-"):
        cause = f"{typed[:_LONGEST_KIND]!r} cannot be a kind"
        raise InputError(cause, "name the defect in a word or two, such as dead-knot", where)
    return kind


def _pixels(column: str, typed: str, where: str) -> float:
    try:
        pixels = float(typed)
    except ValueError:
        pixels = math.nan
    if not math.isfinite(pixels):
        cause = f'{column} is "{typed[:20]}", which is not a number of pixels'
        raise InputError(cause, "write a plain number, such as 120", where)
    if column in ("width", "height") and pixels <= 0:
        raise InputError(f"{column} is {typed}", "make it 1 pixel or more", where)
    return pixels
