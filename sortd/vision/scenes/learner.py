"""Tries a plain belt, a backdrop and a palette on some photos, and keeps what outlines best."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import Optics
from sortd.vision.imaging.scenery import Backdrop, Scenery
from sortd.vision.scenes.backdrops import learn_backdrop
from sortd.vision.scenes.palettes import SAME_SHAPE, learn_palette, with_guessed_pieces
from sortd.vision.scenes.views import Photo, View, sameness, some_of, squareness, view_of, view_size
from sortd.vision.segment.cutout import CutOut, cut_out, cut_out_all, outline_px

_FEWEST_TO_COMPARE = 6  # photos
_TRIED_PHOTOS = 20
_CROWD = 3  # whole pieces
_GOOD_ENOUGH = 0.85  # of the photos
_CONVINCING = 0.7  # what a scene that nobody pointed out must reach
_PLAINLY_BETTER = 0.1
_MACHINE_WORTH = 0.3  # identical parts have one outline too, so it is not worthless
_FIXTURE_WORTH = 0.7
_FIXED_SHARE = 0.6  # of the photos, in which a part of the machine is outlined in one place
_SLIVER = 0.35  # of the piece's thickness
_SLIVERED_SHARE = 0.2  # of the photos
_SAME_PLACE = 0.8  # intersection over union of two boxes
_SAME_AREA = 0.7
_WINDOW = 0.86  # squareness
_ROUND = 0.85  # of the smallest circle around an outline


class Trial(NamedTuple):
    """How the photos come out under one scenery."""

    scenery: Scenery | None
    whole: float  # the share of photos with a whole piece
    area_px: float  # of the usual piece, or 0
    is_one_shape: bool  # the outline is the same in most
    is_round: bool
    has_fixture: bool  # a part of the machine is outlined beside the piece
    missed_taps: int
    taps: int
    filled_empties: int  # empty pictures in which something is outlined
    empties: int

    @property
    def merit(self) -> float:
        worth = _MACHINE_WORTH if self.is_one_shape else _FIXTURE_WORTH if self.has_fixture else 1
        wrong = self.missed_taps / max(1, self.taps) + self.filled_empties / max(1, self.empties)
        return worth * self.whole - wrong


def learn_scene(photos: Sequence[Photo], optics: Optics, distrusts_squares: bool = False) -> Trial:
    """`distrusts_squares` takes an oblong outline for a window, where few photos can't show it."""
    marked = [photo for photo in photos if photo.is_empty or photo.on_piece or photo.on_background]
    others = [photo for photo in photos if not any(photo is each for each in marked)]
    tried = marked + some_of(others, _TRIED_PHOTOS)
    best = _tried(tried, optics, None, distrusts_squares)
    is_shown = bool(best.missed_taps or best.empties)
    if not photos or (best.merit >= _GOOD_ENOUGH and not is_shown):
        return best
    for scenery, is_guess in _candidates(photos, optics):
        trial = _tried(tried, optics, scenery, distrusts_squares)
        if best.is_one_shape and trial.area_px > _SAME_AREA * best.area_px > 0:
            trial = trial._replace(is_one_shape=True)  # the same pocket, more raggedly outlined
        if is_guess:
            is_better = trial.merit >= max(_CONVINCING, best.merit + _PLAINLY_BETTER)
        else:
            is_better = trial.merit > best.merit or (trial.merit == best.merit and not best.scenery)
        best = trial if is_better else best
        if best.merit >= _GOOD_ENOUGH and not best.missed_taps:
            break
    return best


def _candidates(photos: Sequence[Photo], optics: Optics) -> Iterator[tuple[Scenery, bool]]:
    """The cheapest to use first, each with whether it is a guess."""
    size = view_size(photos[0].frame)
    views = [view_of(photo, optics, size) for photo in photos]
    is_one_view = all(view_size(photo.frame) == size for photo in photos)
    if is_one_view and (backdrop := learn_backdrop(views)):
        yield backdrop, not any(view.is_empty for view in views)
    is_tapped = any(view.piece.any() for view in views)
    if is_tapped and (palette := learn_palette([_with_border(view) for view in views])):
        yield palette, False
    is_shown = is_tapped or any(view.is_empty for view in views)
    may_guess = is_shown or len({(p.frame.width, p.frame.height) for p in photos}) == 1
    guessed = with_guessed_pieces(views) if may_guess else None
    if guessed and (palette := learn_palette(guessed)):
        yield palette, True


