"""What a user waits for over a million records and over ten million, and what writing costs.

The service is the real process. The benchmark plays control, and the records are made up.
"""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from rich import print
from rich.table import Table

from benchmarks.service_rig import Rig, piece, verdict, write_line, write_recipe
from sortd.records.writer import PIECES_PER_COMMIT, Measurements, PieceOutcome, RecordWriter

RATE_PER_S = 600
FEEDING_S = 10
CLASSES = 30
VERSIONS = 20
REQUESTS = {
    "Status": "/api/status",
    "The latest 100 pieces": "/api/pieces",
    "The list of batches": "/api/batches",
    "Report on a batch of them all": "/api/batches/1/report.html",
}


def fill(state: Path, count: int) -> None:
    chance, began = random.Random(0).random, time.time() - count / RATE_PER_S
    with closing(RecordWriter(state)) as records:
        for number in range(count):
            label = int(chance() * CLASSES)
            version, name, lane = (
                f"v{number * VERSIONS // count}",
                f"class-{label}",
                f"l{label % 6}",
            )
            records.add_piece(
                began + number / RATE_PER_S,
                Measurements(
                    *(1, number & 0xFFFF, number, number * 1_666_667),
                    *(8 + chance(), chance(), chance(), 1 + chance()),
                ),
                PieceOutcome(version, "running", name, name, lane, lane, "fired", None),
            )
            if number % PIECES_PER_COMMIT == 0:
                records.commit()
        for number in range(VERSIONS):
            records.add_version(f"v{number}", "amber", None)
        records.commit()


def best_ms(work: Callable[[], object], repeats: int = 5) -> str:
    times_s = []
    for _ in range(repeats):
        began_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - began_s)
    return f"{min(times_s) * 1e3:,.1f} ms"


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
    service = psutil.Process(rig.process.pid)
    service.cpu_percent()
    began_s, sent = time.monotonic(), 0
    while (passed_s := time.monotonic() - began_s) < FEEDING_S:
        while sent < passed_s * rate_per_s:
            rig.send(piece(sent := sent + 1, verdict(f"class-{sent % CLASSES}")))
        time.sleep(0.02)
    return f"{service.cpu_percent():.1f}% of a core"


def measure(folder: Path, count: int) -> dict[str, str]:
    line = write_line(folder)
    write_recipe(line)
    fill(folder / "state", count)
    found = {"On disk": f"{(folder / 'state' / 'records.sqlite').stat().st_size / 1e6:,.0f} MB"}
    with closing(Rig(line, own_process=True)) as rig:
        for name, path in REQUESTS.items():
            found[name] = best_ms(lambda path=path: rig.http.get(path).raise_for_status())
        found["The service, idle"] = share_of_core(rig, 0)
        found[f"The service, recording {RATE_PER_S} a second"] = share_of_core(rig, RATE_PER_S)
    minute_ago = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() - 60))
    return found | {
        "sortd export, the last minute": command("export", line, "--since", minute_ago),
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
        table.add_row(name, *(column[name] for column in columns))
    print(table)


if __name__ == "__main__":
    main()
