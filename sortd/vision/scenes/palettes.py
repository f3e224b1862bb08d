"""Learns which colours are the pieces' and which the machine's, from taps or from shape alone."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.ndimage import gaussian_filter

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.scenery import COLOUR_CELLS, UNDECIDED, Palette, colour_cells, tidied
from sortd.vision.scenes.views import (
    View,
    is_whole_piece,
    largest_blob,
    sameness,
    some_of,
    squareness,
    usual_belt_colour,
)
from sortd.vision.segment.masks import without_specks
from sortd.vision.segment.outlines import diameter_of, filled, solidity_of

SAME_SHAPE = 0.92
_SQUARE = 0.9
_EDGE_STEP = 1.6  # times the steps within the piece
_ROUNDS = 4
_SPREADS = ((0.7, 1.0), (1.8, 0.05), (4.0, 0.003))  # in cells, and the weight of each
_UNSEEN = 1e-8  # a colour this far from all of the background's is a piece's
_SUREST = 3.0  # in log odds
_ODD_WEIGHT = 0.15
_INNER_RIM, _OUTER_RIM = 0.09, 0.03  # of a piece's diameter: so near its outline may be either
_GROUPS = 8
_TINT_WEIGHT = 4.0  # of Lab's a and b against L, when colours are grouped
_TRIED_VIEWS = 12
_SMALLEST_SHARE = 0.01  # of the view
_PART_SHARE = 0.4  # of the usual area: a smaller blob may be only the pale part of a piece
_FIRST_DIAMETER = 0.15  # of the view's width, until pieces have been found


def learn_palette(views: Sequence[View]) -> Palette | None:
    """Outlines the pieces by what is known, learns from the plausible outlines, and repeats."""
    belt_colour = usual_belt_colour(views)
    cells = [colour_cells(view.relit(belt_colour)) for view in views]
    known = [(view.piece, view.background) for view in views]
    labels, diameter_px = known, _FIRST_DIAMETER * views[0].bgr.shape[1]
    for _ in range(_ROUNDS):
        odds = _odds(cells, labels)
        blobs = [
            None if view.is_empty else _piece_in(tidied(odds.take(its), diameter_px))
            for view, its in zip(views, cells, strict=True)
        ]
        if not (areas := [cv2.contourArea(blob) for blob in blobs if blob is not None]):
            return None
        diameter_px = diameter_of(float(np.median(areas)))
        least_area = _PART_SHARE * np.median(areas)
        labels = [
            given
            if blob is None or cv2.contourArea(blob) < least_area
            else _labels(blob, odds.take(its), diameter_px, *given)
            for blob, its, given in zip(blobs, cells, known, strict=True)
        ]
    diameter = np.array(diameter_px / views[0].bgr.shape[1])
    return Palette(_odds(cells, labels), diameter, belt_colour)


def with_guessed_pieces(views: Sequence[View]) -> list[View] | None:
    """Tries each set of the common colours as the pieces', for one rounded blob in every view."""
    tried = some_of([view for view in views if not view.is_empty], _TRIED_VIEWS)
    groups = _colour_groups(tried)
    sets = [each for size in range(1, _GROUPS - 1) for each in combinations(range(_GROUPS), size)]
    halved = [np.ascontiguousarray(each[::2, ::2]) for each in groups]
    steps = [_steps(view.bgr) for view in tried]
    merits = [_merit(halved, steps, chosen) for chosen in sets]
    if not max(merits):
        return None
    guessed = []
    for view, its_groups in zip(tried, groups, strict=True):
        mask = _mask_of(its_groups, sets[int(np.argmax(merits))])
        if (blob := _piece_in(mask)) is not None:
            diameter_px = diameter_of(cv2.contourArea(blob))
            piece, background = _labels(blob, mask, diameter_px, view.piece, view.background)
            guessed.append(view._replace(piece=piece, background=background))
    return guessed + [view for view in views if not any(view is each for each in tried)]


def _odds(cells: Sequence[Array], labels: Sequence[tuple[Array, Array]]) -> Array:
    piece, background = (
        np.array([_shares(its[mask]) for its, mask in zip(cells, masks, strict=True)])
        for masks in zip(*labels, strict=True)
    )
    # One odd piece among many must still count for much: the odd ones are what is sorted out.
    piece = _spread(np.maximum(_mean(piece), _ODD_WEIGHT * piece.max(axis=0)))
    background = _spread(_mean(background))
    log_odds = np.log((piece + _UNSEEN) / (background + _UNSEEN / 100)) / _SUREST
    return np.asarray(np.rint(UNDECIDED + 127 * log_odds.clip(-1, 1)), np.uint8).ravel()


