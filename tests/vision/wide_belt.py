"""A drawn wide belt, whose pieces' places are known."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.reader import BeltReader
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame
from sortd.vision.strips.joiner import Rows

SIZES = PieceSizes(30, 60)
WHITE, BLUE, BLACK = (205, 205, 205), (200, 70, 30), (14, 14, 14)
KINDS = {"gold": (50, 150, 200), "brown": (40, 75, 120), "olive": (60, 140, 130)}
_FINE = 16


class Laid(NamedTuple):
    x: float
    y: float
    colour: tuple = KINDS["gold"]
    radius: float = 22
    slimness: float = 0.8
    angle: float = 90


def scattered(rows=1280, columns=640, seed=0):
    """None touch. The belt is never empty, from its first row to its last."""
    rng, colours = np.random.default_rng(seed), list(KINDS.values())
    return [
        Laid(
            *(np.array([x, y]) + rng.uniform(-8, 8, 2)),
            colours[rng.integers(3)],
            *rng.uniform((17, 0.7, 0), (27, 0.95, 180)),
        )
        for y in range(40, rows - 39, 80)
        for x in range(40, columns - 39, 80)
    ]


def draw(pieces, rows=1280, columns=640, belt=WHITE, light=1.0, grooves=0.08, seed=0):
    """`light` is anything that multiplies rows × columns."""
    grooved = 1 - grooves * (np.arange(columns) % 37 < 6)
    bgr = np.broadcast_to(np.outer(grooved, belt), (rows, columns, 3)).astype(np.uint8, order="C")
    bare, rng = bgr.copy(), np.random.default_rng(seed)
    for x, y, colour, radius, slimness, angle in pieces:
        centre = round((x - 0.5) * _FINE), round((y - 0.5) * _FINE)
        axes = round(radius * _FINE), round(radius * slimness * _FINE)
        cv2.ellipse(bgr, centre, axes, angle, 0, 360, colour, -1, cv2.LINE_AA, 4)
    mottle = cv2.blur(rng.standard_normal((rows, columns), np.float32), (3, 3))
    mottled = 1 + 0.12 * mottle * (bgr != bare).any(axis=2)
    lit = bgr * (mottled * light)[..., None] + 1.5 * rng.standard_normal(bgr.shape, np.float32)
    return lit.round().clip(0, 255).astype(np.uint8)


def read(bgr, height=128, sizes=SIZES, taught=None, as_frame=Frame):
    """Each piece, with places in pixels."""
    reader, found = BeltReader(sizes, 1.0, BeltLight(taught)), []
    for top in range(0, len(bgr), height):
        settled = reader.settled_to_mm
        new = reader.read(Rows(as_frame(bgr[top : top + height]), top, 1.0))
        assert all(piece.start_mm >= settled for piece in new)
        found += new
    return [piece.judgement for piece in found + reader.finish()]


def centres_match(found, pieces, within=1.5):
    """Whether each piece was found once, and nothing else."""
    if len(found) != len(pieces):
        return False
    off = np.array(found)[:, None] - np.array([piece[:2] for piece in pieces])
    return bool((np.hypot(*off.T).min(axis=1) < within).all())


def write_photos(folder, belt=WHITE, count=12):
    rng = np.random.default_rng(1)
    for kind, colour in KINDS.items():
        (folder / kind).mkdir(parents=True)
        for number in range(count):
            tone = tuple(np.multiply(colour, rng.uniform(0.95, 1.05)))
            piece = Laid(48, 48, tone, *rng.uniform((16, 0.68, 0), (28, 0.97, 180)))
            photo = draw([piece], 96, 96, belt, grooves=0, seed=number)
            cv2.imwrite(str(folder / kind / f"{number}.png"), photo)
    return folder
