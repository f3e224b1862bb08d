"""Follows the light by the belt or a reference patch, and says how to undo its drift."""

import math
from collections import deque

import numpy as np

from sortd.settings.line import Region
from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Box, Frame

# Light is stated as a share of what it was at teaching.
DIMMEST, BRIGHTEST = 0.6, 1.6
DRIFT_ALARM, DRIFT_CLEARED = 0.10, 0.07
NEGLIGIBLE_DRIFT = 0.01

DARKEST_GUIDE = 24  # in levels. A darker belt shows more of the sensor's noise than of the light.
CLIPPED = 253
BLACK = 12

FRAMES_TO_BE_SURE = 3
FEWEST_READINGS, MOST_READINGS = 4, 64
WANTED_ERROR = 0.002  # of the estimate. An uneven belt needs more readings for it, and so lags.


def patch_colour(frame: Frame, region: Region | None) -> Colour | None:
    """The usual colour of a region, or of the whole frame. None if it is out of view."""
    box = frame.whole
    if region is not None:
        if region.x + region.width > frame.width or region.y + region.height > frame.height:
            return None
        box = Box(region.x // 2 * 2, region.y // 2 * 2, max(2, region.width), max(2, region.height))
    step = max(2, min(box.width, box.height) // 32 * 2)
    samples = np.sort(frame.sampled(step, box).reshape(-1, 3), axis=0)
    # The middle half ignores dust, as a median would, but is finer than one level.
    blue, green, red = samples[len(samples) // 4 : len(samples) - len(samples) // 4].mean(axis=0)
    return float(blue), float(green), float(red)


def is_black(frame: Frame) -> bool:
    step = min(frame.step_for(16), max(1, min(frame.width, frame.height) // 2 * 2))
    return int(frame.sampled(step).max()) <= BLACK


def gains_towards(taught: Colour, seen: Colour) -> Colour | None:
    """What `LightWatch` comes to in a steady light."""
    channels = _guiding_channels(taught)
    light = (np.array(seen)[channels] / np.array(taught)[channels]).clip(DIMMEST, BRIGHTEST)
    return _undoing(light, channels) if (abs(light - 1) > NEGLIGIBLE_DRIFT).any() else None


def _guiding_channels(taught: Colour | None) -> list[int]:
    return [c for c in range(3) if taught and taught[c] >= DARKEST_GUIDE]


def _undoing(light: Array, channels: list[int]) -> Colour:
    """A green belt says nothing of red, which then takes the other channels' correction."""
    gains = np.full(3, 1 / light.mean())
    gains[channels] = 1 / light
    return float(gains[0]), float(gains[1]), float(gains[2])


class LightWatch:
    def __init__(self, taught: Colour | None) -> None:
        self.gains: Colour | None = None
        self.level: float | None = None
        self.is_drifting = False
        self.is_lost = False
        self._readings: deque[Colour] = deque(maxlen=MOST_READINGS)
        self._contrary_frames = 0
        self.compare_with(taught)

    def compare_with(self, taught: Colour | None) -> None:
        """A new recipe takes over under the same light, so what has been seen of it is kept."""
        self._taught = taught
        self._channels = _guiding_channels(taught)
        self.gains, self.level, self.is_drifting = None, None, False

    def observe(self, frame: Frame, guide: Colour | None) -> bool:
        """Says whether the frame's light is fit to judge by. `guide` is its belt or its patch."""
        if guide is not None and self._taught and self._channels:
            taught = self._taught
            fit = all(DIMMEST <= guide[c] / taught[c] <= BRIGHTEST for c in self._channels)
            if fit:
                self._readings.append(guide)
            # One burnt-out frame may be a glint. It takes a run of them to condemn the light.
            good = fit and not any(guide[c] >= CLIPPED > taught[c] * 1.1 for c in self._channels)
        else:
            good = fit = not is_black(frame)

        self._contrary_frames = self._contrary_frames + 1 if good == self.is_lost else 0
        if self._contrary_frames >= FRAMES_TO_BE_SURE:
            self.is_lost, self._contrary_frames = not good, 0
            self._readings.clear()
        return good or (fit and not self.is_lost)

    def estimate(self) -> None:
        """Brings the gains up to date."""
        channels, count = self._channels, len(self._readings)
        if not channels or count < FEWEST_READINGS:
            return
        shares = np.array(self._readings)[:, channels] / np.array(self._taught)[channels]
        # From one frame to the next it is the belt that differs, and hardly the light.
        unevenness = float(abs(np.diff(shares, axis=0)).mean())
        latest = shares[-max(2, math.ceil((unevenness / WANTED_ERROR) ** 2)) :]
        light = latest.mean(axis=0)
        self.level = float(light.mean())
        # Stains are not drift, and from a few readings their size is itself only a guess.
        doubt = (5 + 32 / count) * unevenness / len(latest) ** 0.5
        if abs(light - 1).max() <= max(doubt, NEGLIGIBLE_DRIFT):
            self.gains, self.is_drifting = None, False
            return
        self.gains = _undoing(light, channels)
        limit = DRIFT_CLEARED if self.is_drifting else DRIFT_ALARM
        self.is_drifting = bool(abs(light - 1).max() > limit)
