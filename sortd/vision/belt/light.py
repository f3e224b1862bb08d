"""Makes a piece look as it would in the light that it was taught in, wherever it lies."""

from typing import NamedTuple

import numpy as np

from sortd.vision.belt.bare import BareBelt
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.light import BRIGHTEST, CLIPPED, DARKEST_GUIDE, DIMMEST

_MOST_GAIN = 4.0
_CELL_PX = 8
_CLIPPED_SHARE = 0.1  # of the belt's width: a channel clipped over more says nothing of the light
_SAME_HUE = 0.06  # the most by which a channel's share of the whole may differ


class Relighting(NamedTuple):
    gains: Array
    belt_colour: Colour  # what a photo of the piece would then have around it


class BeltLight:
    """If the photos were taught on a ground of the belt's hue, its colour gives their light.

    If they were taught on another, or cut out, the light in which their recipe was loaded is taken
    to be theirs. With nothing taught, the light is only evened across the belt.
    """

    def __init__(self, taught: Colour | None = None) -> None:
        self.taught = taught
        self.guide: Colour | None = None  # how the taught ground would look in the present light
        self._first: Array | None = None  # the belt's colour, when first lit under this recipe
        self._is_first_proven = False
        self._bare: BareBelt | None = None
        self._gains = self._usual = self._across = self._row_gains = np.empty(0)
        self._guides: Array = np.zeros(3, bool)  # the channels that show the light
        self._belt_colour: Colour = (0.0, 0.0, 0.0)

    def compare_with(self, taught: Colour | None) -> None:
        """For a recipe that takes over. One that is only loaded again changes nothing."""
        if taught != self.taught:
            self.taught, self._first, self._is_first_proven = taught, None, False
            if self._bare:
                self.follow(self._bare, self._row_gains, is_proven=False)

    def follow(self, bare: BareBelt, row_gains: Array, is_proven: bool) -> None:
        """Until the belt `is_proven`, its colour may be a heap's, or a half-lit one."""
        if bare is not self._bare:
            self._survey(bare)
        self._row_gains, colour = row_gains, np.minimum(self._usual * row_gains, 255)
        if not self._is_first_proven and colour.max() >= DARKEST_GUIDE:
            self._first, self._is_first_proven = colour, is_proven
        self._belt_colour = self.taught or _as_colour(colour)
        gains, self.guide = self.judged_by(colour)
        gains = np.clip(self._across[:, None] * gains, 1 / _MOST_GAIN, _MOST_GAIN)
        self._gains = gains.astype(np.float32)

    def glance_at(self, samples: Array) -> None:
        """For belt that looks nothing like itself. The lamp may have failed, or a heap hides it."""
        self.guide = self.judged_by(np.median(samples, axis=(0, 1)))[1]

    def at(self, column: float) -> Relighting:
        return Relighting(self._gains[int(column) // _CELL_PX], self._belt_colour)

    def judged_by(self, colour: Array) -> tuple[Array, Colour]:
        """The gains and the `guide`, if the belt's usual colour were this."""
        if not self.taught or (first := self._first) is None:
            return np.ones(3), _as_colour(colour)
        taught = np.array(self.taught)
        is_same_ground = self._has_taught_hue(first) or self._has_taught_hue(colour)
        # A ground that is far lighter or darker than the taught one may be another, too.
        is_in_reach = is_same_ground and DIMMEST <= colour.sum() / taught.sum() <= BRIGHTEST
        wanted = taught if is_in_reach else first
        guides = self._guides & (wanted >= DARKEST_GUIDE)
        light = np.full(3, colour.sum() / wanted.sum())
        if guides.any():
            light[:] = colour[guides].sum() / wanted[guides].sum()
            light[guides] = colour[guides] / wanted[guides]
        guide = colour if is_same_ground else taught * light
        return 1 / np.maximum(light, 1 / _MOST_GAIN), _as_colour(guide)

    def _has_taught_hue(self, colour: Array) -> bool:
        taught = np.array(self.taught or (0, 0, 0))
        if min(taught.max(), colour.max()) < DARKEST_GUIDE:
            return False
        return bool(abs(colour / colour.sum() - taught / taught.sum()).max() < _SAME_HUE)

    def _survey(self, bare: BareBelt) -> None:
        self._bare, broad = bare, bare.broad
        self._usual = np.median(broad, axis=0)
        is_clipped = np.mean(broad >= CLIPPED - 3, axis=0) > _CLIPPED_SHARE
        self._guides = (self._usual >= DARKEST_GUIDE) & ~is_clipped
        light = broad[:, self._guides].sum(axis=1) + 1
        columns = bare.colours.shape[1]
        cells = (np.arange(0, columns + 1, _CELL_PX) + _CELL_PX / 2) * len(broad) / columns - 0.5
        self._across = np.median(light) / np.interp(cells, np.arange(len(broad)), light)


def _as_colour(levels: Array) -> Colour:
    blue, green, red = levels.tolist()
    return blue, green, red
