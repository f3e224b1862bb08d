"""A first sign that an outline may be a clump's, which spares most pieces their hull."""

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, f32, u64
from sortd.vision.segment.necks import SHALLOWEST_NOTCH

_DENT_SHARE = 0.6  # of the shallowest notch: a chord between near points lies under the hull
_EVERY = 2  # points


@compiled
def is_dented(outline: Array, area_px: float) -> bool:
    """Whether it sinks under the chords between its own points: in two places, or deeply in one."""
    count = len(outline) // _EVERY
    widest = count // 4
    xs, ys = np.empty((2, count + 2 * widest), np.float32)
    for i in range(len(xs)):
        at = _EVERY * (i - widest - count * (i >= count + widest))  # below 0, it wraps
        xs[i], ys[i] = outline[at, 0, 0], outline[at, 0, 1]
    squared_depths = np.zeros(count, np.float32)
    for reach in range(1, 1 + widest):
        for i in range(count):
            before, at, after = u64(widest + i - reach), u64(widest + i), u64(widest + i + reach)
            across, down = xs[after] - xs[before], ys[after] - ys[before]
            inward = down * (xs[at] - xs[before]) - across * (ys[at] - ys[before])
            squared = inward * abs(inward) / (across * across + down * down + f32(0.01))
            squared_depths[i] = max(squared_depths[i], squared)
    notch = SHALLOWEST_NOTCH**2 * 4 / np.pi * area_px
    dent, signs = _DENT_SHARE**2 * notch, 0
    for i in range(count):
        signs += (squared_depths[i] > dent >= squared_depths[i - 1]) + (squared_depths[i] > notch)
    return signs > 1
