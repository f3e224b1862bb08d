"""What a user waits for in teach, evaluate, classify and compare, on synthetic photos."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import Parallel, delayed
from rich import print
from rich.table import Table

from hw_sim.pictures.amber import AMBER_CLASSES
from hw_sim.pictures.folders import write_photos
from sortd.recipes.sorters import load_sorter

NUGGETS_PER_CLASS = (34, 283)  # about 1,000 photos, and the amber paper's 8,479
SLABS_PER_TONE = (8, 80)


def run(*arguments: object) -> tuple[str, str, str]:
    """The wait, the processor time, and the largest process's memory."""
    command = [sys.executable, "-m", "sortd", *map(str, arguments)]
    started_s = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    wait_s, processor_s = time.perf_counter() - started_s, used.ru_utime + used.ru_stime
    return f"{wait_s:.1f}", f"{processor_s:.1f}", f"{used.ru_maxrss / 1024:.0f}"


def measure(table: Table, folder: Path, product: str, per_class: int) -> None:
    photos, recipe = folder / "photos", folder / "recipe.yaml"
    batches = [[name] for name in AMBER_CLASSES] if product == "nugget" else [None]
    drawn = Parallel(-1)(delayed(write_photos)(photos, product, b, per_class, 7) for b in batches)
    count, one = f"{sum(map(len, drawn)):,} {product}s", drawn[0][0]
    commands = {
        "teach": ("teach", recipe, "--photos", photos, "--product", product),
        "evaluate --report": ("evaluate", recipe, "--report", folder / "report.html"),
        "classify, one photo": ("classify", recipe, one),
        "classify, the folder": ("classify", recipe, photos),
        "compare": ("compare", photos, "--product", product),
    }
    for name, arguments in commands.items():
        table.add_row(count, name, *run(*arguments))
        count = ""
    load_sorter(recipe)
    started_s = time.perf_counter()
    load_sorter(recipe)
    table.add_row("", "load the recipe", f"{time.perf_counter() - started_s:.3f}", end_section=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also ten times the photos (5 GB)")
    sizes = 2 if parser.parse_args().large else 1
    table = Table("Photos", "Command", "Wait, s", "Processor, s", "MB", title="Offline work")
    table.caption = "Nuggets are 640×480 PNG in 30 classes; slabs are 5 MP PNG in 3 tones."
    for product, counts in (("nugget", NUGGETS_PER_CLASS), ("slab", SLABS_PER_TONE)):
        for per_class in counts[:sizes]:
            with TemporaryDirectory() as scratch:
                measure(table, Path(scratch), product, per_class)
    print(table)


if __name__ == "__main__":
    main()