def _shares(cells: Array) -> Array:
    counts = np.bincount(cells, minlength=np.prod(COLOUR_CELLS)).reshape(COLOUR_CELLS)
    return (counts / max(1, len(cells))).astype(np.float32)


def _mean(shares: Array) -> Array:
    """Over the views that have any."""
    return np.asarray(shares.sum(axis=0) / max(1.0, float(shares.sum())))


def _spread(shares: Array) -> Array:
    """With long tails, so that a colour between those seen goes to the nearer."""
    return np.asarray(sum(weight * gaussian_filter(shares, spread) for spread, weight in _SPREADS))


def _piece_in(mask: Array) -> Array | None:
    blob = largest_blob(mask)
    if blob is None or cv2.contourArea(blob) < _SMALLEST_SHARE * mask.size:
        return None
    return blob if is_whole_piece(blob, mask.shape) else None


def _labels(
    blob: Array, odds: Array, diameter_px: float, on_piece: Array, on_background: Array
) -> tuple[Array, Array]:
    """A bay in the outline may be either, and so may another blob as large as a piece."""
    depth = cv2.distanceTransform(filled([blob], odds.shape), cv2.DIST_L2, 3)
    piece = depth > min(_INNER_RIM * diameter_px, depth.max() / 2)
    near: Array = filled([cv2.convexHull(blob)], odds.shape) | tidied(odds, 3 * diameter_px)
    background = cv2.distanceTransform(~near, cv2.DIST_L2, 3) > max(1.0, _OUTER_RIM * diameter_px)
    return piece & ~on_background | on_piece, background & ~on_piece | on_background


def _colour_groups(views: Sequence[View]) -> list[Array]:
    labs = np.array([cv2.cvtColor(view.bgr, cv2.COLOR_BGR2Lab) for view in views], np.float32)
    labs *= np.array([1, _TINT_WEIGHT, _TINT_WEIGHT], np.float32)
    # Each colour counts once, or the background's shades would take all the groups.
    colours = np.unique(np.rint(labs[:, ::3, ::3].reshape(-1, 3) / 8), axis=0) * 8
    means = kmeans(colours, min(_GROUPS, len(colours)), iter=3, rng=0)[0]
    return list(vq(labs.reshape(-1, 3), means)[0].astype(np.uint8).reshape(labs.shape[:3]))


def _mask_of(groups: Array, chosen: Sequence[int]) -> Array:
    table = np.zeros(256, np.uint8)
    table[list(chosen)] = 255
    return without_specks(cv2.LUT(groups, table))


def _steps(bgr: Array) -> Array:
    """How far colour changes around every other pixel."""
    ranges = cv2.morphologyEx(bgr, cv2.MORPH_GRADIENT, np.ones((4, 4), np.uint8))
    return np.asarray(ranges[::2, ::2].max(axis=2))


def _ends_at_an_edge(blob: Array, steps: Array) -> bool:
    """As a piece does, and the pale middle of a shaded one does not."""
    around = np.median(steps[blob[:, 0, 1], blob[:, 0, 0]])
    return bool(around > _EDGE_STEP * np.median(steps[filled([blob], steps.shape) > 0]) + 4)


def _merit(groups: Sequence[Array], steps: Sequence[Array], chosen: Sequence[int]) -> float:
    """0 unless most views have a piece in those colours, and it is not the same in all."""
    blobs: list[Array] = []
    merit = 0.0
    for tries, its_groups in enumerate(groups):
        if tries - len(blobs) > len(groups) / 2:
            return 0.0
        mask = _mask_of(its_groups, chosen)
        blob = _piece_in(mask)
        if blob is not None and squareness(blob) < _SQUARE and _ends_at_an_edge(blob, steps[tries]):
            inside = filled([blob], mask.shape)
            purity = np.count_nonzero(mask & inside) / np.count_nonzero(mask | inside)
            blobs.append(blob)
            merit += purity * solidity_of(blob) ** 4
    is_pocket = len(blobs) > 2 and sameness(blobs) > SAME_SHAPE
    return 0.0 if is_pocket or len(blobs) < len(groups) / 2 else merit
