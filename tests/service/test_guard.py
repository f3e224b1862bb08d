import socket
import ssl
from contextlib import ExitStack

import httpx
import pytest

from benchmarks.service_rig import write_line
from benchmarks.waiting import until
from sortd.commissioning.daemon_client import Client
from sortd.daemon.configure import Configure
from sortd.daemon.service.http.certificate import own_certificate, tls_for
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


def test_a_flood_of_wrong_passwords_from_one_address_does_not_hold_up_stop(start, tmp_path):
    line_path = write_line(tmp_path / "guarded", "  password_file: secret\n")
    (line_path.parent / "secret").write_text("word")
    rig, guesses = start(line_path), 40
    wrong = b"POST /api/stop HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic OmE=\r\n\r\n"
    with ExitStack() as flood:
        for _ in range(guesses):
            address = ("127.0.0.1", rig.line.http.port)
            script = socket.create_connection(address, source_address=("127.0.0.2", 0))
            flood.enter_context(script).sendall(wrong)
        until(lambda: rig.get("/api/changes"))
        rig.http.post("/api/stop", auth=("Ona", "word")).raise_for_status()
        assert len(rig.get("/api/changes")) < guesses / 2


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


def test_off_loopback_sortd_makes_one_certificate_and_keeps_its_key_private(tmp_path, program):
    program("openssl")
    assert tls_for(load_line(write_line(tmp_path))) is None
    line = load_line(write_line(tmp_path, "  host: 0.0.0.0\n"))  # nothing listens on it
    assert tls_for(line)
    certificate, key = own_certificate(line)
    made = certificate.read_bytes()
    assert tls_for(line) and certificate.read_bytes() == made
    assert key.stat().st_mode & 0o077 == 0


def test_another_computer_reads_in_plain_but_must_encrypt_to_change_anything(
    start, tmp_path, program, monkeypatch, caplog
):
    program("openssl")
    line_path = write_line(tmp_path, "  password_file: secret\n  certificate_file: both.pem\n")
    certificate, key = own_certificate(load_line(line_path))
    (tmp_path / "both.pem").write_bytes(certificate.read_bytes() + key.read_bytes())
    (tmp_path / "secret").write_text("word")
    rig = start(line_path)
    encrypted = rig.url.replace("http", "https")
    trust = ssl.create_default_context(cafile=certificate)
    elsewhere = httpx.HTTPTransport(local_address="127.0.0.2", verify=trust)
    with httpx.Client(transport=elsewhere, auth=("Ona", "word"), trust_env=False) as other:
        assert other.get(f"{rig.url}/metrics").status_code == 200
        assert other.get(rig.url).headers["location"] == f"{encrypted}/"
        assert other.post(f"{rig.url}/api/start").status_code == 403
        assert rig.mode is Mode.STOP
        assert other.post(f"{encrypted}/api/start").json()["mode"] == "sort"
    assert Client.for_line(rig.line).post("/api/stop")["mode"] == "stop"
    with pytest.raises(InputError, match="not trusted"):
        Client(encrypted).status()
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert Client(encrypted, tmp_path / "secret").post("/api/start")["mode"] == "sort"
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_a_command_sends_no_password_in_plain_to_an_address_that_is_not_this_pcs(
    rig, tmp_path, monkeypatch
):
    def not_ours(*_):
        raise OSError

    (tmp_path / "secret").write_text("word")
    monkeypatch.setattr(socket.socket, "bind", not_ours)
    with pytest.raises(InputError, match="unencrypted"):
        Client(rig.url, tmp_path / "secret").post("/api/start")
    assert rig.mode is Mode.STOP
