import cv2
import numpy as np
import pytest

from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.oddities import draw_empty_belt
from sortd.photos.cropped import with_belt_if_cropped
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import CutOut, cut_out

SIZE = (320, 240)


@pytest.mark.parametrize("ground", [0, 255])
def test_a_piece_that_covers_most_of_the_border_is_found(ground):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:100j, -1:1:100j]
    truth = x**4 + y**4 < 1.15
    for colour in ((40, 120, 190), (60, 150, 70), (150, 60, 40)):
        marks = cv2.GaussianBlur(rng.normal(0, 100, truth.shape), (0, 0), 2)[..., None]
        bgr = np.where(truth[..., None], marks + colour, ground).clip(0, 255).astype(np.uint8)
        piece = cut_out(with_belt_if_cropped(Frame(bgr)), "nugget")
        assert isinstance(piece, CutOut)
        assert (piece.mask > 0).mean() == pytest.approx(truth.mean(), abs=0.04)
        assert piece.belt_colour == pytest.approx([ground] * 3, abs=5)


@pytest.mark.parametrize("darkening", [0.2, 0.4, 0.6])
def test_corners_that_a_lens_darkens_are_not_taken_for_the_whole_belt(darkening):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-0.6:0.6:240j, -0.8:0.8:320j]
    vignette = (1 - darkening * (x**2 + y**2))[..., None]
    nuggets = [draw_nugget(name, rng, SIZE) for name in list(AMBER_CLASSES)[::5]]
    for drawing in (draw_empty_belt(rng, SIZE), *nuggets):
        bgr = (drawing.bgr * vignette)[::4, ::4].astype(np.uint8, order="C")
        assert with_belt_if_cropped(Frame(bgr)).belt_colour is None


def test_a_stained_slab_that_fills_the_frame_has_no_belt_in_its_paler_side():
    streaks = np.random.default_rng(0).normal(1, 0.04, (1, 50, 1)).repeat(4, axis=1)
    bgr = np.full((200, 200, 3), (170, 110, 90)) * streaks
    bgr[:, :40] += (20, 40, 40)
    slab = cut_out(Frame(bgr.astype(np.uint8)), "slab")
    assert slab.mask.all()
    assert slab.belt_colour is None
