"""The referee repeats a wide belt in the stretches that sortd read."""

import pytest

from hw_sim.live.unbroken import UnbrokenStretches
from hw_sim.referee.claims import Record
from hw_sim.world.pieces import Exposure

ROWS = 128


def stretches_of(runs, *lines_read, is_line_scan=True):
    """Each run is of frame ids. Each of `lines_read` is a record's frame, `from_y` and `to_y`."""
    stretches = UnbrokenStretches(ROWS, is_line_scan)
    for run in runs:
        for frame_id in run:
            frame = Exposure(frame_id, 1000 * frame_id, 1.0, 0.0, ())
            # The encoder's noise makes each seem to overlap the last by a row.
            frame.first_line, frame.first_row = ROWS * (frame_id - run[0]), (ROWS - 1) * frame_id
            stretches.delivered(frame, None, None)
    for frame_id, from_y, to_y in lines_read:
        read = {"timestamp_ns": 1000 * frame_id, "read_from_y": from_y, "read_to_y": to_y}
        stretches.recorded(Record(1, 1, 0.0, 8.0, 1, "rode-on", None, **read))
    return stretches.take()


def frame_ids(stretches):
    return [[band.frame.frame_id for band in stretch] for stretch in stretches]


def test_new_run_and_lost_block_each_begin_a_stretch_whatever_sortd_says():
    stretches = stretches_of([(1, 2), (3, 4, 6, 7)], (7, -6 * ROWS, None))
    assert frame_ids(stretches) == [[1, 2], [3, 4], [6, 7]]


def test_blocks_that_sortd_shed_are_a_stretch_on_which_no_record_rests():
    stretches = stretches_of([range(1, 9)], (4, -3 * ROWS, 0), (8, -2 * ROWS, None))
    assert frame_ids(stretches) == [[1, 2, 3], [4, 5], [6, 7, 8]]
    assert [stretch[0].is_recorded for stretch in stretches] == [True, False, True]


@pytest.mark.parametrize(("is_line_scan", "skipped"), [(True, 0), (False, 1)])
def test_only_an_area_cameras_frames_overlap(is_line_scan, skipped):
    (stretch,) = stretches_of([(1, 2)], is_line_scan=is_line_scan)
    assert stretch[1].skipped == skipped
