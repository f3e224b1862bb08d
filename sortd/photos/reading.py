"""Photo files, as cameras and picture editors write them, read into frames."""

import struct
from pathlib import Path

import numpy as np
from PIL import (
    BmpImagePlugin,
    ExifTags,
    Image,
    ImageCms,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
)

from sortd.model.errors import InputError
from sortd.photos.cropped import with_belt_if_cropped
from sortd.photos.files import MAX_MEGABYTES, MAX_MEGAPIXELS
from sortd.photos.mosaics import is_mosaic
from sortd.photos.profiles import in_srgb
from sortd.vision.imaging.compiled import Array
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
_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_WHITE_OF_12_BITS = 15  # in the top 8 of 16


def read_photo(path: Path) -> Frame:
    """The picture the right way up, in 8-bit sRGB, with anything transparent shown as white."""
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise _too_large(path)
        with Image.open(path, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise _too_large(path)
            return with_belt_if_cropped(Frame(_pixels(picture, path), PixelLayout.RGB8))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_large(path) from None
    except UnidentifiedImageError:
        raise InputError("this is not a picture that sortd reads", _REMEDY, str(path)) from None
    except (OSError, SyntaxError, ValueError) as error:
        if strerror := getattr(error, "strerror", None):
            remedy = "check its name and permissions"
            raise InputError(f"cannot read the photo: {strerror}", remedy, str(path)) from None
        raise InputError(f"the photo is damaged: {error}", _REMEDY, str(path)) from None


def _pixels(file: ImageFile.ImageFile, path: Path) -> Array:
    if file.mode in ("I", "F"):
        raise InputError("32-bit pictures have no fixed white", _REMEDY, str(path))
    bits = _bits(file)
    picture = _upright(file)
    if picture.mode.startswith("I;16"):  # Pillow would clip these, not scale them
        picture = Image.fromarray((np.asarray(picture) >> (bits - 8)).astype(np.uint8))
    opacity = None
    if picture.has_transparency_data:
        picture = picture.convert("LA" if picture.mode in ("L", "LA") else "RGBA")
        opacity = picture.getchannel("A")
    if picture.mode not in ("RGB", "L", "CMYK"):
        picture = picture.convert("L" if picture.mode == "LA" else "RGB")
    # A file does not say whether its camera gave 10 bits or 12, and a guess would shift its tone.
    if bits == 16 and np.asarray(picture).max() <= _WHITE_OF_12_BITS:
        cause = "the photo is nearly black: it uses only the lowest 12 or fewer of its 16 bits"
        raise InputError(cause, "save it with 8 bits, or scaled to fill all 16", str(path))
    try:
        picture = in_srgb(picture, file.info.get("icc_profile"))
    except (OSError, ImageCms.PyCMSError):
        cause = "the photo's colour profile cannot be used"
        raise InputError(cause, "save it again as sRGB", str(path)) from None
    if opacity:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), opacity)
    if is_mosaic(pixels := np.array(picture)):
        cause = "the photo is a raw Bayer mosaic, saved as grey"
        raise InputError(cause, "have the camera's software save it in colour", str(path))
    return pixels


def _bits(file: ImageFile.ImageFile) -> int:
    """Of each channel in the file. Pillow keeps only the top 8 of a colour picture's."""
    if isinstance(file, TiffImagePlugin.TiffImageFile):
        return int(np.max(file.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, 1)))
    return 16 if file.format == "PNG" and ";16" in str(file.tile) else 8


def _upright(file: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also writes the EXIF back, which fails on any mistyped tag."""
    file.load()  # a TIFF turns itself
    try:
        turn = _UPRIGHT.get(file.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # the EXIF is damaged, and the picture is not
        return file
    return file if turn is None else file.transpose(turn)


def _too_large(path: Path) -> InputError:
    return InputError(
        f"the photo is over {MAX_MEGAPIXELS} megapixels or {MAX_MEGABYTES} MB",
        "scale it down",
        str(path),
    )
