"""Parts a clump of touching pieces, on the ground that each piece alone is nearly convex."""

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.necks import SHALLOWEST_NOTCH, necks_of
from sortd.vision.segment.outlines import (
    CRUMB_SHARE,
    area_of,
    blobs_in,
    diameter_of,
    filled,
    notches_in,
    solidity_of,
)
from sortd.vision.segment.watershed import cut_along_valleys

LEAST_SOLIDITY = 0.88  # of a part that passes for one piece
_GLINT_SHARE = 0.008  # of a blob. The gap between three discs is twice this.
_CONTACT = 0.28  # of a clump's diameter: the longest line along which two pieces touch
_ROUGHLY = 4  # every so many points of an outline
_GAPPED_SHARE = 0.93
_WAISTED_SOLIDITY = 0.78  # one piece with a waist has two basins too, but fills its hull better
_CONVINCING_SHARE = 0.7  # of a clump, which must lie in such parts


def may_be_clump(outline: Array, every: int = _ROUGHLY) -> bool:
    """The quick test that spares a lone piece the rest."""
    rough = outline[::every].copy()
    # A notch's deepest point may be among those left out.
    depth = SHALLOWEST_NOTCH * diameter_of(cv2.contourArea(rough)) - every / 2
    return len(notches_in(rough, max(1.0, depth))) > 1


def has_gaps(outline: Array, mask: Array) -> bool:
    """A crowd that fills the picture has no notches, but belt shows through it."""
    return cv2.countNonZero(mask) < _GAPPED_SHARE * cv2.contourArea(outline)


def parts_of(outline: Array, mask: Array) -> list[Array]:
    """Each piece's outline, or the clump's alone. Holes in `mask` may be gaps between pieces."""
    # Straight cuts suit a few pieces, and long ones side by side. They are blind to gaps.
    by_necks = _cut_at_necks(outline)
    whole = filled([outline], mask.shape)
    holes = cv2.subtract(whole, mask)
    holes_px = cv2.countNonZero(holes)
    may_ring_a_gap = holes_px > _GLINT_SHARE * area_of(outline) or (
        holes_px > 0 and len(by_necks) > 1 and _has_gap_of_three(outline, holes)
    )
    # A hole in a convex part that only a pinch joined to the rest is a vein or a glint.
    plain = _cut_at_necks(outline, only_pinched=True) if may_ring_a_gap else by_necks
    if len(plain) > 1 and all(map(_is_one_piece, plain)):
        return plain
    basins = blobs_in(cut_along_valleys(mask & whole if may_ring_a_gap else whole), dust_share=0)
    crumb = CRUMB_SHARE * max(map(area_of, basins), default=0)
    by_valleys = [part for each in basins if area_of(each) > crumb for part in _cut_at_necks(each)]
    has_only_a_waist = len(by_valleys) == 2 and solidity_of(outline) > _WAISTED_SOLIDITY
    options = [by_necks] if has_only_a_waist else [by_valleys, by_necks]
    best = max(options, key=_share_in_pieces)
    return best if _share_in_pieces(best) >= _CONVINCING_SHARE else [outline]


def warm_parting() -> None:
    """Compiles or loads what only a clump calls on."""
    pair = np.zeros((40, 70), np.uint8)
    for x in 20, 50:
        cv2.circle(pair, (x, 20), 16, (255,), cv2.FILLED)
    parts_of(blobs_in(pair)[0], pair)
    cut_along_valleys(pair)


def _cut_at_necks(outline: Array, only_pinched: bool = False) -> list[Array]:
    for neck in necks_of(outline):
        if neck.is_pinched if only_pinched else neck.is_sharp:
            sides = neck.larger, neck.smaller
            return [part for side in sides for part in _cut_at_necks(side, only_pinched)]
    return [outline]


def _has_gap_of_three(outline: Array, holes: Array) -> bool:
    """Three tight pieces leave a gap as small as a glint, but it lies close to three notches."""
    diameter = diameter_of(area_of(outline))
    notches = notches_in(outline, SHALLOWEST_NOTCH * diameter)
    if len(notches) < 3:
        return False
    tips, points = outline[[notch.place for notch in notches], 0], cv2.findNonZero(holes)
    is_close = np.linalg.norm(points.reshape(-1, 1, 2) - tips, axis=2) < _CONTACT * diameter
    return bool(is_close.sum(axis=1).max() >= 3)


def _is_one_piece(outline: Array) -> bool:
    return solidity_of(outline) >= LEAST_SOLIDITY and not any(
        neck.is_deep for neck in necks_of(outline)
    )


def _share_in_pieces(parts: list[Array]) -> float:
    if len(parts) < 2:
        return 0.0
    return sum(area_of(part) for part in parts if _is_one_piece(part)) / sum(map(area_of, parts))
