import subprocess

import pytest

from benchmarks.service_rig import piece, verdict
from benchmarks.waiting import until
from sortd.commissioning.budget import budget_of
from sortd.commissioning.daemon_client import Client
from sortd.commissioning.doctor.daemon import examine_daemon
from sortd.model.alarms import Alarm
from sortd.model.records import Gap
from tests.plant.servers import only_mqtt_3, refusing_once
from tests.store.damage import first_page, zero_page

LINE = "sortd/test-line"


def sort(rig, sequences):
    rig.send(*(piece(sequence, verdict()) for sequence in sequences))


def sequences(broker):
    """As a listener would have them, after dropping repeats by id."""
    return [*{each["id"]: each["sequence"] for each in broker.heard[f"{LINE}/pieces"]}.values()]


def last_state(heard):
    return until(lambda: heard[f"{LINE}/state"])[-1]


def is_broker_down(rig):
    return any(alarm.name == "broker-down" and alarm.active for alarm in rig.alarms.listed())


def test_plant_hears_state_results_alarms_and_batch_totals(broker, start):
    broker.start()
    rig = start(broker.settings)
    rig.recipe()
    rig.post("/api/start")
    sort(rig, [1, 2])
    rig.alarms.set(Alarm.LOW_AIR, True)
    until(lambda: last_state(broker.heard)["alarms"] == ["low-air"] and len(sequences(broker)) == 2)
    late = broker.listen("latecomer")
    assert (last_state(late)["state"], last_state(late)["recipe"]["name"]) == ("running", "oak")
    until(lambda: broker.heard[f"{LINE}/totals"][-1]["lanes"] == {"lane_1": 2})
    result = broker.heard[f"{LINE}/pieces"][0]
    assert (result["line"], result["class"], result["lane"]) == ("test-line", "light", "lane_1")
    alarm = until(lambda: broker.heard[f"{LINE}/alarms"])[0]
    assert (alarm["name"], alarm["event"]) == ("low-air", "raised")

    assert not broker.heard[f"{LINE}/batches"]
    rig.post("/api/batches", name="next")
    (batch,) = until(lambda: broker.heard[f"{LINE}/batches"])
    assert (batch["number"], batch["totals"]["sorted"]) == (1, 2)


def test_results_made_while_the_broker_is_down_follow_even_across_a_restart(broker, start):
    broker.start()
    rig = start(broker.settings)
    sort(rig, range(1, 11))
    until(lambda: len(sequences(broker)) == 10)
    broker.stop()
    sort(rig, range(11, 501))
    assert str(broker.port) in rig.alarm("broker-down")
    rig.close()
    rig = start(broker.settings)
    rig.alarm("broker-down")
    broker.start()
    until(lambda: len(sequences(broker)) == 500 and not is_broker_down(rig))
    assert sequences(broker) == list(range(1, 501))


def test_older_records_are_not_sent_and_the_last_are_sent_before_going_offline(broker, start):
    broker.start()
    rig = start()
    sort(rig, [1, 2])
    rig.close()
    assert not broker.heard
    rig = start(broker.settings)
    assert last_state(broker.heard)["online"]
    sort(rig, [3])
    rig.close()
    until(lambda: not last_state(broker.heard)["online"])
    assert sequences(broker) == [3]


def test_killed_line_is_shown_offline_by_its_will(broker, start):
    broker.start()
    rig = start(broker.settings, own_process=True)
    assert last_state(broker.heard)["online"]
    rig.process.kill()
    until(lambda: not last_state(broker.heard)["online"])
    assert last_state(broker.listen("latecomer"))["state"] == "offline"
    rig.close(cleanly=False)


def test_name_of_a_line_stays_one_level_of_the_topic(broker, start):
    broker.start()
    start(broker.settings, name="hall/2 + #ąžuolas")
    state = until(lambda: broker.heard["sortd/hall%2F2 %2B %23ąžuolas/state"])[0]
    assert state["line"] == "hall/2 + #ąžuolas"


@pytest.fixture
def guarded(broker, program, tmp_path):
    """Starts the broker with TLS and a password, and gives the line's settings for it."""
    for name, host in (("broker", "IP:127.0.0.1"), ("other", "IP:127.0.0.1"), ("named", "DNS:x")):
        command = f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -addext subjectAltName={host}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([program("openssl"), *command.split(), *files], cwd=tmp_path, check=True)
    login = [tmp_path / "users", "line", "s3cret ž"]
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", *login], check=True)
    (tmp_path / "password").write_bytes("\ufeffs3cret ž\r\n".encode())

    def settings(serves="broker", trusts="broker"):
        files = f"certfile {tmp_path}/{serves}.pem\nkeyfile {tmp_path}/{serves}.key"
        broker.start(f"{files}\npassword_file {tmp_path}/users")
        authority = f", ca_file: {tmp_path}/{trusts}.pem" if trusts else ""
        return broker.settings.replace(
            "}", f", tls: true, username: line, password_file: {tmp_path}/password{authority}}}"
        )

    return settings


