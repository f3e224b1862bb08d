"""Unpacking a backup on a replacement PC. It keeps to one folder, and never overwrites a file."""

import json
import os
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from filelock import Timeout

from sortd.backup.packing import (
    FOLDERS,
    FORMAT,
    LINE_FILE,
    MANIFEST,
    PLACES,
    password_files,
    places,
)
from sortd.model.errors import InputError, SortdError
from sortd.recipes.bundles import ZIP_ERRORS
from sortd.records.lock import state_lock
from sortd.settings.files import parse_line
from sortd.settings.saving import write_atomically, writing_atomically
from sortd.settings.yaml.document import MAX_BYTES, decode
from sortd.settings.yaml.editing import edited

MAX_MANIFEST_BYTES = 50_000_000


def restore(backup: Path, line_path: Path) -> list[str]:
    """Everything goes in the folder of `line_path`. Returns what a person should know."""
    try:
        with zipfile.ZipFile(backup) as archive:
            return _restore(archive, line_path)
    except Timeout:
        raise SortdError("sortd is running this line", "Stop it first.", str(line_path)) from None
    except OSError as error:
        remedy = "Check the path, its permissions and the free space."
        raise InputError(str(error.strerror), remedy, str(error.filename or backup)) from None
    except (*ZIP_ERRORS, TypeError):
        cause = "this is not a sortd backup, or it is damaged"
        raise InputError(cause, "Copy it again, or take another.", str(backup)) from None


def _restore(archive: zipfile.ZipFile, line_path: Path) -> list[str]:
    with archive.open(MANIFEST) as file:
        manifest = json.loads(file.read(MAX_MANIFEST_BYTES))
    if manifest["format"] > FORMAT:
        raise InputError(
            "a newer sortd made this backup", "Upgrade this one.", str(archive.filename)
        )
    with archive.open(LINE_FILE) as file:
        line_file, notes = _kept_inside(file.read(MAX_BYTES + 1), line_path)
    line = parse_line(decode(line_file, line_path), line_path)
    roots = places(line)
    members = [each for each in archive.infolist() if each.filename not in (MANIFEST, LINE_FILE)]
    targets = {_target(roots, member.filename): member for member in members if not member.is_dir()}
    links = {_target(roots, name): _target(roots, to) for name, to in manifest["links"].items()}
    if not set(links.values()) <= targets.keys():
        raise zipfile.BadZipFile
    _check_room(line.state, sum(member.file_size for member in members))
    if archive.testzip():
        raise zipfile.BadZipFile
    _make_folder(line.state)
    with state_lock(line) as lock:
        _adopt(Path(lock.lock_file))
        has_line_file = _is_there(line_path, len(line_file), zlib.crc32(line_file))
        wanted = [path for path, it in targets.items() if not _is_there(path, it.file_size, it.CRC)]
        for path in wanted:
            _make_folder(path.parent)
            with archive.open(targets[path]) as source, writing_atomically(path) as file:
                shutil.copyfileobj(source, file)
            _adopt(path)
        for path, first in links.items():
            if not path.exists():
                _make_folder(path.parent)
                path.hardlink_to(first)
        if not has_line_file:  # last, so that nothing can start on half a line
            write_atomically(line_path, line_file)
            _adopt(line_path)
    missing = [path for path in password_files(line) if not path.exists()]
    return notes + [f"A backup holds no passwords. Write this one again: {it}" for it in missing]


def _kept_inside(line_file: bytes, line_path: Path) -> tuple[bytes, list[str]]:
    """The line file, with each part that lay outside its folder brought in, and a note on each."""
    text, folder = decode(line_file, line_path), line_path.absolute().parent
    changes: dict[tuple[str, ...], str] = {}
    notes = []
    for name, path in places(parse_line(text, line_path)).items():
        if not path.is_relative_to(folder) or ".." in path.relative_to(folder).parts:
            changes[PLACES[name]] = inside = name if name in FOLDERS else name + path.suffix
            notes.append(f"What was at {path} is now {folder / inside}, as the line file says.")
    return edited(text, line_path, changes).encode() if changes else line_file, notes


def _target(roots: dict[str, Path], name: str) -> Path:
    root, *inside = PurePosixPath(name).parts
    if ".." in inside:
        raise zipfile.BadZipFile
    return roots[root].joinpath(*inside)


def _is_there(path: Path, size: int, checksum: int) -> bool:
    """True for what an interrupted restore has written. Any other file in the way is an error."""
    if not path.exists() and not path.is_symlink():
        return False
    with path.open("rb") as file:
        if path.stat().st_size == size and _checksum(file) == checksum:
            return True
    remedy = "Move it away, or restore into a new folder. Nothing has been changed."
    raise InputError("the backup holds a different file for this place", remedy, str(path))


def _checksum(file: IO[bytes]) -> int:
    checksum = 0
    while block := file.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    return checksum


def _check_room(folder: Path, size: int) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if size > (free := shutil.disk_usage(existing).free):
        cause = f"the backup unpacks to {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free"
        raise InputError(cause, "Free some disk space.", str(existing))


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.absolute().parent)
        folder.mkdir()
        _adopt(folder)


def _adopt(path: Path) -> None:
    """Under sudo, a file must still belong to whoever owns its folder: the daemon's user."""
    if os.geteuid() == 0:
        folder = path.absolute().parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid)
