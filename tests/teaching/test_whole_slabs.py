"""Synthetic strips, taught from one reference a tone, and judged from end to end."""

import shutil
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.slab_strips import StripCamera, read_strip
from hw_sim.pictures.parquet import WOODS
from hw_sim.pictures.strips import LaidStrip, draw_strip, picture_of
from sortd.recipes.models import model_path, read_model, write_model
from sortd.recipes.sorters import load_sorter
from sortd.teaching.teach import teach
from sortd.vision.imaging.frame import Frame

MM_PER_PIXEL = 0.25
LINE_SCAN = StripCamera(640, 128, MM_PER_PIXEL, is_area=False)
AREA = StripCamera(640, 900, MM_PER_PIXEL, is_area=True)


def laid(flaw=None, tone="medium", length_mm=900, seed=0):
    strip = draw_strip(tone, np.random.default_rng(seed), length_mm, 110, flaw=flaw)
    return LaidStrip(strip, 30, skew_deg=0.4)


def whole_picture(*strips):
    rows = round((strips[-1].lead_mm + strips[-1].strip.length_mm + 30) / MM_PER_PIXEL)
    return picture_of(strips, 0, (640, rows), MM_PER_PIXEL, np.random.default_rng(0))


def saved(path, bgr):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), bgr)
    return path


def judged(recipe, strip, camera=LINE_SCAN):
    (piece,), _ = read_strip(load_sorter(recipe), camera, strip, np.random.default_rng(0))
    return piece


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    root = tmp_path_factory.mktemp("strips")
    for seed, tone in enumerate(WOODS["oak"].tones, 100):
        saved(root / "photos" / tone / "1.bmp", whole_picture(laid(None, tone, 500, seed)))
    teach(root / "oak.yaml", root / "photos", {"product": "slab", "mm_per_pixel": "0.25"})
    return root


@pytest.fixture
def oak(taught, tmp_path):
    return shutil.copytree(taught, tmp_path / "oak") / "oak.yaml"


def add_keys(recipe, text):
    recipe.write_text(recipe.read_text() + text)


@pytest.mark.parametrize("camera", [LINE_SCAN, AREA])
@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        (None, None),
        ("dark-end", "two-toned"),
        ("sapwood", "two-toned"),
        ("knot", "defect"),
        ("crack", "defect"),
    ],
)
def test_only_a_clean_strip_is_accepted(oak, camera, flaw, reason):
    piece = judged(oak, laid(flaw), camera)
    assert piece.judgement.reason == reason
    assert piece.judgement.class_name == (None if flaw else "medium")
    assert (piece.start_mm, piece.end_mm) == pytest.approx((30, 930), abs=2.5)
    assert piece.judgement.slab.width_mm == pytest.approx(110, abs=2)


@pytest.mark.parametrize("flaw", ["knot", "crack"])
def test_defect_has_its_place_and_size_and_leaves_the_tone_alone(oak, flaw):
    strip = laid(flaw)._replace(skew_deg=0)
    judgement, box = judged(oak, strip).judgement, strip.strip.flaw_box
    (defect,) = judgement.slab.defects
    assert defect.kind == flaw
    assert (defect.across_mm, defect.along_mm) == pytest.approx(
        box[:2], abs=0.05 * box.length_mm + 1
    )
    assert defect.size_mm == pytest.approx(box.length_mm, rel=0.25)
    assert judgement.best == "medium"
    assert judgement.scored.strangeness < load_sorter(oak).plan.foreign_limit


@pytest.mark.parametrize(("lost", "reasons"), [(9, ["no-frame"] * 2), (0, ["cut-by-frame"])])
def test_slab_that_was_not_all_seen_is_rejected(oak, lost, reasons):
    strip = LINE_SCAN.strip(load_sorter(oak))
    pictures = list(LINE_SCAN.pictures(laid(), np.random.default_rng(0)))
    del pictures[lost]
    pieces = [piece for picture in pictures for piece in strip.add(*picture)]
    assert [piece.judgement.reason for piece in pieces] == reasons


