"""Frames that hold several pieces, as the line's do."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.outlines import (
    BEAN_SETS,
    PX_PER_MM,
    beans_split,
    chains_parted,
    draw_chain,
    fates_of,
    seeds_outlined,
)
from hw_sim.pictures.amber import AMBER_CLASSES, nugget
from hw_sim.pictures.oddities import draw_empty_belt
from hw_sim.pictures.parquet import draw_slab
from hw_sim.pictures.scene import BELT_WHITE, VGA, dusty_belt, expose, lay
from sortd.photos.cropped import with_belt_if_cropped
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import CutOut, Optics, cut_out, cut_out_all
from sortd.vision.segment.necks import necks_of
from sortd.vision.segment.outlines import blobs_in
from sortd.vision.segment.parting import parts_of
from sortd.vision.segment.patch import Patch

BLACK, AMBER, GREEN, GREY = (25, 25, 25), (40, 140, 200), (60, 150, 70), (150, 150, 150)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def discs(rng, *each):
    """A frame of (x, y, radius, colour) discs, and the mask of each."""
    bgr, masks = dusty_belt(rng, VGA), []
    for x, y, radius, colour in each:
        masks.append(cv2.circle(np.zeros(VGA[::-1], np.uint8), (x, y), radius, 1, -1) > 0)
        bgr[masks[-1]] = colour
    return Frame(expose(bgr, rng)), masks


def reasons(frame):
    return Counter(getattr(piece, "reason", None) for piece in cut_out_all(frame, "nugget").pieces)


def test_neighbours_across_both_borders_leave_the_belt_and_the_piece_between_them_alone(rng):
    for name in list(AMBER_CLASSES)[::4]:
        bgr = dusty_belt(rng, VGA)
        for x in (10, 630):
            lay(bgr, nugget("darkish-black", rng, 15 * PX_PER_MM), (x, 240))
        mask = lay(bgr, nugget(name, rng, 6 * PX_PER_MM), (320, 240))
        frame = Frame(expose(bgr, rng))
        assert reasons(frame) == {None: 1, "cut-by-frame": 2}
        assert list(fates_of(frame, [mask])) == ["whole"]
        assert cut_out_all(frame, "nugget").belt_colour == pytest.approx(BELT_WHITE, abs=5)


@pytest.mark.parametrize("gap_px", [0, 6, 60])
@pytest.mark.parametrize("radius", [30, 80])
def test_a_pale_grey_piece_is_not_lost_beside_a_black_one(rng, gap_px, radius):
    frame, masks = discs(rng, (200, 240, 110, BLACK), (310 + gap_px + radius, 240, radius, GREY))
    assert list(fates_of(frame, masks)) == ["whole", "whole"]


@pytest.mark.parametrize("colour", [AMBER, GREEN, BLACK])
@pytest.mark.parametrize(("radius", "sunk_px"), [(24, 0), (48, 0), (48, 20)])
def test_a_small_piece_is_parted_from_a_large_one(rng, colour, radius, sunk_px):
    frame, _ = discs(rng, (300, 240, 120, AMBER), (420 + radius - sunk_px, 240, radius, colour))
    large, small = sorted(cut_out_all(frame, "nugget").pieces, key=lambda p: -p.place.area_px)
    assert large.place.centre == pytest.approx((300, 240), abs=3)
    assert small.place.end[0] == pytest.approx(420 + 2 * radius - sunk_px, abs=3)


def test_chains_of_any_classes_are_parted_at_any_angle(rng):
    fates = chains_parted(rng, 40)
    assert set(fates) <= {"whole", "inexact"}
    assert fates["whole"] > 0.9 * fates.total()


def test_black_veins_are_seldom_taken_for_gaps_beside_a_vivid_piece(rng):
    found = []
    for _ in range(12):
        sprites = [nugget(name, rng, 170) for name in ("whitish-black-veined", "opaque-yolk")]
        bgr, _ = draw_chain(rng, sprites)
        found.append(reasons(Frame(bgr)))
    assert found.count({None: 2}) >= 11  # a vein on the rim can still come away


def test_glints_as_pale_as_the_belt_do_not_split_a_piece_that_touches_another(rng):
    glints = [(x, y, 12, BELT_WHITE) for x, y in [(200, 200), (240, 270), (180, 280)]]
    frame, masks = discs(rng, (210, 240, 100, AMBER), (390, 240, 80, AMBER), *glints)
    assert reasons(frame) == {None: 2}
    assert list(fates_of(frame, masks[:2])) == ["whole", "whole"]


@pytest.mark.parametrize("kind", ["stained", "patchy", "veined"])
def test_a_piece_with_black_in_it_stays_whole_beside_a_vivid_one(kind):
    """In these synthetic frames, black lies right on the threshold that the vivid piece sets."""
    frame = Frame(cv2.imread(str(Path(__file__).with_name(f"{kind}_beside_vivid.png"))))
    assert reasons(frame) == {None: 2}


def test_pieces_that_meet_in_one_pixel_have_a_neck():
    mask = np.zeros((200, 300), np.uint8)
    for x in (90, 190):
        cv2.circle(mask, (x, 100), 50, 255, -1)
    [outline] = blobs_in(mask)
    assert len(parts_of(outline, mask)) == 2
    assert necks_of(outline)[0].is_pinched


def test_three_pieces_around_a_gap_are_parted(rng):
    frame, masks = discs(rng, *((x, y, 70, AMBER) for x, y in [(250, 180), (390, 180), (320, 301)]))
    assert list(fates_of(frame, masks)) == ["whole"] * 3


@pytest.mark.parametrize(
    "seeds",
    [
        [(240, 240, 0), (338, 240, 90)],
        [(240, 240, 0), (378, 240, 0)],
        [(270, 190, -45), (370, 190, 45), (270, 290, 45), (370, 290, -45)],
    ],
    ids=["tip to side", "tip to tip", "in a ring"],
)
def test_long_pieces_are_parted(rng, seeds):
    bgr = dusty_belt(rng, VGA)
    for x, y, angle in seeds:
        cv2.ellipse(bgr, (x, y), (72, 26), angle, 0, 360, BLACK, -1)
    pieces = cut_out_all(Frame(expose(bgr, rng)), "nugget").pieces
    assert len(pieces) == len(seeds)
    for x, y, _ in seeds:
        assert any(piece.place.centre == pytest.approx((x, y), abs=6) for piece in pieces)


def test_a_crowd_that_hides_most_of_the_belt_is_parted(rng):
    places = [(x + y // 52 % 2 * 30, y) for x in range(0, 700, 60) for y in range(0, 520, 52)]
    frame, masks = discs(rng, *((x, y, 29, BLACK) for x, y in places))
    assert set(fates_of(with_belt_if_cropped(frame), masks)) == {"whole"}


def test_wood_grain_is_not_parted_without_end(rng, monkeypatch):
    looks, closer = [], Patch.closer
    monkeypatch.setattr(Patch, "closer", lambda *given: looks.append(1) or closer(*given))
    for tone in ("light", "medium", "dark"):
        cut_out_all(Frame(draw_slab(tone, rng, VGA, fills_frame=True).bgr), "nugget")
    assert len(looks) < 1000


def test_what_cannot_be_parted_is_touching(rng):
    bgr = dusty_belt(rng, VGA)
    for x in (240, 400):  # two crosses, which no convex part fits
        cv2.rectangle(bgr, (x - 80, 220), (x + 80, 260), AMBER, -1)
        cv2.rectangle(bgr, (x - 20, 160), (x + 20, 320), AMBER, -1)
    assert reasons(Frame(expose(bgr, rng))) == {"touching": 1}


@pytest.mark.parametrize("size", [(320, 240), VGA])
def test_many_specks_of_dust_are_not_small_pieces(rng, size):
    assert not any(reasons(Frame(draw_empty_belt(rng, size).bgr)) for _ in range(40))


def test_crumbs_are_not_pieces(rng):
    frame, _ = discs(rng, (300, 240, 120, AMBER), (500, 100, 13, AMBER), (100, 400, 4, BLACK))
    assert reasons(frame) == {None: 1}


@pytest.mark.parametrize(
    "rails", [[np.s_[:8], np.s_[-8:]], [np.s_[-70:]], [np.s_[:, :90], np.s_[:, -90:]]]
)
def test_rails_and_black_bars_are_neither_belt_nor_piece(rng, rails):
    frame, masks = discs(rng, (300, 240, 80, AMBER), (440, 330, 50, BLACK))
    for rail in rails:
        frame.pixels[rail] = 40
    assert reasons(frame) == {None: 2}
    assert list(fates_of(frame, masks)) == ["whole", "whole"]
    assert cut_out_all(frame, "nugget").belt_colour == pytest.approx(BELT_WHITE, abs=5)


def test_the_reference_patch_is_no_piece(rng):
    frame, _ = discs(rng, (300, 240, 80, AMBER))
    frame.pixels[10:70, 280:360] = GREY
    assert reasons(frame) == {None: 2}
    [piece] = cut_out_all(frame, "nugget", Optics(patch_px=(320, 40))).pieces
    assert piece.place.centre == pytest.approx((300, 240), abs=2)


def test_a_photo_is_of_a_touching_piece_only_if_that_lies_in_its_middle(rng):
    bgr, masks = draw_chain(rng, [nugget("opaque-yolk", rng, 150) for _ in range(2)])
    assert cut_out(Frame(bgr), "nugget").place.area_px == pytest.approx(masks[0].sum(), rel=0.05)
    assert cut_out(Frame(np.roll(bgr, 70, axis=1)), "nugget").reason == "touching"


def test_a_second_slab_in_view_is_outlined_too(rng):
    first, second = (draw_slab(tone, rng, (320, 240), length_px=200).bgr for tone in ("dark",) * 2)
    slabs = cut_out_all(Frame(np.hstack([first, second, first])), "slab").pieces
    assert [isinstance(slab, CutOut) for slab in slabs] == [True] * 3


@pytest.mark.slow
def test_real_seeds_that_touch_are_outlined(real_photos):
    outlined = seeds_outlined(real_photos / "seeds-touching", every=4)
    assert np.concatenate(list(outlined.values())).mean() > 0.97


@pytest.mark.slow
def test_real_single_beans_are_seldom_split(real_photos):
    photos = [photo for name in BEAN_SETS for photo in sorted((real_photos / name).glob("*/*.jpg"))]
    assert np.mean(beans_split(photos[::4])) < 0.01


@pytest.mark.parametrize("askew_px", [6, 8, 12])
def test_the_middle_of_a_row_of_three_is_not_cut_from_end_to_end(askew_px):
    mask = cv2.ellipse(np.zeros((160, 260), np.uint8), (130, 80), (30, 20), 0, 0, 360, 255, -1)
    for side in (-1, 1):
        cv2.circle(mask, (130 + 56 * side, 80 + askew_px * side), 28, 255, -1)
    [clump] = blobs_in(mask)
    assert len(parts_of(clump, mask)) == 3
