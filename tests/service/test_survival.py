"""What must outlast a damaged file, a hung folder, a full disk or a flood."""

import resource
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.service_rig import OAK, piece, verdict, write_recipe
from benchmarks.waiting import until
from sortd.daemon.service.http.connections import MOST_CONNECTIONS
from sortd.model.alarms import Alarm
from sortd.model.states import Mode
from tests.store.damage import first_page, zero_page


def sort_with_ash(rig):
    write_recipe(rig.line_path, "ash", OAK.replace("lane_1", "lane_3"))
    rig.post("/api/recipe/use", recipe="ash")
    rig.post("/api/start")
    rig.close()
    return rig.line.state / "records.sqlite"


def test_records_cut_in_half_change_neither_the_recipe_nor_what_the_bins_hold(rig, start):
    records = sort_with_ash(rig)
    records.write_bytes(records.read_bytes()[: records.stat().st_size // 2])
    rig = start()
    assert rig.recipe()["name"] == "ash"
    until(lambda: "records-damaged" in rig.raised)
    assert rig.http.post("/api/recipe/use", json={"recipe": "oak"}).json()["bins"] == ["lane_2"]


def test_a_line_that_has_lost_all_note_of_its_bins_holds_until_a_person_answers(rig, start):
    sort_with_ash(rig).write_bytes(b"")
    (rig.line.state / "safeguards.json").unlink(missing_ok=True)
    for _ in range(2):
        rig = start()
        assert "bins-unknown" in rig.get("/api/status")["problems"]
        rig.close()


def test_damage_that_is_met_while_running_loses_no_new_record(rig, start):
    sort_with_ash(rig)
    page = first_page(rig.line.state, "gaps")
    rig = start()
    zero_page(rig.line.state, page)
    rig.send(*(piece(number, verdict()) for number in range(1, 31)))
    assert until(lambda: rig.get("/api/gaps"))[0]["cause"] == "damaged-records"
    until(lambda: len(rig.get("/api/pieces")) == 30 and "records-damaged" in rig.raised)
    assert "disk-full" not in rig.raised


def test_an_alarm_that_waits_for_a_person_outlasts_a_restart_until_it_is_acknowledged(rig, start):
    rig.alarms.set(Alarm.GATE_STUCK_OPEN, True, "lane_2")
    until(lambda: rig.get("/api/status")["alarms"])
    rig.close()
    rig = start()
    assert rig.alarm("gate-stuck-open") == "lane_2"
    rig.post("/api/alarms/acknowledge")
    rig.close()
    assert start().raised == []


def test_a_restart_of_the_service_does_not_log_a_standing_alarm_again(rig):
    rig.alarms.set(Alarm.BIN_FULL, True)
    until(lambda: rig.get("/api/alarms/history"))
    rig.stop_service(cleanly=False)
    rig.start_service()
    rig.alarms.set(Alarm.BIN_FULL, False)
    until(lambda: rig.get("/api/alarms/history")[-1]["event"] == "cleared")
    assert [each["event"] for each in rig.get("/api/alarms/history")] == ["raised", "cleared"]


@pytest.fixture
def hang(monkeypatch):
    """Called with a folder, it has every look into that folder wait until the test ends."""
    is_back = threading.Event()

    def hang_folder(folder):
        def hanging(real):
            def call(path, *arguments, **options):
                if path.is_relative_to(folder):
                    is_back.wait()
                return real(path, *arguments, **options)

            return call

        for name in ("stat", "resolve", "glob"):
            monkeypatch.setattr(Path, name, hanging(getattr(Path, name)))
        monkeypatch.setattr("sortd.daemon.service.recipes.folder_threads.PATIENCE_S", 0.5)

    yield hang_folder
    is_back.set()


def test_a_recipes_folder_that_hangs_takes_away_neither_stop_nor_records_nor_a_restart(rig, hang):
    rig.post("/api/start")
    hang(rig.line.recipes)
    with ThreadPoolExecutor(45) as pool:
        answers = list(pool.map(rig.http.get, ["/api/recipes"] * 45))
    assert {answer.status_code for answer in answers} == {503}
    assert "does not answer" in rig.alarm("recipe-invalid")
    rig.send(piece(1, verdict()))
    until(lambda: rig.get("/api/pieces"))
    rig.stop_service(cleanly=False)
    rig.start_service()
    assert rig.recipe()["name"] == "oak"
    assert rig.post("/api/stop")["mode"] == "stop"


def test_a_clean_stop_that_cannot_write_its_records_fails_and_is_no_crash(start):
    rig = start(own_process=True)
    rig.recipe()
    rig.get("/api/batches/1")
    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    rig.send(*(piece(number, verdict()) for number in range(1, 46)))
    rig.close()
    assert rig.process.returncode == 1
    rig = start()
    (gap,) = until(lambda: rig.get("/api/gaps"))
    assert (gap["cause"], gap["pieces"], rig.raised) == ("disk-full", 45, [])
    until(lambda: not list(rig.line.state.glob("unwritten-*")))


def test_idle_connections_make_way_for_a_person(start, capfd):
    rig = start(own_process=True)
    room = MOST_CONNECTIONS + 200
    resource.prlimit(rig.process.pid, resource.RLIMIT_NOFILE, (room, room))
    rig.post("/api/start")
    with ExitStack() as idle:
        for number in range(room + 50):
            idle.enter_context(socket.create_connection(("127.0.0.1", rig.line.http.port)))
            if number % 50 == 0:
                rig.http.get("/health", headers={"connection": "close"})
        rig.post("/api/stop")
    assert rig.mode is Mode.STOP
    assert "Traceback" not in capfd.readouterr().err


def test_uploads_are_taken_one_at_a_time_and_stop_waits_for_none(rig):
    head = "PUT /api/recipes/{}/file HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n"
    address = ("127.0.0.1", rig.line.http.port)
    with socket.create_connection(address) as first, socket.create_connection(address) as second:
        # The server says "continue" only when it begins to read a body.
        first.sendall(f"{head.format('ash', len(OAK))}Expect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in first.recv(100)
        second.sendall(f"{head.format('elm', len(OAK))}Expect: 100-continue\r\n\r\n".encode())
        assert rig.post("/api/stop")["mode"] == "stop"
        assert select.select([second], [], [], 0.2)[0] == []
        first.sendall(OAK.encode())
        assert b"100 Continue" in second.recv(100)
