import re

import cv2
import numpy as np
import pytest

from sortd.teaching.teach import teach
from sortd.vision.decide.changed_pictures import UsualStrangeness

CLASS_STRANGENESS = np.array([0.8, 1.0, 1.7])


def pieces(labels, factor=1.0, seed=1):
    noise = np.random.default_rng(seed).lognormal(0, 0.2, len(labels))
    return np.eye(3)[labels], CLASS_STRANGENESS[labels] * noise * factor


def test_only_a_change_to_every_piece_is_a_change_of_pictures():
    mixed = np.arange(200) % 3
    usual = UsualStrangeness(*pieces(mixed, seed=0))
    assert usual.has_changed(*pieces(mixed, 1.6))
    assert not usual.has_changed(*pieces(mixed))
    assert not usual.has_changed(*pieces(np.full(200, 2))), "a run of the most varied class"
    assert not usual.has_changed(*pieces(mixed, np.where(np.arange(200) < 40, 9, 1))), "foreign"
    assert not usual.has_changed(*pieces(mixed[:5], 1.6)), "too few to tell"


def test_evaluate_and_classify_say_when_the_focus_has_changed(sortd, drawn, recipe, tmp_path):
    for photo in drawn.glob("new-nuggets/*/*"):
        (folder := tmp_path / "blurred" / photo.parent.name).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(folder / photo.name, cv2.GaussianBlur(cv2.imread(photo), (0, 0), 1.5))
    for folder, changed in ((drawn / "new-nuggets", False), (tmp_path / "blurred", True)):
        ran = sortd("evaluate", recipe, folder, "--json")
        assert ran.rows[0]["pictures_changed"] is changed
        assert ("not like those taught" in ran.err) is changed
        assert ("not like those taught" in sortd("classify", recipe, folder).err) is changed
    with recipe.open("a") as text:
        text.write(re.search("checked_strangeness: [0-9.]+", ran.err)[0])
    assert not sortd("evaluate", recipe, folder, "--json").rows[0]["pictures_changed"]
    teach(recipe)
    assert "checked_strangeness" not in recipe.read_text()


@pytest.mark.slow
def test_another_lamp_or_camera_is_a_change_and_the_same_lamp_is_not(sortd, real_photos, tmp_path):
    bricks = real_photos / "bricks-by-light"
    assert sortd("teach", tmp_path / "r.yaml", "--photos", bricks / "led").status == 0
    for name, changed in {"led-again": False, "halogen": True, "other-phone": True}.items():
        [figures] = sortd("evaluate", tmp_path / "r.yaml", bricks / name, "--json").rows
        assert figures["pictures_changed"] is changed, name
