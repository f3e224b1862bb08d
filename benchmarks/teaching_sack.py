"""An unsorted sack: the taps that it takes in a browser, and what sortd's questions are worth.

python -m benchmarks.teaching_sack [FOLDER_OF_PHOTO_SETS]
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Locator, Page, expect, sync_playwright

from benchmarks.accuracy import studied
from benchmarks.browser import OFFLINE, PANEL
from benchmarks.service_rig import Rig, verdict, write_line, write_recipe
from benchmarks.vision import REAL_PHOTOS
from benchmarks.waiting import until
from hw_sim.pictures.folders import write_photos
from sortd.ipc.pictures import Picture, Purpose
from sortd.teaching.evaluate import evaluate
from sortd.teaching.lesson import run_split
from sortd.teaching.like_pieces import UNNAMED, LikePieces
from sortd.teaching.pieces import Pieces
from sortd.teaching.teach import teach
from sortd.vision.imaging.compiled import Array
from sortd.vision.methods.folds import assign_folds, splits
from sortd.vision.methods.registry import method_named

AUTO = method_named("auto", "nugget")
SIZE = (320, 240)
PATIENCE_S = 600
MOST_STRAYS = 4  # with more than this in a group, the operator splits it
SEEDS = 5


class ScriptedOperator:
    """Knows each piece's class, acts only through the page, and counts every tap.

    A name is typed key by key, and keys are not taps.
    """

    def __init__(self, page: Page, rig: Rig) -> None:
        self.taps = 0
        self._page, self._rig = page, rig
        self._classes: list[str] = []  # in the order fed
        self._named: set[str] = set()

    def feed(self, photos: list[Path]) -> None:
        """A new recipe `amber`, and those photos past the camera in random order."""
        page = self._page
        self._tap(page.get_by_role("link", name="Teach", exact=True))
        self.press("New recipe")
        self.taps += 2  # a list is opened, then chosen from
        page.get_by_role("dialog").get_by_label("Product").select_option("nugget")
        self._type("Recipe name", "amber", "Create")
        self._tap(page.get_by_role("link", name="An unsorted sack"))
        amount = page.locator(".stepper output")
        while (shown := int(amount.inner_text())) != len(photos):
            self.press(f"{'Lower' if shown > len(photos) else 'Raise'} number to feed")
        self._tap(page.get_by_role("button", name=f"Feed {len(photos):,}"))
        until(lambda: (state := self._rig.get("/api/gathering")) and state["active"])
        for number, at in enumerate(np.random.default_rng(0).permutation(len(photos))):
            self._classes.append(photos[at].parent.name)
            pixels = cv2.imread(photos[at])
            self._rig.show(Picture(verdict(timestamp_ns=number), pixels, [], Purpose.UNLABELLED))
        expect(page.get_by_text(f"{len(photos):,} pieces,")).to_be_visible(timeout=PATIENCE_S * 1e3)

    def name_groups(self) -> None:
        self.press("Groups")
        while tiles := self._wait_for(".group img", "No group is left"):
            classes = [self._class_of(tile) for tile in tiles]
            [(usual, count)] = Counter(classes).most_common(1)
            if len(tiles) - count > MOST_STRAYS:
                self._answer(self._page.get_by_role("button", name="Split"))
                continue
            for tile, name in zip(tiles, classes, strict=True):
                if name != usual:
                    self._tap(tile)
            self._name(usual)

    def answer(self, step: str, pieces: int) -> None:
        self.press(step)
        for _ in range(pieces):
            [tile] = self._wait_for(".question img", "Every piece has")
            self._name(self._class_of(tile))

    def teach(self) -> dict:
        self.press("Teach")
        job = until(
            lambda: (job := self._rig.get("/api/teaching")) and job["state"] != "running" and job,
            PATIENCE_S,
        )
        assert job["state"] == "done", job["error"]
        return job["outlook"]

    def press(self, name: str) -> None:
        self._tap(self._page.get_by_role("button", name=name, exact=True))

    def _wait_for(self, tiles: str, none_left: str) -> list[Locator]:
        page = self._page
        ready = page.get_by_role("button", name="A new class", disabled=False)
        expect(ready.or_(page.get_by_text(none_left))).to_be_visible()
        return page.locator(tiles).all()

    def _name(self, name: str) -> None:
        if name in self._named:
            self._answer(self._page.get_by_role("button", name=name, exact=True))
            return
        self.press("A new class")
        with self._page.expect_response("**/sack/name"):
            self._type("Class name", name, "Add")
        self._named.add(name)

    def _answer(self, button: Locator) -> None:
        with self._page.expect_response(lambda response: response.request.method == "POST"):
            self._tap(button)

    def _type(self, label: str, text: str, yes: str) -> None:
        self._page.get_by_role("dialog").get_by_label(label).press_sequentially(text)
        self.press(yes)

    def _class_of(self, tile: Locator) -> str:
        """A kept picture's name ends in the camera's timestamp."""
        return self._classes[int(Path(tile.get_attribute("alt")).stem.split("-")[1])]

    def _tap(self, target: Locator) -> None:
        self.taps += 1
        target.tap()


def in_a_browser(folder: Path) -> None:
    fed = write_photos(folder / "lots", "nugget", None, 50, 1, SIZE)
    write_photos(folder / "new", "nugget", None, 30, 2, SIZE)
    write_recipe(line_path := write_line(folder / "line"))
    rig = Rig(line_path)
    expect.set_options(timeout=60_000)
    try:
        with sync_playwright() as playwright:
            chromium = shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
            (page := browser.new_page(viewport=PANEL, has_touch=True)).goto(rig.url)
            operator = ScriptedOperator(page, rig)
            operator.feed(fed)
            operator.name_groups()
            print(f"The groups took {operator.taps} taps.")
            operator.answer("Questions", 40)
            operator.answer("Proof", 60)
            classes = operator.teach()["classes"]
    finally:
        rig.close()
    teach(folder / "lots.yaml", folder / "lots", line=rig.line)
    sack, lots = (
        evaluate(recipe, folder / "new").card.accuracy
        for recipe in (rig.line.recipes / "amber.yaml", folder / "lots.yaml")
    )
    print(
        f"{len(fed):,} synthetic nuggets: {operator.taps} taps named {sum(classes.values())} in "
        f"{len(classes)} classes, and {sack:.1%} of new ones are right.\n"
        f"Taught from sorted lots, {lots:.1%} are."
    )


def asked_about(features: Array, truth: Array, count: int) -> Array:
    """The rows that sortd asks about, one after another, if each answer is right."""
    labels = np.full(len(truth), UNNAMED)
    for _ in range(count):
        unnamed = np.flatnonzero(labels == UNNAMED)
        row = LikePieces(features, AUTO.spreads, labels).most_telling(unnamed)
        labels[row] = truth[row]
    return np.flatnonzero(labels != UNNAMED)


def picked_and_random(pieces: Pieces, seed: int) -> Array:
    """The share right from a quarter of the sack, over four folds that each take a turn as test."""
    rng, right = np.random.default_rng(seed), np.zeros(2)
    for sack, tested in splits(assign_folds(pieces.labels, pieces.groups, seed)):
        quarter = len(sack) // 4
        picked = sack[asked_about(np.array(pieces.features)[sack], pieces.labels[sack], quarter)]
        for at, taught in enumerate((picked, rng.choice(sack, quarter, replace=False))):
            _, scored = run_split(AUTO, pieces, (taught, tested))
            right[at] += (scored.scores.argmax(axis=1) == scored.labels).sum()
    return right / len(pieces.labels)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        in_a_browser(Path(folder))
    photos = (Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS) / "beans-17-defects"
    if not photos.is_dir():
        print(f"There are no photos in {photos}.")
        return
    beans = studied(photos, AUTO)
    picked, random = np.mean([picked_and_random(beans, seed) for seed in range(SEEDS)], axis=0)
    print(f"{photos.name}: {picked:.1%} from sortd's quarter, {random:.1%} from a random one.")


if __name__ == "__main__":
    main()