def test_wrong_password_raises_an_alarm_until_its_file_is_put_right(
    broker, guarded, start, tmp_path
):
    password = tmp_path / "password"
    right = password.read_bytes()
    password.write_text("guess")
    rig = start(guarded())
    detail = rig.alarm("broker-down")
    assert "Not authorized" in detail
    assert "guess" not in detail
    sort(rig, [1])
    password.write_bytes(right)
    until(lambda: sequences(broker) == [1] and not is_broker_down(rig))


# After a failed handshake, paho leaves its socket to be closed as it goes out of scope.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
@pytest.mark.parametrize(
    ("serves", "trusts", "cause"),
    [
        ("broker", "other", "certificate verify failed"),
        ("broker", None, "certificate verify failed"),
        ("named", "named", "mismatch"),
        ("broker", "absent", "cannot read the certificate"),
    ],
)
def test_broker_that_cannot_be_trusted_is_told_nothing(
    broker, guarded, start, serves, trusts, cause
):
    assert cause in start(guarded(serves, trusts)).alarm("broker-down")
    assert not broker.heard


def test_records_that_the_broker_refuses_raise_an_alarm_and_follow_once_it_takes_them(
    broker, start, tmp_path, monkeypatch
):
    monkeypatch.setattr("sortd.daemon.service.plant.mqtt.RETRY_REFUSED_S", 4)
    (tmp_path / "access").write_text(f"topic deny {LINE}/pieces\ntopic readwrite #\n")
    broker.start(f"allow_anonymous true\nacl_file {tmp_path}/access")
    rig = start(broker.settings)
    sort(rig, [1, 2])
    assert f"refuses {LINE}/pieces" in rig.alarm("broker-down")
    assert rig.get("/api/status")["mqtt_protocol"] == "5"
    until(lambda: broker.heard[f"{LINE}/alarms"])
    broker.stop()
    broker.start()
    until(lambda: sequences(broker) == [1, 2] and not is_broker_down(rig))


def test_refusal_in_the_middle_of_a_page_loses_no_record(broker, start, monkeypatch):
    monkeypatch.setattr("sortd.daemon.service.plant.mqtt.RETRY_REFUSED_S", 0.5)
    broker.start()
    with refusing_once(broker.port, b'"sequence": 150,') as port:
        rig = start(broker.settings.replace(str(broker.port), str(port)))
        sort(rig, range(1, 451))
        until(lambda: sorted(sequences(broker)) == list(range(1, 451)))
        assert "broker-down" in rig.raised
        rig.close()


def test_entries_that_take_the_numbers_of_lost_ones_are_still_sent(broker, start):
    broker.start()
    rig = start(broker.settings)
    rig.send(*[Gap(3, "triggers-lost")] * 2)
    until(lambda: len(broker.heard[f"{LINE}/gaps"]) == 2)
    rig.close()
    zero_page(rig.line.state, first_page(rig.line.state, "gaps"))
    start(broker.settings)
    until(lambda: broker.heard[f"{LINE}/gaps"][-1]["cause"] == "damaged-records")


def test_broker_that_knows_only_mqtt_3_is_used_all_the_same(broker, start):
    broker.start()
    with only_mqtt_3(broker.port) as port:
        rig = start(broker.settings.replace(str(broker.port), str(port)))
        sort(rig, [1])
        until(lambda: sequences(broker) == [1])
        assert (rig.get("/api/status")["mqtt_protocol"], rig.raised) == ("3.1.1", [])
        findings = examine_daemon(rig.line, budget_of(rig.line), Client(rig.url), watch_s=0)
        assert "lost unseen" in next(each for each in findings if each.topic == "mqtt").text
        rig.close()


def test_gap_of_a_crash_is_published_with_its_count(broker, start):
    broker.start()
    rig = start(broker.settings)
    sort(rig, [1])
    rig.close(cleanly=False)
    rig = start(broker.settings)
    until(lambda: broker.heard[f"{LINE}/alarms"])
    sort(rig, [5])
    assert [gap["pieces"] for gap in until(lambda: broker.heard[f"{LINE}/gaps"])] == [3]
