from collections import Counter

import cv2
import numpy as np
import pytest

from hw_sim.pictures import oddities
from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.parquet import WOODS, draw_slab
from sortd.photos.cropped import with_belt_if_cropped
from sortd.photos.reading import read_photo
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics, flat_field_of
from sortd.vision.methods.registry import method_named
from sortd.vision.segment.cutout import CutOut, cut_out

CLASSES = list(AMBER_CLASSES)
VGA = (640, 480)
PAPERS = {"nugget": "rings", "slab": "lab-mean-moments"}


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def overlap(bgr, truth, product="nugget"):
    """Intersection over union of the outline found and the true one."""
    piece = cut_out(with_belt_if_cropped(Frame(bgr)), product)
    assert isinstance(piece, CutOut), piece.reason
    # Small pictures are compared enlarged, since drawing an outline fattens it by half a pixel.
    zoom = max(1, 480 // len(truth))
    truth = truth.repeat(zoom, axis=0).repeat(zoom, axis=1)
    sixteenths = np.round(16 * (piece.outline * truth.shape[::-1] - 0.5)).astype(np.int32)
    found = cv2.fillPoly(np.zeros(truth.shape, np.uint8), [sixteenths], 1, shift=4) > 0
    return (found & truth).sum() / (found | truth).sum()


def reason(bgr, product="nugget"):
    return getattr(cut_out(Frame(bgr), product), "reason", None)


def on_belt(drawing, colour, rng):
    belt = np.clip(rng.normal(colour, 1.5, drawing.bgr.shape), 0, 255).astype(np.uint8)
    return np.where(drawing.mask[..., None], drawing.bgr, belt)


def test_every_class_of_amber_is_traced_without_its_shadow_or_the_dust(rng):
    for name in CLASSES:
        drawing = draw_nugget(name, rng)
        assert overlap(drawing.bgr, drawing.mask) > 0.96, name


@pytest.mark.parametrize("colour", [(0, 0, 0), (35, 35, 35), (170, 80, 20), (255, 255, 255)])
def test_nuggets_are_traced_on_a_belt_of_any_colour(rng, colour):
    for name in CLASSES[:26:5]:  # the last four are themselves nearly black
        drawing = draw_nugget(name, rng, (320, 240))
        assert overlap(on_belt(drawing, colour, rng), drawing.mask) > 0.92, name


@pytest.mark.parametrize("size", [(64, 48), (161, 121), (2560, 1920)])
def test_nuggets_are_traced_in_pictures_of_any_size(rng, size):
    drawing = draw_nugget(CLASSES[10], rng, size, length_px=size[1] / 2)
    assert overlap(drawing.bgr, drawing.mask) > 0.85


@pytest.mark.parametrize("axes", [(14, 12), (45, 6)])
def test_a_seed_and_a_grain_of_rice_are_found_in_a_vga_frame(rng, axes):
    for angle in (0, 35, 90):
        truth = (
            cv2.ellipse(np.zeros(VGA[::-1], np.uint8), (321, 243), axes, angle, 0, 360, 1, -1) > 0
        )
        bgr = oddities.draw_empty_belt(rng).bgr
        bgr[truth] = (90, 150, 180)
        assert overlap(bgr, truth) > 0.8


@pytest.mark.parametrize("margin", [0, 2, 8])
def test_a_photo_cropped_to_its_piece_is_not_cut_by_the_frame(rng, margin):
    for name in CLASSES[::2]:
        drawing = draw_nugget(name, rng)
        x, y, width, height = cv2.boundingRect(drawing.mask.astype(np.uint8))
        crop = np.s_[y - margin : y + height + margin, x - margin : x + width + margin]
        assert overlap(drawing.bgr[crop], drawing.mask[crop]) > 0.92, name


def test_a_neighbour_at_the_edge_is_ignored_even_if_it_is_darker(rng):
    for name in CLASSES[::3]:
        drawing = oddities.draw_with_neighbour(name, CLASSES[-1], rng)
        assert overlap(drawing.bgr, drawing.mask) > 0.95, name


def test_touching_nuggets_are_rejected(rng):
    pairs = [oddities.draw_touching(*rng.choice(CLASSES, 2), rng) for _ in range(40)]
    assert Counter(reason(pair.bgr) for pair in pairs) == {"touching": 40}


def test_a_nugget_cut_by_the_frame_is_rejected(rng):
    cut = [oddities.draw_cut_by_frame(name, rng) for name in CLASSES[::2]]
    assert {reason(drawing.bgr) for drawing in cut} == {"cut-by-frame"}


@pytest.mark.parametrize("product", ["nugget", "slab"])
@pytest.mark.parametrize("brightness", [0.0, 0.15, 1.0, 1.4])
def test_an_empty_belt_is_no_piece_but_shows_its_colour(rng, product, brightness):
    bgr = cv2.convertScaleAbs(oddities.draw_empty_belt(rng).bgr, alpha=brightness)
    nothing = cut_out(Frame(bgr), product)
    assert nothing.reason == "no-piece"
    assert nothing.belt_colour == pytest.approx(np.median(bgr, axis=(0, 1)), abs=4)


@pytest.mark.parametrize("skew_deg", [0, 3, -20, 40])
def test_slabs_of_every_wood_are_traced_at_any_angle(rng, skew_deg):
    for wood, kind in WOODS.items():
        drawing = draw_slab(next(iter(kind.tones)), rng, VGA, wood, 420, skew_deg=skew_deg)
        assert overlap(drawing.bgr, drawing.mask, "slab") > 0.94, wood
        assert overlap(on_belt(drawing, (25, 25, 25), rng), drawing.mask, "slab") > 0.94, wood


def test_a_slab_that_fills_the_frame_is_all_slab_and_has_no_length(rng):
    for wood, kind in WOODS.items():
        drawing = draw_slab(next(iter(kind.tones)), rng, VGA, wood, fills_frame=True)
        slab = cut_out(Frame(drawing.bgr), "slab", Optics(0.5))
        assert slab.mask.all()
        assert (slab.belt_colour, slab.length_mm) == (None, None)


def test_a_slab_longer_than_the_view_is_traced_but_has_no_length(rng):
    drawing = draw_slab("dark", rng, VGA, length_px=900)
    assert overlap(drawing.bgr, drawing.mask, "slab") > 0.95
    assert cut_out(Frame(drawing.bgr), "slab", Optics(0.5)).length_mm is None


@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_length_is_measured_along_the_belt(rng, product):
    draw, name = (draw_nugget, CLASSES[0]) if product == "nugget" else (draw_slab, "dark")
    bgr = draw(name, rng, VGA, length_px=300).bgr
    along_x = cut_out(Frame(bgr), product, Optics(0.1))
    along_y = cut_out(Frame(cv2.transpose(bgr)), product, Optics(0.1, "y"))
    assert (along_x.length_mm, along_y.length_mm) == pytest.approx((30, 30), rel=0.02)


def test_flat_field_and_gains_undo_uneven_and_faded_light(rng):
    drawing, belt = draw_slab("medium", rng, VGA), oddities.draw_empty_belt(rng).bgr
    y, x = np.mgrid[-1:1:480j, -1:1:640j]
    vignette = (1 - 0.3 * x**2 - 0.15 * y**2)[..., None]
    fade = np.array([0.8, 0.85, 0.9])
    dim = Frame((drawing.bgr * vignette * fade).round().astype(np.uint8))
    flat_field = flat_field_of(Frame((belt * vignette).round().astype(np.uint8)))
    corrected = cut_out(dim, "slab", Optics(flat_field=flat_field, gains=tuple(1 / fade)))
    colour = method_named("rgb-mean", "slab").describe
    assert colour(corrected) == pytest.approx(colour(cut_out(Frame(drawing.bgr), "slab")), rel=0.02)
    assert corrected.belt_colour == pytest.approx(201 * fade, rel=0.03)


@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_a_cut_out_survives_the_camera_reusing_its_buffer(rng, product):
    bgr = draw_slab("dark", rng, (200, 150), length_px=110).bgr
    assert not np.shares_memory(cut_out(Frame(bgr), product).pixels, bgr)


@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_no_picture_however_odd_breaks_vision(rng, product):
    methods = [method_named(name, product) for name in ("auto", PAPERS[product])]
    described = 0
    for _ in range(400):
        width, height = np.exp(rng.uniform(0, 6.5, 2)).astype(int).tolist()
        blotches = rng.integers(256, size=(*rng.integers(1, 12, 2), 3), dtype=np.uint8)
        bgr = cv2.resize(blotches, (width, height), interpolation=int(rng.integers(2)))
        if rng.random() < 0.5:
            bgr[:] = rng.integers(256)
            ends = rng.integers((width, height), size=(2, 2)).tolist()
            cv2.line(bgr, *ends, rng.integers(256, size=3).tolist(), int(rng.integers(1, 30)))
        piece = cut_out(Frame(bgr), product, Optics(0.1))
        if isinstance(piece, CutOut):
            described += 1
            assert all(np.isfinite(method.describe(piece)).all() for method in methods)
    assert described > 20


def test_skewed_boards_are_parted_from_their_stained_ground(real_photos):
    for path in sorted((real_photos / "boards-skewed").rglob("*.*g"))[::3]:
        frame = read_photo(path)
        slab = cut_out(frame, "slab")
        # In each of these photos the ground shows at the top left, and the board at the right.
        assert cv2.pointPolygonTest(slab.outline, (0.03, 0.1), False) < 0, path
        assert cv2.pointPolygonTest(slab.outline, (0.8, 0.7), False) > 0, path
        assert (slab.pixels[slab.mask > 0].min(axis=1) > 190).mean() < 0.02, path


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["beans-17-defects", "beans-good-bad", "beans-4-roasts", "boards-5-grades"]
)
def test_real_pieces_are_seldom_rejected(real_photos, name):
    product = "slab" if name.startswith("boards") else "nugget"
    photos = map(read_photo, (real_photos / name).glob("*/*.jpg"))
    reasons = [getattr(cut_out(photo, product), "reason", None) for photo in photos]
    assert reasons.count(None) > 0.995 * len(reasons)
