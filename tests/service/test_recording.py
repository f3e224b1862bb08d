import csv
import io
import random
import resource
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks.service_rig import piece, verdict, write_recipe
from benchmarks.waiting import until
from sortd.ipc.messages import SetMode
from sortd.model.alarms import Alarm
from sortd.model.records import Gap, Outcome
from sortd.model.states import LineState, Mode
from sortd.records.history import History


def recorded(rig, count):
    def all_there():
        pieces = rig.get("/api/pieces", after=0, limit=10_000)
        return pieces if len(pieces) >= count else None

    return until(all_there)


def test_every_piece_has_one_record_and_crowding_is_counted_apart_from_rejections(rig):
    version = rig.recipe()["version"]
    rig.send(
        piece(1, verdict(version=version, timestamp_ns=2**62 + 1)),
        piece(2, verdict(None, None, "uncertain")),
        piece(3, verdict(), "crowded"),
        piece(4, verdict(None, None, "touching"), "too-long"),
        piece(5, None, "no-frame"),
        Gap(3, "lost-triggers"),
    )
    first, *others = recorded(rig, 5)
    assert first["time"] == pytest.approx(time.time(), abs=60)
    assert (first["timestamp_ns"], first["recipe_version"]) == (2**62 + 1, version)
    assert (first["class"], first["lane"], first["outcome"]) == ("light", "lane_1", "fired")
    assert [(other["reason"], other["earned_lane"]) for other in others] == [
        ("uncertain", None),
        ("crowded", "lane_1"),
        ("touching", None),
        ("no-frame", None),
    ]
    totals = rig.get("/api/status")["totals"]
    assert [totals[fate] for fate in ("sorted", "rejected", "crowded", "unsorted")] == [1, 1, 2, 1]
    assert totals["lanes"] == {"default": 4, "lane_1": 1}
    assert until(lambda: rig.get("/api/gaps"))[0]["pieces"] == 3


def test_pieces_fed_for_teaching_do_not_spoil_the_yield(rig):
    taught = replace(piece(1, verdict(None, None, "foreign")), state=LineState.TEACHING)
    rig.send(taught, piece(2, verdict()))
    assert recorded(rig, 2)[0]["reason"] == "teaching"
    status = rig.get("/api/status")
    assert [status["totals"][key] for key in ("teaching", "rejected", "yield")] == [1, 0, 1]
    assert status["feed"]["rejected_share"] == 0


def test_a_clean_stop_writes_the_last_records_and_leaves_no_gap(start):
    rig = start()
    rig.post("/api/start")
    rig.send(*(piece(number, verdict()) for number in range(1, 501)))
    rig.close()
    rig = start()
    assert rig.get("/api/status")["totals"]["sorted"] == 500
    assert (rig.get("/api/gaps"), rig.raised, rig.mode) == ([], [], Mode.STOP)


def test_after_a_crash_the_line_resumes_and_the_missing_pieces_are_counted(start):
    rig = start()
    rig.post("/api/start")
    last_s = time.monotonic()
    rig.send(*(piece(number, verdict(), seen_s=last_s) for number in (65531, 65532, 65532)))
    rig.close(cleanly=False)
    crashed = time.time()
    rig = start()
    assert rig.raised == ["daemon-restarted"]
    assert rig.sent(SetMode) == [SetMode(Mode.SORT, by_person=False)]
    (gap,) = until(lambda: rig.get("/api/gaps"))
    assert gap["pieces"] is None
    assert gap["time"] < crashed < gap["time"] + gap["duration_s"]
    rig.send(*(piece(number, verdict()) for number in (3, 4)))
    assert until(lambda: rig.get("/api/gaps")[0]["pieces"]) == len([65533, 65534, 65535, 0, 1, 2])
    rows = csv.DictReader(io.StringIO(rig.http.get("/api/batches/1/pieces.csv").text))
    assert [row["outcome"] for row in rows] == [*["fired"] * 3, "gap", "fired", "fired"]


def test_a_crash_between_two_records_of_one_pulse_is_no_gap_of_65535(rig):
    rig.send(piece(9, verdict()))
    rig.stop_service(cleanly=False)
    rig.start_service()
    rig.send(piece(9, verdict()))
    recorded(rig, 2)
    assert rig.get("/api/gaps")[0]["pieces"] == 0


