import numpy as np
import pytest

from sortd.vision.imaging.frame import Frame, PixelLayout
from sortd.vision.strips.joiner import Joiner, Missing
from sortd.vision.strips.sampling import RowSampler

BELT = np.random.default_rng(0).integers(0, 256, (400, 24, 3), np.uint8)
# From rows in the order in which they pass the camera, to the camera's own picture.
AS_PICTURED = {
    "up": lambda rows: rows,
    "down": lambda rows: rows[::-1],
    "left": lambda rows: rows.swapaxes(0, 1),
    "right": lambda rows: rows[::-1].swapaxes(0, 1),
}


def pictured(rows, travel):
    return np.ascontiguousarray(AS_PICTURED[travel](rows))


@pytest.mark.parametrize("travel", AS_PICTURED)
def test_overlapping_frames_give_each_row_once(travel):
    joiner = Joiner(0.5, travel)
    news = [
        rows
        for top in (0, 70, 75, 160, 160, 230, 300)
        for rows in joiner.join(Frame(pictured(BELT[top : top + 100], travel)), 1000 + top / 2)
    ]
    assert np.array_equal(np.concatenate([rows.frame.pixels for rows in news]), BELT)
    assert [rows.start_mm for rows in news] == [1000, 1050, 1085, 1087.5, 1130, 1165]


@pytest.mark.parametrize("travel", AS_PICTURED)
@pytest.mark.parametrize("side_px", [40, 41])
def test_mosaic_keeps_its_colours_however_it_is_turned_and_cut(travel, side_px):
    mosaic = np.full((side_px, side_px), 100, np.uint8)
    mosaic[::2, 1::2], mosaic[1::2, ::2] = 200, 10
    joiner, frame = Joiner(1.0, travel), Frame(mosaic, PixelLayout.BayerGR)
    for start_mm in (0, 27, 50):
        (rows,) = joiner.join(frame, start_mm)
        assert (rows.frame.bgr()[2:-2, 2:-2] == (10, 100, 200)).all()


def test_hole_between_pictures_is_missing_but_a_place_that_is_a_little_out_is_not():
    joiner, block = Joiner(0.5), Frame(BELT[:100])
    news = [each for start_mm in (0, 51, 99.5, 200) for each in joiner.join(block, start_mm)]
    assert [each for each in news if isinstance(each, Missing)] == [Missing(149.5, 200)]
    assert [each.frame.height for each in news if not isinstance(each, Missing)] == [100] * 4


@pytest.mark.parametrize("travel", AS_PICTURED)
def test_flat_field_follows_each_row_to_where_it_lay_in_its_picture(travel):
    light = np.broadcast_to(np.linspace(0.5, 1, 100, dtype=np.float32)[:, None, None], (100, 24, 3))
    frame = Frame(pictured(np.rint(200 * light).astype(np.uint8), travel))
    joiner, sampler = Joiner(1.0, travel, pictured(1 / light, travel)), RowSampler(2)
    for start_mm in (0, 61):
        (rows,) = joiner.join(frame, start_mm)
        assert abs(sampler.add(rows)[1][0].astype(int) - 200).max() <= 3
