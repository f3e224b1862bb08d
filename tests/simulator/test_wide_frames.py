"""Pictures of the wide belt show it as it is, however they are cut."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.random import default_rng

from hw_sim.errors import BadInput
from hw_sim.pictures.amber import nugget
from hw_sim.pictures.decals import lengthwise
from hw_sim.supply.recording import Recording
from hw_sim.supply.spread import Spread, belt_picture
from hw_sim.world.machines import wide_belt
from hw_sim.world.pieces import Catalogue, Exposure, clump_of
from hw_sim.world.world import World

NARROW = replace(wide_belt(500), view_across_mm=120.0)


@pytest.fixture(scope="module")
def run():
    """The stock, the blocks of a run over dark pieces, and those blocks as one picture."""
    rng = default_rng(0)
    stock = Spread(NARROW, rng)
    sprites = [lengthwise(nugget("darkish-black", rng, px), px) for px in range(31, 60, 2)]
    looks = tuple(stock.add(stock.decal_of(sprite, rng), "dark") for sprite in sprites)
    world, blocks = World(NARROW, 1, Catalogue(looks, looks)), []
    world.feeder.running, world.feeder.remaining = True, 200
    world.camera.on_frame = blocks.append
    world.camera.pulse()
    world.advance(0.7)
    return stock, blocks, np.concatenate([belt_picture(stock, each, NARROW) for each in blocks])


def test_blocks_join_without_a_seam(run):
    stock, blocks, strip = run
    shown = {each.piece: each for block in blocks for each in block.shown}
    whole, rows = replace(blocks[0], shown=tuple(shown.values())), np.empty_like(strip)
    stock.paint(whole, rows.reshape(len(rows), -1))
    assert np.array_equal(rows[..., ::-1], strip)


def test_each_piece_is_drawn_in_its_true_box_and_pieces_touch_only_where_they_are_said_to(run):
    stock, blocks, strip = run
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((strip[..., 0] < 95).astype(np.uint8))
    pieces = {shown.piece for block in blocks for shown in block.shown}
    mm_per_row, first_row = blocks[0].mm_per_row, blocks[0].first_row
    label_of = {}
    for piece in pieces:
        x, row = stock.centre_of(piece, mm_per_row)
        label_of[piece] = np.median(labels[row - first_row, x - 6 : x + 7]).astype(int)
    alone = [piece for piece in pieces if not piece.beside]
    errors_px = [
        boxes[label_of[piece], :4]
        - (
            (60 + piece.across_mm - piece.width_mm / 2) / 0.2,
            piece.lead_mm / mm_per_row - first_row,
            piece.width_mm / 0.2,
            piece.length_mm / 0.2,
        )
        for piece in alone
    ]
    assert len(pieces) == 200 and np.percentile(np.abs(errors_px), 95, axis=0).max() <= 2
    for piece in pieces:
        assert {each for each in pieces if label_of[each] == label_of[piece]} <= {*clump_of(piece)}


def test_light_falls_off_to_one_side(run):
    usual = np.median(run[2][..., 1], axis=0)
    assert usual[-5:].mean() < 0.8 * usual[250:350].mean() < usual[:5].mean()


def test_recording_is_played_in_name_order_between_two_bare_belts(tmp_path):
    for number, level in ((10, 200), (2, 100), (1, 100)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((20, 32, 3), (level, 0, 0), np.uint8))
    recording, rows = Recording(tmp_path), np.empty((80, 96), np.uint8)
    recording.starts_mm = 110.0
    recording.paint(Exposure(1, 0, 1.0, 0.0, (), first_row=100), rows)
    blue = rows[:, 2::3].mean(axis=1)
    assert blue == pytest.approx([100] * 50 + [200] * 20 + [100] * 10, abs=2)


def test_recording_of_two_widths_is_refused(tmp_path):
    for width in (32, 40):
        cv2.imwrite(str(tmp_path / f"{width}.png"), np.zeros((20, width, 3), np.uint8))
    with pytest.raises(BadInput, match=r"40\.png: it is 40 pixels wide"):
        Recording(tmp_path)
