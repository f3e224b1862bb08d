import numpy as np
import pytest

from hw_sim.camera.sensor import PIXEL_FORMATS
from sortd.devices.camera import stream
from sortd.model.errors import CameraError
from tests.camera.opening import open_camera
from tests.camera.rig import ORANGE

WAIT_S = 30


@pytest.mark.parametrize("row_padding", [0, 6])
def test_every_format_shows_a_coloured_target_in_its_own_colours(rig, row_padding):
    simulated = rig(row_padding=row_padding)
    target = np.full((48, 64, 3), ORANGE, np.uint8)
    target[:, 32:] = ORANGE[::-1]
    simulated.show(target)
    with open_camera(simulated.section()) as camera:
        for name in PIXEL_FORMATS.keys() - {"Mono10Packed"}:
            camera.apply({"pixel_format": name})
            frame = camera.snapshot()
            assert simulated.settings().pixel_format == name
            left, right = ((128,) * 3, (96,) * 3) if "Mono" in name else (ORANGE, ORANGE[::-1])
            assert (frame.bgr()[:, :28] == left).all(), name
            assert (frame.bgr()[:, 36:] == right).all(), name


def test_camera_that_starts_in_a_packed_or_grey_format_is_put_into_colour(rig):
    for first in ("Mono10Packed", "Mono8"):
        simulated = rig(pixel_formats=(first, "RGB8", "BayerGB12", "BayerGB8"))
        with open_camera(simulated.section()) as camera:
            assert camera.read_back().pixel_format == "BayerGB8"


def test_burst_far_longer_than_three_frames_is_not_lost(rig):
    simulated = rig()
    with open_camera(simulated.section()) as camera:
        simulated.pulse(times=100)
        assert [camera.fetch(WAIT_S).frame_id for _ in range(100)] == list(range(1, 101))


def test_overflowing_lost_and_torn_frames_are_all_counted(rig):
    simulated = rig()
    with open_camera(simulated.section(transfer_time="50 ms")) as camera:
        simulated.pulse(times=camera.stream.buffers + 4)
        while shot := camera.fetch(0):
            camera.release(shot)
        simulated.pulse(lost=True)
        simulated.pulse(incomplete=True)
        simulated.pulse()
        assert camera.fetch(WAIT_S).frame_id == camera.stream.buffers + 7
        assert camera.stream.lost_frames == 6


def test_complete_buffer_of_height_0_is_a_lost_frame(rig, monkeypatch):
    simulated, told = rig(), stream._told
    monkeypatch.setattr(stream, "_told", lambda *ask: 0 if ask[1] == "height" else told(*ask))
    with open_camera(simulated.section()) as camera:
        simulated.pulse()
        assert camera.fetch(WAIT_S) is None
        assert camera.stream.lost_frames == 1


def test_fetch_with_no_time_to_wait_returns(rig):
    with open_camera(rig().section()) as camera:
        assert camera.fetch(0) is None


def test_snapshot_outlives_its_buffer_and_the_hardware_trigger_comes_back(rig):
    for simulated in (rig(), rig(trigger_locked_while_streaming=True)):
        with open_camera(simulated.section()) as camera:
            snapshot = camera.snapshot()
            simulated.light(0.5)
            simulated.pulse()
            assert camera.fetch(WAIT_S).frame.bgr()[0, 0, 2] == 100
        assert (snapshot.bgr() == ORANGE).all()


def test_shot_held_across_a_restart_of_the_stream_can_still_be_released(rig):
    simulated = rig()
    with open_camera(simulated.section()) as camera:
        simulated.pulse()
        shot = camera.fetch(WAIT_S)
        camera.apply({"pixel_format": "RGB8"})
        camera.release(shot)
        assert (shot.frame.bgr() == ORANGE).all()
        assert camera.stream.free_buffers == camera.stream.buffers


def test_line_scan_blocks_are_numbered_by_line_until_the_run_is_ended(rig):
    simulated = rig(size=(64, 256), line_scan=True)

    def first_lines(*blocks):
        for options in blocks:
            simulated.pulse(**options)
        shots = list(iter(lambda: camera.fetch(0.2), None))
        assert {shot.frame.height for shot in shots} == {128}
        return [shot.first_line for shot in shots]

    with open_camera(simulated.section(sensor="line")) as camera:
        assert first_lines({}, {"lost": True}, {"incomplete": True}, {}) == [0, 384]
        camera.end_run()
        assert first_lines({"incomplete": True}, {}) == [128]
        assert camera.snapshot().height == 128
        assert first_lines({}, {}) == [0, 128]
        assert simulated.value("TriggerSource", "LineStart") == "Encoder0"
        assert simulated.value("TriggerMode", "LineStart") == "On"


def test_area_camera_is_not_taken_for_a_line_scan_one(rig):
    with pytest.raises(CameraError, match="no LineStart trigger"):
        open_camera(rig().section(sensor="line"))
