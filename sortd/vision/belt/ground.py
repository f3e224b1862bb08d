"""The bare belt under a blob, and the contrasts that mean something against it."""

from typing import NamedTuple

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.segment.masks import faintest_contrast

SURELY_EDGED = 120  # a contrast that no stain or shadow has
# On a dyed belt a shadow changes the hue too, by up to this share of the belt's own colour.
_DYE_IN_SHADOW = 0.3
_PLAINLY = 1.5  # times the faintest that counts
_STREAK = 2  # times the plain


class Ground(NamedTuple):
    level: float
    noise: float
    shadow_tint: float
    faintest: float  # nothing that stands out less is a piece
    plain: float  # what stands out more is plainly not bare belt
    streak: float  # no groove that wanders stands out more


@compiled
def ground_in(columns: Array, u: int, light: float) -> tuple[float, ...]:
    """The fields of a `Ground`. The rows of `columns` are level, noise and contrast with a grey."""
    level, noise = columns[0, u] * light, np.float64(columns[1, u])
    tint, faintest = _DYE_IN_SHADOW * columns[2, u] * light, faintest_contrast(level, noise)
    plain = np.floor(max(_PLAINLY * faintest, tint))
    return level, noise, tint, faintest, plain, min(SURELY_EDGED, _STREAK * plain)
