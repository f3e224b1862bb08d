"""With a second core or without, and whatever befalls it, the answers are the same."""

import signal
import time
from dataclasses import replace

import pytest

from sortd.daemon.vision import second_core
from sortd.daemon.vision.strip_places import StripRecipe
from sortd.recipes.sorters import load_sorter
from sortd.teaching.teach import teach
from sortd.vision.segment.cutout import CutOut
from tests.camera.test_wide_belt import BELT, Vision
from tests.vision.wide_belt import write_photos


@pytest.fixture(scope="module")
def sorters(tmp_path_factory):
    photos = write_photos(tmp_path_factory.mktemp("wide") / "photos")
    for method in "auto", "rings":
        teach(photos.with_name(f"{method}.yaml"), photos, {"method": method})
    return [load_sorter(photos.with_name(f"{method}.yaml")) for method in ("auto", "rings")]


@pytest.fixture
def vision(sorters):
    vision = Vision(sorters[0], has_spare_core=True)
    yield until_shared(vision)
    vision.judge.close()


def scan_again(vision):
    """What is said of the belt, as a new strip."""
    vision.answers.clear()
    vision.scan(strip=time.monotonic_ns())
    timeless = (replace(it.verdict, arrived_s=0, vision_s=0) for it in vision.detections)
    return [*zip(vision.centres_px.tolist(), timeless, strict=True)]


def was_shared(vision):
    pieces = [judged.piece for answer in vision.answers for judged in answer.judgements]
    return [not piece.pixels.size for piece in pieces if isinstance(piece, CutOut)]


def until_shared(vision):
    deadline_s = time.monotonic() + 120
    while scan_again(vision) and not all(was_shared(vision)):
        assert time.monotonic() < deadline_s
    return vision


def test_a_second_core_gives_the_same_answers_in_the_same_order(vision, sorters):
    assert scan_again(vision) == scan_again(Vision(sorters[0]))


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("is_mid_picture", [False, True])
def test_no_verdict_is_lost_with_it_and_it_comes_back(
    vision, sorters, monkeypatch, mishap, is_mid_picture
):
    monkeypatch.setattr(second_core, "RESTART_PAUSE_S", 0.0)
    process = vision.judge.second_core.process
    if is_mid_picture:
        vision.answers.clear()
        vision.show(BELT, 0)
        assert vision.judge.is_busy
    process.send_signal(mishap)
    if is_mid_picture:
        assert len(vision.scan(BELT[:0]).detections) == len(scan_again(Vision(sorters[0])))
    assert scan_again(vision) == scan_again(Vision(sorters[0]))
    assert mishap is signal.SIGKILL or not any(was_shared(vision))
    process.send_signal(signal.SIGCONT)
    assert scan_again(until_shared(vision)) == scan_again(Vision(sorters[0]))


def test_a_new_recipe_gets_a_new_process_and_the_old_one_finishes_its_picture(vision, sorters):
    old = vision.judge.second_core.process
    vision.answers.clear()
    vision.show(BELT[:640], 0)
    vision.judge.next_recipe = StripRecipe(sorters[1].optics, sorters[1], "2")
    vision.show(BELT[640:], 640)
    assert [answer.belt.blank.recipe_version for answer in vision.answers] == ["1", "2"]
    assert old.returncode is not None
    alone = Vision(sorters[1])
    alone.judge.next_recipe = vision.judge.next_recipe
    assert scan_again(until_shared(vision)) == scan_again(alone)
