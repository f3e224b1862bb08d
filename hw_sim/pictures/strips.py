"""Synthetic parquet strips, long and with flaws, and pictures of the belt that carries them.

Travel is up the picture here: what passes the camera first is in the top row.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import cv2
import numpy as np
from numpy.random import Generator

from hw_sim.pictures.parquet import WOODS
from hw_sim.pictures.scene import BELT_WHITE, SHADOW_DEPTH, Image, Size, clouds, expose, tinted

Flaw = Literal["dark-end", "knot", "crack", "sapwood"]
FLAWS: tuple[Flaw, ...] = get_args(Flaw)
KNOT_MM = 20.0
CRACK_MM = 300.0
# Grain changes slowly along a strip, so its face is drawn more coarsely in that direction.
_ACROSS_MM, _ALONG_MM = 0.25, 0.75
_RINGS_OVER_MM = 110.0  # the width for which a wood's number of rings is given
_SHADOW_MM = 3.0


class FlawBox(NamedTuple):
    """In mm from the strip's first corner."""

    across_mm: float  # of its centre
    along_mm: float
    width_mm: float
    length_mm: float


@dataclass(frozen=True)
class DrawnStrip:
    face: Image  # 8-bit BGR, to be stretched to the strip's size
    length_mm: float
    width_mm: float
    flaw_box: FlawBox | None


class LaidStrip(NamedTuple):
    strip: DrawnStrip
    lead_mm: float  # the belt's place under the middle of its leading end
    across_mm: float = 0.0  # of its centre, from the middle of the view
    skew_deg: float = 0.0


def draw_strip(
    tone: str,
    rng: Generator,
    length_mm: float,
    width_mm: float,
    wood: str = "oak",
    flaw: Flaw | None = None,
) -> DrawnStrip:
    kind = WOODS[wood]
    size = round(width_mm / _ACROSS_MM), round(length_mm / _ALONG_MM)
    across = np.linspace(0, width_mm, size[0], dtype=np.float32)[None]
    along = np.linspace(0, length_mm, size[1], dtype=np.float32)[:, None]

    def noise(across_mm: float, along_mm: float) -> Image:
        return clouds(rng, size, width_mm / across_mm, length_mm / along_mm)

    box = _place_flaw(flaw, rng, length_mm, width_mm)
    fibre = across + _parting(box, across, along) if box and flaw == "knot" else across
    # The saw cuts the trunk's rings at a slant, which draws arches where it nears the pith.
    depth = rng.uniform(15, 35) + rng.uniform(-12, 12) * (2 * along / length_mm - 1)
    from_pith = np.hypot(fibre - width_mm * rng.uniform(-0.3, 1.3), depth)
    from_pith += 1.1 * noise(22, 110) + 0.2 * noise(3, 16)
    year = from_pith * np.float32(kind.rings * rng.uniform(0.7, 1.3) / _RINGS_OVER_MM)
    season = year - np.floor(year)
    pores = np.maximum(noise(0.35, 7), 0)
    figure = np.minimum(season * season, 8 * (1 - season)) * (0.8 + 0.5 * pores)
    figure += 0.22 * pores + 0.16 * noise(8, 160)
    darkening = kind.grain * (figure - figure.mean()) + 0.008 * noise(200, 400)
    if box and flaw == "dark-end":
        edge = along - (box.along_mm - box.length_mm / 2) + 12 * noise(15, 500)
        darkening += rng.uniform(0.13, 0.22) * _ramp(edge / rng.uniform(20, 80))
    if box and flaw == "sapwood":
        inward = across if box.across_mm < width_mm / 2 else width_mm - across
        sapwood = _ramp((box.width_mm - inward + 2 * noise(200, 250)) / 4)
        darkening -= sapwood * (rng.uniform(0.13, 0.24) + 0.4 * darkening)
    if box and flaw == "knot":
        _add_knot(darkening, box, across, along, rng)
    if box and flaw == "crack":
        _add_crack(darkening, box, across, along, rng)
    colour = np.multiply(kind.tones[tone], rng.normal(1, 0.022) + rng.normal(0, 0.006, 3))
    # Late wood, knots and stain are redder as well as darker.
    shade = np.maximum(1 - tinted(darkening, (1.35, 1.15, 0.9)), 0.12)
    face = cv2.convertScaleAbs(cv2.transform(shade, np.diag(colour)))
    return DrawnStrip(face, length_mm, width_mm, box)


def _place_flaw(
    flaw: Flaw | None, rng: Generator, length_mm: float, width_mm: float
) -> FlawBox | None:
    def anywhere(wide_mm: float, long_mm: float) -> FlawBox:
        across_mm = rng.uniform(wide_mm / 2, width_mm - wide_mm / 2)
        along_mm = rng.uniform(long_mm / 2, length_mm - long_mm / 2)
        return FlawBox(across_mm, along_mm, wide_mm, long_mm)

    match flaw:
        case "knot":
            return anywhere(KNOT_MM * rng.uniform(0.75, 1), KNOT_MM)
        case "crack":
            return anywhere(rng.uniform(4, 14), min(CRACK_MM, length_mm))
        case "dark-end":
            return FlawBox(width_mm / 2, length_mm * 5 / 6, width_mm, length_mm / 3)
        case "sapwood":
            wide_mm = width_mm * rng.uniform(0.12, 0.3)
            across_mm = wide_mm / 2 if rng.random() < 0.5 else width_mm - wide_mm / 2
            return FlawBox(across_mm, length_mm / 2, wide_mm, length_mm)
    return None


