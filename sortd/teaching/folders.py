"""A folder of photos as people fill it: a sub-folder for each class, and strays among them."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse, pairwise
from pathlib import Path

from sortd.model.errors import InputError
from sortd.model.slabs import CLEAR_KINDS
from sortd.photos.files import SUFFIXES
from sortd.settings.mistakes import folded
from sortd.teaching.groups import read_groups
from sortd.teaching.marks import PhotoMark, read_marks

BACKGROUND = "background"  # the folder for pictures of the empty machine, which is no class
MAX_PHOTOS = 100_000
MAX_CLASSES = 250
MAX_DEPTH = 8
NOT_FOR_TESTING = (
    "not-for-testing"  # a class's sub-folder, of photos that were chosen by their looks
)
# Left out in silence, a phone's photos would be missed only when the sorting came out poor.
_OTHER_PICTURES = frozenset(
    {".heic", ".heif", ".webp", ".avif", ".gif", ".jfif", ".jxl", ".dng", ".cr2", ".nef", ".psd"}
)
_SYSTEM_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin", "system volume information"})
_TRAINING_SPLITS = frozenset({"train", "training"})
_SPLITS = _TRAINING_SPLITS | {"val", "valid", "validation", "dev", "eval", "test", "testing"}


@dataclass(frozen=True)
class PhotoFolder:
    root: Path
    classes: list[str]
    photos: list[str]  # from the root, with forward slashes
    labels: list[int]  # indices into `classes`
    groups: list[str | None]  # from groups.csv
    notes: list[str]  # what was passed over
    marks: dict[str, list[PhotoMark]] = field(default_factory=dict)  # by photo
    empty: list[str] = field(default_factory=list)  # the pictures in `BACKGROUND`

    @property
    def paths(self) -> list[Path]:
        return [self.root / photo for photo in self.photos]

    def digest(self) -> str:
        """Changes when a photo comes, goes, moves, is regrouped or marked, but not by copying."""
        sizes = [path.stat().st_size for path in self.paths]
        listing: list[object] = list(zip(self.photos, sizes, self.groups, strict=True))
        marks = ((photo, *mark[:2]) for photo, own in self.marks.items() for mark in own)
        listing += sorted(mark for mark in marks if mark[1] not in CLEAR_KINDS)
        listing += [(photo, (self.root / photo).stat().st_size) for photo in self.empty]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()


def is_for_testing(photo: str) -> bool:
    return NOT_FOR_TESTING not in map(folded, photo.split("/")[1:-1])


def read_folder(root: Path) -> PhotoFolder:
    if not root.is_dir():
        raise InputError(
            "there is no such folder of photos",
            "give a folder that holds one sub-folder of photos for each class",
            str(root),
        )
    photos, notes, broken_links = _search(root)
    if broken_links:  # each may stand for a whole class
        raise InputError(
            _on_broken_links(broken_links), "bring their files back, or remove the links", str(root)
        )
    names = [photo.relative_to(root).as_posix() for photo in photos if photo.parent != root]
    if loose := len(photos) - len(names):
        notes.append(f"{loose} photos lie outside the class folders, and are left out")
    empty = [name for name in names if folded(name.partition("/")[0].strip()) == BACKGROUND]
    every_name, names = names, list(filterfalse(set(empty).__contains__, names))
    # macOS writes accented names decomposed, and a recipe is typed with them composed.
    class_names = [unicodedata.normalize("NFC", name.partition("/")[0]).strip() for name in names]
    classes = sorted(set(class_names))
    _check_classes(root, classes, notes)
    if len(classes) == 1 and len({Path(name).parent for name in names}) > 1:
        notes.append(
            f'"{classes[0]}" is the only class. If its sub-folders are classes, give that folder'
        )
    groups, group_notes = read_groups(root, names)
    labels = [classes.index(name) for name in class_names]
    marks = read_marks(root, every_name)
    return PhotoFolder(root, classes, names, labels, groups, notes + group_notes, marks, empty)


def _check_classes(root: Path, classes: list[str], notes: list[str]) -> None:
    if not classes:
        raise InputError(
            "; ".join(["no sub-folder here holds a JPEG, PNG, BMP or TIFF photo", *notes]),
            "make one sub-folder for each class, and put its photos there",
            str(root),
        )
    splits = [name for name in classes if folded(name) in _SPLITS]
    training = [name for name in splits if folded(name) in _TRAINING_SPLITS]
    if training and (len(splits) > 1 or len(classes) == 1):
        raise InputError(
            f"the folders here ({', '.join(splits)}) are a data set's splits, and not classes",
            f"give one split, such as {root / training[0]}, with a sub-folder for each class",
            str(root),
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{len(classes)} sub-folders hold photos, and the limit is {MAX_CLASSES} classes",
            "give the folder that holds one sub-folder for each class",
            str(root),
        )
    for name, following in pairwise(sorted(classes, key=folded)):
        if folded(name) == folded(following):
            cause = f'the folders "{name}" and "{following}" name the same class'
            raise InputError(cause, "merge them, or rename one", str(root))


def find_photos(root: Path) -> tuple[list[Path], list[str]]:
    """Every photo under a folder in order of name, and notes on pictures that were passed over."""
    photos, notes, broken_links = _search(root)
    return photos, notes + ([_on_broken_links(broken_links)] if broken_links else [])


def _is_broken_link(path: Path | os.DirEntry[str]) -> bool:
    # `Path.exists` would raise if the target is in a folder that cannot be entered.
    return path.is_symlink() and not os.path.exists(path)  # noqa: PTH110


def _on_broken_links(links: list[Path]) -> str:
    return f"{len(links)} links lead to nothing, such as {links[0]} to {links[0].readlink()}"


def _search(root: Path) -> tuple[list[Path], list[str], list[Path]]:
    """The photos, notes on other pictures, and the links whose targets are missing."""
    photos, unread, broken_links = [], [], []
    for path in _files(root, root, MAX_DEPTH):
        if _is_broken_link(path):
            broken_links.append(path)
        elif path.suffix.lower() in SUFFIXES:
            photos.append(path)
        elif path.suffix.lower() in _OTHER_PICTURES:
            unread.append(path)
        if len(photos) > MAX_PHOTOS:
            raise InputError(f"there are over {MAX_PHOTOS:,} photos", "use fewer", str(root))
    notes = [
        f"{len(unread)} pictures, such as {first}, are left out: save them as JPEG or PNG"
        for first in unread[:1]
    ]
    return photos, notes, broken_links


def _files(root: Path, folder: Path, depth_left: int) -> Iterator[Path]:
    if depth_left < 0:
        raise InputError(
            f"folders are nested over {MAX_DEPTH} deep at {folder.relative_to(root)}",
            "move the photos up, or remove the link that leads in a circle",
            str(root),
        )
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        cause = f"cannot list the folder: {error.strerror}"
        raise InputError(cause, "check its permissions", str(folder)) from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
            continue
        if re.search("[\udc80-\udcff]", entry.name):
            cause = f"the name {os.fsencode(entry.name)!r} is not UTF-8"
            raise InputError(cause, "rename it", str(folder))
        if _is_broken_link(entry):
            yield Path(entry.path)
        elif entry.is_dir():
            yield from _files(root, Path(entry.path), depth_left - 1)
        elif entry.is_file():
            yield Path(entry.path)
