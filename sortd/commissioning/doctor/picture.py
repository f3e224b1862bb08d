"""Is the picture exposed so that colours can be judged?"""

import numpy as np

from sortd.commissioning.findings import Finding, fault, ok, warning
from sortd.commissioning.focus import clipped_share
from sortd.vision.imaging.frame import Frame

MOST_CLIPPED = 0.02
BLACK_LEVEL = 10


def examine_picture(frame: Frame) -> Finding:
    bgr = frame.bgr()
    brightest, clipped = np.percentile(bgr[::4, ::4], 99.9), clipped_share(bgr)
    text = f"{frame.width}×{frame.height}, brightest {brightest:.0f} of 255, {clipped:.1%} clipped"
    if brightest < BLACK_LEVEL:
        remedy = "Check the lamp, lens cap and exposure. On a black belt, lay a piece in view."
        return fault("picture", f"black: {text}", remedy)
    if clipped > MOST_CLIPPED:
        remedy = "Shorten camera.exposure, or close the iris, until the belt is below 250."
        return warning("picture", text, remedy)
    return ok("picture", text)
