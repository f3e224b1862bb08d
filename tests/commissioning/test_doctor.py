import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.waiting import until
from sortd.commissioning import bench
from sortd.commissioning.budget import budget_of
from sortd.commissioning.calibration.timestamps import StampDelay
from sortd.commissioning.doctor import pc, signs
from sortd.commissioning.doctor.examination import examine
from sortd.commissioning.doctor.picture import examine_picture
from sortd.commissioning.findings import Level
from sortd.protocol.blocks import Input
from sortd.settings.files import load_line
from sortd.settings.templates import new_line_text
from sortd.settings.yaml.editing import update_yaml
from sortd.vision.imaging.frame import Frame

SMALL = {"product": "slab", "frame": [320, 240], "gates": 2}


@pytest.fixture
def line(tmp_path):
    (tmp_path / "line.yaml").write_text(new_line_text("nugget", "modbus-tcp", 1))
    return load_line(tmp_path / "line.yaml")


@pytest.fixture(scope="module")
def technician(at_the_line, tmp_path_factory):
    with at_the_line(tmp_path_factory.mktemp("line"), SMALL) as technician:
        yield technician


def diagnose(technician, watch_s=0.2, **changes):
    """The command's exit status, and what is not in order, by topic."""
    path = technician.write_true_line(**changes)
    status, said = technician.run("doctor", path, "--json", "--watch", str(watch_s))
    findings = json.loads(said)["findings"]
    faults = {f["topic"]: f"{f['text']} {f['remedy']}" for f in findings if f["level"] == "fault"}
    return status, faults, {f["topic"] for f in findings if f["level"] == "ok"}


def diagnose_while_feeding(technician, **changes):
    with ThreadPoolExecutor() as threads:
        report = threads.submit(diagnose, technician, 2.5, **changes)
        while not report.done():
            technician.lay(1, gap_mm=600)
        return report.result()


def test_absent_camera_and_controller_are_reported_together(line, monkeypatch):
    monkeypatch.setattr(bench, "LINK_PATIENCE_S", 0)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        update_yaml(
            line.source.path, {("controller", "port"): port, ("camera", "producer"): "a.cti"}
        )
        findings = list(examine(load_line(line.source.path), 0))
    faults = {each.topic: each for each in findings if each.level is Level.FAULT}
    assert {"camera", "controller"} <= set(faults)
    assert all(each.remedy for each in faults.values())


@pytest.mark.slow
def test_sound_line_has_no_fault(technician):
    status, faults, sound = diagnose_while_feeding(technician)
    assert (status, faults) == (0, {})
    assert sound >= {"producer", "camera", "picture", "controller", "encoder", "fork", "trigger"}
    assert "timestamp" in sound


@pytest.mark.slow
def test_late_timestamp_is_named_and_then_measured(at_the_line, tmp_path):
    with at_the_line(tmp_path, SMALL | {"geometry": {"stamp_delay_s": 0.002}}) as technician:
        status, faults, _ = diagnose(technician)
        assert (status, set(faults)) == (1, {"timestamp"})
        assert technician.run("calibrate", "timestamp", "line.yaml")[0] == 0
        delay_s = load_line(tmp_path / "line.yaml").camera.stamp_delay_s
        assert diagnose(technician, camera={"stamp_delay": f"{delay_s} s"})[:2] == (0, {})
    assert delay_s == pytest.approx(0.002, abs=0.0005)


@pytest.mark.parametrize(
    ("middle_ms", "doubt_ms", "setting_ms"),
    [(0.1, 0.1, 0), (1, 3, 0), (2, 0.1, 1.925), (-1, 0.1, 0)],
)
def test_stamp_delay_is_set_only_where_the_measurement_shows_one(middle_ms, doubt_ms, setting_ms):
    delay = StampDelay(middle_ms / 1e3, doubt_ms / 1e3, allowed_s=0.15e-3)
    assert delay.setting_s == pytest.approx(setting_ms / 1e3)


@pytest.mark.slow
def test_wrong_word_order_and_wrong_serial_are_both_named(technician):
    status, faults, _ = diagnose(
        technician, controller={"word_order": "low-first"}, camera={"serial": "another"}
    )
    assert status == 1 and "word_order" in faults["controller"]
    assert technician.true_line["camera"]["serial"] in faults["camera"]


@pytest.mark.slow
def test_faults_of_the_machine_are_named(technician):
    topics = {"light-off": "picture", "low-air": "inputs", "belt-reverse": "encoder"}
    for name in topics:
        technician.do(f"faults/{name}", duration_s=600)
    status, faults, _ = diagnose(technician)
    for name in topics:
        technician.undo(f"faults/{name}")
    assert status == 1 and set(faults) >= set(topics.values())
    assert "swap" in faults["encoder"]


