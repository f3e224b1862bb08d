import shutil
from contextlib import closing

import pytest

from sortd.records.history import History
from sortd.records.safeguards import Safeguards
from sortd.records.writer import Measurements, PieceOutcome, RecordWriter

PAGE = 4096
PIECES = 1500
PIECES_A_PAGE = 200
KIND = PieceOutcome("v1", "running", "light", "light", "lane_1", "lane_1", "fired", None)
OTHER = KIND._replace(class_name="dark")
BINS = {"lane_1": ["ash: light"]}


@pytest.fixture
def whole(tmp_path):
    with closing(RecordWriter(tmp_path / "whole")) as records:
        safeguards = Safeguards(tmp_path / "whole", records)
        records.start_batch("second")
        for number in range(PIECES):
            records.add_piece(1000 + number, Measurements(1, number), KIND)
        records.add_change("Ona", "something")
        records.remember("recipe", ["ash", "v1", None])
        records.remember("bins", BINS)
        safeguards.save()
        records.commit()
    return tmp_path / "whole"


def after_damage(whole, content):
    """Starts on the damaged file, records one more piece, and counts the old ones that are left."""
    state = whole.with_name("damaged")
    shutil.rmtree(state, ignore_errors=True)
    shutil.copytree(whole, state)
    (state / "records.sqlite").write_bytes(content)
    with closing(RecordWriter(state)) as records:
        assert not Safeguards(state, records).are_lost
        assert (records.recall("recipe")[0], records.recall("bins")) == ("ash", BINS)
        assert "records.sqlite" in records.damage
        records.add_piece(0, Measurements(2, 1), OTHER)
        records.commit()
        batch = records.batch
    assert next(state.glob("damaged-*/records.sqlite")).read_bytes() == content
    with History(state) as history:
        assert history.rows("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
        assert history.gaps()[-1]["cause"] == "damaged-records"
        assert history.batch_report(batch)["totals"]["classes"]["dark"] == 1
        *old, new = history.pieces(limit=2 * PIECES)
    assert new["id"] > PIECES or not old
    assert all(piece["class"] != "dark" and piece["sequence"] == piece["id"] - 1 for piece in old)
    return len(old)


def test_with_any_one_page_zeroed_the_rest_is_kept_and_the_bins_keep_their_meaning(whole):
    content = (whole / "records.sqlite").read_bytes()
    left = [
        after_damage(whole, content[:at] + bytes(PAGE) + content[at + PAGE :])
        for at in range(0, len(content), PAGE)
    ]
    # Only the list of tables, and the root of the pieces' own tree, take all with them.
    assert sum(count < PIECES - PIECES_A_PAGE for count in left) <= 2, left


def test_with_the_file_cut_anywhere_what_is_before_the_cut_is_kept(whole):
    content = (whole / "records.sqlite").read_bytes()
    cuts = [0, 50, *range(PAGE, len(content), 3 * PAGE + 700), len(content) - 1]
    left = [after_damage(whole, content[:at]) for at in cuts]
    assert left == sorted(left)
    assert left[-1] > PIECES - PIECES_A_PAGE


def test_safeguards_are_known_to_be_lost_only_if_both_copies_are(whole):
    def are_lost():
        with closing(RecordWriter(whole)) as records:
            return Safeguards(whole, records).are_lost

    (whole / "safeguards.json").write_text('{"recipe": ["as')
    assert not are_lost()
    (whole / "records.sqlite").write_bytes(b"")
    assert are_lost()
