"""`python -m tests.teaching.release` keeps this release's recipes and models, of drawn pieces."""

import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from hw_sim.pictures.folders import write_photos
from sortd.settings.yaml.editing import update_yaml
from sortd.teaching.teach import teach
from tests.teaching.drawn import NUGGETS, SMALL

RELEASED = Path(__file__).with_name("released")
LOSS = [cv2.IMWRITE_JPEG_QUALITY, 100, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111]  # next to none
PRODUCTS = {"nugget": (NUGGETS, ("auto", "rings")), "slab": (None, ("auto", "rgb-mean"))}


def main():
    kept = RELEASED / version("sortd")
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


if __name__ == "__main__":
    main()
