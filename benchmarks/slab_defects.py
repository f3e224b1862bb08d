"""Defects on long boards: how many are found, with and without marks, and in how much time.

    python -m benchmarks.slab_defects FOLDER [--mm-per-pixel 0.25]

FOLDER has a sub-folder of long pictures and a `marks.csv`. Pictures whose names share their first
number are one board, and a board is never tested on its own marks.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sortd.model.slabs import Defect
from sortd.photos.reading import read_photo
from sortd.teaching.folders import read_folder
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.registry import method_named
from sortd.vision.slabs.defects import DefectFinder
from sortd.vision.slabs.learner import MarkedSlab, learn_defects
from sortd.vision.slabs.scanner import SlabScanner
from sortd.vision.slabs.viewer import SlabViewer
from sortd.vision.strips.joiner import Joiner
from sortd.vision.strips.reader import Strip

FOLDS = 4
SMALLEST_MM = 5.0


@dataclass
class DefectTally:
    metres: float = 0.0
    cpu_s: float = 0.0
    false_finds: int = 0
    marked: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    size_errors: list[float] = field(default_factory=list)
    named_right: list[bool] = field(default_factory=list)  # of live and dead knots

    def add(self, defects: Iterable[Defect], marks: list[Defect]) -> None:
        defects = list(defects)
        self.false_finds += sum(
            defect.size_mm >= SMALLEST_MM and not any(_holds(mark, defect) for mark in marks)
            for defect in defects
        )
        for mark in (mark for mark in marks if mark.size_mm >= SMALLEST_MM):
            family = "knot" if "knot" in mark.kind else mark.kind
            self.marked[family] += 1
            if not (within := [defect for defect in defects if _holds(mark, defect)]):
                continue
            self.found[family] += 1
            largest = max(within, key=lambda defect: defect.size_mm)
            if family == "knot":
                self.size_errors.append(abs(largest.size_mm / mark.size_mm - 1))
            if mark.kind in ("live-knot", "dead-knot"):
                self.named_right.append(largest.kind == mark.kind)

    def __str__(self) -> str:
        found = (f"{kind} {self.found[kind]} of {count}" for kind, count in self.marked.items())
        named = f"{np.mean(self.named_right):.0%}" if any(self.named_right) else "none"
        return (
            f"knots {self.found['knot'] / self.marked['knot']:.1%}, "
            f"{self.false_finds / self.metres:.2f} false finds a metre, "
            f"median size error {np.median(self.size_errors):.1%}, "
            f"{self.cpu_s / self.metres * 1e3:.1f} ms a metre\n"
            f"  {', '.join(found)}; live and dead knots named right: {named}"
        )


def _holds(mark: Defect, defect: Defect) -> bool:
    return (
        abs(defect.across_mm - mark.across_mm) <= mark.width_mm / 2
        and abs(defect.along_mm - mark.along_mm) <= mark.length_mm / 2
    )


def measure(root: Path, mm_per_pixel: float, every: int = 1) -> tuple[DefectTally, DefectTally]:
    """With no marks, and with the other boards' marks."""
    folder, optics = read_folder(root), Optics(mm_per_pixel)
    describe = method_named("auto", "slab").describe

    def look(frame: Frame, viewer: SlabViewer, photo: str, tally: DefectTally) -> MarkedSlab:
        started_s = time.thread_time()
        slab = viewer.along_picture(frame, describe, optics)[0]
        tally.cpu_s += time.thread_time() - started_s
        tally.metres += slab.seen.survey.length_mm / 1000
        marks = [slab.placing.defect_in(*mark[:2]) for mark in folder.marks.get(photo, [])]
        tally.add((finding.defect for finding in slab.seen.survey.findings), marks)
        return MarkedSlab(slab.seen.survey.candidates, marks)

    frames = {photo: read_photo(root / photo) for photo in folder.photos[::every]}
    boards = {photo: re.findall("[0-9]+", Path(photo).name)[0] for photo in frames}
    folds = {photo: sorted(set(boards.values())).index(boards[photo]) % FOLDS for photo in frames}
    untaught, taught, first = DefectTally(), DefectTally(), next(iter(frames))
    viewer = SlabViewer.for_teaching()
    look(frames[first], viewer, first, DefectTally())  # loads the compiled loops
    slabs = {photo: look(frame, viewer, photo, untaught) for photo, frame in frames.items()}
    for fold in sorted(set(folds.values())):
        arrays, _ = learn_defects([slabs[photo] for photo in frames if folds[photo] != fold])
        viewer = replace(viewer, finder=DefectFinder(arrays), keeps_candidates=False)
        look(frames[first], viewer, first, DefectTally())
        for photo in (photo for photo in frames if folds[photo] == fold):
            look(frames[photo], viewer, photo, taught)
    return untaught, taught


def survives_cutting(frame: Frame, mm_per_pixel: float, seed: int = 0) -> bool:
    """Whether a board cut into pictures at random gives just what it gives whole."""
    describe = method_named("auto", "slab").describe
    scanning = SlabViewer.for_teaching().scanning(describe, Optics(mm_per_pixel), frame.width)
    results = []
    places: list[int] = np.unique(
        np.random.default_rng(seed).integers(1, frame.height, 12)
    ).tolist()
    for cuts in (places[:0], places):
        strip = Strip(Joiner(mm_per_pixel), SlabScanner(scanning, takes_parts=True))
        pieces = [
            piece
            for top, rows in zip([0, *cuts], np.split(frame.pixels, cuts), strict=True)
            for piece in strip.add(replace(frame, pixels=rows), top * mm_per_pixel)
        ]
        slabs = [piece.judgement for piece in pieces + strip.finish()]
        results.append(
            [(s.survey.findings, s.survey.tone_change, s.features.tolist()) for s in slabs]
        )
    return results[0] == results[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mm-per-pixel", type=float, default=0.25)
    options = parser.parse_args()
    untaught, taught = measure(options.folder, options.mm_per_pixel)
    print(f"{untaught.metres:.1f} m of board\nNo marks: {untaught}\nWith marks: {taught}")
    paths = read_folder(options.folder).paths
    same = [
        survives_cutting(read_photo(path), options.mm_per_pixel, seed)
        for seed, path in enumerate(paths)
    ]
    print(f"Cut at other places, {sum(same)} of {len(same)} give the same defects and tone")


if __name__ == "__main__":
    main()
