"""Table 5 of Bianconi, Fernández, González and Saetta (2013): one reference slab for each tone."""

import itertools
import math
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from sortd.model.errors import InputError
from sortd.teaching.cores import on_every_core
from sortd.teaching.experiments.results import Measurement, TimedFeatures, bootstrap, describe_all
from sortd.teaching.folders import PhotoFolder
from sortd.teaching.lesson import run_split
from sortd.teaching.pieces import Pieces
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.catalogue import method_names
from sortd.vision.methods.registry import method_named

MOST_VERDICTS = 150_000  # for each method. Choices of references are sampled to stay within it.
FEWEST_CHOICES = 30
_BATCH = 50  # choices in one job
_EXPERIMENTS = {"rgb": "RGB", "hsv": "HSV", "lab": "CIE Lab", "auto": "The default"}


def compare_slabs(folder: PhotoFolder, optics: Optics) -> tuple[list[Measurement], list[str]]:
    names = sorted(method_names("slab"), key=lambda name: name == "auto")
    studies = {name: method_named(name, "slab").study for name in names}
    described = describe_all(folder, "slab", studies, optics)
    pieces = described.pieces["auto"]
    choices, possible = reference_choices(pieces.labels)
    # By choice and slab. Another photo of a reference is no test.
    tested = np.array([~np.isin(pieces.groups, pieces.groups[choice]) for choice in choices])
    if not tested.any():
        cause = "no tone has two separate slabs, so none is left to test"
        raise InputError(cause, "add photos of more slabs", str(folder.root))

    batches = np.array_split(choices, math.ceil(len(choices) / _BATCH))
    jobs = [(name, batch) for name in names for batch in (batches if name == "auto" else [choices])]
    outcomes = on_every_core(partial(_verdicts, described), jobs, "Running the experiments")
    right: dict[str, list[Array]] = {name: [] for name in names}
    for verdicts, (name, _) in zip(outcomes, jobs, strict=True):
        right[name] += list(verdicts == pieces.labels)
    results = [
        Measurement(
            _EXPERIMENTS[name.partition("-")[0]],
            name,
            *_accuracy(np.array(right[name]) & tested, tested, choices, pieces),
            described.ms[name],
        )
        for name in names
    ]
    how_many = "all" if len(choices) == possible else "a seeded sample of"
    notes = [f"averaged over {how_many} {len(choices):,} choices of one reference for each tone"]
    if optics.colour_matrix is None:
        notes.append("with no colour calibration (--line), Lab assumes that the photos are sRGB")
    return results, pieces.notes + notes


def reference_choices(labels: Array) -> tuple[Array, int]:
    """A row for each choice, with a slab for each tone, and how many choices there are in all."""
    tones = [np.flatnonzero(labels == tone) for tone in np.unique(labels)]
    possible = math.prod(map(len, tones))
    affordable = max(FEWEST_CHOICES, MOST_VERDICTS // len(labels))
    if possible <= affordable:
        return np.array(list(itertools.product(*tones))), possible
    rng = np.random.default_rng(0)
    return np.column_stack([rng.choice(slabs, affordable) for slabs in tones]), possible


def _verdicts(described: TimedFeatures, job: tuple[str, Array]) -> Array:
    """Every slab's tone, under each choice of references."""
    name, choices = job
    pieces = described.pieces[name]
    if name == "auto":
        method, slabs = method_named(name, "slab"), np.arange(len(pieces.labels))
        runs = (run_split(method, pieces, (choice, slabs)) for choice in choices)
        return np.array([scored.scores.argmax(axis=1) for _, scored in runs])
    features = np.array(pieces.features)
    references, places = np.unique(choices, return_inverse=True)
    distances = cdist(features[references], features)
    return np.array([distances[row].argmin(axis=0) for row in places.reshape(choices.shape)])


def _accuracy(
    right: Array, tested: Array, choices: Array, pieces: Pieces
) -> tuple[float, float, float]:
    """The paper's Eq. 7. In the interval, a slab counts both as tested and as a reference."""
    above_average = right.sum(axis=1) - tested.sum(axis=1) * right.sum() / tested.sum()
    credit = np.repeat(above_average, choices.shape[1])
    as_reference = np.bincount(choices.ravel(), credit, len(pieces.labels))
    return bootstrap(right.sum(axis=0) + as_reference, tested.sum(axis=0), pieces)
