import cv2
import numpy as np
import pytest

from sortd.vision.segment.masks import without_cracks, without_rim, without_specks

SQUARE, CROSS = (cv2.getStructuringElement(k, (3, 3)) for k in (cv2.MORPH_RECT, cv2.MORPH_CROSS))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (37, 53)])
@pytest.mark.parametrize("share", [0.2, 0.9])
def test_masks_are_tidied_as_opencv_would(shape, share):
    mask = (np.random.default_rng(0).random(shape) < share).astype(np.uint8) * 255
    assert (without_specks(mask) == cv2.morphologyEx(mask, cv2.MORPH_OPEN, CROSS)).all()
    assert (without_cracks(mask) == cv2.morphologyEx(mask, cv2.MORPH_CLOSE, SQUARE)).all()
    assert (without_rim(mask) == cv2.erode(mask, SQUARE, borderValue=(0,))).all()
