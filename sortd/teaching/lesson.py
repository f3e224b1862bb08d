"""From described pieces to a model: taught on them all, and tested on each by cross-validation."""

from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version

import numpy as np

from sortd.recipes.conditions import conditions
from sortd.recipes.models import Header, Model
from sortd.recipes.slabs import for_model, viewer_and_grader
from sortd.recipes.sorters import line_optics
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.teaching.cores import on_every_core
from sortd.teaching.duplicates import merge_groups
from sortd.teaching.first_look import first_look
from sortd.teaching.folders import PhotoFolder, is_for_testing
from sortd.teaching.groups import groups_file
from sortd.teaching.pieces import Pieces, describe_photos
from sortd.teaching.repeats import repeated_pieces
from sortd.teaching.slabs import learn_slabs_whole, references_among, view_slabs
from sortd.vision.decide.lanes import ScoredPhotos
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.imaging.scenery import scenery_arrays
from sortd.vision.methods.classifier import Classifier
from sortd.vision.methods.folds import Split, assign_folds, splits
from sortd.vision.methods.good_pieces import with_good_class
from sortd.vision.methods.registry import Method, method_named
from sortd.vision.slabs.grading import Grader
from sortd.vision.sorter import score

_FEW_DEFECTS = 30  # photos


def teach_model(recipe: Recipe, folder: PhotoFolder, line: Line | None) -> tuple[Model, list[str]]:
    """The model, and notes on the photos."""
    method, optics = method_named(recipe.method, recipe.product), line_optics(line)
    patch = line.camera.reference_patch if line else None
    digest = folder.digest()
    stated_scale = {"mm_per_pixel": recipe.mm_per_pixel} if recipe.mm_per_pixel else {}
    optics = replace(optics, mm_per_pixel=recipe.mm_per_pixel or optics.mm_per_pixel)
    method, optics, scene_notes = first_look(folder, method, optics)
    describe = partial(describe_photos, folder, recipe.product, method.study, optics, patch)
    if recipe.product == "slab":
        pieces, viewer = view_slabs(lambda viewer: describe(viewer=viewer), optics.mm_per_pixel)
    else:
        pieces, viewer = describe(), None
    pieces.check_teachable()
    pieces = pieces.studied(pieces.features)
    repeats = _guessed_repeats(pieces)
    if len(repeats):
        pieces = replace(pieces, groups=merge_groups(list(map(str, pieces.groups)), repeats))
    if good := recipe.good_class(folder.classes) or _dominant_class(pieces):
        method = with_good_class(method, folder.classes.index(good))
    learned, held_out, folds = learn_and_test(method, pieces)
    header = Header(
        sortd_version=version("sortd"),
        product=recipe.product,
        method=method.name,
        blocks=method.block_names,
        classes=folder.classes,
        photo_counts=pieces.counts,
        unusable_photos=len(pieces.unusable),
        photos_digest=digest,
        belt_colour=pieces.belt_colour,
        taught_under=conditions(recipe, line) | stated_scale,
        good=good,
        repeats_guessed=bool(len(repeats)),
        working_area_px=optics.working_area_px,
    )
    teaching = {"fingerprints": pieces.fingerprints, "folds": folds}
    teaching |= scenery_arrays(optics.scenery)
    if optics.flat_field is not None:
        teaching["flat_field"] = optics.flat_field
    whole_slabs, notes = learn_slabs_whole(pieces, viewer) if viewer else ({}, [])
    model = Model(header, learned, held_out, teaching | for_model(whole_slabs))
    if viewer:
        viewer_and_grader(recipe, model)  # refuses a grade that names a kind which has no marks
    return model, scene_notes + pieces.notes + notes


def _dominant_class(pieces: Pieces) -> str | None:
    """The only class, or one beside a few defects: too few to show what else may be wrong."""
    most = max(pieces.counts)
    others = sum(pieces.counts) - most
    is_dominant = not others or (others <= _FEW_DEFECTS and most >= max(_FEW_DEFECTS, 4 * others))
    return pieces.folder.classes[pieces.counts.index(most)] if is_dominant else None


def _guessed_repeats(pieces: Pieces) -> Array:
    if groups_file(pieces.folder.root):
        return np.empty((0, 2), np.intp)
    return repeated_pieces(pieces.features, pieces.labels, pieces.groups)


def run_split(method: Method, pieces: Pieces, split: Split) -> tuple[Arrays, ScoredPhotos]:
    """What is learned from the one side, and how it scores the other."""
    taught, tested = split
    features, labels = [pieces.features[row] for row in taught], pieces.labels[taught]
    variants = [pieces.variants[row] for row in taught] if pieces.variants else None
    learned = method.learn(features, labels, pieces.groups[taught], variants=variants)
    grader = Grader(references_among(pieces, taught)) if pieces.slabs else None
    classifier = method.classifier(learned)
    return learned, score_pieces(classifier, pieces, tested, np.unique(labels), grader=grader)


def learn_and_test(method: Method, pieces: Pieces) -> tuple[Arrays, Arrays, Array]:
    """What is learned from every piece; the pieces that could be held out; and the fold of each."""
    everything = np.arange(len(pieces.labels))
    jobs = [(everything, everything[:0]), *splits(assign_folds(pieces.labels, pieces.groups))]
    results = list(on_every_core(partial(run_split, method, pieces), jobs, "Learning"))
    parts = [asdict(scored) for _, scored in results]
    held_out = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    folds = np.repeat(np.arange(len(jobs)) - 1, [len(tested) for _, tested in jobs])
    return results[0][0], held_out, folds


def score_pieces(
    classifier: Classifier,
    pieces: Pieces,
    rows: Array,
    taught_labels: Array,
    classes: int = 0,
    grader: Grader | None = None,
) -> ScoredPhotos:
    """A class that the classifier was not taught scores 0."""
    scored = [score(classifier, pieces.features[row]) for row in rows]
    scores = np.zeros((len(rows), classes or len(pieces.folder.classes)))
    scores[:, taught_labels] = np.reshape([s.scores for s in scored], (-1, len(taught_labels)))
    if grader:
        scored = [
            grader.grade(
                piece._replace(scores=its_scores),
                pieces.slabs[row].seen.survey,
                pieces.slabs[row].is_strip,
            ).scored
            for piece, its_scores, row in zip(scored, scores, rows, strict=True)
        ]
        scores = np.reshape([piece.scores for piece in scored], scores.shape)
    return ScoredPhotos(
        pieces.photos[rows],
        pieces.labels[rows],
        pieces.groups[rows],
        scores,
        np.array([piece.strangeness for piece in scored], float),
        np.array([piece.two_toned for piece in scored], bool),
        pieces.size_px[rows],
        np.array([piece.flaw or "" for piece in scored], str),
        np.array([is_for_testing(photo) for photo in pieces.photos[rows]], bool),
    )
