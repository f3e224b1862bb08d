import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.service_rig import OAK, piece, verdict, write_recipe
from benchmarks.waiting import until
from sortd.ipc.pictures import Picture, Purpose
from sortd.model.slabs import Defect, SlabReport
from sortd.records.kept_pictures import encode_png
from sortd.teaching.marks import read_marks
from sortd.vision.decide.lanes import Scored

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


def test_a_slab_that_outruns_its_pictures_has_no_outline_and_its_picture_is_kept(rig):
    judged = replace(verdict(None, None, "defect", rig.recipe()["version"]), slab=SLAB)
    view = np.full((90, 90, 3), 150, np.uint8)
    scored = Scored(np.array([1.0, 0.0]), 1.0, False, None)
    rig.show(Picture(judged, view, [], Purpose.REJECTED, scored, face=view))
    assert until(lambda: rig.get("/api/rejected"), 20)[0]["reason"] == "defect"


def test_a_crash_is_not_counted_in_pulses_where_a_slab_takes_many(rig):
    rig.joins_pictures = True
    rig.send(piece(10, verdict()))
    rig.stop_service(cleanly=False)
    rig.start_service()
    rig.send(piece(30, verdict()))
    until(lambda: len(rig.get("/api/pieces")) == 2)
    assert rig.get("/api/gaps")[0]["pieces"] is None


def test_marks_join_a_spreadsheets_own_rows_and_follow_their_photo(rig):
    oak, root = "/api/recipes/oak", rig.line.recipes / "photos" / "oak"
    for name in ("=light/a.png", "dark/b.png"):
        rig.http.put(f"{oak}/photos/{name}", content=encode_png(np.zeros((60, 300, 3), np.uint8)))
    typed = "Kind;Photo;note;x;y;width;height\r\nCrack;B.png;by Ona;5;5;90;4"
    (root / "marks.csv").write_bytes(typed.encode())
    box = {"x": 200, "y": 20, "width": 12, "height": 14}

    def mark(**changes):
        marks = [{"kind": "Dead knot", **box, **changes}]
        return rig.http.put(f"{oak}/marks/=light/a.png", json={"marks": marks}).status_code

    def taught_from():
        photos = [str(path.relative_to(root)) for path in root.glob("[!.]*/*.png")]
        return {name: [mark.kind for mark in own] for name, own in read_marks(root, photos).items()}

    assert [mark(x=900), mark(kind="any"), mark(kind="=1"), mark(x=1), mark()] == [400] * 3 + [
        204
    ] * 2
    added = "dead-knot;./=light/a.png;;200;20;12;14"
    assert (root / "marks.csv").read_bytes().decode("utf-8-sig") == f"{typed}\r\n{added}\r\n"
    saved = rig.get(f"{oak}/marks/=light/a.png")
    assert saved == {"marks": [{"kind": "dead-knot", **box}], "kinds": ["crack", "dead-knot"]}
    rig.http.patch(f"{oak}/classes/=light", json={"name": "pale"}).raise_for_status()
    rig.http.delete(f"{oak}/photos/dark/b.png").raise_for_status()
    assert taught_from() == {"pale/a.png": ["dead-knot"]}
    rig.http.post(f"{oak}/classes/dark/undrop").raise_for_status()
    assert taught_from() == {"pale/a.png": ["dead-knot"], "dark/b.png": ["crack"]}


def test_a_grade_that_moves_to_another_lane_needs_that_bin_emptied(rig):
    def graded(lane):
        grades = f"grades:\n  select: {{}}\n  rustic: {{lanes: {{light: {lane}}}}}\n"
        return rig.http.put("/api/recipes/oak/file", content=OAK + grades).json()["pending"]

    assert graded("lane_3") is None
    rig.post("/api/start")
    rig.post("/api/stop")
    assert graded("lane_2")["bins"] == {"lane_2": ["oak: dark in rustic", "oak: dark in select"]}