def test_a_record_says_where_its_piece_lay_how_many_it_holds_and_what_is_known_of_it(rig):
    placed = piece(1, replace(verdict(), centre_px=(320.5, 17)))
    rig.send(
        replace(placed, offset_mm=12.25, confirmed=True),
        replace(piece(1, verdict(None, None, "touching")), pieces=3, escaped=True),
    )
    new = ("offset_mm", "pieces", "confirmed", "escaped", "x", "y")
    assert [[record[key] for key in new] for record in recorded(rig, 2)] == [
        [12.25, 1, True, False, 320.5, 17],
        [0, 3, False, True, None, None],
    ]
    rows = csv.DictReader(io.StringIO(rig.http.get("/api/batches/1/pieces.csv").text))
    assert [[row[key] for key in new] for row in rows] == [
        ["12.25", "1", "1", "0", "320.5", "17.0"],
        ["0.00", "3", "0", "1", "", ""],
    ]
    totals = rig.get("/api/status")["totals"]
    assert [totals[key] for key in ("pieces", "crowded", "escaped", "yield")] == [4, 3, 3, 0.25]
    assert rig.get("/api/batches/1")["totals"] == totals
    assert 'sortd_escaped_pieces_total{line="test-line"} 3.0' in rig.http.get("/metrics").text


def test_the_lanes_add_up_and_a_reject_that_was_blown_out_is_in_the_reject_lane(rig):
    rig.send(
        piece(1, verdict()),
        piece(2, verdict(None, "lane_3", "foreign")),
        replace(piece(3, verdict()), outcome=Outcome.UNKNOWN),
        replace(piece(4, verdict(lane=None)), state=LineState.TEACHING),
    )
    recorded(rig, 4)
    totals = rig.get("/api/status")["totals"]
    assert (totals["lanes"], totals["unknown"]) == ({"lane_1": 1, "lane_3": 1}, 1)
    assert [totals[key] for key in ("pieces", "to_sort", "sorted", "rejected")] == [4, 3, 1, 1]
    assert "33.3%" in rig.http.get("/api/batches/1/report.html").text


def test_pieces_that_a_plc_was_told_the_lane_of_count_as_sorted_and_say_so(start, line_path):
    with line_path.open("a") as line:
        line.write("controller: {link: modbus-result, host: 127.0.0.1}\n")
    rig = start()
    rig.send(replace(piece(1, verdict()), outcome=Outcome.UNKNOWN), piece(2, None, "no-frame"))
    assert recorded(rig, 2)[0]["outcome"] == "unknown"
    totals = rig.get("/api/batches/1")["totals"]
    assert [totals[key] for key in ("sorted", "answered", "unknown")] == [1, 1, 0]
    assert totals["lanes"] == {"default": 1, "lane_1": 1}
    assert "as sortd answered" in rig.http.get("/api/batches/1/report.html").text


def test_a_report_tells_the_passes_apart(rig):
    passes = "passes:\n  a: {light: lane_1, others: default}\n  b: {dark: lane_1, others: default}"
    write_recipe(rig.line_path, "two", f"product: slab\n{passes}\n")
    for name, tone in (("a", "light"), ("b", "dark")):
        version = rig.post("/api/recipe/use", recipe="two", **{"pass": name})["recipe"]["version"]
        rig.send(piece(1, verdict(tone, version=version)))
    recorded(rig, 2)
    passes = rig.get("/api/batches/1")["passes"]
    assert [(each["pass"], each["totals"]["lane_classes"]) for each in passes] == [
        ("a", {"lane_1": {"light": 1}}),
        ("b", {"lane_1": {"dark": 1}}),
    ]
    assert "Lanes under two / b" in rig.http.get("/api/batches/1/report.html").text


def test_ending_a_batch_by_its_number_ends_no_other(rig):
    rig.post("/api/batches", name="first")
    rig.post("/api/batches", name="second")
    assert rig.http.post("/api/batches/end", json={"batch": 2}).status_code == 409
    assert rig.post("/api/batches/end", batch=3)["batch"] == {"id": 4, "name": None}


def test_pieces_that_have_made_room_are_not_exported_as_an_empty_file(start, line_path):
    with line_path.open("a") as line:
        line.write("records: {disk_limit: 100 kB}\n")
    rig = start()
    rig.send(piece(1, verdict()))
    recorded(rig, 1)
    rig.post("/api/batches", name="next")
    rig.send(piece(2, verdict()))
    until(lambda: rig.get("/api/pieces")[0]["id"] == 2)
    assert "made room" in rig.http.get("/api/batches/1/pieces.csv").json()["error"]


@pytest.mark.parametrize("why_not", ["an alarm waits for a person", "it was long ago"])
def test_a_crashed_line_does_not_start_itself_if(why_not, start, monkeypatch):
    rig = start()
    rig.alarms.set(Alarm.GATE_STUCK_OPEN, why_not.startswith("an alarm"))
    rig.post("/api/start")
    rig.close(cleanly=False)
    if why_not == "it was long ago":
        monkeypatch.setattr("sortd.daemon.service.recording.recovery.RESUME_WITHIN_S", 0)
    rig = start()
    assert (rig.raised[-1], rig.sent(SetMode)) == ("daemon-restarted", [])


def test_a_restart_of_the_service_alone_does_not_touch_the_mode(rig):
    rig.post("/api/start")
    rig.stop_service(cleanly=False)
    rig.mode = Mode.STOP
    rig.start_service()
    assert until(lambda: rig.get("/api/gaps"))[0]["cause"] == "service-down"
    assert (rig.raised, rig.mode) == ([], Mode.STOP)


