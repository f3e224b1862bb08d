"""Does teaching keep its promises? Measured on synthetic pieces, whose true classes are known."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rich import print
from rich.table import Table

from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.folders import write_photos
from hw_sim.pictures.oddities import draw_foreign
from hw_sim.pictures.parquet import WOODS, draw_slab
from hw_sim.pictures.scene import Drawing
from sortd.recipes.sorters import load_sorter
from sortd.settings.recipe import Recipe
from sortd.teaching.folders import read_folder
from sortd.teaching.lesson import learn_and_test, score_pieces
from sortd.teaching.pieces import describe_photos
from sortd.teaching.scorecard import Scorecard, mark
from sortd.teaching.teach import teach
from sortd.vision.decide.lanes import LanePlan, ScoredPhotos
from sortd.vision.decide.thresholds import Standing, find_threshold
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.registry import method_named

SIZE = (320, 240)
TINY = (112, 84)  # so that the classes are hard enough to need a threshold
CLOSE_CLASSES = ("opaque-butter", "opaque-marbled-butter", "opaque-yolk", "opaque-marbled-yolk")
DRAWN_PER_CLASS, TAUGHT_PER_CLASS = 400, 40
TRIALS = 1000
# Photos and their true error, against a limit of 5%.
TRIED = [(photos, error) for error in (0.051, 0.07) for photos in (160, 1000, 5000)]
TRIED += [(160, 0.005), (1000, 0.02)]


def standings(photos: int, true_error: float, trials: int = TRIALS) -> Counter[Standing]:
    """The hardest case for a threshold: sure verdicts are wrong as often as doubtful ones."""
    rng, groups = np.random.default_rng(photos), np.arange(photos)
    return Counter(
        find_threshold(
            rng.uniform(0.6, 1, photos), rng.random(photos) < true_error, groups, 0.05
        ).standing
        for _ in range(trials)
    )


def true_errors(scratch: Path, teachings: int) -> Array:
    """A row for each teaching: the share sorted, its error, and the error with no rejection.

    Each is taught on its own sample of the drawn pieces, and is measured on all the rest.
    """
    write_photos(scratch, "nugget", CLOSE_CLASSES, DRAWN_PER_CLASS, seed=1, size=TINY)
    method, folder = method_named("auto", "nugget"), read_folder(scratch)
    drawn = describe_photos(folder, "nugget", method.study, Optics())
    everything = drawn.studied(drawn.features)
    lanes = {name: name for name in folder.classes}
    recipe = Recipe.model_validate({"product": "nugget", "lanes": lanes})
    labels, rng, rows = np.unique(drawn.labels), np.random.default_rng(0), []
    for _ in range(teachings):
        taught = rng.permutation(len(drawn.labels))[: TAUGHT_PER_CLASS * len(labels)]
        columns = {key: getattr(drawn, key)[taught] for key in ("photos", "labels", "groups")}
        sample = replace(drawn, **columns).studied([drawn.features[row] for row in taught])
        learned, held_out, _ = learn_and_test(method, sample)
        plan = LanePlan(recipe, folder.classes, ScoredPhotos(**held_out))
        rest = np.setdiff1d(np.arange(len(drawn.labels)), taught)
        scored = score_pieces(method.classifier(learned), everything, rest, labels)
        card = Scorecard(mark(plan, scored))
        rows.append((card.accepted, card.accepted_error or 0, 1 - (card.accuracy or 0)))
    return np.array(rows)


def foreign_and_cost(scratch: Path, product: str) -> tuple[float, float]:
    """The shares that are called foreign: of an unrelated product, and of good pieces."""
    rng = np.random.default_rng(0)
    if product == "nugget":
        write_photos(scratch / "photos", product, None, 20, seed=1, size=SIZE)
        good = (draw_nugget(name, rng, SIZE) for name in list(AMBER_CLASSES) * 30)
        unrelated = (draw_foreign(rng, SIZE) for _ in range(300))
    else:
        write_photos(scratch / "photos", product, None, 30, seed=1, size=SIZE)
        good = (draw_slab(tone, rng, SIZE) for tone in list(WOODS["oak"].tones) * 100)
        others = [(wood, tone) for wood in WOODS if wood != "oak" for tone in WOODS[wood].tones]
        unrelated = (draw_slab(tone, rng, SIZE, wood) for wood, tone in others * 20)
    teach(scratch / "recipe.yaml", scratch / "photos", {"product": product})
    sorter = load_sorter(scratch / "recipe.yaml")

    def share_foreign(drawings: Iterable[Drawing]) -> float:
        judgements = (sorter.judge(Frame(drawing.bgr)) for drawing in drawings)
        return float(np.mean([each.reason == "foreign" for each in judgements if each.scored]))

    return share_foreign(unrelated), share_foreign(good)


def main() -> None:
    table = Table("Promise", "Measured on synthetic pieces", title="Teaching's promises")
    for photos, true_error in TRIED:
        found = standings(photos, true_error)
        shares = ", ".join(f"{found[each] / TRIALS:.1%} {each}" for each in Standing)
        table.add_row(f"{photos:,} photos, {true_error:.1%} wrong", shares)
    with TemporaryDirectory() as scratch:
        share, error, unfiltered = true_errors(Path(scratch), 200).T
    table.add_row(
        "Error within 5%",
        f"exceeded in {(error > 0.05).sum()} of 200 teachings; on average {share.mean():.0%} "
        f"sorted, {error.mean():.1%} wrong, against {unfiltered.mean():.1%} with no rejection",
    )
    for product in ("nugget", "slab"):
        with TemporaryDirectory() as scratch:
            foreign, cost = foreign_and_cost(Path(scratch), product)
        table.add_row(f"Foreign {product}s", f"{foreign:.1%} rejected, and {cost:.1%} of good ones")
    print(table)


if __name__ == "__main__":
    main()
