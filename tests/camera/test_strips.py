"""Slabs that outrun the view, from the camera's shots to what control is told."""

from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest

from hw_sim.pictures.strips import LaidStrip, draw_strip, picture_of
from sortd.daemon.vision.detections import blank_verdict
from sortd.daemon.vision.picture_sender import PictureSender
from sortd.daemon.vision.strip_judge import StripJudge
from sortd.daemon.vision.strip_places import PATIENCE_S, StripPlaces, StripRecipe
from sortd.devices.camera.shutter import TimedShot
from sortd.devices.camera.stream import Shot
from sortd.ipc.pictures import Purpose, listen_for_pictures, read_pictures
from sortd.model.reasons import Reason
from sortd.model.strips import FramePlaced
from sortd.recipes.sorters import line_optics, load_sorter
from sortd.settings.line import Line
from sortd.teaching.teach import teach
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import LightWatch

MM_PER_PIXEL, ACROSS_PX, VIEW_MM, BLOCK_LINES = 0.5, 400, 200, 32
LEAD_MM, LENGTH_MM = 1000, 640
CENTRES_MM = (1080, 1240, 1400, 1560)
TONES = ("dark", "light")


def line_with(**camera):
    belt = {
        "speed": "1 m/s",
        "max_speed": "1.5 m/s",
        "longest_piece": "900 mm",
        "counts_per_mm": 10,
    }
    camera = {"distance": "500 mm", "mm_per_pixel": MM_PER_PIXEL, "travel": "up", **camera}
    gates = {f"lane_{n}": {"output": n, "distance": f"{3 * n} m"} for n in (1, 2)}
    return Line.model_validate(
        {"belt": belt, "camera": camera | {"producer": "none.cti"}, "gates": gates}
    )


def seen(slab, start_mm, length_mm):
    size = ACROSS_PX, round(length_mm / MM_PER_PIXEL)
    return picture_of(
        [LaidStrip(slab, LEAD_MM)], start_mm, size, MM_PER_PIXEL, np.random.default_rng(0)
    )


def drawn(tone, flaw=None, seed=1):
    return draw_strip(tone, np.random.default_rng(seed), LENGTH_MM, 110, flaw=flaw)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slabs")
    for tone in TONES:
        (folder / "photos" / tone).mkdir(parents=True)
        picture = seen(drawn(tone, seed=0), LEAD_MM - 30, LENGTH_MM + 60)
        cv2.imwrite(str(folder / "photos" / tone / "1.png"), picture)
    teach(folder / "oak.yaml", folder / "photos", {"product": "slab"}, line_with())
    return folder / "oak.yaml"


class Vision:
    def __init__(self, recipe, view_mm=VIEW_MM, **camera):
        line = line_with(**camera)
        self.sorter = recipe and load_sorter(recipe, line)
        light = LightWatch(self.sorter and self.sorter.taught_belt_colour)
        self.places = StripPlaces(view_mm, MM_PER_PIXEL)
        self.judge = StripJudge(
            line, StripRecipe(line_optics(line), self.sorter, "1"), light.observe
        )
        self.answers = []

    def shoot(self, bgr, frame_id, first_line=None):
        shot = Shot(Frame(bgr), frame_id, 1000 * frame_id, 0.0, first_line)
        blank = blank_verdict(Reason.NO_PIECE, TimedShot(shot, None, True, False))
        placed = self.places.add(shot, blank)
        bgr[:] = 0  # the camera has its buffer back
        self.answers += map(self.judge.read, placed)

    def place(self, frame_id, centre_mm, shows_front=False):
        placed = self.places.place(FramePlaced(1, frame_id, centre_mm, shows_front))
        self.answers += map(self.judge.read, placed)

    def watch(self, slab, turned=np.copy, lost=(), meanwhile=lambda number: None):
        for number, centre_mm in enumerate(CENTRES_MM):
            self.shoot(turned(seen(slab, centre_mm - VIEW_MM / 2, VIEW_MM)), number)
            meanwhile(number)
            if number not in lost:
                self.place(number, centre_mm, shows_front=number == 0)
        return self.detections

    @property
    def detections(self):
        return [each for answer in self.answers for each in answer.belt.detections]


