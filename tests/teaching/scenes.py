"""Draws synthetic nuggets in views that are more than a plain belt."""

import cv2
import numpy as np

from hw_sim.pictures.amber import nugget
from hw_sim.pictures.scene import dusty_belt, expose, lay
from tests.teaching.drawn import SMALL

CLASSES = ("clear-gold", "darkish-cherry")


def plain(bgr, rng):
    pass


def pocket(bgr, rng):
    left, top = np.array([70, 40]) + rng.integers(-12, 12, 2)
    bgr[top : top + 160, left : left + 180] = (40, 32, 20)


def dirt_and_bracket(bgr, rng):
    cv2.ellipse(bgr, (60, 60), (22, 14), 20, 0, 360, (50, 90, 130), cv2.FILLED)
    bgr[190:, 230:] = (70, 70, 70)


def gleam(bgr, rng, belt=0.25, peak=120, spread_px=(45, 35)):
    y, x = np.indices(bgr.shape[:2])
    glow = np.exp(-(((x - 170) / spread_px[0]) ** 2 + ((y - 110) / spread_px[1]) ** 2) / 2)
    bgr[:] = (belt * bgr + peak * glow[..., None]).clip(0, 255)


def picture(scene, seed, name=None, shadow=False):
    rng = np.random.default_rng(seed)
    bgr = dusty_belt(rng, SMALL)
    scene(bgr, rng)
    mask = np.zeros(bgr.shape[:2], bool)
    if name:
        sprite = nugget(name, rng, rng.uniform(60, 90))
        centre = rng.uniform((140, 100), (180, 140))
        if shadow:
            bgr[lay(bgr.copy(), sprite, centre + 18)] //= 4
        mask = lay(bgr, sprite, centre)
    return expose(bgr, rng), mask


def write(root, scene, empties=0, **options):
    for name, count in (*((name, 8) for name in CLASSES), ("background", empties)):
        for number in range(count):
            (root / name).mkdir(parents=True, exist_ok=True)
            piece = name if name in CLASSES else None
            bgr = picture(scene, [number, len(name)], piece, **options)[0]
            cv2.imwrite(root / name / f"{number}.png", bgr)
    return root
