"""Photo files, as cameras and picture editors write them, read into frames."""

from pathlib import Path

import numpy as np
from PIL import (
    BmpImagePlugin,
    Image,
    ImageOps,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
)

from sortd.model.errors import InputError
from sortd.photos.cropped import with_belt_if_cropped
from sortd.photos.files import MAX_MEGABYTES, MAX_MEGAPIXELS
from sortd.vision.imaging.frame import Frame, PixelLayout

_FORMATS = [
    reader.format
    for reader in (
        JpegImagePlugin.JpegImageFile,
        PngImagePlugin.PngImageFile,
        BmpImagePlugin.BmpImageFile,
        TiffImagePlugin.TiffImageFile,
    )
]
_REMEDY = "save it again as JPEG, PNG, BMP or TIFF, or remove it"


def read_photo(path: Path) -> Frame:
    """The picture the right way up, in 8-bit RGB, with anything transparent shown as white."""
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise _too_large(path)
        with Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise _too_large(path)
            ImageOps.exif_transpose(picture, in_place=True)
            return with_belt_if_cropped(Frame(np.array(_as_rgb(picture, path)), PixelLayout.RGB8))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_large(path) from None
    except UnidentifiedImageError:
        raise InputError("this is not a picture that sortd reads", _REMEDY, str(path)) from None
    except (OSError, SyntaxError, ValueError) as error:
        if strerror := getattr(error, "strerror", None):
            remedy = "check its name and permissions"
            raise InputError(f"cannot read the photo: {strerror}", remedy, str(path)) from None
        raise InputError(f"the photo is damaged: {error}", _REMEDY, str(path)) from None


def _as_rgb(picture: Image.Image, path: Path) -> Image.Image:
    if picture.mode in ("I", "F"):
        raise InputError("32-bit pictures have no fixed white", _REMEDY, str(path))
    if picture.mode.startswith("I;16"):  # Pillow would clip these, not scale them
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _too_large(path: Path) -> InputError:
    return InputError(
        f"the photo is over {MAX_MEGAPIXELS} megapixels or {MAX_MEGABYTES} MB",
        "scale it down",
        str(path),
    )
