"""Holds each picture of a strip until control has said where on the belt it lies."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from sortd.devices.camera.stream import Shot
from sortd.model.strips import FramePlaced
from sortd.model.verdicts import Verdict
from sortd.settings.camera import LineCamera
from sortd.tracking.clocks import MAX_FRAME_AGE_S
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.optics import Optics
from sortd.vision.sorter import Sorter
from sortd.vision.strips.joiner import Travel

PATIENCE_S = 2 * MAX_FRAME_AGE_S  # by then control has given the frame up
_TRAVELS: dict[tuple[str, int], Travel] = {
    ("x", 1): "right",
    ("x", -1): "left",
    ("y", 1): "down",
    ("y", -1): "up",
}


def travel_of(camera: LineCamera, learned: int | None = None) -> Travel:
    return _TRAVELS[
        camera.axis, -1 if camera.sensor == "line" else learned or camera.direction or -1
    ]


class StripRecipe(NamedTuple):
    optics: Optics
    sorter: Sorter | None = None  # None to outline pieces only
    version: str | None = None


class PlacedPicture(NamedTuple):
    strip: int
    frame: Frame  # see `StripPlaces`
    blank: Verdict
    start_mm: float  # the belt at its downstream edge
    shows_front: bool = False


class _UnplacedShot(NamedTuple):
    frame: Frame
    blank: Verdict
    first_line: int | None

    def copied(self) -> "_UnplacedShot":
        return self._replace(frame=replace(self.frame, pixels=self.frame.pixels.copy()))


class StripPlaces:
    """Control places each frame of an area camera, but only the first block of a line-scan run.

    Frames are copied, so that the camera has its buffers back at once. If the reader keeps none, a
    block that need not wait is not.
    """

    def __init__(self, view_mm: float, mm_per_pixel: float, keeps_frames: bool = True) -> None:
        self._keeps_frames = keeps_frames
        self.view_mm = view_mm
        self._mm_per_pixel = mm_per_pixel
        self._waiting: deque[_UnplacedShot] = deque()
        self._run: FramePlaced | None = None
        self._last_line = 0
        self._has_stray_run = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, shot: Shot, blank: Verdict) -> list[PlacedPicture]:
        picture = _UnplacedShot(shot.frame, blank, shot.first_line)
        if shot.first_line is not None:
            if shot.first_line <= self._last_line:  # a new run, whose first block may be lost
                self._run = None
                self._waiting.clear()
            self._last_line = shot.first_line
            if self._run:
                return [
                    self._in_run(self._run, picture.copied() if self._keeps_frames else picture)
                ]
            if shot.first_line and not self._waiting:
                self._has_stray_run = True
                return []
        self._waiting.append(picture.copied())
        return []

    def place(self, placed: FramePlaced) -> list[PlacedPicture]:
        if all(each.blank.frame_id != placed.frame_id for each in self._waiting):
            return []
        # Frames are placed in order, so those before it will get no answer.
        while (picture := self._waiting.popleft()).blank.frame_id != placed.frame_id:
            pass
        if picture.first_line is None:
            start_mm = placed.centre_mm - self.view_mm / 2
            frame, blank, _ = picture
            return [PlacedPicture(placed.strip, frame, blank, start_mm, placed.shows_front)]
        self._run, blocks = placed, [picture, *self._waiting]
        self._waiting.clear()
        return [self._in_run(placed, block) for block in blocks]

    def start_again(self) -> None:
        """The count has been lost, and with it the place of a run. Its next block is stray."""
        self._run = None

    def take_stray_run(self, now_s: float) -> bool:
        """Whether blocks are coming that can never be placed, so the camera must start anew."""
        while self._waiting and now_s - self._waiting[0].blank.arrived_s > PATIENCE_S:
            if self._waiting.popleft().first_line is not None:
                self._waiting.clear()
        is_stray, self._has_stray_run = self._has_stray_run, False
        return is_stray

    def _in_run(self, run: FramePlaced, block: _UnplacedShot) -> PlacedPicture:
        start_mm = run.centre_mm + (block.first_line or 0) * self._mm_per_pixel
        return PlacedPicture(run.strip, block.frame, block.blank, start_mm)
