"""Pieces made ready ahead, so that a frame costs only a multiply and an add for each one in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.scene import SENSOR_NOISE, SHADOW_DEPTH, Image, Sprite

SHADOW_REACH = 0.03  # of the piece's shorter side
# Bilinear sampling aliases below this scale, so the pixels are averaged first.
LEAST_SAMPLED_SCALE = 0.7
SPRITE_MARGIN_PX = 2

Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Decal:
    colour: Image  # already multiplied by the share of each pixel that the piece covers
    through: Image  # how much of what lies beneath still shows, out of 255
    middle: Point  # halfway between the piece's two ends, on its axis
    centre: Point  # the piece's own pixel that is nearest to its centre of area
    length_px: int
    width_px: float  # twice the furthest that it reaches from its axis

    @property
    def swatch(self) -> str:
        """Its colour, as CSS writes one."""
        body = (self.through[..., 0] == 0).astype(np.uint8)
        return "#" + bytes(round(level) for level in cv2.mean(self.colour, body)[2::-1]).hex()

    def stretched(self, factor: float) -> "Decal":
        size = max(1, round(factor * self.colour.shape[1])), len(self.colour)
        colour, through = cv2.resize(self.colour, size), cv2.resize(self.through, size)
        middle, centre = ((factor * x, y) for x, y in (self.middle, self.centre))
        return Decal(colour, through, middle, centre, round(factor * self.length_px), self.width_px)

    def transposed(self) -> "Decal":
        """For a belt that runs along y."""
        colour, through = cv2.transpose(self.colour), cv2.transpose(self.through)
        middle, centre = self.middle[::-1], self.centre[::-1]
        return Decal(colour, through, middle, centre, self.length_px, self.width_px)


def decal_of(sprite: Sprite, rng: Generator | None = None) -> Decal:
    """With `rng`, the sensor's noise is added, which a photograph already has."""
    body = (sprite.cover >= 0.5).astype(np.uint8)
    left, top, length_px, breadth_px = cv2.boundingRect(body)
    axis = len(body) / 2
    reach = max(1, round(SHADOW_REACH * min(length_px, breadth_px)))
    margin = 2 * reach
    cover = np.pad(sprite.cover, ((0, margin), (0, margin)))
    shadow = cv2.blur(np.roll(cover, (reach, reach), (0, 1)), (2 * reach + 1,) * 2)
    through = cv2.convertScaleAbs((1 - cover) * (1 - SHADOW_DEPTH * shadow), alpha=255)
    colour: Image = sprite.colour.astype(np.float32)
    if rng is not None:
        colour += SENSOR_NOISE * rng.standard_normal(colour.shape, np.float32)
    colour = cv2.convertScaleAbs(colour * sprite.cover[..., None])
    return Decal(
        np.pad(colour, ((0, margin), (0, margin), (0, 0))),
        cv2.merge([through] * 3),
        middle=(left + length_px / 2, axis),
        centre=_centre_of(body),
        length_px=length_px,
        width_px=2 * max(axis - top, top + breadth_px - axis),
    )


def _centre_of(body: Image) -> Point:
    moments = cv2.moments(body, binaryImage=True)
    x, y = round(moments["m10"] / moments["m00"]), round(moments["m01"] / moments["m00"])
    if body[y, x]:
        return x, y
    inside = np.argwhere(body)[:, ::-1]
    x, y = inside[np.linalg.norm(inside - (x, y), axis=1).argmin()].tolist()
    return x, y


