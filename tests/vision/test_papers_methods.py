from colorsys import rgb_to_hsv
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage, stats

from benchmarks.baselines import ring_features
from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.parquet import draw_slab
from sortd.model.errors import InputError
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.colour import NAMES
from sortd.vision.methods.colour.descriptors import describe_colour, in_space
from sortd.vision.methods.registry import method_named
from sortd.vision.methods.rings.features import describe_rings, region_features, ring_labels
from sortd.vision.methods.rings.learner import half_and_half
from sortd.vision.segment.cutout import cut_out

RINGS = method_named("rings", "nugget")


@pytest.fixture(scope="module")
def nuggets():
    rng = np.random.default_rng(0)
    names = list(AMBER_CLASSES)[::5] * 4
    return [cut_out(Frame(draw_nugget(name, rng).bgr), "nugget") for name in names]


@pytest.fixture(scope="module")
def slab():
    return cut_out(Frame(draw_slab("medium", np.random.default_rng(0), (640, 480)).bgr), "slab")


def test_rings_have_equal_areas_and_run_outward(nuggets):
    mask = nuggets[0].mask
    labels, count = ring_labels(mask)
    assert np.bincount(labels[labels >= 0]).tolist() == [400] * (np.count_nonzero(mask) // 400)
    assert mask[labels >= 0].all()
    squared = np.square(np.indices(mask.shape).T - ndimage.center_of_mass(mask)).sum(axis=2).T
    for ring in range(count - 1):
        assert squared[labels == ring].max() < squared[labels == ring + 1].min() + 1


@pytest.mark.parametrize("tuned", [False, True])
def test_ring_features_agree_with_the_baselines_to_a_thousandth(nuggets, tuned):
    for piece in nuggets[:6]:
        expected = ring_features(piece.pixels, piece.mask, tuned)
        np.testing.assert_allclose(describe_rings(piece), expected, rtol=1e-3, atol=1e-3)


def test_any_label_image_gets_the_statistics_that_scipy_gives():
    pixels = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    labels = np.broadcast_to(np.arange(40, dtype=np.int32) // 10, (30, 40)).copy()
    hue, saturation, value = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV_FULL).astype(float))
    ranges = [ndimage.morphological_gradient(plane, 3) for plane in (value, saturation)]
    planes = np.array([(hue + 128) % 256, saturation, value, *ranges])
    for region, features in enumerate(region_features(pixels, labels, 4)):
        v = planes[:, labels == region]
        expected = [v.mean(1), v.std(1), stats.kurtosis(v, 1, fisher=False), stats.skew(v, 1)]
        np.testing.assert_allclose(features, np.ravel(expected), rtol=1e-5)


def test_reds_either_side_of_the_hue_seam_are_alike():
    pixels = np.tile(np.array([(30, 40, 200), (40, 30, 200)], np.uint8), (10, 10, 1))
    assert region_features(pixels, np.zeros((10, 20), np.int32), 1)[0, 5] < 4


def test_the_compiled_vote_is_that_of_scikit_learns_trees(nuggets):
    rings, labels = [describe_rings(piece) for piece in nuggets], np.arange(18) % 6
    classifier = RINGS.classifier(RINGS.learn(rings[:18], labels, range(18), seed=3))
    trees = half_and_half(np.vstack(rings[:18]), np.repeat(labels, list(map(len, rings[:18]))), 3)
    assert len(trees) == 15
    for piece in rings:
        votes = np.bincount(np.concatenate([tree.predict(piece) for tree in trees]), minlength=6)
        assert classifier.score(piece)[0] == pytest.approx(votes / votes.sum())


def test_later_trees_learn_from_more_of_the_hard_rows():
    rows = np.random.default_rng(0).normal(size=(4000, 4)).astype(np.float32)
    labels = (rows[:, 0] + 0.4 * np.random.default_rng(1).normal(size=4000) > 0).astype(int)
    first, *_, last = half_and_half(rows, labels, 0)
    assert first.tree_.n_node_samples[0] == last.tree_.n_node_samples[0] == 2000
    assert last.tree_.node_count > 1.3 * first.tree_.node_count


