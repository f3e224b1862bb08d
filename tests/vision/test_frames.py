import cv2
import numpy as np
import pytest

from sortd.vision.imaging.frame import Box, Frame, PixelLayout

MOSAICS = {"BayerRG": "RGGB", "BayerGR": "GRBG", "BayerGB": "GBRG", "BayerBG": "BGGR"}
ORANGE = (30, 120, 220)


def mosaic(bgr, order):
    pixels = np.empty(bgr.shape[:2], bgr.dtype)
    for place, colour in enumerate(order):
        sites = np.s_[place // 2 :: 2, place % 2 :: 2]
        pixels[sites] = bgr[..., "BGR".index(colour)][sites]
    return pixels


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("layout", MOSAICS)
def test_orange_stays_orange_in_every_bayer_order_and_depth(layout, bits):
    target = np.full((48, 64, 3), ORANGE, np.uint8 if bits == 8 else np.uint16) << (bits - 8)
    frame = Frame(mosaic(target, MOSAICS[layout]), layout, bits)
    for picture in (frame.bgr(), frame.bgr(Box(6, 10, 21, 15)), *map(frame.sampled, (1, 2, 4, 6))):
        assert (picture == ORANGE).all()


@pytest.mark.parametrize("step", [2, 4, 6, 10])
@pytest.mark.parametrize("layout", MOSAICS)
def test_a_mosaic_is_sampled_as_its_kept_picture_is(layout, step):
    live = Frame(noise(60, 80), layout)
    difference = cv2.absdiff(live.sampled(step), Frame(live.bgr()).sampled(step))
    assert difference.max() <= 1


@pytest.mark.parametrize(
    ("layout", "conversion"),
    [
        (PixelLayout.RGB8, cv2.COLOR_BGR2RGB),
        (PixelLayout.RGBa8, cv2.COLOR_BGR2RGBA),
        (PixelLayout.BGRa8, cv2.COLOR_BGR2BGRA),
    ],
)
def test_channel_order_changes_nothing(layout, conversion):
    bgr = noise(50, 70, 3)
    frame = Frame(cv2.cvtColor(bgr, conversion), layout)
    assert (frame.bgr() == bgr).all()
    assert (frame.sampled(6) == Frame(bgr).sampled(6)).all()


def test_a_sample_is_the_mean_of_the_middle_of_its_square():
    grey = noise(40, 40)
    samples = Frame(grey, PixelLayout.Mono).sampled(6, Box(4, 10, 30, 18))
    assert samples.shape == (3, 5, 3)
    assert samples[1, 2] == pytest.approx([grey[18:20, 18:20].mean()] * 3, abs=0.5)


def test_full_scale_does_not_wrap_to_black():
    assert (
        Frame(np.full((16, 16), 4095, np.uint16), PixelLayout.BayerRG, 12).sampled(4) == 255
    ).all()


def test_a_read_only_buffer_with_padded_rows_is_read_correctly():
    padded = noise(32, 40, 3)
    padded.flags.writeable = False
    assert (Frame(padded[:, :32]).sampled(4) == Frame(padded[:, :32].copy()).sampled(4)).all()