def _ramp(distance: Image) -> Image:
    return np.asarray(np.clip(distance + 0.5, 0, 1))


def _parting(knot: FlawBox, across: Image, along: Image) -> Image:
    """How far the grain is pushed aside, as a stream is by a post."""
    x, y = across - knot.across_mm, (along - knot.along_mm) / 1.8
    radius2 = (knot.width_mm / 2) ** 2
    return np.asarray(-x * radius2 / np.maximum(x * x + y * y, radius2), np.float32)


def _add_knot(darkening: Image, box: FlawBox, across: Image, along: Image, rng: Generator) -> None:
    """End grain, in rings round a pith. A dead knot also has a rim of bark."""
    rows = abs(along[:, 0] - box.along_mm) < 1.5 * box.length_mm
    x, y = (across - box.across_mm) / box.width_mm, (along[rows] - box.along_mm) / box.length_mm
    radius = 2 * np.hypot(x, y)
    radius *= 1 + 0.04 * clouds(rng, (radius.shape[1], radius.shape[0]), 14, 8)
    from_pith = 2 * np.hypot(x - rng.uniform(-0.1, 0.1), y - rng.uniform(-0.1, 0.1))
    knot = rng.uniform(0.2, 0.45) + 0.05 * np.sin(from_pith * rng.uniform(18, 30))
    knot += 0.25 * np.exp(-((from_pith / 0.12) ** 2))
    if rng.random() < 0.5:
        knot += 0.3 * np.exp(-(((radius - 0.95) / 0.07) ** 2))
    cover = _ramp((1 - radius) / 0.15)
    darkening[rows] += cover * (knot - darkening[rows]) + 0.05 * np.exp(-((radius / 1.6) ** 2))


def _add_crack(darkening: Image, box: FlawBox, across: Image, along: Image, rng: Generator) -> None:
    """It wanders with the fibres, and closes to a hair at both ends."""
    rows = abs(along[:, 0] - box.along_mm) < box.length_mm / 2
    progress = 2 * (along[rows] - box.along_mm) / box.length_mm
    path = box.across_mm + rng.choice((-1, 1)) * progress * (box.width_mm / 2 - 1.5)
    path = path + 0.4 * clouds(rng, (1, len(progress)), 0, 12)
    gape_mm = rng.uniform(0.4, 1.2) * (1 - 0.8 * progress**2)
    cover = _ramp((gape_mm / 2 - abs(across - path)) / _ACROSS_MM)
    darkening[rows] += cover * (rng.uniform(0.5, 0.75) - darkening[rows])


def picture_of(
    strips: Iterable[LaidStrip], start_mm: float, size: Size, mm_per_pixel: float, rng: Generator
) -> Image:
    """A frame, or a block of lines, whose top edge lies at `start_mm` on the belt."""
    bgr = _belt(size).copy()
    for strip, lead_mm, across_mm, skew_deg in strips:
        if not -strip.length_mm - 10 < lead_mm - start_mm < size[1] * mm_per_pixel + 10:
            continue
        sine, cosine = np.sin(np.radians(skew_deg)), np.cos(np.radians(skew_deg))
        wide = np.array([cosine, -sine]) * strip.width_mm / mm_per_pixel
        long = np.array([sine, cosine]) * strip.length_mm / mm_per_pixel
        origin = np.array([across_mm, lead_mm - start_mm]) / mm_per_pixel - wide / 2
        origin[0] += (size[0] - long[0]) / 2
        corners = np.array([origin, origin + wide, origin + wide + long, origin + long])
        shade = np.multiply(BELT_WHITE, 1 - SHADOW_DEPTH).tolist()
        cv2.fillConvexPoly(
            bgr, np.rint(corners + _SHADOW_MM / mm_per_pixel).astype(np.int32), shade
        )
        rows, columns = strip.face.shape[:2]
        steps = np.column_stack([wide / columns, long / rows])
        placing = np.column_stack([steps, origin + steps.sum(axis=1) / 2 - 0.5])
        cv2.warpAffine(strip.face, placing, size, bgr, borderMode=cv2.BORDER_TRANSPARENT)
    return expose(bgr, rng)


@lru_cache(maxsize=4)
def _belt(size: Size) -> Image:
    across = np.linspace(-1, 1, size[0], dtype=np.float32)[None]
    wear = 0.004 * clouds(np.random.default_rng(0), (size[0], 1), across=60, down=0)
    line = cv2.convertScaleAbs(tinted(1 - 0.015 * across * across + wear, BELT_WHITE))
    return np.repeat(line, size[1], axis=0)
