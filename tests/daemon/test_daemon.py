"""`sortd run` as a real process."""

import asyncio
import json
import signal
import socket
import subprocess
import sys

import pytest

from hw_sim.demo.demo import open_demo
from hw_sim.errors import SimulatorError
from hw_sim.scenario import Scenario
from sortd.ipc.channel import MAX_BACKLOG, Channel
from sortd.ipc.messages import AlarmChange, CannotStart, SetUpLoaded
from sortd.model.alarms import Alarm
from sortd.model.states import LineState
from sortd.protocol.blocks import Output
from tests.tracking.scripted_line import LINE

QUICK = Scenario(product="slab", frame=(320, 240), method="rgb-mean", rate_per_s=10)


def sortd_run(line_path):
    command = [sys.executable, "-m", "sortd", "run", line_path]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)


async def test_line_has_one_daemon_and_sigterm_stops_it_with_every_gate_closed(tmp_path):
    async with open_demo(QUICK, tmp_path) as demo:
        second = await asyncio.to_thread(sortd_run, demo.folder.line)
        assert second.returncode == 1
        assert "already running" in second.stderr

        world, controller = demo.line.world, demo.line.plant.controller
        world.feeder.remaining = 1000
        await demo.until(lambda: any(gate.firings for gate in world.gates.each))
        processes = demo.daemon.processes()
        processes["control"].send_signal(signal.SIGTERM)
        with pytest.raises(SimulatorError, match="ended with status 0"):
            await demo.until(lambda: False)
        assert (controller.written.state, controller.written.outputs) == (LineState.STOPPED, 0)
        assert controller.outputs in (0, Output.RED)  # its watchdog lights the lamp
        assert not any(gate.energised for gate in world.gates.each)
        assert not any(process.is_running() for process in processes.values())


def test_absent_plc_and_camera_are_both_named(tmp_path):
    with socket.socket() as unanswered, socket.socket() as spare:
        unanswered.bind(("127.0.0.1", 0))
        spare.bind(("127.0.0.1", 0))
        line = LINE | {
            "controller": {"port": unanswered.getsockname()[1]},
            "camera": LINE["camera"] | {"producer": "absent.cti"},
            "http": {"port": spare.getsockname()[1]},
        }
        spare.close()
        (tmp_path / "line.yaml").write_text(json.dumps(line, indent=1))
        finished = sortd_run(tmp_path / "line.yaml")
    said = [row for row in finished.stderr.splitlines() if not row.startswith("{")]
    assert finished.returncode == 1
    assert "Traceback" not in finished.stderr
    assert [row.split(": ")[1] for row in said if "line.yaml:" in row] == [
        "camera.producer",
        "controller",
    ]


def test_control_process_imports_nothing_heavy():
    heavy = "{'numpy', 'cv2', 'harvesters', 'sklearn', 'numba', 'fastapi'}"
    code = f"import sys, sortd.cli.main, sortd.daemon.run; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_log_that_nobody_reads_holds_up_neither_the_process_nor_its_exit():
    code = """
import structlog, sortd.daemon.logs
sortd.daemon.logs.start_logging("test")
for number in range(2000):
    structlog.get_logger("sortd").info("x" * 500)
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        assert process.wait(timeout=60) == 0
        assert json.loads(process.stderr.readline())["process"] == "test"


def test_channel_drops_what_a_deaf_peer_has_no_room_for_and_keeps_the_order():
    ours, end = Channel.pair()
    theirs = Channel(end)
    accepted = [number for number in range(2 * MAX_BACKLOG) if ours.send(number)]
    assert MAX_BACKLOG <= len(accepted) < 2 * MAX_BACKLOG
    received = []
    while not ours.flush():
        received += theirs.receive()
    ours.close()
    assert received + theirs.receive() == accepted
    with pytest.raises(EOFError):
        theirs.receive()
    theirs.close()


def test_last_messages_arrive_from_a_peer_that_left_ours_unread():
    ours, end = Channel.pair()
    theirs = Channel(end)
    ours.send("never read")
    theirs.send("last words")
    theirs.close()
    assert ours.receive() == ["last words"]
    ours.close()


def test_error_that_quotes_a_whole_file_still_fits_in_a_message():
    ours, end = Channel.pair()
    theirs, text = Channel(end), "ž" * 100_000
    with pytest.raises(ValueError, match="too large"):
        ours.send(text)
    sent = [
        AlarmChange(Alarm.RECIPE_INVALID, True, text),
        SetUpLoaded(1, text),
        CannotStart(text, text),
    ]
    assert all(ours.send(message) for message in sent)
    assert theirs.receive() == sent
    ours.close()
    theirs.close()
