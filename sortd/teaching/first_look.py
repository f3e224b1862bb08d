"""A look at some of the photos, which settles how all of them are to be cut out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.recipes.models import model_path, read_model, reading
from sortd.recipes.sorters import optics_as_taught
from sortd.teaching.folders import BACKGROUND, PhotoFolder, read_folder
from sortd.teaching.marks import PhotoMark
from sortd.teaching.sheets import sheet_in
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import SMALL_WORKING_AREA_PX, WORKING_AREA_PX, Optics
from sortd.vision.imaging.scenery import Backdrop
from sortd.vision.methods.registry import Method
from sortd.vision.scenes.learner import Trial, learn_scene
from sortd.vision.scenes.views import Photo, some_of

_PHOTOS, _MARKED_PHOTOS, _EMPTY_PHOTOS = 64, 24, 16
_LONGEST_SIDE_PX = 800  # so many large photos would not fit in memory
_SMALL_AREA_PX = WORKING_AREA_PX / 4  # enlarged twice, such a piece has nothing at the finest scale
_SHOW_THE_SCENE = (
    f"look at them with `sortd find --draw`, and put pictures of the empty machine in "
    f'"{BACKGROUND}", or tap piece and background in a few photos'
)


class FirstLook(NamedTuple):
    method: Method
    optics: Optics
    notes: list[str]


def first_look(folder: PhotoFolder, method: Method, optics: Optics) -> FirstLook:
    if method.product != "nugget":
        unused = f'the pictures in "{BACKGROUND}" are left out: slabs need a plain belt'
        return FirstLook(method, optics, [unused] if folder.empty else [])
    photos = _sample(folder.paths, _marks_of(folder), [folder.root / each for each in folder.empty])
    trial = learn_scene(photos, optics)
    optics = replace(optics, scenery=trial.scenery)
    if method.small_blocks and 0 < trial.area_px <= _SMALL_AREA_PX:
        # Pieces with few pixels are described at a smaller size, in a third of the time.
        method = method.with_blocks(method.small_blocks)
        optics = replace(optics, working_area_px=SMALL_WORKING_AREA_PX)
    return FirstLook(method, optics, _notes(trial))


def optics_to_find(
    given: list[Path], paths: list[Path], recipe_path: Path | None, optics: Optics
) -> tuple[Optics, list[str]]:
    """With the scene of the recipe's model or, if there is none, of the photos themselves."""
    if recipe_path and (path := model_path(recipe_path)).exists():
        with reading(path):
            return optics_as_taught(optics, read_model(path)), []
    marks: dict[Path, list[PhotoMark]] = {}
    for root in given:
        if root.is_dir() and sheet_in(root, "marks.csv"):
            marks |= _marks_of(read_folder(root))
    empty = [path for path in paths if path.parent.name.lower() == BACKGROUND]
    if not (photos := _sample(sorted(set(paths) - set(empty)), marks, empty)):
        return optics, []
    trial = learn_scene(photos, optics, distrusts_squares=True)
    return replace(optics, scenery=trial.scenery), _notes(trial) if trial.scenery else []


def _marks_of(folder: PhotoFolder) -> dict[Path, list[PhotoMark]]:
    return {folder.root / photo: marks for photo, marks in folder.marks.items()}


def _sample(
    paths: Sequence[Path], marks: Mapping[Path, list[PhotoMark]], empty: Sequence[Path]
) -> list[Photo]:
    """Empty if none that shows a piece can be read. The full reading says why one cannot."""
    marked = some_of([path for path in paths if path in marks], _MARKED_PHOTOS)
    photos = []
    for path in dict.fromkeys([*marked, *some_of(paths, _PHOTOS)]):
        with suppress(InputError):
            photos.append(_reduced(read_photo(path), marks.get(path, [])))
    bare = [_reduced(read_photo(path), []) for path in some_of(empty, _EMPTY_PHOTOS) if photos]
    return photos + [photo._replace(is_empty=True) for photo in bare]


def _reduced(frame: Frame, marks: list[PhotoMark]) -> Photo:
    zoom = min(1.0, _LONGEST_SIDE_PX / max(frame.width, frame.height))
    if zoom < 1:
        size = max(1, round(frame.width * zoom)), max(1, round(frame.height * zoom))
        bgr = cv2.resize(frame.bgr(), size, interpolation=cv2.INTER_AREA)
        frame = Frame(bgr, belt_colour=frame.belt_colour)
    on_piece, on_background = (
        [np.multiply(mark.box, zoom) for mark in marks if mark.kind == kind]
        for kind in ("piece", BACKGROUND)
    )
    return Photo(frame, on_piece, on_background, zoom=zoom)


def _notes(trial: Trial) -> list[str]:
    notes = []
    if trial.scenery:
        how = "as it lies in the view" if isinstance(trial.scenery, Backdrop) else "by its colours"
        notes.append(f"the background is learned {how}: check it with `sortd find --draw`")
    # Beads and tablets have one outline by nature.
    if trial.is_one_shape and not trial.is_round:
        notes.append(f"most photos give the same outline, as the machine would: {_SHOW_THE_SCENE}")
    elif trial.has_fixture:
        notes.append(f"many photos have a second outline, as of the machine: {_SHOW_THE_SCENE}")
    if trial.missed_taps:
        notes.append(
            f"the outlines go against {trial.missed_taps} of {trial.taps} taps on piece and "
            "background: look at them with `sortd find --draw`"
        )
    if trial.filled_empties:
        notes.append(
            f'something is outlined in {trial.filled_empties} of the pictures in "{BACKGROUND}": '
            "check that they are empty, and from the same camera"
        )
    return notes
