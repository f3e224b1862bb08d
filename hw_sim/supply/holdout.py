"""Splits a folder of real photographs, so that no piece is both taught and fed."""

import csv
import hashlib
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

from hw_sim.errors import BadInput

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"})
FED_SHARE = 0.25
MAX_PHOTOS = 100_000


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    name: str  # from the folder, with forward slashes
    class_name: str
    group: str  # the same for photos of one piece, and for copies of one file


def split(root: Path, seed: int) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """The photos to teach on, and those to feed. Every class keeps some to teach on."""
    photos = _photos(root)
    by_group = defaultdict(list)
    for photo in photos:
        by_group[photo.group].append(photo)
    groups = list(by_group.values())
    Random(seed).shuffle(groups)
    totals = Counter(photo.class_name for photo in photos)
    held: Counter[str] = Counter()
    taught, fed = [], []
    for group in groups:
        sizes = Counter(photo.class_name for photo in group)
        wanted = all(held[name] < FED_SHARE * totals[name] for name in sizes)
        if wanted and all(held[name] + size < totals[name] for name, size in sizes.items()):
            held += sizes
            fed += group
        else:
            taught += group
    if not fed:
        raise BadInput(
            f"{root}: no photo can be held back from teaching",
            "Give a class photos of at least two different pieces: one to teach on, one to feed.",
        )
    return taught, fed


def class_names(root: Path) -> set[str]:
    return {_class_of(path.relative_to(root).as_posix()) for path in _paths(root)}


def _class_of(name: str) -> str:
    return unicodedata.normalize("NFC", name.partition("/")[0]).strip()


def _paths(root: Path) -> list[Path]:
    paths = [
        path
        for folder in (sorted(root.iterdir()) if root.is_dir() else ())
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(root).parts)
    ]
    if not 0 < len(paths) <= MAX_PHOTOS:
        raise BadInput(
            f"{root}: found {len(paths):,} photos in class folders",
            f"Give a folder with one sub-folder of photos for each class, {MAX_PHOTOS:,} at most.",
        )
    return paths


def _photos(root: Path) -> list[LabelledPhoto]:
    paths = _paths(root)
    names = [path.relative_to(root).as_posix() for path in paths]
    listed = _listed_groups(root, names)
    leader: dict[str, str] = {}

    def lead(key: str) -> str:
        while key in leader:
            key = leader[key]
        return key

    digests = [hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in paths]
    for name, digest in zip(names, digests, strict=True):
        if name in listed and (own := lead(digest)) != (shared := lead(f"group {listed[name]}")):
            leader[own] = shared
    return [
        LabelledPhoto(path, name, _class_of(name), lead(digest))
        for path, name, digest in zip(paths, names, digests, strict=True)
    ]


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).replace("\\", "/")


def _listed_groups(root: Path, names: list[str]) -> dict[str, str]:
    path = next((each for each in root.iterdir() if each.name.lower() == "groups.csv"), None)
    if path is None:
        return {}
    known_as = defaultdict(list)
    for name in names:
        known_as[_folded(name)].append(name)
        known_as[_folded(name).rpartition("/")[2]].append(name)
    groups: dict[str, str] = {}
    strays = []
    for line, photo, group in _rows(path):
        groups |= dict.fromkeys(known_as[photo], group)
        strays += [] if known_as[photo] else [f'{path}:{line}: there is no photo "{photo}"']
    # The row may be a misspelling of a photo with no group, which could then be taught and fed.
    if strays and len(groups) < len(names):
        raise BadInput(strays[0], "Correct the name, or delete the row.")
    return groups


def _rows(path: Path) -> list[tuple[int, str, str]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        for delimiter in ",;\t":
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            header = next((row for row in map(_cells, reader) if {"photo", "group"} <= {*row}), [])
            rows = [(reader.line_num, dict(zip(header, _cells(r), strict=False))) for r in reader]
            if header:
                return [
                    (line, row["photo"].removeprefix("./"), row["group"])
                    for line, row in rows
                    if row.get("photo") and row.get("group")
                ]
    except (UnicodeDecodeError, csv.Error) as error:
        raise BadInput(f"{path}: {error}", "Save it as CSV UTF-8.") from None
    raise BadInput(f"{path}:1: no row names the columns", 'Begin with the row "photo,group".')


def _cells(row: list[str]) -> list[str]:
    return [_folded(cell) for cell in row]
