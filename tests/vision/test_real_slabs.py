"""Defects on real boards. `benchmarks.slab_defects` measures the same on all of them."""

from benchmarks.slab_defects import measure, survives_cutting
from sortd.photos.reading import read_photo
from sortd.vision.imaging.optics import Optics
from sortd.vision.slabs.viewer import SlabViewer


def test_knots_are_found_on_boards_that_were_not_taught(real_photos):
    untaught, taught = measure(real_photos / "long-boards", 0.25, every=2)
    for tally, least_found, most_false in ((untaught, 0.85, 4), (taught, 0.94, 2)):
        assert tally.found["knot"] >= least_found * tally.marked["knot"] > 0
        assert tally.false_finds <= most_false * tally.metres
    assert sorted(taught.size_errors)[len(taught.size_errors) // 2] <= 0.25


def test_board_cut_at_other_places_keeps_its_defects(real_photos):
    assert survives_cutting(read_photo(real_photos / "long-boards/softwood/board-15-2.jpg"), 0.25)


def test_strong_grain_is_no_plain_defect(real_photos):
    photos = sorted((real_photos / "boards-5-grades").glob("*/*.jpg"))[::4]
    slabs = [SlabViewer().slab_of(read_photo(photo), bool, Optics()) for photo in photos]
    flawed = [any(each.is_plain for each in slab.seen.survey.findings) for slab in slabs]
    assert sum(flawed) <= 0.04 * len(photos)
