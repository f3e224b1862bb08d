"""An unsorted sack: its pictures wait beside a recipe's photos, and are copied in as named.

The files are the whole state, so a sack outlasts a restart and any panel can go on with it.
"""

import asyncio
import hashlib
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.daemon.service.recipes.photos import RecipePhotos, remove_empty_folders
from sortd.daemon.service.recipes.piece_looks import PieceLooks
from sortd.model.errors import InputError
from sortd.records.answers import Described
from sortd.records.history import NotFoundError
from sortd.settings.saving import write_atomically
from sortd.teaching.folders import NOT_FOR_TESTING
from sortd.teaching.like_pieces import UNNAMED, LikePieces
from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.cutout import CutOut

SACK_FOLDER = ".sack"  # teaching passes over a hidden folder
MOST_IN_A_SACK = 3000  # grouping takes memory by the square of this
_NO_CLASS = ".no-class"  # ends the name of an empty file, beside a piece that belongs in none
_OTHER_PHOTOS_A_CLASS = 20  # enough to guess by


class SackProgress(Described):
    pieces: int
    named: int = Field(description="In groups, or because sortd asked.")
    confirmed: int = Field(description="Drawn at random. Only these count towards a proof.")
    classes: dict[str, int] = Field(description="How many photos each has.")


class PiecesToName(Described):
    pieces: list[str] = Field(description="In random order.")
    guesses: list[str] = Field(description="The recipe's classes, the likeliest first.")


class _Contents(NamedTuple):
    root: Path  # of the recipe's photos
    pieces: list[str]  # in the order in which they are drawn
    photos: dict[str, list[str]]  # by class
    places: dict[str, tuple[str, str]]  # the class and file of each piece that has been named

    def is_confirmed(self, piece: str) -> bool:
        return piece in self.places and self.places[piece][1] == piece

    @property
    def to_draw(self) -> list[str]:
        """Named or not, each piece has the same chance."""
        return [piece for piece in self.pieces if not self.is_confirmed(piece)]


class _Survey(NamedTuple):
    contents: _Contents
    like: LikePieces
    pieces: list[str]  # by row. The recipe's other photos follow.

    def rows(self, pieces: list[str]) -> Array:
        return np.flatnonzero(np.isin(self.pieces, pieces))

    @property
    def unnamed(self) -> Array:
        return self.rows([piece for piece in self.pieces if piece not in self.contents.places])

    def shown(self, rows: Array) -> PiecesToName:
        classes = list(self.contents.photos)
        guessed = [classes[label] for label in self.like.guesses(rows)]
        pieces = [self.pieces[row] for row in rows]
        return PiecesToName(pieces=pieces, guesses=list(dict.fromkeys(guessed + classes)))


