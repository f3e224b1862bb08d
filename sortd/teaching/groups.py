"""`groups.csv`, as spreadsheets save it: which photos show the same piece."""

import csv
import io
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sortd.model.errors import InputError

MAX_MEGABYTES = 20


def groups_file(root: Path) -> Path | None:
    return next((path for path in root.iterdir() if path.name.lower() == "groups.csv"), None)


def read_groups(root: Path, photos: list[str]) -> tuple[list[str | None], list[str]]:
    """Each photo's group, or None, and notes on the rows and photos that found no partner."""
    groups: list[str | None] = [None] * len(photos)
    if (path := groups_file(root)) is None:
        return groups, []
    known_as = _spellings(root, photos)
    strays = []
    for line, photo, group in _rows(path):
        where = f"{path}:{line}"
        matches = known_as.get(photo) or known_as.get(_plain(photo), [])
        if not matches:
            strays.append((where, photo))
        elif len(matches) > 1:
            raise InputError(
                f'"{photo}" could be {photos[matches[0]]} or {photos[matches[1]]}',
                "write it with its class folder",
                where,
            )
        elif groups[matches[0]] not in (None, group):
            raise InputError(
                f'"{photo}" is already in the group "{groups[matches[0]]}"',
                "give each photo one group",
                where,
            )
        else:
            groups[matches[0]] = group
    if not strays:
        alone = groups.count(None)
        return groups, [f"{alone} photos have no group in {path}, and stand alone"] if alone else []
    where, photo = strays[0]
    if None in groups:  # the row may be a misspelling of that photo, which would then leak
        raise InputError(
            f'there is no photo "{photo}", and {photos[groups.index(None)]} has no group',
            "correct the name, or delete the row",
            where,
        )
    return groups, [f'{where}: {len(strays)} rows name photos that are gone, such as "{photo}"']


def _plain(text: str) -> str:
    """The same for every way of typing a name on Windows or macOS."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text.replace("\\", "/").removeprefix("./")


def _spellings(root: Path, photos: list[str]) -> dict[str, list[int]]:
    known_as = defaultdict(list)
    for index, photo in enumerate(photos):
        forms = (photo, photo.rpartition("/")[2], f"{root.absolute()}/{photo}")
        for spelling in {_plain(form) for form in forms}:
            known_as[spelling].append(index)
    return {**known_as, **{photo: [index] for index, photo in enumerate(photos)}}


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    """Line number, photo and group, from below the header, wherever and however that is written."""
    text = _text(path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            where = f"{path}:{reader.line_num}"
            raise InputError(str(error), "save it as CSV UTF-8", where) from None
        for start, (_, cells) in enumerate(rows):
            header = [_plain(cell) for cell in cells]
            if "photo" in header and "group" in header:
                yield from _below_header(path, header, rows[start + 1 :])
                return
    raise InputError("no row names the columns", 'begin with the row "photo,group"', f"{path}:1")


def _below_header(
    path: Path, header: list[str], rows: list[tuple[int, list[str]]]
) -> Iterator[tuple[int, str, str]]:
    for line, cells in rows:
        if any(cells[len(header) :]) or any("\n" in cell for cell in cells[:2]):
            raise InputError(
                "this row does not fit the header's columns",
                "put quotes round a name that holds the separator, and close every quote",
                f"{path}:{line}",
            )
        row = dict(zip(header, cells, strict=False))
        photo, group = row.get("photo", ""), _plain(row.get("group", ""))
        if not group.isprintable():
            raise InputError("the group has a control character", "retype it", f"{path}:{line}")
        if photo and group and (_plain(photo), group) != ("photo", "group"):
            yield line, photo, group


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            cause = f"the file is over {MAX_MEGABYTES} MB"
            raise InputError(cause, "keep only the columns photo and group", str(path))
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("the text is not UTF-8", "save it as CSV UTF-8", str(path)) from None
    except OSError as error:
        cause = f"cannot read the file: {error.strerror}"
        raise InputError(cause, "check its permissions", str(path)) from None
