"""A look at some of the photos, which settles how all of them are to be cut out."""

from dataclasses import replace

import numpy as np

from sortd.photos.reading import read_photo
from sortd.teaching.folders import PhotoFolder
from sortd.vision.imaging.optics import SMALL_WORKING_AREA_PX, WORKING_AREA_PX, Optics
from sortd.vision.methods.registry import Method
from sortd.vision.segment.cutout import CutOut, cut_out

_PHOTOS = 24
_SMALL_AREA_PX = WORKING_AREA_PX / 4  # enlarged twice, such a piece has nothing at the finest scale


def suited_to(folder: PhotoFolder, method: Method, optics: Optics) -> tuple[Method, Optics]:
    """Pieces with few pixels are described at a smaller size, in less than half the time."""
    if not method.small_blocks:
        return method, optics
    paths = folder.paths[:: 1 + len(folder.paths) // _PHOTOS]
    pieces = [cut_out(read_photo(path), method.product, optics) for path in paths]
    areas_px = [piece.place.area_px for piece in pieces if isinstance(piece, CutOut)]
    if not areas_px or np.median(areas_px) > _SMALL_AREA_PX:
        return method, optics
    small = replace(optics, working_area_px=SMALL_WORKING_AREA_PX)
    return method.with_blocks(method.small_blocks), small
