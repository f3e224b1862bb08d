"""A line as release 0.1.0 left it, after sorting 40 synthetic slabs on its simulator."""

import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.waiting import free_port, until
from tests.page.rig import open_rig

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).with_name("released") / "0.1.0"
SUPPLY = {"product": "slab", "frame": [320, 240], "rate_per_s": 8}
PIECES = 20


def sortd(*arguments):
    subprocess.run([sys.executable, "-m", "sortd", *arguments], check=True)


def stored_records():
    address = f"{(RELEASED / 'line/state/records.sqlite').as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute("SELECT * FROM records ORDER BY id")]


def move_to_free_addresses(line):
    controller, http = free_port(), free_port()
    ports, serial = iter((controller, http)), f"upgrade-{http}"
    text = re.sub(r"port: \d+", lambda _: f"port: {next(ports)}", line.read_text())
    line.write_text(text.replace("serial: hw-sim", f"serial: {serial}"))
    return {"controller": {"port": controller}, "camera": {"serial": serial}, "sortd_port": http}


@pytest.mark.parametrize("way", ["in place", "from its backup"])
def test_line_of_the_first_release_sorts_after_the_changelogs_steps(tmp_path, way):
    line = tmp_path / "line.yaml"
    if way == "in place":
        shutil.copytree(RELEASED / "line", tmp_path, dirs_exist_ok=True)
    else:
        sortd("restore", RELEASED / "backup.zip", line)
    addresses = move_to_free_addresses(line)
    sortd("check", line)  # the other steps are the controller's, which is today's, and systemd's

    with open_rig(tmp_path, line_file=str(line), **SUPPLY, **addresses) as rig:
        recipe = until(lambda: rig.status()["recipe"])
        rig.sortd.post("/api/start").raise_for_status()
        rig.load_feeder(PIECES)
        rig.wait_until_all_are_in_bins()
        old = stored_records()
        until(lambda: rig.status()["totals"]["pieces"] >= len(old) + PIECES)
        score, bins = rig.simulator.get("/api/score").json(), rig.world()["bins"]
        pieces = rig.sortd.get("/api/pieces").json()

    assert len(old) == 40
    assert [{key: piece[key] for key in old[0]} for piece in pieces[: len(old)]] == old
    assert recipe["version"] == old[0]["recipe_version"]
    right = sum(bins[lane].get(name, 0) for name, lane in recipe["lanes"].items())
    assert (score["misrouted"], right >= 0.8 * PIECES) == (0, True), (score, bins)
