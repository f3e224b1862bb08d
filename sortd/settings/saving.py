"""Writing a file so that a reader, or a power cut, finds the old content or the new."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sortd.model.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    with writing_atomically(path) as file:
        file.write(content)


@contextmanager
def writing_atomically(path: Path) -> Iterator[BinaryIO]:
    target = path.resolve()  # a symbolic link stays one
    if target.exists() and not target.is_file():
        raise InputError("is not an ordinary file", "give another name", str(path))
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            _inherit_access(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        remedy = "check the folder, its permissions and the free space"
        raise InputError(cause, remedy, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def check_writable(path: Path) -> None:
    """For a caller that has long work to do before it writes."""
    if not os.access(path.resolve().parent, os.W_OK):
        raise InputError("cannot be written", "run this as a user who may change it", str(path))


def _inherit_access(old: Path, new: Path) -> None:
    """Whoever could read or edit the old file must be able to use the new one."""
    if old.exists():
        owner = old.stat()
        shutil.copymode(old, new)
        with suppress(PermissionError):
            os.chown(new, -1, owner.st_gid)
            os.chown(new, owner.st_uid, -1)
