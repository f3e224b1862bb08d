"""Pictures that are not one good piece in the middle of the view."""

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.amber import nugget, usual_length_px
from hw_sim.pictures.parquet import FIVE_MEGAPIXELS, face, lay_slab
from hw_sim.pictures.pebbles import fill, pebble, turned
from hw_sim.pictures.scene import (
    VGA,
    Drawing,
    Size,
    Sprite,
    clouds,
    dusty_belt,
    expose,
    lay,
    photograph,
    tinted,
)

FOREIGN_KINDS = ("stone", "plastic", "screw")


def draw_empty_belt(rng: Generator, size: Size = VGA) -> Drawing:
    return Drawing(expose(dusty_belt(rng, size), rng), np.zeros(size[::-1], np.bool_), 0.0)


def draw_touching(
    first: str, second: str, rng: Generator, size: Size = VGA, length_px: float | None = None
) -> Drawing:
    """Two nuggets that the fork sees as one. The mask and the length are of both together."""
    length_px = length_px or 1.7 * usual_length_px(rng, size)
    each_px = length_px / 1.94
    sprites = nugget(first, rng, each_px), nugget(second, rng, each_px)
    bgr = dusty_belt(rng, size)
    mask = np.zeros(size[::-1], np.bool_)
    for side, sprite in zip((-1, 1), sprites, strict=True):
        # Each is moved across the belt until its tip meets the other's.
        inside = sprite.cover >= 0.5
        tip_column = np.flatnonzero(inside.any(axis=0))[-1 if side < 0 else 0]
        tip_y = np.flatnonzero(inside[:, tip_column]).mean() - len(inside) / 2
        centre = (size[0] / 2 + side * (length_px - each_px) / 2, size[1] / 2 - tip_y)
        mask |= lay(bgr, sprite, centre)
    return Drawing(expose(bgr, rng), mask, length_px)


def draw_cut_by_frame(
    class_name: str, rng: Generator, size: Size = VGA, length_px: float | None = None
) -> Drawing:
    """A nugget so far to one side of the belt that part of it is out of view."""
    sprite = nugget(class_name, rng, length_px or usual_length_px(rng, size))
    inset_px = rng.uniform(0.05, 0.2) * sprite.length_px
    bgr = dusty_belt(rng, size)
    mask = lay(bgr, sprite, (size[0] / 2, rng.choice([inset_px, size[1] - inset_px])))
    return Drawing(expose(bgr, rng), mask, sprite.length_px)


def draw_with_neighbour(
    class_name: str, neighbour: str, rng: Generator, size: Size = VGA
) -> Drawing:
    """A good nugget, with the next or the last one showing at the picture's edge."""
    sprite = nugget(class_name, rng, usual_length_px(rng, size))
    bgr = dusty_belt(rng, size)
    edge = (size[0] * rng.choice([0.03, 0.97]), size[1] * rng.uniform(0.4, 0.6))
    lay(bgr, nugget(neighbour, rng, usual_length_px(rng, size)), edge)
    mask = lay(bgr, sprite, (size[0] / 2, size[1] / 2))
    return Drawing(expose(bgr, rng), mask, sprite.length_px)


def draw_foreign(
    rng: Generator, size: Size = VGA, length_px: float | None = None, kind: str | None = None
) -> Drawing:
    """Something that is neither amber nor wood: one of `FOREIGN_KINDS`."""
    kind = kind or str(rng.choice(FOREIGN_KINDS))
    return photograph(foreign(kind, rng, length_px or usual_length_px(rng, size)), rng, size)


def foreign(kind: str, rng: Generator, length_px: float) -> Sprite:
    return {"stone": _stone, "plastic": _plastic, "screw": _screw}[kind](rng, length_px)


def draw_two_toned(
    first: str,
    second: str,
    rng: Generator,
    size: Size = FIVE_MEGAPIXELS,
    wood: str = "oak",
    length_px: float | None = None,
) -> Drawing:
    """A slab whose tone changes along the grain, as where sapwood meets heartwood."""
    same_grain = int(rng.integers(2**32))
    one, other = (face(tone, np.random.default_rng(same_grain), wood) for tone in (first, second))
    rows, columns = one.shape[:2]
    boundary = rng.uniform(0.38, 0.62) + 0.02 * clouds(rng, (columns, 1), 4, 0)
    across = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    share = np.clip(0.5 + 25 * (across - boundary), 0, 1)
    return lay_slab(cv2.blendLinear(one, other, 1 - share, share), rng, size, length_px)


def _stone(rng: Generator, length_px: float) -> Sprite:
    lump = pebble(rng, length_px, roughness=1.5)
    speckle = 1 + 0.13 * clouds(rng, lump.size, 60) + 0.06 * clouds(rng, lump.size, 8)
    grey = np.multiply((122, 116, 110), rng.uniform(0.8, 1.15))
    return Sprite(tinted(lump.shading * speckle, grey), lump.cover, length_px)


def _plastic(rng: Generator, length_px: float) -> Sprite:
    angles = (np.arange(5) + rng.uniform(-0.3, 0.3, 5)) * 2 * np.pi / 5
    cover = fill(turned(np.exp(1j * angles), rng.uniform(0, np.pi), length_px))
    sheen = 1 + 0.04 * clouds(rng, (cover.shape[1], cover.shape[0]), 3)
    dye = rng.choice(np.array([(180, 96, 30), (78, 150, 36), (150, 52, 140)]))
    return Sprite(tinted(sheen, dye), cover, length_px)


def _screw(rng: Generator, length_px: float) -> Sprite:
    thread = np.linspace(0.16, 0.9, 25) + 1j * np.resize((0.075, 0.11), 25)
    side = np.concatenate([[0.22j, 0.05 + 0.22j], thread, [1]])
    cover = fill(turned(np.concatenate([side, side[::-1].conj()]), rng.normal(0, 0.4), length_px))
    steel = cv2.blur(cover, (2 * round(length_px / 20) + 1,) * 2) ** 2
    return Sprite(tinted(0.45 + 0.55 * steel, (150, 143, 136)), cover, length_px)
