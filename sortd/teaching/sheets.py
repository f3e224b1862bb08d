"""CSV files about a folder's photos, as spreadsheets save them."""

import csv
import io
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from sortd.model.errors import InputError

MAX_MEGABYTES = 20


def sheet_in(root: Path, name: str) -> Path | None:
    return next((path for path in root.iterdir() if path.name.lower() == name), None)


def plain(text: str) -> str:
    """The same for every way of typing a name on Windows or macOS."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text.replace("\\", "/").removeprefix("./")


class PhotoNames:
    """Finds a photo by its path from the root, its whole path, or its file name alone."""

    def __init__(self, root: Path, photos: list[str]) -> None:
        self._photos = photos
        spellings = defaultdict(list)
        for index, photo in enumerate(photos):
            forms = (photo, photo.rpartition("/")[2], f"{root.absolute()}/{photo}")
            for spelling in {plain(form) for form in forms}:
                spellings[spelling].append(index)
        self._known_as = {**spellings, **{photo: [index] for index, photo in enumerate(photos)}}

    def find(self, typed: str, where: str) -> int | None:
        matches = self._known_as.get(typed) or self._known_as.get(plain(typed), [])
        if len(matches) > 1:
            cause = f'"{typed}" could be {self._photos[matches[0]]} or {self._photos[matches[1]]}'
            raise InputError(cause, "write it with its class folder", where)
        return matches[0] if matches else None


def sheet_rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and its cells in these columns, wherever and however the header is written.

    Empty rows, and repeats of the header, are left out.
    """
    _, header, rows = _parsed(path, columns)
    return _below_header(path, header, columns, rows)


def sheet_layout(path: Path, columns: Sequence[str]) -> tuple[str, list[str]]:
    """Its separator and its header, for a row that is to be added."""
    return _parsed(path, columns)[:2]


def _parsed(
    path: Path, columns: Sequence[str]
) -> tuple[str, list[str], list[tuple[int, list[str]]]]:
    text = _text(path, columns)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            where = f"{path}:{reader.line_num}"
            raise InputError(str(error), "save it as CSV UTF-8", where) from None
        for start, (_, cells) in enumerate(rows):
            header = [plain(cell) for cell in cells]
            if set(columns) <= set(header):
                return delimiter, header, rows[start + 1 :]
    remedy = f'begin with the row "{",".join(columns)}"'
    raise InputError("no row names the columns", remedy, f"{path}:1")


def _below_header(
    path: Path, header: list[str], columns: Sequence[str], rows: list[tuple[int, list[str]]]
) -> Iterator[tuple[str, dict[str, str]]]:
    for line, cells in rows:
        if any(cells[len(header) :]) or any("\n" in cell for cell in cells[: len(columns)]):
            raise InputError(
                "this row does not fit the header's columns",
                "put quotes round a name that holds the separator, and close every quote",
                f"{path}:{line}",
            )
        named = dict(zip(header, cells, strict=False))
        row = {column: named.get(column, "") for column in columns}
        if any(row.values()) and list(map(plain, row.values())) != list(columns):
            yield f"{path}:{line}", row


def _text(path: Path, columns: Sequence[str]) -> str:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            remedy = f"keep only the columns {', '.join(columns[:-1])} and {columns[-1]}"
            raise InputError(f"the file is over {MAX_MEGABYTES} MB", remedy, str(path))
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("the text is not UTF-8", "save it as CSV UTF-8", str(path)) from None
    except OSError as error:
        cause = f"cannot read the file: {error.strerror}"
        raise InputError(cause, "check its permissions", str(path)) from None
