"""A wide belt, from the camera's placed pictures to what control and the service are told."""

import pickle
import time
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from sortd.daemon.vision.detections import blank_verdict
from sortd.daemon.vision.strip_places import PlacedPicture, StripRecipe
from sortd.daemon.vision.strips import warm_wide
from sortd.daemon.vision.wide_judge import WideJudge
from sortd.daemon.vision.wide_pictures import WidePictures
from sortd.ipc.channel import MAX_MESSAGE_BYTES
from sortd.ipc.pictures import KeepPictures, Purpose
from sortd.model.reasons import Reason
from sortd.recipes.sorters import line_optics, load_sorter
from sortd.settings.line import Line
from sortd.teaching.teach import teach
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import LightWatch
from tests.vision.wide_belt import BLUE, WHITE, centres_match, draw, scattered, write_photos

MM_PER_PIXEL, FIRST_MM = 0.2, 5000.0
PIECES = scattered()
BELT = draw(PIECES)


def line_with(counts_per_mm=10, **camera):
    belt = {"speed": "2 m/s", "max_speed": "2 m/s", "counts_per_mm": counts_per_mm}
    belt |= {"longest_piece": "12 mm", "shortest_piece": "6 mm"}
    camera = {"distance": "200 mm", "mm_per_pixel": MM_PER_PIXEL, "travel": "up", **camera}
    bank = {"output": 1, "distance": "500 mm", "nozzles": 16}
    bank |= {"first_nozzle": "-60 mm", "last_nozzle": "60 mm"}
    return Line.model_validate({"belt": belt, "camera": camera, "gates": {"lane_1": bank}})


def taught_on(ground, folder):
    teach(folder / "r.yaml", write_photos(folder / "photos", ground))
    return load_sorter(folder / "r.yaml")


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    return taught_on(WHITE, tmp_path_factory.mktemp("wide"))


class Vision:
    def __init__(self, sorter=None, line=None, **options):
        line = line or line_with(sensor="line")
        self.light = LightWatch(sorter and sorter.taught_belt_colour)
        recipe = StripRecipe(line_optics(line), sorter, sorter and "1")
        self.judge = WideJudge(line, recipe, self.light.observe, **options)
        self.answers = []

    def show(self, bgr, row, strip=1, age_s=0.0):
        blank = replace(blank_verdict(Reason.NO_PIECE), arrived_s=time.monotonic() - age_s)
        start_mm = FIRST_MM + row * MM_PER_PIXEL
        self.answers += self.judge.read(PlacedPicture(strip, Frame(bgr), blank, start_mm))

    def scan(self, bgr=BELT, lost=(), ages_s=None, strip=1):
        for number, row in enumerate(range(0, len(bgr), 128)):
            if number not in lost:
                self.show(bgr[row : row + 128], row, strip, (ages_s or {}).get(number, 0.0))
        while self.judge.is_busy:
            self.answers += self.judge.ready()
        return self

    @property
    def detections(self):
        return [each for answer in self.answers for each in answer.belt.detections]

    @property
    def centres_px(self):
        places = [(each.centre_across_mm, each.centre_mm - FIRST_MM) for each in self.detections]
        return np.divide(places, MM_PER_PIXEL) + np.array([320, 0])

    @property
    def unjudged_rows(self):
        return [
            (*(round((mm - FIRST_MM) / MM_PER_PIXEL) for mm in (b.start_mm, b.end_mm)), b.reason)
            for answer in self.answers
            for b in answer.belt.unjudged
        ]


def test_each_piece_is_reported_once_in_its_place_before_its_belt_is_called_judged(sorter):
    vision = Vision(sorter).scan()
    assert centres_match(vision.centres_px, PIECES)
    assert all(each.verdict.best for each in vision.detections)
    for before, answer in zip(vision.answers, vision.answers[1:], strict=False):
        assert all(each.start_mm >= before.belt.judged_to_mm for each in answer.belt.detections)
        assert answer.belt.judged_from_mm == FIRST_MM
    assert vision.answers[-1].belt.judged_to_mm > FIRST_MM + 1270 * MM_PER_PIXEL


def test_with_no_recipe_pieces_are_still_outlined():
    vision = Vision().scan()
    assert Counter(each.verdict.reason for each in vision.detections) == {"no-recipe": len(PIECES)}


