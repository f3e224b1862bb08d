"""A recipe's photos, a folder for each class. Nothing here deletes one: dropped ones are kept."""

import asyncio
import contextlib
import hashlib
import io
import os
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from sortd.daemon.service.recipes.folder import RecipeFolder, make_folder
from sortd.model.errors import InputError
from sortd.photos.files import SUFFIXES
from sortd.photos.names import checked_name, is_visible_entry
from sortd.photos.reading import read_photo
from sortd.records.history import NotFoundError
from sortd.records.kept_pictures import KeptPictures
from sortd.settings.mistakes import folded
from sortd.settings.saving import write_atomically
from sortd.teaching.folders import find_photos

DROPPED_FOLDER = ".dropped"  # beside the classes; teaching passes over a hidden folder


class RecipePhotos:
    """Its plain methods block, as the folder's do, so the event loop calls them through `run`."""

    def __init__(
        self, folder: RecipeFolder, kept: KeptPictures, on_change: Callable[[str], None]
    ) -> None:
        self._folder = folder
        self._kept = kept
        self._on_change = on_change
        self._one_at_a_time = threading.RLock()  # or two taps put one picture in two classes
        self.run = folder.run

    def by_class(self, recipe: str, dropped: bool = False) -> dict[str, list[str]]:
        root = self._folder.photos(recipe) / (DROPPED_FOLDER if dropped else "")
        classes: dict[str, list[str]] = {}
        for photo in _photos(root):
            class_name, _, file_name = photo.relative_to(root).as_posix().partition("/")
            classes.setdefault(class_name, []).append(file_name)
        return classes

    def existing(self, recipe: str, class_name: str, file_name: str) -> Path:
        if not (path := self._path(recipe, class_name, file_name)).is_file():
            raise NotFoundError("there is no such photo", where=f"{class_name}/{path.name}")
        return path

    def zipped(self, recipe: str) -> Iterator[bytes]:
        root = self._folder.photos(recipe)
        return _zipped(root, [*_photos(root), *root.glob("groups.csv")])

    async def upload(self, recipe: str, class_name: str, file_name: str, content: bytes) -> Path:
        # Decoding can be slow, and must not be taken for a folder that hangs.
        await asyncio.to_thread(_check_readable, file_name, content)
        return await self.run(self._add, recipe, class_name, file_name, content)

    def label(self, recipe: str, kept_by_class: list[tuple[str, str]]) -> list[Path]:
        """Moves kept pictures into their classes: all of them, or none."""
        with self._changing(recipe):
            pictures = [
                (checked_name(class_name, "class"), self._kept.path(kept))
                for class_name, kept in kept_by_class
            ]
            photos = [self._add(recipe, name, at.name, at.read_bytes()) for name, at in pictures]
            for _, kept in kept_by_class:
                self._kept.remove(kept)
        return photos

    def drop(self, recipe: str, class_name: str, file_name: str) -> None:
        with self._changing(recipe) as root:
            photo = self.existing(recipe, class_name, file_name)
            _move(photo, root / DROPPED_FOLDER / photo.relative_to(root))

    def drop_class(self, recipe: str, class_name: str) -> None:
        with self._changing(recipe) as root:
            folder = self._existing_class(root, class_name)
            _move_all(folder, root / DROPPED_FOLDER / folder.name)

    def bring_back(self, recipe: str, class_name: str) -> None:
        """Every photo that was dropped from the class."""
        with self._changing(recipe) as root:
            dropped = self._existing_class(root / DROPPED_FOLDER, class_name)
            _move_all(dropped, _class_folder(root, class_name))

    def rename_class(self, recipe: str, class_name: str, new_name: str) -> None:
        """To the name of another class, it merges the two."""
        with self._changing(recipe) as root:
            old = self._existing_class(root, class_name)
            new = _class_folder(root, checked_name(new_name, "class"))
            if new == old:  # only its letter case changes
                old.rename(root / new_name)
            else:
                _move_all(old, new)

    def _add(self, recipe: str, class_name: str, file_name: str, content: bytes) -> Path:
        """A different photo of the same name is kept, and the new one is named apart."""
        checked = checked_name(class_name, "class"), checked_name(file_name, "photo")
        with self._changing(recipe):
            path = _free_place(self._path(recipe, *checked), content)
            write_atomically(path, content)
        return path

    @contextlib.contextmanager
    def _changing(self, recipe: str) -> Iterator[Path]:
        with self._one_at_a_time:
            yield self._folder.photos(recipe)
            self._on_change(recipe)

    def _existing_class(self, root: Path, class_name: str) -> Path:
        if (
            not is_visible_entry(class_name)
            or not (folder := _class_folder(root, class_name)).is_dir()
        ):
            raise NotFoundError(f'there are no such photos of "{class_name}"')
        return folder

    def _path(self, recipe: str, class_name: str, file_name: str) -> Path:
        parts = file_name.split("/")
        if not all(map(is_visible_entry, [class_name, *parts])):
            raise InputError("this cannot be the name of a photo", where=file_name)
        path = _class_folder(self._folder.photos(recipe), class_name).joinpath(*parts)
        if path.suffix.lower() not in SUFFIXES:
            raise InputError("a photo must be JPEG, PNG, BMP or TIFF", where=file_name)
        return path


def _check_readable(file_name: str, content: bytes) -> None:
    with tempfile.NamedTemporaryFile() as trial:
        trial.write(content)
        trial.flush()
        try:
            read_photo(Path(trial.name))
        except InputError as error:
            raise InputError(error.cause, error.remedy, file_name) from None


def _class_folder(root: Path, name: str) -> Path:
    """Letter case does not tell two classes apart."""
    if (root / name).is_dir():
        return root / name
    alike = (folder for folder in root.glob("*/") if folded(folder.name) == folded(name))
    return next(alike, root / name)


def _photos(root: Path) -> list[Path]:
    found, _ = find_photos(root) if root.is_dir() else ([], [])
    return [photo for photo in found if photo.parent != root]


def _free_place(path: Path, content: bytes) -> Path:
    make_folder(path.parent)
    if path.exists() and path.read_bytes() != content:
        return path.with_stem(f"{path.stem}-{hashlib.sha256(content).hexdigest()[:8]}")
    return path


def _move(photo: Path, to: Path) -> None:
    photo.replace(_free_place(to, photo.read_bytes() if to.exists() else b""))
    with contextlib.suppress(OSError):
        photo.parent.rmdir()


def _move_all(folder: Path, to: Path) -> None:
    for inside, _, names in os.walk(folder, topdown=False):
        for file in (Path(inside, name) for name in names):
            _move(file, to / file.relative_to(folder))
        with contextlib.suppress(OSError):
            Path(inside).rmdir()


class _Pipe(io.RawIOBase):
    """Cannot seek, so an archive is written through it in order, one file in memory at a time."""

    def __init__(self) -> None:
        self.written: list[bytes] = []

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.written.append(bytes(content))
        return len(content)

    def drain(self) -> bytes:
        written, self.written = self.written, []
        return b"".join(written)


def _zipped(root: Path, files: list[Path]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, path.relative_to(root))
            yield pipe.drain()
    yield pipe.drain()
