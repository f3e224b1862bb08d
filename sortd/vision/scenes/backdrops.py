"""Learns a background that stays in place, from empty pictures or from between the pieces."""

from collections.abc import Sequence

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.scenery import Backdrop
from sortd.vision.scenes.views import View, usual_belt_colour
from sortd.vision.segment.outlines import blobs_in, filled

_FEWEST_VIEWS = 6  # with pieces in them
_ALIKE_LEVELS = 14
_STEADY_SHARE = 0.7  # of the views, which must be alike at a spot
_MOVING_LEVELS, _MOVING_SHARE = 80, 0.02  # so much change between empty views: it does not stay
_TREMBLE = np.ones((3, 3), np.uint8)  # how far the view may shake
_SHADOW = np.ones((7, 7), np.uint8)


def learn_backdrop(views: Sequence[View]) -> Backdrop | None:
    empty = [view for view in views if view.is_empty]
    belt_colour = usual_belt_colour(empty or views)
    pictures = np.array([view.relit(belt_colour) for view in empty or views])
    if empty:
        darkest, lightest = np.quantile(pictures, (0.1, 0.9), axis=0, method="nearest")
        if np.mean((lightest - darkest).max(axis=-1) > _MOVING_LEVELS) > _MOVING_SHARE:
            return None
    elif len(views) >= _FEWEST_VIEWS and (bare := _between_pieces(pictures)) is not None:
        darkest = lightest = bare
    else:
        return None
    return Backdrop(cv2.erode(darkest, _TREMBLE), cv2.dilate(lightest, _TREMBLE), belt_colour)


def _between_pieces(pictures: Array) -> Array | None:
    """Where pieces mostly lie, the median holds one. The background there is taken from around."""
    median = np.median(pictures, axis=0).astype(np.uint8)
    alike = np.abs(pictures.astype(np.int16) - median).max(axis=-1) <= _ALIKE_LEVELS
    changing = (alike.mean(axis=0) < _STEADY_SHARE).astype(np.uint8)
    hidden = np.zeros_like(changing)
    for blob in blobs_in(changing):
        hidden |= filled([cv2.convexHull(blob)], changing.shape)
    # The opening drops the thin lines that a shaking edge leaves.
    hidden = cv2.dilate(cv2.morphologyEx(hidden, cv2.MORPH_OPEN, _SHADOW), _SHADOW)
    return None if hidden.all() else cv2.inpaint(median, hidden, 3, cv2.INPAINT_TELEA)
