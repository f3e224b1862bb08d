"""`--draw`: copies of photos, with what vision saw drawn on them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2

from sortd.model.errors import InputError
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame

GREEN, _RED, _BLACK, _WHITE = (40, 200, 40), (40, 40, 230), (0, 0, 0), (255, 255, 255)
_THIN_LINES_UP_TO_PX = 700  # a larger photo is looked at reduced


class DrawnOutline(NamedTuple):
    points: Array
    is_rejected: bool
    caption: str | None
    is_defect: bool = False  # its caption then stands above it, and hides nothing


class DrawingFolder:
    """Keeps the photos' own sub-folders, so that two photos of one name get a drawing each."""

    def __init__(self, folder: Path, asked_for: Sequence[Path]) -> None:
        searched = [path.resolve() for path in asked_for if path.is_dir()]
        if any(folder.resolve().is_relative_to(path) for path in searched):
            cause = "drawings here would be taken for photos from now on"
            raise InputError(cause, "draw into a folder outside the photos", str(folder))
        self._folder = folder
        self._root = os.path.commonpath(
            [(path if path.is_dir() else path.parent).resolve() for path in asked_for]
        )

    def draw(self, photo: Path, frame: Frame, outlines: Sequence[DrawnOutline]) -> None:
        within = photo.parent.resolve()
        if not within.is_relative_to(self._root):  # it was reached through a link
            within = Path(self._root, *within.parts[1:])
        path = self._folder / within.relative_to(self._root) / f"{photo.name}.png"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(cv2.imencode(".png", with_outlines(frame, outlines))[1].tobytes())
        except OSError as error:
            cause = f"cannot write the drawing: {error.strerror}"
            raise InputError(cause, "name another folder for --draw", str(path)) from None


def with_outlines(frame: Frame, outlines: Sequence[DrawnOutline]) -> Array:
    bgr = frame.bgr().copy()
    weight = (
        1
        + min(max(frame.width, frame.height), 2 * min(frame.width, frame.height))
        // _THIN_LINES_UP_TO_PX
    )
    for points, is_rejected, *_ in outlines:
        cv2.polylines(bgr, [points], True, _RED if is_rejected else GREEN, weight, cv2.LINE_AA)
    for points, _, caption, is_defect in outlines:
        x, y = points.mean(axis=0).tolist()
        if caption and points[:, 1].max() >= 0 and points[:, 1].min() < len(bgr):
            _write(bgr, caption, (x, points[:, 1].min() - 10 * weight if is_defect else y), weight)
    return bgr


def _write(bgr: Array, caption: str, middle: Sequence[float], weight: int) -> None:
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * weight
    (width, height), descent = cv2.getTextSize(caption, font, size, 1)
    left = max(0, min(round(middle[0] - width / 2), bgr.shape[1] - width))
    baseline = max(height, min(round(middle[1] + height / 2), bgr.shape[0] - descent))
    cv2.rectangle(bgr, (left, baseline - height), (left + width, baseline + descent), _WHITE, -1)
    cv2.putText(bgr, caption, (left, baseline), font, size, _BLACK, 1, cv2.LINE_AA)
