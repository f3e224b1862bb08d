"""Real pieces, cut out of their photographs and laid on a drawn belt of the same colour."""

import asyncio
import csv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from hw_sim import commands
from hw_sim.errors import BadInput
from hw_sim.pictures.decals import lengthwise, longest_chord_px
from hw_sim.pictures.scene import BELT_WHITE, Colour, Image, Sprite
from hw_sim.pictures.strips import DrawnStrip
from hw_sim.supply.album import Album
from hw_sim.supply.holdout import LabelledPhoto, split
from hw_sim.supply.reading import read_picture
from hw_sim.supply.recording import Recording
from hw_sim.supply.spread import album_for
from hw_sim.supply.stack import Stack
from hw_sim.supply.strips import catalogue_of, widths_mm
from hw_sim.supply.supply import THREADS, Supply, add_foreign, save_photo, small_lengths_px
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue, catalogue_without_pixels

MAX_FED_PHOTOS = {"nugget": 400, "slab": 60}
LONGEST_PERCENTILE = 99  # a few outlines take in a shadow, or a neighbour
SHORTEST_PX = 8
WORTH_OF_A_WHOLE_PIECE = 4
LEAST_SLAB_SHARE = 0.1  # of its photo. A smaller outline is a knot in a slab that fills the photo.
PHOTOS_FOR_THE_BELT = 40
UNSEEN_LENGTH = 1.1  # a recording's longest piece, over the longest in the photos


@dataclass(frozen=True)
class Specimen:
    photo: LabelledPhoto
    outline: Image  # empty if sortd sees none, as in a slab that fills its photo


async def photographed_supply(root: Path, product: str, geometry: Geometry, seed: int) -> Supply:
    taught, held = await asyncio.to_thread(split, root, seed)
    Random(seed).shuffle(held)
    held = held[: MAX_FED_PHOTOS[product]]
    outlines = await _outlines([*taught, *held], product)
    to_teach, to_feed = (
        [
            Specimen(photo, outlines[photo])
            for photo in side
            if product == "slab" or outlines[photo].size
        ]
        for side in (taught, held)
    )
    if not (to_teach and to_feed):
        raise _too_few_pieces(root)
    if product == "slab" and geometry.longest_piece_mm > geometry.view_mm:
        return await asyncio.to_thread(_strips, to_teach, to_feed, geometry, seed)
    return await asyncio.to_thread(_cut_outs, to_teach, to_feed, product, geometry, seed)


async def recorded_supply(folder: Path, root: Path, geometry: Geometry) -> tuple[Supply, Geometry]:
    """The camera is as wide as the recording, and the pieces as long as those in the photos."""
    recording = await asyncio.to_thread(Recording, folder)
    taught, held = await asyncio.to_thread(split, root, 0)
    outlines = (await _outlines(held, "nugget")).values()
    if not (chords_px := [longest_chord_px(outline) for outline in outlines if outline.size]):
        raise _too_few_pieces(root)
    ends = 100 - LONGEST_PERCENTILE, LONGEST_PERCENTILE
    shortest_mm, longest_mm = (geometry.mm_per_pixel * np.percentile(chords_px, ends)).tolist()
    geometry = replace(
        geometry,
        view_across_mm=recording.columns * geometry.mm_per_pixel,
        shortest_piece_mm=round(shortest_mm, 1),
        longest_piece_mm=round(UNSEEN_LENGTH * longest_mm, 1),
    )
    classes = sorted({photo.class_name for photo in taught})
    supply = Supply(
        f"the recording in {folder}",
        recording,
        catalogue_without_pixels(geometry, classes, sizes=1),
        {name: name for name in classes},
        classes[0],
        lambda link: link.symlink_to(root.resolve(), target_is_directory=True),
    )
    return supply, geometry


def _too_few_pieces(root: Path) -> BadInput:
    return BadInput(
        f"{root}: too few of these photos show a piece",
        "`sortd find --draw FOLDER` shows what sortd sees in them.",
    )


async def _outlines(photos: list[LabelledPhoto], product: str) -> dict[LabelledPhoto, Image]:
    with TemporaryDirectory(prefix="hw-sim-") as scratch:
        links = [Path(scratch, f"{n}{photo.path.suffix}") for n, photo in enumerate(photos)]
        for link, photo in zip(links, photos, strict=True):
            link.symlink_to(photo.path.resolve())
        try:
            rows = await commands.find(Path(scratch), product)
        except BadInput as error:
            message = str(error)
            for link, photo in zip(links, photos, strict=True):
                message = message.replace(str(link), str(photo.path))
            raise BadInput(message) from None
    return {
        photo: np.rint(max(rows[n], key=_worth)["outline"] if n in rows else []).astype(np.int32)
        for n, photo in enumerate(photos)
    }


def _worth(row: commands.Row) -> float:
    """The largest outline is the piece, but one that is whole and alone counts for more."""
    return float(row["area_px"]) * (1 if row["reason"] else WORTH_OF_A_WHOLE_PIECE)


