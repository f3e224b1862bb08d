import numpy as np
import pytest

from sortd.settings.line import Region
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import LightWatch, patch_colour

TAUGHT = (180.0, 190.0, 200.0)


def plain(colour):
    return Frame(np.full((48, 64, 3), colour, np.uint8))


def watch_over(colours, watch=None):
    watch = watch or LightWatch(TAUGHT)
    for colour in colours:
        watch.observe(plain(colour), tuple(colour))
    watch.estimate()
    return watch


def test_lamp_that_yellows_is_corrected_channel_by_channel():
    watch = watch_over([np.multiply(TAUGHT, (0.8, 0.95, 1))] * 20)
    assert watch.gains == pytest.approx((1.25, 1 / 0.95, 1))
    assert watch.is_drifting


def test_small_drift_is_corrected_with_no_alarm():
    watch = watch_over([np.multiply(TAUGHT, 0.95)] * 20)
    assert watch.gains == pytest.approx([1 / 0.95] * 3)
    assert not watch.is_drifting


@pytest.mark.parametrize("unevenness", [0.002, 0.01, 0.08])
def test_stained_belt_is_not_taken_for_a_drift(unevenness):
    watch = LightWatch(TAUGHT)
    for stain in np.random.default_rng(0).normal(1, unevenness, 500):
        assert watch_over([np.multiply(TAUGHT, stain)], watch).gains is None


def test_quick_fade_over_an_even_belt_is_followed_closely():
    watch = watch_over(np.linspace(1, 0.8, 50)[:, None] * TAUGHT)
    assert watch.level == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("colour", [(60, 60, 60), (230, 245, 255)])
def test_light_too_dim_or_burnt_out_is_lost_after_three_frames_and_found_after_three(colour):
    watch = watch_over([colour] * 2)
    assert not watch.is_lost
    assert watch_over([colour], watch).is_lost
    assert watch_over([TAUGHT] * 2, watch).is_lost
    assert not watch_over([TAUGHT], watch).is_lost


def test_the_very_first_dim_frame_is_unfit_to_judge():
    assert not LightWatch(TAUGHT).observe(plain(90), (90, 90, 90))


def test_with_no_belt_in_view_only_darkness_is_noticed():
    watch = LightWatch(None)
    assert watch.observe(plain(60), None)
    assert not watch.observe(plain(3), None)


def test_noise_in_a_dark_channel_is_not_followed():
    watch = watch_over([(4, 80, 9)] * 20, LightWatch((10.0, 100.0, 5.0)))
    assert watch.gains == pytest.approx([1.25] * 3)


def test_reference_patch_is_read_through_dust_and_not_at_all_when_out_of_view():
    frame = plain(0)
    frame.pixels[8:24, 40:56] = (100, 110, 120)
    frame.pixels[10:14, 42:46] = 255
    assert patch_colour(frame, Region(x=40, y=8, width=16, height=16)) == (100, 110, 120)
    assert patch_colour(frame, Region(x=60, y=8, width=16, height=16)) is None