def lengthwise(sprite: Sprite, length_px: float) -> Sprite:
    """Turned and scaled so that its longest chord lies on its axis, as a chute leaves it.

    Both tips are then on the axis, so two pieces that lie end to end really touch.
    """
    first, last = _tips(hull_of(sprite.cover))
    if (scale := length_px / (math.dist(first, last) + 1)) < LEAST_SAMPLED_SCALE:
        colour, cover = (
            cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for layer in (sprite.colour, sprite.cover)
        )
        sprite = Sprite(colour, cover, length_px)
        first, last = _tips(hull_of(cover))
        scale = length_px / (math.dist(first, last) + 1)
    middle = (first[0] + last[0]) / 2, (first[1] + last[1]) / 2
    angle_deg = math.degrees(math.atan2(last[1] - first[1], last[0] - first[0]))
    placing: Image = cv2.getRotationMatrix2D(middle, angle_deg, scale)
    placing[:, 2] -= middle
    reach_px = abs(hull_of(sprite.cover) @ placing[1, :2] + placing[1, 2]).max()
    size = round(length_px) + 4, 2 * math.ceil(reach_px) + 6
    placing[:, 2] += (np.array(size) - 1) / 2
    colour = cv2.warpAffine(sprite.colour, placing, size, borderMode=cv2.BORDER_REPLICATE)
    return Sprite(colour, cv2.warpAffine(sprite.cover, placing, size), length_px)


def at_any_angle(sprite: Sprite, rng: Generator) -> Sprite:
    """Turned at random, as a wide belt's feeder leaves it, with its axis through its middle."""
    height, width = sprite.cover.shape
    side = math.ceil(math.hypot(width, height)) + 2 * SPRITE_MARGIN_PX
    placing: Image = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
    placing[:, 2] += (side - width) / 2, (side - height) / 2
    colour = cv2.warpAffine(
        sprite.colour, placing, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    cover = cv2.warpAffine(sprite.cover, placing, (side, side))
    left, top, width, height = cv2.boundingRect((cover >= 0.5).astype(np.uint8))
    margin = SPRITE_MARGIN_PX
    box = np.s_[top - margin : top + height + margin, left - margin : left + width + margin]
    return Sprite(np.maximum(colour[box], 0), cover[box], width)


def longest_chord_px(outline: Image) -> float:
    return math.dist(*_tips(cv2.convexHull(outline).reshape(-1, 2))) + 1


def hull_of(cover: Image) -> Image:
    body = (cover >= 0.5).astype(np.uint8)
    outlines, _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(np.concatenate(outlines)).reshape(-1, 2).astype(float)


def _tips(hull: Image) -> tuple[Point, Point]:
    chords = np.linalg.norm(hull[:, None] - hull, axis=2)
    first, last = hull[list(divmod(int(chords.argmax()), len(hull)))].tolist()
    return first, last


class Placed(NamedTuple):
    picture: int  # which decal
    left: int
    top: int


Layout = tuple[Placed, ...]


def placed_at(picture: int, decal: Decal, x: float, y: float) -> Placed:
    # Halves all round the same way, or two pieces that touch could be drawn a pixel apart.
    left, top = (
        math.floor(at - own + 0.5001) for at, own in zip((x, y), decal.middle, strict=True)
    )
    return Placed(picture, left, top)


class Painter:
    def __init__(self, belt: Image, decals: Sequence[Decal]) -> None:
        self._belt, self._decals = belt, decals
        self._canvas = belt.copy()
        self._painted: list[tuple[slice, slice]] = []

    def paint(self, layout: Layout) -> Image:
        """The picture is good until the next call, which wipes only what this one painted."""
        canvas = self._canvas
        while self._painted:
            area = self._painted.pop()
            canvas[area] = self._belt[area]
        # Shadows fall down and to the right, so in this order they go under a neighbour.
        for picture, left, top in sorted(layout, key=lambda each: each.left + each.top):
            decal = self._decals[picture]
            height, width = decal.colour.shape[:2]
            x0, x1 = max(left, 0), min(left + width, canvas.shape[1])
            y0, y1 = max(top, 0), min(top + height, canvas.shape[0])
            if x0 < x1 and y0 < y1:
                self._painted.append(area := np.s_[y0:y1, x0:x1])
                in_view, under = np.s_[y0 - top : y1 - top, x0 - left : x1 - left], canvas[area]
                cv2.multiply(under, decal.through[in_view], under, 1 / 255)
                cv2.add(under, decal.colour[in_view], under)
        return canvas
