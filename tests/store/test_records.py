import csv
import io
import sqlite3
from contextlib import closing

import pytest

from benchmarks.records import fill
from benchmarks.service_rig import write_line
from sortd.commissioning.records_check import check_records
from sortd.model.errors import InputError
from sortd.records import database
from sortd.records.exports import pieces_csv
from sortd.records.history import History
from sortd.records.kept_pictures import KeptPictures
from sortd.records.room import hours_held, records_limit_bytes
from sortd.records.writer import Measurements, PieceOutcome, RecordWriter
from sortd.settings.files import load_line

SORTED = PieceOutcome("v1", "running", "light", "light", "lane_1", "lane_1", "fired", None)


@pytest.fixture
def records(tmp_path):
    with closing(RecordWriter(tmp_path)) as records:
        yield records


def add(records, count, kind=SORTED, seen=1000.0):
    for number in range(count):
        records.add_piece(seen, Measurements(1, number, confidence=0.5), kind)


def exported(state, **choice):
    text = b"".join(pieces_csv(state, threads=2, **choice)).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'@SUM(A1)"),
        ('Ąžuolas, "šviesus"\n100%s', 'Ąžuolas, "šviesus"\n100%s'),
    ],
)
def test_a_name_is_exported_as_text(records, tmp_path, name, cell):
    add(records, 1, SORTED._replace(class_name=name))
    records.commit()
    (row,) = exported(tmp_path)
    assert (row["class"], row["outcome"]) == (cell, "fired")
    assert (row["time_utc"], row["confidence"]) == ("1970-01-01 00:16:40.000", "0.5000")
    assert (row["frame_id"], row["latency_ms"]) == ("", "")


def test_export_chooses_by_batch_and_by_time_even_after_the_clock_went_back(
    records, tmp_path, monkeypatch
):
    monkeypatch.setattr("sortd.records.exports.PIECES_PER_CHUNK", 2)
    add(records, 3, seen=2000)
    records.start_batch("second")
    add(records, 2, seen=1000)
    add(records, 2, seen=2001)
    records.start_batch("empty")
    records.commit()

    def ids(**choice):
        return [int(row["id"]) for row in exported(tmp_path, **choice)]

    assert ids() == [1, 2, 3, 4, 5, 6, 7]
    assert ids(batch=2) == [4, 5, 6, 7]
    assert ids(since=1500) == [1, 2, 3, 6, 7]
    assert ids(batch=2, until=1500) == [4, 5]
    assert ids(batch=3) == ids(since=3000) == []


def test_the_oldest_pieces_make_room_and_their_totals_stay(records, tmp_path):
    add(records, 30_000)
    records.commit()
    while records.trim(300_000):
        pass
    records.close()
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 300_000
    with History(tmp_path) as history:
        assert history.pieces(after=0)[0]["id"] > 20_000
        assert history.pieces()[-1]["id"] == history.batch_report(1)["totals"]["sorted"] == 30_000


def test_lists_and_reports_take_no_more_work_as_pieces_pile_up(records, tmp_path):
    def database_steps():
        records.commit()
        steps = []
        with History(tmp_path) as history:
            history.database.set_progress_handler(lambda: steps.append(1), 10)
            history.pieces(), history.pieces(after=150)
            history.batches(), history.batch_report(1), history.batches_before(2e9)
            history.piece(150), history.pieces_before(1000, 150), history.events(2e9)
        return len(steps)

    add(records, 300)
    few = database_steps()
    add(records, 5000, seen=2000)
    assert 0 < database_steps() == few


def test_pieces_that_memory_cannot_hold_become_a_gap(records, tmp_path, monkeypatch):
    monkeypatch.setattr("sortd.records.writer.MAX_WAITING_PIECES", 10)
    add(records, 25)
    records.commit()
    records.commit()
    with History(tmp_path) as history:
        assert [(gap["after_piece"], gap["pieces"]) for gap in history.gaps()] == [(10, 15)]
        assert history.counts(1).total() == 25


def test_text_that_cannot_be_stored_does_not_block_the_records(records, tmp_path):
    records.add_alarm_event("recipe-invalid", "raised", "caf\udce9.yaml")
    records.commit()
    with History(tmp_path) as history:
        assert history.alarms()[0]["detail"] == "caf?.yaml"


def test_a_migration_happens_whole_or_not_at_all(records, tmp_path, monkeypatch):
    add(records, 2)
    records.commit()
    released, step = database.MIGRATIONS, "ALTER TABLE pieces ADD grams REAL"
    monkeypatch.setattr(database, "MIGRATIONS", [*released, f"{step}; not SQL"])
    with pytest.raises(sqlite3.Error):
        RecordWriter(tmp_path)
    monkeypatch.setattr(database, "MIGRATIONS", [*released, step])
    with History(tmp_path) as history:
        assert history.rows("SELECT grams FROM pieces") == [{"grams": None}] * 2
    monkeypatch.setattr(database, "MIGRATIONS", released)
    with pytest.raises(InputError, match="newer sortd"):
        RecordWriter(tmp_path)


def test_the_oldest_pictures_make_room_across_restarts_and_strangers_files_stay(tmp_path):
    kept = KeptPictures(tmp_path, 50_000)
    names = [
        kept.keep(["sorted", "oak", f"../{n % 2}"], 1000 + n, str(n), bytes(8000)) for n in range(9)
    ]
    (tmp_path / "pictures" / "notes.txt").write_text("mine")
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.png")) <= 50_000
    KeptPictures(tmp_path, 20_000).take_stock()
    left = {str(path.relative_to(tmp_path / "pictures")) for path in tmp_path.rglob("*.[pt]??")}
    assert left == {*names[-2:], "notes.txt"}


def test_the_number_of_pictures_is_bounded_and_those_of_one_moment_are_paged(tmp_path, monkeypatch):
    monkeypatch.setattr("sortd.records.kept_pictures.FEWEST_NAMES", 1)
    kept = KeptPictures(tmp_path, 200_000)
    names = [kept.keep(["rejected", "oak", "foreign"], 1000, str(n), b"png") for n in range(6)]
    newest = kept.rejected(limit=2)
    older = kept.rejected(before=newest[-1].time)
    assert [each.kept for each in newest + older] == names[:1:-1]
    assert kept.rejected(reasons={"uncertain"}) == []


def test_check_says_how_many_hours_the_disk_limit_holds(tmp_path):
    line = load_line(write_line(tmp_path, "records: {disk_limit: 6 MB}\n"))
    fill(line.state, 30_000)
    with closing(RecordWriter(line.state)) as records:
        while records.trim(records_limit_bytes(line)):
            pass
    with History(line.state) as history:
        (held,) = history.rows("SELECT count(*) AS pieces FROM pieces")
    assert held["pieces"] / 3600 == pytest.approx(hours_held(line, 1), rel=0.15)
    assert "about 5.6 hours" in check_records(line, 1).text
    assert "to 1 GB" in check_records(line, 1).remedy
    assert check_records(line, 0.5).level == "ok"
