"""Verdicts on the pieces that a reader has found: the one way, on the line and off it."""

from collections.abc import Sequence
from dataclasses import replace

from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import Rejection
from sortd.vision.sorter import Judgement, Sorter


def judge_found(pieces: Sequence[BeltPiece], by: Sorter | Optics) -> list[Judgement]:
    """With no sorter, it says only which are whole and alone."""
    if isinstance(by, Optics):
        return [_outlined(piece, by) for piece in pieces]
    optics = replace(by.optics, gains=None, flat_field=None)  # the belt itself gave the light
    return by.judge_pieces([piece.cut_out(optics) for piece in pieces], None)


def _outlined(piece: BeltPiece, optics: Optics) -> Judgement:
    seen = piece.cut_out(optics)
    return Judgement(seen, None, seen.reason if isinstance(seen, Rejection) else None)
