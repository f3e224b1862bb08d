"""What the line notes inside a picture that it keeps: its verdict, and the light's correction."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from PIL import PngImagePlugin
from pydantic import BaseModel, Field

from sortd.vision.imaging.compiled import Colour
from sortd.vision.imaging.light import gains_towards
from sortd.vision.imaging.optics import Optics

_KEY = "sortd"
_AFTER_HEADER = 33  # bytes: the signature and the IHDR chunk

Gain = Annotated[float, Field(gt=0.1, lt=10)]


class LineNote(BaseModel, frozen=True):
    lane: str | None  # that it earned; None for the default lane
    reason: str | None  # why it was rejected
    gains: tuple[Gain, Gain, Gain] | None = None  # blue, green, red
    taught_belt: Colour | None = None  # the colour that the gains brought the belt to
    is_part: bool = False  # the verdict is of a whole slab, and this is one picture of it

    def gains_for(self, taught_belt: Colour | None) -> Colour | None:
        """Those that the line would have used for a model that was taught on such a belt."""
        if taught_belt is None or self.taught_belt in (None, taught_belt):
            return self.gains
        assert self.taught_belt
        pairs = zip(self.taught_belt, self.gains or (1, 1, 1), strict=True)
        blue, green, red = (level / gain for level, gain in pairs)
        return gains_towards(taught_belt, (blue, green, red))


def with_note(png: bytes, note: LineNote) -> bytes:
    """As a text chunk, which viewers pass over and copying keeps."""
    chunk = b"iTXt" + _KEY.encode() + bytes(5) + note.model_dump_json().encode()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:_AFTER_HEADER] + framed + png[_AFTER_HEADER:]


def read_note(path: Path) -> LineNote | None:
    """None for any other photo. What is wrong with a damaged one is for `read_photo` to say."""
    try:
        with PngImagePlugin.PngImageFile(path) as picture:
            return LineNote.model_validate_json(picture.info[_KEY])
    except (OSError, SyntaxError, ValueError, KeyError):
        return None


def optics_for_photo(path: Path, optics: Optics, taught_belt: Colour | None = None) -> Optics:
    """With the light's correction, if the line kept this picture."""
    note = read_note(path)
    return replace(optics, gains=note.gains_for(taught_belt)) if note else optics
