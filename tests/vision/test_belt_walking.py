"""A wide belt's compiled outlines and boxes are OpenCV's."""

import cv2
import numpy as np
import pytest

from sortd.vision.belt.blobs import labelled
from sortd.vision.belt.walking import largest_outline, within
from sortd.vision.segment.outlines import filled


@pytest.fixture(params=range(21))
def blots(request):
    """From single pixels to large areas, with holes and islands."""
    noise = np.random.default_rng(request.param).normal(size=(40, 50))
    return (cv2.blur(noise, (1 + request.param % 7,) * 2) > 0.05).astype(np.uint8)


def test_the_largest_outline_and_what_lies_within_it(blots):
    outline = largest_outline(blots)
    outlines = cv2.findContours(blots, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    assert any(np.array_equal(outline, each) for each in outlines)
    inside = within(outline, *blots.shape)
    assert np.array_equal(inside > 0, filled([outline], blots.shape) > 0)
    assert inside.sum() == max(cv2.countNonZero(filled([each], blots.shape)) for each in outlines)


def test_the_box_and_area_of_each_blob(blots):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(blots)
    own_labels, boxes = labelled(blots)
    assert np.array_equal(own_labels, labels)
    assert np.array_equal(boxes[1:], stats[1:])


def test_an_empty_mask_has_no_outline():
    assert not len(largest_outline(np.zeros((3, 4), np.uint8)))
