from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage, stats

from benchmarks import accuracy
from hw_sim.pictures import oddities
from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.parquet import WOODS, draw_slab
from sortd.vision.imaging.batch import batch_of, sheet_of
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import SMALL_WORKING_AREA_PX, WORKING_AREA_PX, Optics
from sortd.vision.methods.auto import colouring, learner, shape
from sortd.vision.methods.auto.products import Matrix
from sortd.vision.methods.auto.surface import Surfaces
from sortd.vision.methods.auto.texture import patterns, texture
from sortd.vision.methods.classifier import STRANGENESS_LIMIT
from sortd.vision.methods.registry import method_named
from sortd.vision.segment.cutout import cut_out
from tests.vision.wide_belt import Laid, draw

NUGGETS, SLABS = method_named("auto", "nugget"), method_named("auto", "slab")
CLASSES = list(AMBER_CLASSES)[::3]
TONES = list(WOODS["oak"].tones)
SIZE = (320, 240)


def features(bgr, method=NUGGETS):
    return method.describe(cut_out(Frame(bgr), method.product))


def taught(method, pictures, labels):
    studies = [method.study(cut_out(Frame(bgr), method.product)) for bgr in pictures]
    own, variants = [study[0] for study in studies], [study[1:] for study in studies]
    return method.classifier(method.learn(own, labels, range(len(own)), variants=variants))


def amber(each, seed):
    rng = np.random.default_rng(seed)
    labels = np.tile(np.arange(len(CLASSES)), each)
    return [draw_nugget(CLASSES[label], rng, SIZE).bgr for label in labels], labels


def scored(classifier, pictures, method=NUGGETS):
    scores, strangeness = zip(
        *(classifier.score(features(p, method)) for p in pictures), strict=True
    )
    return np.array(scores), np.array(strangeness)


@pytest.fixture(scope="module")
def sorter():
    return taught(NUGGETS, *amber(12, seed=0))


@pytest.fixture(scope="module")
def new_amber():
    return amber(10, seed=1)


@pytest.mark.parametrize("exposure", [0.8, 1.0, 1.2])
def test_new_nuggets_are_sorted_in_a_fifth_more_or_less_light(sorter, new_amber, exposure):
    pictures, labels = new_amber
    scores, _ = scored(sorter, [cv2.convertScaleAbs(p, alpha=exposure) for p in pictures])
    assert scores.sum(axis=1) == pytest.approx(1)
    assert (scores.argmax(axis=1) == labels).mean() >= 0.99


def test_turning_or_mirroring_a_nugget_keeps_its_class(sorter, new_amber):
    turn = cv2.getRotationMatrix2D((160, 120), 37, 1)
    for bgr in new_amber[0][:20]:
        askew = cv2.warpAffine(bgr, turn, SIZE, None, cv2.INTER_LANCZOS4, cv2.BORDER_REPLICATE)
        scores, _ = scored(sorter, [bgr, np.rot90(bgr), bgr[::-1], askew])
        assert len(set(scores.argmax(axis=1))) == 1


@pytest.mark.parametrize(
    ("name", "product"), [("auto", "nugget"), ("rings", "nugget"), ("auto", "slab")]
)
def test_nothing_outside_the_mask_is_seen(name, product):
    method = method_named(name, product)
    piece = cut_out(
        Frame(draw_slab("dark", np.random.default_rng(0), SIZE, skew_deg=20).bgr), product
    )
    assert not piece.mask.all()
    repainted = replace(piece, pixels=np.where(piece.mask[..., None], piece.pixels, np.uint8(7)))
    assert (method.describe(repainted) == method.describe(piece)).all()


def test_stones_and_plastic_are_stranger_than_any_good_nugget(sorter, new_amber):
    rng = np.random.default_rng(0)
    foreign = [oddities.draw_foreign(rng, SIZE, kind=k).bgr for k in ("stone", "plastic") * 8]
    good = scored(sorter, new_amber[0])[1]
    assert np.median(good) == pytest.approx(1, abs=0.2)
    assert scored(sorter, foreign)[1].min() > good.max()


def test_one_photo_a_class_is_enough_for_distinct_nuggets(new_amber):
    scores, strangeness = scored(taught(NUGGETS, *amber(1, seed=2)), new_amber[0])
    assert (scores.argmax(axis=1) == new_amber[1]).mean() > 0.9
    assert (strangeness < STRANGENESS_LIMIT).mean() >= 0.98


def test_one_slab_a_tone_sorts_tones_and_rejects_two_toned_slabs_and_other_wood():
    rng, size = np.random.default_rng(0), (640, 480)
    oak = [draw_slab(tone, rng, size).bgr for tone in TONES * 6]
    classifier = taught(SLABS, oak[:3], range(3))
    scores, strangeness = scored(classifier, oak[3:], SLABS)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2] * 5
    assert strangeness.max() < STRANGENESS_LIMIT
    assert not any(classifier.is_two_toned(features(bgr, SLABS)) for bgr in oak)
    for pair in (TONES[:2], TONES[1:]):
        assert classifier.is_two_toned(
            features(oddities.draw_two_toned(*pair, rng, size).bgr, SLABS)
        )
    walnut = draw_slab("dark", rng, size, "walnut").bgr
    assert classifier.score(features(walnut, SLABS))[1] > STRANGENESS_LIMIT


