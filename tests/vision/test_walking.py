"""Compiled outlines, their measures and their boxes are OpenCV's."""

import cv2
import numpy as np
import pytest

from sortd.vision.belt.blobs import labelled
from sortd.vision.segment.outlines import filled, moments_of, outer_corners
from sortd.vision.segment.walking import largest_outline, within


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


def test_moments_and_hulls(blots):
    for outline in cv2.findContours(blots, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        hulls = (cv2.convexHull(points) for points in (outline, outer_corners(outline)))
        assert len({frozenset(map(tuple, hull[:, 0].tolist())) for hull in hulls}) == 1
        if area := (m := cv2.moments(outline))["m00"]:
            expected = area, m["m10"] / area, m["m01"] / area, m["mu20"], m["mu02"], m["mu11"]
            assert moments_of(outline) == pytest.approx(expected, abs=1e-6)


def test_the_box_and_area_of_each_blob(blots):
    _, labels, stats, _ = cv2.connectedComponentsWithStats(blots)
    own_labels, boxes = labelled(blots)
    assert np.array_equal(own_labels, labels)
    assert np.array_equal(boxes[1:], stats[1:])


def test_an_empty_mask_has_no_outline():
    assert not len(largest_outline(np.zeros((3, 4), np.uint8)))
