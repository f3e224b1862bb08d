"""When pictures are joined, and the warming of what joins them."""

from dataclasses import replace

import cv2
import numpy as np

from sortd.daemon.vision.detections import blank_verdict
from sortd.daemon.vision.strip_judge import StripJudge
from sortd.daemon.vision.strip_places import PlacedPicture, StripRecipe
from sortd.daemon.vision.wide_judge import WideJudge
from sortd.model.reasons import Reason
from sortd.settings.line import Line
from sortd.tracking.strips import bare_belt_mm
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.parting import warm_parting

_WARMING_MM = 200.0


def strip_view_mm(line: Line, like: Frame) -> float | None:
    """The length of such a frame along the belt, if the line's frames must be joined."""
    view_mm = line.camera.along_mm(like.width, like.height)
    fits = line.belt.longest_piece_mm + 2 * bare_belt_mm(line) <= view_mm
    is_needed = line.camera.sensor == "line" or not fits
    return view_mm if is_needed and line.can_join_pictures else None


def warm_strip(line: Line, recipe: StripRecipe, like: Frame, view_mm: float) -> None:
    """Compiles or loads all that a strip needs, by reading a dark slab on a light belt."""
    white = 2**like.bits - 1
    belt = np.full_like(like.pixels, white * 4 // 5)
    slab = belt.copy()
    across = slab.swapaxes(0, 1) if line.camera.axis == "y" else slab
    across[len(across) // 4 : -len(across) // 4] = white // 4
    blank = blank_verdict(Reason.NO_PIECE)
    judge = StripJudge(line, recipe, lambda _frame, _guide: True)
    for number, pixels in enumerate([*[slab] * int(1 + _WARMING_MM / view_mm), belt]):
        judge.read(PlacedPicture(0, replace(like, pixels=pixels), blank, number * view_mm))


def warm_wide(line: Line, recipe: StripRecipe, like: Frame) -> None:
    """The same for a wide belt, by reading a lone piece and a touching pair."""
    warm_parting()
    sizes, white = PieceSizes.on(line), 2**like.bits - 1
    side_px, radius_px = sizes.opening_px, round(sizes.shortest_px)
    pixels = np.full((side_px, side_px, *like.pixels.shape[2:]), white * 4 // 5, like.pixels.dtype)
    for x, y in (2, 2), (2, 6), (3.9, 6):
        cv2.circle(pixels, (round(x * radius_px), y * radius_px), radius_px, (white // 4,) * 4, -1)
    judge = WideJudge(line, recipe, lambda _frame, _guide: True)
    judge.read(PlacedPicture(0, replace(like, pixels=pixels), blank_verdict(Reason.NO_PIECE), 0.0))
