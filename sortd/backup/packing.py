"""A whole line in one zip file: its line file, calibration, recipes, photos and records."""

import contextlib
import json
import os
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

from sortd.model.errors import InputError
from sortd.recipes.versions import VERSIONS_FOLDER
from sortd.records.database import DATABASE_NAME, open_for_reading
from sortd.settings.files import load_line, load_recipe
from sortd.settings.line import Line
from sortd.settings.saving import writing_atomically

FORMAT = 1
MANIFEST = "backup.json"
LINE_FILE = "line.yaml"
# A backup's other top-level entries, and the keys that give their places in the line file.
FOLDERS = {"recipes": ("recipes",), "state": ("state",)}
PLACES = FOLDERS | {"flat_field": ("camera", "flat_field"), "ca_file": ("mqtt", "ca_file")}
_COMPRESSED_ALREADY = frozenset({".png", ".jpg", ".jpeg", ".zip"})


def places(line: Line) -> dict[str, Path]:
    """Where each of `PLACES` that the line has is on this PC."""
    found: dict[str, Any] = {
        name: reduce(lambda section, key: section and getattr(section, key), keys, line)
        for name, keys in PLACES.items()
    }
    return {name: path for name, path in found.items() if path}


def password_files(line: Line) -> list[Path]:
    """Never in a backup, which travels on memory sticks."""
    mqtt_password = line.mqtt.password_file if line.mqtt else None
    named = (line.http.password_file, line.http.certificate_file, mqtt_password)
    return [path for path in named if path]


def back_up(line_path: Path, destination: Path, with_pictures: bool = False) -> list[Path]:
    """Safe while the daemon runs. Returns what the line uses and the backup does not hold."""
    line = load_line(line_path)
    try:
        with (
            writing_atomically(destination) as file,
            zipfile.ZipFile(file, "w", strict_timestamps=False) as archive,
        ):
            _add_records(archive, line.state, destination.parent)
            links = _add_files(archive, dict(_files(line, line_path, with_pictures)))
            manifest = {"format": FORMAT, "line": line.name, "time": time.time(), "links": links}
            archive.writestr(MANIFEST, json.dumps(manifest))
    except sqlite3.Error as error:
        remedy = "Check that there is room for a copy of them beside the backup."
        raise InputError(f"cannot copy the records: {error}", remedy, str(line.state)) from None
    return [*password_files(line), *_photos_elsewhere(line)]


def _add_records(archive: zipfile.ZipFile, state: Path, beside: Path) -> None:
    if not (state / DATABASE_NAME).exists():
        return
    with tempfile.TemporaryDirectory(prefix=".sortd-", dir=beside) as scratch:
        path = Path(scratch, DATABASE_NAME)
        with (
            contextlib.closing(open_for_reading(state)) as live,
            contextlib.closing(sqlite3.connect(path)) as copy,
        ):
            live.backup(copy)
            # The restored line has not crashed, and will give out ids that this one also may.
            with copy:
                copy.execute("DELETE FROM memory WHERE key IN ('run', 'identity')")
        archive.write(path, f"state/{DATABASE_NAME}", zipfile.ZIP_DEFLATED, compresslevel=1)


def _add_files(archive: zipfile.ZipFile, files: dict[str, Path]) -> dict[str, str]:
    """Versions share their models by hard links. Returns the names that are links, and to what."""
    first_names: dict[tuple[int, int], str] = {}
    links = {}
    for name, path in files.items():
        try:
            found = path.stat()
            first = first_names.setdefault((found.st_dev, found.st_ino), name)
            if first != name and name.startswith("state/") and first.startswith("state/"):
                links[name] = first
            else:
                stored = path.suffix.lower() in _COMPRESSED_ALREADY
                archive.write(path, name, zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED, 1)
        except (FileNotFoundError, PermissionError, UnicodeError) as error:
            if not name.startswith("state/pictures/"):  # the daemon drops these as it goes
                raise _unreadable(path, error) from None
    return links


def _files(line: Line, line_path: Path, with_pictures: bool) -> Iterator[tuple[str, Path]]:
    roots = places(line) | {LINE_FILE: line_path}
    for folder in (VERSIONS_FOLDER, *(["pictures"] if with_pictures else [])):
        roots[f"state/{folder}"] = line.state / folder
    # The recipes' folder may be the line's own, and hold all of these.
    skipped = {path.resolve() for path in (*password_files(line), *roots.values())}
    del roots["state"]
    for name, root in roots.items():
        if name in ("flat_field", "ca_file", LINE_FILE):
            yield name, root
        elif root.exists():
            for path in _walk(root, skipped, {root.resolve()}):
                yield f"{name}/{path.relative_to(root).as_posix()}", path


def _walk(folder: Path, skipped: set[Path], above: set[Path]) -> Iterator[Path]:
    """Follows links, as teaching does, but not in a circle."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise _unreadable(folder, error) from None
    for path in entries:
        real = Path(os.path.realpath(path))
        if path.name.startswith(".") or real in skipped or real in above:
            continue
        if path.is_dir():
            yield from _walk(path, skipped, above | {real})
        elif path.is_file():
            yield path


def _photos_elsewhere(line: Line) -> list[Path]:
    elsewhere = set()
    for path in line.recipes.glob("*.[yY]*[lL]"):
        with contextlib.suppress(InputError):
            photos = load_recipe(path).photos
            if photos and not Path(os.path.normpath(photos)).is_relative_to(line.recipes):
                elsewhere.add(photos)
    return sorted(elsewhere)


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = f"cannot be backed up: {getattr(error, 'strerror', 'its name is not UTF-8')}"
    return InputError(cause, "Check its name, and run this as the daemon's user.", str(path))
