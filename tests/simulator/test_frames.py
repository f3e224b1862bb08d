"""A frame shows the belt as it is."""

import os
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from hw_sim.camera.memory import FrameMemory
from hw_sim.pictures.decals import Painter
from hw_sim.pictures.folders import write_photos
from hw_sim.supply.drawn import drawn_nuggets, drawn_slabs
from hw_sim.supply.photographs import photographed_supply
from hw_sim.supply.strips import drawn_strips
from hw_sim.world.feeder import Mishap
from hw_sim.world.machines import fastest, parquet, workshop
from hw_sim.world.world import World

GATES = [gate.name for gate in workshop().gates]


@pytest.fixture(scope="module")
def amber():
    return drawn_nuggets(workshop(), seed=0)


def frame_of(supply, *pieces):
    """Each piece is a look, and how far its front is past the middle of the view."""
    geometry = supply.stock.geometry
    world = World(geometry, catalogue=supply.catalogue)
    for look, front_mm in pieces:
        world.lay(look, -geometry.camera_mm - front_mm)
    return world.camera.expose()


def bodies_in(supply, frame):
    """The boxes of the separate things in the picture: left, top, width, height.

    The same frame on a black and on a white belt tells a piece's own pixels from its shadow.
    """
    album = supply.stock
    width, height = album.geometry.frame_px
    dark, light = (
        Painter(np.full((height, width, 3), level, np.uint8), album.decals)
        .paint(album.layout_of(frame))[..., 0]
        .astype(int)
        for level in (0, 40)
    )
    _, _, boxes, _ = cv2.connectedComponentsWithStats((light - dark <= 20).astype(np.uint8))
    return sorted(boxes[1:, :4].tolist())


def test_nuggets_are_5_to_15_mm_and_the_six_lanes_equally_likely(amber):
    lengths_mm = [look.length_mm for look in amber.catalogue.good]
    assert 5 <= min(lengths_mm) < 5.2 and 14.8 < max(lengths_mm) <= 15
    assert np.histogram(lengths_mm, 5, (5, 15))[0] == pytest.approx([96] * 5, abs=6)
    lanes = amber.lanes(GATES)
    assert Counter(lanes[look.class_name] for look in amber.catalogue.good) == dict.fromkeys(
        GATES, 80
    )
    assert all(3 <= look.length_mm <= 6 for look in amber.catalogue.small)


def test_each_piece_is_shown_at_its_true_place_and_length(amber):
    scale = amber.stock.geometry.mm_per_pixel
    for look in (*amber.catalogue.good[::13], *amber.catalogue.small, *amber.catalogue.foreign):
        ((left, _, length, breadth),) = bodies_in(amber, frame_of(amber, (look, 3.3)))
        assert length == pytest.approx(look.length_mm / scale, abs=2)
        assert left + length == pytest.approx(320 + 3.3 / scale, abs=2)
        assert breadth <= look.width_mm / scale + 2


@pytest.mark.parametrize(("gap_mm", "things"), [(0, 1), (0.3, 2)])
def test_pieces_that_lie_end_to_end_really_touch(amber, gap_mm, things):
    looks = amber.catalogue.good
    for first, second in zip(
        looks[::5], (*looks[2::5], *amber.catalogue.small)[::-1], strict=False
    ):
        frame = frame_of(amber, (first, first.length_mm), (second, -gap_mm))
        assert len(bodies_in(amber, frame)) == things


def test_neighbour_at_the_edge_is_cut_and_the_last_frame_leaves_no_trace(amber):
    first, second = amber.catalogue.good[:2]
    crowded = frame_of(amber, (first, 21), (second, 0))
    left, _, length, _ = bodies_in(amber, crowded)[-1]
    assert left + length == 640 and length * 38 / 640 < first.length_mm
    painter = amber.stock.painter()
    empty = painter.paint(()).copy()
    assert (painter.paint(amber.stock.layout_of(crowded)) != empty).any()
    assert (painter.paint(()) == empty).all()


def test_pieces_abreast_lie_side_by_side(amber):
    world = World(workshop(), catalogue=amber.catalogue)
    world.feeder.mishaps.append((Mishap.ABREAST, 1.0))
    world.feeder.running, world.feeder.remaining = True, 2
    while len(world.belt.pieces) < 2 or world.belt.travel.value < world.belt.pieces[1].lead_mm + 50:
        world.advance(world.now_s + 0.001)
    (_, upper, _, height), (_, lower, _, _) = sorted(
        bodies_in(amber, world.camera.expose()), key=lambda box: box[1]
    )
    assert upper + height <= lower + 1


@pytest.mark.parametrize(("travel", "axis", "front"), [("left", 0, 30), ("down", 1, 130)])
def test_slab_is_shown_moving_the_way_that_the_belt_runs(travel, axis, front):
    line = fastest(5, product="slab", longest_piece_mm=100, mm_per_pixel=1, frame_width_px=160)
    slabs = drawn_slabs(replace(line, travel=travel), 0, ("oak",))
    look = slabs.catalogue.good[0]
    (box,) = bodies_in(slabs, frame_of(slabs, (look, 50)))
    assert box[2 + axis] == look.length_mm
    assert front in (box[axis], box[axis] + box[2 + axis])


@pytest.mark.parametrize(
    ("travel", "wood"), [("right", np.s_[:, :160]), ("left", np.s_[:, 140:]), ("up", np.s_[140:])]
)
def test_long_strip_enters_the_view_where_it_truly_lies(travel, wood):
    line = replace(parquet(), mm_per_pixel=1, view_mm=300, longest_piece_mm=500, skew_deg=0)
    strips = drawn_strips(replace(line, travel=travel), 0, ("oak",), 0)
    look = strips.catalogue.good[0]
    picture = strips.stock.picture(frame_of(strips, (look, 10)))
    is_wood = picture[..., 0] < 150
    assert is_wood.sum() == pytest.approx(160 * look.width_mm, rel=0.03)
    assert is_wood[wood].sum() >= 0.99 * is_wood.sum()


async def test_real_pieces_are_cut_out_and_keep_their_relative_sizes(tmp_path):
    write_photos(tmp_path / "photos", "nugget", ["clear-cognac", "darkish-black"], 8, 0, (320, 240))
    supply = await photographed_supply(tmp_path / "photos", "nugget", workshop(), 0)
    lengths_mm = [look.length_mm for look in supply.catalogue.good]
    assert len(lengths_mm) == 4 and 7 < min(lengths_mm) < 14.5 < max(lengths_mm) <= 15
    supply.write_teaching_photos(tmp_path / "taught")
    assert len(list((tmp_path / "taught").glob("*/*.png"))) == 12
    assert supply.lanes(["x", "y", "z"]) == {"clear-cognac": "x", "darkish-black": "y"}
    assert supply.lanes(["x"]) == {"clear-cognac": "x", "darkish-black": "x"}


def test_frame_that_is_still_unread_is_never_overwritten():
    memory, unread = FrameMemory(), []
    for level in range(4):
        with memory.holding((8,), lambda rows, level=level: rows.fill(level)) as descriptor:
            unread.append(os.dup(descriptor))
    assert [os.pread(descriptor, 1, 0)[0] for descriptor in unread] == [0, 1, 2, 3]
    files = {os.fstat(descriptor).st_ino for descriptor in unread}
    for descriptor in unread:
        os.close(descriptor)
    with memory.holding((8,), lambda rows: rows.fill(0)) as descriptor:
        assert os.fstat(descriptor).st_ino in files
