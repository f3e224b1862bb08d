import csv
import io
from dataclasses import replace

import pytest

from benchmarks.service_rig import WIDE_LINE, piece, verdict, write_line, write_recipe
from benchmarks.waiting import until
from sortd.ipc.messages import TestFire
from sortd.model.records import LinesRead


@pytest.fixture
def line_path(tmp_path):
    write_recipe(path := write_line(tmp_path / "line", text=WIDE_LINE))
    return path


def test_a_record_says_where_across_the_belt_its_piece_lay(rig):
    rig.send(replace(piece(1, verdict()), across_mm=-120.25), piece(2))
    until(lambda: len(rig.get("/api/pieces")) == 2)
    assert [each["across_mm"] for each in rig.get("/api/pieces")] == [-120.25, None]
    exported = rig.http.get("/api/batches/1/pieces.csv").content.decode("utf-8-sig")
    assert [row["across_mm"] for row in csv.DictReader(io.StringIO(exported))] == ["-120.25", ""]


def test_a_record_says_which_lines_its_verdict_rests_on(rig):
    rig.send(replace(piece(1, verdict()), lines_read=LinesRead(-1280, -128)), piece(2))
    until(lambda: len(rig.get("/api/pieces")) == 2)
    lines = [(each["read_from_y"], each["read_to_y"]) for each in rig.get("/api/pieces")]
    assert lines == [(-1280, -128), (None, None)]


def test_each_nozzles_use_is_in_the_status_and_the_metrics(rig):
    rig.nozzle_strokes = {"lane_2": tuple(range(100, 164))}
    until(lambda: rig.get("/api/status")["banks"]["lane_2"]["strokes"][63] == 163)
    assert rig.get("/api/status")["banks"]["lane_1"]["strokes"] == [0] * 64
    sample = 'sortd_nozzle_strokes_total{lane="lane_2",line="test-line",nozzle="1"} 100.0'
    assert sample in rig.http.get("/metrics").text


def test_a_bank_is_test_fired_by_one_nozzle_or_along_its_length(rig):
    rig.post("/api/gates/lane_1/fire", nozzle=64)
    rig.post("/api/gates/lane_2/fire")
    for nozzle in (0, 65):
        refused = rig.http.post("/api/gates/lane_1/fire", json={"nozzle": nozzle})
        assert (refused.status_code, refused.json()["remedy"]) == (404, "It has 1 to 64.")
    fired = [(order.gate, order.nozzle) for order in rig.sent(TestFire)]
    assert fired == [("lane_1", 63), ("lane_2", None)]
