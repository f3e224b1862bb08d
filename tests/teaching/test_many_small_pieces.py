import numpy as np
import pytest

from hw_sim.pictures.folders import write_photos
from sortd.photos.reading import read_photo
from sortd.recipes.sorters import load_sorter
from sortd.teaching.teach import teach
from sortd.vision.imaging.optics import SMALL_WORKING_AREA_PX, WORKING_AREA_PX
from sortd.vision.segment.cutout import Reason, Rejection, cut_out
from tests.teaching.drawn import NUGGETS

TINY = (128, 96)


def test_pieces_judged_together_get_what_each_gets_alone(drawn):
    sorter = load_sorter(drawn / "amber.yaml")
    frames = [read_photo(path) for path in sorted(drawn.glob("new-nuggets/*/*"))[::6]]
    pieces = [cut_out(frame, "nugget", sorter.optics) for frame in frames]
    first, touching, *rest = sorter.judge_pieces(
        [pieces[0], Rejection(Reason.TOUCHING), *pieces[1:]], None
    )
    assert (touching.reason, touching.scored) == (Reason.TOUCHING, None)
    for together, alone in zip([first, *rest], map(sorter.judge, frames), strict=True):
        assert (together.class_name, together.lane) == (alone.class_name, alone.lane)
        assert (together.scored.scores == alone.scored.scores).all()
    assert sorter.judge_pieces([], None) == []


def test_pieces_of_few_pixels_are_taught_and_sorted_at_a_smaller_size(drawn, tmp_path):
    write_photos(tmp_path / "taught", "nugget", NUGGETS, 12, seed=1, size=TINY)
    teach(tmp_path / "small.yaml", tmp_path / "taught")
    sorter = load_sorter(tmp_path / "small.yaml")
    photos = write_photos(tmp_path / "new", "nugget", NUGGETS, 8, seed=2, size=TINY)
    judged = [sorter.judge(read_photo(photo)) for photo in photos]
    assert [each.best for each in judged] == [photo.parent.name for photo in photos]
    areas_px = [np.count_nonzero(each.piece.mask) for each in judged]
    assert areas_px == pytest.approx([SMALL_WORKING_AREA_PX] * len(photos), rel=0.1)
    assert load_sorter(drawn / "amber.yaml").optics.working_area_px == WORKING_AREA_PX
