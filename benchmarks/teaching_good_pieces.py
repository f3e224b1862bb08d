"""Taught the good beans and few or no bad ones, how many bad ones does `auto` keep out?

python -m benchmarks.teaching_good_pieces [FOLDER_OF_PHOTO_SETS]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich import print
from rich.table import Table

from benchmarks.accuracy import studied
from benchmarks.vision import REAL_PHOTOS
from sortd.settings.recipe import Recipe
from sortd.teaching.lesson import learn_and_test
from sortd.teaching.pieces import Pieces
from sortd.vision.decide.lanes import LanePlan, ScoredPhotos
from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.good_pieces import with_good_class
from sortd.vision.methods.registry import method_named
from sortd.vision.sorter import score

AUTO = method_named("auto", "nugget")


def lost_and_caught(beans: Pieces, defects: int) -> Array:
    """The shares of good and of bad beans that miss the good lane, over four whole teachings.

    No group is both taught and tested. The same beans are tested for any `defects`.
    """
    is_good = beans.labels == beans.folder.classes.index("good")
    classes, rng, shares = ["bad", "good"] if defects else ["good"], np.random.default_rng(0), []
    method = with_good_class(AUTO, classes.index("good"))
    recipe = Recipe.model_validate({"product": "nugget", "lanes": {name: name for name in classes}})
    for others, tested in splits(assign_folds(beans.labels, beans.groups)):
        bad = rng.permutation(others[~is_good[others]])[:defects]
        taught = np.concatenate([others[is_good[others]], bad])
        lesson = replace(
            beans,
            folder=replace(beans.folder, classes=classes),
            photos=beans.photos[taught],
            labels=is_good[taught] * classes.index("good"),
            groups=beans.groups[taught],
        ).studied([[beans.features[row], *(beans.variants or [])[row]] for row in taught])
        learned, held_out, _ = learn_and_test(method, lesson)
        plan = LanePlan(recipe, classes, ScoredPhotos(**held_out), good_class="good")
        classifier = method.classifier(learned)
        out = [plan.decide(score(classifier, beans.features[row])).lane != "good" for row in tested]
        shares += zip(is_good[tested], out, strict=True)
    good, kept_out = np.transpose(shares)
    return np.array([kept_out[good].mean(), kept_out[~good].mean()])


def main() -> None:
    photos = (Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS) / "beans-good-bad"
    if not photos.is_dir():
        print(f"There are no photos in {photos}.")
        return
    beans = studied(photos, AUTO)
    table = Table("Bad beans taught", "Good lost", "Bad caught", title="max_loss: 5%")
    for defects in (0, 5, 20):
        table.add_row(str(defects), *(f"{each:.1%}" for each in lost_and_caught(beans, defects)))
    print(table)


if __name__ == "__main__":
    main()
