from dataclasses import replace

from pydantic import TypeAdapter

from benchmarks.service_rig import piece, verdict
from benchmarks.waiting import until
from sortd.model.alarms import Alarm
from sortd.model.reasons import Reason
from sortd.model.records import Gap
from sortd.records import rows


def test_openapi_describes_every_json_answer(rig):
    paths = rig.get("/api/openapi.json")["paths"]
    vague = [
        path
        for path, methods in paths.items()
        for route in methods.values()
        for status, answer in route["responses"].items()
        if status < "300" and (json := answer.get("content", {}).get("application/json"))
        if not json["schema"] or json["schema"].get("additionalProperties") is True
    ]
    assert vague == ["/api/words"]


LISTS = {
    "pieces": rows.PieceRow,
    "pieces/earlier": rows.PieceRow,
    "gaps": rows.GapRow,
    "alarms/history": rows.AlarmRow,
    "changes": rows.ChangeRow,
    "history": rows.EventRow,
    "batches": rows.BatchRow,
    "recipe/versions": rows.VersionRow,
}


def test_lists_are_as_described(rig):
    rig.alarms.set(Alarm.BIN_FULL, True)
    rig.send(piece(1, verdict()), Gap(3, "triggers-lost"))
    for path, row in LISTS.items():
        until(lambda path=path: rig.get(f"/api/{path}"))
        TypeAdapter(list[row]).validate_json(rig.http.get(f"/api/{path}").text, strict=True)


def test_the_page_and_the_report_are_given_the_same_words(rig):
    rig.send(piece(1, verdict(), "gate-busy"))
    until(lambda: rig.get("/api/pieces"))
    assert rig.get("/api/words")["reasons"].keys() == set(Reason)
    assert Reason.GATE_BUSY.label in rig.http.get("/api/batches/1/report.html").text


def test_one_history_has_states_alarms_and_changes_in_words_and_pages_by_time(rig, start):
    rig.post("/api/start", mode="dry-run")
    rig.http.post("/api/recipe/use", json={"recipe": "elm"})
    rig.alarms.set(Alarm.BIN_FULL, True)
    until(lambda: rig.get("/api/status")["alarms"])
    rig.close()
    rig = start()
    history = rig.get("/api/history")
    assert {(each["kind"], each["code"]) for each in history} >= {
        ("state", "running"),
        ("change", "Start the line: mode dry-run"),
        ("change", "Use a recipe: recipe elm (refused)"),
        ("alarm", "bin-full"),
        ("state", "shut-down"),
    }
    assert rig.get("/api/history", before=history[3]["time"], limit=2) == history[1:3]


def test_pieces_of_one_moment_are_paged_without_loss(rig):
    first = piece(1, verdict())
    rig.send(*(replace(first, offset_mm=n) for n in range(5)))
    until(lambda: len(rig.get("/api/pieces")) == 5)
    oldest, _ = rig.get("/api/pieces/earlier", limit=2)
    earlier = rig.get("/api/pieces/earlier", before=oldest["time"], below=oldest["id"])
    assert [each["id"] for each in earlier] == [1, 2, 3]


def test_a_run_of_uncounted_gaps_buries_neither_the_history_nor_the_report(rig):
    rig.send(*[Gap(None, "overload")] * 200, Gap(3, "triggers-lost"), Gap(3, "triggers-lost"))
    until(lambda: len(rig.get("/api/gaps", limit=999)) == 202)
    in_history = [each["code"] for each in rig.get("/api/history") if each["kind"] == "gap"]
    in_report = [each["cause"] for each in rig.get("/api/batches/1")["gaps"]]
    for causes in (in_history, in_report):
        assert causes.count("overload") in (1, 2)  # the minute may turn
        assert causes.count("triggers-lost") == 2
