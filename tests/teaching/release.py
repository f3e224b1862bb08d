"""`python -m tests.teaching.release` keeps models of drawn pieces, in today's format."""

import json
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from hw_sim.pictures.folders import write_photos
from hw_sim.pictures.strips import LaidStrip, draw_strip, picture_of
from sortd.photos.line_notes import LineNote, with_note
from sortd.photos.reading import read_photo
from sortd.recipes.models import FORMAT
from sortd.recipes.sorters import load_sorter
from sortd.records.kept_pictures import encode_png
from sortd.settings.yaml.editing import update_yaml
from sortd.teaching.teach import teach
from tests.teaching import scenes
from tests.teaching.drawn import NUGGETS, SMALL

RELEASED = Path(__file__).with_name("released")
LOSS = [cv2.IMWRITE_JPEG_QUALITY, 100, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x111111]  # next to none
PRODUCTS = {"nugget": (NUGGETS, ("auto", "rings")), "slab": (None, ("auto", "rgb-mean"))}
TINY = (112, 84)
FADED = 0.8
MM_PER_PIXEL = 0.25


def figures(scored):
    return np.round([scored.strangeness, *np.log(scored.scores + 1e-9)], 4).tolist()


def write_scores(folder):
    scores = {}
    for recipe in sorted(folder.glob("*.yaml")):
        judge, photos = load_sorter(recipe).judge, sorted(folder.glob("*.jpg"))
        scores[recipe.stem] = {p.stem: figures(judge(read_photo(p)).scored) for p in photos}
    (folder / "scores.json").write_text(json.dumps(scores) + "\n")


def keep_recipe(recipe, photos, **choices):
    teach(recipe, photos, choices)
    update_yaml(recipe, {("photos",): None})


def keep_new_photos(kept, scratch, product, classes, size):
    for photo in write_photos(scratch / "new", product, classes, 1, seed=2, size=size):
        cv2.imwrite(kept / f"{photo.parent.name}.jpg", cv2.imread(photo), LOSS)


def on_a_plain_belt(product, kept, scratch):
    classes, methods = PRODUCTS[product]
    write_photos(scratch, product, classes, 6, seed=1, size=SMALL)
    for method in methods:
        keep_recipe(kept / f"{method}.yaml", scratch, product=product, method=method)
    keep_new_photos(kept, scratch, product, classes, SMALL)


def in_a_scene(scene, empties, kept, scratch):
    keep_recipe(kept / "auto.yaml", scenes.write(scratch, scene, empties))
    for seed, name in enumerate(scenes.CLASSES):
        cv2.imwrite(kept / f"{name}.jpg", scenes.picture(scene, seed, name)[0])


def small_good_pieces(kept, scratch):
    """The good class is taught first, and a defect later."""
    for count, name in zip((12, 4), NUGGETS, strict=False):
        write_photos(scratch, "nugget", [name], count, seed=1, size=TINY)
        teach(kept / "auto.yaml", scratch, add_lanes=True)
    update_yaml(kept / "auto.yaml", {("photos",): None})
    keep_new_photos(kept, scratch, "nugget", NUGGETS[:2], TINY)


def marked_slabs(kept, scratch):
    def knotty(seed):
        rng = np.random.default_rng(seed)
        laid = LaidStrip(draw_strip("medium", rng, 500, 110, flaw="knot"), 30, skew_deg=0)
        box = laid.strip.flaw_box
        place_px = np.divide((25 + box.across_mm, 30 + box.along_mm), MM_PER_PIXEL).round()
        return picture_of([laid], 0, (640, 2240), MM_PER_PIXEL, rng), place_px

    (scratch / "medium").mkdir()
    rows = ["photo,kind,x,y,width,height"]
    for seed in range(1, 7):
        bgr, (x, y) = knotty(seed)
        cv2.imwrite(scratch / f"medium/{seed}.bmp", bgr)
        rows.append(f"{seed}.bmp,sound-knot,{x},{y},1,1")
    (scratch / "marks.csv").write_text("\n".join(rows))
    keep_recipe(kept / "auto.yaml", scratch, product="slab", mm_per_pixel=str(MM_PER_PIXEL))
    cv2.imwrite(kept / "medium.jpg", knotty(0)[0], [cv2.IMWRITE_JPEG_QUALITY, 80])


def keep_picture_of_the_line(kept):
    """A slab in faded light, with the line's note."""
    belt = load_sorter(kept / "auto.yaml").taught_belt_colour
    note = LineNote(lane="lane_2", reason=None, gains=(1 / FADED,) * 3, taught_belt=belt)
    faded = cv2.convertScaleAbs(cv2.imread(kept / "light.jpg"), alpha=FADED)
    (kept / "kept.png").write_bytes(with_note(encode_png(faded), note))


KINDS = {
    "nugget": partial(on_a_plain_belt, "nugget"),
    "slab": partial(on_a_plain_belt, "slab"),
    "palette": partial(in_a_scene, scenes.pocket, 0),
    "backdrop": partial(in_a_scene, scenes.dirt_and_bracket, 1),
    "small-good": small_good_pieces,
    "marked-slab": marked_slabs,
}


def main():
    kept = RELEASED / f"format-{FORMAT}"
    shutil.rmtree(kept, ignore_errors=True)
    for kind, keep in KINDS.items():
        with TemporaryDirectory() as scratch:
            keep(kept / kind, Path(scratch))
        write_scores(kept / kind)
    keep_picture_of_the_line(kept / "slab")


if __name__ == "__main__":
    main()