def test_memory_does_not_grow_with_a_slabs_length(oak):
    strip, block = LINE_SCAN.strip(load_sorter(oak)), Frame(whole_picture(laid())[400:2400])

    def held_after(blocks):
        for number in blocks:
            assert not strip.add(block, number * 500.0)
        return tracemalloc.get_traced_memory()[0]

    held_after(range(2))
    tracemalloc.start()
    try:
        assert held_after(range(2, 8)) + 1e6 > held_after(range(8, 40))
    finally:
        tracemalloc.stop()
    assert len(strip.finish()[0].judgement.thumbnail) <= 1024


def test_cutting_at_other_places_changes_neither_verdicts_nor_defects(sortd, oak, tmp_path):
    bgr = whole_picture(laid("knot"), laid("crack", "light", seed=1)._replace(lead_mm=1000))
    results = []
    for height in (len(bgr), 1000, 333):
        for number, top in enumerate(range(0, len(bgr), height)):
            saved(tmp_path / str(height) / f"{number}.bmp", bgr[top : top + height])
        rows = sortd("classify", oak, tmp_path / str(height), "--strip", "--json").rows
        keys = ("best", "reason", "defects", "lab", "outline")
        results.append([[row[key] for key in keys] for row in rows])
    assert [row[:2] for row in results[0]] == [["medium", "defect"], ["light", "defect"]]
    assert results[0] == results[1] == results[2]
    assert [row["photo"].rpartition("/")[2] for row in rows] == ["0.bmp", "12.bmp"]
    found = sortd("find", tmp_path / "333", "--recipe", oak, "--strip", "--json").rows
    assert [row["outline"] for row in found] == [row["outline"] for row in rows]


@pytest.mark.parametrize("sideways", [False, True])
def test_classify_boxes_a_defect_in_the_pictures_own_pixels(sortd, oak, tmp_path, sideways):
    strip = laid("knot")._replace(skew_deg=0)
    bgr, box = whole_picture(strip), strip.strip.flaw_box
    photo = saved(tmp_path / "long.bmp", cv2.transpose(bgr) if sideways else bgr)
    (row,) = sortd("classify", oak, photo, "--json", "--draw", tmp_path / "drawn").rows
    (defect,) = row["defects"]
    centre = defect["x"] + defect["width"] / 2, defect["y"] + defect["height"] / 2
    expected = 4 * (25 + box.across_mm), 4 * (30 + box.along_mm)
    assert centre == pytest.approx(expected[::-1] if sideways else expected, abs=8)
    drawing = cv2.imread(str(tmp_path / "drawn" / "long.bmp.png"))
    assert drawing[round(centre[1]), defect["x"], 2] > 200


GRADES = """
grades:
  prime: {}
  rustic:
    allow:
      knot: {largest: %s, per_metre: %s}
    lanes: {medium: lane_6}
"""


@pytest.mark.parametrize(
    ("flaw", "limits", "grade", "lane", "rule"),
    [
        (None, ("30 mm", 2), "prime", "lane_3", "prime: it keeps every rule"),
        ("knot", ("30 mm", 2), "rustic", "lane_6", "not prime: a knot of "),
        ("knot", ("12 mm", 2), None, None, "and it allows 12 mm"),
        ("knot", ("30 mm", 1), None, None, "not rustic: 1.1 of knot a metre, and it allows 1"),
        ("crack", ("30 mm", 2), None, None, "not rustic: a crack of "),
    ],
)
def test_grade_and_tone_choose_the_lane(oak, flaw, limits, grade, lane, rule):
    add_keys(oak, GRADES % limits)
    judgement = judged(oak, laid(flaw)).judgement
    assert (judgement.slab.grade, judgement.lane) == (grade, lane)
    assert judgement.reason == (None if grade else "defect")
    assert rule in judgement.slab.rule


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("grades: {a: {allow: {knott: {largest: 5 mm}}}}", 'did you mean "knot"?'),
        ("grades: {a: {allow: {knot: {largest: 5}}}}", "5 has no unit"),
        ("grades: {a: {lanes: {pale: lane_1}}}", 'no class "pale"'),
        ("tones: {light: {lab: [60, 7], delta_e: 3}}", "this is not L, a and b"),
    ],
)
def test_bad_grade_or_tone_gets_its_line_and_cause(sortd, oak, keys, words):
    line = oak.read_text().count("\n") + 1
    add_keys(oak, keys + "\n")
    ran = sortd("classify", oak, oak.parent / "photos")
    assert ran.status
    assert f"oak.yaml:{line}" in ran.err
    assert words in ran.err


