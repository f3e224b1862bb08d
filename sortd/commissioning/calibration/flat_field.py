"""A picture of the empty belt, by which uneven light is corrected."""

import numpy as np

from sortd.commissioning.calibration.guide import Guide
from sortd.commissioning.focus import clipped_share
from sortd.devices.camera.camera import Camera
from sortd.model.errors import InputError, SortdError
from sortd.records.kept_pictures import encode_png
from sortd.settings.line import Line
from sortd.settings.saving import write_atomically
from sortd.settings.yaml.editing import Changes
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import CutOut, cut_out

PICTURES = 5
DARKEST_LEVEL = 40
MOST_CLIPPED = 0.01


def calibrate_flat_field(line: Line, camera: Camera, guide: Guide) -> Changes:
    if line.is_wide:
        cause = "a wide belt needs no flat field: vision follows its light, column by column"
        raise InputError(cause, "Skip this step.")
    guide.wait(
        "Run the clean, empty belt under the working light. Cover a dark belt in white card."
    )
    # On a moving belt, the median keeps the light and drops marks on the belt.
    pictures = [camera.snapshot().bgr() for _ in range(PICTURES)]
    belt = Frame(np.sort(pictures, axis=0)[PICTURES // 2])
    if isinstance(cut_out(belt, "nugget"), CutOut):
        raise SortdError("there is something in view", "Clear and clean the belt and the lens.")
    if clipped_share(belt.pixels) > MOST_CLIPPED:
        raise SortdError("the belt is clipped to white", "Shorten camera.exposure.")
    if belt.pixels.mean() < DARKEST_LEVEL:
        raise SortdError("the belt is too dark to show the light", "Cover it in white card.")
    # Each calibration gets a new name, so that a model taught under an older one can tell.
    line_path = line.source.path
    assert line_path
    names = (f"{line_path.stem}-flat-field-{number}.png" for number in range(1, 10_000))
    name = next(each for each in names if not line_path.with_name(each).exists())
    write_atomically(line_path.with_name(name), encode_png(belt.bgr()))
    return {("camera", "flat_field"): name}
