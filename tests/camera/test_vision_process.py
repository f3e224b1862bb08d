import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.folders import write_photos
from hw_sim.pictures.oddities import draw_empty_belt
from sortd.ipc.messages import (
    AlarmChange,
    Alive,
    CameraReport,
    CannotStart,
    SetUpLoaded,
    TakePicture,
)
from sortd.ipc.pictures import KeepPictures, Purpose
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.model.verdicts import Verdict
from tests.camera.vision_process import VisionProcess

VGA = (640, 480)
FIRST, *_, LAST = AMBER_CLASSES
NUGGET = draw_nugget(FIRST, np.random.default_rng(99), VGA).bgr


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    write_photos(folder / "photos", "nugget", [FIRST, LAST], 12, 0)
    path = folder / "amber.yaml"
    path.write_text(f"product: nugget\nlanes:\n  {FIRST}: lane_1\n  {LAST}: lane_2\n")
    teach = [sys.executable, "-m", "sortd", "teach", path, "--photos", folder / "photos"]
    subprocess.run(teach, check=True)
    return path


@pytest.fixture
def start(rig):
    """Gives a camera that shows a nugget, and the vision process that is opening it."""
    started = []

    def start(plugged=True, **keys):
        camera = rig(size=VGA)
        camera.show(NUGGET)
        if not plugged:
            camera.unplug()
        started.append(VisionProcess(camera.section(**keys), Path(folder, "pictures")))
        if plugged:
            started[-1].next(Alive)
        return camera, started[-1]

    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        yield start
        for vision in started:
            vision.end()


def judged(camera, vision):
    while not camera.pulse():
        pass
    return vision.next(Verdict)


def test_frame_gets_a_window_from_the_start_and_a_lane_once_there_is_a_recipe(start, recipe):
    camera, vision = start()
    (taken_s,) = camera.pulse()
    verdict = vision.next(Verdict)
    assert verdict.taken.earliest_s - 1e-6 <= taken_s <= verdict.taken.latest_s + 1e-6
    assert (verdict.lane, verdict.reason) == (None, "no-recipe")

    assert vision.use(recipe).error is None
    verdict = judged(camera, vision)
    assert (verdict.class_name, verdict.lane, verdict.recipe_version) == (FIRST, "lane_1", "first")
    vision.hang_up()
    assert vision.process.wait() == 0


@pytest.mark.slow
def test_recipe_changes_between_two_frames_and_a_bad_one_leaves_the_old(start, recipe):
    camera, vision = start()
    vision.use(recipe)
    pulses = camera.pulse()
    vision.send(SetUp(2, RecipeCopy("second", recipe)))
    vision.next(SetUpLoaded, meanwhile=lambda: pulses.extend(camera.pulse()))
    pulses += camera.pulse()
    versions = [vision.next(Verdict).recipe_version for _ in pulses]
    assert versions == sorted(versions)
    assert set(versions) == {"first", "second"}

    assert "absent.yaml" in vision.use(recipe.with_name("absent.yaml"), "third").error
    assert "Gain" in vision.use(recipe, "fourth", exposure_s=50e-6, gain_db=99).error
    assert camera.settings().exposure_s == pytest.approx(100e-6)
    assert judged(camera, vision).recipe_version == "second"

    assert vision.use(None, "untaught", exposure_s=50e-6).error is None
    assert camera.settings().exposure_s == pytest.approx(50e-6)
    assert judged(camera, vision).recipe_version is None
    vision.use(recipe, "fifth")
    assert camera.settings().exposure_s == pytest.approx(100e-6)


@pytest.mark.slow
def test_software_trigger_gives_a_verdict_but_a_snapshot_does_not(start):
    _, vision = start(trigger="software")
    vision.send(TakePicture())
    picture = vision.picture()
    assert picture.verdict is None
    assert (picture.pixels == NUGGET).all()
    vision.heard.clear()
    vision.next(CameraReport, frames=1)
    vision.send(TakePicture(snapshot=False))
    assert vision.next(Verdict).frame_id == 2


@pytest.mark.slow
def test_pictures_are_kept_whole_and_reach_a_restarted_service(start, recipe):
    camera, vision = start()
    vision.use(recipe)
    judged(camera, vision)
    preview = vision.picture()
    assert (preview.purpose, preview.pixels.shape) == (Purpose.PREVIEW, (240, 320, 3))
    assert preview.outline

    camera.show(belt := draw_empty_belt(np.random.default_rng(0), VGA).bgr)
    verdict = judged(camera, vision)
    kept = vision.picture()
    assert (kept.purpose, kept.verdict, verdict.reason) == (Purpose.REJECTED, verdict, "no-piece")
    assert (kept.pixels == belt).all()

    vision.restart_service()
    while not vision.has_picture_connection():
        judged(camera, vision)
    assert vision.picture().purpose is Purpose.REJECTED


@pytest.mark.slow
def test_service_that_reads_no_pictures_costs_no_verdict(start):
    camera, vision = start()
    vision.send(KeepPictures(every=Purpose.UNLABELLED))
    assert [judged(camera, vision).frame_id for _ in range(300)] == list(range(1, 301))


@pytest.mark.slow
def test_backlog_sheds_its_stale_frames_and_judges_the_newest(start, recipe):
    camera, vision = start()
    vision.use(recipe)
    vision.process.send_signal(signal.SIGSTOP)
    camera.pulse(times=20)
    time.sleep(0.45)
    camera.pulse()
    vision.process.send_signal(signal.SIGCONT)
    verdicts = [vision.next(Verdict) for _ in range(21)]
    assert verdicts[-1].lane == "lane_1"
    shed = [verdict for verdict in verdicts if verdict.reason == "overload"]
    assert len(shed) >= 19  # the stop may land after the first frame
    vision.next(CameraReport, shed_frames=len(shed))


@pytest.mark.slow
def test_drift_is_corrected_and_lost_light_clears_by_itself_with_no_piece_fed(start, recipe):
    camera, vision = start()
    vision.use(recipe)
    camera.light(0.75)
    vision.next(AlarmChange, camera.pulse, name="light-drift", active=True)
    assert vision.next(CameraReport, light=pytest.approx(0.75, abs=0.03))
    vision.heard.clear()
    assert judged(camera, vision).class_name == FIRST

    camera.light(0.3)
    vision.next(AlarmChange, camera.pulse, name="light-lost", active=True)
    assert vision.next(Verdict, reason="light-lost").lane is None
    camera.show(draw_empty_belt(np.random.default_rng(0), VGA).bgr)
    camera.light(1.0)
    vision.next(AlarmChange, name="light-lost", active=False)


@pytest.mark.slow
def test_absent_camera_is_reported_and_opened_when_it_comes_and_ends_vision_when_it_goes(start):
    camera, vision = start(plugged=False)
    assert f"{camera.serial} was not found" in vision.next(CannotStart).cause
    camera.plug()
    vision.next(Alive)
    camera.reset_clock()
    vision.next(AlarmChange, name="camera-clock-reset", active=True)
    vision.next(AlarmChange, name="camera-clock-reset", active=False)
    camera.unplug()
    assert "does not answer" in vision.next(CannotStart).cause
    assert vision.process.wait() == 1
