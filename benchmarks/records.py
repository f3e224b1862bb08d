"""What a user waits for as records pile up, and what writing a wide belt's records costs.

The service is the real process. The benchmark plays control, vision and the page, and the records
are made up. One shift of the wide belt is 43,200,000 records, and needs 7 GB.
"""

import argparse
import random
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from rich import print
from rich.table import Table

from benchmarks.service_rig import WIDE_LINE, Rig, piece, verdict, write_line, write_recipe
from sortd.ipc.pictures import KeepPictures, Picture, Purpose, ShownPiece
from sortd.model.windows import Window
from sortd.records.writer import Measurements, PieceOutcome, RecordWriter

RATE_PER_S = 1500
FEEDING_S = 10
WRITTEN = 10_000  # by sortd's own writer. The rest are copies of those.
MOST_EXPORTED = 10_000_000
CLASSES = 30
VERSIONS = 20
REJECTED_SHARE = 0.1
PIECES_IN_VIEW = 200


def requests(count: int) -> dict[str, str]:
    halfway = time.time() - count / RATE_PER_S / 2
    return {
        "Status": "/api/status",
        "The latest 100 pieces": "/api/pieces",
        "10,000 pieces after an id": f"/api/pieces?after={count // 2}&limit=10000",
        "The pieces before a time": f"/api/pieces/earlier?before={halfway}",
        "One piece, opened": f"/api/pieces/{count // 3}",
        "The history before a time": f"/api/history?before={halfway}",
        "The list of batches": "/api/batches/earlier",
        "Report on a batch of them all": "/api/batches/1/report.html",
    }


def fill(state: Path, count: int) -> None:
    chance, began = random.Random(0).random, time.time() - count / RATE_PER_S
    with closing(RecordWriter(state)) as records:
        for number in range(WRITTEN):
            label = int(chance() * CLASSES)
            version, name, lane = f"v{number % VERSIONS}", f"class-{label}", f"l{label % 6}"
            own = Measurements(
                *(1234, number & 0xFFFF, 10**6 + number, 10**14 + number * 666_667),
                *(8 + chance(), chance(), chance(), 1 + chance()),
                *(1, chance(), chance(), chance(), chance()),
            )
            kind = PieceOutcome(version, "running", name, name, lane, lane, "fired", None)
            records.add_piece(began + number / RATE_PER_S, own, kind)
        for number in range(VERSIONS):
            records.add_version(f"v{number}", "amber", None)
        records.commit()
    columns = ", ".join(("batch", "kind", *Measurements._fields))
    with closing(sqlite3.connect(state / "records.sqlite")) as database:
        database.execute("PRAGMA synchronous = OFF")
        for copied in range(WRITTEN, count, WRITTEN):
            with database:
                database.execute(
                    f"INSERT INTO pieces (time, {columns})"
                    f" SELECT time + ?, {columns} FROM pieces WHERE id <= ?",
                    (copied / RATE_PER_S, WRITTEN),
                )
        with database:
            database.execute("UPDATE totals SET pieces = pieces * ?", (count // WRITTEN,))


def waits_ms(work: Callable[[], object], repeats: int = 5) -> str:
    times_s = []
    for _ in range(repeats):
        began_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - began_s)
    return f"{min(times_s) * 1e3:,.1f} ms, at worst {max(times_s) * 1e3:,.0f}"


def command(*arguments: object) -> str:
    """Its time, and its peak memory as the kernel last showed it."""
    began_s, peak_kb = time.perf_counter(), 0
    with subprocess.Popen(
        [sys.executable, "-m", "sortd", *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_kb = int(status.partition("VmHWM:")[2].partition("kB")[0] or peak_kb)
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"sortd {arguments[0]} failed")
    return f"{time.perf_counter() - began_s:.1f} s, {peak_kb / 1e3:.0f} MB"


def share_of_core(rig: Rig, rate_per_s: int) -> str:
    """With the page open, and the pictures that vision would send."""
    service, version = psutil.Process(rig.process.pid), rig.recipe()["version"]
    noise = np.random.default_rng(0).integers(150, 200, (300, 750, 3), np.uint8)
    in_view = (ShownPiece([(0.123, 0.456)] * 16, "light", "lane_1", None),) * PIECES_IN_VIEW
    service.cpu_percent()
    began_s, sent, looks = time.monotonic(), 0, 0
    while (passed_s := time.monotonic() - began_s) < FEEDING_S:
        wanted = rig.sent(KeepPictures)[-1]
        while sent < passed_s * rate_per_s:
            sent += 1
            name = None if random.random() < REJECTED_SHARE else f"class-{sent % CLASSES}"
            judged = verdict(name, "lane_1", None if name else "foreign", version, sent)
            judged = replace(judged, taken=Window(0.0, 0.0), centre_px=(10.5, 20.5))
            rig.send(replace(piece(sent, judged), across_mm=1.5, commanded_s=time.monotonic()))
            if (purpose := wanted.purpose_of(judged)) is not Purpose.PREVIEW:
                rig.show(Picture(judged, noise[:96, :96].copy(), [], purpose, typical=False))
        if passed_s > looks / 2:
            looks += 1
            rig.show(Picture(None, noise, [], Purpose.BELT, pieces=in_view, across_mm=600))
            rig.get("/api/status")
            if looks % 2 == 0:
                rig.http.get(f"/api/belt/{rig.get('/api/belt')['id']}.jpg").raise_for_status()
        time.sleep(0.02)
    return f"{service.cpu_percent():.1f}% of a core"


def measure(folder: Path, count: int) -> dict[str, str]:
    line = write_line(folder, "records: {disk_limit: 100 GB}\n", WIDE_LINE)
    write_recipe(line)
    fill(folder / "state", count)
    size_bytes = (folder / "state" / "records.sqlite").stat().st_size
    found = {"On disk": f"{size_bytes / 1e6:,.0f} MB, {size_bytes / count:.0f} bytes each"}
    with closing(Rig(line, own_process=True)) as rig:
        for name, path in requests(count).items():
            found[name] = waits_ms(lambda path=path: rig.http.get(path).raise_for_status())
        for rate_per_s in (0, RATE_PER_S, 2500):
            found[f"The service, at {rate_per_s:,} a second"] = share_of_core(rig, rate_per_s)
    minute_ago = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() - 60))
    found["sortd export, the last minute"] = command("export", line, "--since", minute_ago)
    if count > MOST_EXPORTED:
        return found
    return found | {
        "sortd export, everything": command("export", line),
        "sortd backup": command("backup", line, folder / "backup.zip"),
        "sortd restore": command("restore", folder / "backup.zip", folder / "new"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[1_000_000, 10_000_000])
    counts = parser.parse_args().counts
    columns = []
    for count in counts:
        with TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), count))
    table = Table("", *(f"{count:,} records" for count in counts), title="RecordWriter")
    for name in columns[0]:
        table.add_row(name, *(column.get(name, "") for column in columns))
    print(table)


if __name__ == "__main__":
    main()
