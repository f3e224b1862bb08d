"""Frame to verdict on a wide belt, beside the same job in plain libraries.

python -m benchmarks.wide_vision [--seconds 2] [--rate 1500]

The belt is that of the `wide-belt` machine, with synthetic amber of which none was taught. All
but the last row work on one core.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from rich import print
from rich.table import Table
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from benchmarks.wide_baseline import Found, PlainBelt
from hw_sim.supply.drawn import drawn_nuggets
from hw_sim.supply.spread import Spread
from hw_sim.supply.supply import Supply
from hw_sim.world.geometry import Geometry
from hw_sim.world.machines import wide_belt
from hw_sim.world.pieces import Exposure
from hw_sim.world.world import World
from sortd.daemon.vision.second_core import SecondCore
from sortd.photos.reading import read_photo
from sortd.recipes.sorters import load_sorter
from sortd.teaching.folders import read_folder
from sortd.teaching.teach import teach
from sortd.vision.belt.judging import judge_found
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.reader import BeltReader
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame, PixelLayout
from sortd.vision.sorter import Judgement, Sorter
from sortd.vision.strips.joiner import Rows

ROUNDS = 5
PATIENCE_S = 120.0
RUN_UP_S = 0.5  # for the first pieces to reach the camera
ENDS_PX = 150  # at each end of the belt, where pieces are not scored
NEAR_PX = 8  # a piece is found if an outline's centre is this near to its own
Reader = Callable[[Sequence[Frame]], Iterator[list[Found]]]


class Belt(NamedTuple):
    blocks: list[Frame]
    pieces: Array  # a `Found` in each row


class Score(NamedTuple):
    counted: int
    found: float  # shares of the true pieces
    right: float


def drawn_belt(geometry: Geometry, supply: Supply, classes: list[str], seconds: float) -> Belt:
    stock, world = supply.stock, World(geometry, 1, supply.catalogue)
    assert isinstance(stock, Spread)
    exposures: list[Exposure] = []
    world.feeder.running, world.feeder.remaining = True, 10**9
    world.camera.pulse()
    world.advance(RUN_UP_S)
    world.camera.on_frame = exposures.append
    world.advance(RUN_UP_S + seconds)
    blocks, first = [], exposures[0]
    for exposure in exposures:
        rgb = np.empty((*geometry.view_px, 3), np.uint8)
        stock.paint(exposure, rgb.reshape(len(rgb), -1))
        blocks.append(Frame(rgb, PixelLayout.RGB8))
    pieces = [
        (*stock.centre_of(piece, first.mm_per_row), classes.index(piece.look.class_name or ""))
        for piece in {shown.piece for exposure in exposures for shown in exposure.shown}
    ]
    return Belt(blocks, np.subtract(pieces, (0, first.first_row, 0)))


def read_by_sortd(
    sorter: Sorter,
    sizes: PieceSizes,
    classes: list[str],
    second_core: SecondCore | None,
    blocks: Sequence[Frame],
) -> Iterator[list[Found]]:
    reader = BeltReader(sizes, 1.0, BeltLight(sorter.taught_belt_colour))
    labels: dict[str | None, int] = {name: label for label, name in enumerate(classes)}

    def named(judgements: list[Judgement] | None) -> list[Found]:
        assert judgements is not None
        return [(*each.piece.place.centre, labels.get(each.best, -1)) for each in judgements]

    for number, block in enumerate(blocks):
        found = [each.judgement for each in reader.read(Rows(block, number * block.height, 1.0))]
        if second_core is None:
            yield named(judge_found(found, sorter))
            continue
        if number:
            yield named(second_core.judgements())
        while not second_core.take(found):  # it is still starting
            time.sleep(0.1)
    if second_core:
        yield named(second_core.judgements())


def timed(read: Reader, belt: Belt) -> tuple[float, list[Found]]:
    started_s = time.perf_counter()
    found = [piece for pieces in read(belt.blocks) for piece in pieces]
    return time.perf_counter() - started_s, found


def score(found: list[Found], belt: Belt) -> Score:
    def clear_of_ends(pieces: Array) -> Array:
        rows = len(belt.blocks) * belt.blocks[0].height
        return np.asarray(pieces[(pieces[:, 1] > ENDS_PX) & (pieces[:, 1] < rows - ENDS_PX)])

    seen, truth = np.array(found), clear_of_ends(belt.pieces)
    distances_px, nearest = KDTree(seen[:, :2]).query(truth[:, :2])
    is_found = distances_px <= NEAR_PX
    is_right = is_found & (seen[nearest, 2] == truth[:, 2])
    return Score(len(clear_of_ends(seen)), is_found.mean(), is_right.mean())


def contestants(geometry: Geometry, photos: Path) -> dict[str, Reader]:
    """All are taught from the same photos."""
    folder, scale = read_folder(photos), geometry.mm_per_pixel
    sizes = PieceSizes(geometry.shortest_piece_mm / scale, geometry.longest_piece_mm / scale)
    frames, labels = [read_photo(path) for path in folder.paths], np.array(folder.labels)
    recipe = photos.with_name("auto.yaml")
    teach(recipe, photos, {"method": "auto", "mm_per_pixel": str(scale)})
    sorter = load_sorter(recipe)
    by_sortd = partial(read_by_sortd, sorter, sizes, folder.classes)
    return {
        "baseline": PlainBelt(frames, labels, sizes.crumb_area_px, is_lean=False).read,
        "lean baseline": PlainBelt(frames, labels, sizes.crumb_area_px, is_lean=True).read,
        "sortd, auto": partial(by_sortd, None),
        "on two cores": partial(by_sortd, SecondCore(sorter, PATIENCE_S)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=2.0, help="of belt")
    parser.add_argument("--rate", type=float, default=1500.0, help="pieces a second")
    asked = parser.parse_args()
    geometry = wide_belt(asked.rate)
    supply = drawn_nuggets(geometry, seed=1)
    with TemporaryDirectory() as scratch:
        supply.write_teaching_photos(photos := Path(scratch) / "photos")
        readers = contestants(geometry, photos)
        belt = drawn_belt(geometry, supply, read_folder(photos).classes, asked.seconds)
    cv2.setNumThreads(1)
    with threadpool_limits(1):  # in turns, so that a busy spell of the PC falls on all alike
        rounds = [
            {name: timed(read, belt) for name, read in readers.items()} for _ in range(ROUNDS)
        ]
    best_s = {name: min(each[name][0] for each in rounds) for name in readers}
    table = Table("Method", "ms a piece", "To baseline", "To lean", "Counted", "Found", "Right")
    table.title = f"Frame to verdict, of {score(belt.pieces.tolist(), belt).counted:,} pieces"
    for name, taken_s in best_s.items():
        counted, found, right = score(rounds[0][name][1], belt)
        gains = (f"{best_s[other] / taken_s:.1f}×" for other in ("baseline", "lean baseline"))
        each_ms = f"{1e3 * taken_s / len(belt.pieces):.3f}"
        table.add_row(name, each_ms, *gains, f"{counted:,}", f"{found:.1%}", f"{right:.1%}")
    print(table)


if __name__ == "__main__":
    main()
