"""When does the line hold for changed pictures, and does it ever hold for nothing?

python -m benchmarks.teaching_changes [FOLDER_OF_PHOTO_SETS]
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from rich import print
from rich.table import Table

from benchmarks.accuracy import studied
from benchmarks.service_rig import verdict
from benchmarks.vision import REAL_PHOTOS
from sortd.line.change_watch import ChangeWatch
from sortd.photos.reading import read_photo
from sortd.teaching.first_look import first_look
from sortd.teaching.folders import read_folder
from sortd.teaching.lesson import learn_and_test
from sortd.teaching.pieces import Pieces
from sortd.vision.decide.changed_pictures import UsualStrangeness
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.registry import Method, method_named
from sortd.vision.segment.cutout import CutOut, cut_out

SETS = {
    "beans-17-defects": "nugget",
    "beans-good-bad": "nugget",
    "beans-4-roasts": "nugget",
    "beans-in-pockets/top": "nugget",
    "beans-in-pockets/bottom": "nugget",
    "peanuts-8-kinds": "nugget",
    "boards-5-grades": "slab",
}
ORDERS = 200
RUN = 10_000
FADED = 0.8
FOREIGN_SHARE = 0.2


class TaughtOn:
    def __init__(self, method: Method, pieces: Pieces, rows: Array) -> None:
        columns = {name: getattr(pieces, name)[rows] for name in ("photos", "labels", "groups")}
        studies = [[pieces.features[row], *(pieces.variants or [])[row]] for row in rows]
        lesson = replace(pieces, **columns, size_px=pieces.size_px[rows]).studied(studies)
        learned, held_out, _ = learn_and_test(method, lesson)
        self._classifier = method.classifier(learned)
        self._usual = UsualStrangeness(held_out["scores"], held_out["strangeness"])

    def votes(self, features: list[Array]) -> Array:
        return self._usual.unlikeness(*self._classifier.score_all(features))


def held_after(votes: Array, draws: Array) -> int | None:
    """How many of the pieces drawn pass before the line holds."""
    verdicts, watch = [replace(verdict(), unlikeness=v) for v in votes.tolist()], ChangeWatch()
    passing = enumerate(draws.tolist(), 1)
    return next((count for count, at in passing if watch.sees_change(verdicts[at])), None)


def held_in_runs(votes: Array, labels: Array, rng: np.random.Generator) -> list[int | None]:
    """`held_after`, for a long run of each class."""
    runs = (rng.choice(np.flatnonzero(labels == label), RUN) for label in np.unique(labels))
    return [held_after(votes, run) for run in runs]


def shown(count: int | None) -> str:
    return str(count or "never")


def other_lights(bricks: Path, rng: np.random.Generator) -> Table:
    auto = method_named("auto", "nugget")
    led = studied(bricks / "led", auto)
    taught = TaughtOn(auto, led, np.arange(len(led.labels)))
    columns = "Held after, by name", "Within 200, shuffled", "In a million", "Classes held alone"
    table = Table("Taught on led", *columns)
    for name in ("led-again", "halogen", "other-phone"):
        pieces = studied(bricks / name, auto)
        votes = taught.votes(pieces.features)
        count = len(votes)
        soon = [held_after(votes, rng.permutation(count)[:200]) is not None for _ in range(ORDERS)]
        by_name = held_after(votes, np.arange(count))
        endless = held_after(votes, rng.integers(count, size=10**6))
        alone = held_in_runs(votes, pieces.labels, rng)
        classes = f"{sum(map(bool, alone))} of {len(alone)}"
        table.add_row(name, shown(by_name), f"{np.mean(soon):.1%}", shown(endless), classes)
    return table


def in_corrected_light(method: Method, optics: Optics, pieces: Pieces, rows: Array) -> list[Array]:
    optics, features = replace(optics, gains=(1 / FADED,) * 3), []
    for photo in pieces.photos[rows]:
        faded = cv2.convertScaleAbs(read_photo(pieces.folder.root / photo).bgr(), alpha=FADED)
        if isinstance(piece := cut_out(Frame(faded), method.product, optics), CutOut):
            features.append(method.describe(piece))
    return features


def false_holds(photos: Path, product: str, rng: np.random.Generator) -> list[str]:
    """Taught on three folds and fed the fourth. A foreign piece is as unlike as any can be."""
    method, optics, _ = first_look(read_folder(photos), method_named("auto", product), Optics())
    pieces = studied(photos, method, optics)
    rows, tested = next(splits(assign_folds(pieces.labels, pieces.groups)))
    taught, labels = TaughtOn(method, pieces, rows), pieces.labels[tested]
    votes = taught.votes([pieces.features[row] for row in tested])
    faded = taught.votes(in_corrected_light(method, optics, pieces, rng.permutation(tested)[:100]))
    million = rng.integers(len(votes), size=10**6)
    with_foreign = np.where(rng.random(len(million)) < FOREIGN_SHARE, len(votes), million)
    holds = [
        held_after(votes, np.arange(len(votes))),
        held_after(votes, million),
        min(filter(None, held_in_runs(votes, labels, rng)), default=None),
        held_after(np.append(votes, 1.0), with_foreign),
        held_after(faded, rng.integers(len(faded), size=RUN)),
    ]
    return list(map(shown, holds))


def main() -> None:
    root, rng = Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS, np.random.default_rng(0)
    if not root.is_dir():
        print(f"There are no photos in {root}.")
        return
    print(other_lights(root / "bricks-by-light", rng))
    table = Table("Held after", "By name", "A million", "One class", "20% foreign", "Light -20%")
    for name, product in SETS.items():
        table.add_row(name, *false_holds(root / name, product, rng))
    print(table)


if __name__ == "__main__":
    main()
