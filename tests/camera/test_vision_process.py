import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget, nugget
from hw_sim.pictures.folders import write_photos
from hw_sim.pictures.oddities import draw_empty_belt
from hw_sim.pictures.scene import dusty_belt, expose, lay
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
from sortd.model.verdicts import JudgedFrame
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import cut_out_all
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
    return next_verdict(vision)


def next_verdict(vision):
    """Of the one piece in the next frame, or of the frame if it shows none."""
    frame = vision.next(JudgedFrame)
    [verdict] = [each.verdict for each in frame.detections] or [frame.blank]
    return verdict


def test_frame_gets_a_window_from_the_start_and_a_lane_once_there_is_a_recipe(start, recipe):
    camera, vision = start()
    (taken_s,) = camera.pulse()
    verdict = next_verdict(vision)
    assert verdict.taken.earliest_s - 1e-6 <= taken_s <= verdict.taken.latest_s + 1e-6
    assert (verdict.lane, verdict.reason) == (None, "no-recipe")

    assert vision.use(recipe).error is None
    verdict = judged(camera, vision)
    assert (verdict.class_name, verdict.lane, verdict.recipe_version) == (FIRST, "lane_1", "first")
    vision.hang_up()
    assert vision.process.wait() == 0


def crowded_belt(along_px):
    """A cut piece, then two that touch, so far along the frame."""
    rng = np.random.default_rng(5)
    bgr = dusty_belt(rng, VGA)
    for name, x in ((LAST, 0), (LAST, 260 + along_px), (FIRST, 398 + along_px)):
        lay(bgr, nugget(name, rng, 140), (x, 200))
    return expose(bgr, rng)


@pytest.mark.parametrize("travel", ["left", "down"])
def test_every_outline_is_placed_along_the_belt_from_the_frames_centre(start, recipe, travel):
    camera, vision = start(travel=travel)
    vision.use(recipe)
    camera.show(crowded_belt(0))
    camera.pulse()
    frame = vision.next(JudgedFrame)
    cut, dark, pale = sorted(frame.detections, key=lambda each: each.verdict.centre_px)
    assert (cut.verdict.reason, dark.verdict.best, pale.verdict.best) == (
        "cut-by-frame",
        LAST,
        FIRST,
    )
    if travel == "left":
        assert (frame.view_mm, cut.open_start, cut.open_end) == (64, True, False)
        assert (dark.start_mm, dark.end_mm, pale.end_mm) == pytest.approx((-13, 1, 14.8), abs=0.3)
    else:
        assert (frame.view_mm, cut.open_start, cut.open_end) == (48, False, False)
        assert (dark.left_mm, dark.right_mm) == pytest.approx((-13, 1), abs=0.3)
        assert dark.centre_mm == pytest.approx(-4, abs=0.5)


def test_each_piece_is_kept_once_and_alone_even_with_no_recipe(start):
    camera, vision = start()
    vision.send(KeepPictures(every=Purpose.UNLABELLED))
    vision.use(None)
    for scene in (crowded_belt(0), crowded_belt(60), NUGGET):
        camera.show(scene)
        camera.pulse()
        assert vision.next(JudgedFrame).blank.reason == "no-recipe"
    pictures = [vision.picture() for _ in range(3)]
    assert [picture.verdict.frame_id for picture in pictures] == [1, 1, 3]
    for picture in pictures:
        [piece] = cut_out_all(Frame(picture.pixels), "nugget").pieces
        assert piece.place.centre == pytest.approx(picture.verdict.centre_px, abs=1)


@pytest.mark.slow
def test_recipe_changes_between_two_frames_and_a_bad_one_leaves_the_old(start, recipe):
    camera, vision = start()
    vision.use(recipe)
    pulses = camera.pulse()
    vision.send(SetUp(2, RecipeCopy("second", recipe)))
    vision.next(SetUpLoaded, meanwhile=lambda: pulses.extend(camera.pulse()))
    pulses += camera.pulse()
    versions = [next_verdict(vision).recipe_version for _ in pulses]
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
    assert next_verdict(vision).frame_id == 2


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
    os.waitid(os.P_PID, vision.process.pid, os.WSTOPPED)
    camera.pulse(times=20)
    time.sleep(0.45)
    camera.pulse()
    vision.process.send_signal(signal.SIGCONT)
    verdicts = [next_verdict(vision) for _ in range(21)]
    assert verdicts[-1].lane == "lane_1"
    shed = [verdict for verdict in verdicts if verdict.reason == "overload"]
    assert len(shed) == 20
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
    while (verdict := next_verdict(vision)).reason != "light-lost":
        pass
    assert verdict.lane is None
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