@pytest.mark.parametrize(
    ("travel", "turned"),
    [
        ("up", np.copy),
        ("down", lambda bgr: cv2.flip(bgr, 0)),
        ("left", cv2.transpose),
        ("right", lambda bgr: cv2.rotate(bgr, cv2.ROTATE_90_CLOCKWISE)),
    ],
)
def test_an_area_cameras_overlapping_pictures_give_each_piece_once(travel, turned):
    vision = Vision(line=line_with(travel=travel))
    for row in range(0, 881, 220):
        vision.show(turned(BELT[row : row + 400]), row)
    assert centres_match(vision.centres_px, PIECES)


def test_a_dropped_block_is_unjudged_belt_and_its_cut_pieces_earn_no_lane(sorter):
    vision = Vision(sorter).scan(lost=[5])
    assert vision.unjudged_rows == [(640, 768, "no-frame")]
    cut = [each for each in vision.detections if each.open_start or each.open_end]
    assert {(each.verdict.reason, each.verdict.lane) for each in cut} == {("no-frame", None)}


def test_old_pictures_are_shed_in_one_gap_until_vision_has_caught_up(sorter):
    ages_s = {4: 500, 5: 1100, 6: 500}
    vision = Vision(sorter, usable_age_s=1000).scan(np.vstack([BELT, BELT]), ages_s=ages_s)
    assert vision.unjudged_rows == [(640, 768, "overload"), (768, 896, "overload")]
    assert sum(answer.is_shed for answer in vision.answers) == 2
    assert vision.centres_px[-1, 1] > 2400
    assert vision.detections[-1].verdict.best


def test_belt_that_would_be_late_once_it_is_learned_is_shed_with_its_gap():
    belt = np.vstack([BELT, BELT])
    vision = Vision(usable_age_s=0.06)
    for number, row in enumerate(range(0, len(belt), 128)):
        vision.show(belt[row : row + 128], row, age_s=1000 if number == 5 else -1000)
    assert vision.unjudged_rows[-3:] == [(row, row + 128, "overload") for row in (640, 768, 896)]
    assert not any(768 < y < 990 for _, y in vision.centres_px)


def test_belt_in_failing_light_is_unjudged_and_judged_again_when_the_light_returns(sorter):
    rows = np.arange(2560)
    light = np.where((rows >= 640) & (rows < 1280), 0.45, 1.0)[:, None]
    vision = Vision(sorter).scan(draw(scattered(2560), 2560, light=light))
    starts, ends, reasons = zip(*vision.unjudged_rows, strict=True)
    assert (starts[0] <= 640, ends[-1] >= 1280, set(reasons)) == (True, True, {"light-lost"})
    assert starts[1:] == ends[:-1]
    assert not any(660 < row < 1260 for _, row in vision.centres_px)
    assert vision.centres_px[:, 1].max() > 2400
    assert not vision.light.is_lost


def test_a_recipe_from_cut_out_photos_takes_the_light_at_the_start_for_its_own(tmp_path):
    vision = Vision(taught_on((255, 0, 0), tmp_path)).scan(draw(PIECES, belt=BLUE, light=0.7))
    vision.light.estimate()
    assert (vision.unjudged_rows, vision.light.is_drifting) == ([], False)


@pytest.mark.parametrize(
    ("ground", "had_a_recipe"), [(WHITE, True), (WHITE, False), ((255, 0, 0), True)]
)
def test_a_recipe_that_takes_over_on_a_running_belt_follows_the_light(
    ground, had_a_recipe, tmp_path
):
    sorter = taught_on(ground, tmp_path)
    bgr = draw(scattered(2560), 2560, light=np.linspace(1, 0.75, 2560)[:, None])
    changed = Vision(sorter if had_a_recipe else None)
    changed.show(bgr[:1280], 0)
    changed.judge.next_recipe = StripRecipe(sorter.optics, sorter, "2")
    changed.show(bgr[1280:], 1280)
    unchanged = Vision(sorter)
    unchanged.show(bgr[:1280], 0)
    unchanged.show(bgr[1280:], 1280)
    after, wanted = (
        [(each.verdict.best, each.verdict.confidence) for each in it.answers[1].belt.detections]
        for it in (changed, unchanged)
    )
    assert len(after) > 100
    assert after == wanted


def test_a_cut_out_recipe_takes_the_light_in_which_it_is_loaded_for_its_own(tmp_path):
    sorter, vision = taught_on((255, 0, 0), tmp_path), Vision()
    vision.scan(draw([], light=0.6), strip=1).scan(strip=2).answers.clear()
    vision.judge.next_recipe = StripRecipe(sorter.optics, sorter, "2")
    late, fresh = (
        [each.verdict.class_name for each in it.scan(strip=3).detections]
        for it in (vision, Vision(sorter))
    )
    assert late == fresh


