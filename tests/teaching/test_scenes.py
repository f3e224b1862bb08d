"""Views that are more than a plain belt. All are synthetic, but for the beans in their pockets."""

import base64
import re

import cv2
import numpy as np
import pytest

from hw_sim.pictures.scene import dusty_belt, expose
from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.recipes.models import model_path, read_model, write_model
from sortd.recipes.sorters import load_sorter
from sortd.teaching.teach import teach
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import cut_out_all, outline_px
from tests.teaching.drawn import SMALL
from tests.teaching.scenes import CLASSES, dirt_and_bracket, gleam, picture, plain, pocket, write


def overlap(outline, mask):
    found = cv2.fillPoly(np.zeros(mask.shape, np.uint8), [np.int32(outline)], 1) > 0
    return (found & mask).sum() / (found | mask).sum()


def assert_sorts_new_pieces(recipe, scene, **options):
    sorter = load_sorter(recipe)
    assert sorter.plan.classes == list(CLASSES)
    for seed, name in enumerate(3 * CLASSES):
        bgr, mask = picture(scene, seed, name, **options)
        [judged] = sorter.judge_all(Frame(bgr)).judgements
        assert overlap(outline_px(judged.piece, Frame(bgr)), mask) > 0.85
        assert judged.best == name
    assert not sorter.judge_all(Frame(picture(scene, 9)[0])).judgements


@pytest.mark.parametrize(
    ("scene", "empties"),
    [(pocket, 0), (pocket, 1), (pocket, 3), (dirt_and_bracket, 0), (dirt_and_bracket, 1)],
)
def test_machine_is_learned_as_background_and_kept_with_the_model(tmp_path, scene, empties):
    taught = teach(tmp_path / "amber.yaml", write(tmp_path / "photos", scene, empties))
    assert [note.partition(" learned")[0] for note in taught.notes] == ["the background is"]
    assert_sorts_new_pieces(tmp_path / "amber.yaml", scene)


def green_in(bgr):
    blue, green, red = bgr.astype(int).transpose(2, 0, 1)
    return np.argwhere(green > np.maximum(blue, red) + 50)[:, ::-1]


def test_teaching_and_its_report_show_the_outlines_in_the_learned_scene(sortd, tmp_path):
    photos, recipe = write(tmp_path / "photos", pocket, empties=1), tmp_path / "amber.yaml"
    (photos / CLASSES[0] / "7.png").rename(photos / CLASSES[1] / "astray.png")
    assert sortd("teach", recipe, "--photos", photos, "--draw", photos / "drawn").status == 2
    assert sortd("teach", recipe, "--photos", photos, "--draw", tmp_path / "drawn").status == 0
    assert len(list(tmp_path.glob("drawn/*/*.png"))) == 17
    mask = picture(pocket, [7, len(CLASSES[0])], CLASSES[0])[1]
    drawn = green_in(cv2.imread(tmp_path / "drawn" / CLASSES[1] / "astray.png.png"))
    assert overlap(cv2.convexHull(np.int32(drawn)), mask) > 0.8

    sortd("evaluate", recipe, "--report", tmp_path / "r.html")
    jpeg = base64.b64decode(re.search('base64,([^"]+)', (tmp_path / "r.html").read_text())[1])
    thumbnail = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert len(green_in(thumbnail)) and max(thumbnail.shape) < 120, "the pocket is 180 wide"


def test_empty_picture_takes_a_gleam_out_of_the_outlines(tmp_path):
    teach(tmp_path / "amber.yaml", write(tmp_path / "photos", gleam, empties=2))
    assert_sorts_new_pieces(tmp_path / "amber.yaml", gleam)


def test_a_few_taps_take_hard_shadows_out_of_the_outlines(tmp_path):
    photos, rows = write(tmp_path / "photos", plain, shadow=True), ["photo,kind,x,y,width,height"]
    for name in CLASSES:
        mask = picture(plain, [0, len(name)], name, shadow=True)[1]
        for kind, region in (("piece", mask), ("background", np.roll(mask, 18, (0, 1)) & ~mask)):
            x, y = cv2.minMaxLoc(cv2.distanceTransform(np.uint8(region), cv2.DIST_L2, 3))[3]
            rows.append(f"{name}/0.png,{kind},{x - 3},{y - 3},6,6")
    (photos / "marks.csv").write_text("\n".join(rows))
    teach(tmp_path / "amber.yaml", photos)
    assert_sorts_new_pieces(tmp_path / "amber.yaml", plain, shadow=True)


