"""The experiments of Sinkevicius, Lipnickas and Rimkus (2017), all on the same folds."""

import warnings
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from sortd.model.errors import InputError
from sortd.teaching.cores import on_every_core
from sortd.teaching.experiments import voters
from sortd.teaching.experiments.regions import SCHEMES, study_regions
from sortd.teaching.experiments.results import Measurement, TimedFeatures, bootstrap, describe_all
from sortd.teaching.folders import PhotoFolder
from sortd.teaching.lesson import run_split
from sortd.teaching.pieces import Pieces
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.folds import NEVER_HELD_OUT, Split, assign_folds, splits
from sortd.vision.methods.registry import method_named
from sortd.vision.methods.rings.features import FEATURE_NAMES

MOST_ROWS = 60_000  # regions that one tree learns from
_TEXTURE = tuple(
    column for column, name in enumerate(FEATURE_NAMES) if "range" in name or "contours" in name
)
_EVERY_FEATURE = tuple(range(len(FEATURE_NAMES)))
_COLOUR = tuple(column for column in _EVERY_FEATURE if column not in _TEXTURE)


class Variant(NamedTuple):
    experiment: str
    name: str
    described_by: str
    voters: voters.Voters | None  # None for a method that recipes can name
    columns: tuple[int, ...] = _EVERY_FEATURE


_REGIONS, _WHOLE, _RINGS = "Regions, one tree", "Classifiers, whole piece", "Rings, one tree"
_METHODS = "Methods"
VARIANTS = (
    Variant(_WHOLE, "whole-tree", "whole", voters.tree),
    Variant(_WHOLE, "whole-pruned-tree", "whole", voters.pruned_tree),
    Variant(_WHOLE, "whole-selected-features", "whole", voters.tree_on_selected_features),
    Variant(_WHOLE, "whole-half-and-half", "whole", voters.half_and_half_trees),
    Variant(_WHOLE, "whole-random-forest", "whole", voters.random_forest),
    *(Variant(_REGIONS, f"fixed-{s}", s, voters.tree) for s in SCHEMES if s != "whole"),
    Variant(_RINGS, "colour-features", "area-circular", voters.tree, _COLOUR),
    Variant(_RINGS, "texture-features", "area-circular", voters.tree, _TEXTURE),
    Variant(_METHODS, "rings", "rings", None),
    Variant(_METHODS, "auto", "auto", None),
)


def compare_nuggets(folder: PhotoFolder, optics: Optics) -> tuple[list[Measurement], list[str]]:
    studies = {name: method_named(name, "nugget").study for name in ("rings", "auto")}
    studies |= {scheme: partial(study_regions, scheme) for scheme in SCHEMES}
    described = describe_all(folder, "nugget", studies, optics)
    pieces = described.pieces["auto"]
    folds = assign_folds(pieces.labels, pieces.groups)
    tested = folds != NEVER_HELD_OUT
    if not tested.any():
        cause = "no class has two separate pieces, so none can be held out"
        raise InputError(cause, "add photos of more pieces", str(folder.root))

    jobs = [(variant, split) for variant in VARIANTS for split in splits(folds)]
    shares = {variant: np.zeros((len(folds), len(folder.classes))) for variant in VARIANTS}
    selected: dict[Variant, Counter[str]] = {variant: Counter() for variant in VARIANTS}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        outcomes = on_every_core(partial(_run, described), jobs, "Running the experiments")
        for (votes, chosen), (variant, (_, rows)) in zip(outcomes, jobs, strict=True):
            shares[variant][rows] = votes
            selected[variant].update(chosen)

    results = []
    for variant in VARIANTS:
        right = tested & (shares[variant].argmax(axis=1) == pieces.labels)
        ms, note = described.ms[variant.described_by], _most_selected(selected[variant])
        figures = bootstrap(right, tested, pieces)
        results.append(Measurement(variant.experiment, variant.name, *figures, ms, note))
        if variant.name == "rings":
            results.append(_with_rejection(shares[variant].max(axis=1), right, folds, pieces, ms))
    return results, pieces.notes


def paper_threshold(winning_share: Array, right: Array) -> float:
    """The `th` that makes wrong acceptances plus needless rejections fewest."""
    candidates = np.arange(101) / 100
    accepted = winning_share >= candidates[:, None]
    return float(candidates[(accepted != right).sum(axis=1).argmin()])


def _with_rejection(
    winning: Array, right: Array, folds: Array, pieces: Pieces, ms: float
) -> Measurement:
    """Accuracy among the accepted, each fold's threshold being found on the other folds."""
    accepted, thresholds = np.zeros(len(folds), bool), []
    for others, rows in splits(folds):
        others = others[folds[others] != NEVER_HELD_OUT]
        thresholds.append(paper_threshold(winning[others], right[others]))
        accepted[rows] = winning[rows] >= thresholds[-1]
    share = accepted.sum() / ((folds != NEVER_HELD_OUT).sum() + len(pieces.unusable))
    note = f"of the {share:.1%} that are accepted at th = {np.median(thresholds):.0%}"
    figures = bootstrap(right & accepted, accepted, pieces, count_unusable=False)
    return Measurement(_METHODS, "rings-with-rejection", *figures, ms, note)


def _run(described: TimedFeatures, job: tuple[Variant, Split]) -> tuple[Array, list[str]]:
    """The tested pieces' shares of the vote, and the features that were selected, if any."""
    variant, (taught, tested) = job
    pieces = described.pieces[variant.described_by]
    if variant.voters is None:
        return run_split(method_named(variant.name, "nugget"), pieces, job[1])[1].scores, []

    features, owners = _stacked(pieces, taught, variant.columns)
    rows = voters.RingRows(features, pieces.labels[taught][owners], pieces.groups[taught][owners])
    models = variant.voters(rows.at_most(MOST_ROWS))
    features, owners = _stacked(pieces, tested, variant.columns)
    votes = np.zeros((len(tested), len(pieces.folder.classes)))
    for model in models:
        np.add.at(votes, (owners, model.predict(features)), 1)
    steps = getattr(models[0], "steps", None)
    chosen = list(steps[0][1].get_feature_names_out(FEATURE_NAMES)) if steps else []
    return votes / votes.sum(axis=1, keepdims=True), chosen


def _stacked(pieces: Pieces, rows: Array, columns: tuple[int, ...]) -> tuple[Array, Array]:
    """The regions of these pieces, and for each the place of its piece among them."""
    regions = [pieces.features[row] for row in rows]
    owners = np.repeat(np.arange(len(rows)), [len(piece) for piece in regions])
    return np.vstack(regions)[:, columns], owners


def _most_selected(times: Counter[str]) -> str:
    names = [name for name, _ in times.most_common(5)]
    return f"most often selects {', '.join(names)}" if names else ""