def _cut_outs(
    taught: list[Specimen], held: list[Specimen], product: str, geometry: Geometry, seed: int
) -> Supply:
    rng = default_rng(seed)
    album = album_for(geometry, rng, _belt_colour(held[:PHOTOS_FOR_THE_BELT], product))
    longest_px = geometry.longest_piece_mm / geometry.mm_per_pixel - 1
    if product == "slab":
        lay = partial(_as_slab, geometry=geometry, length_px=longest_px)
    else:
        chords_px = [longest_chord_px(each.outline) for each in held]
        scale = longest_px / float(np.percentile(chords_px, LONGEST_PERCENTILE))
        lay = partial(_as_nugget, scale=scale, length_px=longest_px)
    good = [
        album.add(album.decal_of(lay(each), rng, False), each.photo.class_name) for each in held
    ]
    small = [
        album.add(album.decal_of(lay(each, length_px=length_px), rng, False), each.photo.class_name)
        for each, length_px in zip(held, small_lengths_px(geometry, rng), strict=False)
    ]

    def photograph(specimen: Specimen, rng: Generator) -> Image:
        return album.photograph(lay(specimen), rng, adds_noise=False)

    catalogue = Catalogue(tuple(good), add_foreign(album, rng), tuple(small))
    return _supply(album, catalogue, taught, photograph, seed)


def _strips(taught: list[Specimen], held: list[Specimen], geometry: Geometry, seed: int) -> Supply:
    stack = Stack(geometry)

    def as_strip(specimen: Specimen) -> DrawnStrip:
        face = cv2.transpose(_face(specimen))
        rows, columns = face.shape[:2]
        scale = min(geometry.longest_piece_mm / rows, widths_mm(geometry)[1] / columns)
        return DrawnStrip(
            face, max(rows * scale, geometry.shortest_piece_mm), columns * scale, None
        )

    def photograph(specimen: Specimen, rng: Generator) -> Image:
        return stack.photograph(as_strip(specimen), rng)

    good = [stack.add(as_strip(each), each.photo.class_name) for each in held]
    return _supply(stack, catalogue_of(stack, good), taught, photograph, seed)


def _supply(
    stock: Album | Stack,
    catalogue: Catalogue,
    taught: list[Specimen],
    photograph: Callable[[Specimen, Generator], Image],
    seed: int,
) -> Supply:
    def write_photo(folder: Path, number: int) -> tuple[str, str]:
        specimen = taught[number]
        name = f"{specimen.photo.name}.png"
        save_photo(folder / name, photograph(specimen, default_rng([seed, number])))
        return name, specimen.photo.group

    def write_photos(folder: Path) -> None:
        with ThreadPoolExecutor(THREADS) as threads:
            groups = list(threads.map(partial(write_photo, folder), range(len(taught))))
        with (folder / "groups.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("photo", "group"), *groups])

    classes = sorted({each.photo.class_name for each in taught})
    return Supply(
        f"pieces cut out of {len(catalogue.good)} photographs that were held back from teaching",
        stock,
        catalogue,
        {name: name for name in classes},
        classes[0],
        write_photos,
    )


def _as_nugget(specimen: Specimen, scale: float, length_px: float) -> Sprite:
    """One scale serves every photo, so that the pieces keep their sizes relative to each other."""
    left, top, width, height = cv2.boundingRect(specimen.outline)
    cover = np.zeros((height, width), np.uint8)
    cv2.fillPoly(cover, [specimen.outline - (left, top)], (255,))
    colour = read_picture(specimen.photo.path)[top : top + height, left : left + width]
    sprite = Sprite(colour, cover[: len(colour), : colour.shape[1]].astype(np.float32) / 255, width)
    wanted_px = max(SHORTEST_PX, scale * longest_chord_px(specimen.outline))
    return lengthwise(sprite, min(wanted_px, length_px))


def _as_slab(specimen: Specimen, geometry: Geometry, length_px: float) -> Sprite:
    face = _face(specimen)
    widest_px = 0.8 * geometry.view_across_mm / geometry.mm_per_pixel
    scale = min(length_px / face.shape[1], widest_px / face.shape[0])
    face = cv2.resize(face, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return Sprite(face, np.ones(face.shape[:2], np.float32), face.shape[1])


def _face(specimen: Specimen) -> Image:
    """The rectangle round its outline, with its length along x."""
    face = read_picture(specimen.photo.path)
    outline = specimen.outline
    if outline.size and cv2.contourArea(outline) >= LEAST_SLAB_SHARE * face[..., 0].size:
        centre, (width, height), angle_deg = cv2.minAreaRect(outline)
        placing: Image = cv2.getRotationMatrix2D(centre, angle_deg, 1)
        placing[:, 2] += np.divide((width, height), 2) - centre
        size = round(width), round(height)
        face = cv2.warpAffine(face, placing, size, borderMode=cv2.BORDER_REPLICATE)
    if face.shape[0] > face.shape[1]:
        face = cv2.rotate(face, cv2.ROTATE_90_CLOCKWISE)
    return face


def _belt_colour(specimens: list[Specimen], product: str) -> Colour:
    """Of the photos' background, which the pieces are known to stand out from."""
    colours = []
    for specimen in specimens if product == "nugget" else ():
        bgr = read_picture(specimen.photo.path)
        piece = cv2.fillPoly(np.zeros(bgr.shape[:2], np.uint8), [specimen.outline], (1,))
        if len(background := bgr[::4, ::4][piece[::4, ::4] == 0]):
            colours.append(np.median(background, axis=0))
    return tuple(np.median(colours, axis=0)) if colours else BELT_WHITE
