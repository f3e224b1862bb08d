"""Colour calibration: a linear map from the camera's RGB to Lab, fitted on a 24-patch chart.

It is Eq. 5 and 6 of Bianconi, Fernández, González and Saetta (2013).
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sortd.commissioning.colour_chart import PATCHES, read_chart
from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.recipes.sorters import line_optics
from sortd.settings.line import Line
from sortd.vision.imaging.compiled import Array

WORST_MEAN_DELTA_E = 25  # a grey picture of the chart gives about 38, and a fair one under 10


@dataclass(frozen=True)
class ColourFit:
    matrix: list[list[float]]  # 3×4, from (R, G, B, 1) with channels in [0, 1] to Lab
    delta_e: dict[str, float]  # for each patch, under a map that was fitted without it

    @property
    def mean_delta_e(self) -> float:
        return sum(self.delta_e.values()) / len(self.delta_e)

    @property
    def worst_patch(self) -> str:
        return max(self.delta_e, key=self.delta_e.__getitem__)


def calibrate_colour(photo: Path, line: Line | None = None) -> ColourFit:
    # On the line, the map is given pixels that the flat field has evened, so it is fitted on such.
    fit = fit_colours(read_chart(read_photo(photo), line_optics(line), str(photo)))
    if fit.mean_delta_e > WORST_MEAN_DELTA_E:
        raise InputError(
            f"these are not a 24-patch chart's colours: the mean ΔE is {fit.mean_delta_e:.0f}",
            "Use a ColorChecker Classic or Mini, in even white light, with the camera in colour.",
            str(photo),
        )
    return fit


def fit_colours(rgb: Array) -> ColourFit:
    """`rgb` has a row for each of `PATCHES`."""
    lab = np.array(list(PATCHES.values()))
    seen = np.column_stack([rgb, np.ones(len(rgb))])

    def fitted(rows: Array) -> Array:
        return np.asarray(np.linalg.lstsq(seen[rows], lab[rows])[0]).T

    every = np.arange(len(lab))
    delta_e = {
        name: float(np.linalg.norm(fitted(every != left_out) @ seen[left_out] - lab[left_out]))
        for left_out, name in enumerate(PATCHES)
    }
    return ColourFit(fitted(every >= 0).round(3).tolist(), delta_e)
