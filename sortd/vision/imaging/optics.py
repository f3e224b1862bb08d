"""What is known of the camera and the light, and the corrections that follow from it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sortd.vision.imaging.compiled import Array, Colour
from sortd.vision.imaging.frame import Box, Frame
from sortd.vision.imaging.scenery import Scenery

WORKING_AREA_PX = 11_200  # every nugget is scaled to about this, so each costs the same
SMALL_WORKING_AREA_PX = 1_600
_FLAT_FIELD_CELLS = (64, 48)
_MOST_FLAT_FIELD_GAIN = 4.0


@dataclass(frozen=True, slots=True, eq=False)
class Optics:
    mm_per_pixel: float | None = None
    travel: str = "x"  # the picture axis along the belt
    flat_field: Array | None = None  # from `flat_field_of`
    colour_matrix: Array | None = None  # 3×4, from RGB in [0, 1] to Lab; sRGB is assumed if None
    gains: Colour | None = None  # undo a drift in the light
    patch_px: tuple[float, float] | None = None  # the reference patch's middle, which is no piece
    working_area_px: int = WORKING_AREA_PX  # less for a model of pieces that have few pixels
    scenery: Scenery | None = None  # None for a plain belt

    def flattened(self, bgr: Array, box: Box, frame: Frame) -> Array:
        """A reduced picture of `box`, as it would look under even light."""
        if self.flat_field is None:
            return bgr
        return cv2.multiply(bgr, self._gains(box, frame, bgr.shape[:2]), dtype=cv2.CV_8U)

    def within(self, box: Box, frame: Frame) -> "Optics":
        """For `frame.within(box)`."""
        if self.flat_field is None:
            return self
        return replace(self, flat_field=self._gains(box, frame, self.flat_field.shape[:2]))

    def relit(self, bgr: Array) -> Array:
        """The picture as it would look under the light that it was taught in."""
        return bgr if self.gains is None else cv2.transform(bgr, np.diag(self.gains))

    def _gains(self, box: Box, frame: Frame, shape: tuple[int, ...]) -> Array:
        assert self.flat_field is not None
        rows, columns = shape
        cell_x = self.flat_field.shape[1] / frame.width
        cell_y = self.flat_field.shape[0] / frame.height
        step_x, step_y = cell_x * box.width / columns, cell_y * box.height / rows
        to_field = np.array(
            [
                [step_x, 0, box.left * cell_x + (step_x - 1) / 2],
                [0, step_y, box.top * cell_y + (step_y - 1) / 2],
            ]
        )
        return cv2.warpAffine(
            self.flat_field,
            to_field,
            (columns, rows),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


def flat_field_of(empty_belt: Frame) -> Array:
    """A coarse map of the gains that make this picture as bright everywhere as in its middle."""
    # The median drops dust, which will not be in the same place again.
    clean = cv2.medianBlur(empty_belt.sampled(empty_belt.step_for(256)), 5)
    light = cv2.resize(clean.astype(np.float32), _FLAT_FIELD_CELLS, interpolation=cv2.INTER_AREA)
    light = np.maximum(light, 1)
    columns, rows = _FLAT_FIELD_CELLS
    middle = light[rows // 3 : -rows // 3, columns // 3 : -columns // 3].mean(axis=(0, 1))
    return np.asarray(np.minimum(middle / light, _MOST_FLAT_FIELD_GAIN), np.float32)
