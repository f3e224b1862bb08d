"""Edits `marks.csv` or `groups.csv`. Rows that are not edited stay exactly as they were typed."""

import codecs
import csv
import io
from collections.abc import Collection, Sequence
from pathlib import Path

from sortd.settings.saving import write_atomically
from sortd.teaching.sheets import PhotoNames, sheet_in, sheet_layout, sheet_rows

Cells = dict[str, str]  # by column


class PhotoSheet:
    """`photos` are all that lie under `root`, by their paths from there."""

    def __init__(self, root: Path, name: str, columns: Sequence[str], photos: list[str]) -> None:
        found = sheet_in(root, name) if root.is_dir() else None
        self._path, self._exists, self._columns = found or root / name, found is not None, columns
        self._rows: dict[int, Cells] = {}  # by line; each photo under its path from the root
        names = PhotoNames(root, photos)
        for where, row in sheet_rows(found, columns) if found else ():
            if (index := names.find(row["photo"], where)) is not None:
                self._rows[int(where.rpartition(":")[2])] = row | {"photo": photos[index]}

    def rows_of(self, photos: Collection[str]) -> list[Cells]:
        return [row for row in self._rows.values() if row["photo"] in photos]

    def rewrite(self, without: Collection[str], added: list[Cells]) -> None:
        """Takes out the rows of some photos, and adds others at the end."""
        taken = {line for line, row in self._rows.items() if row["photo"] in without}
        if not taken and not added:
            return
        delimiter, header = ",", list(self._columns)
        lines = [",".join(header)]
        if self._exists:
            delimiter, header = sheet_layout(self._path, self._columns)
            lines = self._path.read_text("utf-8-sig").removesuffix("\n").split("\n")
        text = io.StringIO()
        text.writelines(f"{line}\r\n" for at, line in enumerate(lines, 1) if at not in taken)
        for row in added:
            # A spreadsheet would run a name such as "=1+1/a.png" as a formula.
            cells = row | {
                "photo": row["photo"] if row["photo"][0].isalnum() else f"./{row['photo']}"
            }
            csv.writer(text, delimiter=delimiter).writerow(cells.get(name, "") for name in header)
        write_atomically(self._path, codecs.BOM_UTF8 + text.getvalue().encode())
