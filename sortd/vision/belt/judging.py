"""Verdicts on the pieces that a reader has found: the one way, on the line and off it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import Rejection
from sortd.vision.sorter import Judgement, Sorter

Classifying = Callable[[], list[Judgement]]


def judge_found(pieces: Sequence[BeltPiece], by: Sorter | Optics) -> list[Judgement]:
    """With no sorter, it says only which are whole and alone."""
    return measure_found(pieces, by)()


def measure_found(pieces: Sequence[BeltPiece], by: Sorter | Optics) -> Classifying:
    """The first half of `judge_found`. Any thread may call the rest."""
    if isinstance(by, Optics):
        return [_outlined(piece, by) for piece in pieces].copy
    optics = replace(by.optics, gains=None, flat_field=None)  # the belt itself gave the light
    cut_outs = [piece.cut_out(optics) for piece in pieces]
    return partial(by.judge_prepared, cut_outs, by.prepare(cut_outs), None)


def _outlined(piece: BeltPiece, optics: Optics) -> Judgement:
    seen = piece.cut_out(optics)
    return Judgement(seen, None, seen.reason if isinstance(seen, Rejection) else None)
