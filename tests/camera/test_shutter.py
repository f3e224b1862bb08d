import time

import pytest

from sortd.devices.camera import shutter as shutter_module
from sortd.devices.camera.shutter import Shutter
from tests.camera.opening import open_camera


def run_until(shutter, done):
    """Returns the frames that came meanwhile."""
    shots = []
    while not done(shots):
        if timed := shutter.fetch(0.002):
            shots.append(timed)
            shutter.camera.release(timed.shot)
        else:
            shutter.poll(time.monotonic())
    return shots


def settle(shutter):
    def is_ready(_):
        return shutter.clock.is_settled(time.monotonic()) and not shutter.awaits_frame

    return run_until(shutter, is_ready)


@pytest.mark.parametrize("quirks", [{}, {"old_names": True}, {"has_latch": False}])
def test_window_holds_the_moment_at_which_the_frame_was_taken(rig, quirks):
    simulated = rig(**quirks)
    with open_camera(simulated.section()) as camera:
        shutter = Shutter(camera)
        assert not any(timed.is_piece for timed in settle(shutter))
        (taken_s,) = simulated.pulse(age_s=0.03)
        (timed,) = run_until(shutter, bool)
    assert timed.is_piece
    assert timed.taken.earliest_s - 1e-6 <= taken_s <= timed.taken.latest_s + 1e-6
    assert shutter.clock.contradictions == 0


@pytest.mark.parametrize(
    ("keys", "late_s"), [({"exposure": "20 ms"}, 0.02), ({"stamp_delay": "20 ms"}, 0.02)]
)
def test_window_holds_the_start_of_an_exposure_that_is_stamped_late(rig, keys, late_s):
    simulated = rig()
    with open_camera(simulated.section(**keys)) as camera:
        shutter = Shutter(camera)
        settle(shutter)
        (stamped_s,) = simulated.pulse()
        (timed,) = run_until(shutter, bool)
    assert timed.taken.earliest_s - 1e-6 <= stamped_s - late_s <= timed.taken.latest_s + 1e-6


def test_frame_gets_no_window_after_a_clock_reset_until_the_clock_has_settled_again(rig):
    simulated = rig()
    with open_camera(simulated.section()) as camera:
        shutter = Shutter(camera)
        settle(shutter)
        simulated.pulse()
        run_until(shutter, bool)
        simulated.reset_clock()
        simulated.pulse()
        assert run_until(shutter, bool)[0].taken is None
        assert shutter.clock.contradictions == 1
        settle(shutter)
        simulated.pulse()
        assert run_until(shutter, bool)[0].taken is not None


@pytest.mark.parametrize("jump_s", [-0.03, 0.03])
def test_small_clock_jump_is_seen_at_the_very_next_frame(rig, jump_s):
    simulated = rig()
    with open_camera(simulated.section()) as camera:
        shutter = Shutter(camera)
        settle(shutter)
        simulated.pulse(age_s=0.2)
        assert shutter.fetch(10).taken is not None
        simulated.step_clock(jump_s)
        time.sleep(0.05)  # so that the stamps still rise
        simulated.pulse(age_s=0.2)
        assert shutter.fetch(10).taken is None


def test_piece_frame_in_transit_is_not_taken_for_sortds_own_picture(rig):
    simulated = rig(has_latch=False)
    with open_camera(simulated.section()) as camera:
        shutter = Shutter(camera)
        shutter.poll(time.monotonic())
        simulated.shoot(age_s=0.1)
        shots = run_until(shutter, lambda shots: len(shots) == 2)
    assert [timed.is_piece for timed in shots] == [True, False]


def test_wanted_picture_takes_no_trigger_from_flowing_pieces(rig, monkeypatch):
    monkeypatch.setattr(shutter_module, "QUIET_S", 60)
    simulated = rig()
    with open_camera(simulated.section()) as camera:
        shutter = Shutter(camera)
        simulated.pulse()
        run_until(shutter, bool)
        shutter.want_picture()
        shutter.poll(time.monotonic())
        assert simulated.pulse()
        (timed,) = run_until(shutter, bool)
    assert timed.is_piece
    assert timed.is_wanted


def test_run_that_sortds_own_trigger_started_is_not_taken_for_belt(rig):
    simulated = rig(size=(64, 256), line_scan=True)
    with open_camera(simulated.section(sensor="line")) as camera:
        shutter = Shutter(camera)
        shutter.want_picture()
        (own,) = run_until(shutter, bool)
        simulated.shoot()
        further = shutter.fetch(10)
    assert (own.is_piece, further.is_piece, further.shot.first_line) == (False, False, 128)
