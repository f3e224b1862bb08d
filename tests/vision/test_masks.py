import cv2
import numpy as np
import pytest

from sortd.vision.segment.masks import inner, tidied
from sortd.vision.segment.outlines import filled, hull_of

SQUARE = np.ones((3, 3), np.uint8)


@pytest.fixture(params=[(8, 8), (9, 70), (70, 9), (61, 83)], ids=str)
def masks(request):
    """Ragged blobs with holes, hairs and specks, many of them on the picture's edge."""
    rng = np.random.default_rng(0)
    noise = (cv2.blur(rng.random(request.param), (size, size)) for size in (1, 2, 3, 5, 9) * 4)
    return [(field > 0.48).astype(np.uint8) * 255 for field in noise]


def outlines_in(masks, detail):
    return [outline for m in masks for outline in cv2.findContours(m, cv2.RETR_EXTERNAL, detail)[0]]


def test_masks_are_filtered_as_opencv_would(masks):
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for mask in masks:
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, cross)
        assert np.array_equal(tidied(mask), cv2.morphologyEx(opened, cv2.MORPH_CLOSE, SQUARE))
        assert np.array_equal(inner(mask), cv2.erode(mask, SQUARE, borderValue=0))


@pytest.mark.parametrize("detail", [cv2.CHAIN_APPROX_NONE, cv2.CHAIN_APPROX_SIMPLE])
def test_outlines_are_filled_and_wrapped_as_opencv_would(masks, detail):
    for outline in outlines_in(masks, detail):
        expected = cv2.fillPoly(np.zeros_like(masks[0]), [outline], 255)
        assert np.array_equal(filled(outline, expected.shape), expected)
        hull, usual = hull_of(outline), cv2.convexHull(outline)
        assert cv2.contourArea(hull) == cv2.contourArea(usual)
        assert cv2.arcLength(hull, True) == pytest.approx(cv2.arcLength(usual, True))
