"""How well pieces are outlined: real seeds that touch, real single beans, and a drawn belt.

python -m benchmarks.outlines [FOLDER_OF_PHOTO_SETS]
"""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.amber import AMBER_CLASSES, nugget
from hw_sim.pictures.scene import VGA, Sprite, dusty_belt, expose, lay
from sortd.photos.reading import read_photo
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import CutOut, Rejection, cut_out_all, outline_px

REAL_PHOTOS = Path(__file__).resolve().parents[2] / "shared" / "data"
BEAN_SETS = ("beans-17-defects", "beans-good-bad", "beans-4-roasts")
LEAST_OVERLAP = 0.7  # intersection over union
EDGE_PX = 2
PX_PER_MM = VGA[0] / 38


def overlap(one: Array, other: Array) -> float:
    """Intersection over union of two outlines."""
    if (one.min(axis=0) > other.max(axis=0)).any() or (other.min(axis=0) > one.max(axis=0)).any():
        return 0.0
    left, top, width, height = cv2.boundingRect(np.concatenate([one, other]))
    first, second = (
        cv2.fillPoly(np.zeros((height, width), np.uint8), [each], (1,), offset=(-left, -top))
        for each in (one, other)
    )
    return float(np.minimum(first, second).sum() / np.maximum(first, second).sum())


def seeds_outlined(folder: Path, every: int = 1) -> dict[str, list[bool]]:
    """For each photo, whether each labelled seed that lies clear of the edge was outlined."""
    outlined = {}
    for name, seeds in list(json.loads((folder / "outlines.json").read_text()).items())[::every]:
        frame = read_photo(folder / name)
        found = [outline_px(piece, frame) for piece in cut_out_all(frame, "nugget").pieces]
        centres = np.array([outline.mean(axis=0) for outline in found]).reshape(-1, 2)
        far_corner = np.array([frame.width, frame.height]) - 1 - EDGE_PX
        outlined[name] = [
            any(
                overlap(seed, found[near]) > LEAST_OVERLAP
                for near in np.argsort(np.abs(centres - seed.mean(axis=0)).sum(axis=1))[:3]
            )
            for seed in (np.array(points, np.int32) for points in seeds)
            if seed.min() >= EDGE_PX and (seed <= far_corner).all()
        ]
    return outlined


def beans_split(photos: Iterable[Path]) -> list[bool]:
    """For each photo of one bean, whether it gave a second outline that is not at the edge."""
    scenes = (cut_out_all(read_photo(photo), "nugget") for photo in photos)
    return [sum(piece.place.is_clear_of_edges for piece in scene.pieces) > 1 for scene in scenes]


def draw_chain(
    rng: Generator, sprites: Sequence[Sprite], turn_rad: float = 0.0
) -> tuple[Array, list[Array]]:
    """The first sprite lies in the middle, and the next two touch it from opposite sides."""
    bgr, masks = dusty_belt(rng, VGA), []
    middle = np.array(VGA) / 2
    for number, sprite in enumerate(sprites):
        angle = turn_rad + np.pi * number + rng.uniform(-0.4, 0.4)
        away = np.array([np.cos(angle), np.sin(angle)])
        distance_px = _touching_distance(sprites[0], sprite, away) if number else 0.0
        x, y = (middle + distance_px * away).tolist()
        masks.append(lay(bgr, sprite, (x, y)))
    return expose(bgr, rng), masks


def _touching_distance(one: Sprite, other: Sprite, away: Array) -> float:
    """How far apart their middles lie, in that direction, when their outlines just meet."""
    still, moving = (_rim(sprite) for sprite in (one, other))
    gaps = (still[:, None] - moving[None]).reshape(-1, 2)
    in_line = np.abs(gaps @ [away[1], -away[0]]) < 1
    return float((gaps[in_line] @ away).max())


def _rim(sprite: Sprite) -> Array:
    mask = (sprite.cover >= 0.5).astype(np.uint8)
    rim = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    return np.asarray(rim[:, 0] - np.array(mask.shape[::-1]) / 2)


def chains_parted(rng: Generator, frames: int, shortest_mm: float = 3.0) -> Counter[str]:
    """What became of each piece in full view, in drawn chains of two or three of any class."""
    fates: Counter[str] = Counter()
    for _ in range(frames):
        lengths_mm = [rng.uniform(5, 15), *rng.uniform(shortest_mm, 15, rng.integers(1, 3))]
        names = rng.choice(list(AMBER_CLASSES), len(lengths_mm))
        sprites = [nugget(n, rng, mm * PX_PER_MM) for n, mm in zip(names, lengths_mm, strict=True)]
        bgr, masks = draw_chain(rng, sprites, rng.uniform(0, np.pi))
        fates.update(fates_of(Frame(bgr), masks))
    return fates


def fates_of(frame: Frame, masks: Sequence[Array]) -> Iterable[str]:
    """For each true piece in full view: `whole`, with its ends true to 0.3 mm, or what else."""
    pieces = cut_out_all(frame, "nugget").pieces
    for mask in masks:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        right, bottom = left + width, top + height
        if min(left, top, frame.width - right, frame.height - bottom) < EDGE_PX:
            continue
        centre = left + width / 2, top + height / 2
        holding = (
            p for p in pieces if cv2.pointPolygonTest(outline_px(p, frame), centre, False) > 0
        )
        match next(holding, None):
            case None:
                yield "lost"
            case Rejection(reason=reason):
                yield reason.value
            case CutOut(place=place):
                errors_px = np.subtract((*place.start, *place.end), (left, top, right, bottom))
                yield "whole" if np.abs(errors_px).max() <= 0.3 * PX_PER_MM else "inexact"


def main() -> None:
    cv2.setNumThreads(1)
    print("Synthetic amber in chains:", dict(chains_parted(np.random.default_rng(1), 500)))
    sets = Path(sys.argv[1]) if sys.argv[1:] else REAL_PHOTOS
    if not (sets / "seeds-touching").is_dir():
        print(f"There are no photos in {sets}, so only synthetic pictures are scored.")
        return
    seeds = np.concatenate(list(seeds_outlined(sets / "seeds-touching").values()))
    print(f"seeds-touching: {seeds.mean():.1%} of {len(seeds):,} seeds outlined")
    for name in BEAN_SETS:
        split = beans_split((sets / name).glob("*/*.jpg"))
        print(f"{name}: {sum(split)} of {len(split):,} photos give a second outline")


if __name__ == "__main__":
    main()