@pytest.mark.parametrize(
    ("travel", "turned"),
    [
        ("up", np.copy),
        ("y", np.copy),
        ("y", lambda bgr: cv2.flip(bgr, 0)),
        ("x", lambda bgr: cv2.rotate(bgr, cv2.ROTATE_90_CLOCKWISE)),
    ],
)
def test_a_slab_is_judged_once_and_placed_on_the_belt_whichever_way_it_moves(
    recipe, travel, turned
):
    vision = Vision(recipe, travel=travel)
    [slab] = vision.watch(drawn("dark"), turned)
    assert (slab.start_mm, slab.end_mm) == pytest.approx((LEAD_MM, LEAD_MM + LENGTH_MM), abs=2)
    assert (slab.verdict.class_name, slab.verdict.in_part) == ("dark", False)
    assert slab.verdict.slab.width_mm == pytest.approx(110, abs=3)
    judged_to_mm = [answer.belt.judged_to_mm for answer in vision.answers]
    assert max(judged_to_mm[:-1]) <= slab.start_mm < slab.end_mm < judged_to_mm[-1]


def test_a_knot_rejects_its_slab_and_is_in_the_picture_that_is_kept(recipe):
    vision, slab = Vision(recipe), drawn("light", "knot", seed=4)
    [found] = vision.watch(slab)
    assert found.verdict.reason == "defect"
    assert abs(CENTRES_MM[found.verdict.frame_id] - LEAD_MM - slab.flaw_box.along_mm) < VIEW_MM / 2
    [view] = vision.answers[-1].slabs[0].views
    assert (view.pixels == seen(slab, CENTRES_MM[found.verdict.frame_id] - 100, VIEW_MM)).all()


def test_pictures_of_a_rejected_slab_and_of_the_next_reach_the_service(recipe, tmp_path):
    sender = PictureSender(line_with(), tmp_path / "pictures")
    with listen_for_pictures(tmp_path / "pictures") as service, closing(sender):
        service.settimeout(20)
        for slab in (drawn("light", "knot", seed=4), drawn("dark")):
            (vision := Vision(recipe)).watch(slab)
            sender.offer_slab(vision.answers[-1].slabs[0])
        with closing(read_pictures(service)) as pictures:
            sent = [picture.purpose for picture in islice(pictures, 2)]
    assert sent == [Purpose.REJECTED, Purpose.PREVIEW]


def test_a_slab_with_a_frame_that_was_never_placed_earns_no_lane(recipe):
    parts = Vision(recipe).watch(drawn("dark"), lost=[1])
    assert [(part.verdict.reason, part.verdict.lane) for part in parts] == [("no-frame", None)] * 2


def test_a_slab_in_failing_light_earns_no_lane(recipe):
    [slab] = Vision(recipe).watch(drawn("light"), lambda bgr: bgr // 2)
    assert (slab.verdict.reason, slab.verdict.lane) == ("light-lost", None)


def test_a_new_recipe_waits_for_the_slab_that_is_passing(recipe):
    vision = Vision(recipe)

    def change(number):
        if number == 2:
            vision.judge.next_recipe = vision.judge.next_recipe._replace(version="2")

    [slab] = vision.watch(drawn("dark"), meanwhile=change)
    assert (slab.verdict.class_name, slab.verdict.recipe_version) == ("dark", "1")
    vision.shoot(seen(drawn("dark"), 2500, VIEW_MM), 9)
    vision.place(9, 2600)
    assert vision.answers[-1].belt.blank.recipe_version == "2"


def test_with_no_recipe_a_slab_is_still_measured():
    [slab] = Vision(None).watch(drawn("dark"))
    assert slab.verdict.reason == "no-recipe"
    assert slab.verdict.slab.length_mm == pytest.approx(LENGTH_MM, abs=3)


def scan(vision, slab, blocks):
    block_mm = BLOCK_LINES * MM_PER_PIXEL
    for number in blocks:
        vision.shoot(seen(slab, 960 + number * block_mm, block_mm), number, number * BLOCK_LINES)


def test_line_scan_blocks_follow_the_place_of_the_first(recipe):
    vision, slab = Vision(recipe, 16, sensor="line"), drawn("light")
    scan(vision, slab, range(3))
    vision.place(0, 960)
    scan(vision, slab, range(3, 48))
    [found] = vision.detections
    assert (found.start_mm, found.end_mm) == pytest.approx((LEAD_MM, LEAD_MM + LENGTH_MM), abs=2)
    assert found.verdict.class_name == "light"
    assert not vision.places.take_stray_run(0.0)


@pytest.mark.parametrize("mishap", ["count lost", "never placed"])
def test_a_line_scan_run_with_no_place_must_be_ended(mishap):
    vision, slab = Vision(None, 16, sensor="line"), drawn("light")
    scan(vision, slab, range(2))
    if mishap == "count lost":
        vision.place(0, 960)
        vision.places.start_again()
    assert not vision.places.take_stray_run(2 * PATIENCE_S)
    answers = len(vision.answers)
    scan(vision, slab, [2])
    assert vision.places.take_stray_run(2 * PATIENCE_S)
    assert len(vision.answers) == answers
