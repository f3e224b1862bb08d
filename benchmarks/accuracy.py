"""`auto` beside each paper's method on real photographs, and what exposure and turning cost it.

python -m benchmarks.accuracy [FOLDER_OF_PHOTO_SETS]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from rich import print
from rich.table import Table

from benchmarks.vision import REAL_PHOTOS
from sortd.photos.reading import read_photo
from sortd.teaching.folders import read_folder
from sortd.teaching.lesson import run_split
from sortd.teaching.pieces import Pieces, describe_photos
from sortd.vision.decide.thresholds import error_curve
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.registry import Method, method_named
from sortd.vision.segment.cutout import CutOut, cut_out

SETS = {
    "beans-17-defects": ("nugget", "rings"),
    "beans-good-bad": ("nugget", "rings"),
    "beans-4-roasts": ("nugget", "rings"),
    "boards-5-grades": ("slab", "rgb-mean"),
}
CHANGES: dict[str, Callable[[Array], Array]] = {
    "+20%": lambda bgr: cv2.convertScaleAbs(bgr, alpha=1.2),
    "-20%": lambda bgr: cv2.convertScaleAbs(bgr, alpha=0.8),
    "Turned": lambda bgr: cv2.rotate(bgr, cv2.ROTATE_90_CLOCKWISE),
    "Mirrored": lambda bgr: cv2.flip(bgr, 1),
}
# A slab's tone is its absolute colour, so its exposure is for the line to correct.
TRIED = {"nugget": list(CHANGES), "slab": ["Turned", "Mirrored"]}
MAX_ERROR = 0.05
FACE_PROBLEMS = 1000


def studied(photos: Path, method: Method, optics: Optics | None = None) -> Pieces:
    pieces = describe_photos(read_folder(photos), method.product, method.study, optics or Optics())
    return pieces.studied(pieces.features)


def cross_validated(method: Method, pieces: Pieces, changes: list[str]) -> list[str]:
    """The shares right and sorted, then the share right after each change to the test photos.

    A photo in which no whole piece is found counts as wrong.
    """
    photos = len(pieces.labels) + len(pieces.unusable)
    scores = np.zeros((len(pieces.labels), len(pieces.folder.classes)))
    right_when = dict.fromkeys(changes, 0)
    for taught, tested in splits(assign_folds(pieces.labels, pieces.groups)):
        learned, scored = run_split(method, pieces, (taught, tested))
        scores[tested] = scored.scores
        classifier = method.classifier(learned)
        for row in tested if changes else ():
            bgr = read_photo(pieces.folder.root / pieces.photos[row]).bgr()
            for name in changes:
                piece = cut_out(Frame(CHANGES[name](bgr)), method.product)
                if isinstance(piece, CutOut):
                    best = classifier.score(method.describe(piece))[0].argmax()
                    right_when[name] += int(best == pieces.labels[row])
    wrong = scores.argmax(axis=1) != pieces.labels
    _, accepted, errors = error_curve(scores.max(axis=1), wrong)
    most_sorted = accepted[errors <= MAX_ERROR * accepted].max(initial=0)
    counts = [(~wrong).sum(), most_sorted, *(right_when.get(name) for name in CHANGES)]
    return ["" if count is None else f"{count / photos:.1%}" for count in counts]


def one_reference_a_face(method: Method, pieces: Pieces) -> float:
    """Taught one scan of each of three board faces, which face is each of their other scans?"""
    rng = np.random.default_rng(0)
    scans = [np.flatnonzero(pieces.groups == group) for group in np.unique(pieces.groups)]
    faces = [face for face in scans if len(face) > 1]
    right = []
    for _ in range(FACE_PROBLEMS):
        chosen = [rng.permutation(faces[i]) for i in rng.choice(len(faces), 3, replace=False)]
        references = [pieces.features[face[0]] for face in chosen]
        classifier = method.classifier(method.learn(references, range(3), range(3)))
        for label, face in enumerate(chosen):
            right += [classifier.score(pieces.features[r])[0].argmax() == label for r in face[1:]]
    return float(np.mean(right))


def main() -> None:
    root = Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS
    table = Table("Photos", "Method", "Right", "Sorted", *CHANGES, title="4-fold cross-validation")
    for name, (product, papers_method) in SETS.items():
        if not (root / name).is_dir():
            print(f"There are no photos in {root / name}.")
            continue
        for method in (method_named(papers_method, product), method_named("auto", product)):
            pieces = studied(root / name, method)
            changes = TRIED[product] if method.name == "auto" else []
            table.add_row(name, method.name, *cross_validated(method, pieces, changes))
            if product == "slab":
                right = one_reference_a_face(method, pieces)
                table.add_row("one scan of 3 faces", method.name, f"{right:.1%}")
        table.add_section()
    print(table)


if __name__ == "__main__":
    main()
