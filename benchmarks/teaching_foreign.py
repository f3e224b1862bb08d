"""Taught one set of real photographs, does `auto` call the others foreign, and at what cost?

python -m benchmarks.teaching_foreign [FOLDER_OF_PHOTO_SETS]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich import print
from rich.table import Table

from benchmarks.accuracy import SETS, studied
from benchmarks.vision import REAL_PHOTOS
from sortd.photos.reading import read_photo
from sortd.teaching.folders import read_folder
from sortd.teaching.lesson import learn_and_test
from sortd.teaching.pieces import Pieces
from sortd.vision.decide.thresholds import foreign_limit
from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.registry import Method, method_named
from sortd.vision.segment.cutout import CutOut, cut_out

OFFERED = 200  # photos of each other set


def offered(photos: Path, method: Method) -> list[Array | None]:
    """The features of photos spread over the set; None where no whole piece is found."""
    paths = read_folder(photos).paths
    rows = np.linspace(0, len(paths) - 1, OFFERED).astype(int)
    pieces = (cut_out(read_photo(paths[row]), method.product) for row in rows)
    return [method.describe(piece) if isinstance(piece, CutOut) else None for piece in pieces]


def shares_rejected(method: Method, pieces: Pieces, others: list[list[Array | None]]) -> Array:
    """Of the set's own held-out pieces, then of each other set, over four whole teachings."""
    shares = []
    for taught, tested in splits(assign_folds(pieces.labels, pieces.groups)):
        columns = {key: getattr(pieces, key)[taught] for key in ("photos", "labels", "groups")}
        studies = [[pieces.features[row], *(pieces.variants or [])[row]] for row in taught]
        learned, held_out, _ = learn_and_test(method, replace(pieces, **columns).studied(studies))
        limit = foreign_limit(held_out["strangeness"], len(pieces.folder.classes))
        score = method.classifier(learned).score
        trials = [[pieces.features[row] for row in tested], *others]
        shares.append([np.mean([f is None or score(f)[1] > limit for f in t]) for t in trials])
    return np.asarray(np.mean(shares, axis=0))


def main() -> None:
    root = Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS
    names = [name for name in SETS if (root / name).is_dir()]
    if not names:
        print(f"There are no photos in {root}.")
        return
    table = Table("Taught", "Its own", *names, title="Rejected as foreign, or as no whole piece")
    for name in names:
        method = method_named("auto", SETS[name][0])
        others = [offered(root / other, method) for other in names if other != name]
        shares = shares_rejected(method, studied(root / name, method), others)
        own, *cells = (f"{share:.1%}" for share in shares)
        cells.insert(names.index(name), "")
        table.add_row(name, own, *cells)
    print(table)


if __name__ == "__main__":
    main()