class Sacks:
    def __init__(self, folder: RecipeFolder, photos: RecipePhotos, looks: PieceLooks) -> None:
        self._folder, self._photos, self._looks = folder, photos, looks

    def room(self, recipe: str) -> int:
        return MOST_IN_A_SACK - len(self._contents(recipe).pieces)

    def warm(self, piece: CutOut) -> None:
        self._looks.warm(piece)

    def add(self, recipe: str, kept: str, piece: CutOut) -> None:
        sack = self._folder.photos(recipe) / SACK_FOLDER
        self._looks.remember(self._photos.take_kept(kept, sack), piece)

    async def progress(self, recipe: str) -> SackProgress:
        contents = await self._folder.run(self._contents, recipe)
        confirmed = len(contents.pieces) - len(contents.to_draw)
        return SackProgress(
            pieces=len(contents.pieces),
            named=len(contents.places) - confirmed,
            confirmed=confirmed,
            classes={name: len(files) for name, files in contents.photos.items()},
        )

    async def groups(self, recipe: str, of: list[str] | None = None) -> list[PiecesToName]:
        """Of the pieces that have no name yet, or else the two halves of those given."""
        if (survey := await self._survey(recipe)) is None:
            return []
        rows = survey.unnamed if of is None else survey.rows(of)
        if not len(rows):
            return []
        groups = await asyncio.to_thread(survey.like.groups, rows, None if of is None else 2)
        return [survey.shown(group) for group in groups]

    async def guesses(self, recipe: str, pieces: list[str]) -> list[str]:
        survey = await self._survey(recipe)
        return survey.shown(rows).guesses if survey and len(rows := survey.rows(pieces)) else []

    async def question(self, recipe: str, drawn: bool) -> PiecesToName | None:
        """The next piece drawn at random, or else the one whose name would teach most."""
        if (survey := await self._survey(recipe)) is None:
            return None
        if drawn:
            rows = survey.rows(survey.contents.to_draw)[:1]
        elif len(rows := survey.unnamed):
            rows = np.array([await asyncio.to_thread(survey.like.most_telling, rows)])
        return survey.shown(rows) if len(rows) else None

    async def thumbnail(self, recipe: str, piece: str) -> bytes:
        return await self._looks.thumbnail(await self._folder.run(self._path, recipe, piece))

    def name(self, recipe: str, pieces: list[str], class_name: str | None, drawn: bool) -> None:
        """With no class, they are set aside as belonging in none."""
        with self._photos.changing(recipe):
            paths, contents = [self._path(recipe, p) for p in pieces], self._contents(recipe)
            sack = contents.root / SACK_FOLDER
            readable = [p for p in contents.to_draw if not self._looks.is_unusable(sack / p)]
            if drawn and pieces != readable[:1]:
                raise NotNowError("that is not the piece that was drawn", "Look at the next one.")
            for path in paths:
                if contents.is_confirmed(path.name):
                    continue  # on another panel, whose closer look stands
                if class_name is None:
                    write_atomically(path.with_suffix(_NO_CLASS), b"")
                else:
                    file = path.name if drawn else f"{NOT_FOR_TESTING}/{path.name}"
                    copy = self._photos.add(recipe, class_name, file, path.read_bytes())
                    if copy == _copy_of(contents, path.name):
                        continue
                _remove_copy(contents, path.name)

    def take_back(self, recipe: str, pieces: list[str]) -> None:
        with self._photos.changing(recipe):
            paths, contents = [self._path(recipe, p) for p in pieces], self._contents(recipe, True)
            for path in paths:
                path.with_suffix(_NO_CLASS).unlink(missing_ok=True)
                _remove_copy(contents, path.name)

    def empty(self, recipe: str) -> None:
        """The pieces that were named stay among the recipe's photos."""
        if (sack := self._folder.photos(recipe) / SACK_FOLDER).exists():
            try:
                shutil.rmtree(sack)
            except OSError as error:
                cause = f"cannot empty the sack: {error.strerror}"
                raise InputError(cause, "Check the folder's permissions.", str(sack)) from None

    def _path(self, recipe: str, piece: str) -> Path:
        path = self._folder.photos(recipe) / SACK_FOLDER / piece
        if path.name != piece or path.suffix != ".png" or not path.is_file():
            raise NotFoundError("there is no such piece in the sack", where=piece)
        return path

    def _contents(self, recipe: str, with_set_aside: bool = False) -> _Contents:
        self._folder.existing(recipe)
        root, photos = self._folder.photos(recipe), self._photos.by_class(recipe)
        files = {path.name for path in (root / SACK_FOLDER).glob("[!.]*")}
        pieces = {
            name
            for name in files
            if name.endswith(".png") and (with_set_aside or name[:-4] + _NO_CLASS not in files)
        }
        places = {
            piece: (class_name, file)
            for class_name, own in photos.items()
            for file in own
            if (piece := file.removeprefix(f"{NOT_FOR_TESTING}/")) in pieces
        }
        # A hash is as good as a shuffle, and the same after a restart.
        drawn = sorted(pieces, key=lambda piece: hashlib.sha256(piece.encode()).digest())
        return _Contents(root, drawn, photos, places)

    async def _survey(self, recipe: str) -> _Survey | None:
        contents = await self._folder.run(self._contents, recipe)
        return await asyncio.to_thread(self._surveyed, contents)

    def _surveyed(self, contents: _Contents) -> _Survey | None:
        root, classes = contents.root, list(contents.photos)
        labels = dict.fromkeys((root / SACK_FOLDER / piece for piece in contents.pieces), UNNAMED)
        for piece, (class_name, _) in contents.places.items():
            labels[root / SACK_FOLDER / piece] = classes.index(class_name)
        for label, (class_name, files) in enumerate(contents.photos.items()):
            others = [file for file in files if Path(file).name not in contents.places]
            labels |= {root / class_name / file: label for file in others[:_OTHER_PHOTOS_A_CLASS]}
        features = self._looks.features(list(labels))
        pieces = [path.name for path in features if path.parent.name == SACK_FOLDER]
        if not pieces:
            return None
        rows, known = np.array([*features.values()]), np.array([labels[p] for p in features])
        return _Survey(contents, LikePieces(rows, self._looks.spreads, known), pieces)


def _copy_of(contents: _Contents, piece: str) -> Path | None:
    return contents.root.joinpath(*contents.places[piece]) if piece in contents.places else None


def _remove_copy(contents: _Contents, piece: str) -> None:
    """The sack still has the picture itself."""
    if copy := _copy_of(contents, piece):
        copy.unlink(missing_ok=True)
        remove_empty_folders(contents.root, copy)
