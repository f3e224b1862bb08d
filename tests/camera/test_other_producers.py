"""Producers that the GenICam committee wrote."""

import time
from pathlib import Path

import genicam
import pytest

from sortd.devices.camera.discovery import list_cameras
from sortd.devices.camera.shutter import Shutter
from sortd.model.errors import CameraError
from tests.camera.opening import open_camera

VIKY = Path(genicam.__file__).with_name("viky.cti")


def section(producer, serial, **keys):
    place = {"distance": "60 mm", "mm_per_pixel": 0.1}
    return {"producer": str(producer), "serial": serial, **place, **keys}


def test_viky_lists_its_cameras():
    assert [(each.serial, each.model) for each in list_cameras([VIKY])] == [
        (serial, "Viky") for serial in "012"
    ]


@pytest.mark.parametrize(("pixel_format", "shape"), [(None, (200, 320, 4)), ("Mono8", (200, 320))])
def test_viky_gives_its_picture_from_among_its_chunks(pixel_format, shape):
    keys = {"region": {"width": 320, "height": 200}, "nodes": {"BouncingBallSize": "30"}}
    with open_camera(section(VIKY, "1", pixel_format=pixel_format, **keys)) as camera:
        first, second = camera.snapshot(), camera.snapshot()
    assert first.pixels.shape == shape
    assert first.bgr().std() > 0
    assert (first.pixels != second.pixels).any()


def test_viky_is_refused_for_sorting_because_it_has_no_trigger():
    with open_camera(section(VIKY, "0")) as camera, pytest.raises(CameraError, match="no trigger"):
        Shutter(camera)


def test_tlsimu_takes_one_frame_for_each_software_trigger(tlsimu):
    with open_camera(section(tlsimu, "SN_InterfaceA_1", trigger="software")) as camera:
        assert camera.fetch(0.1) is None
        ids = []
        for _ in range(3):
            camera.fire()
            shot = camera.fetch(30)
            ids.append(shot.frame_id)
            assert shot.frame.bgr().std() > 0
            camera.release(shot)
        assert camera.fetch(0.1) is None
    assert ids == [ids[0], ids[0] + 1, ids[0] + 2]


def test_tlsimu_frames_are_read_as_they_come_although_it_ignores_the_pixel_format(tlsimu):
    keys = {"trigger": "software", "pixel_format": "BayerRG8"}
    with open_camera(section(tlsimu, "SN_InterfaceA_0", **keys)) as camera:
        assert camera.snapshot().layout == "Mono"


@pytest.mark.parametrize(
    ("keys", "message"),
    [({}, "It takes Software"), ({"trigger": "software", "exposure": "1 ms"}, "no ExposureTime")],
)
def test_tlsimu_says_what_it_lacks(tlsimu, keys, message):
    with pytest.raises(CameraError, match=message):
        open_camera(section(tlsimu, "SN_InterfaceB_0", **keys))


def test_tlsimu_clock_that_wraps_every_second_never_gives_a_wrong_window(tlsimu):
    with open_camera(section(tlsimu, "SN_InterfaceB_1", trigger="software")) as camera:
        shutter = Shutter(camera)
        windows = 0
        while not (windows and shutter.clock.contradictions):
            fired_s = time.monotonic()
            shutter.fire_for_piece()
            timed = shutter.fetch(30)
            camera.release(timed.shot)
            if timed.taken:
                windows += 1
                assert fired_s <= timed.taken.earliest_s + 1e-6
                assert timed.taken.latest_s <= timed.shot.arrived_s + 1e-6
            time.sleep(0.02)
