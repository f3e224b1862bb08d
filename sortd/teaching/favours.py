"""Keeps a shifted boundary in its place through a new teaching.

`favour` is in log odds, and one model may lead by several times the odds of another for the same
piece. What an operator chose is how far the boundary reaches into a class, so that is carried over.
"""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from sortd.photos.line_notes import optics_for_photo
from sortd.photos.reading import read_photo
from sortd.recipes.models import Model
from sortd.recipes.sorters import method_as_taught, optics_as_taught
from sortd.settings.recipe import Recipe
from sortd.teaching.folders import PhotoFolder
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.optics import Optics
from sortd.vision.segment.cutout import CutOut, cut_out

_PHOTOS_A_CLASS = 20
_LEAST_SCORE = 1e-30


def carried_favours(
    recipe: Recipe, old: Model, new: Model, folder: PhotoFolder, optics: Optics
) -> dict[str, float]:
    """The favours that do under the new model what the recipe's did under the old one."""
    favours = recipe.favours(new.header.classes)
    shared = [name for name in folder.classes if name in old.header.classes]
    samples = [
        {name: _sample(folder, name, recipe.product, its_optics) for name in shared}
        for its_optics in (optics_as_taught(optics, old), optics_as_taught(optics, new))
    ]
    names = [name for name in shared if all(sample[name] for sample in samples)]
    if len(names) < 2:
        return favours
    old_cutouts, new_cutouts = ({name: sample[name] for name in names} for sample in samples)
    before = np.array([favours.get(name, 0.0) for name in names])
    after = _rescaled(before, _leads(old, old_cutouts), _leads(new, new_cutouts))
    carried = favours | dict(zip(names, after.round(2).tolist(), strict=True))
    return {name: favour for name, favour in carried.items() if favour or name in favours}


def _rescaled(favours: Array, old_leads: Array, new_leads: Array) -> Array:
    """Each boundary between neighbours takes the same share of the yielding class's lead."""
    gaps = np.maximum(old_leads + old_leads.T, 1e-6)
    unit = np.eye(len(favours))
    anchor = np.abs(favours).argmin()  # only differences matter, so one favour can stay
    rows, wanted = [unit[anchor]], [favours[anchor]]
    for pair in np.transpose(minimum_spanning_tree(gaps).nonzero()):
        loser, winner = sorted(pair, key=favours.__getitem__)
        old, new = old_leads[loser, winner], new_leads[loser, winner]
        rows.append(unit[winner] - unit[loser])
        wanted.append((favours[winner] - favours[loser]) * (new / old if min(old, new) > 0 else 1))
    return np.linalg.solve(rows, wanted)


def _leads(model: Model, cutouts: dict[str, list[CutOut]]) -> Array:
    """By how many log odds each class's pieces (a row) lead each other class, on average."""
    method = method_as_taught(model.header)
    score = method.classifier(model.learned).score
    columns = [model.header.classes.index(name) for name in cutouts]
    scores = (
        [score(method.describe(p))[0][columns] for p in pieces] for pieces in cutouts.values()
    )
    logs = np.array([np.log(np.maximum(rows, _LEAST_SCORE)).mean(axis=0) for rows in scores])
    return np.asarray(logs.diagonal()[:, None] - logs)


def _sample(folder: PhotoFolder, name: str, product: str, optics: Optics) -> list[CutOut]:
    rows = np.flatnonzero(np.equal(folder.labels, folder.classes.index(name)))
    paths = (folder.root / folder.photos[row] for row in rows[:: 1 + len(rows) // _PHOTOS_A_CLASS])
    pieces = (cut_out(read_photo(path), product, optics_for_photo(path, optics)) for path in paths)
    return [piece for piece in pieces if isinstance(piece, CutOut)]
