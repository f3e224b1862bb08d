"""`sortd find`, and what `sortd classify` shows of its outlines."""

import json

import cv2
import numpy as np
import pytest

from hw_sim.pictures.amber import nugget
from hw_sim.pictures.scene import dusty_belt, expose, lay
from tests.teaching.drawn import NUGGETS, SMALL

WIDTH, HEIGHT = SMALL
LENGTH_PX = HEIGHT // 3
CENTRES_X = (0, WIDTH // 2, WIDTH // 2 + LENGTH_PX + 8)


@pytest.fixture
def photos(tmp_path):
    """A cut piece, a central one and its neighbour; and, under the same name, an empty belt."""
    rng = np.random.default_rng(0)
    for folder, names in (("full", NUGGETS), ("empty", ())):
        bgr = dusty_belt(rng, SMALL)
        for name, x in zip(names, CENTRES_X, strict=False):
            lay(bgr, nugget(name, rng, LENGTH_PX), (x, HEIGHT / 2))
        (tmp_path / "photos" / folder).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "photos" / folder / "1.png"), expose(bgr, rng))
    return tmp_path / "photos"


def rows_from_left(ran):
    assert ran.status == 0
    return sorted(map(json.loads, ran.out.splitlines()), key=lambda row: min(row["outline"]))


def test_find_gives_a_line_for_each_outline(sortd, photos):
    rows = rows_from_left(sortd("find", photos, "--json"))
    assert [row["reason"] for row in rows] == ["cut-by-frame", None, None]
    assert list(rows[1]) == ["photo", "outline", "area_px", "reason"]
    outline = np.array(rows[1]["outline"], np.int32)
    assert cv2.boundingRect(outline)[::2] == pytest.approx(
        ((WIDTH - LENGTH_PX) / 2, LENGTH_PX), abs=2
    )
    assert rows[1]["area_px"] == pytest.approx(cv2.contourArea(outline), rel=0.06)


def test_find_tallies_each_photo_and_goes_on_past_a_damaged_one(sortd, photos):
    (photos / "damaged.jpg").write_text("not a photo")
    ran = sortd("find", photos)
    assert [line.split(": ")[1] for line in ran.out.splitlines()] == [
        "no piece",
        "2 whole, 1 cut-by-frame",
    ]
    assert ran.status != 0
    assert "damaged.jpg" in ran.err


def test_classify_judges_the_central_piece_just_as_it_does_among_all(sortd, recipe, photos):
    [central] = rows_from_left(sortd("classify", recipe, photos / "full", "--json"))
    every = rows_from_left(sortd("classify", recipe, photos, "--json", "--every-piece"))
    assert [row["best"] for row in every] == [None, *NUGGETS[1:3]]
    assert every[1] | {"ms": 0} == central | {"ms": 0}
    assert central["centre"] == pytest.approx((WIDTH / 2, HEIGHT / 2), abs=4)
    assert len(central["lab"]) == 3


def test_each_photo_gets_its_own_drawing(sortd, recipe, photos, tmp_path):
    for command in (["find"], ["classify", recipe]):
        folder = tmp_path / command[0]
        assert sortd(*command, photos, "--draw", folder).status == 0
        for name, is_drawn_on in (("full", True), ("empty", False)):
            before, after = photos / name / "1.png", folder / name / "1.png.png"
            assert (cv2.imread(str(before)) != cv2.imread(str(after))).any() == is_drawn_on


def test_drawings_are_kept_out_of_the_photos(sortd, photos):
    ran = sortd("find", photos, "--draw", photos / "drawn")
    assert "outside the photos" in ran.err
    assert not (photos / "drawn").exists()