@pytest.mark.parametrize("wood", WOODS)
def test_chance_grain_in_a_small_reference_does_not_outweigh_its_tone(wood):
    rng, tones = np.random.default_rng(1), list(WOODS[wood].tones)
    slabs = [features(draw_slab(tone, rng, SIZE, wood).bgr, SLABS) for tone in tones * 8]
    labels = list(range(len(tones)))
    for first in range(0, len(slabs), len(tones)):
        references = [slabs[first + label] for label in labels]
        score = SLABS.classifier(SLABS.learn(references, labels, labels)).score
        assert [score(slab)[0].argmax() for slab in slabs] == labels * 8


def test_many_slabs_of_one_tone_are_sorted_by_grain():
    rng = np.random.default_rng(0)

    def board(period):
        grain = 1 + 0.1 * np.sin(np.arange(160) * 2 * np.pi / period + rng.uniform(0, 7))
        colour = np.multiply((90, 130, 170), rng.normal(1, 0.05))
        return (grain[:, None] * colour + rng.normal(0, 2, (120, 160, 3))).astype(np.uint8)

    boards = [board(period * rng.uniform(0.9, 1.1)) for period in (6, 14) * 20]
    scores, _ = scored(taught(SLABS, boards[:24], [0, 1] * 12), boards[24:], SLABS)
    assert scores.argmax(axis=1).tolist() == [0, 1] * 8


def clusters(classes, each, apart, seed):
    labels = np.tile(np.arange(classes), each)
    centres = apart * np.random.default_rng(0).normal(size=(classes, len(NUGGETS.spreads)))
    noise = np.random.default_rng(seed).normal(size=(len(labels), len(NUGGETS.spreads)))
    return ((centres[labels] + noise) * NUGGETS.spreads).astype(np.float32), labels


def test_confidence_is_the_chance_of_being_right():
    rows, labels = clusters(5, 80, apart=0.13, seed=1)
    classifier = NUGGETS.classifier(NUGGETS.learn(rows, labels, range(len(rows))))
    rows, labels = clusters(5, 300, apart=0.13, seed=2)
    scores = np.array([classifier.score(row)[0] for row in rows])
    right = (scores.argmax(axis=1) == labels).mean()
    assert 0.5 < right < 0.9
    assert scores.max(axis=1).mean() == pytest.approx(right, abs=0.06)


def test_the_model_stays_bounded_with_seventy_classes_and_a_lone_photo(monkeypatch):
    monkeypatch.setattr(learner, "MOST_LANDMARKS", 140)
    rows, labels = (column[:-4] for column in clusters(70, 5, apart=1, seed=1))
    keep = (labels != 0) | (np.arange(len(labels)) == 0)
    learned = NUGGETS.learn(rows[keep], labels[keep], range(keep.sum()))
    assert len(learned["landmarks"]) == 140
    score = NUGGETS.classifier(learned).score
    assert [score(row)[0].argmax() for row in clusters(70, 1, 1, seed=2)[0]] == list(range(70))


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1], [0, 0, 1, 1]])
@pytest.mark.parametrize(
    ("name", "product"),
    [("auto", "nugget"), ("rings", "nugget"), ("auto", "slab"), ("rgb-mean", "slab")],
)
def test_copies_of_one_photo_teach_doubt_and_no_error(name, product, labels):
    method = method_named(name, product)
    bgr = draw_slab("dark", np.random.default_rng(0), SIZE).bgr
    scores, strangeness = taught(method, [bgr] * len(labels), labels).score(features(bgr, method))
    assert scores == pytest.approx(1 / len(scores), abs=0.5 if name == "rings" else 0.01)
    assert strangeness < 1


@pytest.mark.parametrize("area_px", [SMALL_WORKING_AREA_PX, WORKING_AREA_PX])
def test_a_pieces_features_do_not_depend_on_those_described_with_it(area_px):
    method, optics = method_named("auto", "nugget"), Optics(working_area_px=area_px)
    laid = [Laid(80, 80, radius=20 + n, slimness=1 - n / 25, angle=25 * n) for n in range(20)]
    pieces = [cut_out(Frame(draw([each], 160, 160, grooves=0)), "nugget", optics) for each in laid]
    pieces[3] = replace(pieces[3], pixels=pieces[3].pixels[:2], mask=pieces[3].mask[8:10])
    assert np.array_equal(method.describe_all(pieces), [*map(method.describe, pieces)])


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 17, 3), (19, 266, 130)])
def test_a_product_is_numpys_and_each_row_is_rounded_as_it_would_be_alone(shape):
    rng = np.random.default_rng(0)
    rows, values = rng.random(shape[:2], np.float32), rng.random(shape[1:], np.float32)
    products = Matrix(values).applied_to(rows)
    assert products == pytest.approx(rows @ values, rel=1e-5)
    assert np.array_equal(products, [Matrix(values).applied_to(row[None])[0] for row in rows])


