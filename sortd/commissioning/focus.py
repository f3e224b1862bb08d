"""Two figures for setting up a lens and a light."""

from typing import Any

import cv2

CLIPPED_LEVEL = 254
BLACK_LEVEL = 32  # a picture with nothing brighter shows only noise


def clipped_pixels(bgr: Any) -> Any:
    """A mask of those with a channel at the top of its range, where colour is lost."""
    return cv2.inRange(bgr, (0, 0, 0), (CLIPPED_LEVEL - 1,) * 3) == 0


def clipped_share(bgr: Any) -> float:
    return float(clipped_pixels(bgr).mean())


def sharpness(bgr: Any) -> float:
    """Edge strength as a percentage of brightness. For one scene, it peaks at best focus."""
    # The blur keeps sensor noise, which focus does not change, from swamping the edges.
    grey = cv2.GaussianBlur(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), (3, 3), 0)
    if grey.max() < BLACK_LEVEL:
        return 0.0
    _, spread = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S, ksize=3))
    return 100 * float(spread[0, 0]) / max(cv2.mean(grey)[0], 1)
