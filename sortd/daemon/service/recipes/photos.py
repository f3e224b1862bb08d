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
from sortd.daemon.service.recipes.photo_sheet import PhotoSheet
from sortd.model.errors import InputError
from sortd.model.slabs import CLEAR_KINDS
from sortd.photos.files import SUFFIXES
from sortd.photos.names import checked_name, is_visible_entry
from sortd.photos.reading import read_photo
from sortd.records.history import NotFoundError
from sortd.records.kept_pictures import KeptPictures
from sortd.settings.mistakes import folded
from sortd.settings.saving import write_atomically
from sortd.teaching.folders import find_photos
from sortd.teaching.groups import groups_file, read_groups
from sortd.teaching.marks import PhotoMark, checked_kind, read_marks

DROPPED_FOLDER = ".dropped"  # beside the classes; teaching passes over a hidden folder
MARKS, GROUPS = "marks.csv", "groups.csv"
# The sheets whose rows follow their photo, and their columns.
SHEETS = {MARKS: ("photo", "kind", "x", "y", "width", "height"), GROUPS: ("photo", "group")}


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
        return _zipped(
            root, [*_photos(root), *(file for name in SHEETS for file in root.glob(name))]
        )

    async def upload(self, recipe: str, class_name: str, file_name: str, content: bytes) -> Path:
        # Decoding can be slow, and must not be taken for a folder that hangs.
        await asyncio.to_thread(_check_readable, file_name, content)
        return await self.run(self.add, recipe, class_name, file_name, content)

    def put_groups(self, recipe: str, content: bytes) -> None:
        """In place of the recipe's `groups.csv`, unless teaching would refuse it."""
        with self.changing(recipe) as root, tempfile.TemporaryDirectory() as trial:
            Path(trial, GROUPS).write_bytes(content)
            try:
                read_groups(root, _names(root), Path(trial, GROUPS))
            except InputError as error:
                where = error.where.removeprefix(f"{trial}/")
                raise InputError(error.cause, error.remedy, where) from None
            make_folder(root)
            write_atomically(groups_file(root) or root / GROUPS, content)

    def label(self, recipe: str, kept_by_class: list[tuple[str, str]]) -> list[Path]:
        """Moves kept pictures into their classes: all of them, or none."""
        with self.changing(recipe):
            pictures = [
                (checked_name(class_name, "class"), self._kept.path(kept))
                for class_name, kept in kept_by_class
            ]
            photos = [self.add(recipe, name, at.name, at.read_bytes()) for name, at in pictures]
            for _, kept in kept_by_class:
                self._kept.remove(kept)
        return photos

    def take_kept(self, kept: str, folder: Path) -> Path:
        """Moves a kept picture out from under the disk limit."""
        picture = self._kept.path(kept)
        make_folder(folder)
        write_atomically(folder / picture.name, picture.read_bytes())
        self._kept.remove(kept)
        return folder / picture.name

    def drop(self, recipe: str, class_name: str, file_name: str) -> None:
        with self.changing(recipe) as root:
            photo = self.existing(recipe, class_name, file_name)
            _move(root, root / DROPPED_FOLDER, {photo: photo.relative_to(root)})

    def drop_class(self, recipe: str, class_name: str) -> None:
        with self.changing(recipe) as root:
            folder = self._existing_class(root, class_name)
            _move_class(folder, root / DROPPED_FOLDER / folder.name)

    def bring_back(self, recipe: str, class_name: str) -> None:
        """Every photo that was dropped from the class."""
        with self.changing(recipe) as root:
            dropped = self._existing_class(root / DROPPED_FOLDER, class_name)
            _move_class(dropped, _class_folder(root, class_name))

    def rename_class(self, recipe: str, class_name: str, new_name: str) -> None:
        """To the name of another class, it merges the two."""
        with self.changing(recipe) as root:
            old = self._existing_class(root, class_name)
            new = _class_folder(root, checked_name(new_name, "class"))
            if new == old:  # only its letter case changes, which the sheets do not mind
                old.rename(root / new_name)
            else:
                _move_class(old, new)

    def marks(
        self, recipe: str, class_name: str, file_name: str
    ) -> tuple[list[PhotoMark], list[str]]:
        """The photo's own, and every kind that the recipe's photos are marked with."""
        root, photo = self._folder.photos(recipe), self.existing(recipe, class_name, file_name)
        marks = read_marks(root, _names(root))
        kinds = {mark.kind for own in marks.values() for mark in own} - set(CLEAR_KINDS)
        return marks.get(photo.relative_to(root).as_posix(), []), sorted(kinds)

    async def mark(
        self, recipe: str, class_name: str, file_name: str, marks: list[PhotoMark]
    ) -> None:
        """In place of those that the photo had."""
        photo = await self.run(self.existing, recipe, class_name, file_name)
        frame = await asyncio.to_thread(read_photo, photo)
        for mark in marks:
            mark.check_within(frame.width, frame.height)
        cells = [(checked_kind(m.kind, file_name), *(f"{px:g}" for px in m.box)) for m in marks]

        def write() -> None:
            with self.changing(recipe) as root:
                name = photo.relative_to(root).as_posix()
                rows = [dict(zip(SHEETS[MARKS], (name, *own), strict=True)) for own in cells]
                _sheet(root, MARKS).rewrite({name}, rows)

        await self.run(write)

    def add(self, recipe: str, class_name: str, file_name: str, content: bytes) -> Path:
        """A different photo of the same name is kept, and the new one is named apart."""
        inside = "/".join(checked_name(part, "photo") for part in file_name.split("/"))
        checked = checked_name(class_name, "class"), inside
        with self.changing(recipe):
            path = _free_place(self._path(recipe, *checked), content)
            write_atomically(path, content)
        return path

    @contextlib.contextmanager
    def changing(self, recipe: str) -> Iterator[Path]:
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


def remove_empty_folders(root: Path, gone: Path) -> None:
    for folder in gone.relative_to(root).parents[:-1]:
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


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


def _names(root: Path) -> list[str]:
    return [photo.relative_to(root).as_posix() for photo in _photos(root)]


def _sheet(root: Path, name: str) -> PhotoSheet:
    return PhotoSheet(root, name, SHEETS[name], _names(root))


def _move_class(folder: Path, to: Path) -> None:
    files = [Path(inside, name) for inside, _, names in os.walk(folder) for name in names]
    _move(folder.parent, to.parent, {file: to.name / file.relative_to(folder) for file in files})


def _move(root: Path, new_root: Path, places: dict[Path, Path]) -> None:
    """Each file goes to its place under the new root, and its rows of the sheets go with it."""
    sheets = [(_sheet(root, name), _sheet(new_root, name)) for name in SHEETS]
    moved = {}
    for file, place in places.items():
        to = new_root / place
        to = file.replace(_free_place(to, file.read_bytes() if to.exists() else b""))
        moved[file.relative_to(root).as_posix()] = to.relative_to(new_root).as_posix()
        remove_empty_folders(root, file)
    for old, new in sheets:
        rows = [row | {"photo": moved[row["photo"]]} for row in old.rows_of(moved)]
        if new_root == root:
            old.rewrite(moved, rows)
        else:
            new.rewrite((), rows)
            old.rewrite(moved, [])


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