def surface_of(pixels, mask):
    return Surfaces.of(batch_of([pixels]), sheet_of(batch_of([mask])), np.ones((1, 3)))


def test_texture_and_colour_agree_with_scipy():
    pixels = np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8)
    mask = cv2.circle(np.zeros((40, 50), np.uint8), (25, 20), 18, 255, -1)
    inside, surface = mask > 0, surface_of(pixels, mask)
    light = pixels @ (0.1, 0.6, 0.3)
    binomial = np.outer((1, 2, 1), (1, 2, 1))
    weights = ndimage.convolve(inside * 1.0, binomial)
    detail = light[inside] - ndimage.convolve(light * inside, binomial)[inside] / weights[inside]
    core = ndimage.binary_erosion(inside, np.ones((3, 3)))
    scharr = np.outer((3, 10, 3), (1, 0, -1)) / 32
    slope = np.hypot(ndimage.convolve(light, scharr), ndimage.convolve(light, scharr.T))[core]
    expected = [np.abs(detail).mean(), stats.moment(detail, 3, center=0), slope.mean()]
    usual, spread, lean, _, steepness = texture(surface, (1,))[0, 0, 5:10]
    third_moment = np.sinh(2 * lean) * np.exp(3 * usual + spread)
    assert [np.exp(usual), third_moment, np.exp(steepness)] == pytest.approx(expected, rel=0.01)

    pits = light < ndimage.minimum_filter(light, footprint=binomial != 4) - 5.05
    assert patterns(surface, 1, 5.05)[0, 8] ** 2 == pytest.approx(pits[core].mean())

    within_rim = light[ndimage.binary_erosion(inside)]
    expected = np.percentile(within_rim, colouring.PERCENTILES, method="lower")
    values = colouring.gather(surface)
    assert colouring.percentiles(values)[0, 0] == pytest.approx(expected)
    assert np.square(colouring.palette(values)).sum() == pytest.approx(1, abs=1e-4)


def test_the_sides_of_a_split_surface_differ_by_the_step_between_them():
    pixels = np.full((40, 60, 3), 100, np.uint8)
    pixels[:20] = 130
    values = colouring.gather(surface_of(pixels, np.full((40, 60), 255, np.uint8)))
    assert colouring.widest_split(values)[0] == pytest.approx(30, abs=0.1)
    tints = colouring.by_lightness(values, colouring.percentiles(values)[:, 0])
    assert tints == pytest.approx(0, abs=1e-3)
    across = abs(stats.zscore(np.arange(38)) @ np.repeat([15, -15], 19)) / 38
    assert colouring.layout(values)[0, :2, 0] == pytest.approx((0, across), abs=0.05)


def test_an_ellipse_has_its_own_axes_and_only_even_harmonics():
    mask = cv2.ellipse(np.zeros((200, 200), np.uint8), (100, 100), (80, 40), 30, 0, 360, 255, -1)
    [features] = shape.size_and_form(batch_of([mask]), np.array([2.0]), np.array([40], np.float32))
    size, harmonics = features[: shape.SIZE_FEATURES], features[-shape.HARMONICS :]
    assert np.exp(size[1:3]) == pytest.approx([320, 160], rel=0.02)
    assert harmonics[0] ** 2 == pytest.approx((80 - 40) / (80 + 40), rel=0.03)
    assert harmonics[1] ** 2 < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least_right", "least_sorted"),
    [("beans-17-defects", 81, 66), ("beans-good-bad", 93, 90), ("boards-5-grades", 70, 0)],
)
def test_auto_keeps_its_accuracy_on_real_photos(real_photos, name, least_right, least_sorted):
    method = method_named("auto", accuracy.SETS[name][0])
    pieces = accuracy.studied(real_photos / name, method)
    right, most_sorted = accuracy.cross_validated(method, pieces, [])[:2]
    assert float(right.rstrip("%")) >= least_right
    assert float(most_sorted.rstrip("%")) >= least_sorted
    if method is SLABS:
        assert accuracy.one_reference_a_face(method, pieces) >= 0.87


@pytest.mark.parametrize("name", ["centre", "spreads", "bounds"])
def test_a_model_for_other_features_is_refused(name):
    arrays = {key: np.ones(4) for key in ("centre", "spreads", "bounds")}
    arrays |= {name: np.ones(5), "landmarks": np.ones((2, 4)), "projection": np.ones((4, 4))}
    arrays |= {"kernel_weights": np.ones((2, 3)), "linear_weights": np.ones((4, 3))}
    with pytest.raises(ValueError, match="other features"):
        method_named("auto", "nugget").classifier(arrays).score(np.ones(4))