def test_on_a_full_disk_records_wait_with_an_alarm_and_none_is_lost(start):
    rig = start(own_process=True)
    limits = resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    rig.send(*(piece(number, verdict()) for number in range(1, 301)))
    rig.alarm("disk-full")
    until(lambda: rig.get("/api/status")["totals"]["pieces"] == 300)
    assert rig.post("/api/batches", name="next")["batch"] == {"id": 2, "name": "next"}
    assert rig.get("/api/pieces") == []
    resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, limits)
    assert [record["sequence"] for record in recorded(rig, 300)] == list(range(1, 301))
    assert rig.get("/api/batches/1")["totals"]["sorted"] == 300
    until(lambda: "disk-full" not in rig.alarms.active)


@pytest.mark.slow
def test_kills_at_random_moments_leave_whole_records_that_agree_with_their_totals(start):
    moments, sequence = random.Random(5), 0
    for _ in range(10):
        rig = start(own_process=True)
        for _ in range(moments.randrange(1, 60)):
            rig.send(*(piece(sequence := sequence + 1, verdict()) for _ in range(6)))
            time.sleep(0.01)
        shown = rig.get("/api/pieces", limit=1)
        rig.process.kill()
        rig.close(cleanly=False)
        with History(rig.line.state) as history:
            assert history.rows("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
            last_id = max((record["id"] for record in history.pieces()), default=0)
            assert history.counts(1).total() == last_id
            assert last_id >= max((record["id"] for record in shown), default=0)


def test_damaged_records_are_set_aside_and_the_line_still_starts(start, line_path):
    (state := line_path.parent / "state").mkdir()
    (state / "records.sqlite").write_bytes(b"not a database" * 100)
    rig = start()
    assert rig.recipe()["name"] == "oak"
    assert until(lambda: rig.get("/api/gaps"))[0]["cause"] == "damaged-records"
    assert next(state.glob("damaged-*/records.sqlite")).read_bytes().startswith(b"not a database")


def test_a_step_of_the_clock_raises_an_alarm_and_ids_keep_their_order(rig, monkeypatch):
    rig.send(piece(1, verdict()))
    recorded(rig, 1)
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() - 3600)
    until(lambda: "clock-step" in rig.raised)
    rig.send(piece(2, verdict()))
    before, after = recorded(rig, 2)
    assert before["time"] - after["time"] == pytest.approx(3600, abs=60)


def test_an_alarms_life_is_in_the_history(rig):
    rig.alarms.set(Alarm.BIN_FULL, True, "lane_1")
    shown = until(lambda: rig.get("/api/status")["alarms"])[0]
    assert (shown["remedy"], shown["detail"]) == ("Empty it.", "lane_1")
    assert rig.http.get("/health").json() == {"ok": False, "problems": ["bin-full"]}
    assert rig.post("/api/alarms/acknowledge", name="bin-full")["alarms"][0]["acknowledged"]
    rig.alarms.set(Alarm.BIN_FULL, False)
    until(lambda: len(rig.get("/api/alarms/history")) == 3)
    events = [event["event"] for event in rig.get("/api/alarms/history")]
    assert events == ["raised", "acknowledged", "cleared"]
    assert rig.http.get("/health").status_code == 200


def test_a_batch_report_holds_its_own_pieces_and_names_stay_text(rig):
    version = rig.recipe()["version"]
    rig.send(piece(1, verdict()))
    recorded(rig, 1)
    rig.post("/api/batches", name="=<b>Ąžuolas</b>")
    rig.send(*(piece(number, verdict("=1+1", version=version)) for number in (2, 3)))
    recorded(rig, 3)
    rig.post("/api/batches/end")
    assert [batch["pieces"] for batch in rig.get("/api/batches")] == [1, 2, 0]
    assert rig.get("/api/batches/2")["recipes"] == [
        {"recipe": "oak", "pass": None, "version": version, "pieces": 2}
    ]
    page = rig.http.get("/api/batches/2/report.html").text
    assert "=&lt;b&gt;Ąžuolas" in page
    table = list(csv.reader(io.StringIO(rig.http.get("/api/batches/2/report.csv").text)))
    assert ["2", "'=<b>Ąžuolas</b>", "class", "'=1+1", "2", "1.0"] in table
    for unknown in (9, 10**20, -(10**20)):
        assert rig.http.get(f"/api/batches/{unknown}/pieces.csv").status_code == 404


def test_a_stopped_line_writes_nothing(rig):
    rig.get("/api/batches/1")
    with closing(sqlite3.connect(rig.line.state / "records.sqlite")) as database:
        before = database.execute("PRAGMA data_version").fetchone()
        time.sleep(0.6)
        assert database.execute("PRAGMA data_version").fetchone() == before