def test_plain_belt_learns_no_scene(drawn):
    assert load_sorter(drawn / "amber.yaml").optics.scenery is None


def test_scene_is_set_aside_in_another_view_and_refused_if_damaged(tmp_path):
    recipe = tmp_path / "amber.yaml"
    teach(recipe, write(tmp_path / "photos", dirt_and_bracket, empties=1))
    model = read_model(model_path(recipe))
    model.teaching["backdrop/darkest"][:] = model.teaching["backdrop/lightest"][:] = (200, 40, 40)
    write_model(model_path(recipe), model)
    assert load_sorter(recipe).judge(Frame(picture(plain, 0, CLASSES[0])[0])).best == CLASSES[0]
    model.teaching["backdrop/darkest"] = np.zeros(3)
    write_model(model_path(recipe), model)
    with pytest.raises(InputError, match="damaged"):
        load_sorter(recipe)


def test_shaded_parts_of_one_shape_keep_their_whole_outline(tmp_path):
    (tmp_path / "photos/egg").mkdir(parents=True)
    y, x = np.indices(SMALL[::-1])
    mask = np.hypot((x - 160) / 70, (y - 120) / 50) < 1
    for number in range(8):
        rng = np.random.default_rng(number)
        across, down = rng.uniform(0.6, 1.4, 2) * (50, 35)
        light = 0.5 + 0.5 * np.exp(-(((x - 160) / across) ** 2 + ((y - 120) / down) ** 2))
        bgr = np.where(mask[..., None], light[..., None] * (90, 150, 210), dusty_belt(rng, SMALL))
        cv2.imwrite(tmp_path / f"photos/egg/{number}.png", expose(np.uint8(bgr), rng))
    teach(tmp_path / "egg.yaml", tmp_path / "photos")
    assert load_sorter(tmp_path / "egg.yaml").optics.scenery is None


def test_teaching_says_when_it_can_outline_only_the_machine(tmp_path):
    for number in range(8):
        (tmp_path / "photos/black").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(tmp_path / f"photos/black/{number}.png", picture(pocket, number)[0])
    notes = teach(tmp_path / "black.yaml", tmp_path / "photos").notes
    assert any("the same outline, as the machine would" in note for note in notes)


@pytest.mark.parametrize(
    ("belt", "peak", "spread_px"),
    [(0.25, 120, (45, 35)), (0.1, 220, (30, 30)), (0.5, 110, (140, 120)), (0.9, -90, (60, 50))],
)
def test_empty_belt_in_uneven_light_is_no_piece_with_no_teaching(belt, peak, spread_px):
    bgr = picture(lambda bgr, rng: gleam(bgr, rng, belt, peak, spread_px), 0)[0]
    assert not cut_out_all(Frame(bgr), "nugget").pieces


def test_find_sees_into_a_pocket_from_one_photo_with_no_recipe(sortd, tmp_path):
    bgr, mask = picture(pocket, 0, "clear-gold")
    cv2.imwrite(tmp_path / "one.png", bgr)
    [row] = sortd("find", tmp_path / "one.png", "--json").rows
    assert overlap(row["outline"], mask) > 0.85


@pytest.mark.parametrize("view", ["top", "bottom"])
def test_find_outlines_real_beans_and_not_their_pockets(sortd, real_photos, view):
    photos = sorted((real_photos / "beans-in-pockets" / view).glob("*/*.jpg"))[::19]
    rows = sortd("find", *photos, "--json").rows
    assert [row["photo"] for row in rows] == list(map(str, photos))
    view_px = np.prod(read_photo(photos[0]).pixels.shape[:2])
    # The window takes 35% of the view, and fills its own rectangle.
    outlines = [np.int32(row["outline"]) for row in rows]
    assert all(0.04 < cv2.contourArea(each) / view_px < 0.3 for each in outlines)
    assert all(cv2.contourArea(o) < 0.9 * np.prod(cv2.minAreaRect(o)[1]) for o in outlines)
