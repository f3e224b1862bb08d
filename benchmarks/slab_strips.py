"""Synthetic parquet strips through the strip reader, taught from one reference a tone.

    python -m benchmarks.slab_strips [--camera area|line-scan] [--wood oak] [--clean 200]

The cameras are those of the `parquet` machine. Each picture's place is up to a millimetre out.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.parquet import WOODS
from hw_sim.pictures.strips import FLAWS, Flaw, LaidStrip, draw_strip, picture_of
from sortd.recipes.sorters import load_sorter
from sortd.teaching.teach import teach
from sortd.vision.imaging.frame import Frame, PixelLayout
from sortd.vision.slabs.reader import SlabReader
from sortd.vision.sorter import Judgement, Sorter
from sortd.vision.strips.joiner import Joiner
from sortd.vision.strips.reader import Strip, StripPiece

_BELT_MM = 30.0  # pictured before and after each strip


class StripCamera(NamedTuple):
    across_px: int
    along_px: int
    mm_per_pixel: float
    is_area: bool  # Bayer frames that overlap, with travel to the left; else blocks of RGB lines

    def pictures(self, laid: LaidStrip, rng: Generator) -> Iterator[tuple[Frame, float]]:
        """Each with the place that a controller would give it."""
        view_mm = self.along_px * self.mm_per_pixel
        start_mm, end_mm = laid.lead_mm - _BELT_MM, laid.lead_mm + laid.strip.length_mm + _BELT_MM
        while start_mm < end_mm:
            size = self.across_px, self.along_px
            bgr = picture_of([laid], start_mm, size, self.mm_per_pixel, rng)
            if not self.is_area:
                yield Frame(bgr), start_mm
                start_mm += view_mm
                continue
            mosaic = bgr[:, :, 1].copy()
            mosaic[::2, ::2], mosaic[1::2, 1::2] = bgr[::2, ::2, 2], bgr[1::2, 1::2, 0]
            yield Frame(cv2.transpose(mosaic), PixelLayout.BayerRG), start_mm + rng.uniform(-1, 1)
            start_mm += 0.85 * view_mm if start_mm + view_mm < end_mm else np.inf

    def strip(self, sorter: Sorter) -> Strip[Judgement]:
        return Strip(
            Joiner(self.mm_per_pixel, "left" if self.is_area else "up"), SlabReader(sorter)
        )


CAMERAS = {
    "area": StripCamera(2048, 2448, 0.12, is_area=True),
    "line-scan": StripCamera(2048, 128, 0.12, is_area=False),
}


def any_strip(tone: str, rng: Generator, wood: str, flaw: Flaw | None = None) -> LaidStrip:
    strip = draw_strip(tone, rng, rng.uniform(400, 2200), rng.uniform(70, 200), wood, flaw)
    return LaidStrip(strip, _BELT_MM, rng.uniform(-5, 5), rng.uniform(-0.5, 0.5))


def taught_sorter(folder: Path, camera: StripCamera, wood: str, rng: Generator) -> Sorter:
    """Each reference is one picture of 294 mm, from the middle of a strip."""
    for tone in WOODS[wood].tones:
        laid, size = (
            any_strip(tone, rng, wood),
            (camera.across_px, round(294 / camera.mm_per_pixel)),
        )
        bgr = picture_of([laid], laid.strip.length_mm / 2 - 120, size, camera.mm_per_pixel, rng)
        (folder / "photos" / tone).mkdir(parents=True)
        cv2.imwrite(str(folder / "photos" / tone / "reference.bmp"), bgr)
    choices: dict[str, str | None] = {"product": "slab", "mm_per_pixel": str(camera.mm_per_pixel)}
    teach(folder / "strips.yaml", folder / "photos", choices)
    return load_sorter(folder / "strips.yaml")


def read_strip(
    sorter: Sorter, camera: StripCamera, laid: LaidStrip, rng: Generator
) -> tuple[list[StripPiece[Judgement]], float]:
    """The pieces, and the processor's time for them."""
    strip, pieces, cpu_s = camera.strip(sorter), [], 0.0
    for frame, start_mm in camera.pictures(laid, rng):
        started_s = time.thread_time()
        pieces += strip.add(frame, start_mm)
        cpu_s += time.thread_time() - started_s
    return pieces + strip.finish(), cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--camera", choices=CAMERAS, default="area")
    parser.add_argument("--wood", choices=WOODS, default="oak")
    parser.add_argument("--clean", type=int, default=200)
    parser.add_argument("--flawed", type=int, default=40, help="of each flaw")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    camera, rng = CAMERAS[options.camera], np.random.default_rng(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        sorter = taught_sorter(Path(folder), camera, options.wood, rng)
    tones, ms_per_metre = list(WOODS[options.wood].tones), []
    for flaw in (None, *FLAWS):
        fates: Counter[str] = Counter()
        for number in range(options.flawed if flaw else options.clean):
            tone = tones[number % len(tones)]
            laid = any_strip(tone, rng, options.wood, flaw)
            pieces, cpu_s = read_strip(sorter, camera, laid, rng)
            ms_per_metre.append(cpu_s / laid.strip.length_mm * 1e6)
            if len(pieces) != 1:
                fates[f"{len(pieces)} pieces"] += 1
            elif reason := pieces[0].judgement.reason:
                fates[reason] += 1
            else:
                fates["own tone" if pieces[0].judgement.class_name == tone else "other tone"] += 1
        print(f"{flaw or 'clean'}: {', '.join(f'{n} {fate}' for fate, n in fates.most_common())}")
    print(f"{np.median(ms_per_metre):.1f} ms a metre")


if __name__ == "__main__":
    main()
