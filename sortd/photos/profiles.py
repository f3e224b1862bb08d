"""Embedded colour profiles. sortd measures colours as sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}  # Pillow's, by the profile's colour space
_ROUNDING_LEVELS = 1


def in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Raises OSError or PyCMSError if the profile is damaged."""
    transform = _transform(profile, picture.mode) if profile else None
    if transform:
        return transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if the profile is sRGB's own, or is left over from before a change to or from grey."""
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if _MODES.get(source.profile.xcolor_space.strip()) != mode:
        return None
    intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
    transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", intent)
    grid = np.mgrid[0:256:17, 0:256:17, 0:256:17].T.reshape(1, -1, 3)
    colours = Image.fromarray(grid.astype(np.uint8)).convert(mode)
    change = np.asarray(transform.apply(colours), int) - np.asarray(colours.convert("RGB"))
    return transform if np.abs(change).max() > _ROUNDING_LEVELS else None
