"""Picture files that a user gave."""

from pathlib import Path

import cv2
import numpy as np

from hw_sim.errors import BadInput
from hw_sim.pictures.scene import Image


def read_picture(path: Path) -> Image:
    data = np.fromfile(path, np.uint8)
    try:
        bgr = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    except cv2.error:
        bgr = None
    if bgr is None or min(bgr.shape[:2]) < 16:
        raise BadInput(
            f"{path}: this is not a picture that can be fed",
            "Remove it, or save it again as a JPEG or PNG of at least 16 pixels a side.",
        )
    return np.asarray(bgr, np.uint8)
