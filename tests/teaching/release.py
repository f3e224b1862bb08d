"""`python -m tests.teaching.release` keeps models of drawn pieces, in today's format."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from hw_sim.pictures.folders import write_photos
from sortd.photos.reading import read_photo
from sortd.recipes.models import FORMAT
from sortd.recipes.sorters import load_sorter
from sortd.settings.yaml.editing import update_yaml
from sortd.teaching.teach import teach
from tests.teaching.drawn import NUGGETS, SMALL

RELEASED = Path(__file__).with_name("released")
LOSS = [cv2.IMWRITE_JPEG_QUALITY, 100, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111]  # next to none
PRODUCTS = {"nugget": (NUGGETS, ("auto", "rings")), "slab": (None, ("auto", "rgb-mean"))}


def figures(scored):
    return np.round([scored.strangeness, *np.log(scored.scores + 1e-9)], 4).tolist()


def write_scores(folder):
    scores = {}
    for recipe in sorted(folder.glob("*.yaml")):
        judge, photos = load_sorter(recipe).judge, sorted(folder.glob("*.jpg"))
        scores[recipe.stem] = {p.stem: figures(judge(read_photo(p)).scored) for p in photos}
    (folder / "scores.json").write_text(json.dumps(scores) + "\n")


def main():
    kept = RELEASED / f"format-{FORMAT}"
    shutil.rmtree(kept, ignore_errors=True)
    for product, (classes, methods) in PRODUCTS.items():
        with TemporaryDirectory() as scratch:
            write_photos(Path(scratch), product, classes, 6, seed=1, size=SMALL)
            for method in methods:
                recipe = kept / product / f"{method}.yaml"
                teach(recipe, Path(scratch), {"product": product, "method": method})
                update_yaml(recipe, {("photos",): None})
            for photo in write_photos(Path(scratch), product, classes, 1, seed=2, size=SMALL):
                cv2.imwrite(kept / product / f"{photo.parent.name}.jpg", cv2.imread(photo), LOSS)
        write_scores(kept / product)


if __name__ == "__main__":
    main()
