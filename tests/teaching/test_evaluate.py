import shutil

import cv2
import numpy as np
import pytest

from hw_sim.pictures.oddities import draw_foreign
from sortd.teaching.folders import read_folder
from sortd.teaching.pieces import describe_photos
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.folds import NEVER_HELD_OUT, assign_folds
from tests.teaching.drawn import NUGGETS, SMALL
from tests.teaching.release import RELEASED


@pytest.fixture
def photos(drawn, tmp_path):
    return shutil.copytree(drawn / "nuggets", tmp_path / "photos")


def test_evaluation_agrees_with_classify(sortd, drawn, recipe, tmp_path):
    new = shutil.copytree(drawn / "new-nuggets", tmp_path / "new")
    for number, photo in enumerate(sorted((new / NUGGETS[0]).iterdir())[:6]):
        photo.rename(new / NUGGETS[1] / f"{number}.png")
    [figures] = sortd("evaluate", recipe, new, "--json").rows
    rows = sortd("classify", recipe, new, "--json").rows
    wrong = [f"/{row['class']}/" not in row["photo"] for row in rows if row["class"]]
    assert figures["accuracy"] == 0.9
    assert (figures["accepted"], figures["accepted_error"]) == (len(wrong) / 60, np.mean(wrong))


def test_class_that_was_never_taught_counts_as_foreign(sortd, drawn, recipe, tmp_path):
    new, rng = shutil.copytree(drawn / "new-nuggets", tmp_path / "new"), np.random.default_rng(0)
    (new / NUGGETS[0]).rename(new / "clear-glod")
    (new / "stones").mkdir()
    for number in range(20):
        cv2.imwrite(new / "stones" / f"{number}.png", draw_foreign(rng, SMALL, kind="stone").bgr)
    ran = sortd("evaluate", recipe, new, "--json", "--report", tmp_path / "r.html")
    assert ran.rows[0]["photos"] == 80
    assert ran.rows[0]["accuracy"] == pytest.approx(3 / 4, abs=0.03)
    assert ran.rows[0]["accepted_error"] == pytest.approx(1 / 3, abs=0.03)
    assert '"clear-glod" was never taught' in ran.err and 'did you mean "clear-gold"' in ran.err
    assert "never taught</th>" in (tmp_path / "r.html").read_text()


def test_share_right_is_of_the_photos_that_are_counted(sortd, photos, tmp_path):
    for number in range(8):
        cv2.imwrite(photos / NUGGETS[0] / f"{number}.png", np.full((240, 320, 3), 200, np.uint8))
    said = sortd("teach", tmp_path / "r.yaml", "--photos", photos).out
    assert "Of 80 held-out photos, 90.0% got the right class. The 8 with no whole piece" in said


def test_taught_photos_are_never_scored_by_their_own_model(sortd, drawn, recipe, tmp_path):
    [own] = sortd("evaluate", recipe, drawn / "nuggets", "--json").rows
    assert own["cross_validated"]
    assert [own] == sortd("evaluate", recipe, "--json").rows

    mixed = shutil.copytree(drawn / "new-nuggets", tmp_path / "mixed")
    for photo in drawn.glob(f"nuggets/{NUGGETS[0]}/*"):
        cv2.imwrite(mixed / NUGGETS[0] / f"{photo.stem}.jpg", cv2.imread(photo))
    assert sortd("evaluate", recipe, mixed, "--json").rows[0]["photos"] == 60


def warped(bgr, degrees, shear):
    centre = np.divide(SMALL, 2)
    turn = cv2.getRotationMatrix2D(centre, degrees, 1)
    turn[0, 1] += shear
    turn[:, 2] = centre - turn[:, :2] @ centre
    return cv2.warpAffine(bgr, turn, SMALL, borderMode=cv2.BORDER_REPLICATE)


def test_model_of_format_1_knows_the_photos_that_it_was_taught(sortd, drawn):
    released = RELEASED / "0.1.0" / "nugget" / "auto.yaml"  # of the first six of each class
    assert sortd("evaluate", released, drawn / "nuggets", "--json").rows[0]["photos"] == 72 - 18


