"""Which pieces of the sample get no verdict of their own."""

import math
from itertools import pairwise

from sortd.commissioning.budget import Budget
from sortd.commissioning.forecast.sample import Limit, SampledPiece
from sortd.commissioning.sight import Seen
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of
from sortd.tracking.gates.client import stretch_mm
from sortd.tracking.gates.sweeps import switching_delay_s
from sortd.tracking.placing import RIM_MM, RIM_SHARE
from sortd.tracking.spans import Span
from sortd.tracking.strips import pulsing_for

UNPARTED_SHARE = 0.1  # of the touching pairs, which vision takes for one piece


def take_pictures(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    for ahead, behind in pairwise(pieces):
        if ahead.place.end_mm == behind.place.start_mm and behind.luck < UNPARTED_SHARE:
            ahead.loss = behind.loss = Limit.TOUCHING
    if budget.sight.seen is Seen.JOINED:
        _pulse_along_each_slab(line, budget, pieces)
    elif dialect_of(line.controller).commands_gates:
        _pulse_each_stretch(line, budget, pieces)
    else:
        _ask_about_each_shadow(line, budget, pieces)


def _shadows(pieces: list[SampledPiece], unseen_gap_mm: float) -> list[list[SampledPiece]]:
    shadows = [[pieces[0]]]
    for ahead, behind in pairwise(pieces):
        if behind.place.start_mm - ahead.place.end_mm > unseen_gap_mm:
            shadows.append([])
        shadows[-1].append(behind)
    return shadows


def _pulse_along_each_slab(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    """A slab that lacks any one of its pictures is rejected."""
    if line.camera.sensor == "line" or budget.sight.view_mm is None:
        return
    pitch_mm = pulsing_for(line, budget.sight.view_mm).stretch_mm
    frame_mm = line.belt.speed_mm_per_s * budget.frame_s
    for piece in pieces:
        length_mm = piece.place.length_mm
        if length_mm > pitch_mm and (pitch_mm + length_mm % pitch_mm) / 2 < frame_mm:
            piece.loss = Limit.CAMERA


def _pulse_each_stretch(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    speed_mm_per_s, longest_mm = line.belt.speed_mm_per_s, stretch_mm(line)
    scan_mm = speed_mm_per_s * switching_delay_s(line)
    frame_mm = speed_mm_per_s * budget.frame_s
    window_mm = speed_mm_per_s * budget.pairing_window_s
    pictured, last_piece = Span(-math.inf, -math.inf), pieces[0]
    for shadow in _shadows(pieces, line.fork.debounce_mm + scan_mm / 2):
        start_mm, end_mm = shadow[0].place.start_mm, shadow[-1].place.end_mm
        unseen = set(shadow)
        while start_mm < end_mm:
            stretch = Span(start_mm, min(end_mm, start_mm + longest_mm))
            apart_mm = stretch.centre_mm - pictured.centre_mm
            if apart_mm >= frame_mm:
                unseen -= {piece for piece in shadow if piece.place.meets(stretch)}
                # Two pulses within one window are told apart by their pictures, unless alike.
                unlike_mm = RIM_MM + RIM_SHARE * stretch.length_mm
                if apart_mm < window_mm and abs(stretch.length_mm - pictured.length_mm) < unlike_mm:
                    last_piece.loss = last_piece.loss or Limit.PAIRING
                pictured = stretch
            start_mm = stretch.end_mm
        for piece in unseen:
            piece.loss = piece.loss or Limit.CAMERA
        last_piece = shadow[-1]


def _ask_about_each_shadow(line: Line, budget: Budget, pieces: list[SampledPiece]) -> None:
    speed_mm_per_s, free_from_mm = line.belt.speed_mm_per_s, -math.inf
    # The budget allows for the worst, and a usual answer has half of its exchanges and of vision.
    asking_s = budget.needed_s - (budget.steps_s["link"] + budget.steps_s["vision"]) / 2
    for shadow in _shadows(pieces, line.fork.debounce_mm + RIM_MM + line.scan_mm):
        centre_mm = (shadow[0].place.start_mm + shadow[-1].place.end_mm) / 2
        loss: Limit | None = Limit.ONE_AT_A_TIME
        if centre_mm >= free_from_mm:
            loss = Limit.TOUCHING if len(shadow) > 1 else None
            free_from_mm = centre_mm + speed_mm_per_s * asking_s
        for piece in shadow:
            piece.loss = loss
