"""What an experiment measures: accuracy with its interval, and time."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from sortd.teaching.folders import PhotoFolder
from sortd.teaching.pieces import Pieces, describe_photos
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import CutOut

RESAMPLES = 2000

Studies = Mapping[str, Callable[[CutOut], list[Array]]]  # each works as `Method.study` does


@dataclass(frozen=True)
class Measurement:
    experiment: str
    method: str
    accuracy: float
    low: float
    high: float
    ms: float  # to describe one cut-out: the median processor time
    note: str = ""


@dataclass(frozen=True)
class TimedFeatures:
    """The same pieces, by the name of what described them."""

    pieces: dict[str, Pieces]
    ms: dict[str, float]


def describe_all(
    folder: PhotoFolder, product: str, methods: Studies, optics: Optics
) -> TimedFeatures:
    pieces = describe_photos(folder, product, partial(_timed, methods), optics)
    pieces.check_teachable()
    described = TimedFeatures({}, {})
    for name in methods:
        studies, times_s = zip(*(piece[name] for piece in pieces.features), strict=True)
        described.pieces[name] = pieces.studied(list(studies))
        described.ms[name] = round(float(np.median(times_s)) * 1e3, 3)
    return described


def bootstrap(
    hits: Array, trials: Array, pieces: Pieces, count_unusable: bool = True
) -> tuple[float, float, float]:
    """Accuracy and its 95% percentile interval, from a count for each piece.

    Whole groups are drawn, since their photos err together. A photo that showed no piece counts as
    wrong, as in `sortd evaluate`.
    """
    if not trials.any():
        return 0.0, 0.0, 1.0
    unusable = len(pieces.unusable) if count_unusable else 0
    totals = np.array([np.bincount(pieces.groups, counts) for counts in (hits, trials)])
    failures = np.repeat([[0], [trials[trials > 0].mean()]], unusable, axis=1)
    hits, trials = np.hstack([totals[:, totals[1] > 0], failures])
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(hits), size=len(hits)) for _ in range(RESAMPLES))
    means = [hits[drawn].sum() / trials[drawn].sum() for drawn in draws]
    accuracy = hits.sum() / trials.sum()
    figures = np.clip([accuracy, *np.percentile(means, [2.5, 97.5])], 0, 1).round(6)
    return float(figures[0]), float(figures[1]), float(figures[2])


def _timed(studies: Studies, piece: CutOut) -> dict[str, tuple[list[Array], float]]:
    timed = {}
    for name, study in studies.items():
        started_s = time.thread_time()
        views = study(piece)
        timed[name] = views, (time.thread_time() - started_s) / len(views)
    return timed
