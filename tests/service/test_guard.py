import socket

import pytest

from benchmarks.service_rig import write_line
from benchmarks.waiting import until
from sortd.commissioning.daemon_client import Client
from sortd.daemon.configure import Configure
from sortd.daemon.service.http.guard import password_for
from sortd.daemon.service.serve import serve
from sortd.ipc import messages
from sortd.model.errors import InputError, SortdError
from sortd.model.states import Mode
from sortd.settings.files import load_line


def test_another_sites_page_can_neither_drive_nor_read_the_line(rig):
    for headers, status in [
        ({"origin": "http://other.invalid"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"host": "rebound.invalid", "origin": "http://rebound.invalid"}, 421),
    ]:
        assert rig.http.post("/api/start", headers=headers).status_code == status
        assert rig.http.get("/api/status", headers=headers).status_code == status
    assert rig.mode is Mode.STOP
    own = rig.http.post("/api/start", headers={"origin": rig.url, "sec-fetch-site": "same-origin"})
    assert own.json()["mode"] == "sort"
    assert "frame-ancestors 'none'" in own.headers["content-security-policy"]


def test_off_loopback_a_line_needs_a_password(tmp_path):
    with pytest.raises(InputError, match="password"):
        password_for(load_line(write_line(tmp_path, "  host: 0.0.0.0\n")))


def test_changes_need_the_password_and_are_logged_without_it(start, tmp_path):
    line_path = write_line(tmp_path / "guarded", "  password_file: secret\n")
    (line_path.parent / "secret").write_text("\ufeffslaptažodis\r\n")
    rig = start(line_path)
    assert rig.http.post("/api/start").status_code == 401
    assert rig.http.post("/api/start", auth=("Ona", "guess")).status_code == 401
    assert rig.mode is Mode.STOP
    rig.http.post("/api/start", auth=("Ona", "slaptažodis"), json={"mode": "teach"})
    assert rig.mode is Mode.TEACH
    assert Client.for_line(rig.line).post("/api/stop")["mode"] == "stop"
    until(lambda: len(rig.get("/api/changes")) == 3)
    assert [(change["who"], change["what"]) for change in rig.get("/api/changes")][:2] == [
        ("Ona at 127.0.0.1", "POST /api/start: 401"),
        ("Ona at 127.0.0.1", 'POST /api/start {"mode":"teach"}: 200'),
    ]


def test_a_gate_is_test_fired_only_while_the_line_is_stopped(rig):
    client = Client(rig.url)
    client.fire("Lane_1")
    with pytest.raises(InputError, match="no gate"):
        client.fire("lane_9")
    client.post("/api/start")
    with pytest.raises(SortdError, match="only while the line is stopped"):
        client.fire("lane_2")
    assert [order.gate for order in rig.sent(messages.TestFire)] == ["lane_1"]


def test_a_port_in_use_is_named_with_its_line(line_path):
    line = load_line(line_path)
    taken = socket.create_server(("127.0.0.1", line.http.port))
    with taken, pytest.raises(InputError, match=r"line.yaml:\d+: cannot listen on 127.0.0.1"):
        serve(None, Configure(line, line_path, line_path.parent / "pictures"))
