import csv
import io
from dataclasses import replace

import pytest

from benchmarks.service_rig import piece, verdict, write_recipe
from benchmarks.waiting import until
from sortd.model.slabs import Defect, SlabReport

KNOT = Defect("knot", across_mm=20, along_mm=300, width_mm=12, length_mm=14)
SLAB = SlabReport((60.0, 8.0, 25.0), 900.0, 90.0, (KNOT,), "rustic", "a knot of 14 mm")


def sort(rig, *labs, **changes):
    judged = replace(verdict(version=rig.recipe()["version"]), **changes)
    before = rig.get("/api/status")["totals"]["pieces"]
    rig.send(*(piece(1, replace(judged, slab=replace(SLAB, lab=lab))) for lab in labs))
    until(lambda: rig.get("/api/status")["totals"]["pieces"] == before + len(labs))


def test_a_record_holds_a_slabs_colour_size_and_grade_and_whether_it_was_seen_whole(rig):
    sort(rig, SLAB.lab)
    sort(rig, SLAB.lab, in_part=True)
    rig.send(piece(3, verdict()))
    until(lambda: len(rig.get("/api/pieces")) == 3)
    keys = ("lab_l", "lab_a", "lab_b", "seen_length_mm", "width_mm", "defects", "grade")
    whole, part, nugget = rig.get("/api/pieces")
    assert [whole[key] for key in (*keys, "rule")] == [60, 8, 25, 900, 90, 1, "rustic", SLAB.rule]
    assert [each["seen_whole"] for each in (whole, part, nugget)] == [True, False, None]
    assert {nugget[key] for key in keys} == {None}
    _, row, _ = csv.DictReader(io.StringIO(rig.http.get("/api/batches/1/pieces.csv").text))
    cells = [row[key] for key in (*keys, "seen_whole")]
    assert cells == ["60.00", "8.00", "25.00", "900.0", "90.0", "1", "rustic", "0"]
    assert rig.get("/api/batches/1")["totals"]["grades"] == {"rustic": 2}


def test_a_tones_colour_stands_beside_the_last_batch_of_the_same_recipe(rig):
    sort(rig, (48, 0, 0), (52, 0, 0))
    write_recipe(rig.line_path, "ash")
    for recipe, lab in (("ash", (80, 2, 10)), ("oak", (53, 4, 0))):
        rig.post("/api/batches", name=recipe)
        rig.post("/api/recipe/use", recipe=recipe)
        sort(rig, lab)
    assert rig.get("/api/batches/2")["tones"][0]["earlier"] is None
    (tone,) = rig.get("/api/batches/3")["tones"]
    assert (tone["class"], tone["lab"]) == ("light", [53, 4, 0])
    mid_grey = {"slabs": 2, "lab": [50, 0, 0], "colour": "#777777"}
    assert tone["earlier"] == mid_grey | {"batch": 1, "name": None, "delta_e": pytest.approx(5)}
    assert "#777777" in rig.http.get("/api/batches/3/report.html").text


def test_a_crash_is_not_counted_in_pulses_where_a_slab_takes_many(rig):
    rig.joins_pictures = True
    rig.send(piece(10, verdict()))
    rig.stop_service(cleanly=False)
    rig.start_service()
    rig.send(piece(30, verdict()))
    until(lambda: len(rig.get("/api/pieces")) == 2)
    assert rig.get("/api/gaps")[0]["pieces"] is None
