"""Frame to verdict on one core, beside each paper's method in plain libraries.

python -m benchmarks.vision [FOLDER_OF_PHOTO_SETS]
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from rich import print
from rich.table import Table
from threadpoolctl import threadpool_limits

from benchmarks.baselines import MeanColour, Rings
from hw_sim.pictures.folders import write_photos
from hw_sim.pictures.parquet import WOODS, draw_slab
from sortd.photos.reading import read_photo
from sortd.recipes.sorters import load_sorter
from sortd.teaching.folders import read_folder
from sortd.teaching.teach import teach
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame, PixelLayout
from sortd.vision.segment.cutout import CutOut, cut_out

REAL_PHOTOS = Path(__file__).resolve().parents[2] / "shared" / "data"
ROUNDS = 3
Row = tuple[str, str, str, str, str]


def median_ms(judge: Callable[[Frame], object], frames: Sequence[Frame]) -> float:
    """Frames take turns, so that none is still in the processor's cache when its turn comes."""
    times_s = np.zeros((ROUNDS, len(frames)))
    for place in np.ndindex(times_s.shape):
        started_s = time.thread_time()
        judge(frames[place[1]])
        times_s[place] = time.thread_time() - started_s
    return float(np.median(times_s, axis=1).min() * 1e3)


def contest(
    product: str, methods: Sequence[str], taught: Path, frames: list[Frame], truth: Array
) -> Iterator[Row]:
    """Teaches the baseline and each method from the same photos, and tries all on new frames."""
    folder = read_folder(taught)
    kind = Rings if product == "nugget" else MeanColour
    baseline = kind([read_photo(path) for path in folder.paths], np.array(folder.labels))
    plain, tuned = (partial(baseline.classify, tuned=tuned) for tuned in (False, True))
    baseline_ms, tuned_ms = median_ms(plain, frames), median_ms(tuned, frames)

    def row(name: str, ms: float, verdicts: list[int] | None = None) -> Row:
        right = f"{np.mean(verdicts == truth):.1%}" if verdicts else ""
        return name, f"{ms:.2f}", f"{baseline_ms / ms:.1f}×", f"{tuned_ms / ms:.1f}×", right

    yield row("baseline", baseline_ms, [plain(frame) for frame in frames])
    yield row("tuned baseline", tuned_ms)
    reduced = [_at_working_size(frame, product) for frame in frames]
    yield row("baseline, reduced frames", median_ms(plain, reduced))
    for method in methods:
        recipe = taught.with_name(f"{method}.yaml")
        teach(recipe, taught, {"product": product, "method": method})
        judge = load_sorter(recipe).judge
        names = [judge(frame).best for frame in frames]
        verdicts = [folder.classes.index(name) if name else -1 for name in names]
        yield row(method, median_ms(judge, frames), verdicts)
    if product == "slab":
        spare = np.empty_like(frames[0].pixels)
        yield row("one copy of the frame", median_ms(lambda f: np.copyto(spare, f.pixels), frames))


def nuggets(photos: Path, scratch: Path) -> Iterator[Row]:
    """Every fourth photo is held out."""
    folder = read_folder(photos)
    for number, photo in enumerate(folder.photos):
        if number % 4:
            link = scratch / "taught" / photo
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photos.resolve() / photo)
    frames = [read_photo(path) for path in folder.paths[::4]]
    truth = np.array(folder.labels[::4])
    return contest("nugget", ("rings", "auto"), scratch / "taught", frames, truth)


def drawn_nuggets(scratch: Path) -> Iterator[Row]:
    write_photos(scratch / "drawn", "nugget", None, per_class=32, seed=1)
    return nuggets(scratch / "drawn", scratch)


def drawn_slabs(layout: PixelLayout, scratch: Path) -> Iterator[Row]:
    """One reference a tone, as the paper has it."""
    rng, tones = np.random.default_rng(1), sorted(WOODS["oak"].tones)
    for tone in tones:
        (scratch / "taught" / tone).mkdir(parents=True)
        reference = _as_sent(draw_slab(tone, rng).bgr, layout).bgr()
        cv2.imwrite(str(scratch / "taught" / tone / "reference.bmp"), reference)
    truth = np.arange(24) % len(tones)
    frames = [_as_sent(draw_slab(tones[label], rng).bgr, layout) for label in truth]
    methods = ("rgb-mean", "lab-mean-moments", "auto")
    return contest("slab", methods, scratch / "taught", frames, truth)


def _as_sent(bgr: Array, layout: PixelLayout) -> Frame:
    if layout is PixelLayout.RGB8:
        return Frame(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), layout)
    mosaic = bgr[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
    return Frame(mosaic, PixelLayout.BayerRG)


def _at_working_size(frame: Frame, product: str) -> Frame:
    """What the baseline gains from this is the part of sortd's gain that is decimation."""
    piece = cut_out(frame, product)
    shrink = 1 / piece.scale if isinstance(piece, CutOut) else 1.0
    return Frame(cv2.resize(frame.bgr(), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA))


def main() -> None:
    beans = (Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS) / "beans-17-defects"
    cases: dict[str, Callable[[Path], Iterator[Row]]] = {
        "synthetic amber, VGA": drawn_nuggets,
        "synthetic oak, 5 MP Bayer": lambda scratch: drawn_slabs(PixelLayout.BayerRG, scratch),
        "synthetic oak, 5 MP RGB": lambda scratch: drawn_slabs(PixelLayout.RGB8, scratch),
    }
    if beans.is_dir():
        cases[beans.name] = lambda scratch: nuggets(beans, scratch)
    else:
        print(f"There are no photos in {beans}, so only synthetic pictures are timed.")
    table = Table("Pictures", "Method", "ms", "To baseline", "To tuned", "Right")
    table.title = "Frame to verdict"
    cv2.setNumThreads(1)
    for name, case in cases.items():
        with TemporaryDirectory() as scratch, threadpool_limits(1):
            for number, row in enumerate(case(Path(scratch))):
                table.add_row("" if number else name, *row)
        table.add_section()
    print(table)


if __name__ == "__main__":
    main()