def shares(values, bins):
    return [np.histogram(v, bins, (0, 256))[0] / len(v) for v in values * 255 + 0.5]


def percentiles(values, *cuts):
    return np.percentile(values, cuts, axis=1, method="inverted_cdf")


INDEPENDENT = {
    "mean": lambda v: v.mean(1),
    "mean-homogeneity": lambda v: [v.mean(1), (256 / (v * 255 + 0.5)).mean(1)],
    "mean-std": lambda v: [v.mean(1), v.std(1)],
    "mean-moments": lambda v: [v.mean(1), v.std(1), *(stats.moment(v, k, 1) for k in (3, 4, 5))],
    "quartiles": lambda v: percentiles(v, 25, 50, 75),
    "quintiles": lambda v: percentiles(v, 20, 40, 60, 80),
    "marginal-8": lambda v: shares(v, 8),
    "marginal-16": lambda v: shares(v, 16),
    "marginal-32": lambda v: shares(v, 32),
    "histogram-3d": lambda v: np.histogramdd(v.T * 255 + 0.5, 8, [(0, 256)] * 3)[0] / v.shape[1],
}


@pytest.mark.parametrize("name", NAMES["slab"])
def test_each_descriptor_agrees_with_numpy_on_the_pixels_themselves(slab, name):
    space, descriptor = name.split("-", 1)
    expected = INDEPENDENT[descriptor](in_space(slab, space)[slab.mask > 0].T / 255)
    np.testing.assert_allclose(describe_colour(slab, name), np.ravel(expected), 1e-4, 1e-9)


def test_the_colour_spaces_are_the_standard_ones(slab):
    rgb = slab.pixels[slab.mask > 0][:, ::-1] / 255
    assert describe_colour(slab, "rgb-mean") == pytest.approx(rgb.mean(0))
    hsv = np.mean([rgb_to_hsv(*pixel) for pixel in rgb.tolist()], axis=0)
    assert describe_colour(slab, "hsv-mean") == pytest.approx(hsv, abs=0.003)
    linear = ((rgb + 0.055) / 1.055) ** 2.4
    to_xyz = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    x, y, z = np.cbrt(linear @ np.transpose(to_xyz) / (0.9505, 1, 1.089)).mean(0)
    lab = [1.16 * y - 0.16, (500 * (x - y) + 128) / 255, (200 * (y - z) + 128) / 255]
    assert describe_colour(slab, "lab-mean") == pytest.approx(lab, abs=0.003)


def test_lab_comes_from_the_calibration_when_there_is_one(slab):
    matrix = np.array([[30.0, 60, 10, 2], [80, -90, 10, 1], [20, 60, -80, -3]])
    lightness, a, b = matrix @ np.append(describe_colour(slab, "rgb-mean"), 1)
    calibrated = replace(slab, optics=Optics(colour_matrix=matrix))
    expected = [lightness / 100, (a + 128) / 255, (b + 128) / 255]
    assert describe_colour(calibrated, "lab-mean") == pytest.approx(expected, abs=0.002)


def test_a_slab_takes_the_tone_of_the_nearest_reference_and_is_in_doubt_midway():
    method = method_named("rgb-mean", "slab")
    references = [np.full(3, level, np.float32) for level in (0.7, 0.3, 0.6)]
    score = method.classifier(method.learn(references, [1, 0, 1], range(3))).score
    assert score(np.full(3, 0.35))[0][0] > 0.9
    assert score(np.full(3, 0.45))[0] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_a_method_of_the_other_product_is_refused_with_the_choices():
    with pytest.raises(InputError, match="auto, rings"):
        method_named("rgb-mean", "nugget")
