import signal
import subprocess
import sys
import time

import pytest

from hw_sim.camera.producer import producer_path
from sortd.devices.camera.discovery import list_cameras
from sortd.model.errors import CameraError
from tests.camera.opening import open_camera


def test_camera_is_chosen_by_its_serial_number(rig):
    other, ours = rig(), rig(size=(32, 24))
    with open_camera(ours.section()) as camera:
        assert camera.snapshot().width == 32
        assert not other.settings().acquiring


def test_several_cameras_and_no_serial_number_is_refused_with_their_numbers(rig):
    first, second = rig(), rig()
    with pytest.raises(CameraError, match="several cameras") as refusal:
        open_camera(first.section(serial=None))
    assert first.serial in str(refusal.value)
    assert second.serial in str(refusal.value)


def test_absent_camera_is_named_beside_those_that_were_found(rig):
    present = rig()
    with pytest.raises(CameraError, match=f"(?s)absent-one was not found.*{present.serial}"):
        open_camera(present.section(serial="absent-one"))


def test_producer_is_found_on_the_standard_search_path(rig, monkeypatch, tmp_path):
    (tmp_path / "broken.cti").write_text("another vendor's, half installed")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f":{tmp_path}:{producer_path().parent}")
    simulated = rig()
    with open_camera(simulated.section(producer=None)) as camera:
        assert camera.serial == simulated.serial


def test_no_producer_at_all_says_where_to_name_one(rig, monkeypatch):
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)
    with pytest.raises(CameraError, match="GENICAM_GENTL64_PATH"):
        open_camera(rig().section(producer=None))


@pytest.mark.parametrize(("content", "cause"), [(None, "there is no file"), ("?", "cannot load")])
def test_wrong_producer_is_not_taken_for_an_absent_camera(rig, tmp_path, content, cause):
    if content:
        (tmp_path / "vendor.cti").write_text(content)
    with pytest.raises(CameraError, match=cause):
        open_camera(rig().section(producer=str(tmp_path / "vendor.cti")))


def test_listing_cameras_leaves_an_open_one_working(rig):
    simulated = rig()
    with open_camera(simulated.section()) as camera:
        found = {each.serial: each for each in list_cameras([producer_path()])}
        assert found[simulated.serial].producer == producer_path()
        assert camera.snapshot().width == 64


def test_camera_in_use_is_refused(rig):
    simulated = rig()
    with open_camera(simulated.section()), pytest.raises(CameraError, match="in use"):
        open_camera(simulated.section(), lock_wait_s=0)


def test_camera_left_locked_by_a_killed_process_is_waited_for(rig):
    simulated = rig(lock_s=1.0)
    script = f"""
import os, signal, sys, time
from harvesters.core import Harvester
harvester = Harvester()
harvester.add_file(sys.argv[1])
harvester.update()
camera = harvester.create({{"serial_number": "{simulated.serial}"}})
print(time.monotonic(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    killed = subprocess.run([sys.executable, "-c", script, producer_path()], capture_output=True)
    with open_camera(simulated.section()):
        assert time.monotonic() >= float(killed.stdout) + 1.0


def test_opening_keeps_the_sigint_handler(rig):
    before = signal.getsignal(signal.SIGINT)
    with open_camera(rig().section()):
        assert signal.getsignal(signal.SIGINT) is before


def test_importing_keeps_the_warnings_filters():
    script = """
import warnings, numpy, genicam.genapi, genicam.gentl
before = list(warnings.filters)
import sortd.devices.camera.discovery
assert warnings.filters == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_usb_camera_short_of_usbfs_memory_says_what_to_raise(rig):
    simulated = rig(size=(640, 480), buffer_limit_bytes=16 << 20)
    with pytest.raises(CameraError, match="usbfs_memory_mb"):
        open_camera(simulated.section())


def test_unplugged_camera_looks_idle_to_a_fetch_but_fails_its_heartbeat(rig):
    for simulated in (rig(), rig(has_latch=False)):
        with open_camera(simulated.section()) as camera:
            simulated.unplug()
            assert camera.fetch(0.01) is None
            with pytest.raises(CameraError, match="does not answer"):
                camera.read_clock()
        simulated.plug()
        with open_camera(simulated.section()) as camera:
            assert camera.snapshot().width == 64