@pytest.mark.slow
def test_doctor_fire_and_capture_go_through_a_running_daemon(at_the_line, tmp_path):
    with at_the_line(tmp_path, SMALL) as technician:
        path = technician.write_true_line()
        technician.start_daemon(path)
        until(lambda: technician.daemon_status()["state"] == "stopped")
        status, faults, sound = diagnose(technician)
        assert (status, faults) == (0, {}) and sound >= {"daemon", "camera", "picture", "encoder"}
        assert technician.run("fire", path, "lane_2")[0] == 0
        until(lambda: technician.see()["gates"][1]["firings"] == 1)
        assert technician.run("capture", path, "pictures")[0] == 0
        status, said = technician.run("calibrate", "belt", path)
    assert cv2.imread(str(tmp_path / "pictures/capture-00001.png")).shape == (240, 320, 3)
    assert status == 1 and "another sortd" in said


@pytest.mark.slow
@pytest.mark.parametrize("link", ["modbus-rtu", "serial", "modbus-result"])
def test_every_link_can_be_examined(link, at_the_line, tmp_path):
    with at_the_line(tmp_path, SMALL | {"link": link}) as technician:
        status, faults, sound = diagnose(technician)
    assert (status, faults) == (0, {}) and "controller" in sound


@pytest.mark.parametrize(
    ("level", "expected"), [(3, Level.FAULT), (200, Level.OK), (255, Level.WARNING)]
)
def test_black_or_clipped_picture_is_noticed(level, expected):
    assert examine_picture(Frame(np.full((48, 64, 3), level, np.uint8))).level is expected


SOUND = signs.Watch(moved_mm=500, seconds=1, pieces=5, frames=5, always_blocked=False)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"moved_mm": 0}, ["did not count"]),
        ({"moved_mm": 900}, ["above belt.max_speed"]),
        ({"pieces": 0, "always_blocked": True}, ["broken all the time"]),
        ({"frames": 0}, ["took no picture"]),
    ],
)
def test_what_the_belt_did_is_read_rightly(changes, expected, line):
    watch = replace(SOUND, **changes)
    findings = [signs.judge_encoder(line, watch), *signs.judge_fork(line, watch)]
    faults = [each.text for each in findings if each.level is Level.FAULT]
    assert all(part in text for part, text in zip(expected, faults, strict=True))


def test_slow_devices_are_noticed(line):
    budget = budget_of(line)
    assert signs.judge_round_trip(line, 0.1).level is Level.WARNING
    assert signs.judge_pairing(budget, 0.05).level is Level.WARNING
    assert signs.judge_latency(budget, 0.28, 0.01).level is Level.FAULT
    assert len(list(signs.judge_inputs(Input.EMERGENCY_STOP | Input.BIN_FULL | Input.MOVING))) == 2


def kernel(root, settings):
    for name, value in settings.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    return root


@pytest.mark.parametrize(("limit_mb", "expected"), [(16, "fault"), (1000, "ok"), (0, "ok")])
def test_usb_camera_needs_more_than_the_default_memory(limit_mb, expected, tmp_path):
    root = kernel(tmp_path, {"sys/module/usbcore/parameters/usbfs_memory_mb": limit_mb})
    assert [each.level for each in pc.examine_usb(60 * 2**20, root)] == [expected]


@pytest.mark.parametrize(
    ("values", "expected"), [((212992, 1500, 1), ["warning"] * 3), ((2**24, 9000, 2), ["ok"])]
)
def test_gige_camera_needs_the_network_set_up(values, expected, tmp_path):
    names = "proc/sys/net/core/rmem_max", "sys/class/net/eth1/mtu"
    names += ("proc/sys/net/ipv4/conf/eth1/rp_filter",)
    root = kernel(tmp_path, dict(zip(names, values, strict=True)))
    assert [each.level for each in pc.examine_network(root)] == expected


def test_folder_that_cannot_be_written_is_named(line):
    line.state.write_text("a file is in the way")
    assert any("cannot write in" in each.text for each in pc.examine_permissions(line))


@pytest.mark.slow
def test_capture_with_a_software_trigger_adds_to_the_folder(technician):
    path = technician.write_true_line(camera={"trigger": "software"})
    earlier = technician.folder / "pictures" / "capture-00007.png"
    earlier.parent.mkdir()
    earlier.write_text("mine")
    status, said = technician.run("capture", path, "pictures", "--pieces", "1")
    assert status == 0 and said.split()[-1] == "pictures/capture-00008.png"
    assert earlier.read_text() == "mine"