def test_a_cut_out_recipe_that_starts_in_the_dark_waits_for_the_lamp(tmp_path):
    sorter, rows = taught_on((255, 0, 0), tmp_path), np.arange(8960)

    def last_classes(first_light):
        light = np.where(rows < 1280, first_light, 1)[:, None]
        vision = Vision(sorter).scan(draw(scattered(len(rows)), len(rows), light=light))
        return np.array([each.verdict.class_name for each in vision.detections[-100:]])

    assert np.mean(last_classes(0.02) == last_classes(1)) >= 0.97


def test_a_start_in_the_light_of_the_room_is_forgotten_once_the_lamp_is_on(sorter):
    vision = Vision(sorter).scan((draw([], light=0.3) * (0.6, 0.85, 1)).astype(np.uint8))
    vision.scan(strip=2).answers.clear()
    assert centres_match(vision.scan(strip=3).centres_px, PIECES)


def test_a_new_strip_joins_nothing_of_the_old():
    vision = Vision()
    vision.show(BELT[:680], 0)
    vision.show(BELT[680:], 680, strip=2)
    assert vision.answers[1].belt.judged_from_mm == FIRST_MM + 680 * MM_PER_PIXEL
    assert min(each.start_mm for each in vision.answers[1].belt.detections) >= FIRST_MM + 136


def test_a_crowded_picture_is_told_in_messages_that_fit(sorter):
    vision = Vision(sorter)
    vision.show(np.tile(BELT, (2, 4, 1)), 0)
    *first, last = messages = vision.answers[0].messages()
    assert sum(len(each.detections) for each in messages) == 8 * len(PIECES)
    assert max(len(pickle.dumps(each)) for each in messages) < MAX_MESSAGE_BYTES
    assert all(each.judged_to_mm < FIRST_MM < last.judged_to_mm for each in first)


def test_lines_are_a_whole_number_of_counts_apart():
    assert line_with(10.01, sensor="line").mm_per_line == pytest.approx(2 / 10.01)
    assert line_with(7.5, sensor="line").mm_per_line == MM_PER_PIXEL  # the camera multiplies
    assert line_with(10.01).mm_per_line == MM_PER_PIXEL


def pictures_of(vision, wanted):
    chooser, pictures = WidePictures(), []
    for number, answer in enumerate(vision.answers):
        blank = replace(answer.belt.blank, arrived_s=number * 0.06)
        parcels = chooser.parcels(answer._replace(belt=replace(answer.belt, blank=blank)), wanted)
        pictures += [picture for parcel in parcels for picture in parcel.pictures()]
    return pictures


def test_pouring_a_class_gives_a_photo_of_each_whole_piece_that_can_be_taught_from(sorter):
    vision = Vision().scan(lost=[6])
    pictures = pictures_of(vision, KeepPictures(Purpose.UNLABELLED))
    photos = [each for each in pictures if each.purpose is Purpose.UNLABELLED]
    assert len(photos) == sum(each.verdict.reason == "no-recipe" for each in vision.detections)
    assert all(sorter.judge(Frame(each.pixels)).best for each in photos[::8])


def test_a_run_of_rejections_keeps_only_a_few_pictures(sorter):
    vision = Vision(sorter).scan(draw([each._replace(colour=(200, 0, 200)) for each in PIECES]))
    purposes = Counter(each.purpose for each in pictures_of(vision, KeepPictures()))
    assert 10 <= purposes[Purpose.REJECTED] <= 20


def test_the_live_picture_shows_the_last_belt_with_its_outlines_on_the_pieces(sorter):
    pictures = pictures_of(Vision(sorter).scan(), KeepPictures())
    live = [each for each in pictures if each.purpose is Purpose.BELT][-1]
    assert (live.across_mm, len(live.pieces)) == (128, 32)
    rows, columns = live.pixels.shape[:2]
    middles = [np.mean(piece.outline, axis=0) * (columns, rows) for piece in live.pieces]
    assert all(live.pixels[int(y), int(x), 0] < 100 for x, y in middles)
    assert np.median(live.pixels, axis=(1, 2)).min() > 50


def test_warming_judges_a_lone_piece_and_a_parted_pair(sorter, monkeypatch):
    judged, judge = [], sorter.judge_pieces
    monkeypatch.setattr(sorter, "judge_pieces", lambda *a: judged.extend(a[0]) or judge(*a))
    like = Frame(np.zeros((8, 8), np.uint16), "BayerRG", 12)
    warm_wide(line_with(), StripRecipe(sorter.optics, sorter), like)
    assert len(judged) == 3
