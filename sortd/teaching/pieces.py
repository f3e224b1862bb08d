"""A folder of photos, cut out and described by the code that the line uses."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sortd.model.errors import InputError
from sortd.photos.line_notes import optics_for_photo
from sortd.photos.reading import read_photo
from sortd.settings.camera import Region
from sortd.teaching import duplicates
from sortd.teaching.cores import on_every_core
from sortd.teaching.duplicates import copies, merge_groups
from sortd.teaching.folders import PhotoFolder
from sortd.teaching.marks import PhotoMark
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import CutOut, Rejection, cut_out
from sortd.vision.slabs.viewer import PicturedSlab, SlabViewer
from sortd.vision.sorter import light_colour

_WORTH_PROCESSES = 3000  # photos
_SHOW_ONE_PIECE = "check the product (nugget or slab), and show each piece alone on a plain ground"


class _Piece(NamedTuple):
    features: Any
    size_px: float
    fingerprint: Array
    belt_colour: Colour | None
    slab: PicturedSlab | None


@dataclass(frozen=True)
class Pieces:
    """A row for each photo that showed a piece."""

    folder: PhotoFolder
    photos: Array
    labels: Array
    groups: Array  # from groups.csv, joined up wherever photos are copies
    features: list[Any]
    size_px: Array
    fingerprints: Array
    belt_colour: list[float] | None
    unusable: dict[str, str]  # the other photos, each with its reason
    notes: list[str]
    variants: list[list[Array]] | None = None  # the features of altered pictures, to learn from
    slabs: list[PicturedSlab] = field(default_factory=list)  # if they were viewed whole

    @property
    def counts(self) -> list[int]:
        return list(np.bincount(self.labels, minlength=len(self.folder.classes)).tolist())

    def studied(self, studies: list[list[Array]]) -> "Pieces":
        """The same pieces, with what `Method.study` gave for each."""
        features, variants = [study[0] for study in studies], [study[1:] for study in studies]
        return replace(self, features=features, variants=variants)

    def check_teachable(self) -> None:
        classes, root = self.folder.classes, str(self.folder.root)
        if 0 in self.counts:
            raise InputError(
                f'no photo of "{classes[self.counts.index(0)]}" shows one whole piece '
                f"({_tally(self.unusable)})",
                _SHOW_ONE_PIECE,
                root,
            )


def describe_photos(
    folder: PhotoFolder,
    product: str,
    describe: Callable[[CutOut], Any],
    optics: Optics,
    patch: Region | None = None,
    fingerprint: Callable[[CutOut], Array] = duplicates.fingerprint,
    viewer: SlabViewer | None = None,
    taught_belt: Colour | None = None,
) -> Pieces:
    """`taught_belt` is that of the model that will judge them, if there is one yet."""
    look = partial(
        _look,
        product=product,
        describe=describe,
        optics=optics,
        patch=patch,
        fingerprint=fingerprint,
        viewer=viewer,
        taught_belt=taught_belt,
    )
    many = len(folder.photos) > _WORTH_PROCESSES
    marked = [(folder.root / photo, folder.marks.get(photo, [])) for photo in folder.photos]
    seen = list(on_every_core(look, marked, "Reading photos", processes=many))
    unusable = {folder.photos[row]: why for row, why in enumerate(seen) if isinstance(why, str)}
    rows = np.array([row for row, piece in enumerate(seen) if isinstance(piece, _Piece)], int)
    pieces = [piece for piece in seen if isinstance(piece, _Piece)]
    if not pieces:
        raise InputError(
            f"no photo shows one whole {product} ({_tally(unusable)})",
            _SHOW_ONE_PIECE,
            str(folder.root),
        )
    photos, labels = np.array(folder.photos)[rows], np.array(folder.labels)[rows]
    prints = np.array([piece.fingerprint for piece in pieces])
    pairs = copies(prints, prints)
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)
    colours = [piece.belt_colour for piece in pieces if piece.belt_colour]
    return Pieces(
        folder,
        photos,
        labels,
        merge_groups([folder.groups[row] for row in rows], pairs),
        [piece.features for piece in pieces],
        np.array([piece.size_px for piece in pieces], np.float32),
        prints,
        np.median(colours, axis=0).tolist() if colours else None,
        unusable,
        folder.notes + _notes(unusable, photos[pairs], labels[pairs]),
        slabs=[piece.slab for piece in pieces if piece.slab],
    )


def _look(
    photo: tuple[Path, list[PhotoMark]],
    product: str,
    describe: Callable[[CutOut], Any],
    optics: Optics,
    patch: Region | None,
    fingerprint: Callable[[CutOut], Array],
    viewer: SlabViewer | None,
    taught_belt: Colour | None,
) -> _Piece | str:
    path, marks = photo
    frame, optics = read_photo(path), optics_for_photo(path, optics, taught_belt)
    for mark in marks:
        mark.check_within(frame.width, frame.height)
    found = viewer.slab_of(frame, describe, optics) if viewer else cut_out(frame, product, optics)
    slab = found if isinstance(found, PicturedSlab) else None
    piece = found.seen.piece if isinstance(found, PicturedSlab) else found
    if isinstance(piece, Rejection):
        return piece.reason.value
    outline_px = piece.outline * np.array([frame.width, frame.height], np.float32)
    size_px = max(cv2.minAreaRect(outline_px)[1]) + piece.scale
    features = slab.seen.features if slab else describe(piece)
    if (light := light_colour(frame, piece, patch)) and optics.gains:
        blue, green, red = np.multiply(light, optics.gains).tolist()
        light = blue, green, red
    return _Piece(
        features, size_px, fingerprint(piece), light, slab and slab.without_pixels(bool(marks))
    )


def _notes(unusable: dict[str, str], copied: Array, copied_labels: Array) -> list[str]:
    notes = []
    if unusable:
        notes.append(
            f"{len(unusable)} photos show no whole piece alone and are left out "
            f"({_tally(unusable)}), such as {next(iter(unusable))}"
        )
    if len(copied):
        notes.append(
            f"{len(set(copied[:, 1]))} photos are copies of others and are tested together with "
            f"them, such as {' and '.join(copied[0])}"
        )
    if len(torn := copied[copied_labels[:, 0] != copied_labels[:, 1]]):
        notes.append(f"the same picture is in two classes: {' and '.join(torn[0])}")
    return notes


def _tally(unusable: dict[str, str]) -> str:
    return ", ".join(f"{count} {why}" for why, count in Counter(unusable.values()).most_common())