@pytest.mark.parametrize(
    ("tone", "lighter", "class_name", "reason"),
    [("medium", 1, "medium", None), ("medium", 3, None, "off-tone"), ("dark", 1, "dark", None)],
)
def test_stated_tone_takes_what_is_within_its_delta_e(oak, tone, lighter, class_name, reason):
    lightness, a, b = judged(oak, laid()).judgement.slab.lab
    add_keys(oak, f"tones:\n  {tone}: {{lab: [{lightness + lighter}, {a}, {b}], delta_e: 2}}\n")
    judgement = judged(oak, laid()).judgement
    assert (judgement.class_name, judgement.reason) == (class_name, reason)


def test_marks_name_the_kinds_and_knotty_references_let_knots_pass(sortd, oak):
    strip = laid("knot", seed=5)._replace(skew_deg=0)
    box = strip.strip.flaw_box
    saved(oak.parent / "photos" / "medium" / "2.bmp", whole_picture(strip))
    tap = f"{4 * (25 + box.across_mm):.0f};{4 * (30 + box.along_mm):.0f};1;1"
    marks = f"photo;kind;x;y;width;height\n2.bmp;Sound Knot;{tap}\n"
    (oak.parent / "photos" / "marks.csv").write_text(marks)
    assert "only grades will reject" in sortd("teach", oak).err
    judgement = judged(oak, laid("knot")).judgement
    assert [defect.kind for defect in judgement.slab.defects] == ["sound-knot"]
    assert judgement.reason != "defect"
    assert judged(oak, laid("crack")).judgement.reason == "defect"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("light/2.bmp,knot,1,1,9,9", 'there is no photo "light/2.bmp"'),
        ("1.bmp,knot,1,1,9,9", "could be dark/1.bmp or light/1.bmp"),
        ("light/1.bmp,,1,1,9,9", 'the row has no "kind"'),
        ("light/1.bmp,knot,1,1,9", 'the row has no "height"'),
        ("light/1.bmp,knot,nan,1,9,9", "not a number of pixels"),
        ("light/1.bmp,knot,1,1,-9,9", "width is -9"),
        ("light/1.bmp,knot,700,1,9,9", "outside its photo, which is 640 by 2240"),
    ],
)
def test_bad_mark_gets_its_row_and_cause(sortd, oak, row, cause):
    marks = f"photo,kind,x,y,width,height\ndark/1.bmp,knot,1,1,9,9\n{row}\n"
    (oak.parent / "photos" / "marks.csv").write_text(marks)
    ran = sortd("teach", oak)
    assert ran.status
    assert "marks.csv:3" in ran.err
    assert cause in ran.err


def test_evaluate_rejects_long_pictures_as_the_line_does(sortd, oak, tmp_path):
    for seed, flaw in enumerate((None, "knot", "dark-end", None)):
        saved(tmp_path / "new" / "medium" / f"{seed}.bmp", whole_picture(laid(flaw, seed=seed)))
    (figures,) = sortd("evaluate", oak, tmp_path / "new", "--json").rows
    assert (figures["photos"], figures["accepted"]) == (4, 0.5)


def test_model_from_single_frames_that_knows_nothing_of_strips_judges_them(sortd, tmp_path):
    for seed, tone in enumerate(WOODS["oak"].tones, 100):
        frame = whole_picture(laid(None, tone, 500, seed))[500:1400]
        saved(tmp_path / "photos" / tone / "1.bmp", frame)
    recipe = tmp_path / "oak.yaml"
    teach(recipe, tmp_path / "photos", {"product": "slab", "mm_per_pixel": "0.25"})
    model = read_model(model_path(recipe))
    older = {name: array for name, array in model.teaching.items() if "slabs/" not in name}
    write_model(model_path(recipe), replace(model, teaching=older))
    reasons = [judged(recipe, laid(flaw), AREA).judgement.reason for flaw in (None, "dark-end")]
    assert reasons == [None, "two-toned"]
    strip = laid("knot", length_mm=200)
    (row,) = sortd(
        "classify", recipe, saved(tmp_path / "1.bmp", whole_picture(strip)), "--json"
    ).rows
    assert (row["best"], row["reason"]) == ("medium", "defect")