def test_same_marks_in_another_colour_are_another_piece(tmp_path):
    marks = cv2.resize(np.random.default_rng(0).normal(1, 0.1, (30, 40)), (160, 120))[..., None]
    (tmp_path / "tiles").mkdir()
    for number, colour in enumerate([(60, 110, 150), (60, 130, 130), (30, 55, 75)]):
        cv2.imwrite(tmp_path / "tiles" / f"{number}.png", (marks * colour).astype(np.uint8))
    pieces = describe_photos(read_folder(tmp_path), "slab", lambda piece: None, Optics())
    assert len(set(pieces.groups)) == 3


def test_copies_and_groups_stay_in_one_fold(photos):
    first, *_ = originals = sorted(photos.glob(f"{NUGGETS[1]}/*"))
    edits = {
        "same.png": lambda bgr: bgr,
        "again.jpg": lambda bgr: bgr,
        "turned.png": np.rot90,
        "mirrored.png": np.fliplr,
        "brighter.png": lambda bgr: cv2.convertScaleAbs(bgr, alpha=1.2),
        "askew.png": lambda bgr: warped(bgr, 37, shear=0),
        "sheared.jpg": lambda bgr: warped(bgr, -110, shear=0.15),
        "larger.png": lambda bgr: cv2.resize(bgr, None, fx=1.5, fy=1.5),
    }
    for name, edit in edits.items():
        cv2.imwrite(first.with_name(name), edit(cv2.imread(first)))
    (photos / "groups.csv").write_text(f"photo,group\nsame.png,1\n{originals[1]},1\n")
    pieces = describe_photos(read_folder(photos), "nugget", lambda piece: None, Optics())
    linked = [f"{NUGGETS[1]}/{name}" for name in (*edits, first.name, originals[1].name)]
    assert len(set(assign_folds(pieces.labels, pieces.groups)[np.isin(pieces.photos, linked)])) == 1
    assert len(set(pieces.groups)) == 71


def test_pieces_that_all_bear_the_same_marks_are_not_copies(tmp_path):
    rng = np.random.default_rng(0)
    stamp = cv2.resize(rng.normal(0, 8, (12, 16)), (160, 120))[..., None]
    (tmp_path / "tiles").mkdir()
    for number in range(20):
        tile = rng.normal((60, 110, 150), 6, (120, 160, 3)) + stamp
        cv2.imwrite(tmp_path / "tiles" / f"{number}.png", tile.astype(np.uint8))
    pieces = describe_photos(read_folder(tmp_path), "slab", lambda piece: None, Optics())
    assert len(set(pieces.groups)) == 20


def test_class_of_one_piece_is_always_taught_and_never_tested():
    folds = assign_folds([0, 0, 1, 1, 1, 1, 2, 2], [7, 7, 1, 2, 3, 4, 5, 6])
    assert list(folds[:2]) == [NEVER_HELD_OUT] * 2
    assert (set(folds[2:6]), len(set(folds[6:]))) == ({0, 1, 2, 3}, 2)


def test_shuffled_labels_put_the_limit_out_of_reach(sortd, photos, tmp_path):
    for number, photo in enumerate(sorted(photos.glob("*/*"))):
        photo.rename(photos / NUGGETS[number % 3] / f"{number}.png")
    [forecast] = sortd("teach", tmp_path / "r.yaml", "--photos", photos, "--json").rows
    assert (forecast["standing"], forecast["accepted"]) == ("out-of-reach", 0)
    [figures] = sortd(
        "evaluate", tmp_path / "r.yaml", "--json", "--report", tmp_path / "r.html"
    ).rows
    assert figures["accuracy"] < 0.55


def test_report_shows_the_mislabelled_photo_and_names_stay_text(sortd, photos, tmp_path):
    marked_up = (photos / NUGGETS[0]).rename(photos / "[red] <i>gold")
    next((photos / NUGGETS[1]).iterdir()).rename(marked_up / "astray.png")
    assert "[red] <i>gold" in sortd("teach", tmp_path / "r.yaml", "--photos", photos).out
    assert sortd("evaluate", tmp_path / "r.yaml", "--report", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    first_suspect = page.split("<figure>")[1]
    assert "astray.png" in first_suspect and "data:image/jpeg" in first_suspect
    assert "<i>" not in page


def test_report_never_replaces_the_recipe(sortd, recipe):
    before = recipe.read_text()
    assert sortd("evaluate", recipe, "--report", recipe).status == 2
    assert recipe.read_text() == before
