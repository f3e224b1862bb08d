"""Files as each release wrote them. Add a folder for a new format, and never change an old one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sortd.backup.restoring import restore
from sortd.recipes.bundles import Bundle
from sortd.records.exports import pieces_csv
from sortd.records.history import History
from sortd.records.writer import Measurements, PieceOutcome, RecordWriter

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_its_records_are_read_and_added_to(release, tmp_path):
    shutil.copy(release / "records.sqlite", tmp_path)
    with History(tmp_path) as history:
        report = history.batch_report(2)
    assert (report["name"], report["totals"]["lanes"]) == ("Ąžuolas 1", {"default": 2, "lane_1": 7})
    assert (report["recipes"][0]["recipe"], report["gaps"][0]["pieces"]) == ("oak", 2)
    with closing(RecordWriter(tmp_path)) as records:
        kind = PieceOutcome(None, "running", None, None, None, None, "rode-on", "no-frame")
        records.add_piece(0, Measurements(1, 1), kind)
        records.commit()
    assert b"".join(pieces_csv(tmp_path)).splitlines()[-1].startswith(b"10,")


def test_its_backup_and_its_packed_recipe_open(release, tmp_path):
    restore(release / "backup.zip", tmp_path / "line.yaml")
    with History(tmp_path / "state") as history:
        assert history.pieces()[-1]["id"] == 9
    packed = Bundle.unpack(release / "oak.recipe.zip", "")
    assert packed == Bundle.read(tmp_path / "recipes" / "oak.yaml")


def test_its_pieces_keep_every_column_and_gain_the_later_ones(release, tmp_path):
    shutil.copy(release / "records.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "records.sqlite")) as database:
        database.row_factory = sqlite3.Row
        stored = [dict(row) for row in database.execute("SELECT * FROM records ORDER BY id")]
    unknown = {"confirmed": 0, "escaped": 0, "pieces": 1, "offset_mm": 0, "x": None, "y": None}
    with History(tmp_path) as history:
        pieces = history.pieces()
    assert pieces == [dict.fromkeys(pieces[0]) | unknown | piece for piece in stored]
    assert len(stored) == 9
