import numpy as np
import pytest

from hw_sim.camera.features import MAKES
from sortd.model.errors import CameraError
from sortd.settings.line import Region
from tests.camera.opening import open_camera
from tests.camera.rig import ORANGE


@pytest.mark.parametrize("make", MAKES)
def test_each_make_takes_exposure_gain_and_white_balance_and_a_pulse(rig, make):
    simulated = rig(make=make)
    section = simulated.section(exposure="50 us", gain="6 dB", white_balance={"blue": 2})
    with open_camera(section) as camera:
        settings = camera.read_back()
        colour = camera.snapshot().bgr()[0, 0]
        assert simulated.pulse() and camera.fetch(10) and camera.read_clock()
    assert settings.exposure_s == pytest.approx(50e-6)
    assert settings.gain_db == pytest.approx(6, abs=0.04)
    assert (settings.white_balance.red, settings.white_balance.blue) == pytest.approx((1, 2))
    assert colour == pytest.approx([60, 110, 200], abs=1)


def test_automatic_exposure_gain_and_white_balance_are_turned_off(rig):
    simulated = rig()
    automatic = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
    assert {simulated.value(name) for name in automatic} == {"Continuous"}
    with open_camera(simulated.section()):
        assert {simulated.value(name) for name in automatic} == {"Off"}


def test_frame_trigger_listens_to_the_named_line_and_no_other_trigger_is_left_on(rig):
    simulated = rig()
    leftover = {"TriggerSelector": "AcquisitionStart", "TriggerMode": "On"}
    with open_camera(simulated.section(nodes=leftover)):
        assert not simulated.settings().acquiring
    with open_camera(simulated.section(trigger_line="line2")):
        settings = simulated.settings()
    assert (settings.acquiring, settings.trigger_source) == (True, "Line2")


def test_region_moves_from_one_corner_to_the_whole_sensor_and_back(rig):
    simulated = rig()
    scene = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    simulated.show(scene)
    corner = {"x": 48, "y": 32, "width": 16, "height": 16}
    with open_camera(simulated.section(region=corner)) as camera:
        assert (camera.snapshot().bgr() == scene[32:, 48:]).all()
        camera.apply({"region": Region(width=64, height=48)})
        assert (camera.snapshot().bgr() == scene).all()
        camera.apply({})
        assert (camera.snapshot().bgr() == scene[32:, 48:]).all()
    with open_camera(simulated.section()) as camera:
        assert (camera.snapshot().bgr() == scene).all()


def test_recipe_settings_that_the_camera_refuses_leave_it_as_it_was(rig):
    with open_camera(rig().section()) as camera:
        before = camera.read_back()
        with pytest.raises(CameraError, match="It takes 0 to 24"):
            camera.apply({"region": Region(width=16, height=16), "exposure_s": 1e-3, "gain_db": 99})
        assert camera.read_back() == before
        assert tuple(camera.snapshot().bgr()[47, 63]) == ORANGE


def test_any_node_takes_its_value_as_text_or_from_numpy(rig):
    simulated = rig()
    nodes = {"GammaEnable": "yes", "TriggerActivation": "fallingedge", "Gain": "1.5"}
    with open_camera(simulated.section(nodes=nodes)) as camera:
        assert [simulated.value(name) for name in nodes] == [1, "FallingEdge", 1.5]
        camera.apply({"region": Region.model_construct(width=np.int64(32), height=np.int64(16))})
        assert camera.snapshot().width == 32


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exposure": "1 s"}, "(?s)camera.exposure: .*It takes 10 to 100000"),
        ({"region": {"width": 33, "height": 16}}, "(?s)camera.region: .*in steps of 2"),
        ({"region": {"x": 40, "width": 32, "height": 16}}, "(?s)OffsetX = 40.*0 to 32"),
        ({"trigger_line": "Line7"}, "It takes Software, Line0, Line1, Line2"),
        ({"pixel_format": "Mono10Packed"}, "cannot read the pixel format Mono10Packed"),
        ({"pixel_format": "BGR16"}, "It takes BGR8, RGB8"),
        ({"nodes": {"GamaEnable": "true"}}, 'Did you mean "GammaEnable"'),
        ({"nodes": {"GammaEnable": "perhaps"}}, "true or false"),
        ({"nodes": {"WidthMax": "8"}}, "keeps WidthMax at 64"),
        ({"nodes": {"Root": "8"}}, "refuses Root"),
    ],
)
def test_setting_that_the_camera_cannot_take_is_refused_with_what_it_can(rig, keys, message):
    simulated = rig()
    with pytest.raises(CameraError, match=message):
        open_camera(simulated.section(**keys))
    open_camera(simulated.section(), lock_wait_s=0).close()
