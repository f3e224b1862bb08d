"""Pictures that the line kept, judged again offline."""

import cv2
import pytest

from sortd.photos.line_notes import LineNote, read_note, with_note
from sortd.recipes.sorters import load_sorter
from sortd.records.kept_pictures import encode_png
from sortd.settings.yaml.editing import update_yaml
from sortd.teaching.teach import teach
from sortd.vision.imaging.frame import Frame

FADED = 0.8


@pytest.fixture
def oak(drawn, tmp_path):
    teach(tmp_path / "oak.yaml", drawn / "references", {"product": "slab"})
    return tmp_path / "oak.yaml"


def keep_in_faded_light(drawn, recipe, folder, **noted):
    """As the line would. Gives each picture's judgement."""
    sorter, judgements = load_sorter(recipe), {}
    sorter.gains = (1 / FADED,) * 3
    for photo in sorted(drawn.glob("slabs/*/*[123].png")):
        pixels = cv2.convertScaleAbs(cv2.imread(photo), alpha=FADED)
        judged = sorter.judge(Frame(pixels))
        light = {"gains": sorter.gains, "taught_belt": sorter.taught_belt_colour}
        note = LineNote(lane=judged.lane, reason=judged.reason, **light, **noted)
        (kept := folder / photo.parent.name / photo.name).parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(with_note(encode_png(pixels), note))
        judgements[str(kept)] = judged
    return judgements


def test_kept_picture_gets_the_lines_verdict_though_the_light_had_faded(
    sortd, drawn, oak, tmp_path
):
    on_line = keep_in_faded_light(drawn, oak, tmp_path / "kept")
    rows = sortd("classify", oak, tmp_path / "kept", "--json").rows
    assert {row["photo"]: (row["class"], row["confidence"]) for row in rows} == {
        photo: (judged.class_name, judged.confidence) for photo, judged in on_line.items()
    }
    [figures] = sortd("evaluate", oak, tmp_path / "kept", "--json").rows
    assert (figures["accuracy"], figures["moved"]) == (1, [])


def test_evaluate_lists_the_pieces_that_another_recipe_would_move(sortd, drawn, oak, tmp_path):
    keep_in_faded_light(drawn, oak, tmp_path / "kept")
    update_yaml(oak, {("lanes", "dark"): "default"})
    [figures] = sortd("evaluate", oak, tmp_path / "kept", "--json").rows
    assert figures["moved"] == [
        {"photo": f"dark/synthetic-000{n}.png", "was": "lane_1", "now": "default", "reason": None}
        for n in (1, 2, 3)
    ]
    assert "0002.png: lane_1 → default" in sortd("evaluate", oak, tmp_path / "kept").out


def test_part_of_a_long_slab_is_not_said_to_move(sortd, drawn, oak, tmp_path):
    keep_in_faded_light(drawn, oak, tmp_path / "kept", is_part=True)
    update_yaml(oak, {("lanes", "dark"): "default"})
    ran = sortd("evaluate", oak, tmp_path / "kept", "--json")
    assert ran.rows[0]["moved"] == [] and "9 pictures show part of a slab" in ran.err


def test_model_that_was_taught_in_the_faded_light_gets_no_correction():
    note = LineNote(lane=None, reason=None, gains=(1.25, 1.25, 1.25), taught_belt=(200, 100, 150))
    assert note.gains_for((160, 80, 120)) is None
    assert note.gains_for((176, 88, 132)) == pytest.approx((1.1, 1.1, 1.1))


def test_other_photos_have_no_note(drawn, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8 not a PNG")
    assert not any(map(read_note, [tmp_path / "a.jpg", next(drawn.glob("slabs/*/*"))]))