def _with_border(view: View) -> View:
    border = np.ones_like(view.background)
    border[1:-1, 1:-1] = False
    return view._replace(background=view.background | border & ~view.piece)


def _tried(
    photos: Sequence[Photo], optics: Optics, scenery: Scenery | None, distrusts_squares: bool
) -> Trial:
    mains, areas_px, boxes = [], [], []
    missed_taps = filled_empties = sound = slivered = 0
    for photo in photos:
        patch_px = optics.patch_px and (
            photo.zoom * optics.patch_px[0],
            photo.zoom * optics.patch_px[1],
        )
        its_optics = replace(optics, scenery=scenery, patch_px=patch_px)
        pieces = cut_out_all(photo.frame, "nugget", its_optics).pieces
        if photo.is_empty:
            filled_empties += bool(pieces)
            continue
        outlines = [outline_px(piece, photo.frame) for piece in pieces]
        boxes.append(np.reshape([cv2.boundingRect(each) for each in outlines], (-1, 4)))
        missed_taps += _missed_taps(photo, outlines)
        main = pieces[0] if len(pieces) == 1 else cut_out(photo.frame, "nugget", its_optics)
        if isinstance(main, CutOut):
            mains.append(outline_px(main, photo.frame))
            areas_px.append(main.place.area_px / photo.zoom**2)
            slivered += any(_is_sliver(each, mains[-1]) for each in outlines)
        is_crowd = sum(isinstance(piece, CutOut) for piece in pieces) >= _CROWD
        # A bare belt is no ground for a guess, which would make a piece of a gleam.
        sound += isinstance(main, CutOut) or (not scenery and (is_crowd or not pieces))
    if len(mains) >= _FEWEST_TO_COMPARE:
        is_one_shape = sameness(mains) > SAME_SHAPE
    else:
        is_one_shape = distrusts_squares and all(squareness(each) > _WINDOW for each in mains)
    # A pocket that has moved from its place in a backdrop leaves slivers along its edges.
    has_moved = isinstance(scenery, Backdrop) and slivered > _SLIVERED_SHARE * len(boxes)
    return Trial(
        scenery,
        whole=sound / max(1, len(boxes)),
        area_px=float(np.median(areas_px)) if areas_px else 0.0,
        is_one_shape=is_one_shape and bool(mains),
        is_round=bool(mains and np.median([_roundness(each) for each in mains]) > _ROUND),
        has_fixture=has_moved or (len(boxes) >= _FEWEST_TO_COMPARE and _has_fixture(boxes)),
        missed_taps=missed_taps,
        taps=sum(len(photo.on_piece) + len(photo.on_background) for photo in photos),
        filled_empties=filled_empties,
        empties=len(photos) - len(boxes),
    )


def _missed_taps(photo: Photo, outlines: Sequence[Array]) -> int:
    def is_outlined(x: float, y: float, width: float, height: float) -> bool:
        middle = x + width / 2, y + height / 2
        return any(cv2.pointPolygonTest(outline, middle, False) >= 0 for outline in outlines)

    lost = sum(not is_outlined(*tap) for tap in photo.on_piece)
    return lost + sum(is_outlined(*tap) for tap in photo.on_background)


def _has_fixture(boxes: Sequence[Array]) -> bool:
    """Whether most photos have a second outline in a place where most others have it too."""
    crowded = [own for own in boxes if len(own) > 1]
    for box in (box for own in crowded[:3] for box in own[:20]):
        times = sum(_overlaps(box, own).max() > _SAME_PLACE for own in crowded)
        if times >= _FIXED_SHARE * len(boxes):
            return True
    return False


def _is_sliver(outline: Array, piece: Array) -> bool:
    """Longer than the piece, and far thinner."""
    around, piece_around = cv2.arcLength(outline, True), cv2.arcLength(piece, True)
    is_thin = cv2.contourArea(outline) * piece_around < _SLIVER * cv2.contourArea(piece) * around
    return is_thin and around > piece_around


def _overlaps(box: Array, boxes: Array) -> Array:
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    sides = np.minimum(ends, box[:2] + box[2:]) - np.maximum(starts, box[:2])
    both = sides.clip(0).prod(axis=1)
    return np.asarray(both / (box[2:].prod() + boxes[:, 2:].prod(axis=1) - both))


def _roundness(outline: Array) -> float:
    return cv2.contourArea(outline) / (np.pi * cv2.minEnclosingCircle(outline)[1] ** 2 + 1)
